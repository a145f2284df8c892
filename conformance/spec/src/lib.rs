//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts.
//!
//! This crate serves the `mcpassay` command, and has no stable API.

#[doc(hidden)]
pub mod catalogue;
#[doc(hidden)]
pub mod conversation;
#[doc(hidden)]
pub mod echo;
#[doc(hidden)]
pub mod hosting;
#[doc(hidden)]
pub mod mirror;
#[doc(hidden)]
pub mod monitors;
mod profile;
#[doc(hidden)]
pub mod provocation;
mod revision;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod shapes;
#[doc(hidden)]
pub mod transcript;
mod transport;
#[doc(hidden)]
pub mod wire;

#[doc(hidden)]
pub use profile::{Credential, Profile};
#[doc(hidden)]
pub use revision::{Feature, Revision, Role};
#[doc(hidden)]
pub use transport::Transport;
