//! What the monitors give: a [`Finding`] and its [`Evidence`] for each rule, gathered in [`Findings`].

use std::collections::{BTreeMap, BTreeSet};

use crate::catalogue::Requirement;

/// What one observation says about a requirement. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// The rule cannot bind this peer, given a choice that it is free to make.
    Moot,
    /// A feature was tried, and did not work. That breaks no rule, and shows nothing.
    Unserved,
    /// It was exercised, and held.
    Held,
    /// It looks broken, but an innocent explanation is possible.
    Doubt,
    /// It was broken.
    Broke,
}

/// One observation about one requirement.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The requirement.
    pub requirement: &'static Requirement,
    /// What the observation says about it.
    pub finding: Finding,
    /// Where it was broken, such as `tool get_order` or `method ping`.
    pub place: String,
    /// What should have come.
    pub expected: String,
    /// What came.
    pub observed: String,
    /// What to do about it, where the requirement's own advice is about another fault.
    pub advice: Option<&'static str>,
    /// Whether it rests on what a message holds. A refusal or a silence could be owed to our other traffic.
    pub in_message: bool,
    /// The events that show it.
    pub events: Vec<usize>,
}

/// A restriction is seen to hold only if the peer does a thing where it may, and the same place is tried where it may not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Occasion {
    /// The id of the rule.
    pub rule: &'static str,
    /// What is restricted, such as a capability.
    pub what: &'static str,
    /// The tool, resource or prompt, or else the connection.
    pub place: String,
}

/// How the well-formed calls of one tool went.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    /// How many there were.
    pub count: u64,
    /// How many succeeded.
    pub successes: u64,
    /// What came of the first that did not.
    pub failure: Option<String>,
}

/// All that one conversation shows.
#[derive(Debug, Default)]
pub struct Findings {
    /// The evidence of the highest rank, by requirement id.
    pub evidence: BTreeMap<&'static str, Evidence>,
    /// The evidence of the highest rank against each requirement at each place. Only a judgment in full has it.
    pub places: BTreeMap<(&'static str, String), Evidence>,
    /// The optional behaviours that the peer showed, as a requirement's `needs` names them.
    pub claims: BTreeSet<&'static str>,
    /// Where the peer did a restricted thing, and was allowed to.
    pub allowed: BTreeSet<Occasion>,
    /// Where it was tried while the restriction was in force.
    pub restricted: BTreeSet<Occasion>,
    /// The calls of each tool, by its name.
    pub tools: BTreeMap<String, Calls>,
    /// Each way in which a use of a feature went wrong, with the id of the feature's rule.
    pub causes: BTreeSet<(&'static str, &'static str)>,
    /// What could not be judged, because of a limit of ours or of the peer's.
    pub limits: BTreeSet<String>,
}
