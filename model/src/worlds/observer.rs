//! What a world says of each step that it takes.

use std::fmt;

use crate::choice::Set;
use crate::event::Event;
use crate::property::{Breach, Witness};
use crate::vocabulary::{Handling, Party, Refusal};
use crate::worlds::message::Message;

/// Collects what one step shows. A search keeps no events, and so builds no text.
#[derive(Default)]
pub(crate) struct Observer {
    pub breaches: Set<Breach>,
    pub witnesses: Set<Witness>,
    pub events: Option<Vec<Event>>,
}

impl Observer {
    pub fn narrating() -> Self {
        Self { events: Some(Vec::new()), ..Self::default() }
    }

    pub fn breach_if(&mut self, condition: bool, breach: Breach) {
        if condition {
            self.breaches = self.breaches.with(breach);
        }
    }

    pub fn witness_if(&mut self, condition: bool, witness: Witness) {
        if condition {
            self.witnesses = self.witnesses.with(witness);
        }
    }

    pub fn local(&mut self, party: Party, text: impl fmt::Display) {
        self.event(|| Event::Local { party, text: text.to_string() });
    }

    pub fn sent(&mut self, from: Party, to: Party, message: impl Into<Message>) {
        self.event(|| Event::Sent { from, to, message: message.into() });
    }

    pub fn delivered<T>(
        &mut self,
        (from, to): (Party, Party),
        message: impl Into<Message>,
        handling: Handling,
        decision: &Result<T, Refusal>,
    ) {
        let refusal = decision.as_ref().err().copied();
        self.event(|| Event::Delivered { from, to, message: message.into(), handling, refusal });
    }

    fn event(&mut self, event: impl FnOnce() -> Event) {
        if let Some(events) = &mut self.events {
            events.push(event());
        }
    }
}
