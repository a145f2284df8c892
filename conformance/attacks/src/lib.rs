//! Plays attacks on real programs: the model's counterexamples, and the checks of an AttestMCP implementation.
//!
//! We are the attacker between a client and a server, and play whichever of them we are not given.
//!
//! - A [`Setup`] names the programs under test.
//! - An [`AttackScenario`] says who sends what, and where we deliver it. `translate` makes one from a counterexample.
//! - A `Player` plays its steps. Each party is a `RunningProgram` or one of our `own_ends`.
//! - [`replay`] reports on stored scenarios, [`certify`] on the fixed checks, and [`fuzz`] on generated ones.
//! - [`loading`] finds scenarios by name, and [`Findings`] plays what any fuzzer saved.
//! - [`certification`] is the part that attacks have in `mcpassay certify`.
//! - [`vectors`] runs the test vectors, which need no connection.
//!
//! This crate serves the `mcpassay` command, and has no stable API.

mod built_in_peers;
pub mod certification;
pub mod certify;
mod connection;
mod controls;
mod ending;
mod findings;
pub mod fuzz;
mod issuers;
pub mod loading;
mod own_ends;
mod parties;
mod plain;
mod player;
mod program;
mod replay;
mod report;
mod requirements;
mod scenario;
mod script;
mod setup;
mod survey;
mod translate;
pub mod vectors;

pub use findings::Findings;
pub use replay::replay;
pub use scenario::AttackScenario;
pub use setup::Setup;
