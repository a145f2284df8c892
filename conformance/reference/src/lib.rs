//! Reference MCP peers with named faults, and the AttestMCP proxies.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

#[doc(hidden)]
pub mod chat;
#[doc(hidden)]
pub mod client;
mod faults;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod proxy;
#[doc(hidden)]
pub mod revision;
#[doc(hidden)]
pub mod server;
#[doc(hidden)]
pub mod wire;
