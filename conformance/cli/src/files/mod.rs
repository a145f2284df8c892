//! Reading the files that users hand us, and writing where they tell us to.
//!
//! A `Destination` is what a path leads to: a file, which is replaced in one step, or a stream.

mod destination;

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail};

use mcpassay_harness::text::MAX_STORED_BYTES;
pub use mcpassay_harness::text::{read as read_text, read_stored};

use self::destination::Destination;

/// Replaces a file in one step, so that a reader never sees half of it, or writes to a device or a pipe.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if contents.len() as u64 > MAX_STORED_BYTES {
        bail!("{}: it would be larger than the {} MiB that mcpassay reads", unwritten(path), MAX_STORED_BYTES >> 20);
    }
    Destination::of(path).and_then(|destination| destination.write(contents)).with_context(|| unwritten(path))
}

/// Finds out before a run what would stop [`write()`] after it. It leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
    Destination::of(path).and_then(|destination| destination.check()).with_context(|| unwritten(path))
}

/// The same for the files that will go into `folder`.
pub fn check_folder(folder: &Path) -> Result<()> {
    destination::check_folder(folder).with_context(|| format!("cannot write into {}", folder.display()))
}

/// Waits for the sole right to read, change and write `path`, which lasts as long as what is returned.
pub fn hold(path: &Path) -> Result<Option<File>> {
    Destination::of(path).and_then(|destination| destination.hold()).with_context(|| unwritten(path))
}

/// Whether `path` is a file whose contents a write would replace, and not a stream or nothing yet.
pub fn is_stored(path: &Path) -> bool {
    matches!(Destination::of(path), Ok(Destination::File(file)) if file.exists())
}

/// Whether writing to `path` would replace or spoil `other`. A stream, such as /dev/stdout, is never replaced.
pub fn are_one(path: &Path, other: &Path) -> bool {
    let place = |path: &Path| fs::canonicalize(path).or_else(|_| destination::file_at(path)).ok();
    !destination::is_stream(path) && place(path).is_some_and(|found| Some(found) == place(other))
}

fn unwritten(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
