//! The text of a file as editors save it, and errors that point into it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::bundle;
use super::error::ConfigError;
use super::node::Node;
use super::surroundings::Surroundings;
use crate::text;

/// A `.claude.json` also holds history, and reaches tens of megabytes.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) struct Source {
    pub(super) path: PathBuf,
    /// Every line ends in a bare line feed.
    pub(super) text: String,
}

impl Source {
    /// The file at `path`, or the manifest of the bundle there.
    pub(super) fn open(path: &Path, surroundings: &Surroundings) -> Result<Self, ConfigError> {
        if !bundle::is_archive(path) {
            return Self::read(path);
        }
        let cause = |cause| format!("cannot be unpacked MCP bundle: {cause}");
        Self::read(&bundle::unpack(path, surroundings).map_err(|it| ConfigError {
            path: path.to_owned(),
            line: None,
            cause: cause(it),
        })?)
    }

    pub(super) fn read(path: &Path) -> Result<Self, ConfigError> {
        let error = |line, cause| ConfigError { path: path.to_owned(), line, cause };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| error(None, format!("cannot be read: {cause}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(error(None, format!("is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Self::decode(path, &bytes)
    }

    /// A file that an entry names.
    pub(super) fn named(path: &Path, surroundings: &Surroundings) -> Result<Self, ConfigError> {
        surroundings.env_file.as_ref().map_or_else(|| Self::read(path), |bytes| Self::decode(path, bytes))
    }

    pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let error = |line, cause| ConfigError { path: path.to_owned(), line, cause };
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(error(None, "is a zip archive: the name of an MCP bundle must end in .mcpb".into()));
        }
        let text = text::decode(bytes).map_err(|line| error(Some(line), text::NOT_TEXT.into()))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path: path.to_owned(), text })
    }

    pub(super) fn error(&self, cause: impl Into<String>) -> ConfigError {
        ConfigError { path: self.path.clone(), line: None, cause: cause.into() }
    }

    pub(super) fn error_on_line(&self, line: usize, cause: impl Into<String>) -> ConfigError {
        ConfigError { line: Some(line), ..self.error(cause) }
    }

    pub(super) fn error_at(&self, node: &Node, cause: impl Into<String>) -> ConfigError {
        self.error_on_line(node.line, cause)
    }
}
