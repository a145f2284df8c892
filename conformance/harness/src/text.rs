//! Reads the files that users hand us as text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Error;

const MAX_INPUT_BYTES: u64 = 64 << 20;
/// The limit for what we store is the same both ways, so that whatever is written can be read back.
pub const MAX_STORED_BYTES: u64 = 1 << 30;
pub(crate) const NOT_TEXT: &str = "is not UTF-8 text, nor UTF-16 with a byte order mark: save it as UTF-8";

/// UTF-8, or what a byte order mark names. The error is the line at fault.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, usize> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // None of our formats allows a NUL, and UTF-16 without its mark is full of them.
    match text.find('\0').or_else(|| is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0))) {
        Some(at) => Err(1 + text[..at].matches('\n').count()),
        None => Ok(text.into_owned()),
    }
}

/// Reads a file that a user wrote.
pub fn read(path: &Path) -> Result<String, Error> {
    read_up_to(MAX_INPUT_BYTES, path)
}

/// As [`read`], for a kind of file that we write.
pub fn read_stored(path: &Path) -> Result<String, Error> {
    read_up_to(MAX_STORED_BYTES, path)
}

fn read_up_to(limit: u64, path: &Path) -> Result<String, Error> {
    let name = path.display();
    let unread = |cause| Error::new(format!("cannot read {name}: {cause}"));
    let (file, mut bytes) = (File::open(path).map_err(unread)?, Vec::new());
    let size = file.metadata().map_err(unread)?.len();
    // Only a regular file tells its size, and a device may never end.
    let limit = if size == 0 { MAX_INPUT_BYTES } else { limit };
    if size > limit || file.take(limit + 1).read_to_end(&mut bytes).map_err(unread)? as u64 > limit {
        return Err(Error::new(format!("{name} is larger than {} MiB, the most that mcpassay reads", limit >> 20)));
    }
    decode(&bytes).map_err(|line| Error::new(format!("{name}, line {line}: it {NOT_TEXT}")))
}

/// The JSON files and the folders in `folder`, in order.
pub fn json_and_folders(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        entries.map_err(|cause| Error::new(format!("cannot read {}: {cause}", folder.display())))?;
    paths.retain(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}
