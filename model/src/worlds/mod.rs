//! Six small worlds that share one vocabulary and one attacker.
//!
//! Each has three files. `protocol` is what honest parties do: it reads the design and is never
//! handed the record. `record` is what really happened, and judges it: it is never handed the
//! design. The world's own file lists the choices that are open, and joins the two.

pub mod admission;
pub mod envelope;
pub mod flow;
pub mod replay;
pub mod rounds;
#[cfg(test)]
mod tests;
pub mod tools;

use std::fmt::{self, Debug};
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::choice::{Choice, Set, choices};
use crate::design::{Design, End, Eras, Settings};
use crate::observer::Observer;
use crate::property::{Breach, Witness};
use crate::trace::{Era, Party};

choices! {
    /// One of the worlds.
    WorldName {
        /// Certificates, pins, modes, revocation and the choice of era.
        Admission = "admission",
        /// Keys, what the MAC covers, and origin tags.
        Envelope = "envelope",
        /// Windows, clocks and restarts.
        Replay = "replay",
        /// Multi round-trip requests and retries.
        Rounds = "rounds",
        /// The language model's context, and consent.
        Flow = "flow",
        /// Lists of tools, approval and caching.
        Tools = "tools",
    }
}

/// A state machine in which every choice, the attacker's and the honest parties', is an action.
pub(crate) trait World: Clone + Send + Sync + 'static {
    /// The default is where the world starts.
    type State: Clone + Debug + Default + Eq + Hash + Send + Sync;
    type Action: Copy + Debug + PartialEq + Into<Action> + Send + Sync;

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

/// Evaluates `$body` with `$world` as the type of the world called `$name`.
macro_rules! with_world {
    ($name:expr, $world:ident => $body:expr) => {
        $crate::worlds::with_world!(@each $name, $world, $body;
            Admission admission, Envelope envelope, Replay replay, Rounds rounds, Flow flow, Tools tools)
    };
    (@each $name:expr, $world:ident, $body:expr; $($variant:ident $module:ident),*) => {
        match $name {
            $($crate::worlds::WorldName::$variant => {
                type $world = $crate::worlds::$module::$variant;
                $body
            })*
        }
    };
}
pub(crate) use with_world;

impl WorldName {
    /// The breaches that can be seen in this world.
    pub fn breaches(self) -> Set<Breach> {
        Breach::ALL.iter().copied().filter(|breach| breach.worlds().contains(&self)).collect()
    }

    pub(crate) fn assumes(self, design: &Design, breach: Breach) -> Set<Breach> {
        with_world!(self, W => W::assumes(&design.settings, breach)).into_iter().collect::<Set<_>>().without(breach)
    }

    pub(crate) fn has_room_for(self, design: &Design, breach: Breach) -> bool {
        with_world!(self, W => W::has_room_for(&design.settings, breach))
    }

    pub(crate) fn bounds(self) -> &'static [&'static str] {
        with_world!(self, W => W::BOUNDS)
    }

    /// The worlds in which any of `breaches` can be seen.
    pub fn showing(breaches: Set<Breach>) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |world| !world.breaches().within(breaches).is_empty())
    }
}

macro_rules! sum {
    ($(#[$doc:meta])* $sum:ident: Display { $($variant:ident($type:ty),)* }) => {
        sum! { $(#[$doc])* $sum { $($variant($type),)* } }

        impl fmt::Display for $sum {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Self::$variant(value) => fmt::Display::fmt(value, f),)* }
            }
        }
    };
    ($(#[$doc:meta])* $sum:ident { $($variant:ident($type:ty),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[allow(missing_docs, reason = "each variant is described by its type")]
        pub enum $sum {
            $($variant($type),)*
        }

        $(impl From<$type> for $sum {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        })*
    };
}

sum! {
    /// A choice in any world.
    Action {
        Admission(admission::Action),
        Envelope(envelope::Action),
        Replay(replay::Action),
        Rounds(rounds::Action),
        Flow(flow::Action),
        Tools(tools::Action),
    }
}

sum! {
    /// A message of any world.
    Message: Display {
        Hello(admission::Hello),
        Answer(admission::Answer),
        Traffic(admission::Traffic),
        Frame(envelope::Frame),
        Numbered(replay::Numbered),
        Round(rounds::Round),
        Content(flow::Content),
        Listing(tools::Listing),
    }
}

/// The sender and the receiver of what travels towards `to` on the link of `server`.
fn ends(server: Party, to: End) -> (Party, Party) {
    if to == End::Client { (server, Party::Host) } else { (Party::Host, server) }
}

/// The eras in which a connection of this design may end up.
fn eras(settings: &Settings) -> &'static [Era] {
    match settings.client.era {
        Eras::Handshake => &[Era::Handshake],
        Eras::Stateless => &[Era::Stateless],
        Eras::Both => &[Era::Stateless, Era::Handshake],
    }
}

/// Whether the host notices sampling as it travels in `era`.
fn inspects_sampling(settings: &Settings, era: Era) -> bool {
    use crate::design::Carrier;
    settings.sampling.inspected.has(if era == Era::Handshake { Carrier::Request } else { Carrier::Result })
}

/// Sampling as it travels in `era`, in words.
fn sampling_in(era: Era) -> &'static str {
    match era {
        Era::Handshake => "sampling/createMessage",
        Era::Stateless => "a result with sampling/createMessage in its inputRequests",
    }
}
