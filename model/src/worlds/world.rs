//! What a world must say of itself.

use std::fmt::Debug;
use std::hash::Hash;

use crate::choice::Set;
use crate::design::Settings;
use crate::property::{Breach, Witness};
use crate::vocabulary::WorldName;
use crate::worlds::observer::Observer;

/// A state machine in which every choice, the attacker's and the honest parties', is an action.
pub(crate) trait World: Clone + Send + Sync + 'static {
    /// The default is where the world starts.
    type State: Clone + Debug + Default + Eq + Hash + Send + Sync;
    type Action: Copy + Debug + PartialEq + Send + Sync;

    /// The name under which `property.rs` lists the breaches that its record raises.
    const NAME: WorldName;
    /// The settings that limit its search.
    const BOUNDS: &'static [&'static str];

    fn new(settings: &Settings) -> Self;
    /// The breaches that its search for `breach` takes to be impossible, and leaves to other worlds.
    fn assumes(settings: &Settings, breach: Breach) -> Vec<Breach>;
    /// Whether a design has the thing that `breach` is about. If not, it is no merit that the breach cannot happen.
    fn has_room_for(_settings: &Settings, _breach: Breach) -> bool {
        true
    }
    /// The honest work that must be possible.
    fn witnesses(&self) -> Vec<Witness>;
    fn actions(&self, state: &Self::State, actions: &mut Vec<Self::Action>);
    fn step(&self, state: &mut Self::State, action: Self::Action, observer: &mut Observer);
    /// Drops from `state` what can never matter again. The actions that change it stay the same.
    fn forget(&self, _state: &mut Self::State) {}
    /// Whether every breach that follows from `state` also follows, no later, from a state that is not redundant.
    fn is_redundant(&self, _state: &Self::State) -> bool {
        false
    }
    /// Replaces `state` by the one that stands for all that the `sought` breaches cannot tell from it.
    fn canonicalise(&self, _state: &mut Self::State, _sought: Set<Breach>) {}
}
