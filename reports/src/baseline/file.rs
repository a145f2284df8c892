//! A baseline file, and how its entries mark a report.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::entry::{Accepted, Applied, Key, keys};
use super::stale::Seen;
use super::targets::Targets;
use crate::stored::{self, ReadError};
use crate::{Gap, Outcome, Report, Verdict};

/// Format 2 is this one without targets, and format 1 has no commands, places or marks either.
const FORMAT: u32 = 3;

/// The contents of a baseline file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    pub(super) accepted: Vec<Accepted>,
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
        let seen = Seen::in_report(report);
        let stale = self.accepted.iter().filter_map(|entry| seen.stale_part(entry)).collect();
        report.baseline = Some(Applied { accepted: self.accepted.clone(), stale });
    }

    /// The targets that have entries here and were no part of the run of `report`.
    pub fn other_targets(&self, report: &Report) -> Vec<String> {
        let targets = Targets::in_report(report);
        let others = self.accepted.iter().map(|entry| &entry.target).filter(|target| !targets.include(target));
        BTreeSet::from_iter(others).into_iter().cloned().collect()
    }

    /// A result is accepted if every place is that would fail the run.
    pub(crate) fn mark(&self, report: &mut Report) {
        let targets = Targets::in_report(report);
        let mut by_key: HashMap<Key, Vec<&Accepted>> = HashMap::new();
        self.accepted.iter().for_each(|entry| by_key.entry(entry.key()).or_default().push(entry));
        for outcome in &mut report.results {
            let mut entries: Vec<&Accepted> =
                keys(outcome).iter().filter_map(|key| by_key.get(key)).flatten().copied().collect();
            entries.retain(|entry| !targets.rule_out(entry, outcome));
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
