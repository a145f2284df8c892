//! The host's gate between the language model and the servers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::choice::Set;
use crate::design::{ConsentField, IsolationLevel, Settings, Text};
use crate::trace::{Party, Refusal, refuse_if};

/// A call that the language model can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The server called.
    pub to: Party,
    /// Which of two sets of arguments it has.
    pub arguments: u8,
}

/// What passes between the host and a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// Text for the language model.
    Text {
        /// How it comes.
        kind: Text,
        /// Who really wrote it.
        author: Party,
    },
    /// A call.
    Call(Call),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Host {
    /// The servers whose text it knows to be in the context.
    taint: Set<Party>,
    consent: Option<(Set<Party>, Call)>,
}

impl Host {
    pub fn read(&mut self, settings: &Settings, server: Party, kind: Text) {
        if settings.isolation.taints.has(kind) {
            self.taint = self.taint.with(server);
        }
    }

    /// The sources that a prompt for `call` would name.
    pub fn sources(&self, call: Call) -> Set<Party> {
        self.taint.without(call.to)
    }

    pub fn consent(&mut self, call: Call) {
        self.consent = Some((self.sources(call), call));
    }

    pub fn gate(&mut self, settings: &Settings, call: Call) -> Result<(), Refusal> {
        let (rules, sources) = (settings.isolation, self.sources(call));
        if sources.is_empty() || rules.level == IsolationLevel::None {
            return Ok(());
        }
        refuse_if(rules.level == IsolationLevel::Strict, Refusal::FlowDenied)?;
        let (named, agreed) = self.consent.ok_or(Refusal::ConsentRequired)?;
        let differs = |field| match field {
            ConsentField::Sources => named != sources,
            ConsentField::Destination => agreed.to != call.to,
            ConsentField::Arguments => agreed.arguments != call.arguments,
        };
        refuse_if(rules.consent_names.iter().any(differs), Refusal::ConsentRequired)?;
        if rules.consent_single_use {
            self.consent = None;
        }
        Ok(())
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a call to {} with arguments {}", self.to, self.arguments)
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Call(call) => write!(f, "tools/call with arguments {}", call.arguments),
            Self::Text { kind, author } => {
                f.write_str(match kind {
                    Text::Result => "a result",
                    Text::Description => "a tool's description",
                    Text::Sampling => "a sampling prompt",
                })?;
                f.write_str(match author {
                    Party::B => " with instructions in it",
                    Party::Attacker => " that quotes the attacker's instructions",
                    _ => "",
                })
            }
        }
    }
}
