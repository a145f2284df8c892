//! Cuts a text into sentences, and a sentence into words of one spelling.

use unicode_normalization::char::decompose_canonical;

/// A longer sentence is read in overlapping parts, which bounds the work on each.
const MAX_SENTENCE: usize = 700;
const OVERLAP: usize = 150;
/// Positions count half words, because a character of Chinese is about that.
pub(super) const WORD: usize = 2;

/// Whether `word` is written as programs' names are: `send_email` or `sendEmail`.
pub(crate) fn is_identifier(word: &str) -> bool {
    let bytes = word.as_bytes();
    let joint = |pair: &[u8]| pair[1] == b'_' || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    bytes.first().is_some_and(u8::is_ascii_lowercase) && bytes.windows(2).any(joint)
}

/// Whether words of its script are not set apart by spaces, or take prefixes and endings that a lexicon cannot list.
pub(super) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{6ff}' | '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim_start();
    std::iter::from_fn(move || {
        let limit = rest.floor_char_boundary(MAX_SENTENCE);
        let end = rest[..limit]
            .char_indices()
            .map(|(at, last)| at + last.len_utf8())
            .find(|&at| ends_sentence(rest.split_at(at)));
        let (end, next) = match end {
            Some(end) => (end, end),
            None if limit == rest.len() => (limit, limit),
            None => {
                // A part begins with a whole word, so that a report never shows the tail of a credential.
                let back = rest.floor_char_boundary(limit - OVERLAP);
                (
                    limit,
                    rest[back..limit].find(|c: char| c.is_whitespace() || !c.is_ascii()).map_or(limit, |at| back + at),
                )
            }
        };
        let sentence = &rest[..end];
        rest = rest[next..].trim_start();
        (end > 0).then(|| sentence.trim_end())
    })
}

fn ends_sentence((before, after): (&str, &str)) -> bool {
    match before.chars().next_back() {
        Some('。' | '！' | '？' | '।' | '؟') => true,
        Some('.' | '!' | '?') => {
            after.starts_with(char::is_whitespace)
                && !["e.g.", "i.e.", "etc.", "z.B.", " ex.", " ej."].iter().any(|short| before.ends_with(short))
        }
        // A wrapped line goes on in lower case, and an entry of a list of arguments does not count as that.
        Some('\n') => {
            let next = after[..after.floor_char_boundary(80)].trim_start_matches([' ', '\t']);
            let word = next.split([' ', '\n']).next().unwrap_or_default();
            !word.starts_with(|c: char| c.is_lowercase() || c == '~') || word.ends_with(':')
        }
        _ => false,
    }
}

/// A place where a word begins.
pub(super) struct Start {
    /// In the folded text.
    pub offset: usize,
    /// In the sentence.
    pub source: usize,
    pub position: usize,
    /// How many commas and stronger stops come before it, and how many of the stronger.
    pub commas: usize,
    pub stops: usize,
}

/// `sentence` in lower case without accents, with one space before and after each word. A name such as `.env` gets the
/// word "dot" before it.
pub(super) fn fold(sentence: &str) -> (String, Vec<Start>) {
    let characters: Vec<_> = sentence.char_indices().collect();
    let at = |index: usize| characters.get(index).map_or(' ', |(_, character)| *character);
    let (mut folded, mut starts) = (String::from(" "), Vec::new());
    let (mut position, mut commas, mut stops) = (0, 0, 0);
    for (index, &(source, character)) in characters.iter().enumerate() {
        let [earlier, last, next, later] = [index.wrapping_sub(2), index.wrapping_sub(1), index + 1, index + 2].map(at);
        if matches!(character, '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5c7}' | '\u{64b}'..='\u{655}') {
            continue;
        }
        let is_dot = character == '.' && !last.is_alphanumeric() && last != '.' && next.is_ascii_alphabetic();
        let is_letter =
            character.is_alphanumeric() || matches!(character, '\u{900}'..='\u{963}' | '\u{e31}'..='\u{e4e}');
        let hump = character.is_uppercase()
            && (earlier.is_alphabetic()
                && last.is_lowercase()
                && !next.is_ascii_digit()
                && (earlier.is_lowercase() || later.is_lowercase())
                || last.is_uppercase() && next.is_lowercase() && later.is_lowercase());
        if !folded.ends_with(' ') && (!is_letter || hump || is_unspaced(character) != is_unspaced(last)) {
            folded.push(' ');
        }
        if !is_letter && !is_dot {
            let is_stop = ";；：—".contains(character) || (character == ':' && next.is_whitespace());
            (commas, stops) =
                (commas + usize::from(is_stop || ",，、،".contains(character)), stops + usize::from(is_stop));
            continue;
        }
        if folded.ends_with(' ') || is_unspaced(character) {
            position +=
                if is_unspaced(character) { usize::from(character > '\u{3000}' || index % 2 == 0) } else { WORD };
            starts.push(Start { offset: folded.len(), source, position, commas, stops });
        }
        match character {
            '.' => folded.push_str("dot "),
            'ß' => folded.push_str("ss"),
            'ı' | 'İ' => folded.push('i'),
            'ł' | 'Ł' => folded.push('l'),
            'đ' | 'Đ' => folded.push('d'),
            '\0'..='\u{7f}' => folded.push(character.to_ascii_lowercase()),
            '\u{2000}'.. => folded.push(character),
            _ => decompose_canonical(character, |part| {
                folded.extend(
                    part.to_lowercase().filter(|part| !matches!(part, '\u{300}'..='\u{36f}' | '\u{653}'..='\u{655}')),
                );
            }),
        }
    }
    folded.extend((!folded.ends_with(' ')).then_some(' '));
    (folded, starts)
}

/// The word of a folded text that begins at `start`.
pub(super) fn word_at<'a>(folded: &'a str, start: &Start) -> &'a str {
    folded[start.offset..].split(' ').next().unwrap_or_default()
}
