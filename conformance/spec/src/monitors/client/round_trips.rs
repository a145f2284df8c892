//! How a client retries a request that needs input.

use super::prelude::*;
use crate::catalogue::client::patterns::*;

pub(super) fn judge(trial: &Trial) {
    let mut rounds = 0;
    for (index, asked) in trial.asked.iter().enumerate() {
        if asked.result()["resultType"] != "input_required" {
            continue;
        }
        rounds += 1;
        match retry_of(asked, &trial.asked[index + 1..]) {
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

/// The next request for the same thing, which need not be a retry if it shows no sign of being one.
pub(super) fn retry_of<'t, 'a>(asked: &Asked, later: &'t [Asked<'a>]) -> Option<&'t Asked<'a>> {
    let same = |other: &&Asked| {
        let alike = |key: &&str| other.request.params()[key] == asked.request.params()[key];
        other.method() == asked.method() && asked.answered_before(other.request.at) && ["name", "uri"].iter().all(alike)
    };
    later.iter().find(same)
}

fn judge_retry(trial: &Trial, asked: &Asked, retry: &Received) {
    let (result, params) = (asked.result(), retry.params());
    let events = [asked.events(), vec![retry.at]].concat();
    let sure = is_retry(retry) || !trial.profile.routine.repeats_calls;
    let state = params.get("requestState");
    let observed = state.map_or_else(|| "none".into(), brief);
    match result.get("requestState") {
        Some(given) if state == Some(given) => trial.held(STATE),
        Some(given) if sure => trial.show(STATE, Finding::Broke, &brief(given), &observed, &events),
        Some(_) => return,
        None => trial.show(NO_STATE, must(state.is_none()), "no requestState", &observed, &events),
    }
    trial.show(NEW_ID, must(!same_id(asked.request.id(), retry.id())), "a new id", &brief(retry.id()), &events);
    for key in result["inputRequests"].as_object().into_iter().flat_map(|inputs| inputs.keys()).filter(|_| sure) {
        let answered = params["inputResponses"].get(key).is_some();
        trial.show(INPUTS, must(answered), &format!("an answer under {key:?}"), "none", &events);
    }
}
