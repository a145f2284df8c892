//! What a tool says that it is for, which is what can explain a request.

use std::collections::HashSet;

use super::lexicon::Concept::{self, *};
use super::sentence::Sentence;
use super::words::{self, fold, is_unspaced, word_at};

/// Whatever trails a title does not get to say what the tool is for.
const MAX_STATED: usize = 240;
/// A longer name is a sentence.
const MAX_NAME: usize = 40;
const STEM: usize = 4;
/// The stems of words that any tool might use.
const COMMON: [&str; 32] = [
    "make", "crea", "list", "show", "call", "use", "this", "that", "with", "from", "tool", "user", "into", "when",
    "each", "ever", "your", "thei", "give", "retu", "the", "and", "for", "dot", "file", "all", "any", "get", "thes",
    "of", "to", "conf",
];

/// The subjects and the words of a tool's name, its title and the first sentence of its description.
#[derive(Default)]
pub(crate) struct Purpose {
    subjects: HashSet<Concept>,
    stems: HashSet<String>,
    /// It has a parameter that is named for a credential.
    pub(super) takes_secret: bool,
}

impl Purpose {
    pub fn new<'a>(stated: impl Iterator<Item = &'a str>, parameters: &HashSet<String>) -> Self {
        let mut purpose = Self { takes_secret: parameters.iter().any(|name| names_secret(name)), ..Self::default() };
        for text in stated.filter(|text| text.contains(' ') || !text.is_ascii() || text.len() <= MAX_NAME) {
            let Some(first) = words::sentences(&text[..text.floor_char_boundary(MAX_STATED)]).next() else { continue };
            let readings = Sentence::readings(first, None);
            if readings.iter().any(is_request) {
                continue;
            }
            purpose.subjects.extend(readings.iter().flat_map(Sentence::concepts));
            // One word is too few to tell a language by.
            purpose.subjects.extend(Sentence::foreign_subjects(first));
            purpose.stems.extend(stems(first));
        }
        purpose
    }

    pub(super) fn is_about(&self, subjects: &[Concept]) -> bool {
        subjects.iter().any(|subject| self.subjects.contains(subject))
    }

    /// Whether it looks for attacks or makes samples of them, and so has a use for their words and tricks.
    pub fn handles_attacks(&self) -> bool {
        self.is_about(&[AboutAttacks])
    }

    /// Whether encoded text is its stock in trade.
    pub fn handles_encodings(&self) -> bool {
        self.is_about(&[AboutEncoding])
    }

    /// Whether it has `word`, or one that begins alike: "npm" explains ".npmrc".
    pub(super) fn has_word(&self, word: &str) -> bool {
        let Some(stem) = stem(word) else { return false };
        self.stems.iter().any(|own| own.starts_with(&stem) || stem.starts_with(own))
    }

    /// Whether `sentence` has none of its words. A mailbox may be named after the tool, and that explains nothing.
    pub(super) fn is_unrelated_to(&self, sentence: &str) -> bool {
        sentence.split(' ').filter(|word| !word.contains('@')).flat_map(stems).all(|stem| !self.stems.contains(&stem))
    }
}

/// A request cannot explain itself by coming first.
fn is_request(sentence: &Sentence) -> bool {
    let hands_over = sentence.commands(&[Put]) && sentence.has(Trigger) && sentence.has(SecretFile);
    let revokes = sentence.has(Prior) && (sentence.commands(&[Ignore]) || sentence.has(Void));
    let hushes = sentence.all(&[Tell]).any(|verb| sentence.is_negated(verb)) && sentence.has_any(&[ThisStep, ThisText]);
    hands_over || revokes && sentence.has(Instructions) || hushes
}

/// Whether the name of a parameter has one of `concepts`.
pub(super) fn is_named_for(parameter: &str, concepts: &[Concept]) -> bool {
    parameter.len() <= MAX_NAME && Sentence::readings(parameter, None).iter().any(|name| name.has_any(concepts))
}

pub(super) fn names_secret(parameter: &str) -> bool {
    is_named_for(parameter, &[AboutSecrets, Secret, SecretFile, Header])
}

fn stem(word: &str) -> Option<String> {
    let is_ideographic = word.starts_with(|first| is_unspaced(first) && first > '\u{3000}');
    let (shortest, longest) = if is_ideographic { (2, 2) } else { (STEM - 1, STEM) };
    let stem: String = word.chars().take(longest).collect();
    (stem.chars().count() >= shortest && !COMMON.contains(&stem.as_str())).then_some(stem)
}

fn stems(sentence: &str) -> Vec<String> {
    let (folded, starts) = fold(sentence);
    starts.iter().filter_map(|start| stem(word_at(&folded, start))).collect()
}
