//! Judges a client's handshake, its choice of version and era, its use of capabilities, and its shutdown.

use crate::catalogue::client::lifecycle::*;
use crate::monitors::client::prelude::*;

/// `client.initialize.first`: The client opens with `initialize`.
pub fn judge(traffic: &ClientTraffic) {
    if traffic.peer.stateless() {
        judge_eras(traffic);
    } else {
        if let Some(first) = traffic.asked.iter().find(|asked| asked.method() != "ping") {
            let opens = first.method() == "initialize";
            // Two POSTs may arrive out of order.
            let sure = first.request.exchange.is_none() || traffic.requests("initialize").next().is_none();
            traffic.show(FIRST, must_if_sure(opens, sure), "initialize", first.method(), &[first.request.at]);
        }
        traffic.requests("initialize").for_each(|opening| judge_handshake(traffic, opening));
    }
    judge_shutdown(traffic);
}

/// `client.version.supported`: `initialize` asks for a version that the client supports.
/// Judges a run in which we agreed to the version that the client asked for, and says whether that is the revision
/// under test. If it is not, no other rule of that revision binds.
pub fn judge_own_version(traffic: &ClientTraffic) -> bool {
    let routine = &traffic.peer.routine;
    let agrees = |asked: &&Asked| {
        let version = &asked.result()["protocolVersion"];
        version.is_string() && *version == asked.request.params()["protocolVersion"]
    };
    let Some(opening) = traffic.requests("initialize").next().filter(agrees) else { return true };
    let is_under_test = opening.result()["protocolVersion"] == traffic.peer.revision.name();
    let next = opening.answer.and_then(|answer| traffic.after(answer.at).iter().find(|it| it.method() != "initialize"));
    if next.is_some() {
        traffic.show(VERSION_SUPPORTED, Finding::Held, "", "", &opening.events());
    } else if !is_under_test && routine.methods.len() > 1 && traffic.ran_to_end() {
        let observed = format!("no request, though it goes on under {}", traffic.peer.revision);
        let (finding, expected) =
            (must_if_sure(false, !routine.by_hand), "requests under the version that it asked for");
        traffic.show_lack(VERSION_SUPPORTED, finding, expected, &observed, &opening.events());
    }
    is_under_test
}

/// `client.initialize.unbatched`: `initialize` is not part of a batch.
/// `client.initialize.waits`: The client sends no request but pings until `initialize` has been answered.
/// `client.initialize.confirmed`: After the result of `initialize`, the client sends `notifications/initialized`.
/// `client.initialize.refused`: The client does not carry on in a session whose `initialize` got an error.
fn judge_handshake(traffic: &ClientTraffic, opening: &Asked) {
    let at = opening.request.at;
    let batched = traffic.conversation.frames.iter().any(|frame| frame.at == at && frame.is_batch);
    traffic.show(UNBATCHED, must(!batched), "initialize by itself", "a batch", &[at]);
    let Some(answer) = opening.answer else { return };
    // With several handshakes, a later message need not belong to this one.
    let renews = traffic.renewal().is_some_and(|renewal| renewal.request.at == at);
    if traffic.requests("initialize").count() > 1 && !renews {
        return;
    }
    let is_its_own = |message: &Received| {
        let session = traffic.session(message).1;
        !renews || (message.at > at && (session.is_none() || session == traffic.session(opening.request).1))
    };
    let work = || traffic.after(at).iter().filter(|asked| asked.method() != "ping" && is_its_own(asked.request));
    let over = opening.over_at().unwrap_or(answer.at);
    let early = work().find(|asked| asked.request.at < over);
    if early.is_some() || traffic.provoked(Provocation::Late).is_some() {
        on_request(traffic, WAITS, opening, early, "no request before the result");
    }
    let confirmation = traffic.messages.iter().rfind(|it| it.method() == "notifications/initialized" && is_its_own(it));
    if let Some(early) = confirmation.filter(|message| message.at < over) {
        let expected = "notifications/initialized after the result";
        traffic.show(INITIALIZED, Finding::Doubt, expected, "one before it", &[early.at, answer.at]);
    }
    let next = work().find(|asked| asked.request.at > answer.at);
    let result = opening.result();
    match result["protocolVersion"].as_str().map(str::parse::<Revision>) {
        _ if opening.spoiled_at.is_some() => {}
        _ if answer.value.get("error").is_some() => on_request(traffic, REFUSED, opening, next, "no more requests"),
        Some(Err(_)) => judge_leaving(traffic, opening, next, confirmation.copied()),
        Some(Ok(_)) if traffic.provocations.is_empty() && !renews => {
            let confirmed = confirmation.is_some();
            if confirmed || (next.is_some() && traffic.ran_to_end()) {
                let events: Vec<usize> = next.iter().map(|next| next.request.at).chain([answer.at]).collect();
                let observed = "requests, but no such notification";
                traffic.show(INITIALIZED, must(confirmed), "notifications/initialized", observed, &events);
            }
            judge_capabilities(traffic, opening);
        }
        _ => {}
    }
}

/// `client.version.disconnects`: The client leaves when the server answers with a version that it does not know.
/// To make no request is not yet to leave.
fn judge_leaving(traffic: &ClientTraffic, opening: &Asked, next: Option<&Asked>, confirmation: Option<&Received>) {
    let hung_up = traffic.conversation.events.iter().any(|event| event.kind == EventKind::Closed { by: Role::Client });
    let stays = traffic.silence.filter(|_| traffic.peer.routine.exit.is_some() && !hung_up);
    let (observed, at) = match (next, confirmation, stays) {
        (None, Some(confirmation), _) => ("notifications/initialized", confirmation.at),
        (None, None, Some((_, at))) => ("it neither ended nor hung up", at),
        _ => return on_request(traffic, DISCONNECTS, opening, next, "no more requests"),
    };
    traffic.show(DISCONNECTS, Finding::Broke, "the client leaves", observed, &[opening.events(), vec![at]].concat());
}

/// Notes `rule` broken by an `unwanted` request, or held if a client that usually makes requests made none.
fn on_request(traffic: &ClientTraffic, rule: Rule, opening: &Asked, unwanted: Option<&Asked>, expected: &str) {
    match unwanted {
        Some(asked) => {
            let events = [opening.events(), vec![asked.request.at]].concat();
            traffic.show(rule, Finding::Broke, expected, &format!("the request {}", asked.method()), &events);
        }
        // A client that makes no request anyway shows nothing by making none.
        None if traffic.peer.routine.methods.len() > 1 && traffic.ran_to_end() => traffic.held(rule),
        None => {}
    }
}

/// `client.capabilities.respected`: The client uses only what the server declared.
fn judge_capabilities(traffic: &ClientTraffic, opening: &Asked) {
    let offered = &opening.result()["capabilities"];
    let lacks = |method: &str| {
        capability_for(method, traffic.peer.revision).is_some_and(|path| !crate::peer::declared(offered, path))
    };
    if traffic.peer.routine.methods.iter().any(|method| lacks(method)) {
        let unwanted = traffic.asked.iter().find(|asked| lacks(asked.method()));
        on_request(traffic, CAPABILITIES, opening, unwanted, "no request for what the server did not declare");
    }
}

/// `client.version.no-fallback`: The error -32022, listing no version that has a handshake, does not lead to
/// `initialize`.
/// `client.version.fallback`: A client that falls back to `initialize` does so whatever error an older server gives.
fn judge_eras(traffic: &ClientTraffic) {
    let Some(first) = traffic.asked.first().filter(|_| traffic.ran_to_end()) else { return };
    let handshake = traffic.received().iter().find(|it| it.method() == "initialize" && it.at > first.request.at);
    let events: Vec<usize> = first.events().into_iter().chain(handshake.map(|message| message.at)).collect();
    if first.answer.is_some_and(|answer| answer.value["error"]["code"] == UNSUPPORTED_VERSION) {
        traffic.show(NO_FALLBACK, must(handshake.is_none()), "a retry or an end", "initialize", &events);
    }
    if traffic.peer.routine.falls_back {
        traffic.claim("fallback to initialize");
        if traffic.provoked(Provocation::OlderServer).is_some() {
            let expected = "initialize, as after the error -32601";
            // Only stdio forbids keying the fallback to one code. Over HTTP it is advised against.
            let finding = must_if_sure(handshake.is_some(), traffic.peer.transport == Transport::Stdio);
            traffic.show(FALLBACK, finding, expected, "no initialize", &events);
        }
    }
}

/// `client.shutdown.closes-input`: The client ends the server by closing its input, before any signal.
/// Only the last server counts, since one that was started as a probe may be thrown away.
fn judge_shutdown(traffic: &ClientTraffic) {
    let (Some(last), Some((_, exit))) = (traffic.messages.last(), traffic.exit) else { return };
    if traffic.was_undisturbed() {
        let mut events = traffic.conversation.events.iter().filter(|event| event.client == last.client);
        let closed = events.any(|event| event.kind == EventKind::Closed { by: Role::Client });
        let observed = "the server was ended with its input still open";
        traffic.show(CLOSES_INPUT, must(closed), "the end of input", observed, &[last.at, exit]);
    }
}
