//! Reads a lock, a saved list, a card or a key.

use std::path::Path;

use anyhow::{Context, Result, bail};
use mcpassay_tools::lock::Lock;

use crate::files;

pub const LOCK: &str = "mcpassay-tools.lock";

pub fn read_lock(path: &Path) -> Result<Lock> {
    if !path.exists() {
        bail!("there is no lock file {}: write it with `mcpassay tools pin`", path.display());
    }
    Lock::parse(&files::read_stored(path)?).with_context(|| path.display().to_string())
}

pub fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T, mcpassay_tools::Invalid>) -> Result<T> {
    parse(&files::read_text(path)?).with_context(|| path.display().to_string())
}
