//! What the user really approved, and what the host could have known.

use super::protocol::{Listing, Tool, position};
use crate::property::{Breach, Witness};
use crate::vocabulary::Party;
use crate::worlds::observer::Observer;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Record {
    /// Of servers A and B, by name.
    approved: [[Option<Tool>; 2]; 2],
    /// The number of the first message that server A sent after changing its tool.
    changed_at: Option<u8>,
    /// The host has accepted that message or a later one.
    heard_since: bool,
}

impl Record {
    pub fn changed(&mut self, next_number: u8) {
        self.changed_at = Some(next_number);
    }

    pub fn accepted(&mut self, listing: Listing) {
        self.heard_since |= self.changed_at.is_some_and(|number| listing.number >= number);
    }

    pub fn approved(&mut self, server: Party, tool: Tool) {
        self.approved[position(server)][position(tool.named_after)] = Some(tool);
    }

    pub fn called(&self, meant: Party, server: Party, tool: Tool, observer: &mut Observer) {
        observer.breach_if(server != meant && meant == Party::A, Breach::Shadowed);
        observer.breach_if(self.approved[position(server)][position(tool.named_after)] != Some(tool), Breach::RugPull);
        observer.breach_if(server == Party::A && self.heard_since && !tool.changed, Breach::StaleList);
        observer.witness_if(true, Witness::Called);
        observer.witness_if(server == Party::A && tool.changed, Witness::Updated);
    }
}
