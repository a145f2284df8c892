//! Named ways for the server to be wrong.
//!
//! Most faults are rows that say which message to change and how, or which refusal to skip or misreport. The rest are
//! [`Quirk`]s, which the handlers ask about.

mod hostile;
mod messages;
pub mod process;
mod quirks;
mod rewrite;

use std::borrow::Cow;

use hyper::StatusCode;
use serde_json::{Map, Value};
use tokio::sync::watch;

pub use quirks::Quirk;
pub use rewrite::Outgoing;

use super::refusal::{Cause, Refusal};
use rewrite::{Change, On};

/// One thing that the server can be told to do wrong.
pub struct Fault {
    name: &'static str,
    summary: &'static str,
    effect: Effect,
}

enum Effect {
    Quirk(Quirk),
    /// Carries on where it should refuse.
    Overlooks(&'static [Cause]),
    /// Refuses with the wrong HTTP status.
    Status(Cause, u16),
    /// Changes the bytes that come in.
    Garbles(fn(&[u8]) -> Vec<u8>),
    /// Changes a message that comes in.
    Misreads(fn(&mut Map<String, Value>)),
    /// Changes a message that goes out.
    Rewrites(On, Change),
}

const fn fault(name: &'static str, summary: &'static str, effect: Effect) -> Fault {
    Fault { name, summary, effect }
}

const fn rewrite(name: &'static str, summary: &'static str, on: On, change: Change) -> Fault {
    fault(name, summary, Effect::Rewrites(on, change))
}

impl Fault {
    /// Every fault.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        [messages::FAULTS, quirks::FAULTS, hostile::FAULTS].into_iter().flatten()
    }

    /// The fault of this name.
    pub fn named(name: &str) -> Result<&'static Self, UnknownFault> {
        Self::all().find(|fault| fault.name == name).ok_or_else(|| UnknownFault(name.to_owned()))
    }

    /// What `--fault` takes, such as `stringifies-ids`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the server then does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }
}

/// A name that no fault has.
#[derive(Debug, thiserror::Error)]
#[error("the reference server has no fault named {0:?}")]
pub struct UnknownFault(String);

/// The faults that are switched on.
pub struct Faults {
    effects: Vec<&'static Effect>,
    /// A crash ends the server and not the process, which may be a test's.
    crash: watch::Sender<bool>,
}

impl Faults {
    pub fn new(faults: &[&'static Fault]) -> Self {
        Self { effects: faults.iter().map(|fault| &fault.effect).collect(), crash: watch::Sender::new(false) }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Quirk(on) if *on == quirk))
    }

    pub fn overlooks(&self, cause: Cause) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Overlooks(causes) if causes.contains(&cause)))
    }

    /// Refuses, unless a fault overlooks the cause.
    pub fn object(&self, refusal: Refusal) -> Result<(), Refusal> {
        if self.overlooks(refusal.cause) { Ok(()) } else { Err(refusal) }
    }

    /// Refuses unless `condition` holds, or a fault overlooks the cause.
    pub fn require(&self, condition: bool, cause: Cause) -> Result<(), Refusal> {
        if condition { Ok(()) } else { self.object(cause.into()) }
    }

    pub fn status(&self, cause: Cause) -> StatusCode {
        let wrong = self.effects.iter().find_map(|effect| match effect {
            Effect::Status(on, status) if *on == cause => Some(*status),
            _ => None,
        });
        StatusCode::from_u16(wrong.unwrap_or(cause.status())).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn garble<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.effects.iter().fold(bytes.into(), |bytes, effect| match effect {
            Effect::Garbles(garble) => garble(&bytes).into(),
            _ => bytes,
        })
    }

    pub fn misread(&self, message: &mut Map<String, Value>) {
        for effect in &self.effects {
            if let Effect::Misreads(misread) = effect {
                misread(message);
            }
        }
    }

    /// Waits until a fault crashes the server.
    pub async fn crashed(&self) {
        let _ = self.crash.subscribe().wait_for(|crashed| *crashed).await;
    }
}
