//! Scenarios, transports and the runner that drives real MCP programs.

mod arguments;
pub mod certify;
mod checks;
pub mod config;
mod corrupt;
mod dialect;
mod error;
pub mod fuzz;
pub mod replay;
mod runner;
mod scenario;
mod secrets;
mod target;
pub mod tools;
mod transport;
#[doc(hidden)]
pub mod unplugged;

pub use error::Error;
pub use target::{Program, Target};
