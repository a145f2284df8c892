//! The one Stateright model of every protocol.
//!
//! Honest agents take the steps of their rules, and the attacker is Dolev and Yao's. It is lazy: what it sends stays a
//! variable until some check depends on it, so that one state stands for all the values that it could have sent.
//! [`machine`] holds a state while its successors are worked out, and most other files add one ability to it.

mod attacker;
mod canonical;
mod channels;
mod knowledge;
mod machine;
pub(super) mod model;
pub(super) mod narration;
pub(super) mod plan;
mod queries;
mod refusal;
mod state;
mod steps;
mod successors;
mod unify;
