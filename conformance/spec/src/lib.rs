//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts. It does no I/O.
//!
//! - The [`catalogue`] has one [`Requirement`](catalogue::Requirement) for each rule, by [`Role`] and area.
//! - A [`transcript`] is the raw events of a run. A [`Conversation`](conversation::Conversation) reads it as messages
//!   and their answers.
//! - The [`monitors`] take a conversation and what is known of the peer ([`PeerInfo`]), and give
//!   [`Findings`](monitors::Findings): evidence for and against requirements.
//! - [`shapes`] says what each message looks like in each [`Revision`].
//!
//! This crate serves the `mcpassay` command, and has no stable API.

pub mod catalogue;
pub mod conversation;
pub mod echo;
pub mod hosting;
pub mod mirror;
pub mod monitors;
mod peer;
pub mod provocation;
mod revision;
pub mod schema;
pub mod shapes;
pub mod transcript;
mod transport;
pub mod wire;

pub use peer::{Credential, PeerInfo};
pub use revision::{Feature, Revision, Role};
pub use transport::Transport;
