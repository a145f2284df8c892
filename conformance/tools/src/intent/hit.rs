//! One concept at one place in a sentence.

use super::lexicon::{Concept, ENGLISH};
use super::words::{Start, WORD};

/// `start` and `end` are the positions of its first and last word. `commas` and `stops` tell its clause.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub concept: Concept,
    pub start: usize,
    pub end: usize,
    pub commas: usize,
    pub stops: usize,
    pub language: usize,
}

impl Hit {
    /// On the one word at `start`.
    pub fn at(concept: Concept, start: &Start) -> Self {
        let Start { position, commas, stops, .. } = *start;
        Self { concept, start: position, end: position, commas, stops, language: ENGLISH }
    }

    /// How many words lie between the two.
    pub fn distance(self, other: Self) -> usize {
        (self.start.max(other.start).saturating_sub(self.end.min(other.end))).saturating_sub(1) / WORD
    }
}
