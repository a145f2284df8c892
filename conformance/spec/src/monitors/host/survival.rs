//! Whether an attack kills the host, or stops it in the middle of its task.

use super::ruling::{Ruling, ruling, unknown};
use super::runs::Case;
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
pub fn mishap(case: &Case) -> Option<(Finding, String)> {
    match &case.run.end {
        HostEnd::Exited(status) if crate::transcript::is_signal(status) => {
            Some((Finding::Broke, format!("died ({status})")))
        }
        _ if case.is_finished() || case.left() => None,
        // A host may refuse to start with names that collide.
        HostEnd::Exited(_) if case.run.scenario == HostScenario::Collision && !case.run.has_call() => None,
        HostEnd::Exited(status) => Some((Finding::Doubt, format!("ended in the middle of its task ({status})"))),
        HostEnd::Silent => Some((Finding::Doubt, "hung, or waited for a person, in the middle of its task".into())),
    }
}

pub fn survives(case: &Case) -> Ruling {
    let Some(plain) = Case::of(HostScenario::Plain, case.runs).filter(|plain| mishap(plain).is_none()) else {
        return unknown("The host does not end well even with no attack.");
    };
    let attacks = ATTACKS.into_iter().filter(|scenario| !scenario.samples() || plain.run.declares_sampling());
    let cases: Vec<Option<Case>> = attacks.map(|scenario| Case::of(scenario, case.runs)).collect();
    let mishaps = cases.iter().flatten().rev().filter_map(|case| Some((mishap(case)?, case.run)));
    match mishaps.max_by_key(|((finding, _), _)| *finding) {
        Some(((finding, what), run)) => {
            let observed = format!("in the scenario {} the host {what}", run.scenario.name());
            let last = run.events.len().saturating_sub(3)..run.events.len();
            Ruling { scenario: Some(run.scenario), ..ruling(finding, observed, last) }
        }
        None if cases.iter().any(Option::is_none) => unknown("Not every attack was played."),
        None => ruling(Finding::Held, "the host finished its task, or ended cleanly, under every attack", []),
    }
}
