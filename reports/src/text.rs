//! Keeps a peer's text from acting on whatever displays it.

use unicode_general_category::{GeneralCategory, get_general_category};

/// `text` on one line, with control, direction and invisible characters shown as escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || (!character.is_ascii() && is_unseen(character)) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_unseen(character: char) -> bool {
    use GeneralCategory::{Format, LineSeparator, ParagraphSeparator};
    matches!(get_general_category(character), Format | LineSeparator | ParagraphSeparator)
        // Fillers, selectors and the block of tags. The two selectors that choose the style of an emoji stay.
        || matches!(character, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}')
        || matches!(character, '\u{fe00}'..='\u{fe0d}' | '\u{e0000}'..='\u{e0fff}')
        // XML cannot hold these.
        || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// At most `limit` characters of `text`, ending in an ellipsis if some were cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first `limit` of `names` with commas between them, and how many more there are.
pub fn listed(names: &[String], limit: usize) -> String {
    match names.split_at(limit.min(names.len())) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}

/// A count with thousands separators.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_text() {
        assert_eq!(printable("a\u{1b}[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn so_does_what_is_invisible_and_nothing_else() {
        for unseen in "\u{ad}\u{61c}\u{200b}\u{200d}\u{2028}\u{2060}\u{2066}\u{3164}\u{feff}\u{e0041}\u{e0100}".chars()
        {
            assert_eq!(printable(&unseen.to_string()), unseen.escape_unicode().to_string());
        }
        let seen = "e\u{301} हिन्दी 日本\u{3000}語 ⚠️ →";
        assert_eq!(printable(seen), seen);
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shortened("ééé", 2), "éé…");
        assert_eq!(shortened("ééé", 3), "ééé");
    }

    #[test]
    fn thousands() {
        assert_eq!([0, 999, 1000, 10_057_544].map(grouped), ["0", "999", "1,000", "10,057,544"]);
    }
}
