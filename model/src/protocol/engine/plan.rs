//! What one search looks for, and what it may leave out. No reduction changes a verdict or lengthens a trace.
//!
//! - **Slicing.** A step is left out if nothing that it does can lead to an event of the property. So is one that, in
//!   some state, turns out to add nothing: a trace without it is shorter and leaves the attacker as much.
//! - **Partial order.** A step that needs nothing, and can hinder nothing, may as well come before all others.
//! - **Symmetry.** States that differ only in the order of their terms and the numbers of their fresh values are one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use crate::protocol::program::{Function, Kind, Medium, Op, Program, Property, Sort, Step, Term};

/// Which reductions a search makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the top of this file explains each")]
pub struct Reductions {
    pub slicing: bool,
    pub partial_order: bool,
    pub symmetry: bool,
}

impl Reductions {
    /// All of them, or none.
    pub fn all(on: bool) -> Self {
        Self { slicing: on, partial_order: on, symmetry: on }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Goal {
    /// A breach of this property or, if it is a witness, an instance.
    Property(usize),
    /// A step of each of these stages.
    Stages(Vec<usize>),
}

pub(crate) struct Plan {
    pub program: Arc<Program>,
    pub goal: Goal,
    pub reductions: Reductions,
    /// Whether the attacker is there.
    pub hostile: bool,
    /// The steps that are taken, each with whether it may as well come first.
    pub(super) steps: Vec<(usize, bool)>,
    /// The tables and channels that those steps look at, use up, and want to be without a row.
    pub(super) read: BTreeSet<Function>,
    pub(super) consumed: BTreeSet<Function>,
    pub(super) negated: BTreeSet<Function>,
    /// Whether the order of logged events matters.
    pub(super) log_is_ordered: bool,
    pub(super) seen: Seen,
}

/// What a search has met on its way.
#[derive(Default)]
pub(super) struct Seen {
    /// For each step of the program, whether it was taken.
    pub steps: Vec<AtomicBool>,
    /// Whether the events of the property happened under its condition.
    pub premise: AtomicBool,
    /// A bit for each event of the property, set once something has happened that fits it.
    pub events: AtomicU8,
    /// Why the successors of some state could not be worked out.
    pub given_up: std::sync::OnceLock<crate::CutShort>,
}

impl Plan {
    pub fn new(program: &Arc<Program>, goal: Goal, hostile: bool, reductions: Reductions) -> Self {
        let (read, consumed, negated) = Default::default();
        let seen = Seen { steps: program.steps.iter().map(|_| AtomicBool::new(false)).collect(), ..Seen::default() };
        let program = Arc::clone(program);
        let mut plan = Self {
            program,
            goal,
            reductions,
            hostile,
            steps: Vec::new(),
            read,
            consumed,
            negated,
            log_is_ordered: false,
            seen,
        };
        plan.log_is_ordered = plan.property().is_some_and(|property| {
            let is_long = |events: usize| events > if property.kind == Kind::Secret { 1 } else { 2 };
            property.ordered && property.queries.iter().any(|query| is_long(query.events.len()))
        });
        let slice = plan.slice();
        let may_reorder = reductions.partial_order && !plan.log_is_ordered && !plan.has_interference(&slice);
        let steps =
            slice.into_iter().map(|index| (index, may_reorder && plan.is_independent(&plan.program.steps[index])));
        plan.steps = steps.collect();
        plan
    }

    pub fn property(&self) -> Option<&Property> {
        if let Goal::Property(index) = self.goal { Some(&self.program.properties[index]) } else { None }
    }

    /// The steps that were taken in some state.
    pub fn taken(&self) -> impl Iterator<Item = &Step> {
        let steps = self.program.steps.iter().zip(&self.seen.steps);
        steps.filter(|(_, taken)| taken.load(Ordering::Relaxed)).map(|(step, _)| step)
    }

    pub fn premise_was_met(&self) -> bool {
        self.seen.premise.load(Ordering::Relaxed)
    }

    /// Whether anything happened that fits the property's event at `index`.
    pub fn event_was_met(&self, index: usize) -> bool {
        self.seen.events.load(Ordering::Relaxed) >> index & 1 == 1
    }

    /// The steps of every stage that can lead to the goal.
    fn slice(&mut self) -> Vec<usize> {
        let program = Arc::clone(&self.program);
        let may_happen = |step: &Step| self.hostile || !matches!(step.ops.first(), Some(Op::Compromise));
        let steps: Vec<_> = program.steps.iter().enumerate().filter(|(_, step)| may_happen(step)).collect();
        let mut stages = vec![!self.reductions.slicing; program.stages.len()];
        if let Goal::Stages(sought) = &self.goal {
            sought.iter().for_each(|stage| stages[*stage] = true);
        }
        if !self.reductions.slicing || program.compromisable != 0 {
            // Whoever takes an agent over reads all its rows, and what is on its way to it.
            self.read
                .extend(program.ops().filter(|op| matches!(op, Op::Store(_) | Op::Send(_))).filter_map(Op::subject));
        }
        loop {
            steps.iter().filter(|(_, step)| stages[step.stage]).for_each(|(_, step)| self.note_needs(step));
            let more =
                steps.iter().filter(|(_, step)| !stages[step.stage] && step.ops.iter().any(|op| self.matters(op)));
            let more: Vec<_> = more.map(|(_, step)| step.stage).collect();
            if more.is_empty() {
                return steps.into_iter().filter(|(_, step)| stages[step.stage]).map(|(index, _)| index).collect();
            }
            more.into_iter().for_each(|stage| stages[stage] = true);
        }
    }

    fn note_needs(&mut self, step: &Step) {
        // Without its row, such a step refuses its message, which makes way for the next.
        let may_refuse = step.ops.iter().any(|op| self.reads_pipe(op));
        for op in &step.ops {
            let note = |set: &mut BTreeSet<Function>, applies: bool| set.extend(op.subject().filter(|_| applies));
            let looks_up = matches!(op, Op::Read(_) | Op::Take(_));
            note(&mut self.read, looks_up || matches!(op, Op::Absent(_) | Op::Receive(..)));
            note(&mut self.consumed, matches!(op, Op::Take(_)));
            note(&mut self.negated, matches!(op, Op::Absent(_)) || (looks_up && may_refuse));
        }
    }

    fn reads_pipe(&self, op: &Op) -> bool {
        matches!(op, Op::Receive(..)) && self.program.medium(op.subject()) == Some(Medium::Pipe)
    }

    fn matters(&self, op: &Op) -> bool {
        let is_in = |set: &BTreeSet<Function>| op.subject().is_some_and(|subject| set.contains(&subject));
        match op {
            Op::Restart | Op::Compromise => true,
            Op::Leak(_) => self.hostile,
            Op::Send(_) => self.hostile || is_in(&self.read),
            // It makes way for the next message.
            Op::Receive(..) => self.reads_pipe(op),
            Op::Store(_) => is_in(&self.read),
            Op::Take(_) | Op::Remove(_) => is_in(&self.negated),
            Op::Event(event) => {
                let sought = self.property().into_iter().flat_map(|it| &it.queries).flat_map(|query| &query.events);
                sought.map(Term::function).any(|function| function == event.function())
            }
            _ => false,
        }
    }

    /// Whether an agent's rows can vanish, or a message be refused, for reasons that no rule states.
    fn has_interference(&self, slice: &[usize]) -> bool {
        let mut ops = slice.iter().flat_map(|index| &self.program.steps[*index].ops);
        ops.any(|op| {
            matches!(op, Op::Restart | Op::Compromise) || self.program.medium(op.subject()) == Some(Medium::Pipe)
        })
    }

    fn is_independent(&self, step: &Step) -> bool {
        let is_done = |table, does: fn(&Op) -> bool| {
            self.program.steps.iter().flat_map(|step| &step.ops).any(|op| does(op) && op.subject() == table)
        };
        step.ops.iter().all(|op| match op {
            // A later step may show the attacker a sum that it could not have made up.
            Op::Choose(parameter) => parameter.variables().map(|index| step.variables[index].sort).all(|sort| {
                sort.is_finite()
                    && !(sort.meets(Sort::NUMBER) && self.program.ops().any(|op| matches!(op, Op::Sum { .. })))
            }),
            Op::Read(_) => !is_done(op.subject(), |op| matches!(op, Op::Store(_) | Op::Take(_) | Op::Remove(_))),
            Op::Store(_) => !is_done(op.subject(), |op| matches!(op, Op::Absent(_) | Op::Remove(_))),
            Op::Fresh(..) | Op::Sum { .. } | Op::Equal(..) | Op::Differ(..) | Op::Less(..) | Op::Honest(..) => true,
            Op::Send(_) | Op::Leak(_) | Op::Event(_) => true,
            Op::Now(_)
            | Op::Absent(_)
            | Op::Take(_)
            | Op::Remove(_)
            | Op::Receive(..)
            | Op::Restart
            | Op::Compromise => false,
        })
    }
}
