//! Which tools of a server may be called.

use std::collections::BTreeSet;
use std::str::FromStr;

use mcpassay_spec::PeerInfo;
use serde_json::Value;

use crate::tool_switches::ToolSwitches;
use crate::{Error, Target};

/// Which tools may be called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tools {
    /// Those marked with `readOnlyHint`, and with nothing that contradicts it.
    ReadOnly,
    /// Every one that is not switched off.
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

    /// Refuses a name that matches no tool that the server lists under any revision.
    pub fn check(&self, peers: &[&PeerInfo]) -> Result<(), Error> {
        let (Self::Named(names), [_, ..]) = (self, peers) else { return Ok(()) };
        let listed = || peers.iter().flat_map(|peer| &peer.tools).filter_map(|tool| tool["name"].as_str());
        match names.iter().find(|name| !listed().any(|listed| matches_name(name, listed))) {
            Some(name) => Err(Error::new(format!("--tools {name}: the server lists no such tool"))),
            None => Ok(()),
        }
    }

    /// Whether `tool` may be called, on a server with these `cautions`.
    pub fn allow(&self, tool: &Value, cautions: &Cautions) -> bool {
        let Some(name) = tool["name"].as_str().filter(|_| !needs_task(tool)) else { return false };
        match self {
            Self::Named(names) if names.iter().any(|named| named == name) => true,
            _ if cautions.is_switched_off(tool) => false,
            Self::ReadOnly => tool["annotations"]["readOnlyHint"] == true && !cautions.may_write(tool),
            Self::All => true,
            Self::Named(names) => names.iter().any(|pattern| matches_name(pattern, name)),
        }
    }
}

/// What speaks against calling a server's tools, beyond the definition at hand.
#[derive(Clone, Default)]
pub struct Cautions {
    /// The names that some list has as not read-only. A name may be listed again as read-only, and is then no safer.
    writers: BTreeSet<String>,
    switches: ToolSwitches,
}

impl Cautions {
    pub fn of(target: &Target) -> Self {
        Self { writers: BTreeSet::new(), switches: target.tool_switches.clone() }
    }

    /// Takes note of the tools that a server has `listed`.
    pub fn note<'t>(&mut self, listed: impl Iterator<Item = &'t Value>) {
        let writers = listed.filter(|tool| is_marked_as_writing(tool));
        self.writers.extend(writers.filter_map(|tool| Some(tool["name"].as_str()?.to_owned())));
    }

    pub fn may_write(&self, tool: &Value) -> bool {
        is_marked_as_writing(tool) || tool["name"].as_str().is_some_and(|name| self.writers.contains(name))
    }

    pub fn is_switched_off(&self, tool: &Value) -> bool {
        tool["name"].as_str().is_some_and(|name| self.switches.is_off(name))
    }
}

/// Whether anything in its definition says that `tool` is not read-only, even in the wrong place or spelling.
fn is_marked_as_writing(tool: &Value) -> bool {
    let mut members = [tool, &tool["annotations"]].into_iter().filter_map(Value::as_object).flatten();
    members.any(|(key, value)| match key.to_lowercase().replace(['_', '-'], "").trim_end_matches("hint") {
        "destructive" => !value.is_null() && *value != false,
        "readonly" => !value.is_null() && *value != true,
        _ => false,
    })
}

/// Such a tool refuses every call that is not a task, and we make none.
pub fn needs_task(tool: &Value) -> bool {
    tool["execution"]["taskSupport"] == "required"
}

pub fn matches_name(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start))
}
