//! Judges a server's `input_required` results, and how it takes the retries that follow them.

use crate::catalogue::server::stateless::*;
use crate::monitors::server::prelude::*;

pub const INPUT_METHODS: [&str; 3] = ["sampling/createMessage", "elicitation/create", "roots/list"];

pub fn judge(traffic: &ServerTraffic) {
    judge_results(traffic);
    judge_states(traffic);
    for retry in traffic.calls().iter().filter(|it| it.params()["inputResponses"].is_object() && traffic.is_plain(it)) {
        judge_retry(traffic, retry);
    }
}

/// `round-trip.methods`: Only `tools/call`, `prompts/get` and `resources/read` are answered with `input_required`.
/// `round-trip.not-empty`: An `input_required` result has an object of `inputRequests`, a string of `requestState`, or
/// both.
/// `round-trip.request-kinds`: Each input request is for sampling, elicitation or roots.
fn judge_results(traffic: &ServerTraffic) {
    for (call, response, result) in traffic.results().filter(|(.., result)| result["resultType"] == "input_required") {
        let allowed = matches!(call.method(), "tools/call" | "prompts/get" | "resources/read");
        traffic.on_reply(ROUND_TRIP_METHOD, call, allowed, "a complete result");
        let says = ["inputRequests", "requestState"].iter().any(|key| !result[key].is_null());
        let fits = matches!(result["inputRequests"], Value::Null | Value::Object(_))
            && matches!(result["requestState"], Value::Null | Value::String(_));
        let expected = "an object of `inputRequests`, or a string of `requestState`";
        traffic.on_value(ROUND_TRIP_NOT_EMPTY, response, result, says && fits, expected);
        for request in result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values()) {
            let method = &request["method"];
            let expected = "sampling, elicitation or roots";
            let ok = INPUT_METHODS.iter().any(|known| method == known);
            traffic.on_value(ROUND_TRIP_KINDS, response, method, ok, expected);
        }
    }
}

/// `round-trip.state.tampered`: An altered `requestState` does not complete the request, unless altering it can do no
/// harm.
/// `round-trip.state.bound`: A `requestState` does not complete a request other than the one that it was issued for.
fn judge_states(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::AlteredState) {
        traffic.on_reply(STATE_TAMPERED, call, !traffic.succeeded(reply), "an error, or a new request for input");
    }
    for (call, reply) in traffic.flawed(Flaw::MovedState) {
        // A request that needs no input completes whatever state it carries.
        let needs_input =
            traffic.results().any(|(other, _, result)| asks_the_same(other, call) && !traffic.is_complete(result));
        if needs_input {
            traffic.on_reply(STATE_MOVED, call, !traffic.succeeded(reply), "an error, or a new request for input");
        }
    }
}

/// `round-trip.input.asked-again`: A retry that lacks a needed answer is asked for it again, not refused.
/// `round-trip.input.extra-ignored`: Answers that were not asked for are ignored.
fn judge_retry(traffic: &ServerTraffic, retry: &Call) {
    let Some(before) = traffic.calls()[..retry.index].iter().rfind(|call| asks_the_same(call, retry)) else { return };
    let Some(asked) = traffic.reply(before).result().and_then(|result| result["inputRequests"].as_object()) else {
        return;
    };
    let (reply, given) = (traffic.reply(retry), &retry.params()["inputResponses"]);
    if !reply.is_response() {
        return;
    }
    if asked.keys().any(|key| given.get(key).is_none()) {
        let expected = "another `input_required` result";
        let ok = reply.result().is_some_and(|result| result["isError"] != true);
        traffic.on_reply(INPUT_MISSING, retry, ok, expected);
    } else if given.as_object().is_some_and(|given| given.keys().any(|key| !asked.contains_key(key))) {
        // It must fail only for the extra answer, so the same retry without one must have gone through.
        let usual = |call: &&Call| {
            asks_the_same(call, retry) && call.index != retry.index && traffic.succeeded(traffic.reply(call))
        };
        if traffic.calls().iter().any(|call| usual(&call)) {
            let expected = "the same result as without the extra answer";
            let ok = reply.result().is_some_and(|result| result["isError"] != true);
            traffic.on_reply(INPUT_EXTRA, retry, ok, expected);
        }
    }
}
