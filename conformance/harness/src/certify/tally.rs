//! Adds up the evidence of many transcripts into one verdict for each requirement and revision.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpassay_reports::text::shortened;
use mcpassay_reports::{Outcome, Report, Subject, Verdict, WireLine};
use mcpassay_spec::catalogue::{self, Level, Requirement};
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, Finding, Findings};
use mcpassay_spec::wire::{META_CLIENT, META_SERVER};
use mcpassay_spec::{Profile, Revision, Role};
use serde_json::{Value, json};

use super::excerpt::excerpt;
use super::filter::{Filter, glob_set};
use super::{Options, Tools, recording, ruling};
use crate::Target;
use crate::secrets::Secrets;

const TOO_LATE: &str =
    "A slow call was over before we could act on it: the server does one thing at a time, or the machine is too busy.";
/// How much of its exchange a pass shows. A report has a thousand of them.
const PASS_LINES: usize = 4;
const PASS_WIDTH: usize = 240;

/// The weightiest evidence about one requirement, with no secret left in it.
struct Exhibit {
    finding: Finding,
    /// Of two exhibits that weigh the same, the one from the earlier scenario is shown.
    order: Reverse<usize>,
    scenario: Option<String>,
    expected: String,
    observed: String,
    wire: Vec<WireLine>,
}

struct Sheet {
    profile: Profile,
    claims: BTreeSet<&'static str>,
    exhibits: BTreeMap<&'static str, Exhibit>,
    /// The rules that need a scenario which never got its timing right.
    unfinished: BTreeSet<&'static str>,
}

pub(crate) struct Tally<'a> {
    role: Role,
    options: &'a Options,
    filter: &'a Filter,
    secrets: &'a Secrets,
    subject: Subject,
    sheets: BTreeMap<Revision, Sheet>,
    cut_short: Option<String>,
}

impl<'a> Tally<'a> {
    pub fn new(role: Role, target: &Target, options: &'a Options, filter: &'a Filter, secrets: &'a Secrets) -> Self {
        let subject = Subject::new(secrets.hide(&target.name()), BTreeMap::new());
        Self { role, options, filter, secrets, subject, sheets: BTreeMap::new(), cut_short: None }
    }

    /// Notes that the peer speaks a revision. Its newest introduction is the one that is shown.
    pub fn meet(&mut self, profile: &Profile, introduction: &Value) {
        let (member, key) =
            if self.role == Role::Server { ("serverInfo", META_SERVER) } else { ("clientInfo", META_CLIENT) };
        let info = introduction.get(member).unwrap_or(&introduction["_meta"][key]);
        let identity: Vec<&str> = ["name", "version"].iter().filter_map(|key| info[key].as_str()).collect();
        let callable = profile.tools.iter().filter(|tool| self.options.tools.allow(tool)).count();
        let has_fixtures =
            profile.tools.iter().any(|tool| tool["name"] == "test_simple_text" && !self.options.tools.allow(tool));
        let hint = if has_fixtures { "; allow its conformance fixtures with --tools 'test_*'" } else { "" };
        let facts = [
            (self.role.name(), shortened(&identity.join(" "), 100)),
            ("transport", profile.transport.name().to_owned()),
            ("revisions", profile.spoken.iter().map(|revision| revision.name()).collect::<Vec<_>>().join(", ")),
            (
                "tools",
                if profile.tools.is_empty() {
                    String::new()
                } else {
                    format!("{callable} of {} may be called{hint}", profile.tools.len())
                },
            ),
        ];
        for (name, fact) in facts.into_iter().filter(|(_, fact)| !fact.is_empty()) {
            self.subject.facts.entry(name.into()).or_insert_with(|| self.secrets.hide(&fact));
        }
        self.sheets.insert(
            profile.revision,
            Sheet {
                profile: profile.clone(),
                claims: BTreeSet::new(),
                exhibits: BTreeMap::new(),
                unfinished: BTreeSet::new(),
            },
        );
    }

    pub fn judge(&mut self, profile: &Profile, talk: &Conversation, order: usize) {
        recording::keep(&self.subject.name, self.secrets, || json!({"peer": [profile, talk.events]}));
        self.record(profile, talk, monitors::judge_in_full(profile, talk, &self.options.shapes), order);
    }

    pub fn record(&mut self, profile: &Profile, talk: &Conversation, findings: Findings, order: usize) {
        for (id, evidence) in findings.evidence {
            let exhibit = || Exhibit {
                finding: evidence.finding,
                order: Reverse(order),
                scenario: evidence.events.last().map(|&at| talk.scenario_at(at).to_owned()),
                expected: self.secrets.hide(&evidence.expected),
                observed: self.secrets.hide(&shortened(&evidence.observed, 400)),
                wire: excerpt(talk, profile.role.peer(), &evidence.events, self.secrets),
            };
            if let Some(sheet) = self.sheets.get_mut(&profile.revision)
                && sheet
                    .exhibits
                    .get(id)
                    .is_none_or(|known| (known.finding, known.order) < (evidence.finding, Reverse(order)))
            {
                sheet.exhibits.insert(id, exhibit());
            }
        }
        if let Some(sheet) = self.sheets.get_mut(&profile.revision) {
            sheet.claims.extend(findings.claims);
        }
    }

    /// The server's process ended, and no one transcript shows why.
    pub fn died(&mut self, revision: Revision, rule: &'static str, observed: &str) {
        let exhibit = Exhibit {
            finding: Finding::Broke,
            order: Reverse(usize::MAX),
            scenario: None,
            expected: "the server goes on running".into(),
            observed: self.secrets.hide(observed),
            wire: Vec::new(),
        };
        if let Some(sheet) = self.sheets.get_mut(&revision)
            && sheet.exhibits.get(rule).is_none_or(|known| known.finding < Finding::Broke)
        {
            sheet.exhibits.insert(rule, exhibit);
        }
    }

    /// What a scenario aims at cannot pass without it. But what cannot reach a serial server cannot stop it.
    pub fn leave_unfinished(&mut self, revision: Revision, aims: &[String], is_serial: bool) {
        let aims = glob_set(aims).unwrap_or_default();
        let rules = catalogue::checked()
            .map(|row| row.id)
            .filter(|id| aims.is_match(id) && !(is_serial && id.starts_with("survives.")));
        if let Some(sheet) = self.sheets.get_mut(&revision) {
            sheet.unfinished.extend(rules);
        }
    }

    /// Notes why some work was left undone. The first reason stands.
    pub fn cut_short(&mut self, reason: &str) {
        self.cut_short.get_or_insert_with(|| self.secrets.hide(reason));
    }

    pub fn report(self) -> Report {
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
        report.shard = self.options.shard;
        report.cut_short = self.cut_short;
        report.subjects.push(self.subject);
        report
    }

    fn outcome(&self, row: &Requirement, revision: Revision) -> Outcome {
        let (peer, sheet) = (self.role.name(), self.sheets.get(&revision));
        let exhibit = sheet.and_then(|sheet| sheet.exhibits.get(row.id));
        let unfinished = sheet.is_some_and(|sheet| sheet.unfinished.contains(row.id));
        let (verdict, why) = match (sheet, exhibit.map(|exhibit| exhibit.finding)) {
            (_, Some(Finding::Held)) if unfinished => (Verdict::Inconclusive, String::new()),
            (_, Some(Finding::Moot)) => (
                Verdict::NotApplicable,
                format!("the {peer} cannot break it, given the revision or a choice that it is free to make"),
            ),
            (_, Some(finding)) => (ruling::verdict(finding, row.level(revision)), String::new()),
            (None, _) if self.sheets.is_empty() => (Verdict::Inconclusive, String::new()),
            (None, _) => (Verdict::NotApplicable, format!("the {peer} does not speak {revision}")),
            (Some(sheet), _) if !row.transports.contains(&sheet.profile.transport) => {
                (Verdict::NotApplicable, "the rule is about another transport".into())
            }
            (Some(sheet), _) => {
                match row.needs.filter(|claim| !sheet.claims.contains(claim) && !sheet.profile.declares(claim)) {
                    Some(claim) => (Verdict::NotApplicable, format!("the {peer} does not claim `{claim}`")),
                    None => (Verdict::Inconclusive, String::new()),
                }
            }
        };
        let mut outcome = ruling::outcome(row, revision, &self.subject.name, verdict);
        outcome.observed = why;
        outcome.withheld = unfinished && verdict > Verdict::Warn;
        outcome.moot = exhibit.is_some_and(|exhibit| exhibit.finding == Finding::Moot);
        match (verdict, exhibit) {
            (Verdict::Fail | Verdict::Warn, Some(exhibit)) => {
                self.show(&mut outcome, row, row.level(revision), exhibit)
            }
            (Verdict::Pass, Some(exhibit)) => {
                let line = |line: &WireLine| WireLine::new(line.sent, shortened(&line.text, PASS_WIDTH));
                outcome.wire = exhibit.wire.iter().take(PASS_LINES).map(line).collect();
            }
            (Verdict::Inconclusive, _) if self.cut_short.is_some() => {
                outcome.advice = "The run ended before these rules were exercised.".into()
            }
            (Verdict::Inconclusive, _) if unfinished => outcome.advice = TOO_LATE.into(),
            (Verdict::Inconclusive, _) if self.options.scenario.is_some() => {
                outcome.advice = "These rules need other scenarios: leave out --scenario.".into()
            }
            (Verdict::Inconclusive, _) => outcome.advice = row.reach.into(),
            _ => {}
        }
        outcome
    }

    fn show(&self, outcome: &mut Outcome, row: &Requirement, level: Level, exhibit: &Exhibit) {
        outcome.expected.clone_from(&exhibit.expected);
        outcome.observed = exhibit.observed.clone() + ruling::caveat(exhibit.finding, level);
        outcome.wire.clone_from(&exhibit.wire);
        outcome.advice = row.mend.into();
        outcome.reproduce =
            ruling::reproduce(self.role.name(), outcome, exhibit.scenario.as_deref(), self.options, self.secrets);
    }
}

#[cfg(test)]
mod tests {
    use mcpassay_spec::Transport;
    use mcpassay_spec::monitors::Evidence;

    use super::*;

    #[test]
    fn a_rule_does_not_pass_without_a_scenario_that_it_needs() {
        let revision = Revision::V2025_11_25;
        let (target, options) = (Target::default(), Options::default());
        let (filter, secrets) = (options.filter(Role::Server).unwrap(), Secrets::of(&target));
        let profile = Profile::new(Role::Server, revision, Transport::Stdio);
        for (rule, finding, is_serial, verdict) in [
            ("cancellation.no-response", Finding::Held, true, Verdict::Inconclusive),
            ("cancellation.no-response", Finding::Broke, true, Verdict::Warn),
            ("survives.cancellation", Finding::Held, false, Verdict::Inconclusive),
            ("survives.cancellation", Finding::Held, true, Verdict::Pass),
        ] {
            let mut tally = Tally::new(Role::Server, &target, &options, &filter, &secrets);
            tally.meet(&profile, &Value::Null);
            let requirement = catalogue::find(rule).unwrap();
            let (expected, observed, events) = Default::default();
            let mut findings = Findings::default();
            findings.evidence.insert(rule, Evidence { requirement, finding, expected, observed, events });
            tally.record(&profile, &Conversation::new(Role::Client, Transport::Stdio), findings, 0);
            tally.leave_unfinished(revision, &["*cancellation*".into()], is_serial);
            assert_eq!(tally.outcome(requirement, revision).verdict, verdict);
        }
    }
}
