//! The strings and numbers of a text as they are spelled, which serde_json does not keep.

/// Splits a valid JSON text into its strings, with their quotes, its numbers, and each other character.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match text.chars().next()? {
            '"' => string_length(text.as_bytes()),
            _ if is_number(text) => {
                text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')).count()
            }
            other => other.len_utf8(),
        };
        let token;
        (token, text) = text.split_at_checked(length)?;
        Some(token)
    })
}

pub(super) fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

fn string_length(text: &[u8]) -> usize {
    let mut index = 1;
    while let Some(&byte) = text.get(index).filter(|byte| **byte != b'"') {
        index += if byte == b'\\' { 2 } else { 1 };
    }
    index + 1
}
