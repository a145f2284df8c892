//! A message that no rule takes does not block its pipe: the receiver refuses it, and reads the next.
//!
//! Whether a rule takes it may depend on values that are still undecided. Then it is refused for just those values that
//! rule out every way to take it, and the state that follows keeps them so.

use std::collections::BTreeMap;

use super::machine::{At, Machine};
use super::state::{Head, Note, Place, arguments};
use crate::CutShort;
use crate::protocol::program::{Function, Op, Sort};

/// A term, copied out of an attempt that is then undone.
enum Shape {
    Leaf(Head),
    /// A variable that the attempt made.
    New(u32, Sort),
    Apply(Function, Vec<Shape>),
}

/// What one way to take a message asks of the undecided values.
struct Needs {
    /// The variables that it decides, and what it makes them.
    variables: Vec<usize>,
    values: Vec<Shape>,
    /// The pairs that it keeps apart.
    pairs: Vec<Shape>,
}

enum Taken {
    Never,
    Always,
    /// In this way, and perhaps in others.
    If(Needs),
    /// Only in ways whose opposite cannot be stated.
    Unclear,
}

/// The variables and fresh values that there were before a rule was tried.
struct Before {
    open: Vec<usize>,
    variables: usize,
    items: usize,
    names: u16,
}

impl Machine<'_> {
    pub(super) fn refuse_messages(&mut self) {
        for item in 0..self.items.len() {
            if self.items[item].0 == Place::Queued && self.is_first_in_pipe(item) {
                self.pass_time(&mut |machine| machine.refuse(item));
            }
        }
    }

    /// Adds a state for each way in which no rule takes the message.
    fn refuse(&mut self, item: usize) {
        if self.is_done() {
            return;
        }
        match self.would_take(item) {
            _ if self.is_halted() => {}
            Taken::Always => {}
            Taken::Unclear => self.give_up_for(CutShort::Refusal),
            Taken::Never => self.attempt(|machine| {
                machine.tell(Note::Refused, machine.items[item].1);
                machine.remove(item);
                machine.emit(None);
            }),
            Taken::If(needs) => self.rule_out(&needs, item),
        }
    }

    /// Either the variables have other values, or they have these and some pair is equal after all.
    fn rule_out(&mut self, needs: &Needs, item: usize) {
        let mut go_on = |machine: &mut Self| {
            machine.solve(&mut |machine| machine.settle(0, &mut |machine| machine.refuse(item)));
        };
        let sides = |machine: &mut Self, universal, made: &mut BTreeMap<u32, At>| {
            let variables: Vec<_> = needs.variables.iter().map(|index| machine.variables[*index].at).collect();
            let values: Vec<_> = needs.values.iter().map(|value| machine.paste(value, universal, made)).collect();
            (machine.apply(Function::Tuple, &variables), machine.apply(Function::Tuple, &values))
        };
        if !needs.variables.is_empty() {
            self.attempt(|machine| {
                let (variables, values) = sides(machine, true, &mut BTreeMap::new());
                machine.keep_apart(variables, values);
                go_on(machine);
            });
        }
        for pair in &needs.pairs {
            self.attempt(|machine| {
                let mut made = BTreeMap::new();
                let (variables, values) = sides(machine, false, &mut made);
                let pair = machine.paste(pair, false, &mut made);
                let [a, b] = machine.fields(pair);
                machine.unify(variables, values, &mut |machine| machine.unify(a, b, &mut go_on));
            });
        }
    }

    /// Whether some rule takes the message, however often that rule has run.
    fn would_take(&mut self, item: usize) -> Taken {
        let channel = self.cells[self.items[item].1].head;
        let receives = |op: &Op| matches!(op, Op::Receive(..)) && op.subject().map(Head::Apply) == Some(channel);
        let before = Before {
            open: (0..self.variables.len()).filter(|index| self.variables[*index].value.is_none()).collect(),
            variables: self.variables.len(),
            items: self.items.len(),
            names: self.progress.counts.names,
        };
        let (program, mut taken) = (self.program, Taken::Never);
        self.probe = Some(item);
        let always = program.steps.iter().filter(|step| step.ops.iter().any(receives)).any(|step| {
            self.can(|machine, then| {
                machine.take(step, &mut |machine| {
                    machine.settle(0, &mut |machine| match machine.needs(&before) {
                        Some(needs) if needs.variables.is_empty() && needs.pairs.is_empty() => then(machine),
                        _ if matches!(taken, Taken::If(_)) => {}
                        needs => taken = needs.map_or(Taken::Unclear, Taken::If),
                    });
                });
            })
        });
        self.probe = None;
        if always { Taken::Always } else { taken }
    }

    /// What the rule that has just been tried asks, unless that turns on a parameter or a fresh value of its own.
    fn needs(&self, before: &Before) -> Option<Needs> {
        let variables: Vec<_> =
            before.open.iter().copied().filter(|index| self.variables[*index].value.is_some()).collect();
        let mut given = Vec::new();
        let values = variables.iter().map(|index| self.copy(self.variables[*index].at, before, &mut given)).collect();
        let is_own_name = |head: &Head| matches!(head, Head::Name { id, .. } if *id >= before.names);
        if given.iter().any(is_own_name) {
            return None;
        }
        let mut pairs = Vec::new();
        for (_, pair) in self.items[before.items..].iter().filter(|(place, _)| *place == Place::Unequal) {
            let mut leaves = Vec::new();
            let pair = self.copy(*pair, before, &mut leaves);
            let (mut is_asked, mut has_own) = (false, leaves.iter().any(is_own_name));
            for head in &leaves {
                if let Head::Variable(index) = *head
                    && !self.variables[index as usize].unknown.universal
                {
                    let is_given = (index as usize) < before.variables || given.contains(head);
                    is_asked |= is_given;
                    has_own |= !is_given;
                }
            }
            if is_asked && has_own {
                return None;
            }
            pairs.extend(is_asked.then_some(pair));
        }
        Some(Needs { variables, values, pairs })
    }

    /// Also adds the term's leaves to `leaves`.
    fn copy(&self, at: At, before: &Before, leaves: &mut Vec<Head>) -> Shape {
        let at = self.resolve(at);
        let head = self.cells[at].head;
        if let Head::Apply(function) = head {
            let parts = arguments(&self.cells, at).take_while(|_| !self.is_done());
            return Shape::Apply(function, parts.map(|part| self.copy(part, before, leaves)).collect());
        }
        leaves.push(head);
        match head {
            Head::Variable(index) if index as usize >= before.variables => {
                Shape::New(index, self.variables[index as usize].unknown.sort)
            }
            _ => Shape::Leaf(head),
        }
    }

    /// `made` has the variables that stand for the shape's own so far.
    fn paste(&mut self, shape: &Shape, universal: bool, made: &mut BTreeMap<u32, At>) -> At {
        match shape {
            Shape::Leaf(head) => self.leaf(*head),
            Shape::New(index, sort) => *made.entry(*index).or_insert_with(|| self.variable(*sort, universal)),
            Shape::Apply(function, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.paste(part, universal, made)).collect();
                self.apply(*function, &parts)
            }
        }
    }
}
