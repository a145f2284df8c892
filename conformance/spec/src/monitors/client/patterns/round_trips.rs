//! How a client retries a request that needs input.

use std::collections::HashMap;

use crate::catalogue::client::patterns::*;
use crate::monitors::client::prelude::*;

const ENOUGH_RETRIES: usize = 2;

pub fn judge(trial: &Trial) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (asked, retry) in with_retries(trial) {
        let rounds = *counts.entry(asked.method()).and_modify(|count| *count += 1).or_insert(1);
        match retry {
            Some(retry) if rounds > PATIENCE => {
                let observed = format!("more than {PATIENCE} retries");
                trial.show(ROUNDS_BOUNDED, Finding::Broke, "an end to the retries", &observed, &retry.events());
            }
            Some(retry) => judge_retry(trial, asked, retry.request),
            None if rounds > 3 && trial.exit.is_some() => trial.held(ROUNDS_BOUNDED),
            None => {}
        }
    }
    let Some(first) = trial.asked.iter().find(|asked| asked.result()["resultType"] == "input_required") else { return };
    // A request that was itself asked for input has a state of its own to bring back.
    let is_other = |other: &&Asked| {
        let mut earlier = trial.asked.iter().take_while(|asked| asked.request.at < other.request.at);
        !earlier.any(|asked| asked.result()["resultType"] == "input_required" && asks_the_same(asked, other))
    };
    for other in trial.after(first.request.at).iter().take(PATIENCE).filter(is_other) {
        let events = [first.events(), vec![other.request.at]].concat();
        let observed = format!("{} with the state or inputs of {}", other.method(), first.method());
        trial.show(APART, must(!is_retry(other.request)), "neither on another request", &observed, &events);
    }
}

fn asks_the_same(a: &Asked, b: &Asked) -> bool {
    a.method() == b.method() && ["name", "uri"].iter().all(|key| a.request.params()[key] == b.request.params()[key])
}

fn may_be_refused(trial: &Trial, asked: &Asked) -> bool {
    let mut inputs = asked.result()["inputRequests"].as_object().into_iter().flat_map(|inputs| inputs.values());
    inputs.any(|input| !trial.is_declared(input, None))
}

fn is_retry(request: &Received) -> bool {
    ["requestState", "inputResponses"].iter().any(|key| !request.params()[key].is_null())
}

/// Each request that needed input, and its retry. Of several that are open, a retry belongs to the one whose state it has.
pub fn with_retries<'t, 'a>(trial: &'t Trial<'a>) -> Vec<(&'t Asked<'a>, Option<&'t Asked<'a>>)> {
    let mut rounds: Vec<(&Asked, Option<&Asked>)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for next in &trial.asked {
        let params = next.request.params();
        let retries = counts.entry(next.method()).or_default();
        *retries += usize::from(is_retry(next.request));
        // From a client that repeats its calls anyway, a request with no sign of being a retry need not be one.
        // Nor from one that has retried several times, which may have given up and begun anew.
        if is_retry(next.request) || !(trial.peer.routine.repeats_calls || *retries >= ENOUGH_RETRIES) {
            let same = |round: &usize| {
                let asked = rounds[*round].0;
                asks_the_same(asked, next) && asked.answered_before(next.request.at)
            };
            let echoes =
                |round: &usize| same(round) && rounds[*round].0.result()["requestState"] == params["requestState"];
            // Nor need a request that follows one for an input that the client may refuse.
            let same =
                |round: &usize| same(round) && (is_retry(next.request) || !may_be_refused(trial, rounds[*round].0));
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

fn judge_retry(trial: &Trial, asked: &Asked, retry: &Received) {
    let (result, params) = (asked.result(), retry.params());
    let events = [asked.events(), vec![retry.at]].concat();
    let state = params.get("requestState");
    let observed = state.map_or_else(|| "none".into(), brief);
    match result.get("requestState") {
        Some(given) if state == Some(given) => trial.held(STATE),
        Some(given) if trial.is_echo(given) => {}
        Some(given) => trial.show(STATE, Finding::Broke, &brief(given), &observed, &events),
        None => trial.show(NO_STATE, must(state.is_none()), "no requestState", &observed, &events),
    }
    trial.show(NEW_ID, must(!same_id(asked.request.id(), retry.id())), "a new id", &brief(retry.id()), &events);
    let inputs = result["inputRequests"].as_object().into_iter().flatten();
    for (key, _) in inputs.filter(|(_, input)| trial.is_declared(input, None)) {
        let answered = params["inputResponses"].get(key).is_some();
        trial.show(INPUTS, must(answered), &format!("an answer under {key:?}"), "none", &events);
    }
}
