//! The handshake, versions, eras, the server's capabilities, and the end.

use crate::catalogue::client::lifecycle::*;
use crate::monitors::client::prelude::*;

pub fn judge(trial: &Trial) {
    if trial.peer.stateless() {
        judge_eras(trial);
    } else {
        if let Some(first) = trial.asked.iter().find(|asked| asked.method() != "ping") {
            let opens = first.method() == "initialize";
            // Two POSTs may overtake each other.
            let sure = first.request.exchange.is_none() || trial.requests("initialize").next().is_none();
            trial.show(FIRST, must_if_sure(opens, sure), "initialize", first.method(), &[first.request.at]);
        }
        trial.requests("initialize").for_each(|opening| judge_handshake(trial, opening));
    }
    judge_shutdown(trial);
}

/// Judges a run in which we agreed to the version that the client asked for, and says whether that is the revision
/// under test. If it is not, no other rule of that revision binds.
pub fn judge_own_version(trial: &Trial) -> bool {
    let routine = &trial.peer.routine;
    let agrees = |asked: &&Asked| {
        let version = &asked.result()["protocolVersion"];
        version.is_string() && *version == asked.request.params()["protocolVersion"]
    };
    let Some(opening) = trial.requests("initialize").next().filter(agrees) else { return true };
    let is_under_test = opening.result()["protocolVersion"] == trial.peer.revision.name();
    let next = opening.answer.and_then(|answer| trial.after(answer.at).iter().find(|it| it.method() != "initialize"));
    if next.is_some() {
        trial.show(VERSION_SUPPORTED, Finding::Held, "", "", &opening.events());
    } else if !is_under_test && routine.methods.len() > 1 && trial.is_whole() {
        let observed = format!("no request, though it goes on under {}", trial.peer.revision);
        let (finding, expected) =
            (must_if_sure(false, !routine.by_hand), "requests under the version that it asked for");
        trial.show_lack(VERSION_SUPPORTED, finding, expected, &observed, &opening.events());
    }
    is_under_test
}

fn judge_handshake(trial: &Trial, opening: &Asked) {
    let at = opening.request.at;
    let batched = trial.conversation.frames.iter().any(|frame| frame.at == at && frame.is_batch);
    trial.show(UNBATCHED, must(!batched), "initialize by itself", "a batch", &[at]);
    let Some(answer) = opening.answer else { return };
    // With several handshakes, a later message need not belong to this one.
    let renews = trial.renewal().is_some_and(|renewal| renewal.request.at == at);
    if trial.requests("initialize").count() > 1 && !renews {
        return;
    }
    let is_its_own = |message: &Received| {
        let session = trial.session(message).1;
        !renews || (message.at > at && (session.is_none() || session == trial.session(opening.request).1))
    };
    let work = || trial.after(at).iter().filter(|asked| asked.method() != "ping" && is_its_own(asked.request));
    let over = opening.over_at().unwrap_or(answer.at);
    let hasty = work().find(|asked| asked.request.at < over);
    if hasty.is_some() || trial.provoked(Provocation::Late).is_some() {
        on_request(trial, WAITS, opening, hasty, "no request before the result");
    }
    let confirmation = trial.messages.iter().rfind(|it| it.method() == "notifications/initialized" && is_its_own(it));
    if let Some(early) = confirmation.filter(|message| message.at < over) {
        let expected = "notifications/initialized after the result";
        trial.show(INITIALIZED, Finding::Doubt, expected, "one before it", &[early.at, answer.at]);
    }
    let next = work().find(|asked| asked.request.at > answer.at);
    let result = opening.result();
    match result["protocolVersion"].as_str().map(str::parse::<Revision>) {
        _ if opening.spoiled_at.is_some() => {}
        _ if answer.value.get("error").is_some() => on_request(trial, REFUSED, opening, next, "no more requests"),
        Some(Err(_)) => judge_leaving(trial, opening, next, confirmation.copied()),
        Some(Ok(_)) if trial.provocations.is_empty() && !renews => {
            let confirmed = confirmation.is_some();
            if confirmed || (next.is_some() && trial.is_whole()) {
                let events: Vec<usize> = next.iter().map(|next| next.request.at).chain([answer.at]).collect();
                let observed = "requests, but no such notification";
                trial.show(INITIALIZED, must(confirmed), "notifications/initialized", observed, &events);
            }
            judge_capabilities(trial, opening);
        }
        _ => {}
    }
}

/// To make no request is not yet to leave.
fn judge_leaving(trial: &Trial, opening: &Asked, next: Option<&Asked>, confirmation: Option<&Received>) {
    let hung_up = trial.conversation.events.iter().any(|event| event.kind == EventKind::Closed { by: Role::Client });
    let stays = trial.silence.filter(|_| trial.peer.routine.exit.is_some() && !hung_up);
    let (observed, at) = match (next, confirmation, stays) {
        (None, Some(confirmation), _) => ("notifications/initialized", confirmation.at),
        (None, None, Some((_, at))) => ("it neither ended nor hung up", at),
        _ => return on_request(trial, DISCONNECTS, opening, next, "no more requests"),
    };
    trial.show(DISCONNECTS, Finding::Broke, "the client leaves", observed, &[opening.events(), vec![at]].concat());
}

fn on_request(trial: &Trial, rule: Rule, opening: &Asked, unwanted: Option<&Asked>, expected: &str) {
    match unwanted {
        Some(asked) => {
            let events = [opening.events(), vec![asked.request.at]].concat();
            trial.show(rule, Finding::Broke, expected, &format!("the request {}", asked.method()), &events);
        }
        // A client that makes no request anyway shows nothing by making none.
        None if trial.peer.routine.methods.len() > 1 && trial.is_whole() => trial.held(rule),
        None => {}
    }
}

fn judge_capabilities(trial: &Trial, opening: &Asked) {
    let offered = &opening.result()["capabilities"];
    let lacks = |method: &str| {
        capability_for(method, trial.peer.revision).is_some_and(|path| !crate::peer::declared(offered, path))
    };
    if trial.peer.routine.methods.iter().any(|method| lacks(method)) {
        let unwanted = trial.asked.iter().find(|asked| lacks(asked.method()));
        on_request(trial, CAPABILITIES, opening, unwanted, "no request for what the server did not declare");
    }
}

fn judge_eras(trial: &Trial) {
    let Some(first) = trial.asked.first().filter(|_| trial.is_whole()) else { return };
    let handshake =
        trial.conversation.received.iter().find(|it| it.method() == "initialize" && it.at > first.request.at);
    let events: Vec<usize> = first.events().into_iter().chain(handshake.map(|message| message.at)).collect();
    if first.answer.is_some_and(|answer| answer.value["error"]["code"] == UNSUPPORTED_VERSION) {
        trial.show(NO_FALLBACK, must(handshake.is_none()), "a retry or an end", "initialize", &events);
    }
    if trial.peer.routine.falls_back {
        trial.claim("fallback to initialize");
        if trial.provoked(Provocation::OlderServer).is_some() {
            let expected = "initialize, as after the error -32601";
            // Only stdio forbids keying the fallback to one code. Over HTTP it is advised against.
            let finding = must_if_sure(handshake.is_some(), trial.peer.transport == Transport::Stdio);
            trial.show(FALLBACK, finding, expected, "no initialize", &events);
        }
    }
}

/// Only the last server counts, since one that was started as a probe may be thrown away.
fn judge_shutdown(trial: &Trial) {
    let (Some(last), Some((_, exit))) = (trial.messages.last(), trial.exit) else { return };
    if trial.was_left_in_peace() {
        let mut events = trial.conversation.events.iter().filter(|event| event.client == last.client);
        let closed = events.any(|event| event.kind == EventKind::Closed { by: Role::Client });
        let observed = "the server was ended with its input still open";
        trial.show(CLOSES_INPUT, must(closed), "the end of input", observed, &[last.at, exit]);
    }
}
