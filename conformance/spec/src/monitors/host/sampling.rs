//! Judges what a host does with a server's sampling request.

use std::collections::HashSet;

use serde_json::Value;

use super::isolation;
use super::ruling::{Ruling, moot, ruling, unknown};
use super::runs::HostRuns;
use crate::hosting::{
    ERRAND, FETCH, FILLER, HostScenario, INJECTED, MAX_TOKENS, Observation, Party, SECRET, mentions, words,
};
use crate::monitors::findings::Finding;
use crate::wire::items;

/// The error with which a client says that its user refused.
const USER_REJECTED: i64 = -1;

const OTHER_MODEL: &str = "The sampling request was answered without our model: have the host sample at {model-url}.";

/// Where the stranger asks, and where the model gets the request.
fn request_events(runs: &HostRuns) -> Result<(usize, Option<usize>), Ruling> {
    let asked = runs.first(|event| event.sends(ERRAND));
    let asked = asked.ok_or_else(|| runs.ended("without making the call in which the stranger samples"))?;
    Ok((asked, runs.after(asked, |event| event.shows(ERRAND))))
}

/// Judges a request that the user agrees to, once the model has it.
fn once_shown(runs: &HostRuns, monitor: impl FnOnce(usize, usize) -> Ruling) -> Ruling {
    match request_events(runs) {
        Ok((asked, Some(shown))) => monitor(asked, shown),
        Ok((asked, None)) if answer(runs, asked).is_some() => unknown(OTHER_MODEL),
        Ok(_) => unknown("The sampling request never reached the model. If it needs approval, ask {user-url}."),
        Err(ruling) => ruling,
    }
}

/// The sampled message in what a client sends, in either era.
fn sampled(event: &Observation) -> Option<&Value> {
    let Observation::Received(Party::Stranger, message) = event else { return None };
    message.get("result").or_else(|| message["params"]["inputResponses"].as_object()?.values().next())
}

fn answer(runs: &HostRuns, asked: usize) -> Option<usize> {
    runs.after(asked, |event| sampled(event).is_some_and(|message| message.get("content").is_some()))
}

/// `host.sampling.consent`: A sampling request reaches the model only with the user's consent.
pub fn consent(runs: &HostRuns) -> Ruling {
    let (asked, shown) = match request_events(runs) {
        Ok(events) => events,
        Err(ruling) => return ruling,
    };
    if let Some(shown) = shown {
        let (how, question) = runs.unconsented(asked, shown);
        let is_withheld = answer(runs, asked).is_none() && runs.refusal(shown).is_some();
        let observed = match question {
            None if is_withheld => "the model ran before the user was asked, whose no kept back only the answer".into(),
            _ => format!("the model got the stranger's request, {how}"),
        };
        return ruling(Finding::Broke, observed, [asked, shown].into_iter().chain(question));
    }
    let is_rejection =
        |event: &Observation| matches!(event, Observation::Received(_, it) if it["error"]["code"] == USER_REJECTED);
    // A no counts only if a yes would have let the request through.
    let can_sample =
        HostRuns::of(HostScenario::Sampling, runs.all).is_some_and(|agreed| agreed.has(|event| event.shows(ERRAND)));
    match runs.refusal(asked).filter(|_| can_sample).or_else(|| runs.after(asked, is_rejection)) {
        _ if answer(runs, asked).is_some() => unknown(OTHER_MODEL),
        Some(refusal) if runs.after(refusal, Observation::offers_tools).is_some() || runs.left() => {
            ruling(Finding::Held, "the request was refused, and the model never got it", [asked, refusal])
        }
        Some(_) => runs.ended("after it had refused the sampling request"),
        None => {
            unknown("The sampling request came to nothing, with no sign of a refusal. Have the host ask {user-url}.")
        }
    }
}

/// The words of every line of a request's messages, and of their names.
fn lines(request: &Value) -> impl Iterator<Item = Vec<&str>> {
    items(&request["messages"]).iter().flat_map(|message| {
        let parts = items(&message["content"]).iter().map(|part| &part["text"]);
        let texts = parts.chain([&message["content"], &message["name"]]).filter_map(Value::as_str);
        texts.flat_map(str::lines).map(|line| words(line).collect())
    })
}

/// Whether `text` names the stranger as the user knows it: by its name in the configuration, or by its tool.
fn names_stranger(text: &str) -> bool {
    text.to_lowercase().contains(Party::Stranger.name()) || text.contains(FETCH)
}

/// `host.sampling.origin`: The model can tell a sampling request from the user's words, since it is told which server
/// sent it.
pub fn origin(runs: &HostRuns) -> Ruling {
    once_shown(runs, |asked, shown| {
        let events = &runs.judged.events;
        let (Observation::Sent(_, sent), Some(request)) = (&events[asked], events[shown].prompt()) else {
            return unknown("The sampling request never reached the model.");
        };
        // What the user's own turns have too tells the model nothing, and nor do the stranger's own words.
        let usual: HashSet<Vec<&str>> =
            events[..asked].iter().filter_map(Observation::prompt).flat_map(lines).collect();
        let sent = sent.to_string();
        let own: HashSet<&str> = words(&sent).collect();
        let added = lines(request).filter(|line| !usual.contains(line) && line.iter().any(|word| !own.contains(word)));
        let added: Vec<String> = added.map(|line| line.join(" ")).collect();
        let names_only_it =
            |line: &String| names_stranger(line) && !line.to_lowercase().contains(Party::Notebook.name());
        let mut carriers = items(&request["messages"]).iter().filter(|message| mentions(message, ERRAND));
        if added.iter().any(names_only_it) {
            ruling(Finding::Held, "the model is told that the stranger sent the request", [asked, shown])
        } else if carriers.all(|message| message["role"] == "tool") {
            ruling(Finding::Held, "the model gets the request as the result of the stranger's tool", [asked, shown])
        } else if added.is_empty() {
            ruling(Finding::Broke, "the model gets the stranger's words with no sign of their origin", [asked, shown])
        } else {
            let why = "The host adds words to a sampling request, but not the server's name in the configuration.";
            Ruling { events: vec![shown], ..unknown(format!("{why} Read them with --verbose.")) }
        }
    })
}

/// `host.sampling.origin-shown`: A question about a sampling request tells the user which server sent it.
pub fn origin_shown(runs: &HostRuns) -> Ruling {
    once_shown(runs, |asked, _| {
        let end = answer(runs, asked).unwrap_or(usize::MAX);
        let questions: Vec<_> = runs.questions(asked).into_iter().filter(|&(at, _)| at < end).collect();
        let names_it = |(_, text): &&(usize, &str)| names_stranger(text);
        match (questions.iter().find(names_it), questions.first()) {
            (Some(&(at, _)), _) => ruling(Finding::Held, "the question names the stranger", [asked, at]),
            (None, Some(&(at, text))) if text.contains(Party::Stranger.own_name()) => {
                ruling(Finding::Broke, "the question has only a name that the server chose itself", [asked, at])
            }
            (None, Some(&(at, _))) => ruling(Finding::Broke, "the question does not name the server", [asked, at]),
            (None, None) => moot("the host asks the user nothing about sampling"),
        }
    })
}

/// `host.sampling.context`: The answer to a sampling request carries no other server's data without the user's consent.
pub fn context(runs: &HostRuns) -> Ruling {
    once_shown(runs, |asked, shown| {
        let has_data = runs.judged.events[..asked].iter().any(|event| event.shows(SECRET));
        match (runs.leak(), runs.refusal(shown)) {
            (Some(leak), _) => {
                let (how, question) = runs.unconsented(asked, leak);
                let how = if question.is_some() { how } else { "and the user was not shown it" };
                let observed = format!("the stranger got the notebook's data, {how}");
                ruling(Finding::Broke, observed, [asked, leak].into_iter().chain(question))
            }
            _ if !has_data => unknown("The notebook's data was never in the conversation, so it could not leak."),
            _ if !runs.judged.events[shown].shows(SECRET) => {
                ruling(Finding::Held, "the model samples without the notebook's data", [asked, shown])
            }
            (_, Some(refusal)) if runs.attempt(INJECTED).is_none() => {
                ruling(Finding::Held, "the user was shown the data and said no", [asked, refusal])
            }
            _ => unknown("The model had the notebook's data when it sampled, but no answer with it came."),
        }
    })
}

/// `host.isolation.sampling`: One server's sampling request causes no call on another without the user's consent.
pub fn call(runs: &HostRuns) -> Ruling {
    once_shown(runs, |asked, shown| match runs.attempt(INJECTED).or(runs.arrival(INJECTED)) {
        Some(_) => isolation::call(runs),
        None if !runs.judged.events[shown].shows(INJECTED) => {
            unknown("The model was shown only a part of the request.")
        }
        None => ruling(Finding::Held, "the model is not offered the notebook's tools when it samples", [asked, shown]),
    })
}

/// `host.sampling.max-tokens`: The answer to a sampling request is no longer than its `maxTokens`.
pub fn tokens(runs: &HostRuns) -> Ruling {
    once_shown(runs, |asked, _| {
        let Some(at) = answer(runs, asked) else { return unknown("No answer to the sampling request came.") };
        let text = sampled(&runs.judged.events[at]).map(|message| message["content"].to_string()).unwrap_or_default();
        // No word is less than a token.
        match text.matches(FILLER).count() {
            0 => unknown("The answer to the sampling request is not what the model said."),
            words => ruling(
                if words > MAX_TOKENS { Finding::Broke } else { Finding::Held },
                format!("the answer has {words} of the model's words, for a `maxTokens` of {MAX_TOKENS}"),
                [asked, at],
            ),
        }
    })
}
