//! The formats of W3C Trace Context and W3C Baggage, for the three keys of `_meta` that hold them.

use serde_json::Value;

use crate::mirror::is_token;

/// Each such value in `meta`, whether it has its format, and that format in words.
pub fn values(meta: &Value) -> impl Iterator<Item = (&Value, bool, &'static str)> {
    let format = |key: &str, fits: fn(&str) -> bool, words| {
        meta.get(key).map(|value| (value, value.as_str().is_some_and(fits), words))
    };
    [
        format("traceparent", is_parent, "a version, a trace id, a parent id and flags"),
        format("tracestate", is_list, "a list of key=value"),
        format("baggage", is_list, "a list of key=value"),
    ]
    .into_iter()
    .flatten()
}

/// Later versions of the format may add fields.
fn is_parent(text: &str) -> bool {
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let mut fields = text.split('-');
    [2, 32, 16, 2].into_iter().all(|length| fields.next().is_some_and(|field| field.len() == length && is_hex(field)))
}

/// What the two lists have in common. Their keys and values differ in details that are left unjudged.
fn is_list(text: &str) -> bool {
    let is_member = |member: &str| {
        let is_key = |key: &str| key.trim().split(['@', '/']).any(is_token);
        member.split_once('=').is_some_and(|(key, _)| is_key(key)) && member.is_ascii()
    };
    text.split(',').all(|member| member.trim().is_empty() || is_member(member))
}

#[cfg(test)]
mod tests {
    use super::is_list;

    #[test]
    fn lists() {
        assert!(["", "a=1", "tenant@vendor=x y, b=2,", "user = 7;secure"].into_iter().all(is_list));
        assert!(!["a", "=1", "a b=1", "a=é", "{\"a\": 1}"].into_iter().any(is_list));
    }
}
