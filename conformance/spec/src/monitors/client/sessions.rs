//! What a client's HTTP requests carry once it has shaken hands, and what it does when its session expires.

use super::http::{accepts, is_endpoint, judge_version, on_header};
use super::prelude::*;
use crate::catalogue::client::http::*;
use crate::catalogue::client::lifecycle::INITIALIZED;

pub(super) fn judge(trial: &Trial) {
    if trial.peer.transport != Transport::Http || trial.peer.stateless() {
        return;
    }
    let Some(opening) = trial.requests("initialize").next() else { return };
    let Some(opened) =
        opening.answer.filter(|answer| answer.value["result"]["protocolVersion"] == trial.peer.revision.name())
    else {
        return;
    };
    // Until the client shows that it has the result, its requests may be from before the handshake, or about a failed one.
    let knows = |message: &&&Received| {
        message.at > opened.at && !message.method().is_empty() && message.method() != "initialize"
    };
    let Some(settled) = trial.messages.iter().find(knows) else { return };
    let starts_anew = |exchange: &Exchange| {
        let mut carried = trial.conversation.received.iter().filter(|message| message.at == exchange.at);
        exchange.method == "POST" && carried.any(|message| message.method() == "initialize" || message.is_stateless())
    };
    // The response to a request that we made before then may have been written before then, and been overtaken.
    let answers_before = |exchange: &Exchange, at: usize| {
        let carried = trial
            .conversation
            .received
            .get(trial.conversation.received.partition_point(|message| message.at < exchange.at));
        let asked = carried.filter(|message| message.at == exchange.at).and_then(|message| message.answers);
        asked.is_some_and(|call| trial.conversation.calls[call].at < at)
    };
    let is_later = |exchange: &&Exchange| {
        // A client may open a GET as it starts, which can arrive after our answer.
        let has_read_it = exchange.headers.get(SESSION_HEADER).is_some();
        let after = if exchange.method == "GET" && has_read_it { opened.at } else { settled.at };
        exchange.at >= after
            && is_endpoint(exchange)
            && !answers_before(exchange, settled.at)
            && (exchange.headers.get(SESSION_HEADER).is_some() || !starts_anew(exchange))
    };
    let later: Vec<&Exchange> = trial.conversation.exchanges.iter().filter(is_later).collect();
    for get in
        trial.conversation.exchanges.iter().filter(|it| it.method == "GET" && it.at > opened.at && is_endpoint(it))
    {
        trial.claim("a GET stream");
        on_header(trial, GET_ACCEPT, get, "Accept", accepts(&get.headers, &[STREAM_TYPE]), STREAM_TYPE);
    }
    let expiry = later.iter().find(|exchange| exchange.status() == Some(404));
    let renewed_at = expiry.and_then(|expiry| judge_renewal(trial, expiry));
    // A stream that was being reopened may still be of the old session.
    let is_renewed =
        |it: &Exchange| renewed_at.is_some_and(|at| it.at >= at && !answers_before(it, at)) && it.method != "GET";
    let alive = later.iter().filter(|it| expiry.is_none_or(|expiry| it.at <= expiry.at) || is_renewed(it));
    let alive: Vec<&Exchange> = alive.copied().collect();
    // A session's id comes in the head of our answer, before the version in its body.
    let knows_version = |it: &&&Exchange| it.at >= settled.at || it.headers.get(VERSION_HEADER).is_some();
    for exchange in alive.iter().filter(knows_version) {
        judge_version(trial, exchange, trial.peer.revision.name());
    }
    judge_session(trial, &alive);
}

fn judge_session(trial: &Trial, exchanges: &[&Exchange]) {
    let given = |exchange: &'_ Exchange| exchange.head.as_ref()?.headers.get(SESSION_HEADER).map(str::to_owned);
    let openings = trial.requests("initialize").filter_map(|asked| trial.carrier(asked.request));
    let sessions: Vec<String> = openings.filter_map(given).collect();
    let Some(session) = sessions.first() else { return };
    let mut stray: Option<(usize, String)> = None;
    for exchange in exchanges {
        let sent = exchange.headers.get(SESSION_HEADER);
        let known = sent.is_some_and(|sent| sessions.iter().any(|session| session == sent));
        match &stray {
            Some((at, id)) if known || sent == Some(id) => {
                let expected = format!("{SESSION_HEADER}: {session}");
                trial.show(SESSION_KEPT, must(known), &expected, &format!("the id {id}"), &[*at, exchange.at]);
            }
            _ => on_header(trial, SESSION_ECHOED, exchange, SESSION_HEADER, must(known), session),
        }
        if let (Some(id), Some(head)) = (given(exchange).filter(|id| !sessions.contains(id)), &exchange.head) {
            stray = Some((head.at, id));
        }
    }
    if let Some((_, exit)) = trial.exit.filter(|_| trial.was_left_in_peace() || has_only_renewed(trial)) {
        let deleted = exchanges.iter().any(|exchange| exchange.method == "DELETE");
        trial.show(SESSION_DELETED, must(deleted), "a DELETE", "the process ended without one", &[exit]);
    }
}

/// Whether all that we did was to end one session, and the client finished its work in the next.
fn has_only_renewed(trial: &Trial) -> bool {
    let later = trial.renewal().map_or(&[][..], |renewal| trial.after(renewal.request.at));
    let is_served = !later.is_empty() && later.iter().all(|asked| asked.result().is_object());
    is_served && matches!(trial.provocations[..], [(Provocation::ErrorStatus, _)]) && trial.ran_as_usual()
}

/// Gives the event from which the client is in a new session.
fn judge_renewal(trial: &Trial, expiry: &Exchange) -> Option<usize> {
    let (head, dead) = (expiry.head.as_ref()?, expiry.headers.get(SESSION_HEADER)?);
    let session_of = |message: &Received| trial.carrier(message).and_then(|post| post.headers.get(SESSION_HEADER));
    let later = trial.after(head.at);
    let Some(opening) =
        later.iter().find(|asked| asked.method() == "initialize" && session_of(asked.request).is_none())
    else {
        let next = later.first().filter(|_| trial.is_whole())?;
        let observed = format!("{}, and no new session", next.method());
        let events = [expiry.at, head.at, next.request.at];
        trial.show(SESSION_RENEWED, Finding::Broke, "initialize with no session id", &observed, &events);
        return None;
    };
    let (opened, new) = (opening.answer?.at, trial.session(opening.request).1?);
    let since = || trial.messages.iter().filter(|message| message.at > opened);
    // The id comes in the head of our answer, so a client may use it to answer us before it has read the version.
    let has_read_it = |message: &&&Received| message.is_request() || message.method() == "notifications/initialized";
    let settled =
        since().filter(has_read_it).find(|message| session_of(message) == Some(new)).map(|message| message.at);
    let work = || trial.after(opened).iter().filter(|asked| asked.method() != "initialize");
    let in_new = work().find(|asked| session_of(asked.request) == Some(new));
    // One request may have been on its way before the client knew. Only the last shows where it ended up.
    let last = work().next_back().filter(|_| trial.is_whole())?;
    let observed = match session_of(last.request) {
        Some(sent) if sent == dead => format!("{} in the session that had expired", last.method()),
        _ => format!("{} without the new session's id", last.method()),
    };
    let events = [opening.events(), vec![last.request.at]].concat();
    trial.show(SESSION_RENEWED, must(in_new.is_some()), "requests in the new session", &observed, &events);
    if in_new.is_some() {
        let confirmed = since().any(|message| message.method() == "notifications/initialized");
        let observed = "requests in the new session, but no such notification";
        trial.show(INITIALIZED, must(confirmed), "notifications/initialized", observed, &events);
    }
    settled
}
