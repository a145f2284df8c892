//! Reference MCP peers with named faults, and the AttestMCP proxies.

pub mod proxy;
pub mod revision;
pub mod server;
pub mod wire;
