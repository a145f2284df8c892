//! What a user may choose about a run.

use std::str::FromStr;
use std::time::Duration;

use globset::{Glob, GlobSet, GlobSetBuilder};
use mcpassay_reports::Shard;
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::{Revision, Role, catalogue};
use serde_json::Value;

use crate::Error;
use crate::scenario::Scenario;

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
    /// How long a response is waited for.
    pub timeout: Duration,
    /// How many scenarios run at once, if not the usual number.
    pub jobs: Option<usize>,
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
            timeout: Duration::from_secs(10),
            jobs: None,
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
    /// Those marked with `readOnlyHint`.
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

    pub(crate) fn allow(&self, tool: &Value) -> bool {
        let Some(name) = tool["name"].as_str() else { return false };
        match self {
            Self::ReadOnly => tool["annotations"]["readOnlyHint"] == true,
            Self::All => true,
            Self::Named(names) => names.iter().any(|pattern| matches_name(pattern, name)),
        }
    }
}

pub(crate) fn matches_name(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start))
}

/// The requirements that a run reports.
pub(crate) struct Filter(Option<GlobSet>);

pub(super) fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(Glob::new(glob)?);
    }
    set.build()
}

impl Options {
    pub(crate) fn filter(&self, role: Role) -> Result<Filter, Error> {
        let compiled = |globs: &[String]| glob_set(globs).map_err(|error| Error::new(format!("--only: {error}")));
        for glob in &self.only {
            let set = compiled(std::slice::from_ref(glob))?;
            if !catalogue::checked().any(|row| row.role == role && set.is_match(row.id)) {
                return Err(Error::new(format!(
                    "--only {glob} matches no checked requirement: see `mcpassay explain '*'`"
                )));
            }
        }
        Ok(Filter(if self.only.is_empty() { None } else { Some(compiled(&self.only)?) }))
    }

    /// Whether a scenario is this shard's to play.
    pub(super) fn is_dealt(&self, revision: Revision, scenario: &str) -> bool {
        self.shard.is_none_or(|shard| shard.takes_name(&format!("{scenario} {revision}")))
    }

    pub(super) fn tests(&self, revision: Revision) -> bool {
        self.revisions.is_empty() || self.revisions.contains(&revision)
    }
}

impl Filter {
    pub fn reports(&self, id: &str) -> bool {
        self.0.as_ref().is_none_or(|set| set.is_match(id))
    }

    /// Drops the scenarios that no reported requirement needs.
    pub fn narrow(&self, revision: Revision, scenarios: &mut Vec<Scenario>) {
        if self.0.is_none() {
            return;
        }
        let wanted: Vec<&str> = catalogue::checked()
            .filter(|row| row.role == Role::Server && self.reports(row.id) && row.exists_in(revision))
            .map(|row| row.id)
            .collect();
        let aims: Vec<GlobSet> =
            scenarios.iter().map(|scenario| glob_set(&scenario.aims).unwrap_or_default()).collect();
        if wanted.iter().all(|id| aims.iter().any(|aims| aims.is_match(id))) {
            let mut needed = aims.iter().map(|aims| wanted.iter().any(|id| aims.is_match(id)));
            // The first phase also decides how the others can be run.
            scenarios.retain(|scenario| needed.next() == Some(true) || scenario.phase == crate::scenario::Phase::First);
        }
    }
}
