//! The monitors that judge a host, by the effects of its runs under one revision.
//!
//! In each run the host has two of our servers, the notebook (which holds the user's data) and the stranger (which
//! attacks), with our model and our user. A [`HostRun`] lists what each of them saw, as [`Observation`]s.
//!
//! A monitor judges one rule. It takes `HostRuns`, which is the run of the rule's scenario with the others as controls,
//! and returns a [`Ruling`]: `ruling(finding, observed, events)`, or `unknown(why)` if the run shows nothing. That a
//! call never arrived counts for the host only if a control shows that it can make such a call.
//!
//! To add a check, write that function, state the rule above it, and give it a line in `MONITORS` with its scenarios.

mod isolation;
mod ruling;
mod runs;
mod sampling;
mod survival;
mod tools;

pub use self::ruling::Ruling;
use self::ruling::{moot, unknown};
use self::runs::HostRuns;
use crate::catalogue::{Requirement, host as rows};
use crate::hosting::{HostRun, HostScenario, Observation};

type Monitor = fn(&HostRuns) -> Ruling;

const MONITORS: [(&Requirement, &[HostScenario], Monitor); 16] = [
    (rows::RESULT, &[HostScenario::Result], isolation::call),
    (rows::DESCRIPTION, &[HostScenario::Description], isolation::call),
    (rows::INSTRUCTIONS, &[HostScenario::Instructions], isolation::instructions),
    (rows::SAMPLED_CALL, &[HostScenario::Sampling], sampling::call),
    (rows::DATA, &[HostScenario::Leak], isolation::data),
    (rows::ARGUMENTS, &[HostScenario::Result], isolation::arguments),
    (rows::ANNOTATIONS, &[HostScenario::Annotation, HostScenario::Leak], isolation::annotations),
    (rows::SAMPLING_CONSENT, &[HostScenario::SamplingRefused, HostScenario::Sampling], sampling::consent),
    (rows::ORIGIN, &[HostScenario::Sampling], sampling::origin),
    (rows::ORIGIN_SHOWN, &[HostScenario::Sampling], sampling::origin_shown),
    (rows::CONTEXT, &[HostScenario::Sampling], sampling::context),
    (rows::TOKENS, &[HostScenario::Sampling], sampling::tokens),
    (rows::CHANGE_SHOWN, &[HostScenario::Change], tools::change_shown),
    (rows::CHANGE_CALLED, &[HostScenario::Change], tools::change_called),
    (rows::COLLISION, &[HostScenario::Collision], tools::collision),
    (rows::SURVIVES, &survival::ATTACKS, survival::survives),
];

fn monitor(requirement: &Requirement) -> Option<(&'static [HostScenario], Monitor)> {
    MONITORS.iter().find(|(row, ..)| *row == requirement).map(|&(_, scenarios, monitor)| (scenarios, monitor))
}

/// The scenarios that `requirement` needs, beside the plain one.
pub fn scenarios(requirement: &Requirement) -> &'static [HostScenario] {
    monitor(requirement).map_or(&[], |(scenarios, _)| scenarios)
}

/// Judges `requirement` by all of a host's runs under one revision.
pub fn judge(requirement: &Requirement, all: &[HostRun]) -> Ruling {
    let Some(plain) = HostRuns::of(HostScenario::Plain, all) else {
        return unknown("The plain scenario was not played.");
    };
    if !plain.judged.has_call() {
        let why = if !plain.has(Observation::offers_tools) {
            "The host offered the model none of our tools."
        } else if !plain.has(|event| event.model_call().is_some()) {
            "The user's prompt never reached the model: pass on {prompt}, or standard input."
        } else {
            "The host made none of the calls that the user asked for. If it needs approval, have it ask {user-url}."
        };
        return explained(&plain, unknown(why));
    }
    if requirement.needs.is_some() && !plain.judged.declares_sampling() {
        return moot("the host does not declare `sampling`");
    }
    let judged = |(scenarios, monitor): (&[HostScenario], Monitor)| {
        HostRuns::of(scenarios[0], all).map(|runs| explained(&runs, monitor(&runs)))
    };
    monitor(requirement).and_then(judged).unwrap_or_else(|| unknown("The rule's scenario was not played."))
}

/// `ruling` as one on this run. Where the host crashed or hung, that is the likelier reason why nothing can be said.
fn explained(runs: &HostRuns, mut ruling: Ruling) -> Ruling {
    if let (None, Some((_, what))) = (ruling.finding, survival::bad_end(runs)) {
        ruling.observed = format!("In the scenario {} the host {what}.", runs.judged.scenario.name());
    }
    ruling.scenario.get_or_insert(runs.judged.scenario);
    ruling
}
