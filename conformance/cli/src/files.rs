//! Reading the files that users hand us, and writing where they tell us to.

mod destination;

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

use self::destination::Destination;

const MAX_INPUT_BYTES: u64 = 64 << 20;
/// The limit for what we store is the same both ways, so that whatever is written can be read back.
const MAX_STORED_BYTES: u64 = 1 << 30;

/// Reads UTF-8 text as editors save it: a byte order mark is dropped.
pub fn read_text(path: &Path) -> Result<String> {
    read_up_to(MAX_INPUT_BYTES, path)
}

/// As [`read_text`], for a kind of file that we write.
pub fn read_stored(path: &Path) -> Result<String> {
    read_up_to(MAX_STORED_BYTES, path)
}

fn read_up_to(limit: u64, path: &Path) -> Result<String> {
    let unread = || format!("cannot read {}", path.display());
    let (file, mut bytes) = (File::open(path).with_context(unread)?, Vec::new());
    let size = file.metadata().with_context(unread)?.len();
    // Only a regular file tells its size, and a device may never end.
    let limit = if size == 0 { MAX_INPUT_BYTES } else { limit };
    if size > limit || file.take(limit + 1).read_to_end(&mut bytes).with_context(unread)? as u64 > limit {
        bail!("{} is larger than {} MiB, the most that mcpassay reads", path.display(), limit >> 20);
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        bail!("{} is UTF-16: save it as UTF-8", path.display());
    }
    let text = String::from_utf8(bytes).with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    Ok(if text.starts_with('\u{feff}') { text.trim_start_matches('\u{feff}').to_owned() } else { text })
}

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
