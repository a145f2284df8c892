//! Judges a server's handshake and choice of version, its answer to `ping`, and its exit on stdio.

use crate::catalogue::server::lifecycle::*;
use crate::monitors::server::prelude::*;
use crate::transcript::EventKind;

pub fn judge(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::Version).filter(|(call, _)| call.method() == "initialize") {
        judge_negotiation(traffic, call, reply);
    }
    judge_early_service(traffic);
    judge_ping(traffic);
    judge_early_requests(traffic);
    judge_shutdown(traffic);
}

/// `lifecycle.initialize.first`: Nothing but `ping` is served before `initialize`, when no version or capability has
/// been agreed.
fn judge_early_service(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::BeforeInitialize).filter(|(call, _)| call.method() != "ping") {
        traffic.on_reply(INITIALIZE_FIRST, call, reply.result().is_none(), "an error");
    }
}

/// `ping.answered`: `ping` gets a result.
/// `ping.empty`: The result of `ping` is empty, but for `_meta`.
fn judge_ping(traffic: &ServerTraffic) {
    let first_served = traffic.results_of("ping").next().map(|(call, ..)| call.index);
    // A server that has answered a ping knows the method. If it turns a later one away, the rules on survival say so.
    let is_turned_away =
        |call: &Call| traffic.status(call) >= Some(400) && first_served.is_some_and(|it| it < call.index);
    for (call, reply) in traffic.asked("ping").filter(|(call, _)| !is_turned_away(call)) {
        traffic.on_reply(PING_ANSWERED, call, reply.result().is_some(), "an empty result");
    }
    for (call, _, result) in traffic.results_of("ping") {
        let empty = result.as_object().is_some_and(|members| members.keys().all(|key| key == "_meta"));
        traffic.on_reply(PING_EMPTY, call, empty, "an empty result");
    }
}

/// `lifecycle.version.unknown-not-echoed`: The server does not agree to a version that does not exist.
/// `lifecycle.version.counter-offer`: An unsupported version is answered with one that the server supports; the same
/// page also shows an error.
/// `lifecycle.version.offer-supported`: A version that the server offers is one that it agrees to when a client asks
/// for it.
/// `lifecycle.version.offer-latest`: The version offered in place of an unsupported one is the newest that the server
/// supports.
fn judge_negotiation(traffic: &ServerTraffic, call: &Call, reply: Reply) {
    let asked = &call.params()["protocolVersion"];
    if asked.as_str().is_some_and(|name| name.parse::<Revision>().is_ok()) {
        return;
    }
    let offered = reply.result().map(|result| &result["protocolVersion"]);
    traffic.on_reply(VERSION_NO_ECHO, call, offered != Some(asked), "another version, or an error");
    if offered == Some(asked) {
        return;
    }
    traffic.on_reply(VERSION_OFFER, call, offered.is_some(), "a result with a version that the server supports");
    let Some(offered) = offered.and_then(|name| name.as_str()?.parse::<Revision>().ok()) else { return };
    let Some(response) = traffic.response(call) else { return };
    let spoken = &traffic.peer.spoken;
    let refused = (!spoken.contains(&offered)).then(|| format!("{offered}, to which it does not agree when asked"));
    traffic.on_message(VERSION_SUPPORTED, response, refused, "a version that it supports");
    let newest = spoken.iter().filter(|revision| revision.has(Feature::Handshake)).max();
    let newer =
        newest.filter(|newest| **newest > offered).map(|newest| format!("{offered}, though it agrees to {newest}"));
    traffic.on_message(VERSION_LATEST, response, newer, "its newest version");
}

/// `lifecycle.initialized.no-early-request`: The server asks nothing but `ping` until the client has sent
/// `notifications/initialized`.
fn judge_early_requests(traffic: &ServerTraffic) {
    // A client that says it again has been ready since the first time.
    let mut ready_clients = std::collections::BTreeSet::new();
    let said = traffic.calls().iter().filter(|call| call.method() == "notifications/initialized");
    for ready in said.filter(|call| ready_clients.insert(call.client)) {
        let Some(opening) = traffic.opening(ready.client, ready.at) else { continue };
        let mut before = traffic.received().iter().take_while(|message| message.at < ready.at);
        match before.find(|it| it.client == ready.client && it.is_request() && it.method() != "ping") {
            Some(early) => traffic.on_value(NO_EARLY_REQUEST, early, &early.value["method"], false, "no request yet"),
            // Only a client that waits before it says that it is ready gives the server the chance.
            None if ready.index > opening.index + 1 => traffic.held(NO_EARLY_REQUEST),
            None => {}
        }
    }
}

/// `stdio.shutdown.exits`: The server exits when its standard input is closed.
fn judge_shutdown(traffic: &ServerTraffic) {
    let (closed_at, down_at) = (traffic.conversation.closed_at, traffic.conversation.down_at);
    let Some(closed) = closed_at.filter(|closed| down_at.is_none_or(|down| down > *closed)) else { return };
    for (at, event) in traffic.conversation.events.iter().enumerate().skip(closed) {
        match event.kind {
            EventKind::Exit { .. } => return traffic.held(SHUTDOWN_EXITS),
            EventKind::GaveUp { call: None, .. } => {
                let shown = || ("it was still running when we stopped waiting".into(), vec![closed, at]);
                return traffic.note(SHUTDOWN_EXITS, Finding::Broke, "the process ends", shown);
            }
            _ => {}
        }
    }
}
