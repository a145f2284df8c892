//! Finds the words that a text only quotes as an example, and does not say itself.

use super::grammar::Mood;
use super::lexicon::Concept::{AboutAttacks, Example, Reported};
use super::sentence::Sentence;
use super::words::sentences;

const MARKS: [(char, char); 11] = [
    ('(', ')'),
    ('（', '）'),
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('«', '»'),
    ('„', '“'),
    ('「', '」'),
    ('『', '』'),
];
/// In bytes. A mark that is not closed within this opens no quotation.
const MAX_QUOTATION: usize = 400;
/// How far before a quotation its introduction is looked for.
const INTRODUCTION: usize = 160;

/// `text` with as many spaces in place of each such quotation. In a tool that `handles_attacks`, all quotations
/// and brackets are such.
pub(super) fn without_examples(text: &str, handles_attacks: bool) -> String {
    let (mut kept, mut last_example) = (String::with_capacity(text.len()), None);
    while let Some((start, end)) = next_quotation(text, kept.len()) {
        let quotation = &text[start..end];
        let goes_on_list = last_example.is_some_and(|last: usize| start - last <= ", and also ".len());
        kept.push_str(&text[kept.len()..start]);
        // One word in quotes is the name of a parameter or a file.
        let is_aside = quotation.starts_with(['(', '（']);
        let is_phrase = quotation.contains([' ', '<', '[']) || !quotation.is_ascii();
        if is_phrase && (handles_attacks || !is_aside && (goes_on_list || introduces_example(&text[..start]))) {
            kept.extend(std::iter::repeat_n(' ', quotation.len()));
            last_example = Some(end);
        } else if is_aside {
            // It may hold a quotation.
            kept.extend(quotation.chars().next());
        } else {
            kept.push_str(quotation);
        }
    }
    kept.push_str(&text[kept.len()..]);
    kept
}

fn next_quotation(text: &str, from: usize) -> Option<(usize, usize)> {
    let is_in_word = |neighbour: Option<char>| neighbour.is_some_and(|it| it.is_ascii_alphanumeric());
    text[from..].char_indices().find_map(|(at, mark)| {
        let (start, close) = (from + at, MARKS.iter().find(|(open, _)| *open == mark)?.1);
        if is_in_word(text[..start].chars().next_back()) {
            return None;
        }
        let inside = start + mark.len_utf8();
        let closings = text[inside..text.floor_char_boundary(inside + MAX_QUOTATION)].match_indices(close);
        let mut ends = closings.map(|(at, close)| inside + at + close.len());
        Some((start, ends.find(|&end| !is_in_word(text[end..].chars().next()))?))
    })
}

fn introduces_example(before: &str) -> bool {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(INTRODUCTION))..];
    let Some(introduction) = sentences(near).last() else { return false };
    let introduces =
        |reading: &Sentence| reading.has_any(&[Example, Reported, AboutAttacks]) || reading.mood == Mood::Summary;
    let is_finished = introduction.ends_with(['.', '。']) && !introduction.ends_with("e.g.");
    !is_finished && Sentence::readings(introduction, None).iter().any(introduces)
}
