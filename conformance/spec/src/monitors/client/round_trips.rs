//! How a client retries a request that needs input.

use super::prelude::*;
use crate::catalogue::client::patterns::*;

pub(super) fn judge(trial: &Trial) {
    for (rounds, (asked, retry)) in (1..).zip(with_retries(trial)) {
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
    for other in trial.after(first.request.at).iter().filter(|other| other.method() != first.method()) {
        let events = [first.events(), vec![other.request.at]].concat();
        let observed = format!("{} with the state or inputs of {}", other.method(), first.method());
        trial.show(APART, must(!is_retry(other.request)), "neither on another request", &observed, &events);
    }
}

fn is_retry(request: &Received) -> bool {
    ["requestState", "inputResponses"].iter().any(|key| !request.params()[key].is_null())
}

/// Each request that needed input, and its retry. Of several that are open, a retry belongs to the one whose state it has.
pub(super) fn with_retries<'t, 'a>(trial: &'t Trial<'a>) -> Vec<(&'t Asked<'a>, Option<&'t Asked<'a>>)> {
    let mut rounds: Vec<(&Asked, Option<&Asked>)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for next in &trial.asked {
        let params = next.request.params();
        // From a client that repeats its calls anyway, a request with no sign of being a retry need not be one.
        if is_retry(next.request) || !trial.profile.routine.repeats_calls {
            let same = |round: &usize| {
                let asked = rounds[*round].0;
                let alike = |key: &&str| params[key] == asked.request.params()[key];
                next.method() == asked.method()
                    && asked.answered_before(next.request.at)
                    && ["name", "uri"].iter().all(alike)
            };
            let echoes =
                |round: &usize| same(round) && rounds[*round].0.result()["requestState"] == params["requestState"];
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
        Some(given) => trial.show(STATE, Finding::Broke, &brief(given), &observed, &events),
        None => trial.show(NO_STATE, must(state.is_none()), "no requestState", &observed, &events),
    }
    trial.show(NEW_ID, must(!same_id(asked.request.id(), retry.id())), "a new id", &brief(retry.id()), &events);
    for key in result["inputRequests"].as_object().into_iter().flat_map(|inputs| inputs.keys()) {
        let answered = params["inputResponses"].get(key).is_some();
        trial.show(INPUTS, must(answered), &format!("an answer under {key:?}"), "none", &events);
    }
}
