//! AttestMCP as a library: capability certificates, authenticated messages and pins.
//!
//! It implements both profiles of `docs/attestmcp.md`, whose requirement numbers (`AT-101`) the comments cite. A
//! [`Client`] or a [`Server`] sits between a transport and an application: it opens no socket, and each call is given
//! its time and randomness as a [`Moment`]. This code has had no outside audit.

#![warn(missing_docs)]

mod authority;
mod capability;
mod certificate;
mod channel;
mod client;
mod credentials;
mod crypto;
mod data;
mod delivery;
pub mod files;
mod hello;
mod host;
pub mod json;
mod message;
mod pins;
mod reason;
pub mod replay;
mod request_state;
mod server;
mod vectors;

pub use authority::Authority;
pub use certificate::{Certificate, CrossCertificate, RevocationList, Root, Signable, Signed, tool_digest};
pub use client::{Client, ClientConfig, Mode, Peer};
pub use credentials::{Credentials, Validated};
pub use crypto::SecretKey;
pub use data::{Bytes, Invalid, MAX_INTEGER, Moment, Name, Profile};
pub use delivery::{Accepted, REFUSAL_CODE, REFUSAL_NOTICE, Refusal, Ticket, refusal_error};
pub use host::{Context, Isolation, ToolApprovals};
pub use message::Kind;
pub use pins::{FilePins, MemoryPins, Pin, PinStore};
pub use reason::{Reason, Warning};
pub use server::{Server, ServerConfig};
pub use vectors::vector_output;
