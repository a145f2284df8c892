//! Roles: their rules, how their agents are set up, and the restarts and compromises that befall them.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Lowered, Lowering, Path, Symbol};
use super::declarations::MISHAPS;
use crate::protocol::program::{Constants, Function, Op, Rule, SELF, Sort, Stage, Step, Term, members};
use crate::protocol::text::source::Span;
use crate::protocol::text::syntax::{self, Declaration, INIT, Name, Trait};

/// The rules that nobody writes, which are also the names of their bounds. They raise [`MISHAPS`].
pub(super) const RESTARTS: &str = "restarts";
pub(super) const COMPROMISES: &str = "compromises";

impl Lowering<'_> {
    pub(super) fn roles(&mut self) -> Lowered<()> {
        for index in 0..MISHAPS.len() {
            self.arities.insert(Function::Event(index as u16), (1, self.outline.span));
        }
        for (role, rules) in &self.outline.roles {
            let agents = self.honest_players(role)?;
            for rule in rules.iter().filter(|rule| rule.name.text != INIT && agents != 0) {
                self.lower_rule(role, agents, rule)?;
            }
        }
        self.carry_variables();
        for agent in members(self.program.agents & !self.program.compromised) {
            self.set_up(agent)?;
        }
        self.mishaps();
        Ok(())
    }

    fn honest_players(&self, role: &Name) -> Lowered<Constants> {
        Ok(self.sort_named(role)?.constants & !self.program.compromised)
    }

    fn begin(&mut self, name: &str, span: Span, agents: Constants, is_mishap: bool) -> Path {
        self.rule = name.into();
        self.program.rules.push(Rule { name: name.into(), runs: 0, is_mishap });
        self.program.stages.push(Stage { rule: self.program.rules.len() - 1, span, begins_rule: true });
        let mut path = Path { stage: self.program.stages.len() - 1, ..Path::default() };
        path.variable("self", Sort::among(agents));
        path
    }

    fn lower_rule(&mut self, role: &Name, agents: Constants, rule: &syntax::Rule) -> Lowered<()> {
        let mut path = self.begin(&format!("{}.{}", role.text, rule.name.text), rule.name.span, agents, false);
        for parameter in &rule.parameters {
            self.check_new(&path, &parameter.name)?;
            let variable = path.bind(&parameter.name.text, self.field(parameter, Sort::ANY)?);
            path.ops.push(Op::Choose(variable));
        }
        self.block(vec![path], &rule.body)?.into_iter().for_each(|path| self.finish(path));
        Ok(())
    }

    /// Makes each waiting rule keep the variables that it will use, and no others.
    fn carry_variables(&mut self) {
        let waits_in = |step: &Step| match step.ops.last() {
            Some(Op::Store(Term::Apply(Function::Row(table), fields))) if fields.is_empty() => Some(*table),
            _ => None,
        };
        let steps = &mut self.program.steps;
        let known: BTreeMap<_, _> =
            steps.iter().filter_map(|step| Some((waits_in(step)?, step.variables.len()))).collect();
        let mut carried: BTreeMap<_, _> = known.keys().map(|table| (*table, BTreeSet::from([SELF]))).collect();
        let row = |table, variables: &BTreeSet<usize>| {
            Term::Apply(Function::Row(table), variables.iter().copied().map(Term::Variable).collect())
        };
        // A step comes after the one that it resumes.
        for step in steps.iter_mut().rev() {
            if let Some(table) = waits_in(step) {
                step.ops.pop();
                step.ops.push(Op::Store(row(table, &carried[&table])));
            }
            if let Some(table) = step.resumes {
                let used = step.ops.iter().flat_map(Op::terms).flat_map(Term::variables);
                carried.entry(table).or_default().extend(used.filter(|index| *index < known[&table]));
            }
        }
        for step in steps {
            if let Some(table) = step.resumes {
                step.ops.insert(0, Op::Take(row(table, &carried[&table])));
            }
        }
    }

    /// One step for the `init` of all the roles of `agent`.
    fn set_up(&mut self, agent: usize) -> Lowered<()> {
        let mut path = Path::default();
        path.variable("self", Sort::of_constant(agent));
        for (role, rules) in &self.outline.roles {
            let plays = self.honest_players(role)? & 1 << agent != 0;
            let Some(init) = rules.iter().find(|rule| plays && rule.name.text == INIT) else { continue };
            let problem = || init.name.span.mistake("`init` may only use `fresh`, `let`, `store`, `leak` and options");
            let is_allowed = |statement: &&syntax::Statement| {
                use syntax::Action::{Block, Fresh, If, Leak, Let, Store};
                matches!(statement.action, Block(_) | Fresh(_) | If(..) | Leak(_) | Let(..) | Store(_))
            };
            if !init.parameters.is_empty() || !syntax::statements(&init.body).iter().all(is_allowed) {
                return Err(problem());
            }
            path.names.clear();
            let mut paths = self.block(vec![path], &init.body)?;
            let is_plain = |op: &Op| matches!(op, Op::Fresh(..) | Op::Store(_) | Op::Leak(_) | Op::Sum { .. });
            path = paths.pop().filter(|path| paths.is_empty() && path.ops.iter().all(is_plain)).ok_or_else(problem)?;
        }
        let Path { variables, ops, .. } = path;
        self.program.setup.push(Step { stage: 0, agents: 1 << agent, resumes: None, variables, ops });
        Ok(())
    }

    fn mishaps(&mut self) {
        let raise = |index| Op::Event(Term::Apply(Function::Event(index), vec![Term::Variable(SELF)]));
        let restarts = |(name, declaration): &(Name, Declaration)| match (declaration, &self.symbols[&name.text]) {
            (Declaration::Agent { traits, .. }, Symbol::Value(Term::Constant(agent))) => {
                traits.contains(&Trait::Restarts).then_some(1 << agent)
            }
            _ => None,
        };
        let restarting = self.outline.declarations.iter().filter_map(restarts).sum::<Constants>();
        let mut steps: Vec<_> =
            self.program.setup.iter().filter(|step| step.agents & restarting != 0).cloned().collect();
        if !steps.is_empty() {
            let stage = self.begin(RESTARTS, self.outline.span, restarting, true).stage;
            let is_kept = |op: &Op| matches!(op, Op::Store(Term::Apply(Function::Row(table), _)) if self.program.tables[usize::from(*table)].durable);
            for step in &mut steps {
                step.stage = stage;
                step.ops.retain(|op| !is_kept(op));
                step.ops.splice(0..0, [Op::Restart, raise(0)]);
            }
            self.program.steps.extend(steps);
        }
        if self.program.compromisable != 0 {
            let mut path = self.begin(COMPROMISES, self.outline.span, self.program.compromisable, true);
            path.ops = vec![Op::Compromise, raise(1)];
            self.finish(path);
        }
    }
}
