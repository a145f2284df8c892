//! A Stateright model of the Model Context Protocol and of AttestMCP.
//!
//! A [`Design`] says what a protocol does. [`check()`] searches it for breaches of each [`Property`], and gives the
//! shortest [`Counterexample`] of each that fails. [`judge()`] asks about single [`Breach`]es, [`diff()`] compares two
//! designs, and [`ablate()`] shows what each mechanism is for. Verdicts and reports are those of [`mcpassay_reports`].
//! `docs/model.md` defines the properties, the attacker and the bounds.
//!
//! ```
//! use mcpassay_model::{Breach, Budget, Design, Property, Set, check, report};
//!
//! let checked = check(&Design::built_in("mcp")?, Set::of(Property::Isolation), &Budget::default());
//! let (_, judgement) = &checked.judgements[0];
//! let attack = judgement.counterexample().expect("plain MCP does not isolate servers");
//! assert_eq!(attack.breach, Breach::UnapprovedFlow);
//! assert_eq!(attack.in_words()[0].to_string(), "server B → host: a result with instructions in it: accepted");
//! assert_eq!(report(&[checked]).exit_code(), 1);
//! # Ok::<(), mcpassay_model::UnknownDesign>(())
//! ```
//!
//! What is documented here is stable. Numbers of states, and the wording of traces, may change with any release.

#![warn(missing_docs)]

mod ablate;
mod attacker;
mod check;
mod choice;
mod design;
mod diff;
mod event;
mod explore;
mod judge;
mod narration;
mod property;
pub mod protocol;
mod report;
mod search;
mod sorted;
mod suggest;
mod supervise;
mod trace;
#[cfg(test)]
mod traps;
mod vocabulary;
mod walk;
mod worlds;

pub use ablate::{Ablated, ablate};
pub use check::{Checked, check};
pub use choice::{Choice, Set};
pub use design::{BUILT_IN, Design, DesignError, UnknownDesign};
pub use diff::{Change, Diff, diff};
pub use judge::{Conclusion, Judgement, judge};
pub use property::{Breach, Property, Witness};
pub use report::report;
pub use supervise::{Budget, CutShort, Progress};
pub use trace::Counterexample;

/// What mcpassay's other crates need of the worlds. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::event::Event;
    pub use crate::judge::{count_states, judge_alone};
    pub use crate::suggest::{nearest, unknown};
    pub use crate::trace::Step;
    pub use crate::vocabulary::{Era, Handling, Party, Refusal};
    pub use crate::walk::Walk;

    pub mod design {
        pub use crate::design::settings::*;
    }

    pub mod explore {
        pub use crate::explore::{link, serve};
    }

    pub mod worlds {
        pub use crate::vocabulary::WorldName;
        pub use crate::worlds::message::Message;
        pub use crate::worlds::{Action, admission, envelope, flow, replay, rounds, tools};
    }
}
