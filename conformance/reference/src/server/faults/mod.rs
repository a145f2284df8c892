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

mod condition;
mod effects;
mod narrowings;
pub mod process;
mod reads;
mod rewrite;
mod table;

pub use condition::Traffic;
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

    /// The fault of this name. After an `@`, a condition narrows it.
    pub fn named(name: &str) -> Result<&'static Self, UnknownFault> {
        let (base, condition) = name.split_once('@').map_or((name, None), |(base, condition)| (base, Some(condition)));
        let fault = Self::all().find(|fault| fault.name == base).ok_or_else(|| UnknownFault::Name(base.into()))?;
        let Some(condition) = condition else { return Ok(fault) };
        let condition = condition.parse().map_err(|()| UnknownFault::Condition(condition.into()))?;
        // A server has its faults for as long as the process lives.
        Ok(Box::leak(Box::new(Self { effect: effects::Effect::Only(condition, &fault.effect), ..*fault })))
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

/// What `--fault` was given, and is no fault.
#[derive(Debug, thiserror::Error)]
pub enum UnknownFault {
    /// A name that no fault has.
    #[error("the reference server has no fault named {0:?}")]
    Name(String),
    /// What follows the `@`.
    #[error(
        "{0:?} is no condition: give method=M, name=N, verb=V, page=first|later, outcome=result|error|is-error or \
         id=string|zero|negative|large|ordinary"
    )]
    Condition(String),
}
