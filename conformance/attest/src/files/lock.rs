//! Changing a file that several processes share.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Document, FileError, create_new, fill, keep_mode, private_options, resolve, sync_folder};

/// The sole right to change a file, among processes that ask for it. The system releases it when its holder dies.
#[derive(Debug)]
pub struct Lock {
    folder: PathBuf,
    path: PathBuf,
    _held: File,
}

impl Lock {
    /// Waits for the right to change `path`. The lock is on `<path>.lock`, because `path` itself gets replaced.
    pub fn acquire(path: &Path) -> Result<Self, FileError> {
        let acquire = || {
            let (folder, path) = resolve(path)?;
            let held = private_options().create(true).truncate(false).open(path.with_added_extension("lock"))?;
            held.lock()?;
            Ok(Self { folder, path, _held: held })
        };
        acquire().map_err(|cause| FileError::writing(path, cause))
    }

    /// Replaces the file. The draft has a fixed name, so writers that are killed leave at most one behind.
    pub fn replace(&self, document: &Document) -> Result<(), FileError> {
        let draft = self.path.with_added_extension("new");
        let replace = || {
            fs::remove_file(&draft)
                .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
            let mut file = create_new(&draft, document)?;
            keep_mode(&self.path, &file)?;
            fill(&mut file, document)?;
            fs::rename(&draft, &self.path)?;
            sync_folder(&self.folder)
        };
        replace().map_err(|cause| FileError::writing(&self.path, cause))
    }
}
