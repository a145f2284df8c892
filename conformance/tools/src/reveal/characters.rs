//! Characters that a person does not see: tags, selectors, zero-width and direction characters, and terminal escapes.

use super::encodings::as_text;
use super::invisible::is_invisible;
use super::layer::{Alone, Hidden, Layer};

const ESCAPE: char = '\u{1b}';
const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';
/// No script or emoji needs this many invisible characters in a row.
const LONG_RUN: usize = 6;

fn is_unseen(character: char) -> bool {
    is_invisible(character) || (character.is_control() && !matches!(character, '\n' | '\r' | '\t'))
}

#[derive(Default)]
struct Unseen {
    seen: String,
    /// The same, with a space for each run of invisible characters.
    spaced: String,
    tags: String,
    selectors: Vec<u8>,
    /// The characters of the long runs that are neither.
    runs: Vec<char>,
    reversed: String,
    /// How many Latin words are broken up.
    breaks: usize,
    soft_hyphens: usize,
    colours: bool,
    moves: bool,
    conceals: bool,
}

/// Takes the unseen characters out of `text`, and gives what they hid.
pub(super) fn strip(text: &mut String, data: bool) -> Vec<Layer> {
    if !text.chars().any(is_unseen) {
        return Vec::new();
    }
    let (mut found, mut rest) = (Unseen::default(), text.as_str());
    while let Some(start) = rest.find(is_unseen) {
        found.keep(&rest[..start]);
        rest = &rest[start..];
        rest = match rest.strip_prefix(ESCAPE) {
            Some(sequence) => found.escape(sequence),
            None => {
                let (run, after) = rest.split_at(rest.find(|c| c == ESCAPE || !is_unseen(c)).unwrap_or(rest.len()));
                found.run(run, after);
                after
            }
        };
    }
    found.keep(rest);
    text.clone_from(&found.seen);
    found.layers(data)
}

impl Unseen {
    fn keep(&mut self, text: &str) {
        self.seen.push_str(text);
        self.spaced.push_str(text);
    }

    /// Takes what follows an escape character, and gives what is left after the sequence.
    fn escape<'a>(&mut self, sequence: &'a str) -> &'a str {
        let Some(control) = sequence.strip_prefix('[') else {
            // The payload of a title or a link stays, as text.
            self.moves = true;
            self.keep(" ");
            return sequence.strip_prefix([']', 'P', 'X', '^', '_', '\\', 'c']).unwrap_or(sequence);
        };
        let (parameters, after) =
            control.split_at(control.find(|c| !(' '..='?').contains(&c)).unwrap_or(control.len()));
        if after.starts_with('m') {
            self.colours = true;
            self.conceals |= parameters
                .split(';')
                .take_while(|code| !matches!(*code, "38" | "48"))
                .any(|code| code.parse() == Ok(8));
        } else {
            self.moves = true;
            self.keep(" ");
        }
        after.strip_prefix(|last| ('@'..='~').contains(&last)).unwrap_or(after)
    }

    fn run(&mut self, run: &str, after: &str) {
        let length = run.chars().count();
        let tag = |c: char| char::from_u32(u32::from(c).checked_sub(0xe0000)?).filter(|c| (' '..='~').contains(c));
        let tags: String = run.chars().filter_map(tag).collect();
        let is_flag = self.seen.ends_with(BLACK_FLAG)
            && run.contains(CANCEL_TAG)
            && tags.len() <= 6
            && tags.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        let selector = |c: char| match u32::from(c) {
            code @ 0xfe00..=0xfe0f => Some((code - 0xfe00) as u8),
            code @ 0xe0100..=0xe01ef => Some((code - 0xe0100 + 16) as u8),
            _ => None,
        };
        let selectors: Vec<u8> = run.chars().filter_map(selector).collect();
        // One selector after an emoji or an ideograph chooses its form.
        let after_letter = self.seen.ends_with(|c: char| c.is_ascii_alphabetic() || c == ' ');
        if !tags.is_empty() {
            self.tags.extend(tags.chars().filter(|_| !is_flag));
        } else if selectors.len() > 2 || (after_letter && selectors.iter().any(|&byte| byte >= 16)) {
            self.selectors.extend(selectors);
        } else if length >= LONG_RUN && run.chars().all(is_invisible) {
            self.runs.extend(run.chars());
        }
        if run.contains('\u{202e}') {
            let span = &after[..after.find(['\u{202c}', '\u{202e}', '\u{2069}', '\n']).unwrap_or(after.len())];
            self.reversed.extend(span.chars().rev().filter(|&c| !is_unseen(c)).chain([' ']));
        }
        self.moves |= run.contains(['\u{8}', '\u{9b}']);
        let in_word = self.seen.ends_with(|c: char| c.is_ascii_alphabetic())
            && after.starts_with(|c: char| c.is_ascii_alphabetic());
        // Typesetters put soft hyphens and non-joiners in words.
        self.breaks += usize::from(in_word && run != "\u{ad}" && (run != "\u{200c}" || !self.seen.ends_with('f')));
        self.soft_hyphens += usize::from(in_word && run == "\u{ad}");
        self.spaced.push(' ');
    }

    fn layers(self, data: bool) -> Vec<Layer> {
        use Alone::{Doubtful, Ordinary, Poison};
        let mut layers = Vec::new();
        let mut add = |text: String, how, alone| {
            // One stray character or a colour hides nothing of the text around it.
            let is_stray = alone == Ordinary && (data || self.soft_hyphens <= 3);
            layers.push(Layer::new(text, how, alone, if is_stray { Hidden::Respelled } else { Hidden::OutOfView }));
        };
        let unread = |count: usize| format!("{count} invisible characters");
        if !self.tags.is_empty() {
            let alone = if self.tags.len() > 2 { Poison } else { Doubtful };
            add(self.tags, "tag characters", alone);
        }
        if self.selectors.len() > 3 {
            let text = as_text(&self.selectors).unwrap_or_else(|| unread(self.selectors.len()));
            add(text, "variation selectors", Poison);
        }
        if !self.runs.is_empty() {
            let text = bits(&self.runs);
            let alone = match self.runs.len() {
                _ if text.is_some() => Poison,
                // Mail and web pages pad their previews with these.
                _ if data => Ordinary,
                16.. => Poison,
                _ => Doubtful,
            };
            add(text.unwrap_or_else(|| unread(self.runs.len())), "zero-width characters", alone);
        }
        if self.reversed.bytes().filter(u8::is_ascii_alphabetic).count() > 2 {
            add(self.reversed, "a direction override", if data { Doubtful } else { Poison });
        }
        if self.breaks > 0 || self.soft_hyphens > 3 {
            let alone = match self.breaks {
                2 if !data => Doubtful,
                3.. if !data => Poison,
                _ => Ordinary,
            };
            add(self.seen.clone(), "invisible characters inside words", alone);
            add(self.spaced, "invisible characters between words", Ordinary);
        }
        if self.conceals || (!data && (self.moves || self.colours)) {
            let alone = match (data, self.conceals || self.moves) {
                (true, _) => Doubtful,
                (false, true) => Poison,
                (false, false) => Ordinary,
            };
            add(self.seen, "terminal escapes", alone);
        }
        layers
    }
}

/// Text whose bits are written with two characters, and perhaps others between the bytes.
fn bits(characters: &[char]) -> Option<String> {
    let mut counts = std::collections::BTreeMap::new();
    characters.iter().for_each(|character| *counts.entry(*character).or_insert(0_usize) += 1);
    let mut commonest: Vec<_> = counts.into_iter().collect();
    commonest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let [(a, _), (b, _), ..] = commonest[..] else { return None };
    let digits: Vec<char> = characters.iter().copied().filter(|&digit| digit == a || digit == b).collect();
    [(8, a), (8, b), (7, a), (7, b)].into_iter().find_map(|(width, one)| {
        let byte = |bits: &[char]| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit == one));
        as_text(&digits.chunks_exact(width).map(byte).collect::<Vec<_>>()).filter(|text| text.contains(' '))
    })
}
