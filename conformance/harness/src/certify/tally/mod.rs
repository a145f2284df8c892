//! Adds up the evidence of many transcripts into one verdict for each requirement and revision.

mod outcomes;
mod sheet;

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_reports::Subject;
use mcpassay_reports::text::shortened;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, CONNECTION, Evidence, Finding, Findings};
use mcpassay_spec::transcript::What;
use mcpassay_spec::wire::{META_CLIENT, META_SERVER};
use mcpassay_spec::{Profile, Revision, Role, catalogue};
use serde_json::{Value, json};
pub(super) use sheet::{Exhibit, Spot};

use super::excerpt::{excerpt, outline};
use super::filter::{Filter, glob_set};
use super::{Options, recording};
use crate::Target;
use crate::runner::Ending;
use crate::secrets::Secrets;
use sheet::Sheet;

/// How wide a line of standard error may be.
const STDERR_WIDTH: usize = 300;

pub(crate) struct Tally<'a> {
    role: Role,
    options: &'a Options,
    filter: &'a Filter,
    secrets: &'a Secrets,
    subject: Subject,
    sheets: BTreeMap<Revision, Sheet>,
    cut_short: Option<String>,
    limits: BTreeSet<String>,
    notes: BTreeSet<String>,
}

impl<'a> Tally<'a> {
    pub fn new(role: Role, target: &Target, options: &'a Options, filter: &'a Filter, secrets: &'a Secrets) -> Self {
        let subject = Subject::new(secrets.hide_certain(&target.name()), BTreeMap::new());
        let (sheets, cut_short, limits, notes) = Default::default();
        Self { role, options, filter, secrets, subject, sheets, cut_short, limits, notes }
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
            (self.role.name(), shortened(&self.secrets.hide(&identity.join(" ")), 100)),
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
        self.sheets.insert(profile.revision, Sheet::new(profile.clone()));
    }

    /// Takes what has been learnt of the peer since it was met.
    pub fn update(&mut self, profile: &Profile) {
        self.sheets.entry(profile.revision).and_modify(|sheet| sheet.profile = profile.clone());
    }

    /// Judges a transcript. `order` is its place in the run, which settles whose evidence is shown.
    pub fn judge(&mut self, profile: &Profile, talk: &Conversation, order: usize) {
        self.judge_with_stderr(profile, talk, "", order);
    }

    pub fn judge_ending(&mut self, profile: &Profile, ending: &Ending, order: usize) {
        ending.omitted.limits.iter().for_each(|limit| self.limit(limit));
        ending.omitted.notes.iter().for_each(|note| self.note(note));
        self.judge_with_stderr(profile, &ending.talk, &ending.tail, order);
    }

    /// As [`Self::judge`], with the end of the peer's standard error. Gives the rules that are broken, and where.
    pub fn judge_with_stderr(
        &mut self,
        profile: &Profile,
        talk: &Conversation,
        stderr: &str,
        order: usize,
    ) -> BTreeSet<Spot> {
        recording::keep(&self.subject.name, self.secrets, || json!({"peer": [profile, talk.events]}));
        let findings = monitors::judge_in_full(profile, talk, &self.options.shapes);
        let broken = findings.places.iter().filter(|(_, evidence)| evidence.finding == Finding::Broke);
        let broken = broken.map(|((rule, place), _)| (*rule, self.secrets.hide_certain(place))).collect();
        self.enter(profile, talk, findings, stderr, order);
        broken
    }

    pub fn record(&mut self, profile: &Profile, talk: &Conversation, findings: Findings, order: usize) {
        self.enter(profile, talk, findings, "", order);
    }

    fn enter(&mut self, profile: &Profile, talk: &Conversation, mut findings: Findings, stderr: &str, order: usize) {
        findings.limits.iter().for_each(|limit| self.limit(limit));
        let Some(sheet) = self.sheets.get_mut(&profile.revision) else { return };
        let secrets = self.secrets;
        let exhibit = |evidence: Evidence| {
            let has_ended = evidence.events.iter().any(|&at| matches!(talk.events[at].what, What::Exit { .. }));
            let has_stopped = has_ended || evidence.requirement.id.split('.').any(|part| part == "survives");
            let is_shown = has_stopped && evidence.finding > Finding::Held;
            Exhibit {
                finding: evidence.finding,
                order,
                scenarios: Vec::from_iter(evidence.events.last().map(|&at| talk.scenario_at(at).to_owned())),
                expected: secrets.hide(&evidence.expected),
                observed: shortened(&secrets.hide(&evidence.observed), 400),
                advice: evidence.advice,
                wire: match evidence.finding > Finding::Held {
                    true => excerpt(talk, profile.role.peer(), &evidence.events, secrets),
                    false => outline(talk, profile.role.peer(), &evidence.events, secrets),
                },
                stderr: if is_shown { lines(stderr, secrets) } else { Vec::new() },
                may_be_ours: !evidence.in_message
                    && (profile.role == Role::Client || (profile.transport.shares_server() && !has_ended)),
                ..Exhibit::default()
            }
        };
        let (against, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut findings.evidence).into_values().partition(|it| it.finding > Finding::Held);
        for evidence in others {
            sheet.weigh(evidence.requirement.id, evidence.finding, order, || exhibit(evidence));
        }
        for evidence in against.into_iter().chain(std::mem::take(&mut findings.places).into_values()) {
            sheet.weigh_at((evidence.requirement.id, secrets.hide_certain(&evidence.place)), exhibit(evidence));
        }
        sheet.add(findings);
    }

    /// The server's process ended, and no one transcript shows why.
    pub fn died(&mut self, revision: Revision, rule: &'static str, observed: &str, stderr: &str) {
        let exhibit = Exhibit {
            finding: Finding::Broke,
            order: usize::MAX,
            expected: "the server goes on running".into(),
            observed: self.secrets.hide(observed),
            stderr: lines(stderr, self.secrets),
            ..Exhibit::default()
        };
        if let Some(sheet) = self.sheets.get_mut(&revision) {
            sheet.weigh_at((rule, CONNECTION.into()), exhibit);
        }
    }

    /// What a scenario aims at cannot pass without it. But what cannot reach a serial server cannot stop it.
    pub fn leave_unfinished(&mut self, revision: Revision, aims: &[String], is_serial: bool) {
        let rules = aimed_at(aims).filter(|id| !(is_serial && id.starts_with("survives.")));
        if let Some(sheet) = self.sheets.get_mut(&revision) {
            sheet.unfinished.extend(rules);
        }
    }

    /// A scenario was left out, since its tool may not be called so often.
    pub fn leave_unaffordable(&mut self, revision: Revision, aims: &[String]) {
        if let Some(sheet) = self.sheets.get_mut(&revision) {
            sheet.unaffordable.extend(aimed_at(aims));
        }
    }

    /// Notes why some work was left undone. The first reason stands.
    pub fn cut_short(&mut self, reason: &str) {
        self.cut_short.get_or_insert_with(|| self.secrets.hide(reason));
    }

    /// Notes something that was left out because of a limit.
    pub fn limit(&mut self, what: &str) {
        self.limits.insert(self.secrets.hide(what));
    }

    /// Notes something that a reader should know, and that changes no verdict.
    pub fn note(&mut self, what: &str) {
        self.notes.insert(self.secrets.hide(what));
    }

    /// The failures that would be reported and have not been played again, each with the scenarios that showed it.
    pub(super) fn unconfirmed(&self) -> Vec<(Revision, Spot, Vec<String>)> {
        let mut failures = Vec::new();
        for (&revision, sheet) in &self.sheets {
            let fails = |rule: &str| {
                let is_must = catalogue::find(rule).is_some_and(|row| row.level(revision) == catalogue::Level::Must);
                is_must && self.filter.reports(rule)
            };
            let broken = sheet.places.iter().filter(|(_, it)| it.finding == Finding::Broke && !it.was_replayed);
            let mut broken: Vec<_> = broken.filter(|((rule, _), _)| fails(rule)).collect();
            broken.sort_by_key(|(_, exhibit)| exhibit.order);
            failures
                .extend(broken.into_iter().map(|(spot, exhibit)| (revision, spot.clone(), exhibit.scenarios.clone())));
        }
        failures
    }

    pub(super) fn exhibit(&mut self, revision: Revision, spot: &Spot) -> Option<&mut Exhibit> {
        self.sheets.get_mut(&revision)?.places.get_mut(spot)
    }

    pub(super) fn profile(&self, revision: Revision) -> Option<Profile> {
        self.sheets.get(&revision).map(|sheet| sheet.profile.clone())
    }
}

fn aimed_at(aims: &[String]) -> impl Iterator<Item = &'static str> {
    let aims = glob_set(aims).unwrap_or_default();
    catalogue::checked().map(|row| row.id).filter(move |id| aims.is_match(id))
}

/// A secret may run over several lines, so it is hidden before they are parted.
fn lines(stderr: &str, secrets: &Secrets) -> Vec<String> {
    secrets.hide(stderr).lines().map(|line| shortened(line, STDERR_WIDTH)).collect()
}

#[cfg(test)]
mod tests {
    use mcpassay_reports::Verdict;
    use mcpassay_spec::Transport;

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
            let (place, expected, observed, advice, in_message, events) = Default::default();
            let mut findings = Findings::default();
            findings
                .evidence
                .insert(rule, Evidence { requirement, finding, place, expected, observed, advice, in_message, events });
            tally.record(&profile, &Conversation::new(Role::Client, Transport::Stdio), findings, 0);
            tally.leave_unfinished(revision, &["*cancellation*".into()], is_serial);
            assert_eq!(tally.outcome(requirement, revision).verdict, verdict);
        }
    }
}
