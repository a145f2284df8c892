//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts.

pub mod catalogue;
mod revision;
pub mod shapes;

pub use revision::{Feature, Revision, Role, Transport};
