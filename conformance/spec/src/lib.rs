//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts.

pub mod catalogue;
pub mod conversation;
pub mod hosting;
pub mod mirror;
pub mod monitors;
mod profile;
pub mod provocation;
mod revision;
pub mod schema;
pub mod shapes;
pub mod transcript;
pub mod wire;

pub use profile::Profile;
pub use revision::{Feature, Revision, Role, Transport};
