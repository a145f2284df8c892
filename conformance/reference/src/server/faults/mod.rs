//! Named ways for the server to be wrong.
//!
//! A [`Fault`] is a row of `table/`, with an `Effect`. Most effects say which message to change and how, or which refusal
//! to skip or misreport. The rest are [`Quirk`]s, which the handlers ask about. [`Faults`] holds those that are switched
//! on, and a `Condition` narrows one to some of the [`Traffic`].

pub(super) mod active;
mod change;
mod condition;
mod effect;
mod narrowings;
pub mod process;
mod quirk;
mod reads;
mod rewrite;
mod table;

pub use active::Faults;
pub use condition::Traffic;
pub use effect::Fault;
pub use quirk::Quirk;
pub use reads::Reads;
pub use rewrite::Outgoing;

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
        Ok(Box::leak(Box::new(Self { effect: effect::Effect::Only(condition, &fault.effect), ..*fault })))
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
