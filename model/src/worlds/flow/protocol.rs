//! The host's gate between the language model and the servers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::choice::Set;
use crate::design::{ConsentField, IsolationLevel, Settings, Text};
use crate::vocabulary::{Party, Refusal, refuse_if};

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

/// Unused consents, each with the sources that it names. The user gives no more until one is used.
pub(super) type Consents = [Option<(Set<Party>, Call)>; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Host {
    /// The servers whose text it knows to be in the context.
    taint: Set<Party>,
    consents: Consents,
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

    pub fn would_ask(&self, call: Call) -> bool {
        !self.sources(call).is_empty() && self.consents.contains(&None)
    }

    pub fn consent(&mut self, call: Call) {
        self.consents = [Some((self.sources(call), call)), self.consents[0].or(self.consents[1])];
    }

    pub fn gate(&mut self, settings: &Settings, call: Call) -> Result<(), Refusal> {
        let (rules, sources) = (settings.isolation, self.sources(call));
        if sources.is_empty() || rules.level == IsolationLevel::None {
            return Ok(());
        }
        refuse_if(rules.level == IsolationLevel::Strict, Refusal::FlowDenied)?;
        let fits = |(named, agreed): (Set<Party>, Call)| {
            rules.consent_names.iter().all(|field| match field {
                ConsentField::Sources => named == sources,
                ConsentField::Destination => agreed.to == call.to,
                ConsentField::Arguments => agreed.arguments == call.arguments,
            })
        };
        let consent = self.consents.iter_mut().find(|held| held.is_some_and(fits)).ok_or(Refusal::ConsentRequired)?;
        if rules.consent_single_use {
            *consent = None;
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
