//! Named ways for the server to be wrong.
//!
//! Most faults are rows that say which message to change and how, or which refusal to skip or misreport. The rest are
//! [`Quirk`]s, which the handlers ask about.

/// Declares `FAULTS`, from each one's name, summary and effect.
macro_rules! faults {
    ($($name:literal: $summary:literal => $effect:expr;)*) => {
        pub static FAULTS: &[$crate::server::Fault] =
            &[$($crate::server::Fault { name: $name, summary: $summary, effect: $effect }),*];
    };
}

mod effects;
pub mod process;
mod reads;
mod rewrite;
mod table;

pub use effects::Faults;
pub use reads::Reads;
pub use rewrite::Outgoing;
pub use table::Quirk;

/// One thing that the server can be told to do wrong.
pub struct Fault {
    name: &'static str,
    summary: &'static str,
    effect: effects::Effect,
}

impl Fault {
    /// Every fault.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        table::AREAS.into_iter().flatten()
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
