//! The report that every mcpassay command writes, and its renderers.

pub mod badge;
mod baseline;
pub mod certificate;
mod groups;
pub mod html;
pub mod junit;
pub mod markdown;
mod matrix;
mod merge;
pub mod mermaid;
mod outcome;
mod report;
pub mod sarif;
mod shard;
mod standing;
mod stored;
mod template;
pub mod terminal;
#[doc(hidden)]
pub mod text;

pub use baseline::{Accepted, Applied, Baseline};
pub use merge::{MergeError, merge};
pub use outcome::{Outcome, Search, TraceStep, Verdict, WireLine};
pub use report::{FORMAT, Report, Subject};
pub use shard::Shard;
pub use standing::Standing;
pub use stored::ReadError;

/// The JSON Schema of a stored [`Report`].
pub const SCHEMA: &str = include_str!("../schema.json");
