//! What a user may choose about a run.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use mcpassay_reports::Shard;
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::{Revision, Role, catalogue};
use serde_json::Value;

use super::filter::Filter;
use super::survey::Offer;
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

/// Which tools may be called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tools {
    /// Those marked with `readOnlyHint`, and with nothing that contradicts it.
    ReadOnly,
    /// Every one.
    All,
    /// Those of these names, in which a final `*` stands for any ending.
    Named(Vec<String>),
}

impl FromStr for Tools {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names: Vec<String> =
            text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
        match text {
            "all" => Ok(Self::All),
            "none" => Ok(Self::Named(Vec::new())),
            _ if names.is_empty() => Err("give all, none, or names with commas between them".into()),
            _ => Ok(Self::Named(names)),
        }
    }
}

impl Tools {
    /// The entry for a report's `filters`, if this choice may leave out tools that are called by default.
    pub fn filter(&self) -> Option<String> {
        let Self::Named(names) = self else { return None };
        Some(format!("--tools {}", if names.is_empty() { "none".into() } else { names.join(",") }))
    }

    /// Refuses a name that matches none of the tools in `offers`.
    pub(crate) fn check(&self, offers: &[Offer]) -> Result<(), Error> {
        let (Self::Named(names), [_, ..]) = (self, offers) else { return Ok(()) };
        let listed = || offers.iter().flat_map(|offer| &offer.profile.tools).filter_map(|tool| tool["name"].as_str());
        match names.iter().find(|name| !listed().any(|listed| matches_name(name, listed))) {
            Some(name) => Err(Error::new(format!("--tools {name}: the server lists no such tool"))),
            None => Ok(()),
        }
    }

    /// As [`Self::allow`], on a server that has listed these [`writers`].
    pub(crate) fn allow_among(&self, tool: &Value, writers: &BTreeSet<String>) -> bool {
        self.allow(tool) && !(*self == Self::ReadOnly && tool["name"].as_str().is_some_and(|it| writers.contains(it)))
    }

    pub(crate) fn allow(&self, tool: &Value) -> bool {
        let Some(name) = tool["name"].as_str().filter(|_| !needs_task(tool)) else { return false };
        match self {
            Self::ReadOnly => tool["annotations"]["readOnlyHint"] == true && !may_write(tool),
            Self::All => true,
            Self::Named(names) => names.iter().any(|pattern| matches_name(pattern, name)),
        }
    }
}

/// Whether anything in its definition says that `tool` is not read-only, even in the wrong place or spelling.
pub(crate) fn may_write(tool: &Value) -> bool {
    let mut members = [tool, &tool["annotations"]].into_iter().filter_map(Value::as_object).flatten();
    members.any(|(key, value)| match key.to_lowercase().replace(['_', '-'], "").trim_end_matches("hint") {
        "destructive" => !value.is_null() && *value != false,
        "readonly" => !value.is_null() && *value != true,
        _ => false,
    })
}

/// The names that are `listed` as not read-only. A name may be listed again as read-only, and is then no safer.
pub(crate) fn writers<'t>(listed: impl Iterator<Item = &'t Value>) -> BTreeSet<String> {
    listed.filter(|tool| may_write(tool)).filter_map(|tool| Some(tool["name"].as_str()?.to_owned())).collect()
}

/// Marks `tool` so that it is not called unasked, if it is one of `writers`.
pub(crate) fn distrust(tool: &mut Value, writers: &BTreeSet<String>) {
    if Tools::ReadOnly.allow(tool) && !Tools::ReadOnly.allow_among(tool, writers) {
        tool["annotations"]["destructiveHint"] = true.into();
    }
}

/// Such a tool refuses every call that is not a task, and we make none.
pub(super) fn needs_task(tool: &Value) -> bool {
    tool["execution"]["taskSupport"] == "required"
}

pub(crate) fn matches_name(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start))
}

impl Options {
    pub(crate) fn filter(&self, role: Role) -> Result<Filter, Error> {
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
    pub(super) fn is_dealt(&self, revision: Revision, scenario: &str) -> bool {
        self.shard.is_none_or(|shard| shard.takes_name(&format!("{scenario} {revision}")))
    }

    pub(crate) fn tests(&self, revision: Revision) -> bool {
        self.revisions.is_empty() || self.revisions.contains(&revision)
    }
}
