//! Chooses the scenarios that fit in each tool's budget of calls.
//!
//! This is done before any is played, so that every run plays the same ones. A scenario that does not fit is made
//! again with the next tool, and at last with none.

use std::collections::{BTreeMap, BTreeSet};

use super::runner::{Budget, Calls};
use super::scenario::Scenario;
use super::scenarios;
use super::scenarios::Plan;
use crate::run::judge::{Judge, TOO_MANY_CALLS};

/// How many of the preferred tools are left out, in each further try.
const SPARED: [usize; 5] = [1, 2, 3, 4, usize::MAX];
/// What every tool gets under every revision.
const ESSENTIAL: [&str; 2] = ["plain-client/", "full-client/"];
/// What shows most, and so comes next where there is no other tool to turn to.
const TELLING: [&str; 6] =
    ["forms/tools/call", "cancel-in-flight", "clients-in-flight", "wary-client/", "unusual-arguments/", "rivals/"];
/// Then come the scenarios with at most this many calls, and last of all these.
const CHEAP: usize = 3;
const LAST: [&str; 4] = ["hang-ups", "cancel-race", "flaws/", "forms/bad-arguments"];

/// The scenario of this name, as [`fit`] may have made it.
pub(super) fn named(plan: &Plan, name: &str) -> Vec<Scenario> {
    let find = |scenarios: Vec<Scenario>| scenarios.into_iter().find(|scenario| scenario.name == name);
    let others = SPARED.into_iter().map(|count| sparing(plan, count).into_values().collect());
    Vec::from_iter([scenarios::scenarios(plan)].into_iter().chain(others).find_map(find))
}

/// The scenarios of `plan` without its first `count` tools, by the names that they have with all.
fn sparing(plan: &Plan, count: usize) -> BTreeMap<String, Scenario> {
    let ending = if count == usize::MAX { "no-tool".into() } else { format!("tool-{}", count + 1) };
    let renamed = |it: Scenario| (it.name.clone(), Scenario { name: format!("{}+{ending}", it.name), ..it });
    scenarios::scenarios(&plan.sparing(count)).into_iter().map(renamed).collect()
}

/// Leaves in each list the scenarios that can be afforded.
pub(super) fn fit(plans: &mut [(Plan, Vec<Scenario>)], budget: &Budget, max_calls: usize, judge: &mut Judge) {
    let mut order = Vec::new();
    for (revision, (plan, scenarios)) in plans.iter().enumerate() {
        for (at, scenario) in scenarios.iter().enumerate() {
            let place = |names: &[&str]| names.iter().position(|name| scenario.name.starts_with(name));
            let is_dear = calls(plan, scenario).values().any(|calls| *calls > CHEAP);
            let essential = place(&ESSENTIAL).unwrap_or(ESSENTIAL.len());
            let telling = place(&TELLING).filter(|_| plan.tools.len() == 1).unwrap_or(TELLING.len());
            // Among many tools, what can be done with any of them gives way to what needs this one.
            let is_older = plan.peer.has_newer_in_era();
            let is_late = plan.tools.len() >= SPARED.len() && scenario.tool.is_none() && (is_dear || is_older);
            order.push((essential, is_late, is_older, telling, is_dear, place(&LAST), at, revision));
        }
    }
    order.sort();
    let take = |plan: &Plan, scenario: &Scenario| {
        let calls = calls(plan, scenario);
        let is_affordable = calls.iter().all(|(tool, calls)| budget.can_set_aside(tool, *calls));
        if is_affordable {
            budget.set_aside(plan.peer.revision, &scenario.name, calls);
        }
        is_affordable
    };
    let (mut others, mut spent, mut cut) = (BTreeMap::new(), BTreeSet::new(), 0);
    for (.., at, revision) in order {
        let (plan, scenarios) = &mut plans[revision];
        let scenario = &mut scenarios[at];
        if take(plan, scenario) {
            continue;
        }
        let other = SPARED.into_iter().find_map(|count| {
            let others = others.entry((revision, count)).or_insert_with(|| sparing(plan, count));
            others.remove(&scenario.name).filter(|other| take(plan, other))
        });
        if other.as_ref().is_none_or(|other| calls(plan, other).is_empty()) {
            let calls = calls(plan, scenario).into_iter().filter(|(tool, calls)| !budget.can_set_aside(tool, *calls));
            spent.extend(calls.map(|(tool, _)| tool));
            judge.leave_unaffordable(plan.peer.revision, &scenario.aims);
            cut += 1;
        }
        if scenario.in_flight && other.as_ref().is_none_or(|other| !other.in_flight) {
            let crashes = scenario.aims.iter().filter(|aim| other.is_none() || aim.starts_with("survives."));
            judge.withhold(plan.peer.revision, &Vec::from_iter(crashes.cloned()), TOO_MANY_CALLS);
        }
        match other {
            Some(other) => *scenario = other,
            None => scenario.steps.clear(),
        }
    }
    for (_, scenarios) in plans {
        scenarios.retain(|scenario| !scenario.steps.is_empty());
    }
    if cut > 0 {
        let tools = mcpassay_reports::text::listed(&Vec::from_iter(spent), 5);
        judge.tally.note(&format!(
            "a tool is called at most {max_calls} times, so {cut} scenarios went without {tools}: --max-calls allows more"
        ));
    }
}

fn calls(plan: &Plan, scenario: &Scenario) -> Calls {
    let mut calls = Calls::new();
    for name in scenario.usual_messages().filter_map(|message| message.tool(plan.peer)) {
        *calls.entry(name.to_owned()).or_default() += 1;
    }
    calls
}
