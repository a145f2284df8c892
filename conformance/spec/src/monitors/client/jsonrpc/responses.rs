//! Judges a client's responses to the server's requests.

use crate::catalogue::client::jsonrpc::*;
use crate::conversation::{is_integer, similar_id};
use crate::monitors::client::prelude::*;

const LAST_MOMENT_MS: u64 = 1000;

/// `client.response.none`: The client sends no responses, even to a server that sends it a request.
/// `client.response.result-or-error`: A response has a result or an error, and not both.
/// `client.response.error-shape`: An error has an integer `code` and a string `message`.
/// `client.response.not-to-notification`: A notification gets no response.
pub fn judge(traffic: &ClientTraffic) {
    let responses = || traffic.messages.iter().copied().filter(|message| message.is_response());
    if traffic.peer.stateless() {
        if let Some(call) = traffic.our_requests().next() {
            let events: Vec<usize> = responses().map(|response| response.at).take(1).chain([call.at]).collect();
            if events.len() > 1 || traffic.ran_to_end() {
                traffic.show(NO_RESPONSES, must(events.len() == 1), "no response", "a response", &events);
            }
        }
        return;
    }
    for response in responses() {
        let value = &response.value;
        let both = value.get("result").is_some() && value.get("error").is_some();
        traffic.on_message(RESULT_OR_ERROR, response, both.then(|| "both".into()), "a result or an error");
        if let Some(error) = value.get("error").filter(|_| !both) {
            let fits = is_integer(&error["code"]) && error["message"].is_string();
            traffic.on_value(ERROR_SHAPE, response, error, fits, "an integer code and a message");
        }
    }
    let is_lost = |call: &Call| traffic.is_echo(call.id()) && traffic.responses(call).next().is_none();
    for call in traffic.our_requests().filter(|call| !is_lost(call)) {
        judge_request(traffic, call);
    }
    if let Some(at) = traffic.provoked(Provocation::Notifications) {
        let asked = |response: &Received| traffic.our_requests().next().is_some() && !response.id().is_null();
        match responses().find(|response| response.at > at && !asked(response)) {
            Some(response) => traffic.on_value(NOT_TO_NOTIFICATION, response, &response.value, false, "no response"),
            None if !traffic.after(at).is_empty() => traffic.held(NOT_TO_NOTIFICATION),
            None => {}
        }
    }
}

/// `client.response.once`: A request gets only one response.
/// `client.ping.empty`: The result of a ping is empty.
/// `client.response.unknown-method`: A request for an unknown method gets the error -32601.
/// An answer also keeps the rule that `rule_for` gives, unless it refuses a ping.
fn judge_request(traffic: &ClientTraffic, call: &Call) {
    let responses: Vec<&Received> = traffic.responses(call).take(2).collect();
    let (rule, sure) = rule_for(traffic, call);
    let Some(&response) = responses.first() else { return judge_silence(traffic, call, rule, sure) };
    let events: Vec<usize> = responses.iter().map(|response| response.at).chain([call.at]).collect();
    traffic.show(ONCE, must(responses.len() == 1), "one response", "two responses", &events);
    let outcome = response.value.get("result").unwrap_or(&response.value["error"]);
    let refuses_ping = call.method() == "ping" && !response.value["result"].is_object();
    if refuses_ping {
        let rule = if rule == PING_EARLY { rule } else { PING_ANSWERED };
        return traffic.show(rule, Finding::Broke, "an empty result", &brief(outcome), &events);
    }
    traffic.held(rule);
    if traffic.conversation.is_recorded {
        traffic.held(SAME_ID);
    }
    if call.method() == "ping" {
        let empty = outcome.as_object().is_some_and(|result| result.keys().all(|key| key == "_meta"));
        traffic.show(PING_EMPTY, must(empty), "an empty result", &brief(outcome), &events);
    } else if call.method().contains(ABSENT) {
        let finding = must(response.value["error"]["code"] == METHOD_NOT_FOUND);
        traffic.show(UNKNOWN_METHOD, finding, "the error -32601", &brief(outcome), &events);
    }
}

/// `client.ping.early`: A ping that comes before the result of `initialize` gets a result.
/// `client.response.batch`: The requests of a batch are answered.
/// `client.response.same-id`: A response has exactly the id of its request, be that 0, empty, negative or one of the
/// client's own.
/// `client.ping.listening`: A ping on the stream that the client opened with GET is answered.
/// `client.ping.answered`: A ping gets a result, even while the client waits for a response of its own.
/// `client.response.sent`: Every request from the server gets a response, even one for a method that the client lacks.
/// The rule that an answer to `call` keeps, and whether nothing else can explain the lack of one.
fn rule_for(traffic: &ClientTraffic, call: &Call) -> (Rule, bool) {
    let on_get = |call: &Call| {
        traffic.peer.transport == Transport::Http && traffic.exchange(call).is_some_and(|get| get.method == "GET")
    };
    // A control is the same request with nothing odd about it, but perhaps for its stream.
    let has_control = |on_its_stream: bool| {
        let is_like =
            |other: &&Call| other.method() == call.method() && other.params()["mode"] == call.params()["mode"];
        let mut controls = traffic
            .our_requests()
            .filter(is_like)
            .filter(|it| traffic.conversation.is_ordinary(it.id()) && !it.in_batch);
        controls.any(|it| (!on_its_stream || on_get(it) == on_get(call)) && traffic.responses(it).next().is_some())
    };
    let early = !traffic.requests("initialize").any(|asked| asked.answered_before(call.at));
    match call.method() {
        _ if early => (PING_EARLY, true),
        _ if call.in_batch => (BATCH, has_control(true)),
        _ if !traffic.conversation.is_ordinary(call.id()) => (SAME_ID, has_control(true)),
        "ping" if on_get(call) => (PING_LISTENING, true),
        "ping" => (PING_ANSWERED, true),
        // These may be waiting for a person.
        method => (ANSWERED, method.contains(ABSENT) || (on_get(call) && has_control(false))),
    }
}

/// Notes that our request `call` got no response: under `client.response.same-id` if one came with another id, and else
/// under `rule`.
fn judge_silence(traffic: &ClientTraffic, call: &Call, rule: Rule, sure: bool) {
    let is_ours = |response: &Received| traffic.our_requests().any(|call| same_id(call.id(), response.id()));
    let strays = || traffic.messages.iter().filter(|it| it.at > call.at && it.is_response() && !is_ours(it));
    let unlike = || strays().find(|response| !response.id().is_null() && call.waited_ms.is_none());
    if let Some(altered) = strays().find(|response| similar_id(response.id(), call.id())).or_else(unlike) {
        let expected = format!("the id {}", brief(call.id()));
        return traffic.show(SAME_ID, Finding::Broke, &expected, &brief(altered.id()), &[call.at, altered.at]);
    }
    let observed = match (call.waited_ms, traffic.exit) {
        (Some(waited), _) => format!("no response in {:.1} s", waited as f64 / 1000.0),
        // We did not wait the whole time for this one, having done so in vain for another.
        (None, _) if traffic.calls().iter().any(|other| other.waited_ms.is_some()) => return,
        // We kept it waiting until it gave up, and then it had no time left for this.
        (None, Some(_)) if ran_out_of_time(traffic, call) => return,
        (None, Some((status, _))) => format!("no response, and the process ended ({status})"),
        (None, None) => return,
    };
    if sure {
        let events: Vec<usize> = traffic.exit.map(|(_, at)| at).into_iter().chain([call.at]).collect();
        // A client that was leaving anyway owes no answer.
        let gone = call.waited_ms.is_none() || closed_input(traffic, call);
        let leaving = gone && traffic.ran_as_usual() && traffic.after(call.at).is_empty();
        traffic.show_lack(rule, must_if_sure(false, !leaving), "a response with the same id", &observed, &events);
    }
}

/// Whether the client had closed the server's input by the time that we stopped waiting for its answer to `call`.
fn closed_input(traffic: &ClientTraffic, call: &Call) -> bool {
    let whats = traffic.conversation.events.iter().filter(|event| event.client == call.client).map(|event| &event.kind);
    let mut waiting =
        whats.take_while(|what| !matches!(what, EventKind::GaveUp { call: Some(it), .. } if *it == call.index));
    waiting.any(|what| *what == EventKind::Closed { by: Role::Client })
}

/// Whether the client gave up on its own request while it was still answering ours, or before `call` had waited long.
fn ran_out_of_time(traffic: &ClientTraffic, call: &Call) -> bool {
    let cancellations = || traffic.messages.iter().filter(|message| message.method() == "notifications/cancelled");
    cancellations().find(|it| it.at > call.at).or(cancellations().next_back()).is_some_and(|cancellation| {
        let response = traffic.messages.iter().rfind(|it| it.is_response() && it.at < cancellation.at);
        let busy_until = response.map_or(call.at, |response| response.at.max(call.at));
        traffic.ms(cancellation.at) < traffic.ms(busy_until) + LAST_MOMENT_MS
    })
}
