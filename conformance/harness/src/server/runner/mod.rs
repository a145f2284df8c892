//! Plays scenarios on a server, and keeps the transcript.
//!
//! A [`ServerUnderTest`] is the server, which it restarts if it can. A `Connection` to it plays a scenario step by step
//! (`steps.rs`), and ends with its conversation, which the monitors judge.

mod answers;
mod budget;
mod connection;
mod fast_mode;
mod probing;
mod rounds;
mod session;
mod steps;
mod under_test;
mod variations;
mod waiting;

pub(crate) use budget::{Budget, Calls};
pub(crate) use connection::{Connection, Ending};
pub(crate) use session::introduction;
pub(crate) use steps::Stop;
pub(crate) use under_test::with_tail;
pub use under_test::{ServerUnderTest, free_port};
pub(crate) use waiting::LATE_CRASH;
