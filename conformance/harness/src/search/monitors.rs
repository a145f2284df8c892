//! The monitors of `certify`, as a search needs them: what held goes to the judge, and the rest is to be looked into.

use std::cell::RefCell;
use std::rc::Rc;

use mcpassay_spec::PeerInfo;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, Evidence, Finding};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::transcript::EventKind;

use super::{Candidate, Judged, Observed};
use crate::run::filter::Filter;
use crate::run::judge::Judge;
use crate::run::verdict;

/// The starts of the rules whose monitors read the clock. Among a million cases, a busy machine will fool them.
const BY_THE_CLOCK: [&str; 5] =
    ["cancellation.no-", "http.stream.ends", "logging.level.respected", "progress.stops", "resources.updated."];

pub fn reads_the_clock(rule: &str) -> bool {
    BY_THE_CLOCK.iter().any(|start| rule.starts_with(start))
}

#[derive(Clone, Copy)]
pub struct Monitors<'a, 't> {
    pub judge: &'a RefCell<Judge<'t>>,
    pub filter: &'a Filter,
    pub shapes: &'a Shapes,
}

impl Monitors<'_, '_> {
    pub fn read(&self, peer: &Rc<PeerInfo>, conversation: Conversation) -> Observed {
        let mut seen = self.read_with_crashes(peer, conversation);
        seen.candidates.retain(|candidate| self.filter.reports(&candidate.rule));
        seen
    }

    /// As [`Self::read`], with every crash and hang whatever `--only` says: only a replay settles whose rule it is.
    pub fn read_with_crashes(&self, peer: &Rc<PeerInfo>, conversation: Conversation) -> Observed {
        let mut findings = monitors::judge(peer, &conversation, self.shapes);
        let against = findings.evidence.extract_if(.., |_, evidence| evidence.finding > Finding::Held);
        let candidates = against.map(|(_, evidence)| candidate(peer, &conversation, evidence));
        let candidates = candidates.filter(|it| it.is_fatal() || self.filter.reports(&it.rule)).collect();
        self.judge.borrow_mut().record(peer, &conversation, findings, usize::MAX);
        Observed { candidates, transcript: Some(Judged { peer: peer.clone(), conversation }), harmed: false }
    }
}

fn candidate(peer: &PeerInfo, conversation: &Conversation, evidence: Evidence) -> Candidate {
    let Evidence { requirement, finding, place, expected, mut observed, events, .. } = evidence;
    let level = requirement.level(peer.revision);
    observed += verdict::caveat(finding, level);
    // Evidence may begin in the opening, so the last message of ours in it tells the case.
    let ours = conversation.calls.iter().filter(|call| events.contains(&call.at));
    let at = ours.clone().next_back().map(|call| call.at).or(events.last().copied()).unwrap_or_default();
    let begun =
        conversation.events.iter().take(at + 1).filter(|event| matches!(event.kind, EventKind::Begin { .. })).count();
    // A search does not wait, so a silence may be owed to fast mode.
    let by_silence = { ours }.any(|call| call.waited_ms.is_some());
    // An error with no id is matched by its place, and a late one lands among the messages of the next case.
    let by_place =
        conversation.received.iter().any(|it| events.contains(&it.at) && it.is_response() && it.id().is_null());
    Candidate {
        rule: requirement.id.into(),
        revision: peer.revision.name().into(),
        verdict: verdict::of(finding, level),
        place: Some(place).filter(|place| ["tool ", "resource ", "prompt "].iter().any(|kind| place.starts_with(kind))),
        expected,
        observed,
        case: begun.saturating_sub(1),
        unsure: finding == Finding::Doubt || by_silence || by_place || reads_the_clock(requirement.id),
        events,
    }
}
