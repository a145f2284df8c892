//! What a user may choose about a run.

use std::time::Duration;

use mcpassay_reports::Shard;
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::{Revision, Role, catalogue};

use super::Tools;
use super::filter::Filter;
use crate::Error;

const MAX_CALLS: usize = 100;

/// The settings of a run.
#[non_exhaustive]
pub struct Options {
    /// The revisions to test. None means all that the peer speaks.
    pub revisions: Vec<Revision>,
    /// Globs of the requirements to report. None means all.
    pub only: Vec<String>,
    /// The one scenario to play, beside the opening.
    pub scenario: Option<String>,
    /// The part of the scenarios to play, if not all.
    pub shard: Option<Shard>,
    /// The tools that may be called.
    pub tools: Tools,
    /// How often each of them may be called in a run.
    pub max_calls: usize,
    /// How long a response is waited for.
    pub timeout: Duration,
    /// How many scenarios run at once, if not the usual number.
    pub jobs: Option<usize>,
    /// How often, at the least, a failure is played again before it is reported.
    pub replays: usize,
    /// Whether an address that is not loopback may be tested.
    pub allow_remote: bool,
    /// The shapes that messages are held to.
    pub shapes: Shapes,
    /// The words that name the target on a command line, and any flags that a second run would need.
    pub command_line: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            revisions: Vec::new(),
            only: Vec::new(),
            scenario: None,
            shard: None,
            tools: Tools::ReadOnly,
            max_calls: MAX_CALLS,
            timeout: Duration::from_secs(10),
            jobs: None,
            replays: 1,
            allow_remote: false,
            shapes: Shapes::Table,
            command_line: Vec::new(),
        }
    }
}

impl Options {
    pub fn filter(&self, role: Role) -> Result<Filter, Error> {
        let ids = catalogue::checked().filter(|row| row.role == role).map(|row| row.id);
        Filter::new(&self.only, ids, "checked requirement: see `mcpassay explain --list`")
    }

    /// The choices that make a run less than a full one, as a report lists them.
    pub fn filters(&self) -> Vec<String> {
        let mut filters: Vec<_> = self.revisions.iter().map(|revision| format!("--revision {revision}")).collect();
        filters.extend(self.only.iter().map(|glob| format!("--only {glob}")));
        filters.extend(self.scenario.iter().map(|name| format!("--scenario {name}")));
        filters.extend(self.tools.filter());
        filters.extend((self.max_calls < MAX_CALLS).then(|| format!("--max-calls {}", self.max_calls)));
        filters.extend(matches!(self.shapes, Shapes::Draft(_)).then(|| "--schema".into()));
        filters
    }

    /// Whether a scenario is this shard's to play.
    pub fn is_dealt(&self, revision: Revision, scenario: &str) -> bool {
        self.shard.is_none_or(|shard| shard.takes_name(&format!("{scenario} {revision}")))
    }

    pub fn tests(&self, revision: Revision) -> bool {
        self.revisions.is_empty() || self.revisions.contains(&revision)
    }
}
