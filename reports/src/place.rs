//! Where a finding shows, and how often.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Outcome, Verdict, WireLine};

/// One place at which a rule is broken, with the evidence from there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// Such as `tool get_order`, `prompt greet` or `method tools/list`.
    pub name: String,
    /// `fail` or `warn`.
    pub verdict: Verdict,
    /// Whether a baseline accepts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baselined: bool,
    /// How often it showed, if it did not every time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intermittent: Option<Rate>,
    /// What should have happened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub expected: String,
    /// What happened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed: String,
    /// The few messages that matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wire: Vec<WireLine>,
    /// The last lines of the program's standard error, if it crashed or hung.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stderr: Vec<String>,
    /// A command that shows it again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reproduce: String,
}

impl Place {
    /// A place with no evidence yet.
    pub fn new(name: impl Into<String>, verdict: Verdict) -> Self {
        let (expected, observed, wire, stderr, reproduce) = Default::default();
        let name = name.into();
        Self { name, verdict, baselined: false, intermittent: None, expected, observed, wire, stderr, reproduce }
    }
}

/// How many runs showed a finding, the first included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rate {
    /// The runs that showed it.
    pub seen: u32,
    /// All the runs.
    pub runs: u32,
}

impl Rate {
    /// A finding that was `seen` in so many of `runs`.
    pub fn new(seen: u32, runs: u32) -> Self {
        Self { seen, runs }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "intermittent, in {} of {} runs", self.seen, self.runs)
    }
}

impl Outcome {
    /// Shows the evidence of the place that most needs mending: one that is new, grave and steady.
    pub fn show_first_place(&mut self) {
        let urgency = |place: &&Place| (place.baselined, place.verdict, place.intermittent.is_some());
        let grave = self.places.iter().filter(|place| place.verdict == self.verdict && !place.observed.is_empty());
        if let Some(place) = grave.min_by_key(urgency).cloned() {
            (self.expected, self.observed, self.wire) = (place.expected, place.observed, place.wire);
            (self.stderr, self.reproduce, self.intermittent) = (place.stderr, place.reproduce, place.intermittent);
        }
    }
}

/// `places` in one line, each once, and the new ones first.
pub(crate) fn in_words<'a>(places: impl Iterator<Item = &'a Place>, limit: usize) -> String {
    let mut places: Vec<&Place> = places.collect();
    places.sort_by_key(|place| (place.baselined, place.verdict));
    let (mut seen, gravest) = (std::collections::HashSet::new(), places.iter().map(|place| place.verdict).min());
    places.retain(|place| seen.insert(&place.name));
    let named = |place: &&Place| {
        let milder = (Some(place.verdict) != gravest).then(|| place.verdict.to_string());
        let notes = [milder, place.intermittent.map(|it| it.to_string()), place.baselined.then(|| "accepted".into())];
        match notes.into_iter().flatten().collect::<Vec<_>>().join("; ") {
            notes if notes.is_empty() => place.name.clone(),
            notes => format!("{} ({notes})", place.name),
        }
    };
    crate::text::listed(&places.iter().map(named).collect::<Vec<_>>(), limit)
}
