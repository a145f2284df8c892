//! What is known while a protocol is lowered: its names, and the path through a rule so far.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::program::{Function, Op, Program, Sort, Term, Variable};
use crate::protocol::text::outline::Outline;
use crate::protocol::text::source::{Mistake, Source, Span};
use crate::protocol::text::syntax::{Expr, Name};
use crate::suggest::unknown;

pub(super) type Lowered<T> = Result<T, Mistake>;

/// The most terms and statements in a protocol, once definitions and branches are written out.
const MAX_WORK: usize = 200_000;
/// The most variables and statements on one path through a rule.
const MAX_PATH: usize = 400;

/// Something that a rule tests, which `ablate` can leave out.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub kind: CheckKind,
    pub span: Span,
    pub rule: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckKind {
    Require,
    /// That `take` uses its row up.
    Take,
    Remove,
    /// That a part of a pattern is a value already known.
    Comparison,
}

#[derive(Clone)]
pub(super) enum Symbol<'a> {
    Value(Term),
    Type(Sort),
    /// Each field's sort, and whether it is optional.
    Message(u16, Vec<(Sort, bool)>),
    Key(u16, usize),
    Define(&'a [Name], &'a Expr),
    Channel(u16),
    /// A function or a word of the language.
    BuiltIn,
}

pub(super) struct Lowering<'a> {
    pub outline: &'a Outline,
    pub sources: &'a [Source],
    pub program: Program,
    pub symbols: BTreeMap<String, Symbol<'a>>,
    /// How many fields each table and event has, and where that was first seen.
    pub arities: BTreeMap<Function, (usize, Span)>,
    /// The numbers that rules and properties use.
    pub numbers: BTreeSet<i32>,
    pub checks: Vec<Check>,
    /// The rule being lowered.
    pub rule: String,
    /// The paths on which a value in the current statement or test is not of the type that its use needs.
    pub mistyped: Vec<Path>,
    /// The first variable that the current pattern has brought in.
    pub first_new: usize,
    omit: Option<Span>,
    work: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(outline: &'a Outline, sources: &'a [Source], omit: Option<Span>) -> Self {
        let (program, symbols, arities, numbers, checks, rule, mistyped) = Default::default();
        Self {
            outline,
            sources,
            program,
            symbols,
            arities,
            numbers,
            checks,
            rule,
            mistyped,
            first_new: 0,
            omit,
            work: 0,
        }
    }

    /// Notes a check, and says whether it is the one to leave out.
    pub fn omits(&mut self, kind: CheckKind, span: Span) -> bool {
        if !self.checks.iter().any(|check| check.span == span) {
            self.checks.push(Check { kind, span, rule: self.rule.clone() });
        }
        self.omit == Some(span)
    }

    pub fn spend(&mut self, work: usize, path: &Path, span: Span) -> Lowered<()> {
        self.work += work;
        if self.work > MAX_WORK {
            Err(span.mistake(format!("written out, the protocol has more than {MAX_WORK} terms: make it smaller")))
        } else if path.variables.len().max(path.ops.len()) > MAX_PATH {
            Err(span.mistake(format!("this has more than {MAX_PATH} values or statements: split it")))
        } else {
            Ok(())
        }
    }

    /// The mistake of naming no `what`, where `fits` tells the names that would do.
    pub fn no_such(&self, what: &str, name: &Name, fits: impl Fn(&Symbol) -> bool) -> Mistake {
        let known = self.symbols.iter().filter(|(_, symbol)| fits(symbol)).map(|(name, _)| name.as_str());
        name.span.mistake(format!("there is no {what} {}", unknown(&name.text, known)))
    }

    pub fn sort_named(&self, name: &Name) -> Lowered<Sort> {
        match self.symbols.get(&name.text) {
            Some(Symbol::Type(sort)) => Ok(*sort),
            _ => Err(self.no_such("type", name, |symbol| matches!(symbol, Symbol::Type(_)))),
        }
    }

    pub fn any_agent(&self) -> Sort {
        Sort::among(self.program.agents)
    }

    pub fn quote(&self, span: Span) -> String {
        mcpassay_reports::text::shortened(&span.quote(self.sources), 60)
    }
}

/// The other end of an exchange.
#[derive(Clone)]
pub(super) struct Peer {
    pub channel: u16,
    pub agent: Term,
    pub connection: Term,
}

/// One way through a rule or a property, as far as it has been lowered.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub variables: Vec<Variable>,
    pub names: BTreeMap<String, Term>,
    /// Those of the current step.
    pub ops: Vec<Op>,
    pub stage: usize,
    pub resumes: Option<u16>,
    pub now: Option<Term>,
    /// Whom `reply` answers.
    pub asker: Option<Peer>,
    /// Whose answer `recv reply` waits for.
    pub asked: Option<Peer>,
    /// Where names were given types.
    pub typed: Vec<Span>,
    pub in_property: bool,
}

impl Path {
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        self.variables.push(Variable { name: name.into(), sort, local: false });
        Term::Variable(self.variables.len() - 1)
    }

    pub fn bind(&mut self, name: &str, sort: Sort) -> Term {
        let variable = self.variable(name, sort);
        self.names.insert(name.into(), variable.clone());
        variable
    }

    pub fn sort_of(&self, term: &Term) -> Sort {
        term.sort(&self.variables)
    }

    /// Confines to `pattern` the variables that it brought in, which are those from `first` on.
    pub fn confine(&mut self, pattern: &Term, first: usize) {
        let is_computed = |term: &Term| {
            self.ops.iter().any(|op| matches!(op, Op::Now(result) | Op::Sum { result, .. } if result == term))
        };
        let own: Vec<_> =
            pattern.variables().filter(|index| *index >= first && !is_computed(&Term::Variable(*index))).collect();
        self.names.retain(|_, term| !matches!(term, Term::Variable(index) if own.contains(index)));
        own.into_iter().for_each(|index| self.variables[index].local = true);
    }

    /// Whether the current step has done something that a later refusal does not undo.
    pub fn has_acted(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Store(_) | Op::Remove(_) | Op::Send(_) | Op::Leak(_) | Op::Event(_)))
    }
}
