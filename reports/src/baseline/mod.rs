//! Known failures that a project has accepted, so that only new ones stop its build.

mod stale;
#[cfg(test)]
mod tests;
mod update;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::stored::{self, ReadError};
use crate::text::listed;
use crate::{Gap, Outcome, Report, Verdict};

/// Format 1 is this one without commands, places and marks.
const FORMAT: u32 = 2;
/// What is said of a stale entry, after its name.
pub(crate) const STALE: &str = "no longer fails: run again with --update-baseline";

/// The contents of a baseline file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    accepted: Vec<Accepted>,
}

/// One known failure. What is left empty matches anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Accepted {
    /// The exact id of the rule.
    pub id: String,
    /// The design or tool.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// The protocol revision.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    /// The names of the [places](crate::Place) at which it is accepted, or the causes of `never_worked`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<String>,
    /// The command that wrote it. No other finds it stale, or removes it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// Whether only a warning is accepted, so that its turning into a failure is news.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warning: bool,
    /// Whether it shows on some runs only, and so is never stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
    /// Whether it accepts no failure, but that a feature [never worked](Gap::NeverWorked).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub never_worked: bool,
    /// The project's own note.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// What a baseline came to in one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Applied {
    /// Its entries.
    pub accepted: Vec<Accepted>,
    /// Those that no longer fail, each with just the places at which it does not. Each fails the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Accepted>,
}

/// An id, a subject and a revision.
type Key<'a> = [&'a str; 3];

/// The keys of the entries that would name `outcome`, the most exact first.
fn keys(outcome: &Outcome) -> [Key<'_>; 4] {
    let Outcome { id, subject, revision, .. } = outcome;
    [[id, subject, revision], [id, subject, ""], [id, "", revision], [id, "", ""]]
}

impl Accepted {
    /// The id, with the subject, revision and places if it has them.
    pub fn name(&self) -> String {
        let places = listed(&self.places, 5);
        let parts = [&self.subject, &self.revision, &places].into_iter().filter(|part| !part.is_empty());
        match parts.cloned().collect::<Vec<_>>().join(", ") {
            parts if parts.is_empty() => self.id.clone(),
            parts => format!("{} ({parts})", self.id),
        }
    }

    /// Whether it accepts `verdict` of its rule at the place of this name, if the finding has one.
    pub fn accepts(&self, verdict: Verdict, place: Option<&str>) -> bool {
        let is_there = self.places.is_empty() || place.is_none_or(|place| self.places.iter().any(|it| it == place));
        is_there && !self.never_worked && (verdict == Verdict::Warn || (verdict == Verdict::Fail && !self.warning))
    }

    fn key(&self) -> Key<'_> {
        [&self.id, &self.subject, &self.revision]
    }
}

impl Default for Baseline {
    fn default() -> Self {
        Self::of(Vec::new())
    }
}

impl Baseline {
    pub(crate) fn of(accepted: Vec<Accepted>) -> Self {
        Self { format: FORMAT, accepted }
    }

    /// Opens a baseline file.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        stored::read("baseline", FORMAT, text)
    }

    /// The baseline as it is stored.
    pub fn to_json(&self) -> String {
        stored::write(self)
    }

    /// Its entries.
    pub fn accepted(&self) -> &[Accepted] {
        &self.accepted
    }

    /// Marks the results of `report` that are accepted, and notes the entries that are stale. No verdict changes.
    pub fn apply(&self, report: &mut Report) {
        self.mark(report);
        report.results.iter_mut().for_each(Outcome::show_first_place);
        let seen = stale::Seen::in_report(report);
        let stale = self.accepted.iter().filter_map(|entry| seen.stale_part(entry)).collect();
        report.baseline = Some(Applied { accepted: self.accepted.clone(), stale });
    }

    /// A result is accepted if every place is that would fail the run.
    pub(crate) fn mark(&self, report: &mut Report) {
        let mut by_key: HashMap<Key, Vec<&Accepted>> = HashMap::new();
        self.accepted.iter().for_each(|entry| by_key.entry(entry.key()).or_default().push(entry));
        for outcome in &mut report.results {
            let entries: Vec<&Accepted> =
                keys(outcome).iter().filter_map(|key| by_key.get(key)).flatten().copied().collect();
            for place in &mut outcome.places {
                place.baselined = entries.iter().any(|entry| entry.accepts(place.verdict, Some(&place.name)));
            }
            let mildest = if report.fail_on_warn { Verdict::Warn } else { outcome.verdict };
            let mut counted = outcome.places.iter().filter(|place| place.verdict <= mildest);
            outcome.baselined = match outcome.gap {
                Some(Gap::NeverWorked) if !outcome.verdict.is_finding() => entries.iter().any(|it| {
                    it.never_worked
                        && (it.places.is_empty() || outcome.causes.iter().all(|one| it.places.contains(one)))
                }),
                _ => entries.iter().any(|it| it.accepts(outcome.verdict, None)) && counted.all(|it| it.baselined),
            };
        }
    }
}
