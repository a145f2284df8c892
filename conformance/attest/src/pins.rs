//! The memory of which servers have shown credentials: section 7.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::members::integer;
use crate::{Bytes, Name, Profile, Reason, Validated};

/// Why a [`PinStore`] could not be read or written.
pub type PinStoreError = Box<dyn std::error::Error + Send + Sync>;

/// Who a target was when it last showed credentials.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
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
    /// A pin as a [`PinStore`] has kept it.
    pub fn new(issuer: Bytes<32>, server_id: Name, epoch: u64) -> Self {
        Self { issuer, server_id, epoch }
    }

    pub(crate) fn of(credentials: &Validated) -> Self {
        let certificate = credentials.certificate();
        Self::new(credentials.issuer_key(), certificate.server_id.clone(), certificate.epoch.unwrap_or(0))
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
    fn get(&self, target: &str) -> Result<Option<Pin>, PinStoreError>;

    /// Shows `decide` the pin of `target` and durably stores the one that it gives, with no other change in between.
    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), PinStoreError>;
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
    fn get(&self, target: &str) -> Result<Option<Pin>, PinStoreError> {
        Ok(self.lock().get(target).cloned())
    }

    fn update(&self, target: &str, decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>) -> Result<(), PinStoreError> {
        apply(&mut self.lock(), target, decide);
        Ok(())
    }
}

/// Stores what `decide` gives, and tells whether it gave anything.
pub(crate) fn apply(
    pins: &mut BTreeMap<String, Pin>,
    target: &str,
    decide: &mut dyn FnMut(Option<&Pin>) -> Option<Pin>,
) -> bool {
    decide(pins.get(target)).map(|pin| pins.insert(target.to_owned(), pin)).is_some()
}
