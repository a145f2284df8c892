//! The requirements of the Model Context Protocol, and pure monitors that judge transcripts.

mod revision;
pub mod shapes;

pub use revision::{Feature, Revision, Role, Transport};
