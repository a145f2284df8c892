//! The attacker, in the style of Dolev and Yao. It knows nothing of any protocol.
//!
//! To derive a term it either builds it from parts that it derives in turn, or takes it from something that it has seen,
//! deriving the key of each ciphertext on the way. A variable needs no deriving until it is decided: it only records
//! how much the attacker knew.

use super::machine::{At, Demand, Machine, Then, Undo};
use super::state::{Head, Level, arguments};
use crate::protocol::program::{Constants, Function, PRIVATE_KEY, Sort};

impl<'p> Machine<'p> {
    /// Has the attacker supply `term`, from all that it knows.
    pub(super) fn demand(&mut self, term: At) {
        self.demands.push(Demand { term, level: self.top, private: false, barred: 0 });
    }

    /// Each way to meet every demand.
    pub(super) fn solve(&mut self, then: Then<'_, 'p>) {
        self.attempt(|machine| {
            while let Some(&demand) = machine.demands.get(machine.progress.met) {
                machine.progress.met += 1;
                if machine.is_done() {
                    return;
                } else if !machine.reduce(demand) {
                    return machine.derive(demand, then);
                }
            }
            then(machine);
        });
    }

    /// Meets a demand that leaves the attacker no choice, and says whether it was one.
    fn reduce(&mut self, demand: Demand) -> bool {
        let at = self.resolve(demand.term);
        match self.cells[at].head {
            _ if demand.private => self.has_private_half(at, demand.level),
            Head::Variable(index) => {
                let unknown = &mut self.variables[index as usize].unknown;
                if !unknown.sort.is_finite() && demand.level < unknown.level {
                    self.trail.push(Undo::Level(index as usize, std::mem::replace(&mut unknown.level, demand.level)));
                }
                true
            }
            Head::Apply(function) if function.is_transparent() => {
                self.demands.extend(arguments(&self.cells, at).map(|term| Demand { term, ..demand }));
                true
            }
            _ => self.knows(at, demand.level),
        }
    }

    fn derive(&mut self, demand: Demand, then: Then<'_, 'p>) {
        let at = self.resolve(demand.term);
        if demand.private {
            let key = self.variable(Sort::ANY, false);
            let public = self.apply(Function::Pub, &[key]);
            self.demands.push(Demand { term: key, private: false, ..demand });
            return self.unify(at, public, &mut |machine| machine.solve(then));
        }
        for index in 0..self.sources.len() {
            let source = self.sources[index];
            let is_at_hand = (source.from..source.until).contains(&demand.level) && source.locks & demand.barred == 0;
            if is_at_hand && self.cells[source.term].head == self.cells[at].head {
                self.unify(at, source.term, &mut |machine| {
                    machine.demand_keys(source.locks, demand);
                    machine.solve(then);
                });
            }
        }
        if let Head::Apply(function) = self.cells[at].head {
            self.compose(function, at, demand, then);
        }
    }

    pub(super) fn demand_keys(&mut self, locks: u128, Demand { level, barred, .. }: Demand) {
        for (index, lock) in self.locks.iter().enumerate().filter(|(index, _)| locks >> index & 1 == 1) {
            self.demands.push(Demand { term: lock.key, level, private: lock.private, barred: barred | 1 << index });
        }
    }

    fn compose(&mut self, function: Function, at: At, demand: Demand, then: Then<'_, 'p>) {
        // From every argument, but for the one whose private half it takes.
        let mut from_parts = |machine: &mut Self, private: Option<usize>| {
            machine.attempt(|machine| {
                let parts = arguments(&machine.cells, at).enumerate();
                machine.demands.extend(parts.map(|(index, term)| Demand {
                    term,
                    private: private == Some(index),
                    ..demand
                }));
                machine.solve(then);
            });
        };
        match function {
            Function::Key(_) | Function::Shared => {
                let owned = Sort::among(self.owned(demand.level));
                for agent in arguments(&self.cells, at).collect::<Vec<_>>() {
                    self.confine(agent, owned, &mut |machine| machine.solve(then));
                }
            }
            Function::Sign => from_parts(self, Some(0)),
            Function::Dh => [0, 1].into_iter().for_each(|share| from_parts(self, Some(share))),
            Function::Pub => {
                from_parts(self, None);
                // Every agent's public key is public.
                let agent = self.variable(Sort::among(self.program.agents), false);
                let key = self.apply(PRIVATE_KEY, &[agent]);
                self.unify(at + 1, key, &mut |machine| machine.solve(then));
            }
            _ => from_parts(self, None),
        }
    }

    /// The agents that were the attacker's at `level`.
    fn owned(&self, level: Level) -> Constants {
        let known = if self.program.compromisable == 0 { &[][..] } else { &self.known };
        let taken = known.iter().filter_map(|&(at, since)| match self.cells[at].head {
            Head::Apply(Function::Owned) if since <= level => match self.head(at + 1) {
                Head::Constant(agent) => Some(1 << agent),
                _ => None,
            },
            _ => None,
        });
        taken.fold(if self.plan.hostile { self.program.compromised } else { 0 }, |all, agent: Constants| all | agent)
    }

    /// Whether the attacker can derive the term at `level`, whatever its variables become.
    pub(super) fn knows(&self, at: At, level: Level) -> bool {
        let at = self.resolve(at);
        let head = self.cells[at].head;
        let has_seen = || {
            self.known
                .iter()
                .any(|&(known, since)| since <= level && self.cells[known].head == head && self.equal(known, at))
        };
        match head {
            Head::Variable(index) => {
                let unknown = self.variables[index as usize].unknown;
                unknown.sort.is_finite() || unknown.level <= level
            }
            Head::Constant(_) | Head::Number(_) => true,
            Head::Apply(function) if function.is_transparent() => self.can_compose(at, level),
            _ => has_seen() || self.can_compose(at, level),
        }
    }

    /// As [`Self::knows`], from the term's parts.
    pub(super) fn can_compose(&self, at: At, level: Level) -> bool {
        let Head::Apply(function) = self.cells[at].head else { return false };
        let knows_from = |first| arguments(&self.cells, at).skip(first).all(|part| self.knows(part, level));
        match function {
            _ if self.is_done() => false,
            Function::Key(_) | Function::Shared => {
                let owned = self.owned(level);
                arguments(&self.cells, at).any(|agent| match self.head(agent) {
                    Head::Constant(agent) => Sort::of_constant(agent as usize).meets(Sort::among(owned)),
                    Head::Variable(index) => {
                        let sort = self.variables[index as usize].unknown.sort;
                        sort == sort.and(Sort::among(owned))
                    }
                    _ => false,
                })
            }
            Function::Owned => false,
            Function::Pub => self.head(at + 1) == Head::Apply(PRIVATE_KEY) || knows_from(0),
            Function::Sign => self.has_private_half(at + 1, level) && knows_from(1),
            Function::Dh => {
                let [a, b] = self.fields(at);
                [(a, b), (b, a)]
                    .iter()
                    .any(|(own, other)| self.has_private_half(*own, level) && self.knows(*other, level))
            }
            _ => knows_from(0),
        }
    }

    pub(super) fn has_private_half(&self, public: At, level: Level) -> bool {
        let public = self.resolve(public);
        self.cells[public].head == Head::Apply(Function::Pub) && self.knows(public + 1, level)
    }
}
