//! Log levels.

use serde_json::{Value, json};

use crate::server::call::Call;
use crate::server::refusal::{Cause, Refusal};

const NAMES: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// A syslog severity. More severe ones compare greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(usize);

impl Level {
    pub const INFO: Self = Self(1);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..NAMES.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|level| level.name() == name)
    }

    pub fn name(self) -> &'static str {
        NAMES[self.0]
    }
}

pub fn set_level(call: &Call) -> Result<Value, Refusal> {
    let level = Level::named(call.request.text("/level")?);
    call.faults().require(level.is_some(), Cause::BadLogLevel)?;
    call.session.state().log_level = level;
    Ok(json!({}))
}
