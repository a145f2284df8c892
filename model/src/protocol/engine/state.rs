//! A state: terms laid flat, each in its place.

use std::hash::{Hash, Hasher};

use crate::protocol::program::{Constants, Function, Sort};

/// How much the attacker knew at some time. What it knows at one level, it knows at every higher one.
pub(crate) type Level = u16;
/// The level of a variable that the attacker has not had to supply.
pub(super) const UNSUPPLIED: Level = Level::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Head {
    Variable(u32),
    /// A fresh value.
    Name {
        origin: u16,
        id: u16,
    },
    Constant(u32),
    Number(i32),
    Apply(Function),
    /// Another term, by its position. No state holds one.
    Link(u32),
}

/// One node of a term. Its arguments follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub head: Head,
    pub arity: u16,
    /// The cells of the whole term.
    pub length: u16,
}

impl Cell {
    pub fn leaf(head: Head) -> Self {
        Self { head, arity: 0, length: 1 }
    }

    /// A number that differs for cells that differ.
    pub fn code(self) -> u64 {
        let indexed = |tag: u64, index: u16| (tag, u32::from(index));
        let (tag, value) = match self.head {
            Head::Variable(index) | Head::Link(index) => (0, index),
            Head::Name { origin, id } => (1, u32::from(origin) << 16 | u32::from(id)),
            Head::Constant(index) => (2, index),
            Head::Number(number) => (3, number.cast_unsigned()),
            Head::Apply(Function::Message(index)) => indexed(4, index),
            Head::Apply(Function::Key(index)) => indexed(5, index),
            Head::Apply(Function::Row(index)) => indexed(6, index),
            Head::Apply(Function::Event(index)) => indexed(7, index),
            Head::Apply(Function::Wire(index)) => indexed(8, index),
            Head::Apply(Function::Tuple) => (9, 0),
            Head::Apply(Function::Hash) => (9, 1),
            Head::Apply(Function::Mac) => (9, 2),
            Head::Apply(Function::Senc) => (9, 3),
            Head::Apply(Function::Aenc) => (9, 4),
            Head::Apply(Function::Sign) => (9, 5),
            Head::Apply(Function::Pub) => (9, 6),
            Head::Apply(Function::Dh) => (9, 7),
            Head::Apply(Function::Shared) => (9, 8),
            Head::Apply(Function::Owned) => (9, 9),
        };
        tag << 48 | u64::from(self.arity) << 32 | u64::from(value)
    }
}

/// The positions of the arguments of the term at `at`.
pub(super) fn arguments(cells: &[Cell], at: usize) -> impl Iterator<Item = usize> {
    (0..cells[at].arity).scan(at + 1, |next, _| Some(std::mem::replace(next, *next + usize::from(cells[*next].length))))
}

/// What a term is to its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    /// A row, or a message in transit.
    Held,
    /// A message in a pipe. Those of one pipe keep their order.
    Queued,
    /// An event that the property may need later.
    Logged,
    /// What the attacker knows from this level on.
    Known(Level),
    /// A pair of terms that must stay unequal.
    Unequal,
    /// An event of the current step that is not kept.
    Passing,
    Gone,
}

/// A value that is not yet decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Unknown {
    pub sort: Sort,
    /// The attacker must be able to derive it from what it knew at this level.
    pub level: Level,
    /// Whether it stands for every value, in a pair that must stay unequal.
    pub universal: bool,
}

/// What a line of a trace says. Each has a term, and is about the agent of the last [`Note::Step`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Note {
    /// The term is the agent.
    Step(usize),
    Time,
    /// The term is a wire, which an honest agent sent.
    Delivered,
    Injected,
    Sent,
    Refused,
    Leaked,
    Raised,
    Derived,
}

/// How a state was reached. It is no part of the state's identity.
#[derive(Clone, Debug, Default)]
pub(super) struct Story {
    pub notes: Vec<Note>,
    pub cells: Vec<Cell>,
    /// The unknowns after the state's own, which only the story has.
    pub unknowns: Vec<Unknown>,
    pub names: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Counts {
    pub compromised: Constants,
    pub clock: u8,
    pub names: u16,
    /// Whether a step that needs something of another has been taken.
    pub under_way: bool,
    /// Whether the last step reached the goal.
    pub reached: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// The terms, one after another, and the place of each.
    pub(super) cells: Vec<Cell>,
    pub(super) places: Vec<Place>,
    pub(super) unknowns: Vec<Unknown>,
    /// How often each rule has begun.
    pub(super) runs: Vec<u8>,
    pub(super) counts: Counts,
    pub(super) story: Option<Box<Story>>,
}

impl State {
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.cells) + size_of_val(&*self.places) + size_of_val(&*self.unknowns)
    }
}

/// The position of each term among `cells`.
pub(super) fn terms(cells: &[Cell]) -> impl Iterator<Item = usize> {
    let next = |at: &usize| cells.get(*at).map(|cell| at + usize::from(cell.length));
    std::iter::successors(Some(0), next).take_while(|at| *at < cells.len())
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        (self.counts, &self.runs, &self.places) == (other.counts, &other.runs, &other.places)
            && (&self.cells, &self.unknowns) == (&other.cells, &other.unknowns)
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.counts, &self.runs, &self.places, &self.unknowns).hash(hasher);
        self.cells.iter().for_each(|cell| hasher.write_u64(cell.code()));
    }
}
