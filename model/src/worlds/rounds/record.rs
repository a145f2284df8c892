//! What really ran, for whom, and on the strength of which confirmation.

use super::protocol::{Operation, Token};
use crate::property::{Breach, Witness};
use crate::sorted::SortedSet;
use crate::vocabulary::Party;
use crate::worlds::observer::Observer;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    /// The user's one `post` has run.
    posted: bool,
    /// The states that have completed a call.
    redeemed: SortedSet<Token>,
}

impl Record {
    /// `author` really wrote the call that made `operation` run.
    pub fn ran(&mut self, author: Party, operation: Operation, state: Option<Token>, observer: &mut Observer) {
        let Some(token) = state else {
            if author == Party::Host {
                observer.breach_if(self.posted, Breach::RanTwice);
                self.posted = true;
            }
            return;
        };
        let as_issued = token == Token { client: author, operation };
        observer.breach_if(!as_issued, Breach::StateMoved);
        observer.witness_if(as_issued && author == Party::Host, Witness::Resumed);
        observer.breach_if(!self.redeemed.insert(token), Breach::StateReused);
    }
}
