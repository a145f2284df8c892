//! How far to search. A bound that the file does not set follows the protocol's own numbers.

use std::collections::BTreeMap;

use super::context::{Lowered, Lowering};
use super::roles::{COMPROMISES, RESTARTS};
use crate::protocol::program::{Function, Op, Program, Sort, Step, Term};
use crate::protocol::text::syntax::Form;
use crate::suggest::unknown;

const RUNS: &str = "runs";
const TIME: &str = "time";
const NUMBERS: &str = "numbers";
const MAX_BOUND: i32 = 100;

impl Lowering<'_> {
    pub(super) fn bounds(&mut self) -> Lowered<()> {
        let set = self.set_bounds()?;
        let program = &mut self.program;
        let (largest, total) = (self.numbers.last().copied().unwrap_or(0), self.numbers.iter().sum::<i32>());
        let has_clock = program.ops().any(|op| matches!(op, Op::Now(_)));
        let has_numbers =
            |step: &Step| step.variables.iter().any(|it| it.sort.is_finite() && it.sort.meets(Sort::NUMBER));
        let in_properties = program.properties.iter().flat_map(|it| &it.queries).flat_map(|it| &it.variables);
        let has_numbers =
            program.steps.iter().any(has_numbers) || in_properties.clone().any(|it| it.sort == Sort::NUMBER);
        let counts = program.steps.iter().any(|step| counts(program, step));

        let mut bound = |name: &str, needed: i32| {
            let value = set.get(name).copied().unwrap_or(needed.min(MAX_BOUND));
            program.bounds.insert(name.into(), value as u8);
            program
                .tight
                .extend((value < needed).then(|| format!("{name} is {value}, and some attacks need {needed}")));
            value
        };
        // A counter must be able to pass the largest number, and the clock to outlast every lifetime in a row.
        let runs = bound(RUNS, if counts { (largest + 1).max(2) } else { 2 });
        let time = if has_clock { bound(TIME, (total + 1).max(2)) } else { 0 };
        if has_numbers {
            bound(NUMBERS, (time + total + 1).max(runs + 1));
        }
        for rule in &mut program.rules {
            let own =
                if rule.is_mishap { set.get(rule.name.as_str()).or(Some(&1)) } else { set.get(rule.name.as_str()) };
            rule.runs = *own.unwrap_or(&runs) as u8;
            program.bounds.extend(own.map(|own| (rule.name.clone(), *own as u8)));
        }
        Ok(())
    }

    fn set_bounds(&self) -> Lowered<BTreeMap<String, i32>> {
        let rules = self
            .outline
            .roles
            .iter()
            .flat_map(|(role, rules)| rules.iter().map(move |rule| format!("{}.{}", role.text, rule.name.text)));
        let known: Vec<_> =
            [RUNS, TIME, NUMBERS, RESTARTS, COMPROMISES].map(String::from).into_iter().chain(rules).collect();
        let mut set = BTreeMap::new();
        for (name, value) in &self.outline.bounds {
            if !known.contains(&name.text) {
                let problem = unknown(&name.text, known.iter().map(String::as_str));
                return Err(name.span.mistake(format!("there is no bound {problem}")));
            }
            let Form::Number(number @ 0..=MAX_BOUND) = value.form else {
                return Err(value.span.mistake(format!("a bound is a number from 0 to {MAX_BOUND}")));
            };
            set.insert(name.text.clone(), number);
        }
        Ok(set)
    }
}

/// Whether `step` stores a sum that is no time.
fn counts(program: &Program, step: &Step) -> bool {
    let is_time = |term: &Term| step.ops.iter().any(|op| matches!(op, Op::Now(now) if now == term));
    let is_stored = |term: &Term| {
        step.ops.iter().any(|op| match op {
            Op::Store(row @ Term::Apply(Function::Row(table), _)) => {
                !program.tables[usize::from(*table)].waits && row.parts().contains(&term)
            }
            _ => false,
        })
    };
    let counts = |op: &Op| matches!(op, Op::Sum { result, left, right, .. } if is_stored(result) && !is_time(left) && !is_time(right));
    step.ops.iter().any(counts)
}
