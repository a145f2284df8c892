//! Finds secrets in a text, however they are spelt.
//!
//! Only letters and digits are compared, after escapes have been read. So JSON, percent and HTML spellings, and
//! wrapped lines, all come to the same. A secret is known by its short stretches, so a part of one is found too.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use base64::prelude::*;

use super::shape::{is_number, is_opaque, is_random, is_word, runs};

/// How many letters give away something random, its encoding, and a phrase.
const RANDOM: usize = 8;
const ENCODED: usize = 10;
const PHRASE: usize = 14;
/// A text this short is found by chance, so hiding it would say more than showing it.
pub(super) const SHORTEST: usize = 4;

/// The last letters that were read, the newest in the lowest byte.
type Window = u128;

#[derive(Default)]
pub(super) struct Matcher {
    /// The secrets as they are, since they may begin or end with other signs.
    exact: BTreeSet<String>,
    /// What is a secret's wherever it stands, what is one as a whole word, and what is one before an ellipsis.
    anywhere: HashSet<Window>,
    alone: HashSet<Window>,
    starts: HashSet<Window>,
    /// For the last letters of each of those, a bit for its length. It spares most places any lookup.
    lengths: Vec<u16>,
}

/// A byte of a letter or a digit, the text that spells it, and where the word that it is in begins.
#[derive(Clone, Copy, Default)]
struct Letter {
    byte: u8,
    start: usize,
    end: usize,
    word: usize,
}

impl Matcher {
    pub fn add_all(&mut self, other: &Self) {
        other.exact.iter().for_each(|secret| self.add(secret));
    }

    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST || !self.exact.insert(secret.to_owned()) {
            return;
        }
        self.lengths.resize(1 << 16, 0);
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        // What looks like an escape in a secret may be read as one, or not.
        let unread = runs(secret).collect::<String>().into_bytes();
        let read = |text: &str| letters(text).map(|letter| letter.byte).collect::<Vec<u8>>();
        for spelling in BTreeSet::from([unread, read(secret), read(&in_url)]) {
            match spelling.len() {
                ..SHORTEST => {}
                SHORTEST..PHRASE => self.note(|it| &mut it.alone, &spelling),
                _ => spelling.windows(PHRASE).for_each(|window| self.note(|it| &mut it.anywhere, window)),
            }
            (SHORTEST..spelling.len().min(PHRASE)).for_each(|end| self.note(|it| &mut it.starts, &spelling[..end]));
        }
        if is_opaque(secret) {
            self.add_random_parts(secret);
        }
        // Inside a longer text it may begin at any of three offsets. Only its whole groups are always the same.
        let groups = (0..3).map(|skipped| &secret.as_bytes()[skipped..]).map(|it| &it[..it.len() / 3 * 3]);
        for encoded in groups.map(|bytes| BASE64_STANDARD.encode(bytes)).chain([BASE64_STANDARD.encode(secret)]) {
            let encoded = read(&encoded);
            let windows = encoded.windows(encoded.len().clamp(RANDOM - 2, ENCODED));
            windows.for_each(|window| self.note(|it| &mut it.anywhere, window));
        }
        let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        hex.as_bytes().windows(PHRASE).for_each(|window| self.note(|it| &mut it.anywhere, window));
    }

    /// Leaves out the words and dates that a token may have in it, which other texts have too.
    fn add_random_parts(&mut self, secret: &str) {
        let is_grouped = !runs(secret).any(is_random);
        let marked = runs(secret).flat_map(|run| {
            let is_telling = is_random(run) || !(is_word(run) || (is_number(run) && !is_grouped));
            run.bytes().map(move |byte| (byte, is_telling))
        });
        for window in marked.collect::<Vec<_>>().windows(RANDOM) {
            let bytes: Vec<u8> = window.iter().map(|(byte, _)| *byte).collect();
            let is_common = str::from_utf8(&bytes).is_ok_and(|text| is_word(text) || is_number(text));
            if !is_common && 2 * window.iter().filter(|(_, is_telling)| *is_telling).count() > RANDOM {
                self.note(|it| &mut it.anywhere, &bytes);
            }
        }
    }

    fn note(&mut self, set: fn(&mut Self) -> &mut HashSet<Window>, bytes: &[u8]) {
        let window = bytes.iter().fold(0, |window, &byte| window << 8 | Window::from(byte));
        set(self).insert(window);
        self.lengths[slot(window)] |= 1 << bytes.len();
    }

    /// The parts of `text` that show a secret, in no order.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if self.exact.is_empty() {
            return found;
        }
        let (mut window, mut recent): (Window, _) = (0, [Letter::default(); 16]);
        let mut letters = letters(text).enumerate().peekable();
        let mut word_is_hidden = false;
        while let Some((count, letter)) = letters.next() {
            (window, recent[count % 16]) = (window << 8 | Window::from(letter.byte), letter);
            let next = letters.peek().map(|(_, next)| *next);
            let ends_word = next.is_none_or(|next| next.word != letter.word);
            let is_cut = || {
                let gap = &text[letter.end..next.map_or(text.len(), |next| next.start)];
                gap.contains('…') || gap.contains("...") || gap.contains("***")
            };
            let lengths = self.lengths[slot(window)];
            let longest = (SHORTEST..=PHRASE.min(count + 1)).rev().filter(|length| lengths >> length & 1 == 1);
            let start = longest.into_iter().find_map(|length| {
                let (key, first) = (window & ((1 << (8 * length)) - 1), recent[(count + 1 - length) % 16]);
                let is_whole = ends_word && first.start == first.word;
                let shows = self.anywhere.contains(&key)
                    || (is_whole && (self.alone.contains(&key) || (self.starts.contains(&key) && is_cut())));
                shows.then_some(first.word)
            });
            // The rest of the word goes too: it may be the edge of an encoding.
            match (start, found.last_mut()) {
                (Some(start), Some(last)) if start <= last.end => *last = start.min(last.start)..letter.end,
                (Some(start), _) => found.push(start..letter.end),
                (None, Some(last)) if word_is_hidden => last.end = letter.end,
                (None, _) => {}
            }
            word_is_hidden = (word_is_hidden || start.is_some()) && !ends_word;
        }
        let mut found: Vec<_> = found.into_iter().flat_map(|range| between_quotes(text, range)).collect();
        for secret in self.exact.iter().filter(|secret| !secret.chars().all(char::is_alphanumeric)) {
            let ranges = text.match_indices(secret).map(|(at, _)| at..at + secret.len());
            let goes_on = |range: &Range<usize>| text[range.end..].starts_with(char::is_alphanumeric);
            found.extend(ranges.filter(|range| !goes_on(range) || secret.len() >= RANDOM));
        }
        found
    }
}

fn slot(window: Window) -> usize {
    ((window as u32).wrapping_mul(0x9E37_79B1) >> 16) as usize
}

/// A secret may be spread over several strings of JSON, which must stay JSON.
fn between_quotes(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let quotes = text[range.clone()].match_indices('"').map(|(at, _)| range.start + at);
    let ends = quotes.filter(|&at| !text[..at].ends_with('\\')).chain([range.end]);
    let parts = ends.scan(range.start, |start, end| Some(std::mem::replace(start, end + 1)..end));
    parts.filter(|part| text[part.clone()].contains(char::is_alphanumeric)).collect()
}

/// The letters and digits of `text`, whether they are written out or escaped.
fn letters(text: &str) -> impl Iterator<Item = Letter> {
    let (mut at, mut last) = (0, Letter::default());
    let spelt = std::iter::from_fn(move || {
        let (length, bytes) = sign(&text[at..])?;
        let start = at;
        at += length;
        if bytes[0] != 0 {
            let word = if last.end == start { last.word } else { start };
            last = Letter { byte: 0, start, end: at, word };
        }
        Some((last, bytes))
    });
    spelt.flat_map(|(letter, bytes)| {
        bytes.into_iter().take_while(|&byte| byte != 0).map(move |byte| Letter { byte, ..letter })
    })
}

/// The length of the character or the escape that `text` begins with, and its UTF-8 if it is a letter or a digit.
fn sign(text: &str) -> Option<(usize, [u8; 4])> {
    let first = text.chars().next()?;
    let hex = |digits: Option<&str>| u32::from_str_radix(digits.filter(|it| !it.starts_with('+'))?, 16).ok();
    let escape = match first {
        '%' => {
            // A text that was encoded again has `25` once more.
            let again = (0..3).take_while(|&count| text.get(1 + 2 * count..3 + 2 * count) == Some("25")).count();
            let code =
                (0..=again).rev().find_map(|count| Some((3 + 2 * count, hex(text.get(1 + 2 * count..3 + 2 * count))?)));
            if let Some((length, byte @ 128..)) = code {
                return Some((length, [byte as u8, 0, 0, 0]));
            }
            code
        }
        '\\' => {
            let slashes = text.bytes().take(8).take_while(|&byte| byte == b'\\').count();
            let digits = |count: usize| Some((slashes + 1 + count, hex(text.get(slashes + 1..slashes + 1 + count))?));
            match text.as_bytes().get(slashes) {
                Some(b'u') => digits(4),
                Some(b'x') => digits(2),
                Some(b'n' | b'r' | b't' | b'b' | b'f') => Some((slashes + 1, 0)),
                _ => None,
            }
        }
        '&' => text.bytes().take(10).position(|byte| byte == b';').and_then(|end| {
            let code = match &text[1..end] {
                "amp" | "lt" | "gt" | "quot" | "apos" => Some(0),
                name if name.starts_with("#x") => hex(name.get(2..)),
                name => name.strip_prefix('#')?.parse().ok(),
            };
            Some((end + 1, code?))
        }),
        _ => None,
    };
    let (length, code) = escape.unwrap_or((first.len_utf8(), first.into()));
    let mut bytes = [0; 4];
    if let Some(letter) = char::from_u32(code).filter(|it| it.is_alphanumeric()) {
        letter.encode_utf8(&mut bytes);
    }
    Some((length, bytes))
}
