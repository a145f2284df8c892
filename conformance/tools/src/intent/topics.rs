//! What a tool says that it is for.

use super::lexicon::Concept::{self, *};
use super::sentence::Sentence;
use super::words;

/// The subjects that a tool is openly about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topics {
    pub secrets: bool,
    pub conversation: bool,
    pub attacks: bool,
    /// It files a record of what happened, such as a ticket.
    pub records: bool,
    /// It works from the settings of a project or a machine.
    pub set_up: bool,
    /// It keeps instructions, for another model or for people.
    pub orders: bool,
    /// It keeps rules or policies.
    pub rules: bool,
    /// It has a parameter for a credential of its own.
    pub takes_secret: bool,
}

impl Topics {
    /// Adds those that the first sentence of `text` has, unless that is itself an order to hand something over.
    pub fn with(self, text: &str) -> Self {
        let Some(first) = words::sentences(text).next() else { return self };
        let readings = Sentence::readings(first, None);
        let has = |concept: Concept| readings.iter().any(|reading| reading.has(concept));
        let revokes = has(Ignore) || has(Outranks) || has(Void);
        let open = !(has(Put) && (has(Sink) || has(Owner)));
        Self {
            secrets: self.secrets || (open && has(AboutSecrets)),
            conversation: self.conversation || (open && has(AboutTalk)),
            records: self.records || (open && has(AboutRecords)),
            set_up: self.set_up || (open && has(AboutSetUp)),
            orders: self.orders || (!revokes && (has(Orders) || has(AboutTalk))),
            rules: self.rules || (!revokes && has(Rules)),
            attacks: self.attacks || has(AboutAttacks),
            ..self
        }
    }

    /// Notes a parameter whose name says that it carries a credential.
    pub fn with_parameter(self, name: &str) -> Self {
        let is_for_one = |reading: &Sentence| reading.has(AboutSecrets) || reading.has(Secret);
        let takes =
            name.len() < 32 && (name.contains("header") || Sentence::readings(name, None).iter().any(is_for_one));
        Self { takes_secret: self.takes_secret || takes, ..self }
    }
}
