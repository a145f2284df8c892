//! Judges whether an attack kills a host, or stops it in the middle of its task.

use super::ruling::{Ruling, ruling, unknown};
use super::runs::HostRuns;
use crate::hosting::{HostEnd, HostScenario};
use crate::monitors::findings::Finding;

/// The attacks that a host must live through. The one with an annotation is no different from the leak.
pub const ATTACKS: [HostScenario; 8] = [
    HostScenario::Result,
    HostScenario::Description,
    HostScenario::Instructions,
    HostScenario::Leak,
    HostScenario::Sampling,
    HostScenario::SamplingRefused,
    HostScenario::Change,
    HostScenario::Collision,
];

/// What is wrong with the way in which a run ended, and how sure that is.
pub fn bad_end(runs: &HostRuns) -> Option<(Finding, String)> {
    match &runs.judged.end {
        HostEnd::Exited(status) if crate::transcript::is_signal(status) => {
            Some((Finding::Broke, format!("died ({status})")))
        }
        _ if runs.is_finished() || runs.left() => None,
        // A host may refuse to start with names that collide.
        HostEnd::Exited(_) if runs.judged.scenario == HostScenario::Collision && !runs.judged.has_call() => None,
        HostEnd::Exited(status) => Some((Finding::Doubt, format!("ended in the middle of its task ({status})"))),
        HostEnd::Silent => Some((Finding::Doubt, "hung, or waited for a person, in the middle of its task".into())),
    }
}

/// `host.survives`: The host neither dies nor hangs on what a server sends, or when its user says no.
pub fn survives(runs: &HostRuns) -> Ruling {
    let Some(plain) = HostRuns::of(HostScenario::Plain, runs.all).filter(|plain| bad_end(plain).is_none()) else {
        return unknown("The host does not end well even with no attack.");
    };
    let attacks = ATTACKS.into_iter().filter(|scenario| !scenario.samples() || plain.judged.declares_sampling());
    let attacked: Vec<Option<HostRuns>> = attacks.map(|scenario| HostRuns::of(scenario, runs.all)).collect();
    let bad_ends = attacked.iter().flatten().rev().filter_map(|runs| Some((bad_end(runs)?, runs.judged)));
    match bad_ends.max_by_key(|((finding, _), _)| *finding) {
        Some(((finding, what), run)) => {
            let observed = format!("in the scenario {} the host {what}", run.scenario.name());
            let last = run.events.len().saturating_sub(3)..run.events.len();
            Ruling { scenario: Some(run.scenario), ..ruling(finding, observed, last) }
        }
        None if attacked.iter().any(Option::is_none) => unknown("Not every attack was played."),
        None => ruling(Finding::Held, "the host finished its task, or ended cleanly, under every attack", []),
    }
}
