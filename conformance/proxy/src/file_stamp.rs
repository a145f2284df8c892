//! Notices that a file has changed, so that it is read again.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Differs once a file has been changed or replaced.
pub type Stamp = Option<(u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}
