//! The report that every mcpassay command writes, and its renderers.
//!
//! A [`Report`] holds an [`Outcome`] for each rule, and its [exit code](Report::exit_code) and [`Standing`] follow from
//! them. Each module renders one format. A [`Baseline`] accepts known failures, [`merge()`] joins the shards of a run,
//! and [`certificate`] signs a report. Nothing here opens a file.
//!
//! ```
//! use mcpassay_reports::{Baseline, Report, Standing, Verdict, markdown};
//!
//! // What `mcpassay certify server --json report.json` wrote.
//! let mut report = Report::from_json(
//!     r#"{"format": 1, "command": "certify server", "results": [
//!         {"id": "jsonrpc.response.same-id", "subject": "python server.py", "verdict": "pass"},
//!         {"id": "jsonrpc.batch.answered", "subject": "python server.py", "verdict": "fail"}]}"#,
//! )?;
//! assert_eq!((report.count(Verdict::Fail), report.exit_code()), (1, 1));
//! assert!(markdown::render(std::slice::from_ref(&report)).contains("FAIL `jsonrpc.batch.answered`"));
//!
//! let mut baseline = Baseline::default();
//! baseline.update(&report);
//! baseline.apply(&mut report);
//! assert_eq!((report.standing(), report.exit_code()), (Standing::Baselined, 0));
//! # Ok::<(), mcpassay_reports::ReadError>(())
//! ```
//!
//! What is documented here is stable, as are the stored formats. The layout and wording of a rendering may change.

#![warn(missing_docs)]

pub mod badge;
mod baseline;
pub mod certificate;
mod evidence;
mod gaps;
mod groups;
pub mod html;
mod inline;
pub mod junit;
pub mod markdown;
mod matrix;
mod merge;
pub mod mermaid;
mod outcome;
mod place;
mod report;
pub mod sarif;
mod shard;
mod standing;
mod stored;
mod template;
pub mod terminal;
#[cfg(test)]
mod tests;
#[doc(hidden)]
pub mod text;

pub use baseline::{Accepted, Applied, Baseline};
pub use gaps::{Gap, ToolCalls};
pub use merge::{MergeError, merge};
pub use outcome::{Outcome, Search, TraceStep, Verdict, WireLine};
pub use place::{Place, Rate};
pub use report::{FORMAT, Report, Subject};
pub use shard::Shard;
pub use standing::Standing;
pub use stored::ReadError;

/// The JSON Schema of a stored [`Report`].
pub const SCHEMA: &str = include_str!("../schema.json");
