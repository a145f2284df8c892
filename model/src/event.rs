//! What happens within one step of a world.

use serde::{Deserialize, Serialize};

use crate::vocabulary::{Handling, Party, Refusal};
use crate::worlds::message::Message;

/// One thing that happens within a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// An honest party sends a message. It arrives only if a later event delivers it.
    Sent {
        /// The sender.
        from: Party,
        /// For whom it is meant.
        to: Party,
        /// What is sent.
        message: Message,
    },
    /// A message reaches an honest party.
    Delivered {
        /// Who hands it over: the attacker, the compromised server, or its sender if nobody is on the path.
        from: Party,
        /// The receiver.
        to: Party,
        /// What arrives.
        message: Message,
        /// How it came to be.
        handling: Handling,
        /// Why the receiver refused it, if it did.
        refusal: Option<Refusal>,
    },
    /// Something that is not a message. The step's action says the same in types.
    Local {
        /// Who acts.
        party: Party,
        /// What it does.
        text: String,
    },
}
