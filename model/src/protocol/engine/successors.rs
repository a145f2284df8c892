//! The first state, and the states that follow one.

use std::sync::atomic::{AtomicBool, Ordering};

use super::machine::{Machine, Then};
use super::plan::Plan;
use super::state::{Counts, Head, Note, Place, State};
use crate::protocol::program::{Function, Kind, Op, Property, SELF, Step, members};

/// The most successors of one state. Past it, the search is inconclusive.
const MAX_SUCCESSORS: usize = 100_000;

/// The state once every agent is set up.
pub(super) fn initial(plan: &Plan) -> Option<State> {
    let counts = Counts { compromised: plan.program.compromised, ..Counts::default() };
    let empty = State { counts, runs: vec![0; plan.program.rules.len()], ..State::default() };
    let never = AtomicBool::new(false);
    plan.program.setup.iter().try_fold(empty, |state, step| {
        let mut machine = Machine::new(plan, &state, &never);
        machine.survey();
        machine.take(step, &mut |machine| machine.emit(None));
        machine.successors.pop().filter(|_| !machine.is_halted())
    })
}

/// The successors of `state`, or none if `stop` is set before all are found.
pub(super) fn successors(plan: &Plan, state: &State, stop: &AtomicBool) -> Vec<State> {
    let mut machine = Machine::new(plan, state, stop);
    machine.survey();
    let (secret, other) = match plan.property() {
        Some(property) if property.kind == Kind::Secret => (Some(property), None),
        property => (None, property),
    };
    if secret.is_some_and(|secret| machine.emit_if_reached(secret)) {
        return if machine.is_halted() { Vec::new() } else { machine.successors };
    }
    for &(index, is_independent) in &plan.steps {
        let step = &plan.program.steps[index];
        let rule = step.resumes.is_none().then_some(plan.program.stages[step.stage].rule);
        let is_late = is_independent && state.counts.under_way;
        let is_spent = rule.is_some_and(|rule| state.runs[rule] >= plan.program.rules[rule].runs);
        // A step that comes too late may still be the last of an attack.
        if is_spent || (is_late && (other.is_none() || !step.ops.iter().any(|op| matches!(op, Op::Event(_))))) {
            continue;
        }
        machine.take(step, &mut |machine| {
            let raised = machine.items[state.places.len()..]
                .iter()
                .any(|(place, _)| matches!(place, Place::Logged | Place::Passing));
            if other.is_some_and(|property| raised && machine.emit_if_reached(property)) {
                return plan.seen.steps[index].store(true, Ordering::Relaxed);
            }
            machine.settle(0, &mut |machine| {
                plan.seen.steps[index].store(true, Ordering::Relaxed);
                if !is_late && (!plan.reductions.slicing || machine.progress.useful || machine.reveals_news()) {
                    machine.attempt(|machine| {
                        machine.progress.counts.under_way |= !is_independent;
                        machine.emit(rule);
                    });
                }
            });
        });
    }
    machine.refuse_messages();
    if machine.is_halted() { Vec::new() } else { machine.successors }
}

impl<'p> Machine<'p> {
    /// Each way in which an honest agent can take `step`.
    pub(super) fn take(&mut self, step: &'p Step, then: Then<'_, 'p>) {
        let is_awaited = |table| (0..self.items.len()).any(|item| self.holds(item, Head::Apply(Function::Row(table))));
        if !step.resumes.is_none_or(is_awaited) {
            return;
        }
        self.attempt(|machine| {
            let frame = machine.frame(&step.variables);
            let own = machine.variables[frame.base + SELF].at;
            machine.tell(Note::Step(step.stage), own);
            for agent in members(step.agents & !machine.progress.counts.compromised) {
                machine.set(own, Head::Constant(agent as u32), &mut |machine| {
                    machine.run(&step.ops, frame, &mut |machine| machine.solve(then));
                });
            }
        });
    }

    /// Adds the state as it is now, with one more run of `rule`.
    pub(super) fn emit(&mut self, rule: Option<usize>) {
        let mut runs = self.state.runs.clone();
        rule.into_iter().for_each(|rule| runs[rule] += 1);
        let known = self.analysed();
        let state = self.close(&known, runs);
        if self.successors.len() >= MAX_SUCCESSORS {
            self.give_up();
        } else if !self.is_done() {
            self.successors.push(state);
        }
    }

    fn emit_if_reached(&mut self, property: &'p Property) -> bool {
        self.can(|machine, then| {
            machine.reach(property, &mut |machine| {
                if !machine.is_done() {
                    machine.progress.counts.reached = true;
                    machine.emit(None);
                    then(machine);
                }
            });
        })
    }
}
