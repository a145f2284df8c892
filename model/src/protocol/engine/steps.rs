//! What each operation of a step does.

use super::machine::{At, Frame, Machine, Then};
use super::state::{Head, Note, Place};
use crate::protocol::program::{Function, Op, SELF, Sort, Term};

impl<'p> Machine<'p> {
    /// Each way to carry out `ops`. Demands and unequal pairs may be left for the caller.
    pub(super) fn run(&mut self, ops: &'p [Op], frame: Frame, then: Then<'_, 'p>) {
        let Some((op, rest)) = ops.split_first() else { return then(self) };
        if !self.is_done() {
            self.attempt(|machine| machine.carry_out(op, frame, &mut |machine| machine.run(rest, frame, then)));
        }
    }

    fn carry_out(&mut self, op: &'p Op, frame: Frame, then: Then<'_, 'p>) {
        let mut build = |term| self.build(term, frame);
        match op {
            Op::Choose(parameter) => {
                let parameter = build(parameter);
                self.demand(parameter);
            }
            Op::Fresh(variable, origin) => {
                let (variable, id) = (build(variable), self.progress.counts.names);
                self.progress.counts.names += 1;
                return self.set(variable, Head::Name { origin: *origin as u16, id }, then);
            }
            Op::Now(variable) => {
                let variable = build(variable);
                return self.pass_time(&mut |machine| {
                    machine.set(variable, Head::Number(machine.progress.counts.clock.into()), then)
                });
            }
            Op::Sum { result, left, right, subtract } => {
                let (result, operands) = (build(result), [build(left), build(right)]);
                return self.numbers(operands, &mut |machine, a, b| {
                    let sum = if *subtract { a.checked_sub(b) } else { a.checked_add(b) };
                    match sum {
                        Some(sum) => machine.set(result, Head::Number(sum), then),
                        None => machine.give_up(),
                    }
                });
            }
            Op::Less(left, right, wanted) => {
                let operands = [build(left), build(right)];
                return self.numbers(operands, &mut |machine, a, b| {
                    if (a < b) == *wanted {
                        then(machine);
                    }
                });
            }
            Op::Equal(a, b) => {
                let (a, b) = (build(a), build(b));
                return self.unify(a, b, then);
            }
            Op::Differ(a, b) => {
                let (a, b) = (build(a), build(b));
                self.keep_apart(a, b);
            }
            Op::Honest(agent, wanted) => {
                let agent = build(agent);
                let honest = Sort::among(self.program.agents & !self.progress.counts.compromised);
                if *wanted {
                    return self.confine(agent, honest, then);
                }
                let any = self.variable(honest, true);
                self.keep_apart(agent, any);
            }
            Op::Read(row) | Op::Take(row) => {
                let row = build(row);
                return self.find(row, matches!(op, Op::Take(_)), then);
            }
            Op::Absent(row) => {
                let row = build(row);
                for item in 0..self.items.len() {
                    if self.holds(item, self.cells[row].head) {
                        self.keep_apart(row, self.items[item].1);
                    }
                }
            }
            Op::Store(row) => {
                let at = build(row);
                self.hold(Place::Held, at, row.function().is_some_and(|table| !self.plan.consumed.contains(&table)));
            }
            Op::Remove(row) => return self.remove_all(row, frame, 0, then),
            Op::Receive(wire, is_authentic) => {
                let wire = build(wire);
                return self.receive(wire, *is_authentic, then);
            }
            Op::Send(wire) => {
                let wire = build(wire);
                return self.send(wire, then);
            }
            Op::Leak(value) => {
                let value = build(value);
                self.tell(Note::Leaked, value);
                self.reveal(value);
            }
            Op::Event(event) => {
                let event = build(event);
                self.tell(Note::Raised, event);
                self.log(event);
            }
            Op::Restart => self.restart(self.variables[frame.base + SELF].at),
            Op::Compromise => self.take_over(self.variables[frame.base + SELF].at),
        }
        then(self);
    }

    pub(super) fn set(&mut self, variable: At, value: Head, then: Then<'_, 'p>) {
        self.attempt(|machine| {
            let value = machine.leaf(value);
            machine.unify(variable, value, then);
        });
    }

    /// Each time that it may be. The clock moves only when somebody looks at it.
    pub(super) fn pass_time(&mut self, then: Then<'_, 'p>) {
        let now = self.progress.counts.clock;
        let end = if self.probe.is_some() { now } else { self.program.bound("time") as u8 };
        for time in now..=end {
            self.attempt(|machine| {
                machine.progress.counts.clock = time;
                if time != now {
                    let time = machine.leaf(Head::Number(time.into()));
                    machine.tell(Note::Time, time);
                }
                then(machine);
            });
        }
    }

    /// Each pair of numbers that the operands may be.
    fn numbers(&mut self, [a, b]: [At; 2], then: &mut dyn FnMut(&mut Self, i32, i32)) {
        let both = self.apply(Function::Tuple, &[a, b]);
        // Demands come first: a number in a signed message may be beyond those that the attacker makes up.
        self.solve(&mut |machine| {
            machine.decide(both, &mut |machine| {
                if let (Head::Number(a), Head::Number(b)) = (machine.head(a), machine.head(b)) {
                    then(machine, a, b);
                }
            });
        });
    }

    fn is_negated(&self, row: At) -> bool {
        matches!(self.cells[row].head, Head::Apply(table) if self.plan.negated.contains(&table))
    }

    /// Each row that `pattern` can match.
    pub(super) fn find(&mut self, pattern: At, takes: bool, then: Then<'_, 'p>) {
        for item in 0..self.items.len() {
            if self.holds(item, self.cells[pattern].head) {
                self.unify(pattern, self.items[item].1, &mut |machine| {
                    if takes {
                        machine.remove(item);
                        machine.progress.useful |= machine.is_negated(pattern);
                    }
                    then(machine);
                });
            }
        }
    }

    /// Keeps a row or a message, if any step looks for it. Where nothing uses them up, one copy is enough.
    pub(super) fn hold(&mut self, place: Place, at: At, is_lasting: bool) {
        let head = self.cells[at].head;
        let is_there =
            || (0..self.items.len()).any(|item| self.holds(item, head) && self.equal(self.items[item].1, at));
        if matches!(head, Head::Apply(subject) if self.plan.read.contains(&subject)) && !(is_lasting && is_there()) {
            self.items.push((place, at));
            self.progress.useful = true;
        }
    }

    /// Each row from the item `first` on either matches and goes, or is kept apart from the pattern.
    fn remove_all(&mut self, pattern: &Term, frame: Frame, first: usize, then: Then<'_, 'p>) {
        let table = pattern.function().map(Head::Apply);
        let Some(item) = (first..self.items.len()).find(|item| table.is_some_and(|table| self.holds(*item, table)))
        else {
            return then(self);
        };
        let (row, any, one) = (self.items[item].1, self.build(pattern, frame), self.build_anew(pattern, frame));
        self.unify(one, row, &mut |machine| {
            machine.remove(item);
            machine.progress.useful |= machine.is_negated(row);
            machine.remove_all(pattern, frame, item + 1, then);
        });
        self.attempt(|machine| {
            machine.keep_apart(any, row);
            machine.settle(machine.items.len() - 1, &mut |machine| machine.remove_all(pattern, frame, item + 1, then));
        });
    }

    fn restart(&mut self, agent: At) {
        self.progress.useful = true;
        for item in 0..self.items.len() {
            if let (Place::Held, row) = self.items[item]
                && let Head::Apply(Function::Row(table)) = self.cells[row].head
                && !self.program.tables[usize::from(table)].durable
                && self.equal(row + 1, agent)
            {
                self.remove(item);
            }
        }
    }

    /// The attacker gets the agent's keys, its rows, and the messages on their way to it.
    fn take_over(&mut self, agent: At) {
        if let Head::Constant(number) = self.head(agent) {
            self.progress.counts.compromised |= 1 << number;
        }
        self.progress.useful = true;
        let owned = self.apply(Function::Owned, &[agent]);
        self.reveal(owned);
        for item in 0..self.items.len() {
            let (Place::Held | Place::Queued, at) = self.items[item] else { continue };
            let is_wire = matches!(self.cells[at].head, Head::Apply(Function::Wire(_)));
            if self.equal(if is_wire { self.next(at + 1) } else { at + 1 }, agent) {
                self.reveal(at);
                self.remove(item);
            }
        }
    }
}
