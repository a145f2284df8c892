//! What each check, and each field under a signature, MAC, hash or encryption, is for.

use std::sync::Arc;

use mcpassay_reports::text::shortened;
use mcpassay_reports::{Shard, Verdict};

use super::engine::plan::Reductions;
use super::judge::{Checked, judge_with};
use super::lower::{Check, CheckKind};
use super::program::{Function, NONE, Op, PRIVATE_KEY, Program, Step, Term};
use super::reading::Protocol;
use crate::supervise::Budget;

/// A protocol, and what falls without each of its parts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ablated {
    /// The whole protocol.
    pub whole: Checked,
    /// Each part, and the judgements without it of the properties that the whole protocol has.
    pub parts: Vec<(String, Checked)>,
}

/// Takes the parts of `protocol` away one at a time: all of them, or those that are dealt to `shard`.
pub fn ablate(protocol: &Protocol, properties: &[String], shard: Option<Shard>, budget: &Budget) -> Ablated {
    let reductions = Reductions::all(budget.reductions);
    let whole = judge_with(protocol, properties, budget, reductions);
    let held = whole.with_verdict(Verdict::Pass);
    let dealt = (0..).zip(weakenings(protocol)).filter(|(index, _)| shard.is_none_or(|shard| shard.takes(*index)));
    let parts = dealt.map(|(_, (removed, part))| (removed, judge_with(&part, &held, budget, reductions))).collect();
    Ablated { whole, parts }
}

/// Every protocol that is this one less one check or one covered field, each with what it lacks.
pub fn weakenings(protocol: &Protocol) -> impl Iterator<Item = (String, Protocol)> {
    let without_check = |check: &Check| {
        let (sources, outline) = (Arc::clone(&protocol.sources), Arc::clone(&protocol.outline));
        // A check that also gives a name its value cannot be left out.
        let weaker = Protocol::lowered(protocol.name.clone(), sources, outline, Some(check.span)).ok()?;
        let text = shortened(&check.span.quote(&protocol.sources), 60);
        let change = match check.kind {
            CheckKind::Require => format!("does not require `{text}`"),
            CheckKind::Take => format!("keeps the row of `{text}`"),
            CheckKind::Remove => format!("does not `{text}`"),
            CheckKind::Comparison => format!("does not compare `{text}`"),
        };
        Some((format!("{} {change} ({})", check.rule, protocol.place(check.span)), weaker))
    };
    let without_field = |(format, field, removed): (Format, usize, String)| {
        let mut program = Program::clone(&protocol.program);
        let ops = program.setup.iter_mut().chain(&mut program.steps).flat_map(|step| &mut step.ops);
        let queries = program.properties.iter_mut().flat_map(|property| &mut property.queries);
        let in_queries = queries.flat_map(|query| {
            let conditions = query.conditions.iter_mut().flat_map(Op::terms_mut);
            query
                .events
                .iter_mut()
                .chain(&mut query.secret)
                .chain(&mut query.after)
                .chain(&mut query.unless)
                .chain(conditions)
        });
        ops.flat_map(Op::terms_mut).chain(in_queries).for_each(|term| format.uncover(term, field));
        (removed, Protocol { program: Arc::new(program), ..protocol.clone() })
    };
    let all = protocol
        .checks
        .iter()
        .filter_map(without_check)
        .chain(covered(&protocol.program).into_iter().map(without_field));
    let mut names = Vec::new();
    all.map(move |(removed, weaker)| {
        names.push(removed.clone());
        let namesakes = names.iter().filter(|name| **name == removed).count();
        let removed = if namesakes > 1 { format!("{removed}, no. {namesakes}") } else { removed };
        let name = format!("{}, where {removed}", weaker.name);
        (removed, Protocol { name, ..weaker })
    })
}

/// The terms that makers and checkers must agree on: those of one function and length, around the same message or label.
#[derive(Clone, PartialEq)]
struct Format {
    function: Function,
    message: Option<Function>,
    fields: usize,
    label: Option<Term>,
}

impl Format {
    /// The format of `term`, and the fields that it covers.
    fn of<'t>(term: &'t Term, is_label: &impl Fn(&Term) -> bool) -> Option<(Self, &'t [Term])> {
        let (function, fields) = match term {
            Term::Apply(Function::Hash, fields) => (Function::Hash, &fields[..]),
            Term::Apply(seal @ (Function::Mac | Function::Senc | Function::Aenc | Function::Sign), all) => {
                (*seal, &all[1..])
            }
            _ => return None,
        };
        let (message, fields) = match fields {
            [Term::Apply(message, fields)] if message.is_transparent() => (Some(*message), &fields[..]),
            _ => (None, fields),
        };
        let label = fields.first().filter(|first| is_label(first)).cloned();
        Some((Self { function, message, fields: fields.len(), label }, fields))
    }

    /// A hash or a MAC just loses the field. A signature or a ciphertext carried it, so it now travels beside them.
    fn uncover(&self, term: &mut Term, field: usize) {
        let is_one =
            Self::of(term, &|first| Some(first) == self.label.as_ref()).is_some_and(|(format, _)| format == *self);
        let Term::Apply(function, arguments) = term else { return };
        arguments.iter_mut().for_each(|argument| self.uncover(argument, field));
        if !is_one {
            return;
        }
        let is_readable = !matches!(function, Function::Hash | Function::Mac);
        let body = usize::from(*function != Function::Hash);
        let slot = match (&mut arguments[body..], self.message) {
            ([Term::Apply(_, fields)], Some(_)) => &mut fields[field],
            (fields, _) => &mut fields[field],
        };
        let value = std::mem::replace(slot, Term::Constant(NONE));
        if is_readable {
            *term = Term::Apply(Function::Tuple, vec![term.clone(), value]);
        }
    }
}

/// Each field of each format, in words.
fn covered(program: &Program) -> Vec<(Format, usize, String)> {
    let is_label = |term: &Term| matches!(term, Term::Constant(index) if program.constants[*index].starts_with('"'));
    let mut all: Vec<(Format, usize, String)> = Vec::new();
    for step in program.setup.iter().chain(&program.steps) {
        for term in step.ops.iter().flat_map(Op::terms).flat_map(Term::parts) {
            let Some((format, fields)) = Format::of(term, &is_label) else { continue };
            for (index, field) in fields.iter().enumerate().filter(|(_, field)| **field != Term::Constant(NONE)) {
                if !all.iter().any(|(known, at, _)| (known, *at) == (&format, index)) {
                    let [whole, field] = [term, field].map(|term| shortened(&in_words(program, step, term), 80));
                    all.push((format.clone(), index, format!("`{whole}` does not cover `{field}`")));
                }
            }
        }
    }
    all
}

fn in_words(program: &Program, step: &Step, term: &Term) -> String {
    let listed = |terms: &[Term]| terms.iter().map(|term| in_words(program, step, term)).collect::<Vec<_>>().join(", ");
    match term {
        Term::Variable(index) => step.variables[*index].name.clone(),
        Term::Constant(index) => program.constants[*index].clone(),
        Term::Number(number) => number.to_string(),
        Term::Apply(function, arguments) => match (function, &arguments[..]) {
            (Function::Pub, [Term::Apply(PRIVATE_KEY, agent)]) => format!("pk({})", listed(agent)),
            _ => format!("{}({})", program.name_of(*function), listed(arguments)),
        },
    }
}
