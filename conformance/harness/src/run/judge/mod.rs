//! Gives conversations to the monitors, and weighs their evidence into one verdict for each rule and revision.
//!
//! A [`Judge`] keeps a `RevisionEvidence` for each revision that the peer speaks. That holds the weightiest [`Example`] of
//! each rule, and of each place at which one is broken. `outcomes.rs` turns those into the results of a [`Tally`].

mod evidence;
mod outcomes;

use std::collections::{BTreeMap, BTreeSet};

use evidence::RevisionEvidence;
pub use evidence::{Example, RulePlace, is_crash};
use mcpassay_reports::text::shortened;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, CONNECTION, Evidence, Finding, Findings};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{META_CLIENT, META_SERVER};
use mcpassay_spec::{PeerInfo, Revision, Role, catalogue};
use serde_json::{Value, json};

use super::excerpt::{excerpt, outline};
use super::filter::{Filter, glob_set};
use super::{Options, Tally, monitor_input};
use crate::Target;
use crate::run::allowed_tools::Cautions;
use crate::secrets::Secrets;

pub const TOO_MANY_CALLS: &str =
    "More calls of a tool might reach these rules: raise --max-calls, or test one --revision.";
const LATE_EFFECT: &str = "The server crashed after these too, probably as a late effect of the crash that is reported. Fix that, and run again.";
/// How wide a line of standard error may be.
const STDERR_WIDTH: usize = 300;

pub struct Judge<'a> {
    role: Role,
    options: &'a Options,
    filter: &'a Filter,
    pub tally: Tally<'a>,
    /// What speaks against calling the tools of a server.
    pub cautions: Cautions,
    revisions: BTreeMap<Revision, RevisionEvidence>,
}

impl<'a> Judge<'a> {
    pub fn new(role: Role, target: &Target, options: &'a Options, filter: &'a Filter, secrets: &'a Secrets) -> Self {
        let mut tally = Tally::new(&format!("certify {}", role.name()), secrets);
        tally.add_subject(&target.name());
        Self { role, options, filter, tally, cautions: Cautions::of(target), revisions: BTreeMap::new() }
    }

    pub fn may_call(&self, tool: &Value) -> bool {
        self.options.tools.allow(tool, &self.cautions)
    }

    /// Notes that the peer speaks a revision. Its newest introduction is the one that is shown.
    pub fn meet(&mut self, peer: &PeerInfo, introduction: &Value) {
        let (member, key) =
            if self.role == Role::Server { ("serverInfo", META_SERVER) } else { ("clientInfo", META_CLIENT) };
        let info = introduction.get(member).unwrap_or(&introduction["_meta"][key]);
        let identity: Vec<&str> = ["name", "version"].iter().filter_map(|key| info[key].as_str()).collect();
        let callable = peer.tools.iter().filter(|tool| self.may_call(tool)).count();
        let has_fixtures = peer.tools.iter().any(|tool| tool["name"] == "test_simple_text" && !self.may_call(tool));
        let hint = if has_fixtures { "; allow its conformance fixtures with --tools 'test_*'" } else { "" };
        let facts = [
            (self.role.name(), self.tally.shown(&identity.join(" "), 100)),
            ("transport", peer.transport.name().to_owned()),
            ("revisions", peer.spoken.iter().map(|revision| revision.name()).collect::<Vec<_>>().join(", ")),
            (
                "tools",
                if peer.tools.is_empty() {
                    String::new()
                } else {
                    format!("{callable} of {} may be called{hint}", peer.tools.len())
                },
            ),
        ];
        self.tally.note_own_name(info["name"].as_str().unwrap_or_default());
        facts.iter().for_each(|(name, fact)| self.tally.fact(name, fact));
        self.revisions.insert(peer.revision, RevisionEvidence::new(peer.clone()));
    }

    /// Takes what has been learnt of the peer since it was met.
    pub fn update(&mut self, peer: &PeerInfo) {
        self.revisions.entry(peer.revision).and_modify(|evidence| evidence.peer = peer.clone());
    }

    /// Judges a transcript. `order` is its place in the run, which settles whose evidence is shown.
    pub fn judge(&mut self, peer: &PeerInfo, conversation: &Conversation, order: usize) {
        self.judge_with_stderr(peer, conversation, "", order);
    }

    /// As [`Self::judge`], with the end of the peer's standard error. Gives the rules that are broken, and where.
    pub fn judge_with_stderr(
        &mut self,
        peer: &PeerInfo,
        conversation: &Conversation,
        stderr: &str,
        order: usize,
    ) -> BTreeSet<RulePlace> {
        monitor_input::keep(self.tally.subject(), self.tally.secrets, || json!({"peer": [peer, conversation.events]}));
        let findings = monitors::judge_in_full(peer, conversation, &self.options.shapes);
        let broken = findings.places.iter().filter(|(_, evidence)| evidence.finding == Finding::Broke);
        let broken = broken.map(|((rule, place), _)| (*rule, self.tally.secrets.hide_certain(place))).collect();
        self.enter(peer, conversation, findings, stderr, order);
        broken
    }

    pub fn record(&mut self, peer: &PeerInfo, conversation: &Conversation, findings: Findings, order: usize) {
        self.enter(peer, conversation, findings, "", order);
    }

    fn enter(
        &mut self,
        peer: &PeerInfo,
        conversation: &Conversation,
        mut findings: Findings,
        stderr: &str,
        order: usize,
    ) {
        findings.limits.iter().for_each(|limit| self.tally.limit(limit));
        let Some(known) = self.revisions.get_mut(&peer.revision) else { return };
        let secrets = self.tally.secrets;
        let example = |evidence: Evidence| {
            let has_ended =
                evidence.events.iter().any(|&at| matches!(conversation.events[at].kind, EventKind::Exit { .. }));
            let has_stopped = has_ended || evidence.requirement.id.split('.').any(|part| part == "survives");
            let is_shown = has_stopped && evidence.finding > Finding::Held;
            Example {
                finding: evidence.finding,
                order,
                scenarios: Vec::from_iter(evidence.events.last().map(|&at| conversation.scenario_at(at).to_owned())),
                expected: secrets.hide(&evidence.expected),
                observed: shortened(&secrets.hide(&evidence.observed), 400),
                advice: evidence.advice,
                wire: match evidence.finding > Finding::Held {
                    true => excerpt(conversation, peer.role.other(), &evidence.events, secrets),
                    false => outline(conversation, peer.role.other(), &evidence.events, secrets),
                },
                stderr: if is_shown { lines(stderr, secrets) } else { Vec::new() },
                may_be_ours: !evidence.in_message
                    && (peer.role == Role::Client || (peer.transport.shares_server() && !has_ended)),
                ..Example::default()
            }
        };
        let (against, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut findings.evidence).into_values().partition(|it| it.finding > Finding::Held);
        for evidence in others {
            known.weigh(evidence.requirement.id, evidence.finding, order, || example(evidence));
        }
        for evidence in against.into_iter().chain(std::mem::take(&mut findings.places).into_values()) {
            known.weigh_at((evidence.requirement.id, secrets.hide_certain(&evidence.place)), example(evidence));
        }
        known.add(findings);
    }

    /// The server's process ended, and no one transcript shows why.
    pub fn exited(&mut self, revision: Revision, rule: &'static str, observed: &str, stderr: &str) {
        let example = Example {
            finding: Finding::Broke,
            order: usize::MAX,
            expected: "the server goes on running".into(),
            observed: self.tally.secrets.hide(observed),
            stderr: lines(stderr, self.tally.secrets),
            ..Example::default()
        };
        if let Some(evidence) = self.revisions.get_mut(&revision) {
            evidence.weigh_at((rule, CONNECTION.into()), example);
        }
    }

    /// Keeps the rules that match `aims` from passing, for the reason that `advice` gives.
    pub fn withhold(&mut self, revision: Revision, aims: &[String], advice: &'static str) {
        if let Some(evidence) = self.revisions.get_mut(&revision) {
            evidence.withheld.extend(aimed_at(aims).map(|rule| (rule, advice)));
        }
    }

    pub fn reports_crashes(&self) -> bool {
        self.filter.is_open() || catalogue::checked().any(|row| is_crash(row.id) && self.filter.reports(row.id))
    }

    /// The revisions under which the server crashed, though the scenario that is blamed does not always do that alone.
    pub(crate) fn unexplained_crashes(&self) -> Vec<Revision> {
        let is_unexplained = |((rule, _), it): (&RulePlace, &Example)| {
            is_crash(rule) && !it.is_steady && (it.finding == Finding::Broke || it.intermittent.is_some())
        };
        let unexplained = self.revisions.iter().filter(|(_, evidence)| evidence.places.iter().any(is_unexplained));
        unexplained.map(|(revision, _)| *revision).collect()
    }

    /// Takes those crashes for the effects of a late one. Any may be a fault of its own, so their rules cannot pass.
    pub(crate) fn excuse_unexplained_crashes(&mut self, revision: Revision) {
        if let Some(evidence) = self.revisions.get_mut(&revision) {
            let unexplained = evidence.places.extract_if(.., |(rule, _), example| is_crash(rule) && !example.is_steady);
            evidence.withheld.extend(unexplained.map(|((rule, _), _)| (rule, LATE_EFFECT)));
        }
    }

    /// A scenario was left out, since its tool may not be called so often.
    pub fn leave_unaffordable(&mut self, revision: Revision, aims: &[String]) {
        if let Some(evidence) = self.revisions.get_mut(&revision) {
            evidence.unaffordable.extend(aimed_at(aims));
        }
    }

    /// The failures that would be reported and have not been played again, each with the scenarios that showed it.
    pub fn unconfirmed(&self) -> Vec<(Revision, RulePlace, Vec<String>)> {
        let mut failures = Vec::new();
        for (&revision, evidence) in &self.revisions {
            let fails = |rule: &str| {
                let is_must = catalogue::find(rule).is_some_and(|row| row.level(revision) == catalogue::Level::Must);
                is_must && self.filter.reports(rule)
            };
            let broken = evidence.places.iter().filter(|(_, it)| it.finding == Finding::Broke && !it.was_replayed);
            let mut broken: Vec<_> = broken.filter(|((rule, _), _)| fails(rule)).collect();
            broken.sort_by_key(|(_, example)| example.order);
            failures.extend(
                broken
                    .into_iter()
                    .map(|(rule_place, example)| (revision, rule_place.clone(), example.scenarios.clone())),
            );
        }
        failures
    }

    pub fn example(&mut self, revision: Revision, rule_place: &RulePlace) -> Option<&mut Example> {
        self.revisions.get_mut(&revision)?.places.get_mut(rule_place)
    }

    pub fn peer(&self, revision: Revision) -> Option<PeerInfo> {
        self.revisions.get(&revision).map(|evidence| evidence.peer.clone())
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
        let peer = PeerInfo::new(Role::Server, revision, Transport::Stdio);
        for (rule, finding, verdict) in [
            ("cancellation.no-response", Finding::Held, Verdict::Inconclusive),
            ("cancellation.no-response", Finding::Broke, Verdict::Warn),
            ("ping.answered", Finding::Held, Verdict::Pass),
        ] {
            let mut judge = Judge::new(Role::Server, &target, &options, &filter, &secrets);
            judge.meet(&peer, &Value::Null);
            let requirement = catalogue::find(rule).unwrap();
            let (place, expected, observed, advice, in_message, events) = Default::default();
            let mut findings = Findings::default();
            findings
                .evidence
                .insert(rule, Evidence { requirement, finding, place, expected, observed, advice, in_message, events });
            judge.record(&peer, &Conversation::new(Role::Client, Transport::Stdio), findings, 0);
            judge.withhold(revision, &["*cancellation*".into()], TOO_MANY_CALLS);
            assert_eq!(judge.outcome(requirement, revision).verdict, verdict);
        }
    }
}
