//! Which messages were really accepted.

use super::protocol::Numbered;
use crate::design::End;
use crate::property::{Breach, Witness};
use crate::worlds::observer::Observer;

/// The record of one link: for each end, one bit for each message that it has accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Record([u8; 2]);

impl Record {
    pub fn has_accepted(self, to: End, content: u8) -> bool {
        self.0[to as usize] >> content & 1 == 1
    }

    pub fn accepted(&mut self, message: Numbered, observer: &mut Observer) {
        let breach = if message.to == End::Client { Breach::HostRepeated } else { Breach::ServerRepeated };
        observer.breach_if(self.has_accepted(message.to, message.content), breach);
        self.0[message.to as usize] |= 1 << message.content;
        observer.witness_if(!self.0.contains(&0), Witness::Exchanged);
    }

    /// Drops the entry of a message that can never arrive again.
    pub fn forget(&mut self, to: End, content: u8) {
        self.0[to as usize] &= !(1 << content);
    }

    pub fn swap_ends(&mut self) {
        self.0.swap(0, 1);
    }
}
