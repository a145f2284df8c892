//! Making terms equal, and keeping them apart.
//!
//! A variable of an infinite sort can always be a value that nothing else is, so two terms can be kept apart unless
//! they are equal as they stand. A variable of a finite sort cannot, so it is decided first.

use super::machine::{At, Demand, Machine, Then, Undo};
use super::state::{Head, Place, UNSUPPLIED, Unknown, arguments};
use crate::protocol::program::{Function, Sort, members};

impl<'p> Machine<'p> {
    /// Whether the terms are equal whatever their variables become.
    pub(super) fn equal(&self, a: At, b: At) -> bool {
        let (a, b) = (self.resolve(a), self.resolve(b));
        let (left, right) = (self.cells[a], self.cells[b]);
        if left.head != right.head || left.arity != right.arity {
            return false;
        }
        if a == b || left.arity == 0 {
            return true;
        }
        let in_order = || arguments(&self.cells, a).zip(arguments(&self.cells, b)).all(|(a, b)| self.equal(a, b));
        let crosswise = || self.equal(a + 1, self.next(b + 1)) && self.equal(self.next(a + 1), b + 1);
        !self.is_done() && (in_order() || (matches!(left.head, Head::Apply(it) if it.is_commutative()) && crosswise()))
    }

    /// Each most general way to make the terms equal.
    pub(super) fn unify(&mut self, a: At, b: At, then: Then<'_, 'p>) {
        self.unify_all(&[(a, b)], &[], then);
    }

    /// `unordered` are pairs of commutative terms that are still to be unified.
    fn unify_all(&mut self, pairs: &[(At, At)], unordered: &[(At, At)], then: Then<'_, 'p>) {
        self.attempt(|machine| {
            let mut unordered = unordered.to_vec();
            if !pairs.iter().all(|(a, b)| machine.unify_ordered(*a, *b, &mut unordered)) {
                return;
            }
            let Some((a, b)) = unordered.pop() else { return then(machine) };
            let ([a, c], [b, d]) = (machine.fields(a), machine.fields(b));
            machine.unify_all(&[(a, b), (c, d)], &unordered, then);
            machine.unify_all(&[(a, d), (c, b)], &unordered, then);
        });
    }

    fn unify_ordered(&mut self, a: At, b: At, unordered: &mut Vec<(At, At)>) -> bool {
        let (a, b) = (self.resolve(a), self.resolve(b));
        let (left, right) = (self.cells[a], self.cells[b]);
        match (left.head, right.head) {
            _ if self.is_done() => false,
            (Head::Variable(x), Head::Variable(y)) => x == y || self.join(x.min(y) as usize, x.max(y) as usize),
            (Head::Variable(x), _) => self.assign(x as usize, b),
            (_, Head::Variable(y)) => self.assign(y as usize, a),
            _ if left.head != right.head || left.arity != right.arity => false,
            (Head::Apply(function), _) if function.is_commutative() => {
                unordered.extend((!self.equal(a, b)).then_some((a, b)));
                true
            }
            _ => {
                let (mut a, mut b) = (a + 1, b + 1);
                (0..left.arity).all(|_| {
                    let pair = (a, b);
                    (a, b) = (self.next(a), self.next(b));
                    self.unify_ordered(pair.0, pair.1, unordered)
                })
            }
        }
    }

    fn join(&mut self, older: usize, newer: usize) -> bool {
        let (x, y) = (self.variables[older], self.variables[newer]);
        let sort = x.unknown.sort.and(y.unknown.sort);
        if self.frozen && x.unknown.universal != y.unknown.universal {
            // The other stands for a value that nothing else is, and that has no type unless it must.
            let (universal, other) = if x.unknown.universal { (older, y) } else { (newer, x) };
            let own = Some(other.unknown.sort.and(Sort::UNTYPED)).filter(|sort| !sort.is_empty());
            let own = own.unwrap_or(Sort { constants: 0, ..other.unknown.sort });
            return self.variables[universal].unknown.sort.meets(own) && self.bind(universal, other.at);
        }
        if sort.is_empty() || (self.frozen && !x.unknown.universal) {
            false
        } else if sort == x.unknown.sort {
            self.bind(newer, x.at)
        } else {
            let both = self.variable(sort, x.unknown.universal && y.unknown.universal);
            self.bind(older, both) && self.bind(newer, both)
        }
    }

    fn assign(&mut self, variable: usize, value: At) -> bool {
        let sort = match self.cells[value].head {
            Head::Name { origin, .. } => self.program.origins[usize::from(origin)].1,
            Head::Constant(constant) => Sort::of_constant(constant as usize),
            Head::Number(_) => Sort::NUMBER,
            _ => Sort::UNTYPED,
        };
        let unknown = self.variables[variable].unknown;
        (unknown.universal || !self.frozen)
            && unknown.sort.meets(sort)
            && self.find_variable(value, &|other| other == variable).is_none()
            && self.bind(variable, value)
    }

    /// If the attacker supplied the variable, it must now have been able to derive the value.
    fn bind(&mut self, variable: usize, value: At) -> bool {
        self.variables[variable].value = Some(value);
        self.trail.push(Undo::Bound(variable));
        let level = self.variables[variable].unknown.level;
        self.demands.extend((level != UNSUPPLIED).then_some(Demand { term: value, level, private: false, barred: 0 }));
        true
    }

    fn find_variable(&self, at: At, wanted: &impl Fn(usize) -> bool) -> Option<usize> {
        let at = self.resolve(at);
        match self.cells[at].head {
            Head::Variable(index) => Some(index as usize).filter(|index| wanted(*index)),
            Head::Apply(_) if !self.is_done() => {
                arguments(&self.cells, at).find_map(|at| self.find_variable(at, wanted))
            }
            _ => None,
        }
    }

    /// Each way to decide the variables of finite sorts in the term, and whether those of optional types are `none`.
    pub(super) fn decide(&mut self, at: At, then: Then<'_, 'p>) {
        let is_open = |index: usize| {
            let Unknown { sort, universal, .. } = self.variables[index].unknown;
            !universal && (sort.is_finite() || (sort.constants != 0 && !sort.meets(Sort::UNTYPED)))
        };
        let Some(variable) = self.find_variable(at, &is_open) else { return then(self) };
        let unknown = self.variables[variable].unknown;
        let sort = unknown.sort;
        if !sort.is_finite() {
            self.attempt(|machine| {
                let value = machine.unknown(Unknown { sort: Sort { constants: 0, ..sort }, ..unknown });
                machine.bind(variable, value);
                machine.decide(at, then);
            });
        }
        let numbers = if sort.meets(Sort::NUMBER) { self.numbers_at_hand() } else { Vec::new() };
        let numbers = numbers.into_iter().map(Head::Number);
        for head in members(sort.constants).map(|constant| Head::Constant(constant as u32)).chain(numbers) {
            if self.is_done() {
                return;
            }
            self.attempt(|machine| {
                let value = machine.leaf(head);
                machine.bind(variable, value);
                machine.decide(at, then);
            });
        }
    }

    /// Each way to confine the term to `sort`.
    pub(super) fn confine(&mut self, at: At, sort: Sort, then: Then<'_, 'p>) {
        self.attempt(|machine| {
            let variable = machine.variable(sort, false);
            machine.unify(at, variable, then);
        });
    }

    pub(super) fn may_unify(&mut self, a: At, b: At) -> bool {
        self.can(|machine, then| machine.unify(a, b, then))
    }

    /// Whether the terms are equal for some value of their universal variables. The finite ones must be decided.
    pub(super) fn matches(&mut self, a: At, b: At) -> bool {
        self.frozen = true;
        let matches = self.may_unify(a, b);
        self.frozen = false;
        matches
    }

    pub(super) fn keep_apart(&mut self, a: At, b: At) {
        let pair = self.apply(Function::Tuple, &[a, b]);
        self.items.push((Place::Unequal, pair));
    }

    /// Each way to keep apart every pair that must be, from the item `first` on.
    pub(super) fn settle(&mut self, first: usize, then: Then<'_, 'p>) {
        let Some(item) = (first..self.items.len()).find(|item| self.items[*item].0 == Place::Unequal) else {
            return then(self);
        };
        let pair = self.items[item].1;
        let [a, b] = self.fields(pair);
        let mut go_on = |machine: &mut Self| {
            machine.attempt(|machine| {
                if !machine.may_unify(a, b) {
                    machine.remove(item);
                } else if machine.matches(a, b) {
                    return;
                }
                if !machine.is_done() {
                    machine.settle(item + 1, then);
                }
            });
        };
        if self.may_unify(a, b) { self.decide(pair, &mut go_on) } else { go_on(self) }
    }
}
