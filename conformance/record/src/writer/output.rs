//! Appends whole lines to the file, which other runs may be appending to as well.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mcpassay_spec::transcript::Event;
use serde::Serialize;

use crate::file::{Header, Record, is_recording};
use crate::warn;

const PRIVATE: u32 = 0o600;
const BATCH_BYTES: usize = 256 << 10;

pub struct Output {
    path: PathBuf,
    header: Header,
    file: Option<File>,
    /// Our standard input and output, as they were at the start.
    session_streams: Vec<(u64, u64)>,
    lines: Vec<u8>,
    records: u64,
    /// The file that has our header.
    header_in: Option<(u64, u64)>,
    has_warned: bool,
    is_on_disk: Arc<AtomicBool>,
}

impl Output {
    pub fn new(path: PathBuf, server: String, is_on_disk: Arc<AtomicBool>) -> Self {
        let session_streams = standard_streams();
        let (file, lines, records, header_in, has_warned) = Default::default();
        Self {
            path,
            header: Header::new(server),
            file,
            session_streams,
            lines,
            records,
            header_in,
            has_warned,
            is_on_disk,
        }
    }

    pub fn add(&mut self, event: Option<Event>, redacted: bool) {
        self.lines.extend(line(&Record { run: self.header.run.clone(), n: self.records, redacted, event }));
        self.records += 1;
        if self.lines.len() >= BATCH_BYTES {
            self.flush();
        }
    }

    /// Lines that cannot be written are dropped. The numbers of later ones show that.
    pub fn flush(&mut self) {
        self.is_on_disk.store(true, Relaxed);
        let lines = std::mem::take(&mut self.lines);
        if let Err(error) = self.append(&lines)
            && !std::mem::replace(&mut self.has_warned, true)
        {
            warn(&format!(
                "cannot write {}: {error}. The session goes on, unrecorded while that lasts",
                self.path.display()
            ));
        }
        self.is_on_disk.store(false, Relaxed);
    }

    /// After an error the file is closed, which gives up the lock.
    fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        // The file may have been deleted or moved. A stream need not keep its name.
        let is_at_path =
            |open: Metadata| !open.is_file() || self.path.metadata().is_ok_and(|it| identity(&it) == identity(&open));
        let mut file =
            self.file.take().filter(|file| file.metadata().is_ok_and(is_at_path)).map_or_else(|| self.open(), Ok)?;
        // Not every file system has locks, and appending is safe without one unless a write is cut short.
        let _ = file.lock();
        let metadata = file.metadata()?;
        let mut last = *b"\n";
        if let Some(end) = metadata.len().checked_sub(1).filter(|_| metadata.is_file()) {
            file.read_exact_at(&mut last, end)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        if self.header_in != Some(identity(&metadata)) || (metadata.is_file() && metadata.len() == 0) {
            file.write_all(&line(&self.header))?;
            self.header_in = Some(identity(&metadata));
        }
        file.write_all(lines)?;
        let _ = file.unlock();
        self.file = Some(file);
        Ok(())
    }

    fn open(&self) -> io::Result<File> {
        let is_stream = self.path.metadata().is_ok_and(|existing| !existing.is_file());
        let file = File::options().read(!is_stream).append(true).create(true).mode(PRIVATE).open(&self.path)?;
        let _ = file.lock();
        let metadata = file.metadata()?;
        // By now a relay may have put something else under their names.
        if [&self.session_streams, &standard_streams()].iter().any(|it| it.contains(&identity(&metadata))) {
            return Err(io::Error::other("it is a standard stream"));
        }
        if metadata.is_file() {
            if metadata.len() > 0 && !is_recording(&self.path) {
                return Err(io::Error::other("it holds something other than a recording"));
            }
            file.set_permissions(Permissions::from_mode(PRIVATE))?;
        }
        Ok(file)
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// The device and the inode of standard input and of standard output.
fn standard_streams() -> Vec<(u64, u64)> {
    let streams = [io::stdin().as_fd().try_clone_to_owned(), io::stdout().as_fd().try_clone_to_owned()];
    let streams = streams.into_iter().flatten().filter_map(|stream| File::from(stream).metadata().ok());
    streams.map(|stream| identity(&stream)).collect()
}

fn line(value: &impl Serialize) -> Vec<u8> {
    // These types have no key that is not a string.
    let mut line = serde_json::to_vec(value).unwrap_or_default();
    line.push(b'\n');
    line
}
