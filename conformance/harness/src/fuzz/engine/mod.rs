//! The search itself, for any kind of case.
//!
//! A search has lanes that share nothing but their findings: each has its own random numbers, corpus and share of the
//! cases, so its traffic does not depend on how fast the others are. A lane plays cases in bouts, which are judged as
//! one transcript. What a bout shows is a sighting, which an inquiry replays, shrinks and confirms.

mod harvest;
mod inputs;
mod inquiry;
mod search;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

pub(crate) use harvest::{Found, Harvest, Standing};
pub(crate) use inputs::Inputs;
use mcpassay_reports::Verdict;
use mcpassay_spec::Profile;
use mcpassay_spec::conversation::Conversation;
pub(crate) use search::Search;
use serde::Serialize;

use crate::Error;

/// A program under test, and the kind of case that is played on it.
pub(crate) trait Subject {
    type Case: Clone + Serialize;
    /// What is kept from one case to the next, such as a process.
    type Lane;
    /// Tells the saved files of this kind from others.
    const KIND: &'static str;

    fn lane(&self, number: usize) -> Self::Lane;

    /// Makes a case of each input that it takes, and plays them. There is at least one input.
    async fn bout(&self, lane: &mut Self::Lane, inputs: &mut Inputs) -> Result<Bout<Self::Case>, Error>;

    /// Plays one case patiently. If `fresh`, on a program that has seen no other.
    async fn replay(&self, lane: &mut Self::Lane, case: &Self::Case, fresh: bool) -> Result<Seen, Error>;

    /// Smaller cases, the boldest cut first.
    fn simpler(&self, case: &Self::Case) -> Vec<Self::Case>;

    fn steps(&self, case: &Self::Case) -> usize;

    /// The cases that may show again what a bout showed in its case `blamed`, the likeliest first.
    fn suspects(&self, cases: &[Self::Case], blamed: usize) -> Vec<Self::Case> {
        cases.get(blamed).or(cases.last()).cloned().into_iter().collect()
    }

    /// Brings back a program that the lanes share, while none of them plays.
    async fn recover(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Whether what is found against `rule` belongs in the report.
    fn reports(&self, _rule: &str) -> bool {
        true
    }

    /// Whether the lanes must take turns.
    fn needs_solitude(&self) -> bool {
        false
    }

    /// Whether the other lanes may go on while `sighting` is replayed.
    fn replays_in_company(&self, _sighting: &Sighting) -> bool {
        false
    }

    async fn retire(&self, _lane: Self::Lane) {}
}

/// Some cases that were played one after another.
pub(crate) struct Bout<Case> {
    pub cases: Vec<Case>,
    /// For each case, digests of what the peer did. Nothing that depends on timing belongs here.
    pub novelty: Vec<Vec<u64>>,
    pub messages: usize,
    pub seen: Seen,
}

/// What came of a bout or a replay.
#[derive(Default)]
pub(crate) struct Seen {
    pub sightings: Vec<Sighting>,
    pub transcript: Option<Transcript>,
    /// Whether the subject has to recover.
    pub harmed: bool,
}

pub(crate) struct Transcript {
    pub profile: Rc<Profile>,
    pub talk: Conversation,
}

/// Evidence against one rule.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub rule: String,
    pub revision: String,
    pub verdict: Verdict,
    /// The tool, resource or prompt that it is about. The method of a generated case is chance, and names no place.
    pub place: Option<String>,
    pub expected: String,
    pub observed: String,
    /// The events of the transcript that show it.
    pub events: Vec<usize>,
    /// Which case of the bout it came in.
    pub case: usize,
    /// Whether it counts for nothing unless a replay shows it again.
    pub unsure: bool,
}

impl Sighting {
    /// Whether the peer crashed or hung. The rule then names only what came just before.
    pub fn is_fatal(&self) -> bool {
        self.rule.trim_start_matches("client.").starts_with("survives.") && self.verdict == Verdict::Fail
    }

    fn key(&self) -> (String, String) {
        (self.rule.clone(), self.revision.clone())
    }
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// `items` without each half, then without each quarter, and so on down to each item.
pub(crate) fn without_parts<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes =
        std::iter::successors(Some(items.len().div_ceil(2).max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    let parts = sizes.flat_map(|size| (0..items.len()).step_by(size).map(move |start| (start, start + size)));
    parts.map(|(start, end)| [&items[..start], items.get(end..).unwrap_or_default()].concat()).collect()
}
