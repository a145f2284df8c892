//! A protocol as the engine and the export take it: straight-line steps over terms, with every name looked up.

use std::collections::BTreeMap;

use super::text::source::Span;

/// A set of agents or other constants, by their numbers.
pub(crate) type Constants = u64;

pub(crate) const NONE: usize = 0;
pub(crate) const TRUE: usize = 1;
pub(crate) const FALSE: usize = 2;
/// The sender of what the attacker sends under no name.
pub(crate) const ATTACKER: usize = 3;
/// The variable `self`, in every step.
pub(crate) const SELF: usize = 0;
/// `sk`, among the long-term keys.
pub(crate) const PRIVATE_KEY: Function = Function::Key(0);

pub(crate) fn members(set: Constants) -> impl Iterator<Item = usize> {
    let without_lowest = |rest: &Constants| Some(rest & rest.wrapping_sub(1));
    let rests = std::iter::successors(Some(set), without_lowest).take_while(|rest| *rest != 0);
    rests.map(|rest| rest.trailing_zeros() as usize)
}

/// The values that a variable may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Sort {
    pub constants: Constants,
    /// A bit for numbers, one for whatever has no type, and one for each type of fresh values.
    pub kinds: u32,
}

impl Sort {
    pub const ANY: Self = Self { constants: !0, kinds: !0 };
    pub const NUMBER: Self = Self { constants: 0, kinds: 1 };
    pub const UNTYPED: Self = Self { constants: 0, kinds: 2 };
    pub const NONCE: Self = Self::fresh(0);
    pub const MAX_FRESH_TYPES: usize = 30;

    pub const fn fresh(index: usize) -> Self {
        Self { constants: 0, kinds: 4 << index }
    }

    pub fn among(constants: Constants) -> Self {
        Self { constants, kinds: 0 }
    }

    pub fn of_constant(constant: usize) -> Self {
        if constant < Constants::BITS as usize { Self::among(1 << constant) } else { Self::UNTYPED }
    }

    pub fn and(self, other: Self) -> Self {
        Self { constants: self.constants & other.constants, kinds: self.kinds & other.kinds }
    }

    pub fn or_none(self) -> Self {
        Self { constants: self.constants | 1 << NONE, ..self }
    }

    pub fn is_empty(self) -> bool {
        self == Self::among(0)
    }

    pub fn meets(self, other: Self) -> bool {
        !self.and(other).is_empty()
    }

    /// Whether it has only constants and numbers, all of which are public.
    pub fn is_finite(self) -> bool {
        self.kinds & !Self::NUMBER.kinds == 0
    }

    /// Its type of fresh values, if it has just one.
    pub fn fresh_type(self) -> Option<usize> {
        (self.kinds.count_ones() == 1).then(|| (self.kinds.trailing_zeros() as usize).checked_sub(2)).flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Function {
    Tuple,
    Message(u16),
    Hash,
    /// This and the next three have the key first.
    Mac,
    Senc,
    Aenc,
    /// Its key is the public one, so that a pattern can verify it. Making it takes the private one.
    Sign,
    Pub,
    /// The secret of two public shares. Making it takes the private half of one.
    Dh,
    /// A long-term key of the agents that it names.
    Key(u16),
    /// The long-term key of two agents, in either order.
    Shared,
    /// A row, whose first field is the agent that holds it.
    Row(u16),
    Event(u16),
    /// A message in transit: sender, receiver, connection, whether it is an answer, and the message.
    Wire(u16),
    /// Known to the attacker once it has taken the agent over.
    Owned,
}

impl Function {
    /// Whether anyone can put it together and take it apart.
    pub fn is_transparent(self) -> bool {
        matches!(self, Self::Tuple | Self::Message(_) | Self::Row(_) | Self::Event(_) | Self::Wire(_))
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Dh | Self::Shared)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Variable(usize),
    Constant(usize),
    Number(i32),
    Apply(Function, Vec<Term>),
}

impl Term {
    /// This term and every term in it, outermost first.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = if let Self::Apply(_, arguments) = self { arguments.as_slice() } else { &[] };
        [self].into_iter().chain(inner.iter().flat_map(Self::parts)).collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.parts().into_iter().filter_map(|part| if let Self::Variable(index) = part { Some(*index) } else { None })
    }

    pub fn sort(&self, variables: &[Variable]) -> Sort {
        match self {
            Self::Variable(index) => variables[*index].sort,
            Self::Constant(constant) => Sort::of_constant(*constant),
            Self::Number(_) => Sort::NUMBER,
            Self::Apply(..) => Sort::UNTYPED,
        }
    }

    pub fn function(&self) -> Option<Function> {
        if let Self::Apply(function, _) = self { Some(*function) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub sort: Sort,
    /// Whether it belongs to one pattern that must not match, or may match many times.
    pub local: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    /// The attacker picks a parameter.
    Choose(Term),
    /// The variable becomes a new value, of this origin.
    Fresh(Term, usize),
    Now(Term),
    Sum {
        result: Term,
        left: Term,
        right: Term,
        subtract: bool,
    },
    Equal(Term, Term),
    Differ(Term, Term),
    /// Whether the first is less than the second must be as given.
    Less(Term, Term, bool),
    Honest(Term, bool),
    Read(Term),
    Absent(Term),
    Take(Term),
    Store(Term),
    Remove(Term),
    /// A [`Function::Wire`], and whether its sender must be who it says.
    Receive(Term, bool),
    /// A [`Function::Wire`]. An answer on no connection is an ordinary message.
    Send(Term),
    Leak(Term),
    Event(Term),
    /// The agent loses its rows, but for those that are durable.
    Restart,
    /// The attacker takes the agent over.
    Compromise,
}

macro_rules! terms_of {
    ($op:expr) => {
        match $op {
            Op::Restart | Op::Compromise => Vec::new(),
            Op::Sum { result, left, right, .. } => vec![result, left, right],
            Op::Equal(a, b) | Op::Differ(a, b) | Op::Less(a, b, _) => vec![a, b],
            Op::Choose(a) | Op::Fresh(a, _) | Op::Now(a) | Op::Honest(a, _) | Op::Read(a) | Op::Absent(a) => vec![a],
            Op::Take(a) | Op::Store(a) | Op::Remove(a) | Op::Receive(a, _) | Op::Send(a) => vec![a],
            Op::Leak(a) | Op::Event(a) => vec![a],
        }
    };
}

impl Op {
    pub fn terms(&self) -> Vec<&Term> {
        terms_of!(self)
    }

    pub fn terms_mut(&mut self) -> Vec<&mut Term> {
        terms_of!(self)
    }

    /// The table, event or channel that it is about.
    pub fn subject(&self) -> Option<Function> {
        self.terms().first().and_then(|term| term.function())
    }
}

/// One way through a rule, from its start or a `recv` to its end or the next `recv`. It happens at once.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub stage: usize,
    /// The agents that take it.
    pub agents: Constants,
    /// The table of the rules that wait for it, unless it begins its rule.
    pub resumes: Option<u16>,
    pub variables: Vec<Variable>,
    pub ops: Vec<Op>,
}

/// Where steps begin: at the start of a rule, or at a later `recv`.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub rule: usize,
    pub span: Span,
    pub begins_rule: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// `Role.rule`.
    pub name: String,
    /// How often it may begin.
    pub runs: u8,
    /// Whether it is a restart or a compromise, which nobody wrote.
    pub is_mishap: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Network,
    Tls,
    Pipe,
    Redirect,
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub name: String,
    pub durable: bool,
    /// Whether its rows are rules that wait for a message.
    pub waits: bool,
}

/// What the search looks for: some events, under some conditions, without some others.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    pub variables: Vec<Variable>,
    pub events: Vec<Term>,
    pub conditions: Vec<Op>,
    /// What the attacker must know as well.
    pub secret: Option<Term>,
    /// The events of which an agreement wants one before.
    pub after: Vec<Term>,
    pub unless: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Secret,
    Agreement { injective: bool },
    Invariant,
    Witness,
}

#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub name: String,
    /// Its description, or else its text.
    pub rule: String,
    pub kind: Kind,
    /// Whether the events must come in the order given.
    pub ordered: bool,
    /// One for each way in which its condition can hold.
    pub queries: Vec<Query>,
    /// Whether the file expects it to hold, if it says.
    pub expected: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub constants: Vec<String>,
    pub agents: Constants,
    /// The agents that are the attacker's from the start.
    pub compromised: Constants,
    pub compromisable: Constants,
    pub fresh_types: Vec<String>,
    /// The name and sort of each kind of fresh value.
    pub origins: Vec<(String, Sort)>,
    pub messages: Vec<String>,
    pub keys: Vec<String>,
    pub channels: Vec<(String, Medium)>,
    pub tables: Vec<Table>,
    pub events: Vec<String>,
    pub rules: Vec<Rule>,
    pub stages: Vec<Stage>,
    /// One for each honest agent, taken before all else.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    pub properties: Vec<Property>,
    /// The value of each option, as text.
    pub options: BTreeMap<String, String>,
    /// The bounds that matter to this protocol.
    pub bounds: BTreeMap<String, u8>,
    /// The bounds that are set below what the protocol's numbers call for.
    pub tight: Vec<String>,
}

impl Program {
    pub fn bound(&self, name: &str) -> i32 {
        self.bounds.get(name).copied().unwrap_or(0).into()
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.setup.iter().chain(&self.steps).flat_map(|step| &step.ops)
    }

    pub fn rule_of(&self, step: &Step) -> &Rule {
        &self.rules[self.stages[step.stage].rule]
    }

    /// The kind of channel that a [`Function::Wire`] is on.
    pub fn medium(&self, function: Option<Function>) -> Option<Medium> {
        if let Some(Function::Wire(channel)) = function { Some(self.channels[usize::from(channel)].1) } else { None }
    }

    pub fn name_of(&self, function: Function) -> &str {
        match function {
            Function::Tuple => "",
            Function::Message(index) => &self.messages[usize::from(index)],
            Function::Hash => "hash",
            Function::Mac => "mac",
            Function::Senc => "senc",
            Function::Aenc => "aenc",
            Function::Sign => "signed",
            Function::Pub => "pub",
            Function::Dh => "dh",
            Function::Key(index) => &self.keys[usize::from(index)],
            Function::Shared => "shared",
            Function::Row(index) => &self.tables[usize::from(index)].name,
            Function::Event(index) => &self.events[usize::from(index)],
            Function::Wire(index) => &self.channels[usize::from(index)].0,
            Function::Owned => "owned",
        }
    }
}
