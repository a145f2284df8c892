//! How a client answers the server's requests.

use super::prelude::*;
use crate::catalogue::client::jsonrpc::*;
use crate::conversation::{is_integer, similar_id};

const LAST_MOMENT_MS: u64 = 1000;

pub(super) fn judge(trial: &Trial) {
    let responses = || trial.messages.iter().copied().filter(|message| message.is_response());
    if trial.peer.stateless() {
        if let Some(call) = trial.our_requests().next() {
            let events: Vec<usize> = responses().map(|response| response.at).take(1).chain([call.at]).collect();
            if events.len() > 1 || trial.is_whole() {
                trial.show(NO_RESPONSES, must(events.len() == 1), "no response", "a response", &events);
            }
        }
        return;
    }
    for response in responses() {
        let value = &response.value;
        let both = value.get("result").is_some() && value.get("error").is_some();
        trial.on_message(RESULT_OR_ERROR, response, both.then(|| "both".into()), "a result or an error");
        if let Some(error) = value.get("error").filter(|_| !both) {
            let fits = is_integer(&error["code"]) && error["message"].is_string();
            trial.on_value(ERROR_SHAPE, response, error, fits, "an integer code and a message");
        }
    }
    let is_lost = |call: &Call| trial.is_echo(call.id()) && trial.responses(call).next().is_none();
    for call in trial.our_requests().filter(|call| !is_lost(call)) {
        judge_request(trial, call);
    }
    if let Some(at) = trial.provoked(Provocation::Notifications) {
        let asked = |response: &Received| trial.our_requests().next().is_some() && !response.id().is_null();
        match responses().find(|response| response.at > at && !asked(response)) {
            Some(response) => trial.on_value(NOT_TO_NOTIFICATION, response, &response.value, false, "no response"),
            None if !trial.after(at).is_empty() => trial.held(NOT_TO_NOTIFICATION),
            None => {}
        }
    }
}

fn judge_request(trial: &Trial, call: &Call) {
    let responses: Vec<&Received> = trial.responses(call).take(2).collect();
    let (rule, sure) = rule_for(trial, call);
    let Some(&response) = responses.first() else { return judge_silence(trial, call, rule, sure) };
    let events: Vec<usize> = responses.iter().map(|response| response.at).chain([call.at]).collect();
    trial.show(ONCE, must(responses.len() == 1), "one response", "two responses", &events);
    let outcome = response.value.get("result").unwrap_or(&response.value["error"]);
    let refuses_ping = call.method() == "ping" && !response.value["result"].is_object();
    if refuses_ping {
        let rule = if rule == PING_EARLY { rule } else { PING_ANSWERED };
        return trial.show(rule, Finding::Broke, "an empty result", &brief(outcome), &events);
    }
    trial.held(rule);
    if trial.conversation.is_recorded {
        trial.held(SAME_ID);
    }
    if call.method() == "ping" {
        let empty = outcome.as_object().is_some_and(|result| result.keys().all(|key| key == "_meta"));
        trial.show(PING_EMPTY, must(empty), "an empty result", &brief(outcome), &events);
    } else if call.method().contains(ABSENT) {
        let finding = must(response.value["error"]["code"] == METHOD_NOT_FOUND);
        trial.show(UNKNOWN_METHOD, finding, "the error -32601", &brief(outcome), &events);
    }
}

/// The rule that an answer to `call` keeps, and whether nothing else can explain the lack of one.
fn rule_for(trial: &Trial, call: &Call) -> (Rule, bool) {
    let on_get = |call: &Call| {
        trial.peer.transport == Transport::Http && trial.exchange(call).is_some_and(|get| get.method == "GET")
    };
    // A control is the same request with nothing odd about it, but perhaps for its stream.
    let has_control = |on_its_stream: bool| {
        let is_like =
            |other: &&Call| other.method() == call.method() && other.params()["mode"] == call.params()["mode"];
        let mut controls =
            trial.our_requests().filter(is_like).filter(|it| trial.conversation.is_ordinary(it.id()) && !it.in_batch);
        controls.any(|it| (!on_its_stream || on_get(it) == on_get(call)) && trial.responses(it).next().is_some())
    };
    let early = !trial.requests("initialize").any(|asked| asked.answered_before(call.at));
    match call.method() {
        _ if early => (PING_EARLY, true),
        _ if call.in_batch => (BATCH, has_control(true)),
        _ if !trial.conversation.is_ordinary(call.id()) => (SAME_ID, has_control(true)),
        "ping" if on_get(call) => (PING_LISTENING, true),
        "ping" => (PING_ANSWERED, true),
        // These may be waiting for a person.
        method => (ANSWERED, method.contains(ABSENT) || (on_get(call) && has_control(false))),
    }
}

fn judge_silence(trial: &Trial, call: &Call, rule: Rule, sure: bool) {
    let is_ours = |response: &Received| trial.our_requests().any(|call| same_id(call.id(), response.id()));
    let strays = || trial.messages.iter().filter(|it| it.at > call.at && it.is_response() && !is_ours(it));
    let unlike = || strays().find(|response| !response.id().is_null() && call.waited_ms.is_none());
    if let Some(altered) = strays().find(|response| similar_id(response.id(), call.id())).or_else(unlike) {
        let expected = format!("the id {}", brief(call.id()));
        return trial.show(SAME_ID, Finding::Broke, &expected, &brief(altered.id()), &[call.at, altered.at]);
    }
    let observed = match (call.waited_ms, trial.exit) {
        (Some(waited), _) => format!("no response in {:.1} s", waited as f64 / 1000.0),
        // We did not wait the whole time for this one, having done so in vain for another.
        (None, _) if trial.conversation.calls.iter().any(|other| other.waited_ms.is_some()) => return,
        // We kept it waiting until it gave up, and then it had no time left for this.
        (None, Some(_)) if ran_out_of_time(trial, call) => return,
        (None, Some((status, _))) => format!("no response, and the process ended ({status})"),
        (None, None) => return,
    };
    if sure {
        let events: Vec<usize> = trial.exit.map(|(_, at)| at).into_iter().chain([call.at]).collect();
        // A client that was leaving anyway owes no answer.
        let gone = call.waited_ms.is_none() || closed_input(trial, call);
        let leaving = gone && trial.ran_as_usual() && trial.after(call.at).is_empty();
        trial.show_lack(rule, must_if_sure(false, !leaving), "a response with the same id", &observed, &events);
    }
}

/// Whether the client had closed the server's input by the time that we stopped waiting for its answer to `call`.
fn closed_input(trial: &Trial, call: &Call) -> bool {
    let whats = trial.conversation.events.iter().filter(|event| event.client == call.client).map(|event| &event.kind);
    let mut waiting =
        whats.take_while(|what| !matches!(what, EventKind::GaveUp { call: Some(it), .. } if *it == call.index));
    waiting.any(|what| *what == EventKind::Closed { by: Role::Client })
}

/// Whether the client gave up on its own request while it was still answering ours, or before `call` had waited long.
fn ran_out_of_time(trial: &Trial, call: &Call) -> bool {
    let cancellations = || trial.messages.iter().filter(|message| message.method() == "notifications/cancelled");
    cancellations().find(|it| it.at > call.at).or(cancellations().next_back()).is_some_and(|cancellation| {
        let response = trial.messages.iter().rfind(|it| it.is_response() && it.at < cancellation.at);
        let busy_until = response.map_or(call.at, |response| response.at.max(call.at));
        trial.ms(cancellation.at) < trial.ms(busy_until) + LAST_MOMENT_MS
    })
}
