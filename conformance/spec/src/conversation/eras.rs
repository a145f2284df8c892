//! A client that speaks both eras may try one and then the other, in one conversation.

use super::{Conversation, Received};
use crate::wire::META_VERSION;
use crate::{Feature, Revision};

impl Received {
    /// Whether it is a request of the revisions that have no handshake.
    pub fn is_stateless(&self) -> bool {
        is_stateless(&self.value)
    }
}

/// Whether `message` is a request of the revisions that have no handshake.
pub fn is_stateless(message: &serde_json::Value) -> bool {
    message["method"] == "server/discover" || message["params"]["_meta"].get(META_VERSION).is_some()
}

impl Conversation {
    /// The messages of a client that belong to the era of `revision`.
    pub fn under(&self, revision: Revision) -> Vec<&Received> {
        let handshake = self.received.iter().position(|message| message.method() == "initialize");
        let (before, after) = self.received.split_at(handshake.unwrap_or(self.received.len()));
        if revision.has(Feature::Stateless) {
            before.iter().chain(after.iter().filter(|message| message.is_stateless())).collect()
        } else if self.received.iter().any(Received::is_stateless) {
            let probes = |message: &&Received| message.method() != "initialize" && message.is_stateless();
            after.iter().filter(|message| !probes(message)).collect()
        } else {
            self.received.iter().collect()
        }
    }
}
