//! A counterexample of a world, and its steps.

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::property::Breach;
use crate::vocabulary::WorldName;
use crate::worlds::Action;

/// One choice that somebody made, and what followed from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The choice.
    pub action: Action,
    /// What followed, in order.
    pub events: Vec<Event>,
}

/// A shortest way from the start of a world to a breach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// Where it happens.
    #[doc(hidden)]
    pub world: WorldName,
    /// What the last step brings about.
    pub breach: Breach,
    /// The steps.
    #[doc(hidden)]
    pub steps: Vec<Step>,
}
