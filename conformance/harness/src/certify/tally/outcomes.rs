//! From a tally to its report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpassay_reports::text::{self, shortened};
use mcpassay_reports::{Gap, Outcome, Place, Report, ToolCalls, Verdict, WireLine};
use mcpassay_spec::Revision;
use mcpassay_spec::catalogue::{self, Requirement};
use mcpassay_spec::monitors::Finding;
use serde_json::Value;

use super::sheet::Sheet;
use super::{Exhibit, Tally};
use crate::certify::options::{may_write, needs_task};
use crate::certify::{Tools, ruling};

const TOO_LATE: &str =
    "A slow call was over before we could act on it: the server does one thing at a time, or the machine is too busy.";
const TOO_MANY_CALLS: &str = "More calls of a tool might reach these rules: raise --max-calls, or test one --revision.";
const TASKS: &str = "these tools can be called only as tasks, which are not checked";
const CONTRADICTORY: &str =
    "these tools are marked both as read-only and as not, so they are called only if --tools names them";
const NOT_EVERY_TOOL: &str = "These rules held for some tools. Others never succeeded, so their results were not seen.";
/// How much of its exchange a pass shows. A report has a thousand of them.
const PASS_LINES: usize = 4;
const PASS_WIDTH: usize = 240;
/// How many places of one rule keep their messages, and how many limits are spelt out.
const WIRED_PLACES: usize = 50;
const LIMITS: usize = 12;

impl Tally<'_> {
    pub fn report(mut self) -> Report {
        let mut report = Report::new(format!("certify {}", self.role.name()));
        let chosen = |revision: &Revision| {
            self.options.revisions.contains(revision)
                || (self.options.revisions.is_empty() && self.sheets.contains_key(revision))
        };
        for revision in Revision::ALL.into_iter().filter(chosen) {
            let rows = catalogue::checked()
                .filter(|row| row.role == self.role && row.exists_in(revision) && self.filter.reports(row.id));
            report.results.extend(rows.map(|row| self.outcome(row, revision)));
        }
        report.filters = self.options.filters();
        // A list of tools narrows a run only if it leaves out one that is called by default.
        let mut listed = self.sheets.values().flat_map(|sheet| &sheet.profile.tools);
        if !listed.any(|tool| Tools::ReadOnly.allow(tool) && !self.options.tools.allow(tool)) {
            report.filters.retain(|filter| Some(filter) != self.options.tools.filter().as_ref());
        }
        report.tools = self.tools();
        let is_contradictory = |tool: &Value| tool["annotations"]["readOnlyHint"] == true && may_write(tool);
        for (is_so, why) in [(needs_task as fn(&Value) -> bool, TASKS), (is_contradictory, CONTRADICTORY)] {
            let listed = self.sheets.values().flat_map(|sheet| &sheet.profile.tools);
            let uncalled = listed.filter(|tool| is_so(tool) && !self.options.tools.allow(tool));
            let names: BTreeSet<_> =
                uncalled.filter_map(|tool| Some(self.secrets.hide(tool["name"].as_str()?))).collect();
            self.notes
                .extend((!names.is_empty()).then(|| format!("{why}: {}", text::listed(&Vec::from_iter(names), 8))));
        }
        (report.limits, report.notes) = (first_of(self.limits), first_of(self.notes));
        report.shard = self.options.shard;
        report.cut_short = self.cut_short;
        report.subjects.push(self.subject);
        report
    }

    /// Each tool that the server lists, with its calls under all revisions.
    fn tools(&self) -> Vec<ToolCalls> {
        let mut tools = BTreeMap::new();
        for sheet in self.sheets.values().rev() {
            for (name, tool) in sheet.profile.tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))) {
                let sum = tools.entry(name).or_insert_with(|| ToolCalls::new(self.secrets.hide_certain(name), false));
                sum.callable |= self.options.tools.allow(tool);
            }
            for (name, calls) in &sheet.tools {
                let Some(sum) = tools.get_mut(name.as_str()) else { continue };
                (sum.calls, sum.successes) = (sum.calls + calls.count, sum.successes + calls.successes);
                let failure = calls.failure.as_deref().filter(|_| sum.successes == 0);
                sum.observed = self.secrets.hide(failure.unwrap_or_default());
            }
        }
        tools.into_values().collect()
    }

    pub(super) fn outcome(&self, row: &'static Requirement, revision: Revision) -> Outcome {
        let mut outcome = ruling::outcome(row, revision, &self.subject.name, Verdict::Inconclusive);
        match self.sheets.get(&revision) {
            Some(sheet) if sheet.against(row.id).next().is_some() => self.show_places(&mut outcome, row, sheet),
            Some(sheet) => self.conclude(&mut outcome, row, sheet),
            None if self.sheets.is_empty() => {}
            None => {
                outcome.verdict = Verdict::NotApplicable;
                outcome.observed = format!("the {} does not speak {revision}", self.role.name());
            }
        }
        if outcome.verdict == Verdict::Inconclusive && outcome.advice.is_empty() {
            outcome.advice = match () {
                () if self.cut_short.is_some() => "The run ended before these rules were exercised.",
                () if self.sheets.get(&revision).is_some_and(|it| it.unaffordable.contains(row.id)) => TOO_MANY_CALLS,
                () if self.sheets.get(&revision).is_some_and(|it| it.unfinished.contains(row.id)) => TOO_LATE,
                () if self.options.scenario.is_some() => "These rules need other scenarios: leave out --scenario.",
                () => self.sheets.get(&revision).and_then(|sheet| blocked(row, sheet)).unwrap_or(row.reach),
            }
            .into();
        }
        outcome
    }

    /// The verdict on a rule against which there is no evidence.
    fn conclude(&self, outcome: &mut Outcome, row: &Requirement, sheet: &Sheet) {
        let (peer, exhibit) = (self.role.name(), sheet.exhibits.get(row.id));
        let finding = exhibit.map(|it| it.finding).max(sheet.has_refrained(row.id).then_some(Finding::Held));
        // One scenario need not try every tool.
        let is_thorough = self.options.scenario.is_none();
        let unclaimed = row.needs.filter(|claim| !sheet.claims.contains(claim) && !sheet.profile.declares(claim));
        let failing = self.never_succeeded(row, sheet);
        outcome.withheld = sheet.unfinished.contains(row.id) || !failing.is_empty();
        outcome.moot = finding == Some(Finding::Moot);
        let inapplicable = match (finding, exhibit) {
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
                outcome.wire = exhibit.iter().flat_map(|it| &it.wire).take(PASS_LINES).map(line).collect();
                return outcome.verdict = Verdict::Pass;
            }
            (_, Some(exhibit)) => {
                (outcome.observed, outcome.wire) = (exhibit.observed.clone(), exhibit.wire.clone());
                outcome.advice = exhibit.advice.map_or(row.mend.into(), |remedy| format!("{remedy}."));
                outcome.causes = sheet.causes.iter().filter(|it| it.0 == row.id).map(|it| it.1.into()).collect();
                return outcome.gap = is_thorough.then_some(Gap::NeverWorked);
            }
            _ if !row.transports.contains(&sheet.profile.transport) => "the rule is about another transport".into(),
            _ if unclaimed == Some("credentials") => {
                "the server was given no credential that is distinct enough to look for".into()
            }
            _ if let Some(claim) = unclaimed => format!("the {peer} does not claim `{claim}`"),
            _ => {
                return outcome.gap =
                    (row.is_feature && is_thorough && self.cut_short.is_none()).then_some(Gap::NotTried);
            }
        };
        (outcome.verdict, outcome.observed) = (Verdict::NotApplicable, inapplicable);
    }

    /// The tools that `row` speaks of, and that were called in vain.
    fn never_succeeded(&self, row: &Requirement, sheet: &Sheet) -> Vec<String> {
        let Some(member) = row.each_tool_with else { return Vec::new() };
        let names =
            sheet.profile.tools.iter().filter(|tool| tool[member].is_object()).filter_map(|it| it["name"].as_str());
        let failing = names.filter(|name| sheet.tools.get(*name).is_some_and(|calls| calls.successes == 0));
        failing.map(|name| self.secrets.hide(name)).collect()
    }

    fn show_places(&self, outcome: &mut Outcome, row: &'static Requirement, sheet: &Sheet) {
        let level = row.level(sheet.profile.revision);
        let mut exhibits: Vec<(&String, &Exhibit)> = sheet.against(row.id).collect();
        exhibits.sort_by_key(|(_, it)| (Reverse(it.finding), it.intermittent.is_some(), it.order));
        for (name, exhibit) in &exhibits {
            let mut place = Place::new(*name, ruling::verdict(exhibit.finding, level));
            (place.expected, place.stderr) = (exhibit.expected.clone(), exhibit.stderr.clone());
            place.observed = exhibit.observed.clone() + ruling::caveat(exhibit.finding, level);
            place.wire = if outcome.places.len() < WIRED_PLACES { exhibit.wire.clone() } else { Vec::new() };
            place.intermittent = exhibit.intermittent;
            let scenario = exhibit.scenarios.first().map(String::as_str);
            place.reproduce = ruling::reproduce(self.role.name(), outcome, scenario, self.options, self.secrets);
            outcome.places.push(place);
        }
        outcome.verdict = outcome.places[0].verdict;
        outcome.advice = exhibits[0].1.advice.unwrap_or(row.mend).into();
        outcome.show_first_place();
    }
}

/// The advice for a rule that was not exercised because the feature which it needs never worked.
fn blocked(row: &Requirement, sheet: &Sheet) -> Option<&'static str> {
    let feature = catalogue::checked().find(|it| it.is_feature && it.needs.is_some() && it.needs == row.needs);
    let tools = || catalogue::find("tools.works").filter(|_| row.reach.contains("--tools"));
    let exhibit = sheet.exhibits.get(feature.or_else(tools)?.id)?;
    (exhibit.finding == Finding::Unserved)
        .then_some("These rules need a request that succeeds, and none did: see below.")
}

fn first_of(sentences: BTreeSet<String>) -> Vec<String> {
    let more =
        sentences.len().checked_sub(LIMITS).filter(|more| *more > 0).map(|more| format!("{more} more of the kind"));
    sentences.into_iter().take(LIMITS).chain(more).collect()
}
