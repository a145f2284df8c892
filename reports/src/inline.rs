//! Inline Markdown in which a peer's text can be no link, image, markup or mention.

use crate::text::{printable, shortened};

pub(crate) const MAX_FIELD: usize = 1000;

/// A code span, fenced by more backticks than `text` has in a row.
pub(crate) fn code(text: &str) -> String {
    let text = printable(&shortened(text, MAX_FIELD));
    match text.split(|character| character != '`').map(str::len).max() {
        _ if text.is_empty() => text,
        Some(longest @ 1..) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
        _ => format!("`{text}`"),
    }
}

/// Our own words, whose code spans are kept. Some quote a peer, so any word that could be markup is set as code.
pub(crate) fn prose(text: &str) -> String {
    let text = printable(&shortened(text, MAX_FIELD));
    let plain = |word: &str| {
        let is_safe = |character: char| character.is_alphanumeric() || ".,;:'\"()-/%?".contains(character);
        if word.chars().all(is_safe) && !word.contains("//") && !word.to_lowercase().contains("www.") {
            word.to_owned()
        } else {
            code(word)
        }
    };
    let mut page = String::new();
    for (index, part) in text.split('`').enumerate() {
        let part = if index % 2 == 1 { code(part) } else { part.split(' ').map(plain).collect::<Vec<_>>().join(" ") };
        // Two spans that touch would read as one longer fence, which opens nothing.
        page += if page.ends_with('`') && part.starts_with('`') { " " } else { "" };
        page += &part;
    }
    page
}
