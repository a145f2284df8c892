//! What the attacker has seen, taken apart as far as its keys allow, and less whatever it could build again.

use super::machine::{At, Demand, Lock, Machine, Source};
use super::state::{Head, Level, Place, UNSUPPLIED, arguments};
use crate::protocol::program::Function;

impl Machine<'_> {
    /// Lists what the attacker can take from the state's knowledge, and behind which locks.
    pub(super) fn survey(&mut self) {
        let supplied = self.state.unknowns.iter().map(|unknown| unknown.level).filter(|level| *level != UNSUPPLIED);
        self.known.extend(known_in(&self.items));
        self.top = self.known.iter().map(|(_, level)| *level).chain(supplied).max().unwrap_or(0);
        for index in 0..self.known.len() {
            let (term, from) = self.known[index];
            let source = Source { term, from, until: Level::MAX, locks: 0 };
            self.sources.push(source);
            let opened = self.opens_at(term, from);
            if self.is_ciphertext(term) && opened != Some(from) {
                self.lock(Source { until: opened.unwrap_or(Level::MAX), ..source });
            }
        }
        // Most ciphertexts can never be opened. It is cheaper to find that once.
        for index in 0..self.locks.len() {
            let demand = Demand { term: 0, level: self.top, private: false, barred: 0 };
            let opens = self.can(|machine, then| {
                machine.demand_keys(1 << index, demand);
                machine.solve(then);
            });
            self.sources.retain(|source| opens || source.locks >> index & 1 == 0);
        }
    }

    fn is_ciphertext(&self, at: At) -> bool {
        matches!(self.cells[at].head, Head::Apply(Function::Senc | Function::Aenc))
    }

    /// The first level, from `seen` on, at which the term is a ciphertext whose key the attacker knows.
    fn opens_at(&self, at: At, seen: Level) -> Option<Level> {
        let mut levels = seen..=self.top + 1;
        match self.cells[at].head {
            Head::Apply(Function::Senc) => levels.find(|level| self.knows(at + 1, *level)),
            Head::Apply(Function::Aenc) => levels.find(|level| self.has_private_half(at + 1, *level)),
            _ => None,
        }
    }

    fn lock(&mut self, ciphertext: Source) {
        if self.locks.len() == u128::BITS as usize {
            return self.give_up();
        }
        let (at, locks) = (ciphertext.term, ciphertext.locks | 1 << self.locks.len());
        self.locks.push(Lock { key: at + 1, private: self.cells[at].head == Head::Apply(Function::Aenc) });
        self.list_parts(Source { locks, ..ciphertext }, 1);
    }

    /// Lists the arguments of a term that is behind a lock, from the `first` on.
    fn list_parts(&mut self, whole: Source, first: usize) {
        for term in arguments(&self.cells, whole.term).skip(first).collect::<Vec<_>>() {
            let part = Source { term, ..whole };
            match self.cells[term].head {
                // The attacker supplied it, so it holds nothing new.
                Head::Variable(_) | Head::Constant(_) | Head::Number(_) => {}
                Head::Apply(function) if function.is_transparent() => self.list_parts(part, 0),
                head => {
                    self.sources.push(part);
                    if head == Head::Apply(Function::Sign) {
                        self.list_parts(part, 0);
                    } else if self.is_ciphertext(term) {
                        self.lock(part);
                    }
                }
            }
        }
    }

    /// Shows the attacker a term.
    pub(super) fn reveal(&mut self, at: At) {
        if self.plan.hostile {
            self.items.push((Place::Known(self.top + 1), at));
        }
    }

    /// Whether the current step has shown the attacker something that it could not derive before.
    pub(super) fn reveals_news(&self) -> bool {
        known_in(&self.items[self.state.places.len()..])
            .any(|(at, _)| !self.knows(at, self.top) || self.has_new_number(at))
    }

    fn can_make_up(&self, number: i32) -> bool {
        (0..=self.program.bound("numbers")).contains(&number)
    }

    /// The numbers that the attacker tries: those that it makes up, and any other in what it has seen.
    pub(super) fn numbers_at_hand(&self) -> Vec<i32> {
        let mut numbers: Vec<_> = (0..=self.program.bound("numbers")).collect();
        for cell in self.known.iter().flat_map(|(at, _)| &self.cells[*at..self.next(*at)]) {
            if let Head::Number(number) = cell.head
                && !numbers.contains(&number)
            {
                numbers.push(number);
            }
        }
        numbers
    }

    fn has_new_number(&self, at: At) -> bool {
        let at = self.resolve(at);
        match self.cells[at].head {
            head @ Head::Number(number) => {
                !self.can_make_up(number) && !self.known.iter().any(|(known, _)| self.cells[*known].head == head)
            }
            _ => !self.is_done() && arguments(&self.cells, at).any(|part| self.has_new_number(part)),
        }
    }

    /// The knowledge after the current step, in its simplest form.
    pub(super) fn analysed(&mut self) -> Vec<(At, Level)> {
        let capacity = self.known.len() + 8;
        let before = std::mem::replace(&mut self.known, Vec::with_capacity(capacity));
        for item in 0..self.items.len() {
            if let (Place::Known(level), at) = self.items[item] {
                self.learn(at, level);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 0..self.known.len() {
                let (at, seen) = self.known[index];
                changed |= self.opens_at(at, seen).is_some_and(|level| self.learn_parts(at, 1, level));
            }
        }
        let needed = self.known.iter().filter(|(at, level)| !self.can_compose(*at, *level)).copied().collect();
        self.known = before;
        needed
    }

    /// Adds a term and the parts that need no key, and says whether anything was new.
    fn learn(&mut self, at: At, level: Level) -> bool {
        let at = self.resolve(at);
        let head = self.cells[at].head;
        match head {
            Head::Variable(_) | Head::Constant(_) => return false,
            Head::Number(number) if self.can_make_up(number) => return false,
            Head::Apply(function) if function.is_transparent() => return self.learn_parts(at, 0, level),
            _ => {}
        }
        match self.known.iter().position(|(known, _)| self.cells[*known].head == head && self.equal(*known, at)) {
            Some(index) if self.known[index].1 <= level => return false,
            Some(index) => self.known[index].1 = level,
            None => self.known.push((at, level)),
        }
        // A signature hides nothing.
        if head == Head::Apply(Function::Sign) {
            self.learn_parts(at, 0, level);
        }
        true
    }

    fn learn_parts(&mut self, at: At, first: u16, level: Level) -> bool {
        let (mut part, mut changed) = (at + 1, false);
        for index in 0..self.cells[at].arity {
            changed |= index >= first && !self.is_done() && self.learn(part, level);
            part = self.next(part);
        }
        changed
    }
}

fn known_in(items: &[(Place, At)]) -> impl Iterator<Item = (At, Level)> {
    items.iter().filter_map(|(place, at)| if let Place::Known(level) = place { Some((*at, *level)) } else { None })
}
