//! The headers that mirror a request's body, in the revisions without a handshake.

use base64::prelude::*;
use serde_json::Value;

use crate::PeerInfo;

/// The start of the name of a header that mirrors an argument.
pub(crate) const PARAMETER_PREFIX: &str = "Mcp-Param-";

/// The value that `Mcp-Name` mirrors, if the request's method has one.
pub fn name(request: &Value) -> Option<&str> {
    match request["method"].as_str()? {
        "tools/call" | "prompts/get" => request["params"]["name"].as_str(),
        "resources/read" => request["params"]["uri"].as_str(),
        _ => None,
    }
}

/// Each `Mcp-Param-` header of the tool that `request` calls, with its argument as text if there is one.
pub fn parameters(peer: &PeerInfo, request: &Value) -> Vec<(String, Option<String>)> {
    let text = |argument: Option<&Value>| match argument? {
        Value::String(text) => Some(text.clone()),
        plain @ (Value::Number(_) | Value::Bool(_)) => Some(plain.to_string()),
        _ => None,
    };
    arguments(peer, request).into_iter().map(|(name, argument)| (name, text(argument))).collect()
}

/// Whether `request` gives null for an argument that a header mirrors.
pub(crate) fn has_null(peer: &PeerInfo, request: &Value) -> bool {
    arguments(peer, request).iter().any(|(_, argument)| argument.is_some_and(Value::is_null))
}

fn arguments<'a>(peer: &PeerInfo, request: &'a Value) -> Vec<(String, Option<&'a Value>)> {
    let tool = (request["method"] == "tools/call").then(|| peer.tool(&request["params"]["name"])).flatten();
    let marks = tool.map(|tool| marks(&tool["inputSchema"])).unwrap_or_default();
    let argument = |path: Vec<&str>| path.iter().try_fold(&request["params"]["arguments"], |value, key| value.get(key));
    marks.into_iter().map(|(name, path)| (name, argument(path))).collect()
}

/// Each header that `schema` asks for, and the keys that lead to its argument.
pub fn marks(schema: &Value) -> Vec<(String, Vec<&str>)> {
    let mut found = Vec::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let own = property["x-mcp-header"].as_str().filter(|name| is_token(name));
        let own = own.map(|name| (format!("{PARAMETER_PREFIX}{name}"), Vec::new()));
        found.extend(own.into_iter().chain(marks(property)).map(|(name, path)| (name, [vec![&**key], path].concat())));
    }
    found
}

/// Whether `text` is a token as HTTP defines it.
pub(crate) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

/// `text` as a header value: as it is where that is safe, and wrapped otherwise.
pub fn encode(text: &str) -> String {
    let plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    if plain && !text.is_empty() && unwrapped(text).is_none() { text.to_owned() } else { wrap(text) }
}

/// `text` in the Base64 form.
pub fn wrap(text: &str) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

pub(crate) fn unwrapped(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// The text that a header value stands for, unless it is malformed.
pub fn decode(value: &str) -> Option<String> {
    match unwrapped(value) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => value.is_ascii().then(|| value.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_comes_back() {
        for text in ["plain text", "", " padded", "two\nlines", "naïve", "=?base64?AA==?="] {
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
        assert_eq!(encode("plain text"), "plain text");
        assert_eq!(decode("=?base64?***?="), None);
    }
}
