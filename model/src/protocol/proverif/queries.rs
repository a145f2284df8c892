//! Properties as correspondences. Each condition becomes its opposite, as one more way for the conclusion to hold.

use std::collections::BTreeSet;

use super::terms::{Writer, variable};
use crate::protocol::program::{Kind, Op, Property, Query, Sort, Term, members};

impl Writer<'_> {
    /// The query, or what stands in its way. Its variables are added to `declared`.
    pub(super) fn query(
        &mut self,
        property: &Property,
        query: &Query,
        declared: &mut BTreeSet<String>,
    ) -> Result<String, &'static str> {
        let given: BTreeSet<_> = query.events.iter().flat_map(Term::variables).collect();
        let (mut names, mut outs) = (Vec::new(), Vec::new());
        for (index, own) in query.variables.iter().enumerate() {
            let name = variable(&query.variables, index);
            declared.insert(format!("{name}: bitstring"));
            names.push(match own.sort.fresh_type() {
                _ if own.sort == Sort::ANY => name,
                Some(kind) if own.sort.constants == 0 => format!("{}({name})", self.fresh_type(kind)),
                None if own.sort.kinds == 0 && given.contains(&index) => {
                    outs.push(self.is_none_of(&name, own.sort));
                    name
                }
                _ => return Err("has a type that a query cannot test"),
            });
        }
        let name = |index: usize| names[index].clone();
        for op in &query.conditions {
            if op.terms().into_iter().flat_map(Term::variables).any(|index| !given.contains(&index)) {
                return Err("has a pattern or a sum in its condition");
            }
            let honest = self.program.agents & !self.program.compromised;
            match op {
                Op::Equal(a, b) => outs.push(format!("{} <> {}", self.term(a, &name), self.term(b, &name))),
                Op::Differ(a, b) => outs.push(format!("{} = {}", self.term(a, &name), self.term(b, &name))),
                // The variable's sort says so already.
                Op::Honest(Term::Variable(_), true) => {}
                Op::Honest(agent, wanted) => {
                    let agent = self.term(agent, &name);
                    match wanted {
                        true => outs.push(self.is_none_of(&agent, Sort::among(honest))),
                        false => {
                            outs.extend(members(honest).map(|honest| format!("{agent} = {}", self.constant(honest))))
                        }
                    }
                }
                _ => return Err("compares numbers"),
            }
        }
        let event = if property.kind == (Kind::Agreement { injective: true }) { "inj-event" } else { "event" };
        let mut premises = Vec::new();
        for (index, premise) in query.events.iter().enumerate() {
            let mut text = format!("{event}({})", self.term(premise, &name));
            if query.events.len() > 1 {
                declared.insert(format!("time{index}: time"));
                text += &format!("@time{index}");
            }
            premises.push(text);
            if property.ordered && index > 0 {
                outs.push(format!("time{} >= time{index}", index - 1));
            }
        }
        premises.extend(query.secret.iter().map(|secret| format!("attacker({})", self.term(secret, &name))));
        outs.extend(query.unless.iter().map(|excuse| format!("event({})", self.term(excuse, &name))));
        outs.extend(query.after.iter().map(|answer| format!("{event}({})", self.term(answer, &name))));
        Ok(format!(
            "{} ==> {}",
            premises.join(" && "),
            if outs.is_empty() { "false".into() } else { outs.join(" || ") }
        ))
    }

    fn is_none_of(&self, value: &str, sort: Sort) -> String {
        let others: Vec<_> =
            members(sort.constants).map(|constant| format!("{value} <> {}", self.constant(constant))).collect();
        if others.is_empty() { format!("{value} = {value}") } else { format!("({})", others.join(" && ")) }
    }
}
