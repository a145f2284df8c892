//! A peer's text, made fit for a person to review.

use std::fmt::Write;

use crate::reveal::is_invisible;

/// `text` with every character that would not be seen written as an escape of JSON. Line feeds stay.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let odd_space = character.is_whitespace() && character != ' ';
        if character != '\n' && (is_invisible(character) || character.is_control() || odd_space) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The first `limit` characters of `text`, and an ellipsis if it has more.
pub(crate) fn start(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// The JSON pointer of the member `key` of what is at `parent`. A long key is cut, or each field below would repeat it.
pub(crate) fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", jsonptr::Token::new(start(key, 64)).encoded())
}
