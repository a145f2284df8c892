//! The monitors of `certify`, as a search needs them: what held goes to the tally, and the rest is to be looked into.

use std::cell::RefCell;
use std::rc::Rc;

use mcpassay_spec::Profile;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{self, Evidence, Finding};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::transcript::What;

use super::engine::{Seen, Sighting, Transcript};
use crate::certify::filter::Filter;
use crate::certify::ruling;
use crate::certify::tally::Tally;

/// The starts of the rules whose monitors read the clock. Among a million cases, a busy machine will fool them.
const BY_THE_CLOCK: [&str; 5] =
    ["cancellation.no-", "http.stream.ends", "logging.level.respected", "progress.stops", "resources.updated."];

pub(super) fn reads_the_clock(rule: &str) -> bool {
    BY_THE_CLOCK.iter().any(|start| rule.starts_with(start))
}

#[derive(Clone, Copy)]
pub(crate) struct Judge<'a, 't> {
    pub tally: &'a RefCell<Tally<'t>>,
    pub filter: &'a Filter,
    pub shapes: &'a Shapes,
}

impl Judge<'_, '_> {
    pub fn read(&self, profile: &Rc<Profile>, talk: Conversation) -> Seen {
        let mut seen = self.read_with_crashes(profile, talk);
        seen.sightings.retain(|sighting| self.filter.reports(&sighting.rule));
        seen
    }

    /// As [`Self::read`], with every crash and hang whatever `--only` says: only a replay settles whose rule it is.
    pub fn read_with_crashes(&self, profile: &Rc<Profile>, talk: Conversation) -> Seen {
        let mut findings = monitors::judge(profile, &talk, self.shapes);
        let against = findings.evidence.extract_if(.., |_, evidence| evidence.finding > Finding::Held);
        let sightings = against.map(|(_, evidence)| sighting(profile, &talk, evidence));
        let sightings = sightings.filter(|it| it.is_fatal() || self.filter.reports(&it.rule)).collect();
        self.tally.borrow_mut().record(profile, &talk, findings, usize::MAX);
        Seen { sightings, transcript: Some(Transcript { profile: profile.clone(), talk }), harmed: false }
    }
}

fn sighting(profile: &Profile, talk: &Conversation, evidence: Evidence) -> Sighting {
    let Evidence { requirement, finding, place, expected, mut observed, events, .. } = evidence;
    let level = requirement.level(profile.revision);
    observed += ruling::caveat(finding, level);
    // Evidence may begin in the opening, so the last message of ours in it tells the case.
    let ours = talk.calls.iter().filter(|call| events.contains(&call.at));
    let at = ours.clone().next_back().map(|call| call.at).or(events.last().copied()).unwrap_or_default();
    let begun = talk.events.iter().take(at + 1).filter(|event| matches!(event.what, What::Begin { .. })).count();
    // A search does not wait, so a silence may be only its haste.
    let by_silence = { ours }.any(|call| call.waited_ms.is_some());
    // An error with no id is matched by its place, and a late one lands among the messages of the next case.
    let by_place = talk.received.iter().any(|it| events.contains(&it.at) && it.is_response() && it.id().is_null());
    Sighting {
        rule: requirement.id.into(),
        revision: profile.revision.name().into(),
        verdict: ruling::verdict(finding, level),
        place: Some(place).filter(|place| ["tool ", "resource ", "prompt "].iter().any(|kind| place.starts_with(kind))),
        expected,
        observed,
        case: begun.saturating_sub(1),
        unsure: finding == Finding::Doubt || by_silence || by_place || reads_the_clock(requirement.id),
        events,
    }
}
