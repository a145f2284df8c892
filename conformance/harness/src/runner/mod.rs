//! Plays scenarios against a server, and keeps the transcript.

mod answers;
mod budget;
mod connection;
mod haste;
mod host;
mod probing;
mod rounds;
mod session;
mod steps;
mod variations;
mod waiting;

pub(crate) use budget::{Budget, Calls};
pub(crate) use connection::{Connection, Ending};
pub(crate) use host::{Host, free_port, with_tail};
pub(crate) use session::introduction;
pub(crate) use steps::Stop;
