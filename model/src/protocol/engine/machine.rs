//! One state, opened up so that its successors can be found by backtracking.
//!
//! A method that can come out in several ways calls its continuation once for each, and leaves the machine as it found it.

use std::sync::atomic::{AtomicBool, Ordering};

use super::plan::Plan;
use super::state::{self, Cell, Counts, Head, Level, Note, Place, State, UNSUPPLIED, Unknown};
use crate::CutShort;
use crate::protocol::program::{self, Function, Program, Sort, Term};

/// The most work for the successors of one state, and the most stack. Past either, the search is inconclusive.
const MAX_WORK: u64 = 400_000_000;
const MAX_STACK: usize = 1 << 20;

/// A term, by its position among the machine's cells.
pub(super) type At = usize;
/// What to do next, in each way that the last thing came out.
pub(super) type Then<'t, 'p> = &'t mut dyn FnMut(&mut Machine<'p>);

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub unknown: Unknown,
    /// Where it stands alone.
    pub at: At,
    pub value: Option<At>,
}

/// A term that the attacker must derive.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub term: At,
    pub level: Level,
    /// Whether `term` is a public key, whose private half is wanted.
    pub private: bool,
    /// The ciphertexts that it is the key of, and so cannot be taken from.
    pub barred: u128,
}

/// A ciphertext that the attacker cannot open as things stand.
#[derive(Clone, Copy)]
pub(super) struct Lock {
    pub key: At,
    pub private: bool,
}

/// A term that the attacker has at these levels if it can open these locks.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub term: At,
    pub from: Level,
    pub until: Level,
    pub locks: u128,
}

pub(super) enum Undo {
    Bound(usize),
    Level(usize, Level),
    Place(usize, Place),
}

/// What a step changes besides terms.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub counts: Counts,
    /// How many of the demands have been met.
    pub met: usize,
    /// Whether the step has added something that could help the attacker.
    pub useful: bool,
}

/// The variables of a step or a query, by the number of the first.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub base: usize,
}

pub(super) struct Machine<'p> {
    pub plan: &'p Plan,
    pub program: &'p Program,
    pub state: &'p State,
    pub cells: Vec<Cell>,
    pub variables: Vec<Variable>,
    /// The state's terms, and after them those of the current step.
    pub items: Vec<(Place, At)>,
    pub notes: Vec<(Note, At)>,
    pub demands: Vec<Demand>,
    pub trail: Vec<Undo>,
    pub progress: Progress,
    /// What the attacker knows without deciding any variable, and from which level.
    pub known: Vec<(At, Level)>,
    pub sources: Vec<Source>,
    pub locks: Vec<Lock>,
    /// The level of all that it knows.
    pub top: Level,
    /// While set, only universal variables can be bound.
    pub frozen: bool,
    /// Set once one outcome is enough.
    pub satisfied: bool,
    /// The one message that can be received, while it is asked whether any rule would take it.
    pub probe: Option<usize>,
    pub successors: Vec<State>,
    stop: &'p AtomicBool,
    work: std::cell::Cell<u64>,
    halted: std::cell::Cell<bool>,
    stack: usize,
}

fn stack_position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

impl<'p> Machine<'p> {
    pub fn new(plan: &'p Plan, state: &'p State, stop: &'p AtomicBool) -> Self {
        let (notes, demands, trail, known, sources, locks, successors, work, halted) = Default::default();
        let mut cells = Vec::with_capacity(state.cells.len() + 256);
        cells.extend(&state.cells);
        let mut machine = Self {
            plan,
            program: &plan.program,
            state,
            cells,
            variables: Vec::with_capacity(state.unknowns.len() + 32),
            items: state.places.iter().copied().zip(state::terms(&state.cells)).collect(),
            notes,
            demands,
            trail,
            progress: Progress { counts: state.counts, ..Progress::default() },
            known,
            sources,
            locks,
            top: 0,
            frozen: false,
            satisfied: false,
            probe: None,
            successors,
            stop,
            work,
            halted,
            stack: stack_position(),
        };
        state.unknowns.iter().for_each(|unknown| _ = machine.unknown(*unknown));
        if let Some(story) = &state.story {
            story.unknowns.iter().for_each(|unknown| _ = machine.unknown(*unknown));
            let offset = machine.cells.len();
            machine.cells.extend(&story.cells);
            machine.notes.extend(story.notes.iter().copied().zip(state::terms(&story.cells).map(|at| at + offset)));
            machine.progress.counts.names = story.names;
        }
        machine
    }

    /// Whether to try nothing more. Every recursion asks, so that no protocol can hang the search or overflow its stack.
    #[inline]
    pub fn is_done(&self) -> bool {
        let work = self.work.get() + 1;
        self.work.set(work);
        if work.is_multiple_of(64) {
            if work > MAX_WORK || self.stack.abs_diff(stack_position()) > MAX_STACK {
                self.give_up();
            } else if self.stop.load(Ordering::Relaxed) {
                self.halted.set(true);
            }
        }
        self.satisfied || self.halted.get()
    }

    pub fn give_up(&self) {
        self.give_up_for(CutShort::Size);
    }

    pub fn give_up_for(&self, reason: CutShort) {
        self.plan.seen.given_up.get_or_init(|| reason);
        self.halted.set(true);
    }

    /// Whether what has been worked out is incomplete.
    pub fn is_halted(&self) -> bool {
        self.halted.get()
    }

    /// Does `work`, and then undoes it.
    #[inline]
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (cells, variables, items, notes) =
            (self.cells.len(), self.variables.len(), self.items.len(), self.notes.len());
        let (demands, trail, progress) = (self.demands.len(), self.trail.len(), self.progress);
        let result = work(self);
        while self.trail.len() > trail {
            match self.trail.pop() {
                Some(Undo::Bound(variable)) => self.variables[variable].value = None,
                Some(Undo::Level(variable, level)) => self.variables[variable].unknown.level = level,
                Some(Undo::Place(item, place)) => self.items[item].0 = place,
                None => {}
            }
        }
        self.cells.truncate(cells);
        self.variables.truncate(variables);
        self.items.truncate(items);
        self.notes.truncate(notes);
        self.demands.truncate(demands);
        self.progress = progress;
        result
    }

    /// Whether `search` comes out in any way.
    pub fn can(&mut self, search: impl FnOnce(&mut Self, Then<'_, 'p>)) -> bool {
        if self.satisfied {
            return false;
        }
        self.attempt(|machine| search(machine, &mut |machine| machine.satisfied = true));
        std::mem::take(&mut self.satisfied)
    }

    /// The term at `at`, past links and decided variables.
    #[inline]
    pub fn resolve(&self, mut at: At) -> At {
        loop {
            at = match self.cells[at].head {
                Head::Link(target) => target as usize,
                Head::Variable(index) => match self.variables[index as usize].value {
                    Some(value) => value,
                    None => return at,
                },
                _ => return at,
            }
        }
    }

    pub fn head(&self, at: At) -> Head {
        self.cells[self.resolve(at)].head
    }

    /// The term after the one at `at`, which is its next sibling.
    pub fn next(&self, at: At) -> At {
        at + usize::from(self.cells[at].length)
    }

    /// The first `N` arguments of the term at `at`.
    pub fn fields<const N: usize>(&self, at: At) -> [At; N] {
        let mut arguments = state::arguments(&self.cells, self.resolve(at));
        std::array::from_fn(|_| arguments.next().expect("the term has that many arguments"))
    }

    pub fn leaf(&mut self, head: Head) -> At {
        self.cells.push(Cell::leaf(head));
        self.cells.len() - 1
    }

    pub fn constant(&mut self, constant: usize) -> At {
        self.leaf(Head::Constant(constant as u32))
    }

    pub fn apply(&mut self, function: Function, arguments: &[At]) -> At {
        let (at, arity) = (self.cells.len(), arguments.len() as u16);
        self.cells.push(Cell { head: Head::Apply(function), arity, length: 1 + arity });
        self.cells.extend(arguments.iter().map(|argument| Cell::leaf(Head::Link(*argument as u32))));
        at
    }

    pub fn unknown(&mut self, unknown: Unknown) -> At {
        let at = self.leaf(Head::Variable(self.variables.len() as u32));
        self.variables.push(Variable { unknown, at, value: None });
        at
    }

    pub fn variable(&mut self, sort: Sort, universal: bool) -> At {
        self.unknown(Unknown { sort, level: UNSUPPLIED, universal })
    }

    pub fn frame(&mut self, variables: &[program::Variable]) -> Frame {
        let base = self.variables.len();
        variables.iter().for_each(|variable| _ = self.variable(variable.sort, variable.local));
        Frame { base }
    }

    /// Lays `term` out. Its local variables are universal.
    pub fn build(&mut self, term: &Term, frame: Frame) -> At {
        let at = self.cells.len();
        match term {
            Term::Variable(index) => self.leaf(Head::Variable((frame.base + index) as u32)),
            Term::Constant(constant) => self.constant(*constant),
            Term::Number(number) => self.leaf(Head::Number(*number)),
            Term::Apply(function, arguments) => {
                self.cells.push(Cell { head: Head::Apply(*function), arity: arguments.len() as u16, length: 0 });
                arguments.iter().for_each(|argument| _ = self.build(argument, frame));
                self.cells[at].length = (self.cells.len() - at) as u16;
                at
            }
        }
    }

    /// Lays `term` out with new, ordinary variables for its local ones, so that it can match once more.
    pub fn build_anew(&mut self, term: &Term, frame: Frame) -> At {
        let at = self.build(term, frame);
        for cell in at..self.next(at) {
            if let Head::Variable(index) = self.cells[cell].head
                && let Unknown { sort, universal: true, .. } = self.variables[index as usize].unknown
            {
                self.cells[cell].head = Head::Link(self.variable(sort, false) as u32);
            }
        }
        at
    }

    pub fn remove(&mut self, item: usize) {
        self.trail.push(Undo::Place(item, std::mem::replace(&mut self.items[item].0, Place::Gone)));
    }

    /// Whether the item is a row or a message in transit of `subject`.
    pub fn holds(&self, item: usize, subject: Head) -> bool {
        matches!(self.items[item], (Place::Held | Place::Queued, at) if self.cells[at].head == subject)
    }

    pub fn tell(&mut self, note: Note, at: At) {
        if self.state.story.is_some() {
            self.notes.push((note, at));
        }
    }
}
