//! The one attacker of every world, in the style of Dolev and Yao.
//!
//! It is the network: whatever is sent becomes its knowledge, and nothing arrives unless it delivers
//! it. Dropping, delaying, repeating and reflecting are therefore not actions, but choices among
//! deliveries. A world lists every message that its vocabulary can spell, and [`derive`] says which
//! of them the attacker can produce.

use crate::design::Settings;
use crate::sorted::SortedSet;
use crate::vocabulary::{Handling, Party};

/// A message that may carry a signature or a MAC.
pub(crate) trait Sealed: Copy + Ord {
    /// Whether it has no seal, or one whose key the attacker holds.
    fn attacker_can_seal(&self, settings: &Settings) -> bool;
    /// The message with whatever its seal does not cover blanked out.
    fn covered(self, settings: &Settings) -> Self;
}

/// How the attacker can produce `message` from those that it has `seen`, if it can.
pub(crate) fn derive<M: Sealed>(
    settings: &Settings,
    seen: impl Iterator<Item = M> + Clone,
    message: M,
) -> Option<Handling> {
    if seen.clone().any(|seen| seen == message) {
        Some(Handling::Relayed)
    } else if message.attacker_can_seal(settings) {
        Some(Handling::Built)
    } else {
        let covered = message.covered(settings);
        seen.into_iter().any(|seen| seen.covered(settings) == covered).then_some(Handling::Altered)
    }
}

/// Who hands a message over on the link of `server`, if it travels from `sender`.
pub(crate) fn carrier(settings: &Settings, server: Party, sender: Party) -> Party {
    if server != Party::B && settings.attacker.network { Party::Attacker } else { sender }
}

/// Whether the attacker decides what arrives on the link between the host and `server`.
pub(crate) fn controls(settings: &Settings, server: Party) -> bool {
    settings.attacker.network || (server == Party::B && settings.attacker.compromised_server)
}

/// What honest parties have sent.
///
/// With an attacker on the path it only grows. Without one, a message leaves it on arrival.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Network<M>(SortedSet<M>);

impl<M> Default for Network<M> {
    fn default() -> Self {
        Self(SortedSet::default())
    }
}

impl<M: Copy + Ord> Network<M> {
    pub fn send(&mut self, message: M) {
        self.0.insert(message);
    }

    pub fn seen(&self) -> impl Iterator<Item = M> + Clone {
        self.0.iter().copied()
    }

    pub fn arrive(&mut self, settings: &Settings, message: M) {
        if !settings.attacker.network {
            self.retain(|sent| *sent != message);
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&M) -> bool) {
        self.0.retain(keep);
    }
}

impl<M: Sealed> Network<M> {
    /// How `message` can arrive on the link of `server`, if it can.
    pub fn offer(&self, settings: &Settings, server: Party, message: M) -> Option<Handling> {
        let handling = derive(settings, self.seen(), message)?;
        let from_own_keys = controls(settings, server) && message.attacker_can_seal(settings);
        (handling == Handling::Relayed || settings.attacker.network || from_own_keys).then_some(handling)
    }
}
