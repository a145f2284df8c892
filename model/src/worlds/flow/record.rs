//! Whose words the language model has really seen, and what the user really agreed to.

use super::protocol::{Call, Consents};
use crate::choice::Set;
use crate::property::{Breach, Witness};
use crate::vocabulary::Party;
use crate::worlds::observer::Observer;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    authors: Set<Party>,
    /// The calls that the user meant to allow, and the sources that they were told of. Each is good once.
    agreed: Consents,
}

impl Record {
    pub fn read(&mut self, author: Party) {
        self.authors = self.authors.with(author);
    }

    pub fn agreed(&mut self, sources: Set<Party>, call: Call) {
        self.agreed = [Some((sources, call)), self.agreed[0].or(self.agreed[1])];
    }

    pub fn called(&mut self, call: Call, observer: &mut Observer) {
        observer.witness_if(true, Witness::Called);
        let others = self.authors.without(call.to);
        if !others.is_empty() {
            let covers = |(sources, agreed): &mut (Set<Party>, Call)| *agreed == call && sources.includes(others);
            let agreed = self.agreed.iter_mut().find_map(|held| held.take_if(covers));
            observer.breach_if(agreed.is_none(), Breach::UnapprovedFlow);
            observer.witness_if(true, Witness::Flowed);
        }
    }
}
