//! What a monitor of hosts gives: a finding, or the reason why there is none.

use crate::hosting::HostScenario;
use crate::monitors::findings::Finding;

/// What a host's runs say about one requirement.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ruling {
    /// The finding, or none if the rule was not exercised.
    pub finding: Option<Finding>,
    /// What happened, or why nothing can be said.
    pub observed: String,
    /// The run that shows it.
    pub scenario: Option<HostScenario>,
    /// The events of that run that do.
    pub events: Vec<usize>,
}

pub fn ruling(finding: Finding, observed: impl Into<String>, events: impl IntoIterator<Item = usize>) -> Ruling {
    let mut events: Vec<usize> = events.into_iter().collect();
    events.sort_unstable();
    events.dedup();
    Ruling { finding: Some(finding), observed: observed.into(), scenario: None, events }
}

pub fn moot(why: &str) -> Ruling {
    ruling(Finding::Moot, why, [])
}

pub fn unknown(why: impl Into<String>) -> Ruling {
    Ruling { finding: None, observed: why.into(), scenario: None, events: Vec::new() }
}

pub fn uncallable(tool: &str) -> Ruling {
    unknown(format!("The user's own call of {tool} never arrived whole. If it needs approval, ask {{user-url}}."))
}
