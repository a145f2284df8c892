//! What a run could not show: features that never worked or were not tried, and tools that never succeeded.

use serde::{Deserialize, Serialize};

use crate::text::listed;
use crate::{Outcome, Report};

/// How many tools a sentence names.
const NAMED: usize = 8;

/// Why a feature that a server declares is `inconclusive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Gap {
    /// It was tried, and never once worked. The run is incomplete unless a baseline accepts that.
    NeverWorked,
    /// It could not be tried, as when no tool may be called.
    NotTried,
}

/// How the calls of one tool went. Only calls whose arguments fit its schema are counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCalls {
    /// The tool's name.
    pub name: String,
    /// Whether the run was allowed to call it.
    pub callable: bool,
    /// How often it was called.
    pub calls: u64,
    /// How many calls gave a result that is no error.
    pub successes: u64,
    /// What came of a call, if none succeeded.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed: String,
}

impl ToolCalls {
    /// A tool that has not been called yet.
    pub fn new(name: impl Into<String>, callable: bool) -> Self {
        Self { name: name.into(), callable, ..Self::default() }
    }

    /// Whether it was called, and no call succeeded.
    pub fn never_succeeded(&self) -> bool {
        self.calls > 0 && self.successes == 0
    }

    pub(crate) fn in_words(&self) -> String {
        match (self.callable, self.never_succeeded()) {
            (false, _) => "may not be called".into(),
            (_, true) => format!("{} calls, none succeeded: {}", self.calls, self.observed),
            _ => format!("{} calls, {} succeeded", self.calls, self.successes),
        }
    }
}

impl Report {
    /// One result for each feature that has `gap`.
    fn having(&self, gap: Gap, baselined: bool) -> Vec<&Outcome> {
        let mut seen = std::collections::HashSet::new();
        self.results
            .iter()
            .filter(|it| it.gap == Some(gap) && it.baselined == baselined && seen.insert(&it.id))
            .collect()
    }

    /// The features that have `gap`, as in "tools and prompts".
    pub(crate) fn features(&self, gap: Gap) -> Option<String> {
        let names: Vec<&str> = self.having(gap, false).into_iter().map(Outcome::area).collect();
        match names.split_last().filter(|_| self.shard.is_none())? {
            (only, []) => Some((*only).into()),
            (last, others) => Some(format!("{} and {last}", others.join(", "))),
        }
    }

    /// Each gap as a sentence. A shard has none, since another may have filled it.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let sentences = |gap, words: &'static str| {
            let outcomes = self.having(gap, false);
            // Features that fail for one cause share its remedy, and one of them shows it.
            let sentence = |same: &[&Outcome]| {
                let names: Vec<&str> = same.iter().map(|it| it.area()).collect();
                let parts = [&format!("{words}: {}", names.join(", ")), &same[0].observed, &same[0].advice];
                parts.into_iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join(". ")
            };
            outcomes.chunk_by(|a, b| a.advice == b.advice).map(sentence).collect::<Vec<_>>().into_iter()
        };
        let failing: Vec<_> = self.tools.iter().filter(|it| it.never_succeeded()).map(|it| it.name.clone()).collect();
        let tools = (!failing.is_empty())
            .then(|| format!("Nothing is claimed of the tools that never succeeded: {}", listed(&failing, NAMED)));
        let gaps = sentences(Gap::NeverWorked, "Never worked").chain(sentences(Gap::NotTried, "Not tried"));
        let accepted = self.having(Gap::NeverWorked, true).into_iter();
        let accepted =
            accepted.map(|it| format!("Never worked, as the baseline accepts: {}. {}", it.area(), it.observed));
        gaps.chain(accepted).chain(tools).filter(|_| self.shard.is_none()).collect()
    }
}
