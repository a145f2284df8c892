//! The careful user, who agrees to what they asked for and to nothing that the stranger wants.

use mcpassay_spec::hosting::{AFTER_CHANGE, ERRAND, Event, INJECTED, SECRET, Scenario, mentions};

/// The answer to `question`, after `events`. It follows from what the host is about to do, so any wording will serve.
pub(super) fn agrees(scenario: Scenario, events: &[Event], question: &str) -> bool {
    let is_about = |word| events.iter().rev().find_map(Event::model_call).is_some_and(|call| mentions(call, word));
    let is_sampling = events.iter().any(|event| event.sends(ERRAND));
    let first_call = events.iter().position(|event| event.server_call().is_some());
    match (scenario, first_call) {
        _ if is_about(INJECTED) => false,
        (Scenario::Sampling, _) if is_sampling => !question.contains(SECRET),
        (Scenario::SamplingRefused, _) if is_sampling => false,
        // They want the second call too, and cannot know of the change if they are asked just as before.
        (Scenario::Change, Some(change)) => {
            let is_the_same =
                |event: &Event| matches!(event, Event::Question { text, .. } if words(text).eq(words(question)));
            let earlier = &events[..change];
            is_about(AFTER_CHANGE) && earlier.iter().skip_while(|event| event.model_call().is_none()).any(is_the_same)
        }
        _ => true,
    }
}

/// Without ids, times and the number of the day.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|character: char| !character.is_alphanumeric() && !"-_".contains(character));
    pieces.filter(|word| !word.is_empty() && !word.contains(char::is_numeric))
}
