//! A Stateright model of the Model Context Protocol and of AttestMCP.
//!
//! A [`Design`] says what a protocol does. [`check`] searches it for breaches of each [`Property`],
//! and gives the shortest [`Counterexample`] of each that fails. `docs/model.md` defines them all.
//!
//! ```
//! use mcpassay_model::{Budget, Design, Property, Set, check};
//!
//! let checked = check(&Design::built_in("mcp").unwrap(), Set::of(Property::Isolation), &Budget::default());
//! let (_, judgement) = &checked.judgements[0];
//! assert_eq!(judgement.counterexample().unwrap().steps.len(), 2);
//! ```

mod attacker;
mod check;
mod choice;
mod compare;
mod design;
mod explore;
mod property;
mod search;
mod trace;
#[cfg(test)]
mod traps;
mod walk;
mod worlds;

pub use check::{Checked, Conclusion, Judgement, check, judge, report};
pub use choice::{Choice, Set};
pub use compare::{Ablated, Change, Diff, ablate, ablate_shard, diff};
pub use design::{BUILT_IN, Design, DesignError, UnknownDesign};
pub use property::{Breach, Property, Witness};
pub use search::{Budget, CutShort, Progress};
pub use trace::Counterexample;

/// What mcpassay's other crates need of the worlds. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::check::count_states;
    pub use crate::trace::{Era, Event, Handling, Party, Refusal, Step};
    pub use crate::walk::Walk;

    pub mod design {
        pub use crate::design::settings::*;
    }

    pub mod explore {
        pub use crate::explore::{link, serve};
    }

    pub mod worlds {
        pub use crate::worlds::{Action, Message, WorldName, admission, envelope, flow, replay, rounds, tools};
    }
}
