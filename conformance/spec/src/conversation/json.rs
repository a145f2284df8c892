//! Reads JSON as a judge must: telling what is illegal from what is only beyond our parser.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::de::IgnoredAny;
use serde_json::Value;

/// serde_json takes an object with such a key for the JSON in its string, which no other reader would.
const RESERVED: &str = "$serde_json::private";

/// Why text gave no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It is not JSON.
    Malformed(String),
    /// It is JSON, but nested too deeply, or with a number out of range or a reserved key.
    Beyond(String),
}

/// A peer's bytes as JSON, if they are that and within our limits.
pub fn read(bytes: &[u8]) -> Option<Value> {
    parse(std::str::from_utf8(bytes).ok()?).ok()
}

pub(super) fn parse(text: &str) -> Result<Value, Unreadable> {
    if has_reserved_key(text) {
        let is_json =
            serde_json::from_str::<IgnoredAny>(text).map_err(|error| Unreadable::Malformed(error.to_string()));
        return is_json.and(Err(Unreadable::Beyond(format!("a key that begins with {RESERVED}"))));
    }
    serde_json::from_str(text).or_else(|error| match serde_json::from_str::<IgnoredAny>(text) {
        Err(_) => Err(Unreadable::Malformed(error.to_string())),
        Ok(_) => {
            serde_json::from_str(&without_lone_surrogates(text)).map_err(|error| Unreadable::Beyond(error.to_string()))
        }
    })
}

fn has_reserved_key(text: &str) -> bool {
    let mut last: &[u8] = &[];
    let is_reserved = |token| match token {
        Token::Text(text) => {
            last = text;
            false
        }
        Token::Byte(byte) => {
            byte == b':'
                && unescaped(std::mem::take(&mut last)).get(1..).is_some_and(|key| key.starts_with(RESERVED.as_bytes()))
        }
    };
    (text.contains(RESERVED) || text.contains("\\u")) && tokens(text.as_bytes()).any(is_reserved)
}

/// JSON's grammar allows half a surrogate pair, and JavaScript sends one when it cuts a string.
fn without_lone_surrogates(text: &str) -> String {
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find('\\') {
        repaired.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, lone) = match unit(rest) {
            Some(0xd800..=0xdbff) if matches!(unit(&rest[6..]), Some(0xdc00..=0xdfff)) => (12, false),
            Some(0xd800..=0xdfff) => (6, true),
            _ => (2, false),
        };
        let Some((escape, after)) = rest.split_at_checked(length) else { break };
        repaired.push_str(if lone { "\\ufffd" } else { escape });
        rest = after;
    }
    repaired + rest
}

/// A piece of JSON text: a string with its quotes, or one byte outside strings.
pub(crate) enum Token<'a> {
    Text(&'a [u8]),
    Byte(u8),
}

pub(crate) fn tokens(mut rest: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let (&first, after) = rest.split_first()?;
        if first != b'"' {
            rest = after;
            return Some(Token::Byte(first));
        }
        let mut end = 1;
        while end < rest.len() && rest[end] != b'"' {
            end += if rest[end] == b'\\' { 2 } else { 1 };
        }
        let (text, after) = rest.split_at((end + 1).min(rest.len()));
        rest = after;
        Some(Token::Text(text))
    })
}

/// The first key that one object of this well-formed JSON has twice.
pub(super) fn repeated_key(json: &[u8]) -> Option<String> {
    let mut open: Vec<BTreeSet<Cow<[u8]>>> = Vec::new();
    let mut last: &[u8] = &[];
    for token in tokens(json) {
        match token {
            Token::Text(text) => last = text,
            Token::Byte(b'{') => open.push(BTreeSet::new()),
            Token::Byte(b'}') => drop(open.pop()),
            Token::Byte(b':') if !open.last_mut()?.insert(unescaped(last)) => {
                return Some(String::from_utf8_lossy(last).into());
            }
            Token::Byte(_) => {}
        }
    }
    None
}

/// A string token, still in its quotes, with each escape replaced by what it stands for.
fn unescaped(token: &[u8]) -> Cow<'_, [u8]> {
    let text = token.contains(&b'\\').then(|| serde_json::from_str::<String>(&String::from_utf8_lossy(token)).ok());
    text.flatten().map_or(Cow::Borrowed(token), |text| format!("\"{text}\"").into_bytes().into())
}

/// About how many bytes of memory it takes to keep these bytes, raw and parsed.
pub fn weight(bytes: &[u8]) -> usize {
    let nodes = tokens(bytes).map(|token| match token {
        Token::Byte(b'{') => 700,
        Token::Byte(b'[') => 128,
        Token::Byte(b',' | b':') => 64,
        _ => 0,
    });
    600 + 2 * bytes.len() + nodes.sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn legal_json_is_never_called_malformed() {
        assert_eq!(parse(r#""\\ud83d \ud83d\ude00 \ud83d""#), Ok("\\ud83d 😀 \u{fffd}".into()));
        assert!(matches!(parse("1e999"), Err(Unreadable::Beyond(_))));
        assert!(matches!(parse(&("[".repeat(500) + &"]".repeat(500))), Err(Unreadable::Beyond(_))));
        assert!(matches!(parse("{\"a\":NaN}"), Err(Unreadable::Malformed(_))));
    }

    #[test]
    fn json_in_a_string_stays_a_string() {
        for key in ["$serde_json::private::RawValue", "\\u0024serde_json::private::RawValue"] {
            assert!(matches!(parse(&format!(r#"[{{"{key}": "1"}}]"#)), Err(Unreadable::Beyond(_))));
            assert!(parse(&format!(r#"{{"a": "{key}"}}"#)).is_ok());
        }
    }

    #[test]
    fn a_string_is_read_once_however_many_colons_follow_it() {
        let text = format!("\"\\u0041{}\"{}", "a".repeat(1 << 20), ":".repeat(1 << 20));
        assert!(matches!(parse(&text), Err(Unreadable::Malformed(_))));
    }

    #[test]
    fn keys_repeat_only_within_one_object() {
        assert_eq!(repeated_key(br#"{"a":{"a":1,"b":"\":"},"b":[{"a":1},{"a":2}]}"#), None);
        assert_eq!(repeated_key(br#"{"a":{"b":1},"a":2}"#).as_deref(), Some("\"a\""));
    }
}
