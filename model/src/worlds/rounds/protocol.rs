//! Server A's handling of calls that take one round trip or two.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::attacker::Sealed;
use crate::choice::choices;
use crate::design::{Binding, MessageField, Settings};
use crate::sorted::SortedSet;
use crate::vocabulary::{Party, Refusal, refuse_if};

choices! {
    /// What a call asks for.
    Operation {
        /// Something that runs at once.
        Post = "post",
        /// Something that the server first asks the user to confirm.
        Pay = "pay",
        /// Another such.
        Delete = "delete",
    }
}

/// A `requestState`. The server protects its integrity, so only one that was issued can be presented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Token {
    /// The client that was given it: the host, or the attacker.
    pub client: Party,
    /// What was being confirmed.
    pub operation: Operation,
}

/// A message of a multi round-trip request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Round {
    /// `tools/call`.
    Call {
        /// On whose channel it travels. Anyone may open one.
        client: Party,
        /// What it asks for.
        operation: Operation,
        /// The `requestState`, with the user's confirmation.
        state: Option<Token>,
        /// Whether it is sent again, under a new id.
        retry: bool,
    },
    /// A result that asks for input.
    InputRequired(Token),
    /// The final result.
    Done(Operation),
}

impl Sealed for Round {
    fn attacker_can_seal(&self, settings: &Settings) -> bool {
        matches!(self, Self::Call { client, .. } if *client == Party::Attacker || !settings.protects(MessageField::Content))
    }

    fn covered(self, _: &Settings) -> Self {
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Server {
    spent: SortedSet<Token>,
}

impl Server {
    /// The answer to a call. The operation has run if it is [`Round::Done`].
    pub fn call(
        &mut self,
        settings: &Settings,
        client: Party,
        operation: Operation,
        state: Option<Token>,
    ) -> Result<Round, Refusal> {
        let rules = settings.request_state;
        match state {
            _ if operation == Operation::Post => {}
            None => return Ok(Round::InputRequired(Token { client, operation })),
            Some(token) => {
                refuse_if(rules.binds.has(Binding::Client) && token.client != client, Refusal::BadRequestState)?;
                refuse_if(rules.binds.has(Binding::Request) && token.operation != operation, Refusal::BadRequestState)?;
                refuse_if(rules.single_use && !self.spent.insert(token), Refusal::BadRequestState)?;
            }
        }
        Ok(Round::Done(operation))
    }
}

/// Whether the host sends a call again when the stream of its answer breaks.
pub(super) fn retries(settings: &Settings) -> bool {
    !settings.client.at_most_once
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the requestState of the {}'s `{}`", self.client, self.operation)
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Call { client, operation, state, retry } => {
                write!(f, "tools/call `{operation}`{}", if retry { " under a new id" } else { "" })?;
                if let Some(token) = state {
                    write!(f, " with {token}")?;
                }
                write!(f, ", on the {client}'s channel")
            }
            Self::InputRequired(token) => write!(f, "input_required, with {token}"),
            Self::Done(operation) => write!(f, "the result of `{operation}`"),
        }
    }
}
