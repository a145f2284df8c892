//! The files of section 10. Each is replaced in one step, and keys and pins are readable by their owner alone.
//!
//! ```
//! use mcpassay_attest::files::{self, Document};
//! use mcpassay_attest::{Authority, Client, ClientConfig, FilePins, Moment, Profile, SecretKey};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let ca = Authority::new(Profile::Hardened, "ca.example".parse()?, None, SecretKey::generate(Moment::system()));
//! files::write(&folder.join("roots.json"), &Document::Roots(vec![ca.root().clone()]))?;
//!
//! let roots = files::read_roots(&folder.join("roots.json"))?;
//! assert_eq!(roots[0].ca.as_str(), "ca.example");
//! let mut config = ClientConfig::new(Profile::Hardened, roots, "files-server", "stdio");
//! config.server_id = Some("example.com/files".parse()?);
//! let client = Client::new(config, FilePins::new(folder.join("pins.json")));
//! # Ok(())
//! # }
//! ```

mod document;
pub(crate) mod lock;
pub(crate) mod pins;

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

pub use self::document::Document;
use crate::{Credentials, Invalid, Pin, Profile, RevocationList, Root, SecretKey, Signed};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Why a file could not be used. It never quotes a secret.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl FileError {
    fn reading(path: &Path, cause: io::Error) -> Self {
        Self { action: "read", path: path.to_owned(), cause }
    }

    fn writing(path: &Path, cause: io::Error) -> Self {
        Self { action: "write", path: path.to_owned(), cause }
    }

    fn unusable(path: &Path, cause: Invalid) -> Self {
        Self { action: "use", path: path.to_owned(), cause: io::Error::new(ErrorKind::InvalidData, cause) }
    }

    fn wrong_kind(path: &Path, found: &Document, wanted: &str) -> Self {
        Self::unusable(path, Invalid::new(format_args!("its kind is \"{}\", not \"{wanted}\"", found.kind())))
    }

    fn is_not_found(&self) -> bool {
        self.cause.kind() == ErrorKind::NotFound
    }
}

/// Reads a file of any kind. A key that other users could read or replace is an error.
pub fn read(path: &Path) -> Result<Document, FileError> {
    let reading = |cause| FileError::reading(path, cause);
    let file = File::open(path).map_err(reading)?;
    let metadata = file.metadata().map_err(reading)?;
    // Room for a key file, so that growing leaves no copy of the secret behind.
    let mut text = Zeroizing::new(Vec::with_capacity(4096));
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut text).map_err(reading)?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(FileError::unusable(path, Invalid::new("it is larger than 16 MiB")));
    }
    let document = Document::parse(&text).map_err(|cause| FileError::unusable(path, cause))?;
    if matches!(document, Document::Key(_)) && !is_private(&metadata) {
        return Err(FileError::unusable(path, Invalid::new("other users have access to this key: chmod 600 it")));
    }
    Ok(document)
}

/// Reads a file of the kind `roots`.
pub fn read_roots(path: &Path) -> Result<Vec<Root>, FileError> {
    match read(path)? {
        Document::Roots(roots) => Ok(roots),
        other => Err(FileError::wrong_kind(path, &other, "roots")),
    }
}

/// Reads a file of the kind `credentials`.
pub fn read_credentials(path: &Path) -> Result<(Profile, Credentials), FileError> {
    match read(path)? {
        Document::Credentials(profile, credentials) => Ok((profile, *credentials)),
        other => Err(FileError::wrong_kind(path, &other, "credentials")),
    }
}

/// Reads a file of the kind `key`.
pub fn read_key(path: &Path) -> Result<SecretKey, FileError> {
    match read(path)? {
        Document::Key(key) => Ok(key),
        other => Err(FileError::wrong_kind(path, &other, "key")),
    }
}

/// Reads a file of the kind `revocations`.
pub fn read_revocations(path: &Path) -> Result<(Profile, Signed<RevocationList>), FileError> {
    match read(path)? {
        Document::Revocations(profile, list) => Ok((profile, list)),
        other => Err(FileError::wrong_kind(path, &other, "revocations")),
    }
}

fn read_pins(path: &Path) -> Result<BTreeMap<String, Pin>, FileError> {
    match read(path)? {
        Document::Pins(pins) => Ok(pins),
        other => Err(FileError::wrong_kind(path, &other, "pins")),
    }
}

/// Writes a file, making its folder if need be. A key is only ever written to a new file.
pub fn write(path: &Path, document: &Document) -> Result<(), FileError> {
    let write = || {
        let (folder, path) = resolve(path)?;
        let mut draft = tempfile::Builder::new().make_in(&folder, |draft| create_new(draft, document))?;
        keep_mode(&path, draft.as_file())?;
        fill(draft.as_file_mut(), document)?;
        match document {
            Document::Key(_) => draft.persist_noclobber(&path)?,
            _ => draft.persist(&path)?,
        };
        sync_folder(&folder)
    };
    write().map_err(|cause| FileError::writing(path, cause))
}

/// The folder, which it makes, and the file that `path` leads to: a link is followed, not replaced.
fn resolve(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A link may lead to a file that is not there yet.
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let path = std::iter::successors(Some(std::path::absolute(path)?), next).take(40).last().unwrap_or_default();
    let path = fs::canonicalize(&path).unwrap_or(path);
    let folder = path.parent().unwrap_or(&path).to_owned();
    fs::create_dir_all(&folder)?;
    Ok((folder, path))
}

fn create_new(path: &Path, document: &Document) -> io::Result<File> {
    match document {
        Document::Key(_) | Document::Pins(_) => private_options().create_new(true).open(path),
        _ => File::create_new(path),
    }
}

fn keep_mode(replaced: &Path, draft: &File) -> io::Result<()> {
    fs::metadata(replaced).map_or(Ok(()), |earlier| draft.set_permissions(earlier.permissions()))
}

fn fill(file: &mut File, document: &Document) -> io::Result<()> {
    let text = document.to_text();
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it would be larger than 16 MiB"));
    }
    file.write_all(&text)?;
    file.sync_all()
}

fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

#[cfg(unix)]
fn is_private(metadata: &fs::Metadata) -> bool {
    !metadata.is_file() || std::os::unix::fs::MetadataExt::mode(metadata) & 0o077 == 0
}

#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

/// Makes a rename outlast a power cut.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
