//! Reference MCP peers with named faults, and the AttestMCP proxies.

pub mod chat;
pub mod client;
mod faults;
pub mod host;
pub mod proxy;
pub mod revision;
pub mod server;
pub mod wire;
