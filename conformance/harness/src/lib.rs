//! Scenarios, transports and the runner that drives real MCP programs.
//!
//! Its stable API is [`fuzz::InProcess`], which fuzzes a server from that server's own tests. The rest serves the
//! `mcpassay` command, is hidden from these pages, and may change in any release.

#![warn(missing_docs)]

mod arguments;
#[doc(hidden)]
pub mod certify;
mod checks;
#[doc(hidden)]
pub mod config;
mod corrupt;
mod covering;
mod dialect;
mod error;
pub mod fuzz;
#[doc(hidden)]
pub mod replay;
mod runner;
mod scenario;
mod scratch;
mod secrets;
mod target;
#[doc(hidden)]
pub mod tools;
mod transport;
#[doc(hidden)]
pub mod unplugged;
#[doc(hidden)]
pub mod vectors;

pub use error::Error;
#[doc(hidden)]
pub use secrets::command::shown_word;
#[doc(hidden)]
pub use target::{Program, Target};
