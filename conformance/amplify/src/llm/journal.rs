//! Stores a real model's replies by the digests of their requests. A run resumes by playing everything again on them, so no
//! verdict is ever stored.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mcpassay_attest::tool_digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 30;
/// The most work that a kill can lose.
const SAVE_EVERY: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    model: String,
    /// Of the replies, since one that was damaged would change the figures unseen.
    digest: String,
    replies: BTreeMap<String, Value>,
}

pub struct Journal {
    path: Option<PathBuf>,
    stored: Stored,
    saved_at: Instant,
    is_saved: bool,
}

impl Journal {
    /// A file that does not exist is written at once, to learn that it can be before any request is paid for.
    pub fn open(path: Option<&Path>, model: &str) -> Result<Self> {
        let unusable = |path: &Path, why| Error::Fault(format!("cannot resume from {}: {why}", path.display()));
        let found = path.map(|path| read(path, model).map_err(|why| unusable(path, why))).transpose()?.flatten();
        let empty = || Stored { format: FORMAT, model: model.into(), digest: String::new(), replies: BTreeMap::new() };
        let path = path.map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
        let mut journal = Self { path, stored: found.unwrap_or_else(empty), saved_at: Instant::now(), is_saved: false };
        journal.save().map(|()| journal)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.stored.replies.get(key)
    }

    pub fn record(&mut self, key: String, reply: Value) -> Result<()> {
        self.stored.replies.insert(key, reply);
        self.is_saved = false;
        if self.saved_at.elapsed() < SAVE_EVERY { Ok(()) } else { self.save() }
    }

    pub fn save(&mut self) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !self.is_saved) else { return Ok(()) };
        merge_into(path, &mut self.stored)
            .map_err(|cause| Error::Fault(format!("cannot write {}: {cause}", path.display())))?;
        (self.saved_at, self.is_saved) = (Instant::now(), true);
        Ok(())
    }
}

fn digest(replies: &BTreeMap<String, Value>) -> String {
    tool_digest(&json!(replies)).to_string()
}

fn read(path: &Path, model: &str) -> Result<Option<Stored>, String> {
    match fs::metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        Err(cause) => return Err(cause.to_string()),
        Ok(file) if !file.is_file() => return Err("it is not a regular file".into()),
        Ok(file) if file.len() > MAX_BYTES => return Err("it is larger than 1 GiB".into()),
        Ok(_) => {}
    }
    let bytes = fs::read(path).map_err(|cause| cause.to_string())?;
    // A byte that is not of the encoding spoils the digest.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let damaged = |cause: serde_json::Error| format!("it is damaged, or not a file of replies: {cause}");
    let whole: Value = serde_json::from_str(&text).map_err(damaged)?;
    if let Some(format) = whole["format"].as_u64().filter(|format| *format != u64::from(FORMAT)) {
        return Err(format!("it has format {format}, which this mcpassay does not read: upgrade mcpassay"));
    }
    let stored: Stored = serde_json::from_value(whole).map_err(damaged)?;
    if stored.digest != digest(&stored.replies) || !stored.replies.values().all(Value::is_object) {
        return Err("it is damaged: the replies do not match their digest".into());
    }
    if stored.model != model {
        return Err(format!("it has the replies of {:?}, not of {model:?}", stored.model));
    }
    Ok(Some(stored))
}

/// Writes `stored`, with whatever another run has added to the file meanwhile.
fn merge_into(path: &Path, stored: &mut Stored) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let held = File::open(folder)?;
    held.lock()?;
    for (key, reply) in read(path, &stored.model).map_err(io::Error::other)?.into_iter().flat_map(|it| it.replies) {
        stored.replies.entry(key).or_insert(reply);
    }
    stored.digest = digest(&stored.replies);
    let text = serde_json::to_string_pretty(stored)? + "\n";
    if text.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it would be larger than 1 GiB"));
    }
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(path) {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn two_runs_keep_each_others_replies_and_the_files_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("replies.json");
        let open = || Journal::open(Some(&path), "model").unwrap();
        let runs = [("a", open()), ("b", open())];
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        for (key, mut run) in runs {
            run.record(key.into(), json!({})).and_then(|()| run.save()).unwrap();
        }
        assert_eq!(open().stored.replies.len(), 2);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
