//! From a judge's evidence to the results of its report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpassay_reports::text::{self, shortened};
use mcpassay_reports::{Gap, Outcome, Place, Report, ToolCalls, Verdict, WireLine};
use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::{self, Requirement};
use mcpassay_spec::monitors::Finding;
use serde_json::Value;

use super::evidence::RevisionEvidence;
use super::{Example, Judge, TOO_MANY_CALLS};
use crate::run::allowed_tools::needs_task;
use crate::run::{Tools, verdict};

const TASKS: &str = "these tools can be called only as tasks, which are not checked";
const CONTRADICTORY: &str =
    "these tools are marked both as read-only and as not, so they are called only if --tools names them";
const SWITCHED_OFF: &str =
    "these tools are switched off in the configuration, so they are called only if --tools names them";
const NOT_EVERY_TOOL: &str = "These rules held for some tools. Others never succeeded, so their results were not seen.";
/// How much of its exchange a pass shows. A report has a thousand of them.
const PASS_LINES: usize = 4;
const PASS_WIDTH: usize = 240;
/// How many places of one rule keep their messages.
const WIRED_PLACES: usize = 50;

impl Judge<'_> {
    pub fn report(mut self) -> Report {
        let chosen = |revision: &Revision| {
            self.options.revisions.contains(revision)
                || (self.options.revisions.is_empty() && self.revisions.contains_key(revision))
        };
        for revision in Vec::from_iter(Revision::ALL.into_iter().filter(chosen)) {
            let rows = catalogue::checked()
                .filter(|row| row.role == self.role && row.exists_in(revision) && self.filter.reports(row.id));
            for row in rows {
                self.tally.add(self.outcome(row, revision));
            }
        }
        let mut filters = self.options.filters();
        // A list of tools narrows a run only if it leaves out one that is called by default.
        let mut listed = self.revisions.values().flat_map(|evidence| &evidence.peer.tools);
        if !listed.any(|tool| Tools::ReadOnly.allow(tool, &self.cautions) && !self.may_call(tool)) {
            filters.retain(|filter| Some(filter) != self.options.tools.filter().as_ref());
        }
        let (tools, mut notes) = (self.tools(), Vec::new());
        let is_contradictory =
            |tool: &Value| tool["annotations"]["readOnlyHint"] == true && self.cautions.may_write(tool);
        let is_off = |tool: &Value| self.cautions.is_switched_off(tool);
        for (is_so, why) in [
            (&needs_task as &dyn Fn(&Value) -> bool, TASKS),
            (&is_contradictory, CONTRADICTORY),
            (&is_off, SWITCHED_OFF),
        ] {
            let listed = self.revisions.values().flat_map(|evidence| &evidence.peer.tools);
            let uncalled = listed.filter(|tool| is_so(tool) && !self.may_call(tool));
            let names: BTreeSet<_> =
                uncalled.filter_map(|tool| Some(self.tally.secrets.hide(tool["name"].as_str()?))).collect();
            if !names.is_empty() {
                notes.push(format!("{why}: {}", text::listed(&Vec::from_iter(names), 8)));
            }
        }
        notes.iter().for_each(|note| self.tally.note(note));
        let mut report = self.tally.report(filters);
        (report.tools, report.shard) = (tools, self.options.shard);
        report
    }

    /// Each tool that the server lists, with its calls under all revisions.
    fn tools(&self) -> Vec<ToolCalls> {
        let mut tools = BTreeMap::new();
        for evidence in self.revisions.values().rev() {
            for (name, tool) in evidence.peer.tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))) {
                let sum =
                    tools.entry(name).or_insert_with(|| ToolCalls::new(self.tally.secrets.hide_certain(name), false));
                sum.callable |= self.may_call(tool);
            }
            for (name, calls) in &evidence.tools {
                let Some(sum) = tools.get_mut(name.as_str()) else { continue };
                (sum.calls, sum.successes) = (sum.calls + calls.count, sum.successes + calls.successes);
                let failure = calls.failure.as_deref().filter(|_| sum.successes == 0);
                sum.observed = self.tally.secrets.hide(failure.unwrap_or_default());
            }
        }
        tools.into_values().collect()
    }

    pub(super) fn outcome(&self, row: &'static Requirement, revision: Revision) -> Outcome {
        let mut outcome = verdict::outcome(row, revision, self.tally.subject(), Verdict::Inconclusive);
        match self.revisions.get(&revision) {
            Some(evidence) if evidence.against(row.id).next().is_some() => {
                self.show_places(&mut outcome, row, evidence)
            }
            Some(evidence) => self.conclude(&mut outcome, row, evidence),
            None if self.revisions.is_empty() => {}
            None => {
                outcome.verdict = Verdict::NotApplicable;
                outcome.observed = format!("the {} does not speak {revision}", self.role.name());
            }
        }
        if outcome.verdict == Verdict::Inconclusive && outcome.advice.is_empty() {
            outcome.advice = match () {
                () if self.tally.is_cut_short() => "The run ended before these rules were exercised.",
                () if let Some(advice) = self.revisions.get(&revision).and_then(|it| it.withheld.get(row.id)) => advice,
                () if self.revisions.get(&revision).is_some_and(|it| it.unaffordable.contains(row.id)) => {
                    TOO_MANY_CALLS
                }
                () if self.options.scenario.is_some() => "These rules need other scenarios: leave out --scenario.",
                () => self.revisions.get(&revision).and_then(|evidence| blocked(row, evidence)).unwrap_or(row.reach),
            }
            .into();
        }
        outcome
    }

    /// The verdict on a rule against which there is no evidence.
    fn conclude(&self, outcome: &mut Outcome, row: &Requirement, evidence: &RevisionEvidence) {
        let (peer, example) = (self.role.name(), evidence.examples.get(row.id));
        let finding = example.map(|it| it.finding).max(evidence.has_refrained(row.id).then_some(Finding::Held));
        // One scenario need not try every tool.
        let is_thorough = self.options.scenario.is_none();
        let unclaimed = row.needs.filter(|claim| !evidence.claims.contains(claim) && !evidence.peer.declares(claim));
        let failing = self.never_succeeded(row, evidence);
        outcome.withheld = evidence.withheld.contains_key(row.id) || !failing.is_empty();
        outcome.moot = finding == Some(Finding::Moot);
        let inapplicable = match (finding, example) {
            (Some(Finding::Moot), _) => {
                format!("the {peer} cannot break it, given the revision or a choice that it is free to make")
            }
            (Some(Finding::Held) | None, _) if !failing.is_empty() && is_thorough => {
                outcome.observed = format!("these tools never succeeded: {}", text::listed(&failing, 8));
                return outcome.advice = if finding.is_some() { NOT_EVERY_TOOL.into() } else { String::new() };
            }
            (Some(Finding::Held), _) if outcome.withheld => return,
            (Some(Finding::Held), _) => {
                let line = |line: &WireLine| WireLine::new(line.sent, shortened(&line.text, PASS_WIDTH));
                outcome.wire = example.iter().flat_map(|it| &it.wire).take(PASS_LINES).map(line).collect();
                // A baseline may have an entry from a run that could afford the scenario.
                outcome.withheld = evidence.unaffordable.contains(row.id);
                return outcome.verdict = Verdict::Pass;
            }
            (_, Some(example)) => {
                (outcome.observed, outcome.wire) = (example.observed.clone(), example.wire.clone());
                outcome.advice = example.advice.map_or(row.mend.into(), |remedy| format!("{remedy}."));
                outcome.causes = evidence.causes.iter().filter(|it| it.0 == row.id).map(|it| it.1.into()).collect();
                return outcome.gap = is_thorough.then_some(Gap::NeverWorked);
            }
            _ if !row.transports.contains(&evidence.peer.transport) => "the rule is about another transport".into(),
            _ if unclaimed == Some("credentials") => {
                "the server was given no credential that is distinct enough to look for".into()
            }
            _ if let Some(claim) = unclaimed => format!("the {peer} does not claim `{claim}`"),
            _ => {
                return outcome.gap =
                    (row.is_feature && is_thorough && !self.tally.is_cut_short()).then_some(Gap::NotTried);
            }
        };
        (outcome.verdict, outcome.observed) = (Verdict::NotApplicable, inapplicable);
    }

    /// The tools that `row` speaks of, and that were called in vain.
    fn never_succeeded(&self, row: &Requirement, evidence: &RevisionEvidence) -> Vec<String> {
        let Some(member) = row.each_tool_with else { return Vec::new() };
        let names =
            evidence.peer.tools.iter().filter(|tool| tool[member].is_object()).filter_map(|it| it["name"].as_str());
        let failing = names.filter(|name| evidence.tools.get(*name).is_some_and(|calls| calls.successes == 0));
        failing.map(|name| self.tally.secrets.hide(name)).collect()
    }

    fn show_places(&self, outcome: &mut Outcome, row: &'static Requirement, evidence: &RevisionEvidence) {
        let level = row.level(evidence.peer.revision);
        let mut examples: Vec<(&String, &Example)> = evidence.against(row.id).collect();
        examples.sort_by_key(|(_, it)| (Reverse(it.finding), it.intermittent.is_some(), it.order));
        for (name, example) in &examples {
            let mut place = Place::new(*name, verdict::of(example.finding, level));
            (place.expected, place.stderr) = (example.expected.clone(), example.stderr.clone());
            place.observed = example.observed.clone() + verdict::caveat(example.finding, level);
            place.wire = if outcome.places.len() < WIRED_PLACES { example.wire.clone() } else { Vec::new() };
            place.intermittent = example.intermittent;
            let scenario = example.scenarios.first().map(String::as_str);
            place.reproduce = verdict::reproduce(self.role.name(), outcome, scenario, self.options, self.tally.secrets);
            outcome.places.push(place);
        }
        outcome.verdict = outcome.places[0].verdict;
        outcome.advice = examples[0].1.advice.unwrap_or(row.mend).into();
        outcome.show_first_place();
    }
}

/// The advice for a rule that was not exercised because the feature which it needs never worked.
fn blocked(row: &Requirement, evidence: &RevisionEvidence) -> Option<&'static str> {
    let feature = catalogue::checked().find(|it| it.is_feature && it.needs.is_some() && it.needs == row.needs);
    let tools = || catalogue::find("tools.works").filter(|_| row.reach.contains("--tools"));
    let example = evidence.examples.get(feature.or_else(tools)?.id)?;
    (example.finding == Finding::Unserved)
        .then_some("These rules need a request that succeeds, and none did: see below.")
}
