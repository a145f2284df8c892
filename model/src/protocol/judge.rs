//! From searches to judgements: one search for each property, and one for rules that never fire.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use mcpassay_reports::{TraceStep, Verdict};

use super::engine::model::search;
use super::engine::plan::{Goal, Plan, Reductions};
use super::program::{Kind, NONE, Op, Program, Property, Query, Sort, Step, Term};
use super::reading::Protocol;
use crate::supervise::{Budget, CutShort};

/// What the search for one property came to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// No attack fits the bounds.
    Holds,
    /// This is a shortest attack.
    Attack(Vec<TraceStep>),
    /// The honest work of a witness can be done, like this.
    Witnessed(Vec<TraceStep>),
    /// It cannot.
    Blocked,
    /// There is no attack, but for this reason there could not have been one.
    Vacuous(String),
    /// The search did not finish.
    CutShort(CutShort),
}

/// The conclusion about one property.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The property's name.
    pub property: String,
    /// Its description, or else its text.
    pub rule: String,
    /// The conclusion.
    pub conclusion: Conclusion,
    /// The verdict that the file expects, if it says.
    pub expected: Option<Verdict>,
    /// Distinct states: all of them if it holds, or those up to the attack.
    pub states: u64,
    /// The steps of the attack or the witness, each of which may be several lines of its trace.
    pub steps: usize,
}

impl Judgement {
    /// The conclusion as a report gives it.
    pub fn verdict(&self) -> Verdict {
        match self.conclusion {
            Conclusion::Holds | Conclusion::Witnessed(_) => Verdict::Pass,
            Conclusion::Attack(_) | Conclusion::Blocked => Verdict::Fail,
            Conclusion::Vacuous(_) | Conclusion::CutShort(_) => Verdict::Inconclusive,
        }
    }

    pub(super) fn cut_short(&self) -> Option<CutShort> {
        if let Conclusion::CutShort(reason) = self.conclusion { Some(reason) } else { None }
    }
}

/// The judgements of one protocol.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The protocol.
    pub protocol: Protocol,
    /// One for each property that was asked about.
    pub judgements: Vec<Judgement>,
    /// The stages that no search could reach.
    pub(super) idle: Vec<usize>,
    /// Why the search for those did not finish.
    pub(super) cut_short: Option<CutShort>,
}

impl Checked {
    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Vec<String> {
        self.judgements.iter().filter(|it| it.verdict() == verdict).map(|it| it.property.clone()).collect()
    }

    /// The rules that can never fire, or never get past one of their `recv`s.
    pub fn idle_rules(&self) -> Vec<&str> {
        let program = &self.protocol.program;
        self.idle.iter().map(|stage| program.rules[program.stages[*stage].rule].name.as_str()).collect()
    }
}

/// Judges those of `properties` that the protocol has. If one is its first, rules that never fire are looked for too.
pub fn check(protocol: &Protocol, properties: &[String], budget: &Budget) -> Checked {
    let (program, reductions) = (&protocol.program, Reductions::all(budget.reductions));
    let (mut checked, mut reached) = judge(protocol, properties, budget, reductions);
    if !properties.contains(&program.properties[0].name) {
        return checked;
    }
    // A rule that an option switches off has no steps.
    let stages: BTreeSet<_> =
        program.steps.iter().filter(|step| !program.rule_of(step).is_mishap).map(|step| step.stage).collect();
    for hostile in [false, true] {
        let sought: Vec<_> = stages.difference(&reached).copied().collect();
        if sought.is_empty() {
            return checked;
        }
        let plan = Arc::new(Plan::new(program, Goal::Stages(sought), hostile, reductions));
        checked.cut_short = search(&plan, budget, &protocol.name).ending.err();
        reached.extend(plan.taken().map(|step| step.stage));
    }
    if checked.cut_short.is_none() {
        // Once a rule is stuck, so is the rest of it.
        let mut rules = BTreeSet::new();
        checked.idle =
            stages.difference(&reached).copied().filter(|stage| rules.insert(program.stages[*stage].rule)).collect();
    }
    checked
}

/// As [`check`], with just these reductions, and without looking for rules that never fire.
pub fn judge_with(protocol: &Protocol, properties: &[String], budget: &Budget, reductions: Reductions) -> Checked {
    judge(protocol, properties, budget, reductions).0
}

/// Also gives the stages that were reached.
fn judge(
    protocol: &Protocol,
    properties: &[String],
    budget: &Budget,
    reductions: Reductions,
) -> (Checked, BTreeSet<usize>) {
    let program = &protocol.program;
    let asked: Vec<_> = program.properties.iter().enumerate().filter(|(_, it)| properties.contains(&it.name)).collect();
    let (judgements, plans): (_, Vec<_>) = in_parallel(&asked, budget, |&(index, property)| {
        let plan = plan(program, index, reductions);
        let run = search(&plan, budget, &format!("{}: {}", protocol.name, property.name));
        let steps = run.ending.as_ref().ok().and_then(Option::as_ref).map_or(0, |found| found.choices.len());
        let conclusion = match (run.ending, property.kind) {
            (Err(reason), _) => Conclusion::CutShort(reason),
            (Ok(Some(found)), Kind::Witness) => Conclusion::Witnessed(found.trace),
            (Ok(Some(found)), _) => Conclusion::Attack(found.trace),
            (Ok(None), Kind::Witness) => Conclusion::Blocked,
            (Ok(None), _) => vacuity(&plan, property).map_or(Conclusion::Holds, Conclusion::Vacuous),
        };
        let expected = property.expected.map(|holds| if holds { Verdict::Pass } else { Verdict::Fail });
        let (property, rule) = (property.name.clone(), property.rule.clone());
        (Judgement { property, rule, conclusion, expected, states: run.states, steps }, plan)
    })
    .into_iter()
    .unzip();
    let reached = plans.iter().flat_map(|plan| plan.taken()).map(|step| step.stage).collect();
    (Checked { protocol: protocol.clone(), judgements, idle: Vec::new(), cut_short: None }, reached)
}

/// A witness is sought with the attacker gone, so that it cannot be the one who does the work.
pub(super) fn plan(program: &Arc<Program>, property: usize, reductions: Reductions) -> Arc<Plan> {
    let hostile = program.properties[property].kind != Kind::Witness;
    Arc::new(Plan::new(program, Goal::Property(property), hostile, reductions))
}

/// The results of `work` on each job, in order.
fn in_parallel<J: Sync, R: Send>(jobs: &[J], budget: &Budget, work: impl Fn(&J) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(jobs.get(index)?)))).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (1..budget.threads.get().min(jobs.len())).map(|_| scope.spawn(worker)).collect();
        let own = worker();
        let results = workers.into_iter().flat_map(|worker| worker.join().expect("a search catches its panics"));
        results.chain(own).collect::<BTreeMap<_, _>>().into_values().collect()
    })
}

/// Why a property that has no attack could not have had one.
fn vacuity(plan: &Plan, property: &Property) -> Option<String> {
    let program = &plan.program;
    let possible: Vec<_> = property.queries.iter().filter(|query| plan.may_hold(query)).collect();
    let Some(query) = possible.first() else { return Some("its condition is never true".into()) };
    let raised = |step: &Step, event| {
        step.ops.iter().filter(|op| matches!(op, Op::Event(_)) && op.subject() == Some(event)).count()
    };
    if property.kind != Kind::Invariant && !plan.premise_was_met() {
        let names: Vec<_> =
            query.events.iter().filter_map(Term::function).map(|event| program.name_of(event)).collect();
        return Some(format!("`{}` never happens as the property describes it", names.join("` with `")));
    }
    query.events.iter().enumerate().find_map(|(index, pattern)| {
        let event = pattern.function()?;
        let name = program.name_of(event);
        let raisers: Vec<_> = program.steps.iter().filter(|step| raised(step, event) > 0).collect();
        // An invariant may be that one event never happens. Then it is enough that its rule gets to decide.
        let is_tried = |taken: &Step| match query.events.len() {
            1 => raisers.iter().any(|step| step.stage == taken.stage),
            _ => raised(taken, event) > 0,
        };
        if !plan.taken().any(is_tried) {
            return Some(format!("no rule that raises `{name}` ever gets that far"));
        }
        let fits = |step: &&Step| {
            let fits = |raised| possible.iter().any(|query| may_fit(program, pattern, query, raised, step));
            step.ops.iter().any(|op| matches!(op, Op::Event(raised) if op.subject() == Some(event) && fits(raised)))
        };
        if !raisers.iter().any(fits) {
            return Some(format!("no rule raises `{name}` with fields of those types"));
        } else if query.events.len() > 1 && !plan.event_was_met(index) {
            return Some(format!("`{name}` never happens as the property describes it"));
        }
        // Without `then`, one event may stand for all of its name.
        let namesakes = query.events.iter().filter(|other| other.function() == Some(event)).count();
        let namesakes = if property.ordered { namesakes } else { 1 };
        let needed = if property.kind == (Kind::Agreement { injective: true }) { 2 } else { namesakes };
        let mut most = BTreeMap::new();
        for step in raisers {
            let count = most.entry(step.stage).or_insert(0);
            *count = (raised(step, event) * usize::from(program.rule_of(step).runs)).max(*count);
        }
        (most.values().sum::<usize>() < needed).then(|| format!("the bounds do not let `{name}` happen {needed} times"))
    })
}

/// Whether the types of what `step` raises are those of the pattern. Which value it is, or `none`, is up to the rules.
fn may_fit(program: &Program, pattern: &Term, query: &Query, raised: &Term, step: &Step) -> bool {
    let is_agent = |constant: &usize| Sort::of_constant(*constant).meets(Sort::among(program.agents));
    match (pattern, raised) {
        (Term::Constant(NONE), _) | (_, Term::Constant(NONE)) => true,
        (Term::Constant(a), Term::Constant(b)) => is_agent(a) == is_agent(b),
        (Term::Apply(a, wanted), Term::Apply(b, given)) if a == b && !a.is_commutative() => {
            wanted.iter().zip(given).all(|(wanted, given)| may_fit(program, wanted, query, given, step))
        }
        _ => pattern.sort(&query.variables).meets(raised.sort(&step.variables)),
    }
}
