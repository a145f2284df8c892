//! Why a run could not take place.

/// A run could not take place. The text has no secrets in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }

    /// The same, said of the file at `path`.
    pub fn in_file(self, path: &std::path::Path) -> Self {
        Self(format!("{}: {}", path.display(), self.0))
    }
}
