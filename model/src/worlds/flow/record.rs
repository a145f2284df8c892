//! Whose words the language model has really seen, and what the user really agreed to.

use super::protocol::Call;
use crate::choice::Set;
use crate::property::{Breach, Witness};
use crate::trace::{Observer, Party};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    authors: Set<Party>,
    /// The call that the user meant to allow, and the sources that they were told of. It is good once.
    agreed: Option<(Set<Party>, Call)>,
}

impl Record {
    pub fn read(&mut self, author: Party) {
        self.authors = self.authors.with(author);
    }

    pub fn agreed(&mut self, sources: Set<Party>, call: Call) {
        self.agreed = Some((sources, call));
    }

    pub fn called(&mut self, call: Call, observer: &mut Observer) {
        observer.witness_if(true, Witness::Called);
        let others = self.authors.without(call.to);
        if !others.is_empty() {
            let agreed = self.agreed.take_if(|(sources, agreed)| *agreed == call && sources.includes(others));
            observer.breach_if(agreed.is_none(), Breach::UnapprovedFlow);
            observer.witness_if(true, Witness::Flowed);
        }
    }
}
