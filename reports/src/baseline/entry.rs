//! One entry of a baseline, and what it accepts.

use serde::{Deserialize, Serialize};

use crate::text::listed;
use crate::{Outcome, Verdict};

/// What is said of a stale entry, after its name.
pub(crate) const STALE: &str = "no longer fails: run again with --update-baseline";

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
    /// The program or design that it was written for. No other finds it stale, or removes it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub target: String,
    /// Whether the target gave no name, and is known by its command or file. Only then does it accept others that give none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unnamed: bool,
    /// The command that wrote it. No other finds it stale, or removes it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// Whether only a warning is accepted, so that its turning into a failure is news.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warning: bool,
    /// Whether it shows on some runs only, and so is never stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
    /// Whether it accepts no failure, but that a feature [never worked](crate::Gap::NeverWorked).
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
pub(super) type Key<'a> = [&'a str; 3];

/// The keys of the entries that would name `outcome`, the most exact first.
pub(super) fn keys(outcome: &Outcome) -> [Key<'_>; 4] {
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

    pub(super) fn key(&self) -> Key<'_> {
        [&self.id, &self.subject, &self.revision]
    }
}
