//! A protocol as a ProVerif model, for a second opinion without bounds.
//!
//! Each way through a rule is a replicated process. A row that can be taken, and a message over TLS, wait on a private
//! channel. What needs a step to be atomic, or needs numbers or order, has no counterpart and is named instead.

mod processes;
mod queries;
mod terms;

use std::collections::BTreeSet;
use std::fmt::Write;

use super::program::{Kind, Medium, Op, Program, Sort};
use super::reading::Protocol;
use terms::Writer;

/// A ProVerif model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The text of a `.pv` file.
    pub model: String,
    /// The property of each query, in order. A property holds if all its queries do.
    pub queries: Vec<String>,
    /// Each property that has no query, and why.
    pub omitted: Vec<(String, &'static str)>,
}

/// What a protocol does that ProVerif cannot be told.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("ProVerif has no counterpart of this:{}", .0.iter().map(|(rule, what)| format!("\n  {rule} {what}")).collect::<String>())]
#[non_exhaustive]
pub struct NotExported(
    /// Each rule or property, and what it does.
    pub Vec<(String, &'static str)>,
);

impl Protocol {
    /// The same protocol and properties, for any number of runs.
    pub fn to_proverif(&self) -> Result<Export, NotExported> {
        let program = &*self.program;
        let obstacles = obstacles(program);
        if !obstacles.is_empty() {
            return Err(NotExported(obstacles.into_iter().collect()));
        }
        let mut writer = Writer::new(program);
        let process = writer.process();
        let (mut texts, mut variables, mut queries, mut omitted) =
            (Vec::new(), BTreeSet::new(), Vec::new(), Vec::new());
        for property in &program.properties {
            let written = property.queries.iter().map(|query| writer.query(property, query, &mut variables));
            match written.collect::<Result<Vec<_>, _>>() {
                _ if property.kind == Kind::Witness => {
                    omitted.push((property.name.clone(), "is a witness, which is sought with no attacker"))
                }
                Ok(written) => {
                    queries.extend(written.iter().map(|_| property.name.clone()));
                    texts.extend(written.iter().map(|text| format!("  (* {} *)\n  {text}", property.name)));
                }
                Err(reason) => omitted.push((property.name.clone(), reason)),
            }
        }
        if queries.is_empty() {
            return Err(NotExported(omitted));
        }
        let mut model = String::from("(* Written by `mcpassay model export --proverif`. *)\n");
        for (property, reason) in &omitted {
            let _ = writeln!(model, "(* Not carried over: {property} {reason}. *)");
        }
        let variables = if variables.is_empty() { String::new() } else { Vec::from_iter(variables).join(", ") + ";" };
        let _ = write!(
            model,
            "\n{}\nquery {variables}\n{}.\n\nprocess\n{process}\n",
            writer.declarations(),
            texts.join(";\n")
        );
        Ok(Export { model, queries, omitted })
    }
}

fn obstacles(program: &Program) -> BTreeSet<(String, &'static str)> {
    let mut found = BTreeSet::new();
    let setup = program.setup.iter().map(|step| ("init", step));
    for (rule, step) in setup.chain(program.steps.iter().map(|step| (program.rule_of(step).name.as_str(), step))) {
        for (index, op) in step.ops.iter().enumerate() {
            let was_stored =
                || step.ops[..index].iter().any(|it| matches!(it, Op::Store(_)) && it.subject() == op.subject());
            let obstacle = match op {
                Op::Now(_) => "reads the clock",
                Op::Sum { .. } | Op::Less(..) => "adds or compares numbers",
                Op::Absent(_) => "depends on a row being absent",
                Op::Remove(_) => "removes rows",
                Op::Restart => "make agents forget",
                Op::Compromise => "give agents' rows and channels to the attacker",
                Op::Read(_) | Op::Take(_) if was_stored() => "looks up what it has just stored",
                _ if program.medium(op.subject()) == Some(Medium::Pipe) => "uses a pipe, which keeps its order",
                _ => continue,
            };
            found.insert((rule.to_owned(), obstacle));
        }
        if step.variables.iter().any(|variable| variable.sort.is_finite() && variable.sort.meets(Sort::NUMBER)) {
            found.insert((rule.to_owned(), "has numbers"));
        }
    }
    found
}
