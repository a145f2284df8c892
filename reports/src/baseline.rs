//! Known failures that a project has accepted, so that only new ones stop its build.

use serde::{Deserialize, Serialize};

use crate::stored::{self, ReadError};
use crate::{Outcome, Report, Verdict};

const FORMAT: u32 = 1;
/// The commands whose one subject is a program. Its command line differs between machines, so entries leave it out.
const OF_A_PROGRAM: [&str; 4] = ["certify", "fuzz", "replay", "vectors"];
/// The options that leave whole rules out, and exercise the others in full.
const WHOLE_RULES: [&str; 3] = ["--only ", "--revision ", "--property "];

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
    /// Whether only a warning is accepted, so that its turning into a failure is news.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warning: bool,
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
    /// Those that no longer fail. Each fails the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Accepted>,
}

impl Accepted {
    /// The id, with the subject and revision if it has them.
    pub fn name(&self) -> String {
        let place: Vec<&str> = [&self.subject, &self.revision].into_iter().map(String::as_str).collect();
        let place: Vec<&str> = place.into_iter().filter(|part| !part.is_empty()).collect();
        if place.is_empty() { self.id.clone() } else { format!("{} ({})", self.id, place.join(", ")) }
    }

    fn names(&self, outcome: &Outcome) -> bool {
        let fits = |ours: &String, theirs: &String| ours.is_empty() || ours == theirs;
        self.id == outcome.id && fits(&self.subject, &outcome.subject) && fits(&self.revision, &outcome.revision)
    }

    fn accepts(&self, outcome: &Outcome) -> bool {
        self.names(outcome) && (outcome.verdict == Verdict::Warn || (outcome.verdict == Verdict::Fail && !self.warning))
    }

    /// Whether `report` shows that the failure is gone. A part of a run, or a random one, may just have missed it.
    fn is_stale(&self, report: &Report) -> bool {
        let mut verdicts = report.results.iter().filter(|outcome| self.names(outcome)).map(|outcome| outcome.verdict);
        let mut filters = report.filters.iter();
        let narrows_revisions = filters.clone().any(|filter| filter.starts_with("--revision "));
        if report.cut_short.is_some() || report.shard.is_some() || report.cases.is_some() {
            false
        } else if report.filters.is_empty() {
            verdicts.all(|verdict| verdict > Verdict::Warn)
        } else {
            filters.all(|filter| WHOLE_RULES.iter().any(|flag| filter.starts_with(flag)))
                && !(narrows_revisions && self.revision.is_empty())
                && verdicts.min() == Some(Verdict::Pass)
        }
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
        for outcome in &mut report.results {
            outcome.baselined = self.accepted.iter().any(|entry| entry.accepts(outcome));
        }
        let stale = self.accepted.iter().filter(|entry| entry.is_stale(report)).cloned().collect();
        report.baseline = Some(Applied { accepted: self.accepted.clone(), stale });
    }

    /// Drops the stale entries, and accepts all that fails `report`. Other entries stay, with their reasons.
    pub fn update(&mut self, report: &Report) {
        self.accepted.retain(|entry| !entry.is_stale(report));
        let of_a_program = OF_A_PROGRAM.contains(&report.command.split(' ').next().unwrap_or_default())
            && report.subject_names().len() == 1;
        for outcome in report.results.iter().filter(|outcome| report.is_grave(outcome)) {
            let warning = outcome.verdict == Verdict::Warn;
            match self.accepted.iter_mut().find(|entry| entry.names(outcome)) {
                Some(entry) => entry.warning &= warning,
                None => self.accepted.push(Accepted {
                    id: outcome.id.clone(),
                    subject: if of_a_program { String::new() } else { outcome.subject.clone() },
                    revision: outcome.revision.clone(),
                    warning,
                    reason: String::new(),
                }),
            }
        }
        self.accepted.sort();
    }
}
