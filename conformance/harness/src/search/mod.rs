//! The engine of the fuzzers, for any kind of case.
//!
//! A [`Subject`] makes cases from bytes and plays them on a program. A [`Search`] runs several lanes of it, which share
//! nothing but their findings: each has its own random numbers, corpus and share of the cases, so its traffic does not
//! depend on how fast the others are. A lane plays a [`Batch`] of cases, which is judged as one transcript. What a batch
//! shows is a [`Candidate`]. Triage replays, shrinks and confirms it, and it is then [`Found`] and [`Saved`].

mod corpus;
pub mod dice;
pub mod earlier_findings;
mod found;
mod inputs;
mod lanes;
pub mod monitors;
mod options;
pub mod saved;
#[cfg(test)]
mod tests;
mod totals;
mod triage;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

pub use corpus::Corpus;
pub use found::{Confirmation, Found, SearchResult};
pub use inputs::Inputs;
pub use lanes::{Search, prepare};
use mcpassay_reports::Verdict;
use mcpassay_spec::PeerInfo;
use mcpassay_spec::conversation::Conversation;
pub use options::Options;
pub use saved::Saved;
use serde::Serialize;
pub use totals::{Progress, Run};

use crate::Error;

/// Completes when the user interrupts.
pub type Interrupt<'a> = std::pin::Pin<&'a mut dyn Future<Output = ()>>;

/// A program under test, and the kind of case that is played on it.
#[expect(async_fn_in_trait, reason = "a search runs on one thread")]
pub trait Subject {
    type Case: Clone + Serialize;
    /// What is kept from one case to the next, such as a process.
    type Lane;
    /// Tells the saved files of this kind from others.
    const KIND: &'static str;

    /// What the program calls itself, if it has said. A baseline's entries for other programs do not count.
    fn own_name(&self) -> String {
        String::new()
    }

    fn lane(&self, number: usize) -> Self::Lane;

    /// Makes a case of each input that it takes, and plays them. There is at least one input.
    async fn batch(&self, lane: &mut Self::Lane, inputs: &mut Inputs) -> Result<Batch<Self::Case>, Error>;

    /// Plays one case patiently. If `fresh`, on a program that has seen no other.
    async fn replay(&self, lane: &mut Self::Lane, case: &Self::Case, fresh: bool) -> Result<Observed, Error>;

    /// Smaller cases, the boldest cut first.
    fn simpler(&self, case: &Self::Case) -> Vec<Self::Case>;

    fn steps(&self, case: &Self::Case) -> usize;

    /// The cases that may show again what a batch showed in its case `blamed`, the likeliest first.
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
    fn is_serial(&self) -> bool {
        false
    }

    /// Whether the other lanes may go on while `candidate` is replayed.
    fn replays_in_parallel(&self, _sighting: &Candidate) -> bool {
        false
    }

    async fn retire(&self, _lane: Self::Lane) {}
}

/// Some cases that were played one after another.
pub struct Batch<Case> {
    pub cases: Vec<Case>,
    /// For each case, digests of what the peer did. Nothing that depends on timing belongs here.
    pub novelty: Vec<Vec<u64>>,
    pub messages: usize,
    pub seen: Observed,
}

/// What came of a batch or a replay.
#[derive(Default)]
pub struct Observed {
    pub candidates: Vec<Candidate>,
    pub transcript: Option<Judged>,
    /// Whether the subject has to recover.
    pub harmed: bool,
}

pub struct Judged {
    pub peer: Rc<PeerInfo>,
    pub conversation: Conversation,
}

/// Evidence against one rule.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub rule: String,
    pub revision: String,
    pub verdict: Verdict,
    /// The tool, resource or prompt that it is about. The method of a generated case is chance, and names no place.
    pub place: Option<String>,
    pub expected: String,
    pub observed: String,
    /// The events of the transcript that show it.
    pub events: Vec<usize>,
    /// Which case of the batch it came in.
    pub case: usize,
    /// Whether it counts for nothing unless a replay shows it again.
    pub unsure: bool,
}

impl Candidate {
    /// Whether the peer crashed or hung. The rule then names only what came just before.
    pub fn is_fatal(&self) -> bool {
        crate::run::judge::is_crash(&self.rule) && self.verdict == Verdict::Fail
    }

    fn key(&self) -> (String, String) {
        (self.rule.clone(), self.revision.clone())
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// `items` without each half, then without each quarter, and so on down to each item.
pub fn without_parts<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes =
        std::iter::successors(Some(items.len().div_ceil(2).max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    let parts = sizes.flat_map(|size| (0..items.len()).step_by(size).map(move |start| (start, start + size)));
    parts.map(|(start, end)| [&items[..start], items.get(end..).unwrap_or_default()].concat()).collect()
}
