//! Reference MCP peers, which follow the specification until a named fault is switched on.
//!
//! There is one for each role: [`server::Server`], [`client::Client`] and [`host::Host`]. Each has its own `Fault`, and
//! every checked requirement has a fault that breaks it.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

pub mod client;
mod faults;
pub mod host;
pub mod server;

/// The peers are configured with its [`Revision`](revision::Revision).
pub use mcpassay_peer::revision;
