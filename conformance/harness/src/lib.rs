//! Drives real MCP programs, records what they do, and lets the monitors of `mcpassay-spec` judge it.
//!
//! There is one module for each role that a program can have:
//!
//! - [`server`] plays scenarios on a server, as its client.
//! - [`client`] starts a client, and plays its server.
//! - [`host`] starts a host, and plays its servers, its language model and its user.
//!
//! They share these:
//!
//! - [`net`] starts processes, listens and connects, and records every byte as an event of a transcript.
//! - [`mcp`] writes messages: their form in each revision, plain answers, and edits that spoil them.
//! - [`run`] has the options, the job runner, the judge of transcripts, and the tally that becomes a report.
//! - [`search`] is the engine of the fuzzers.
//! - [`secrets`] keeps credentials out of all that is written.
//! - [`config`] reads a server from a host's configuration, and [`text`] any other file of a user.
//!
//! [`tools`] and [`issuing`] hold the rules of `mcpassay tools` and `mcpassay attest`.
//!
//! Only [`fuzz`] and [`Error`] are a stable API. The rest serves the `mcpassay` command, and may change in any release.

pub mod client;
pub mod config;
mod error;
#[warn(missing_docs)]
pub mod fuzz;
pub mod fuzz_support;
pub mod host;
pub mod issuing;
pub mod mcp;
pub mod net;
pub mod run;
pub mod scratch;
pub mod search;
pub mod secrets;
pub mod server;
pub mod target;
pub mod text;
pub mod tool_switches;
pub mod tools;

pub use error::Error;
pub use secrets::command::shown_word;
pub use target::{Program, Target};
