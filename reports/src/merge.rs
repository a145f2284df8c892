//! Joins the shards of a run into the report that one job would have written.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Gap, Outcome, Report, Verdict};

/// Why reports cannot be joined. A report is named by its position, from 0.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// One of them is not a shard.
    #[error("it was not written with --shard (`report render` shows whole reports side by side)")]
    NotAShard(usize),
    /// One of them has the number of an earlier one.
    #[error("shard {1} is given twice")]
    Repeated(usize, crate::Shard),
    /// One of them is from another run than the first, in the respect that is named.
    #[error("it is not from the same run as the first report: they differ in {1}")]
    Foreign(usize, String),
    /// These shards are not among them.
    #[error("missing shard {}", .0.join(", "))]
    Missing(Vec<String>),
}

impl MergeError {
    /// The position of the report that is at fault, if one is.
    pub fn position(&self) -> Option<usize> {
        match self {
            Self::NotAShard(position) | Self::Repeated(position, _) | Self::Foreign(position, _) => Some(*position),
            Self::Missing(_) => None,
        }
    }
}

/// Joins every shard of one run, given in any order. Their baseline, if they have one, is applied to the whole.
pub fn merge(mut shards: Vec<Report>) -> Result<Report, MergeError> {
    check(&shards)?;
    shards.sort_by_key(|report| report.shard.map(crate::Shard::number));
    let mut whole = shards[0].clone();
    whole.shard = None;
    whole.plan.clear();
    whole.results = weightiest(&shards, |report| &report.results);
    whole.properties = weightiest(&shards, |report| &report.properties);
    whole.cut_short = shards.iter().find_map(|report| report.cut_short.clone());
    let all = |part: fn(&Report) -> &Vec<String>| shards.iter().flat_map(part).cloned().collect::<BTreeSet<_>>();
    (whole.limits, whole.notes) = (Vec::from_iter(all(|it| &it.limits)), Vec::from_iter(all(|it| &it.notes)));
    for shard in &shards[1..] {
        for (sum, part) in whole.tools.iter_mut().zip(&shard.tools).filter(|(sum, part)| sum.name == part.name) {
            sum.calls = sum.calls.saturating_add(part.calls);
            sum.successes = sum.successes.saturating_add(part.successes);
            sum.observed =
                if sum.successes > 0 { String::new() } else { sum.observed.clone().max(part.observed.clone()) };
        }
    }
    whole.cases = shards.iter().filter_map(|report| report.cases).reduce(u64::saturating_add);
    if let Some(applied) = whole.baseline.take() {
        crate::Baseline::of(applied.accepted).apply(&mut whole);
    }
    Ok(whole)
}

fn check(reports: &[Report]) -> Result<(), MergeError> {
    let mut shards = Vec::new();
    for (position, report) in reports.iter().enumerate() {
        let shard = report.shard.ok_or(MergeError::NotAShard(position))?;
        if let Some(respect) = difference(&reports[0], report) {
            return Err(MergeError::Foreign(position, respect));
        } else if shards.contains(&shard) {
            return Err(MergeError::Repeated(position, shard));
        }
        shards.push(shard);
    }
    let count = shards.first().map_or(1, |shard| shard.count());
    let missing = (1..=count).filter(|&number| shards.iter().all(|shard| shard.number() != number));
    let missing: Vec<_> = missing.map(|number| format!("{number}/{count}")).collect();
    if missing.is_empty() { Ok(()) } else { Err(MergeError::Missing(missing)) }
}

fn difference(first: &Report, other: &Report) -> Option<String> {
    let count = |report: &Report| report.shard.map(crate::Shard::count);
    let names = |report: &Report| report.subjects.iter().map(|subject| subject.name.clone()).collect::<Vec<_>>();
    let accepted = |report: &Report| report.baseline.as_ref().map(|applied| applied.accepted.clone());
    let respects = [
        (count(first) != count(other), "the number of shards"),
        (first.mcpassay != other.mcpassay, "the version of mcpassay"),
        (first.command != other.command, "the command"),
        (first.filters != other.filters, "the options that leave rules out"),
        (names(first) != names(other), "the target"),
        (first.fail_on_warn != other.fail_on_warn, "--fail-on"),
        (accepted(first) != accepted(other), "the baseline"),
    ];
    respects.into_iter().find_map(|(differs, respect)| differs.then(|| respect.to_owned())).or_else(|| {
        let mut subjects = first.subjects.iter().zip(&other.subjects);
        let fact = subjects.find_map(|(ours, theirs)| unequal(&ours.facts, &theirs.facts));
        let tool = || unshared_tool(first, other).map(|name| format!("the target's tools, such as `{name}`"));
        let setting = || unequal(&first.plan, &other.plan).map(|setting| format!("`{setting}`"));
        fact.map(|fact| format!("the target's `{fact}`")).or_else(tool).or_else(setting)
    })
}

/// A tool that only one of the two lists, or may call.
fn unshared_tool<'a>(first: &'a Report, other: &'a Report) -> Option<&'a str> {
    let tools = |report: &'a Report| BTreeSet::from_iter(report.tools.iter().map(|tool| (&*tool.name, tool.callable)));
    tools(first).symmetric_difference(&tools(other)).next().map(|(name, _)| *name)
}

fn unequal<'a>(ours: &'a BTreeMap<String, String>, theirs: &'a BTreeMap<String, String>) -> Option<&'a String> {
    ours.keys().chain(theirs.keys()).find(|key| ours.get(*key) != theirs.get(*key))
}

/// The order in which one run would have weighed what the shards saw.
fn weight(outcome: &Outcome) -> u8 {
    match outcome.verdict {
        Verdict::Fail => 6,
        Verdict::Warn => 5,
        Verdict::Pass => 4,
        Verdict::NotApplicable if outcome.moot => 3,
        Verdict::Inconclusive if outcome.gap == Some(Gap::NeverWorked) => 2,
        // Another shard saw the capability in use, so the rule does apply.
        Verdict::Inconclusive => 1,
        Verdict::NotApplicable => 0,
    }
}

fn weightiest(shards: &[Report], part: impl Fn(&Report) -> &Vec<Outcome>) -> Vec<Outcome> {
    let longest = shards.iter().map(|report| part(report).len()).max().unwrap_or(0);
    // Taking one from each shard in turn undoes the dealing.
    let part = &part;
    let dealt = (0..longest).flat_map(|index| shards.iter().filter_map(move |report| part(report).get(index)));
    let (mut kept, mut positions) = (Vec::<&Outcome>::new(), HashMap::new());
    for outcome in dealt {
        match positions.entry((&outcome.subject, &outcome.id, &outcome.revision)) {
            Entry::Vacant(place) => {
                place.insert(kept.len());
                kept.push(outcome);
            }
            Entry::Occupied(place) if weight(outcome) > weight(kept[*place.get()]) => kept[*place.get()] = outcome,
            Entry::Occupied(_) => {}
        }
    }
    let mut kept: Vec<Outcome> = kept.into_iter().cloned().collect();
    for outcome in shards.iter().flat_map(part) {
        let kept = &mut kept[positions[&(&outcome.subject, &outcome.id, &outcome.revision)]];
        if outcome.withheld && outcome.verdict != Verdict::Pass && kept.verdict == Verdict::Pass {
            *kept = Outcome { verdict: Verdict::Inconclusive, moot: false, ..outcome.clone() };
        }
        kept.places.extend(outcome.places.iter().cloned());
        if kept.gap == Some(Gap::NeverWorked) {
            kept.causes.extend(outcome.causes.iter().cloned());
        }
    }
    for outcome in &mut kept {
        let mut seen = BTreeSet::new();
        outcome.places.sort_by_key(|place| (place.verdict, place.intermittent.is_some()));
        outcome.places.retain(|place| seen.insert(place.name.clone()));
        outcome.show_first_place();
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A shard whose one result is `kind`: a verdict, perhaps with a flag.
    fn shard(number: usize, kind: &str) -> Report {
        let mut words = kind.split(' ');
        let mut result = json!({"id": "a", "subject": "s", "verdict": words.next()});
        words.for_each(|flag| result[flag] = Value::Bool(true));
        serde_json::from_value(json!({"format": 1, "shard": format!("{number}/2"), "cases": 2, "results": [result]}))
            .unwrap()
    }

    #[test]
    fn shards_of_two_builds_are_refused() {
        let build = |number, version: &str, tool: &str| {
            let mut report = shard(number, "pass");
            report.subjects.push(crate::Subject::new("s", [("server".into(), format!("notes {version}"))].into()));
            report.tools.push(crate::ToolCalls::new(tool, true));
            report
        };
        let refusal = |other| merge(vec![build(1, "1.0", "read"), other]).err().map(|error| error.to_string());
        assert_eq!(refusal(build(2, "1.0", "read")), None);
        assert!(refusal(build(2, "1.1", "read")).unwrap().contains("the target's `server`"));
        assert!(refusal(build(2, "1.0", "fetch")).unwrap().contains("tools, such as `fetch`"));
    }

    #[test]
    fn evidence_is_weighed_as_one_run_weighs_it() {
        let table = [
            ["fail", "warn", "fail"],
            ["warn", "pass", "warn"],
            ["pass", "inconclusive", "pass"],
            ["pass", "not-applicable moot", "pass"],
            ["inconclusive", "not-applicable", "inconclusive"],
            ["inconclusive", "not-applicable moot", "not-applicable"],
            ["pass", "inconclusive withheld", "inconclusive"],
            ["pass", "not-applicable withheld", "inconclusive"],
            ["warn", "inconclusive withheld", "warn"],
        ];
        for [one, other, verdict] in table {
            for [first, second] in [[one, other], [other, one]] {
                let whole = merge(vec![shard(1, first), shard(2, second)]).unwrap();
                assert_eq!((whole.results[0].verdict.name(), whole.cases), (verdict, Some(4)), "{first}, {second}");
            }
        }
    }
}
