//! How far a search has come, and what it leaves.

use std::path::PathBuf;
use std::time::Duration;

use mcpassay_reports::Report;

use super::Corpus;

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The cases that have been played.
    pub cases: u64,
    /// The messages that they sent.
    pub messages: u64,
    /// The requirements that were found broken, beside those of the baseline.
    pub findings: usize,
    /// The time since the run began.
    pub elapsed: Duration,
}

/// What a search leaves. Nothing has been written yet.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// The verdicts.
    pub report: Report,
    /// Each finding's scenario and transcript, under the paths that the report names.
    pub files: Vec<(PathBuf, String)>,
    /// The inputs that are worth keeping for the next run.
    pub corpus: Corpus,
    /// The totals.
    pub progress: Progress,
}
