//! What the monitors found.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalogue::Requirement;

/// What one observation says about a requirement. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// The rule cannot bind this peer, given a choice that it is free to make.
    Moot,
    /// It was exercised, and held.
    Held,
    /// It looks broken, but an innocent explanation is possible.
    Doubt,
    /// It was broken.
    Broke,
}

/// The weightiest observation about one requirement.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The requirement.
    pub requirement: &'static Requirement,
    /// What the observation says about it.
    pub finding: Finding,
    /// What should have come.
    pub expected: String,
    /// What came.
    pub observed: String,
    /// The events that show it.
    pub events: Vec<usize>,
}

/// All that one conversation shows.
#[derive(Debug, Default)]
pub struct Findings {
    /// The evidence, by requirement id.
    pub evidence: BTreeMap<&'static str, Evidence>,
    /// The optional behaviours that the peer showed, as a requirement's `needs` names them.
    pub claims: BTreeSet<&'static str>,
}
