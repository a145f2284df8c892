//! Six small worlds that share one vocabulary and one attacker.
//!
//! Each has three files. `protocol` is what honest parties do: it reads the design and is never
//! handed the record. `record` is what really happened, and judges it: it is never handed the
//! design. The world's own file lists the choices that are open, and joins the two.

pub mod admission;
mod common;
pub mod envelope;
pub mod flow;
pub mod message;
pub(crate) mod observer;
pub mod replay;
pub mod rounds;
mod sum;
#[cfg(test)]
mod tests;
pub mod tools;
pub(crate) mod world;

use self::sum::sum;
use self::world::World;
use crate::choice::{Choice, Set};
use crate::design::Design;
use crate::property::Breach;
use crate::vocabulary::WorldName;

/// A world whose actions can stand in a trace. The worlds cannot promise that themselves, as [`Action`] lists them all.
pub(crate) trait Traceable: World<Action: Into<Action>> {}

impl<W: World<Action: Into<Action>>> Traceable for W {}

/// Evaluates `$body` with `$world` as the type of the world called `$name`.
macro_rules! with_world {
    ($name:expr, $world:ident => $body:expr) => {
        $crate::worlds::with_world!(@each $name, $world, $body;
            Admission admission, Envelope envelope, Replay replay, Rounds rounds, Flow flow, Tools tools)
    };
    (@each $name:expr, $world:ident, $body:expr; $($variant:ident $module:ident),*) => {
        match $name {
            $($crate::vocabulary::WorldName::$variant => {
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
