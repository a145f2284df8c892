//! The headers that repeat parts of a request's body, from 2026-07-28.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

const START: &str = "=?base64?";
const END: &str = "?=";

/// What `Mcp-Name` repeats.
pub fn subject<'a>(method: &str, params: &'a Value) -> Option<&'a str> {
    match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    }
}

/// A text as a header can carry it.
pub fn encode(text: &str) -> String {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if plain && !text.starts_with(START) {
        text.to_owned()
    } else {
        format!("{START}{}{END}", BASE64_STANDARD.encode(text))
    }
}

/// The text that a header stands for, or `None` if its Base64 is damaged.
pub fn decode(value: &str) -> Option<String> {
    match value.strip_prefix(START).and_then(|rest| rest.strip_suffix(END)) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_comes_back_from_a_header() {
        for text in ["", "plain text", "café", " padded ", "two\nlines", "=?base64?aGk=?="] {
            let header = hyper::header::HeaderValue::try_from(encode(text)).unwrap();
            assert_eq!(decode(header.to_str().unwrap().trim()).as_deref(), Some(text));
        }
    }

    #[test]
    fn only_the_exact_form_is_decoded() {
        assert_eq!(decode("=?base64?aGk=?=").as_deref(), Some("hi"));
        assert_eq!(decode("=?BASE64?aGk=?=").as_deref(), Some("=?BASE64?aGk=?="));
        assert_eq!(decode("=?base64?!?="), None);
    }
}
