//! Framing and HTTP plumbing that the reference peers and the proxies share.

pub(crate) mod dial;
pub(crate) mod headers;
pub mod http;
pub mod json;
pub mod lines;
pub(crate) mod mirror;
pub(crate) mod names;
pub mod sse;

/// The most bytes that a peer may send as one message: room for a 16 MiB image in base64.
pub const MAX_MESSAGE: usize = 32 << 20;
