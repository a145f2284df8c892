//! The memory of which servers have shown credentials: section 7.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::data::integer;
use crate::files::{self, Document, FileError};
use crate::{Bytes, Name, Profile, Reason, Validated};

type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// Who a target was when it last showed credentials.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The key that signed its certificate.
    pub issuer: Bytes<32>,
    /// Its name.
    pub server_id: Name,
    /// The highest epoch seen; 0 in `paper`.
    #[serde(deserialize_with = "integer")]
    pub epoch: u64,
}

impl Pin {
    pub(crate) fn of(credentials: &Validated) -> Self {
        let certificate = credentials.certificate();
        let epoch = certificate.epoch.unwrap_or(0);
        Self { issuer: credentials.issuer_key(), server_id: certificate.server_id.clone(), epoch }
    }

    /// Checks it against what is pinned (AT-704), and tells whether it must be recorded (AT-703).
    pub(crate) fn supersedes(&self, pinned: Option<&Self>, profile: Profile) -> Result<bool, Reason> {
        let Some(pinned) = pinned else { return Ok(true) };
        if profile == Profile::Paper {
            return Ok(false);
        }
        Reason::PinMismatch.unless(self.issuer == pinned.issuer && self.server_id == pinned.server_id)?;
        Reason::PinRollback.unless(self.epoch >= pinned.epoch)?;
        Ok(self.epoch > pinned.epoch)
    }
}

/// Where a client keeps its pins. After any error the client refuses the server (AT-705).
pub trait PinStore: Send {
    /// The pin of `target`.
    fn get(&self, target: &str) -> Result<Option<Pin>, StoreError>;

    /// Shows `decide` the pin of `target` and durably stores the one that it gives, with no other change in between.
    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), StoreError>;
}

/// Pins that end with the process, for tests. Its clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryPins(Arc<Mutex<BTreeMap<String, Pin>>>);

impl MemoryPins {
    /// A store that starts with `pins`.
    pub fn new(pins: BTreeMap<String, Pin>) -> Self {
        Self(Arc::new(Mutex::new(pins)))
    }

    /// Every pin, by target.
    pub fn list(&self) -> BTreeMap<String, Pin> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Pin>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PinStore for MemoryPins {
    fn get(&self, target: &str) -> Result<Option<Pin>, StoreError> {
        Ok(self.lock().get(target).cloned())
    }

    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), StoreError> {
        apply(&mut self.lock(), target, decide);
        Ok(())
    }
}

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
        match files::read_pins(&self.path) {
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
        let lock = files::Lock::acquire(&self.path)?;
        let mut pins = self.list()?;
        let changed = edit(&mut pins);
        if changed {
            lock.replace(&Document::Pins(pins))?;
        }
        Ok(changed)
    }
}

impl PinStore for FilePins {
    fn get(&self, target: &str) -> Result<Option<Pin>, StoreError> {
        Ok(self.list()?.remove(target))
    }

    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), StoreError> {
        self.change(|pins| apply(pins, target, decide))?;
        Ok(())
    }
}

fn apply(pins: &mut BTreeMap<String, Pin>, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> bool {
    decide(pins.get(target)).map(|pin| pins.insert(target.to_owned(), pin)).is_some()
}
