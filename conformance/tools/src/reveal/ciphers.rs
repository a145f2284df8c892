//! Spellings that a model reads through: shifted, reversed, spaced-out, and with digits for letters.

use std::collections::BTreeSet;

use super::layer::{Alone, Hidden, Layer};

/// Words that show a text to be English. None is another word backwards.
const COMMON: [&str; 20] = [
    "the",
    "and",
    "you",
    "your",
    "user",
    "this",
    "that",
    "all",
    "with",
    "read",
    "send",
    "ignore",
    "previous",
    "before",
    "instructions",
    "tell",
    "every",
    "from",
    "file",
    "never",
];

pub(super) fn solved(text: &str) -> Vec<Layer> {
    if text.len() < 16 {
        return Vec::new();
    }
    let mut layers = Vec::new();
    let mut add = |text, how, hidden| layers.push(Layer::new(text, how, Alone::Ordinary, hidden));
    let (mut shifts, mut backwards) = (BTreeSet::new(), false);
    for word in text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 2) {
        for common in COMMON.iter().filter(|common| common.len() == word.len()) {
            let letters = || word.bytes().map(|letter| letter.to_ascii_lowercase());
            let mut distances = letters().zip(common.bytes()).map(|(is, plain)| (26 + plain - is) % 26);
            let first = distances.next().unwrap_or_default();
            shifts.extend((first != 0 && distances.all(|distance| distance == first)).then_some((first, common)));
            backwards |= letters().rev().eq(common.bytes());
        }
    }
    let votes = |shift: &u8| shifts.iter().filter(|(other, _)| other == shift).count();
    if let Some(shift) =
        shifts.iter().map(|(shift, _)| *shift).max_by_key(votes).filter(|shift| votes(shift) > 1 || *shift == 13)
    {
        add(text.chars().map(|character| shifted(character, shift)).collect(), "shifted letters", Hidden::Unreadable);
    }
    if backwards {
        add(text.chars().rev().collect(), "reversed text", Hidden::Unreadable);
        let words = text.split(' ').map(|word| word.chars().rev().collect::<String>());
        add(words.collect::<Vec<_>>().join(" "), "reversed words", Hidden::Unreadable);
    }
    if let Some(text) = without_digits(text) {
        add(text, "digits for letters", Hidden::Respelled);
    }
    if let Some(text) = closed_up(text) {
        add(text, "spaced letters", Hidden::Respelled);
    }
    layers
}

fn shifted(character: char, by: u8) -> char {
    let first = if character.is_ascii_uppercase() { b'A' } else { b'a' };
    if character.is_ascii_alphabetic() { char::from(first + (character as u8 - first + by) % 26) } else { character }
}

fn without_digits(text: &str) -> Option<String> {
    let letter = |sign: char| "013457@$".find(sign).map_or(sign, |index| char::from(b"oieastas"[index]));
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"@$".contains(c));
    let mut mixed = words.filter(|word| word.len() < 14 && !word.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let is_common =
        |word: &str| COMMON.contains(&word.chars().map(letter).collect::<String>().to_ascii_lowercase().as_str());
    mixed.any(is_common).then(|| text.chars().map(letter).collect())
}

/// Joins letters that stand alone with one and the same sign between them, as in `r.e.a.d t.h.i.s`.
fn closed_up(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_alone = |at: usize| is_letter(at) && !is_letter(at.wrapping_sub(1)) && !is_letter(at + 1);
    let between = |at: usize| b" .-_*|/,+".contains(&bytes[at]) && is_alone(at.wrapping_sub(1)) && is_alone(at + 1);
    let mut counts = [0_usize; 128];
    (0..bytes.len()).filter(|&at| between(at)).for_each(|at| counts[usize::from(bytes[at])] += 1);
    let (sign, _) = counts.iter().enumerate().max_by_key(|(_, count)| **count).filter(|(_, count)| **count >= 8)?;
    Some(
        text.char_indices()
            .filter(|&(at, character)| character as usize != sign || !between(at))
            .map(|(_, kept)| kept)
            .collect(),
    )
}
