//! The report that every mcpassay command writes, and its renderers.

pub mod mermaid;
mod outcome;
mod report;
pub mod terminal;
pub mod text;

pub use outcome::{Outcome, Search, TraceStep, Verdict, WireLine};
pub use report::{FORMAT, ReadError, Report, Subject};
