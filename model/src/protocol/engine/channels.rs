//! What each kind of channel lets the attacker do.
//!
//! The open network is the attacker itself. The others carry a message to its receiver unread, unless that is a
//! compromised agent, and let the attacker send messages of its own but not under an honest agent's name.

use super::machine::{At, Machine, Then};
use super::state::{Head, Note, Place};
use crate::protocol::program::{ATTACKER, FALSE, Function, Medium, NONE, Sort, TRUE};

const NO_CONNECTION: Head = Head::Constant(NONE as u32);

impl<'p> Machine<'p> {
    fn channel(&self, wire: At) -> (Function, Medium) {
        let Head::Apply(channel) = self.cells[wire].head else { unreachable!("a wire has a channel") };
        (channel, self.program.medium(Some(channel)).expect("a wire has a channel"))
    }

    pub(super) fn send(&mut self, wire: At, then: Then<'_, 'p>) {
        let ([from, to, connection, is_answer, message], (channel, medium)) = (self.fields(wire), self.channel(wire));
        self.tell(Note::Sent, wire);
        if medium == Medium::Network {
            if self.plan.hostile {
                self.reveal(message);
            } else {
                self.hold(Place::Held, wire, true);
            }
            return then(self);
        }
        let is_answer = if self.head(connection) == NO_CONNECTION { self.constant(FALSE) } else { is_answer };
        let wire = self.apply(channel, &[from, to, connection, is_answer, message]);
        // Whether a pipe's message is refused must not depend on what is decided later.
        self.decide(if medium == Medium::Pipe { wire } else { to }, &mut |machine| {
            machine.attempt(|machine| {
                let honest = Sort::among(machine.program.agents & !machine.progress.counts.compromised);
                if matches!(machine.head(to), Head::Constant(agent) if Sort::of_constant(agent as usize).meets(honest))
                {
                    let place = if medium == Medium::Pipe { Place::Queued } else { Place::Held };
                    machine.hold(place, wire, medium == Medium::Redirect);
                } else {
                    machine.reveal(message);
                }
                then(machine);
            });
        });
    }

    pub(super) fn receive(&mut self, wire: At, is_authentic: bool, then: Then<'_, 'p>) {
        self.deliver(wire, then);
        if self.plan.hostile && self.probe.is_none() {
            self.attempt(|machine| machine.inject(wire, is_authentic, then));
        }
    }

    /// Each honest message that can arrive.
    fn deliver(&mut self, wire: At, then: Then<'_, 'p>) {
        let (channel, medium) = self.channel(wire);
        for item in 0..self.items.len() {
            if !self.holds(item, Head::Apply(channel)) || self.probe.is_some_and(|probe| probe != item) {
                continue;
            }
            let sent = self.items[item].1;
            let mut arrive = |machine: &mut Self| {
                if matches!(medium, Medium::Tls | Medium::Pipe) {
                    machine.remove(item);
                    machine.progress.useful |= medium == Medium::Pipe;
                }
                machine.tell(Note::Delivered, sent);
                then(machine);
            };
            if medium == Medium::Network {
                let ([_, _, connection, _, wanted], [_, _, _, _, message]) = (self.fields(wire), self.fields(sent));
                self.set(connection, NO_CONNECTION, &mut |machine| machine.unify(wanted, message, &mut arrive));
            } else if medium != Medium::Pipe || self.is_first_in_pipe(item) {
                self.unify(wire, sent, &mut arrive);
            }
        }
    }

    pub(super) fn is_first_in_pipe(&self, item: usize) -> bool {
        let ends = |item: usize| self.fields::<2>(self.items[item].1).map(|end| self.head(end));
        let channel = self.cells[self.items[item].1].head;
        !(0..item).any(|earlier| self.holds(earlier, channel) && ends(earlier) == ends(item))
    }

    fn inject(&mut self, wire: At, is_authentic: bool, then: Then<'_, 'p>) {
        let [from, _, connection, is_answer, message] = self.fields(wire);
        let senders = match self.channel(wire).1 {
            _ if is_authentic => Sort::among(self.progress.counts.compromised),
            Medium::Tls => Sort::of_constant(ATTACKER),
            _ => Sort::ANY,
        };
        self.tell(Note::Injected, wire);
        self.demand(message);
        self.confine(from, senders, &mut |machine| match machine.head(is_answer) {
            head if head == Head::Constant(TRUE as u32) => then(machine),
            _ => machine.set(connection, NO_CONNECTION, then),
        });
    }
}
