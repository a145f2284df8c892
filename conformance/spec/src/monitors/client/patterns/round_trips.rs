//! Judges how a client retries a request that got an `input_required` result.

use std::collections::HashMap;

use crate::catalogue::client::patterns::*;
use crate::monitors::client::prelude::*;

const ENOUGH_RETRIES: usize = 2;

/// `client.round-trip.bounded`: The client gives up on a server that asks for input for ever, within 1,000 rounds.
/// `client.round-trip.apart`: The state and inputs of a round trip go with no other request.
pub fn judge(traffic: &ClientTraffic) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (asked, retry) in with_retries(traffic) {
        let rounds = *counts.entry(asked.method()).and_modify(|count| *count += 1).or_insert(1);
        match retry {
            Some(retry) if rounds > PATIENCE => {
                let observed = format!("more than {PATIENCE} retries");
                traffic.show(ROUNDS_BOUNDED, Finding::Broke, "an end to the retries", &observed, &retry.events());
            }
            Some(retry) => judge_retry(traffic, asked, retry.request),
            None if rounds > 3 && traffic.exit.is_some() => traffic.held(ROUNDS_BOUNDED),
            None => {}
        }
    }
    let Some(first) = traffic.asked.iter().find(|asked| asked.result()["resultType"] == "input_required") else {
        return;
    };
    // A request that was itself asked for input has a state of its own to bring back.
    let is_other = |other: &&Asked| {
        let mut earlier = traffic.asked.iter().take_while(|asked| asked.request.at < other.request.at);
        !earlier.any(|asked| asked.result()["resultType"] == "input_required" && asks_the_same(asked, other))
    };
    for other in traffic.after(first.request.at).iter().take(PATIENCE).filter(is_other) {
        let events = [first.events(), vec![other.request.at]].concat();
        let observed = format!("{} with the state or inputs of {}", other.method(), first.method());
        traffic.show(APART, must(!is_retry(other.request)), "neither on another request", &observed, &events);
    }
}

fn asks_the_same(a: &Asked, b: &Asked) -> bool {
    a.method() == b.method() && ["name", "uri"].iter().all(|key| a.request.params()[key] == b.request.params()[key])
}

fn may_be_refused(traffic: &ClientTraffic, asked: &Asked) -> bool {
    let mut inputs = asked.result()["inputRequests"].as_object().into_iter().flat_map(|inputs| inputs.values());
    inputs.any(|input| !traffic.is_declared(input, None))
}

fn is_retry(request: &Received) -> bool {
    ["requestState", "inputResponses"].iter().any(|key| !request.params()[key].is_null())
}

/// Each request that needed input, and its retry. Of several that are open, a retry belongs to the one whose state it has.
pub fn with_retries<'t, 'a>(traffic: &'t ClientTraffic<'a>) -> Vec<(&'t Asked<'a>, Option<&'t Asked<'a>>)> {
    let mut rounds: Vec<(&Asked, Option<&Asked>)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for next in &traffic.asked {
        let params = next.request.params();
        let retries = counts.entry(next.method()).or_default();
        *retries += usize::from(is_retry(next.request));
        // From a client that repeats its calls anyway, a request with no sign of being a retry need not be one.
        // Nor from one that has retried several times, which may have given up and begun anew.
        if is_retry(next.request) || !(traffic.peer.routine.repeats_calls || *retries >= ENOUGH_RETRIES) {
            let same = |round: &usize| {
                let asked = rounds[*round].0;
                asks_the_same(asked, next) && asked.answered_before(next.request.at)
            };
            let echoes =
                |round: &usize| same(round) && rounds[*round].0.result()["requestState"] == params["requestState"];
            // Nor need a request that follows one for an input that the client may refuse.
            let same =
                |round: &usize| same(round) && (is_retry(next.request) || !may_be_refused(traffic, rounds[*round].0));
            if let Some(place) = open.iter().position(echoes).or_else(|| open.iter().position(same)) {
                rounds[open.remove(place)].1 = Some(next);
            }
        }
        if next.result()["resultType"] == "input_required" {
            open.push(rounds.len());
            rounds.push((next, None));
        }
    }
    rounds
}

/// `client.round-trip.state`: A retry carries exactly the `requestState` that the server last gave.
/// `client.round-trip.no-state`: A retry carries no `requestState` if the last result had none.
/// `client.round-trip.new-id`: A retry has a new id.
/// `client.round-trip.inputs`: A retry answers the requested inputs, under their keys.
fn judge_retry(traffic: &ClientTraffic, asked: &Asked, retry: &Received) {
    let (result, params) = (asked.result(), retry.params());
    let events = [asked.events(), vec![retry.at]].concat();
    let state = params.get("requestState");
    let observed = state.map_or_else(|| "none".into(), brief);
    match result.get("requestState") {
        Some(given) if state == Some(given) => traffic.held(STATE),
        Some(given) if traffic.is_echo(given) => {}
        Some(given) => traffic.show(STATE, Finding::Broke, &brief(given), &observed, &events),
        None => traffic.show(NO_STATE, must(state.is_none()), "no requestState", &observed, &events),
    }
    traffic.show(NEW_ID, must(!same_id(asked.request.id(), retry.id())), "a new id", &brief(retry.id()), &events);
    let inputs = result["inputRequests"].as_object().into_iter().flatten();
    for (key, _) in inputs.filter(|(_, input)| traffic.is_declared(input, None)) {
        let answered = params["inputResponses"].get(key).is_some();
        traffic.show(INPUTS, must(answered), &format!("an answer under {key:?}"), "none", &events);
    }
}
