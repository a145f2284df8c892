//! Known failures that a project has accepted, so that only new ones stop its build.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::stored::{self, ReadError};
use crate::{Outcome, Report, Verdict};

const FORMAT: u32 = 1;
/// What is said of a stale entry, after its name.
pub(crate) const STALE: &str = "no longer fails: run again with --update-baseline";
/// The commands whose one subject is a program. Its command line differs between machines, so entries leave it out.
const OF_A_PROGRAM: [&str; 4] = ["certify", "fuzz", "replay", "vectors"];
/// The options that leave whole rules out, and exercise the others in full.
const WHOLE_RULES: [&str; 5] = ["--only ", "--revision ", "--property ", "--server ", "(only "];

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

/// An id, a subject and a revision.
type Key<'a> = [&'a str; 3];

/// The keys of the entries that would name `outcome`, the most exact first.
fn keys(outcome: &Outcome) -> [Key<'_>; 4] {
    let Outcome { id, subject, revision, .. } = outcome;
    [[id, subject, revision], [id, subject, ""], [id, "", revision], [id, "", ""]]
}

fn gravest(report: &Report) -> HashMap<Key<'_>, Verdict> {
    let mut verdicts = HashMap::new();
    for outcome in &report.results {
        // Where the scenario never ran in time, the failure may well be there still.
        let seen = if outcome.withheld { outcome.verdict.min(Verdict::Inconclusive) } else { outcome.verdict };
        for key in keys(outcome) {
            let verdict = verdicts.entry(key).or_insert(seen);
            *verdict = seen.min(*verdict);
        }
    }
    verdicts
}

impl Accepted {
    /// The id, with the subject and revision if it has them.
    pub fn name(&self) -> String {
        let place: Vec<&str> = self.key().into_iter().skip(1).filter(|part| !part.is_empty()).collect();
        if place.is_empty() { self.id.clone() } else { format!("{} ({})", self.id, place.join(", ")) }
    }

    fn key(&self) -> Key<'_> {
        [&self.id, &self.subject, &self.revision]
    }

    /// Whether `report` shows that the failure is gone. A part of a run, or a random one, may just have missed it.
    fn is_stale(&self, report: &Report, gravest: &HashMap<Key, Verdict>) -> bool {
        let verdict = gravest.get(&self.key()).copied();
        let mut filters = report.filters.iter();
        let narrows_revisions = filters.clone().any(|filter| filter.starts_with("--revision "));
        if report.cut_short.is_some() || report.shard.is_some() || report.cases.is_some() {
            false
        } else if report.filters.is_empty() {
            matches!(verdict, None | Some(Verdict::Pass | Verdict::NotApplicable)) && report.exercised_something()
        } else {
            filters.all(|filter| WHOLE_RULES.iter().any(|flag| filter.starts_with(flag)))
                && !(narrows_revisions && self.revision.is_empty())
                && verdict == Some(Verdict::Pass)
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
        self.mark(report);
        let gravest = gravest(report);
        let stale = self.accepted.iter().filter(|entry| entry.is_stale(report, &gravest)).cloned().collect();
        report.baseline = Some(Applied { accepted: self.accepted.clone(), stale });
    }

    pub(crate) fn mark(&self, report: &mut Report) {
        let entries: HashSet<_> = self.accepted.iter().map(|entry| (entry.key(), entry.warning)).collect();
        for outcome in &mut report.results {
            let has = |warning| keys(outcome).iter().any(|&key| entries.contains(&(key, warning)));
            outcome.baselined = match outcome.verdict {
                Verdict::Fail => has(false),
                Verdict::Warn => has(false) || has(true),
                _ => false,
            };
        }
    }

    /// Drops the stale entries, and accepts all that fails `report`. Other entries stay, with their reasons.
    pub fn update(&mut self, report: &Report) {
        let gravest = gravest(report);
        self.accepted.retain(|entry| !entry.is_stale(report, &gravest));
        for entry in &mut self.accepted {
            entry.warning &= gravest.get(&entry.key()) != Some(&Verdict::Fail);
        }
        let known: HashSet<Key> = self.accepted.iter().map(Accepted::key).collect();
        let of_a_program = OF_A_PROGRAM.contains(&report.command.split(' ').next().unwrap_or_default())
            && report.subject_names().len() == 1;
        let is_new =
            |outcome: &&Outcome| report.is_grave(outcome) && !keys(outcome).iter().any(|key| known.contains(key));
        let entry = |outcome: &Outcome| Accepted {
            id: outcome.id.clone(),
            subject: if of_a_program { String::new() } else { outcome.subject.clone() },
            revision: outcome.revision.clone(),
            warning: outcome.verdict == Verdict::Warn,
            reason: String::new(),
        };
        let new: Vec<_> = report.results.iter().filter(is_new).map(entry).collect();
        self.accepted.extend(new);
        self.accepted.sort();
        self.accepted.dedup();
    }
}
