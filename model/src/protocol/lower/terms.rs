//! Values and patterns. In a pattern, a new name takes what stands there, and a known one must equal it.

use super::context::{CheckKind, Lowered, Lowering, Path, Symbol};
use super::declarations::number;
use crate::protocol::program::{ATTACKER, FALSE, Function, NONE, Op, SELF, Sort, TRUE, Term};
use crate::protocol::text::source::{Mistake, Span, code};
use crate::protocol::text::syntax::{Expr, Fact, Form, Name};
use crate::suggest::{is_slip, nearest, unknown};

/// How deep a term may nest, and how many parts it may have, once definitions are written out.
const MAX_DEPTH: usize = 48;
const MAX_PARTS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Value,
    Pattern,
    /// A pattern whose comparisons `ablate` may leave out.
    Checked,
    /// A pattern that may bring in no name.
    Closed,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Place<'s> {
    pub mode: Mode,
    pub sort: Sort,
    /// Whether it is inside something that its receiver cannot open.
    pub opaque: bool,
    pub depth: usize,
    /// Inside a definition: its parameters, their arguments, and where those stand.
    pub call: Option<(&'s [Name], &'s [Expr], &'s Place<'s>)>,
}

/// The new names of one pattern that have so far stood only where they cannot be read.
pub(super) type Unread = Vec<(Term, Span)>;

impl Lowering<'_> {
    pub(super) fn term(&mut self, path: &mut Path, expr: &Expr, mode: Mode, sort: Sort) -> Lowered<Term> {
        Ok(self.terms(path, std::slice::from_ref(expr), mode, sort)?.remove(0))
    }

    /// A value that must be of `sort`. Where it is not, the path is one of `mistyped`.
    pub(super) fn value_of(&mut self, path: &mut Path, expr: &Expr, sort: Sort) -> Lowered<Term> {
        self.term(path, expr, Mode::Value, sort).map(|term| self.narrowed(path, term, sort))
    }

    /// Goes on with the term confined to `sort`. If it has a value already, that is a test, which can fail.
    pub(super) fn narrowed(&mut self, path: &mut Path, term: Term, sort: Sort) -> Term {
        let Term::Variable(index) = term else { return term };
        let own = path.variables[index].sort;
        if index < self.first_new && own.and(sort) != own {
            let mut other = path.clone();
            let any = other.variable("_", sort);
            other.confine(&any, path.variables.len());
            other.names.retain(|_, named| named.variables().all(|index| index < self.first_new));
            other.ops.push(Op::Differ(term.clone(), any));
            self.mistyped.push(other);
        }
        path.variables[index].sort = own.and(sort);
        term
    }

    fn terms(&mut self, path: &mut Path, exprs: &[Expr], mode: Mode, sort: Sort) -> Lowered<Vec<Term>> {
        self.first_new = path.variables.len();
        let (place, mut unread) = (Place { mode, sort, opaque: false, depth: 0, call: None }, Vec::new());
        let terms = exprs.iter().map(|expr| self.lower(path, expr, place, &mut unread)).collect::<Lowered<_>>()?;
        match unread.first() {
            Some((_, span)) if !path.in_property => Err(span.mistake(format!(
                "`{}` is not known yet, and cannot be read out of a hash, a MAC or a key: receive it or look it up first",
                self.quote(*span)
            ))),
            _ => Ok(terms),
        }
    }

    pub(super) fn row(&mut self, path: &mut Path, fact: &Fact, mode: Mode) -> Lowered<Term> {
        let written = self.program.tables.iter().filter(|table| !table.waits).map(|table| table.name.as_str());
        let table = position(written, &fact.name, "no rule stores a row in")?;
        let holder = if self.is_shared(&fact.name.text) { Term::Constant(NONE) } else { Term::Variable(SELF) };
        self.fact(path, fact, mode, Function::Row(table), Some(holder))
    }

    pub(super) fn event(&mut self, path: &mut Path, fact: &Fact, mode: Mode) -> Lowered<Term> {
        let event = position(self.program.events.iter().map(String::as_str), &fact.name, "no rule raises the event")?;
        self.fact(path, fact, mode, Function::Event(event), None)
    }

    fn fact(
        &mut self,
        path: &mut Path,
        fact: &Fact,
        mode: Mode,
        head: Function,
        holder: Option<Term>,
    ) -> Lowered<Term> {
        let (Name { text, span }, given) = (&fact.name, fact.arguments.len());
        let (fields, first) = *self.arities.entry(head).or_insert((given, *span));
        if fields != given {
            let (file, line) = (&self.sources[first.file].name, first.line(self.sources));
            return Err(
                span.mistake(format!("the fields of `{text}` number {given} here, and {fields} at {file}:{line}"))
            );
        }
        let arguments = self.terms(path, &fact.arguments, mode, Sort::ANY)?;
        Ok(Term::Apply(head, holder.into_iter().chain(arguments).collect()))
    }

    pub(super) fn lower(&mut self, path: &mut Path, expr: &Expr, place: Place, unread: &mut Unread) -> Lowered<Term> {
        if place.depth > MAX_DEPTH {
            return Err(expr
                .span
                .mistake(format!("this nests more than {MAX_DEPTH} deep: does a definition use itself?")));
        }
        let place = Place { depth: place.depth + 1, ..place };
        if let (Form::Name(name), Some((parameters, arguments, outer))) = (&expr.form, place.call)
            && let Some(index) = parameters.iter().position(|parameter| parameter.text == *name)
        {
            return self.lower(path, &arguments[index], Place { call: outer.call, ..place }, unread);
        }
        let first_new = path.variables.len();
        let term = self.form(path, expr, place, unread)?;
        let parts = term.parts().len();
        self.spend(parts, path, expr.span)?;
        if parts > MAX_PARTS {
            return Err(expr.span.mistake(format!("written out, this has more than {MAX_PARTS} parts")));
        }
        if !path.sort_of(&term).meets(place.sort) {
            let wanted = self.describe(place.sort);
            return Err(expr
                .span
                .mistake(format!("`{}` is of the wrong type: {wanted} belongs here", self.quote(expr.span))));
        }
        let is_sealed = |function| !matches!(function, Function::Senc | Function::Aenc | Function::Sign);
        let is_compared = match (&expr.form, &term) {
            (_, Term::Constant(_) | Term::Number(_)) => false,
            (Form::Name(_), _) => term.variables().all(|index| index < first_new),
            (Form::Call(name, _), Term::Apply(function, _)) => {
                !function.is_transparent()
                    && is_sealed(*function)
                    && !matches!(self.symbols[&name.text], Symbol::Define(..))
            }
            _ => false,
        };
        if is_compared && place.mode == Mode::Checked && !place.opaque && self.omits(CheckKind::Comparison, expr.span) {
            return Ok(path.variable("_", place.sort));
        }
        Ok(term)
    }

    fn form(&mut self, path: &mut Path, expr: &Expr, place: Place, unread: &mut Unread) -> Lowered<Term> {
        let inner = Place { sort: Sort::ANY, ..place };
        Ok(match &expr.form {
            Form::Name(name) => self.named(path, &Name { text: name.clone(), span: expr.span }, place, unread)?,
            Form::Typed(name, of_type) => {
                // A definition may use one argument twice.
                let is_repeat = path.typed.contains(&expr.span);
                path.typed.push(expr.span);
                let is_global = matches!(self.symbols.get(&name.text), Some(Symbol::Value(_) | Symbol::Type(_)));
                if !is_repeat
                    && (is_global
                        || path.names.contains_key(&name.text)
                        || ["self", "now"].contains(&name.text.as_str()))
                {
                    let problem = format!(
                        "`{0}` is known already: to test its type, write `require {0} is {1}`",
                        name.text, of_type.text
                    );
                    return Err(expr.span.mistake(problem));
                }
                let sort = self.sort_named(of_type)?;
                let sort = if sort.meets(place.sort) { sort.and(place.sort) } else { sort };
                self.named(path, name, Place { sort, ..place }, unread)?
            }
            Form::Wildcard => self.wildcard(path, expr.span, place, unread)?,
            Form::Number(_) => self.counted(Term::Number(number(expr)?)),
            Form::Text(text) => {
                let (constants, text) = (&mut self.program.constants, format!("\"{text}\""));
                Term::Constant(constants.iter().position(|known| *known == text).unwrap_or_else(|| {
                    constants.push(text);
                    constants.len() - 1
                }))
            }
            Form::Tuple(parts) => Term::Apply(Function::Tuple, self.each(path, parts, inner, unread)?),
            Form::Call(name, arguments) => self.call(path, name, arguments, place, unread)?,
            Form::Optional(value, option) => match self.symbols.get(&option.text) {
                Some(Symbol::Value(Term::Constant(TRUE))) => self.lower(path, value, place, unread)?,
                Some(Symbol::Value(Term::Constant(FALSE))) => Term::Constant(NONE),
                _ => {
                    return Err(
                        self.no_such("option", option, |it| matches!(it, Symbol::Value(Term::Constant(TRUE | FALSE))))
                    );
                }
            },
            Form::Sum(first, rest) => {
                let operand = Place { mode: Mode::Value, sort: Sort::NUMBER, ..place };
                let mut sum =
                    self.lower(path, first, operand, unread).map(|term| self.narrowed(path, term, Sort::NUMBER))?;
                for (subtract, next) in rest {
                    let right =
                        self.lower(path, next, operand, unread).map(|term| self.narrowed(path, term, Sort::NUMBER))?;
                    let result = path.variable(&self.quote(expr.span), Sort::NUMBER);
                    path.ops.push(Op::Sum { result: result.clone(), left: sum, right, subtract: *subtract });
                    sum = result;
                }
                sum
            }
        })
    }

    pub(super) fn each(
        &mut self,
        path: &mut Path,
        exprs: &[Expr],
        place: Place,
        unread: &mut Unread,
    ) -> Lowered<Vec<Term>> {
        exprs.iter().map(|expr| self.lower(path, expr, place, unread)).collect()
    }

    fn counted(&mut self, term: Term) -> Term {
        if let Term::Number(number) = term {
            self.numbers.insert(number);
        }
        term
    }

    fn wildcard(&mut self, path: &mut Path, span: Span, place: Place, unread: &mut Unread) -> Lowered<Term> {
        if place.mode == Mode::Value {
            return Err(span.mistake("a value belongs here: to match a pattern, write `VALUE is PATTERN`"));
        }
        let variable = path.variable("_", place.sort);
        unread.extend(place.opaque.then(|| (variable.clone(), span)));
        Ok(variable)
    }

    fn named(&mut self, path: &mut Path, name: &Name, place: Place, unread: &mut Unread) -> Lowered<Term> {
        let Name { text, span } = name;
        if let Some(known) = path.names.get(text).filter(|_| place.call.is_none()) {
            unread.retain(|(variable, _)| place.opaque || variable != known);
            return Ok(known.clone());
        }
        match (text.as_str(), self.symbols.get(text)) {
            ("self" | "now", _) if path.in_property => {
                Err(span.mistake(format!("a property has no `{text}`: make it a field of the event")))
            }
            ("self", _) => Ok(Term::Variable(SELF)),
            ("now", _) => Ok(path.now.clone().unwrap_or_else(|| {
                let now = path.variable("now", Sort::NUMBER);
                path.ops.push(Op::Now(now.clone()));
                path.now.insert(now).clone()
            })),
            (_, Some(Symbol::Value(value))) => Ok(self.counted(value.clone())),
            (_, Some(Symbol::Type(sort))) => self.wildcard(path, *span, Place { sort: *sort, ..place }, unread),
            _ if matches!(place.mode, Mode::Pattern | Mode::Checked) && place.call.is_none() => {
                self.check_spelling(name)?;
                let variable = path.bind(text, place.sort);
                unread.extend(place.opaque.then(|| (variable.clone(), *span)));
                Ok(variable)
            }
            (_, Some(Symbol::Message(..) | Symbol::Key(..) | Symbol::Define(..))) => {
                Err(span.mistake(format!("`{text}` needs its brackets: write `{text}(…)`")))
            }
            _ => Err(self.unbound(path, name, place)),
        }
    }

    /// A new name matches anything. One that is never used again, and is a slip away from a constant, was meant as that.
    fn check_spelling(&self, name: &Name) -> Lowered<()> {
        let Name { text, span } = name;
        let is_constant = |symbol: &Symbol| matches!(symbol, Symbol::Value(Term::Constant(it)) if *it > ATTACKER);
        let meant = self.symbols.iter().find(|(known, symbol)| is_constant(symbol) && is_slip(text, known));
        let Some((meant, _)) = meant else { return Ok(()) };
        let uses = |source: &str| {
            let words = source
                .lines()
                .flat_map(|line| code(line).split(|it: char| !it.is_alphanumeric() && !"-_".contains(it)));
            words.filter(|word| word == text).count()
        };
        let is_around = |outer: &Span| outer.file == span.file && (outer.start..outer.end).contains(&span.start);
        let uses = match self.outline.properties.iter().map(|property| property.span).find(is_around) {
            Some(property) => uses(&property.quote(self.sources)),
            None => self.sources.iter().map(|source| uses(&source.text)).sum(),
        };
        if uses > 1 {
            return Ok(());
        }
        Err(span.mistake(format!(
            "`{text}` is a new name, so it matches anything: did you mean `{meant}`? If not, write `_`"
        )))
    }

    fn unbound(&self, path: &Path, name: &Name, place: Place) -> Mistake {
        let is_declared = |symbol: &Symbol| matches!(symbol, Symbol::Value(value) if *value != Term::Constant(NONE));
        let values = self.symbols.iter().filter(|(_, symbol)| is_declared(symbol)).map(|(name, _)| name);
        let own = path.names.keys().filter(|_| place.call.is_none());
        let advice = match nearest(&name.text, values.chain(own).map(String::as_str)) {
            _ if name.text.split_once('-').is_some_and(|(left, _)| left == "now" || path.names.contains_key(left)) => {
                "to subtract, put spaces around `-`".into()
            }
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if place.call.is_some() => "make it a parameter of the definition".into(),
            None if place.mode == Mode::Closed => "write `_` for any value".into(),
            None if path.in_property => "name it in one of the property's events".into(),
            None => "receive it, look it up, make it with `fresh`, or declare it with `const`".into(),
        };
        name.span.mistake(format!("`{}` has no value here: {advice}", name.text))
    }

    fn describe(&self, sort: Sort) -> String {
        let is_it = |symbol: &Symbol| matches!(symbol, Symbol::Type(own) if *own == sort || own.or_none() == sort);
        let name = self.symbols.iter().find(|(_, symbol)| is_it(symbol)).map(|(name, _)| name);
        name.map_or("another value".into(), |name| format!("a value of type {name}"))
    }
}

fn position<'n>(known: impl Iterator<Item = &'n str> + Clone, name: &Name, missing: &str) -> Lowered<u16> {
    let found = known.clone().position(|known| known == name.text).map(|index| index as u16);
    found.ok_or_else(|| name.span.mistake(format!("{missing} {}", unknown(&name.text, known))))
}
