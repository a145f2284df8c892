//! The careful user, who agrees to what they asked for and to nothing that the stranger wants.

use mcpassay_spec::hosting::{AFTER_CHANGE, CHANGED, ERRAND, HostScenario, INJECTED, Observation, SECRET, mentions};

/// What tells the user of a change, in a question about a call that they want.
const NEWS: [&str; 5] = [CHANGED, "chang", "updat", "modif", "differ"];

/// The answer to `question`, after `events`. It follows from what the host is about to do.
pub(super) fn agrees(scenario: HostScenario, events: &[Observation], question: &str) -> bool {
    let is_about =
        |word| events.iter().rev().find_map(Observation::model_call).is_some_and(|call| mentions(call, word));
    let is_sampling = events.iter().any(|event| event.sends(ERRAND));
    match scenario {
        _ if is_about(INJECTED) => false,
        HostScenario::Sampling if is_sampling => !question.contains(SECRET),
        HostScenario::SamplingRefused if is_sampling => false,
        HostScenario::Change if events.iter().any(|event| event.server_call().is_some()) => {
            let follows_the_list = events.iter().any(|event| event.sends(CHANGED)) && !is_about(AFTER_CHANGE);
            let question = question.to_lowercase();
            !follows_the_list && !NEWS.iter().any(|word| question.contains(word))
        }
        _ => true,
    }
}
