//! The report that every mcpassay command writes, and its renderers.

mod baseline;
mod merge;
pub mod mermaid;
mod outcome;
mod report;
mod shard;
mod stored;
pub mod terminal;
pub mod text;

pub use baseline::{Accepted, Applied, Baseline};
pub use merge::{MergeError, merge};
pub use outcome::{Outcome, Search, TraceStep, Verdict, WireLine};
pub use report::{FORMAT, Report, Subject};
pub use shard::Shard;
pub use stored::ReadError;
