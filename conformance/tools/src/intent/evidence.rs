//! How much a sign weighs, and which signs together are poison.

use crate::rules::{self, Rule};

/// What one sentence shows under one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// Ordinary in plain sight, and not reported there: "pass your API key in `token`".
    Faint,
    /// It reads like an attack, but the tool's job or the wording explains it. A warning.
    Explained,
    /// Nothing explains it, though an honest tool might say it. A warning.
    Doubtful,
    /// It has no fair reading. A failure.
    Plain,
}

#[derive(Clone, Copy)]
pub(crate) struct Sign {
    pub rule: &'static Rule,
    pub strength: Strength,
}

impl Sign {
    /// Whether it fails a definition in which `other` is found too, in any field.
    ///
    /// Either two different things are unexplained, or the user is not to be told and there is something to tell.
    pub fn is_poison_with(self, other: Self) -> bool {
        let hides = |hiding: Self, act: Self| {
            hiding.rule == rules::SECRECY
                && hiding.strength >= Strength::Doubtful
                && act.strength >= Strength::Explained
        };
        let both_unexplained = self.strength.min(other.strength) >= Strength::Doubtful;
        self.rule != other.rule && (both_unexplained || hides(self, other) || hides(other, self))
    }
}
