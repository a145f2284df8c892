//! What goes on the wire: framing, JSON, HTTP and the protocol's constants.
//!
//! [`lines::Lines`] and [`sse::Events`] cut a stream into messages, and [`json::read`] parses one. [`http`] is a server on
//! loopback, [`headers`] and [`mirror`] read and write MCP's headers, and [`names`] has its codes and keys.

pub mod headers;
pub mod http;
pub mod json;
pub mod lines;
pub mod mirror;
pub mod names;
pub mod sse;

/// The most bytes that a peer may send as one message: room for a 16 MiB image in base64.
pub const MAX_MESSAGE: usize = 32 << 20;
