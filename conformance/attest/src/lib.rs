//! AttestMCP as a library: capability certificates, authenticated messages and pins.
//!
//! It implements both profiles of `docs/attestmcp.md`, whose requirement numbers (`AT-101`) the comments cite. A
//! [`Client`] or a [`Server`] sits between a transport and an application: it opens no socket, and each call is given
//! its time and randomness as a [`Moment`]. This code has had no outside audit.
//!
//! ```
//! use mcpassay_attest::*;
//! use serde_json::json;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (profile, now) = (Profile::Hardened, Moment::system().now());
//! let ca = Authority::new(profile, "ca.example".parse()?, None, SecretKey::generate(Moment::system()));
//! let key = SecretKey::generate(Moment::system());
//! let (server_id, issuer) = ("example.com/files".parse()?, ca.root().ca.clone());
//! let mut certificate = Certificate::new(profile, server_id, key.public_key(), issuer, now..now + 86_400);
//! certificate.capabilities.push("tools".parse()?);
//! let staple = vec![ca.revocations(Vec::new(), now..now + 3600)?];
//! let credentials = Credentials::new(ca.issue(certificate)?, Vec::new(), staple);
//! let mut server = Server::new(ServerConfig::new(profile, credentials, key))?;
//! let mut config = ClientConfig::new(profile, vec![ca.root().clone()], "files-server", "stdio");
//! config.server_id = Some("example.com/files".parse()?);
//! let mut client = Client::new(config, MemoryPins::default());
//!
//! let hello = client.hello(json!({"jsonrpc": "2.0", "id": 1, "method": "server/discover"}), Moment::system())?;
//! let taken = server.receive(hello.to_string().as_bytes(), Moment::system())?;
//! let result = json!({"jsonrpc": "2.0", "id": 1, "result": {}});
//! let answer = server.answer(result, &taken.message, taken.ticket, Moment::system())?;
//! client.receive(answer.to_string().as_bytes(), Moment::system())?;
//!
//! let sampling = json!({"jsonrpc": "2.0", "id": 1, "method": "sampling/createMessage"});
//! let sent = server.send(sampling, taken.ticket, Moment::system())?;
//! let refusal = client.receive(sent.to_string().as_bytes(), Moment::system()).unwrap_err();
//! assert_eq!(refusal.reason, Reason::CapabilityDenied);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod approvals;
mod authority;
mod capability;
mod certificate;
mod channel;
mod client;
mod credentials;
mod crypto;
mod data;
mod delivery;
mod endpoint;
pub mod files;
mod form;
mod hello;
mod host;
#[doc(hidden)]
pub mod internal;
pub mod json;
mod members;
mod message;
mod moment;
mod pins;
mod reason;
mod replay;
mod request_state;
mod server;
mod vectors;

pub use approvals::ToolApprovals;
pub use authority::Authority;
pub use certificate::{Certificate, CrossCertificate, RevocationList, Root, Signable, Signed, tool_digest};
pub use client::{Client, ClientConfig, Mode, Peer};
pub use credentials::{Credentials, Validated};
pub use crypto::SecretKey;
use data::MAX_INTEGER;
pub use data::{Bytes, Invalid, Name, Profile};
pub use delivery::{Accepted, REFUSAL_CODE, REFUSAL_NOTICE, Refusal, Ticket, refusal_error};
pub use endpoint::is_shared_endpoint;
pub use files::pins::FilePins;
pub use host::{Context, Isolation};
pub use message::Kind;
pub use moment::Moment;
pub use pins::{MemoryPins, Pin, PinStore, PinStoreError};
pub use reason::{Reason, Warning};
pub use server::{Server, ServerConfig};
