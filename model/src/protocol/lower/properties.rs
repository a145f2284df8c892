//! Properties, each as the queries that would refute it or, for a witness, bear it out.

use super::context::{Lowered, Lowering, Path};
use super::terms::Mode;
use crate::protocol::program::{Kind, Op, Property, Query, Sort, Term};
use crate::protocol::text::syntax::{self, Claim, Fact};

const MAX_EVENTS: usize = 8;

impl Lowering<'_> {
    pub(super) fn properties(&mut self) -> Lowered<()> {
        for property in &self.outline.properties {
            let lowered = self.property(property)?;
            self.program.properties.push(lowered);
        }
        for (name, holds) in &self.outline.expected {
            self.program.properties[self.outline.property(name)?].expected = Some(*holds);
        }
        if self.program.properties.is_empty() {
            let problem = "there is nothing to check: add a `secret`, an `agreement`, an `invariant` or a `witness`";
            return Err(self.outline.span.mistake(problem));
        }
        Ok(())
    }

    fn property(&mut self, property: &syntax::Property) -> Lowered<Property> {
        let (kind, after) = match &property.claim {
            Claim::Secret(_) => (Kind::Secret, &[][..]),
            Claim::Agreement { after, injective: true } if after.len() > 1 => {
                return Err(after[1].name.span.mistake("an injective agreement has one event after `after`"));
            }
            Claim::Agreement { after, injective } => (Kind::Agreement { injective: *injective }, &after[..]),
            Claim::Invariant => (Kind::Invariant, &[][..]),
            Claim::Witness => (Kind::Witness, &[][..]),
        };
        if property.events.len() + after.len() + property.unless.len() > MAX_EVENTS {
            return Err(property.name.span.mistake(format!("a property names at most {MAX_EVENTS} events")));
        }
        let mut path = Path { in_property: true, ..Path::default() };
        let events = property.events.iter().map(|event| self.event(&mut path, event, Mode::Pattern));
        let events = events.collect::<Lowered<Vec<_>>>()?;
        // An event with a field of another type is not the one that the property is about.
        self.mistyped.clear();
        let mut sums = path.ops.len();
        let paths = match &property.condition {
            Some(condition) => self.condition(path, condition, Mode::Pattern)?.holds,
            None => vec![path],
        };
        let mut queries = Vec::new();
        for mut path in paths {
            let conditions = path.ops.len();
            let secret = match &property.claim {
                Claim::Secret(value) => Some(self.term(&mut path, value, Mode::Value, Sort::ANY)?),
                _ => None,
            };
            let sought = path.variables.clone();
            let (after, unless) = (self.excuses(&mut path, after)?, self.excuses(&mut path, &property.unless)?);
            // A value of the wrong type for an excuse is not excused.
            path.variables[..sought.len()].clone_from_slice(&sought);
            self.mistyped.clear();
            sums += path.ops.len() - conditions;
            self.narrow_to_honest(&mut path);
            let Path { variables, ops: conditions, .. } = path;
            queries.push(Query { variables, events: events.clone(), conditions, secret, after, unless });
        }
        if sums > 0 {
            return Err(property.span.mistake("in a property, a sum belongs after `where`"));
        }
        let rule = property.description.clone().unwrap_or_else(|| property.span.quote(self.sources));
        Ok(Property {
            name: property.name.text.clone(),
            rule,
            kind,
            ordered: property.ordered,
            queries,
            expected: None,
        })
    }

    /// A new name here would match anything, so a misspelt one would excuse every attack. It must be `_`.
    fn excuses(&mut self, path: &mut Path, events: &[Fact]) -> Lowered<Vec<Term>> {
        let excuse = |event| {
            let first = path.variables.len();
            self.event(path, event, Mode::Closed).inspect(|event| path.confine(event, first))
        };
        events.iter().map(excuse).collect()
    }

    /// So that events about the attacker's own agents need not be remembered.
    fn narrow_to_honest(&self, path: &mut Path) {
        for op in &path.ops {
            if let Op::Honest(Term::Variable(index), true) = op {
                let variable = &mut path.variables[*index];
                variable.sort = variable.sort.and(Sort::among(self.program.agents & !self.program.compromised));
            }
        }
    }
}
