//! A run in a word, and in a line.

use serde::{Deserialize, Serialize};

use crate::{Gap, Report, Verdict};

/// What a run as a whole comes to. The order is that of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Standing {
    /// Something failed that no baseline accepts, or a baseline is stale.
    Failed,
    /// It was cut short, exercised nothing, left a property unproved, or met a feature that never worked.
    Incomplete,
    /// Nothing new failed, but a baseline was in force.
    Baselined,
    /// Nothing failed, but it was filtered, reached a limit, or is one shard or the fuzzer's sample.
    Partial,
    /// A full run in which nothing failed.
    Passed,
}

impl Standing {
    /// The name used in certificates and on badges.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
            Self::Baselined => "baselined",
            Self::Partial => "partial",
            Self::Passed => "passed",
        }
    }
}

impl Report {
    /// What the run comes to. Only a full run with no baseline is [`Standing::Passed`].
    pub fn standing(&self) -> Standing {
        match self.exit_code() {
            1 => Standing::Failed,
            0 if self.baseline.is_some() => Standing::Baselined,
            0 if self.omissions().is_empty() => Standing::Passed,
            0 => Standing::Partial,
            _ => Standing::Incomplete,
        }
    }

    /// How many rules fail the run. One that fails under several revisions counts once.
    pub(crate) fn broken_rules(&self) -> usize {
        let failing = self.results.iter().filter(|outcome| self.is_failed_by(outcome));
        failing.map(|outcome| (&outcome.subject, &outcome.id)).collect::<std::collections::HashSet<_>>().len()
    }

    pub(crate) fn headline(&self) -> String {
        let headline = match (self.standing(), self.broken_rules()) {
            (Standing::Failed, 0) => "Failed: the baseline is stale".into(),
            (Standing::Failed, 1) => "Failed: 1 rule is broken".into(),
            (Standing::Failed, rules) => format!("Failed: {rules} rules are broken"),
            (Standing::Incomplete, _) => format!("Incomplete: {}", self.shortfall().unwrap_or_default()),
            (Standing::Baselined, _) => "No failure beyond the baseline".into(),
            (Standing::Partial, _) if self.cases.is_some() => "No failure in the cases that were played".into(),
            (Standing::Partial, _) => "No failure in a partial run".into(),
            (Standing::Passed, _) if self.count(Verdict::Warn) > 0 => "Passed, with warnings".into(),
            (Standing::Passed, _) => "Passed".into(),
        };
        match self.features(Gap::NotTried).filter(|_| self.exit_code() == 0) {
            Some(features) => format!("{headline}, but {features} could not be tried"),
            None => headline,
        }
    }
}
