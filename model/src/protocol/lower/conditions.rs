//! Conditions. Each way in which one can come out is a path of its own.

use super::context::{CheckKind, Lowered, Lowering, Path};
use super::declarations::BOOL;
use super::terms::Mode;
use crate::protocol::program::{Op, Sort, TRUE, Term};
use crate::protocol::text::source::Span;
use crate::protocol::text::syntax::{Condition, Expr, Logic};

/// The most ways through one rule or property.
const MAX_PATHS: usize = 256;

/// The paths on which a test holds, and those on which it does not.
#[derive(Default)]
pub(super) struct Split {
    pub holds: Vec<Path>,
    pub fails: Vec<Path>,
}

impl Split {
    fn always(path: Path, holds: bool) -> Self {
        let split = Self { holds: vec![path], fails: Vec::new() };
        if holds { split } else { split.negated() }
    }

    fn on(path: Path, holds: Op, fails: Op) -> Self {
        let mut split = Self { holds: vec![path.clone()], fails: vec![path] };
        split.holds[0].ops.push(holds);
        split.fails[0].ops.push(fails);
        split
    }

    /// On whether `pattern` matches, whose own variables are those from `first` on.
    pub fn on_match(path: Path, pattern: &Term, first: usize, holds: Op, fails: Op) -> Self {
        let mut split = Self::on(path, holds, fails);
        split.fails[0].confine(pattern, first);
        split
    }

    fn negated(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

pub(super) fn limit_paths(count: usize, span: Span) -> Lowered<()> {
    if count > MAX_PATHS {
        return Err(span.mistake(format!("there are more than {MAX_PATHS} ways through this: split it")));
    }
    Ok(())
}

impl Lowering<'_> {
    pub(super) fn condition(&mut self, mut path: Path, condition: &Condition, mode: Mode) -> Lowered<Split> {
        self.spend(1 + path.ops.len(), &path, condition.span)?;
        let is_whole = !matches!(condition.form, Logic::All(_));
        if mode == Mode::Checked && is_whole && self.omits(CheckKind::Require, condition.span) {
            return Ok(Split::always(path, true));
        }
        let unchecked = if mode == Mode::Checked { Mode::Pattern } else { mode };
        let mut split = match &condition.form {
            Logic::All(parts) => self.all(path, parts, mode, false)?,
            Logic::Any(parts) => self.all(path, parts, unchecked, true)?.negated(),
            Logic::Not(inner) => self.condition(path, inner, Mode::Closed)?.negated(),
            Logic::Equal(left, right) => {
                let left = self.term(&mut path, left, Mode::Value, Sort::ANY)?;
                let right = self.term(&mut path, right, Mode::Value, Sort::ANY)?;
                equality(path, left, right)
            }
            Logic::True(value) => {
                let value = self.term(&mut path, value, Mode::Value, BOOL)?;
                equality(path, value, Term::Constant(TRUE))
            }
            Logic::Less(left, right, wanted) => {
                match (self.value_of(&mut path, left, Sort::NUMBER)?, self.value_of(&mut path, right, Sort::NUMBER)?) {
                    (Term::Number(left), Term::Number(right)) => Split::always(path, (left < right) == *wanted),
                    (a, b) => Split::on(path, Op::Less(a.clone(), b.clone(), *wanted), Op::Less(a, b, !wanted)),
                }
            }
            Logic::Honest(agent) => {
                let agent = self.term(&mut path, agent, Mode::Value, self.any_agent())?;
                Split::on(path, Op::Honest(agent.clone(), true), Op::Honest(agent, false))
            }
            Logic::Is(value, pattern) => self.matches(path, value, pattern, mode)?,
            Logic::Row(fact) if path.in_property => {
                return Err(fact.name.span.mistake("`where` compares values: put events before it, or after `unless`"));
            }
            Logic::Row(fact) => {
                let first = path.variables.len();
                let row = self.row(&mut path, fact, mode)?;
                Split::on_match(path, &row, first, Op::Read(row.clone()), Op::Absent(row.clone()))
            }
        };
        split.fails.append(&mut self.mistyped);
        Ok(split)
    }

    /// Whether every one of `parts` holds, or, if `negate`, whether none does. Each is tested only if it matters.
    fn all(&mut self, path: Path, parts: &[Condition], mode: Mode, negate: bool) -> Lowered<Split> {
        let mut all = Split::always(path, true);
        for part in parts {
            for path in std::mem::take(&mut all.holds) {
                let split = self.condition(path, part, mode)?;
                let split = if negate { split.negated() } else { split };
                all.holds.extend(split.holds);
                all.fails.extend(split.fails);
                limit_paths(all.holds.len() + all.fails.len(), part.span)?;
            }
        }
        Ok(all)
    }

    pub(super) fn matches(&mut self, mut path: Path, value: &Expr, pattern: &Expr, mode: Mode) -> Lowered<Split> {
        let value = self.term(&mut path, value, Mode::Value, Sort::ANY)?;
        let first = path.variables.len();
        let pattern = self.term(&mut path, pattern, mode, Sort::ANY)?;
        let (holds, fails) = (Op::Equal(value.clone(), pattern.clone()), Op::Differ(value, pattern.clone()));
        Ok(Split::on_match(path, &pattern, first, holds, fails))
    }
}

/// Options are decided here, so that a branch that is switched off costs nothing.
fn equality(path: Path, left: Term, right: Term) -> Split {
    if [&left, &right].iter().all(|term| matches!(term, Term::Constant(_) | Term::Number(_))) {
        return Split::always(path, left == right);
    }
    Split::on(path, Op::Equal(left.clone(), right.clone()), Op::Differ(left, right))
}
