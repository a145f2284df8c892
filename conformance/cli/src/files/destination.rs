//! What a path leads to, and how that is written.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

const MAX_LINKS: usize = 40;

pub(super) enum Destination {
    /// Our standard output or error. Its own descriptor is used, to share its position with whoever else writes there.
    Standard(File),
    /// A device, a pipe, or a descriptor that we were given.
    Stream(PathBuf),
    /// A regular file or none yet, with every link followed.
    File(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        let found = existing(path)?;
        if found.as_ref().is_some_and(Metadata::is_dir) || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("that is a folder"));
        }
        for descriptor in [io::stdout().as_fd(), io::stderr().as_fd()] {
            let stream = File::from(descriptor.try_clone_to_owned()?);
            let ours = stream.metadata()?;
            if found.as_ref().is_some_and(|found| (found.dev(), found.ino()) == (ours.dev(), ours.ino())) {
                return Ok(Self::Standard(stream));
            }
        }
        Ok(if is_stream(path) { Self::Stream(path.to_owned()) } else { Self::File(file_at(path)?) })
    }

    pub fn write(self, contents: &[u8]) -> io::Result<()> {
        match self {
            Self::Standard(mut stream) => stream.write_all(contents),
            Self::Stream(path) => append_to(&path)?.write_all(contents),
            Self::File(path) => replace(&path, contents),
        }
    }

    pub fn check(self) -> io::Result<()> {
        match self {
            Self::Standard(mut stream) => stream.write(&[]).map(drop),
            // To open and close a pipe would tell its reader that all has been written.
            Self::Stream(path) if fs::metadata(&path)?.file_type().is_fifo() => Ok(()),
            Self::Stream(path) => append_to(&path)?.write(&[]).map(drop),
            Self::File(path) => writable(&path).and_then(|_| check_folder(folder_of(&path))),
        }
    }

    /// The lock is on the folder: the file itself gets replaced, and a lock file would be left in the user's project.
    pub fn hold(self) -> io::Result<Option<File>> {
        let Self::File(path) = self else { return Ok(None) };
        fs::create_dir_all(folder_of(&path))?;
        let folder = File::open(folder_of(&path))?;
        folder.lock().map(|()| Some(folder))
    }
}

pub(super) fn is_stream(path: &Path) -> bool {
    let is_descriptor = |link: PathBuf| {
        let folder = fs::canonicalize(folder_of(&link)).unwrap_or_default();
        folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
    };
    fs::metadata(path).is_ok_and(|found| !found.is_file()) || links(path).any(is_descriptor)
}

/// Where the file at `path` is or will be. A link counts even if it leads to nothing yet.
pub(super) fn file_at(path: &Path) -> io::Result<PathBuf> {
    let mut file = PathBuf::new();
    for part in std::path::absolute(links(path).last().unwrap_or_default())?.components() {
        match part {
            Component::ParentDir => drop(file.pop()),
            _ => file.push(part),
        }
        file = fs::canonicalize(&file).unwrap_or(file);
    }
    Ok(file)
}

/// Tries the nearest folder that exists, since the others will be made in it.
pub(super) fn check_folder(folder: &Path) -> io::Result<()> {
    let folder = file_at(folder)?;
    draft_in(folder.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(&folder), 0o600).map(drop)
}

/// `path`, and each path that it leads to.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn existing(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// As [`existing`], but a read-only file is an error, though its folder would let us replace it.
fn writable(path: &Path) -> io::Result<Option<Metadata>> {
    existing(path)?.map(|found| append_to(path).map(|_| found)).transpose()
}

fn append_to(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}

fn draft_in(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder, |path| File::options().write(true).create_new(true).mode(mode).open(path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let earlier = writable(path)?;
    fs::create_dir_all(folder_of(path))?;
    // A new file's mode is left to the umask. The draft of a private one is never open to others.
    let mut draft = draft_in(folder_of(path), if earlier.is_some() { 0o600 } else { 0o666 })?;
    draft.as_file_mut().write_all(contents)?;
    if let Some(earlier) = earlier {
        // Not everyone may give a file to any group, and only root may give it away.
        let _ = fchown(draft.as_file(), None, Some(earlier.gid()));
        let _ = fchown(draft.as_file(), Some(earlier.uid()), None);
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
