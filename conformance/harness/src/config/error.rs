//! The error that names a file and a line.

use std::path::PathBuf;

/// Why a file gave no entry, with the line at fault if there is one.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ConfigError {
    pub(super) path: PathBuf,
    pub(super) line: Option<usize>,
    pub(super) cause: String,
}
