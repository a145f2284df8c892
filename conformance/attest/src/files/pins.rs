//! The pins that outlast a restart (AT-703).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::lock::Lock;
use super::{Document, FileError, read_pins};
use crate::pins::apply;
use crate::{Pin, PinStore, PinStoreError};

/// Pins in a file, which any number of processes may share and which survives their being killed.
#[derive(Clone, Debug)]
pub struct FilePins {
    path: PathBuf,
}

impl FilePins {
    /// The store at `path`. The file and its folder are made with the first pin.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// `mcpassay/pins.json` in `$XDG_STATE_HOME`, or else in `~/.local/state`.
    pub fn default_path() -> Option<PathBuf> {
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Some(state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("mcpassay/pins.json"))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every pin, by target. A missing file has none; a damaged one is an error.
    pub fn list(&self) -> Result<BTreeMap<String, Pin>, FileError> {
        match read_pins(&self.path) {
            // A link to nowhere stands for a store that was there, perhaps on a disk that is not mounted.
            Err(error) if error.is_not_found() && !self.path.is_symlink() => Ok(BTreeMap::new()),
            other => other,
        }
    }

    /// Removes the pin of `target`, and tells whether there was one.
    pub fn forget(&self, target: &str) -> Result<bool, FileError> {
        self.change(|pins| pins.remove(target).is_some())
    }

    fn change(&self, edit: impl FnOnce(&mut BTreeMap<String, Pin>) -> bool) -> Result<bool, FileError> {
        let lock = Lock::acquire(&self.path)?;
        let mut pins = self.list()?;
        let changed = edit(&mut pins);
        if changed {
            lock.replace(&Document::Pins(pins))?;
        }
        Ok(changed)
    }
}

impl PinStore for FilePins {
    fn get(&self, target: &str) -> Result<Option<Pin>, PinStoreError> {
        Ok(self.list()?.remove(target))
    }

    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), PinStoreError> {
        self.change(|pins| apply(pins, target, decide))?;
        Ok(())
    }
}
