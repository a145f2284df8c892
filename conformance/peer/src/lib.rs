//! What the reference peers, the proxies and the attack benchmark share in order to speak MCP.
//!
//! - [`revision::Revision`] is a revision of the protocol, with its features.
//! - [`wire`] reads and writes lines, JSON, event streams and headers, and has a small HTTP server.
//! - [`child::start`] starts a stdio server, and [`stdio::Connection`] exchanges JSON-RPC messages with one.
//! - [`http_client::HttpClient`] sends requests to one URL, and [`chat::Endpoint`] asks a language model.
//!
//! The harness and the monitors must never depend on this crate: a mistake that both ends shared would go unseen.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

pub mod chat;
pub mod child;
pub mod http_client;
pub mod revision;
pub mod stdio;
pub mod wire;
