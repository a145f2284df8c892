//! Judges the session id and version on a client's HTTP requests, and how it renews a session that has expired.

use super::headers::{accepts, is_endpoint, judge_version, on_header};
use crate::catalogue::client::http::*;
use crate::catalogue::client::lifecycle::INITIALIZED;
use crate::monitors::client::prelude::*;

/// `client.http.get-accept`: Each GET accepts text/event-stream.
/// It also finds the exchanges that need the session's id and the version: those after each handshake, until a 404.
pub fn judge(traffic: &ClientTraffic) {
    if traffic.peer.transport != Transport::Http || traffic.peer.stateless() {
        return;
    }
    let Some(opening) = traffic.requests("initialize").next() else { return };
    let is_under_test = opening.result()["protocolVersion"] == traffic.peer.revision.name();
    let Some(opened) = opening.answer.filter(|_| is_under_test) else { return };
    // Until the client shows that it has the result, its requests may be from before the handshake, or about a failed one.
    let knows = |it: &&&Received| it.at > opened.at && !it.method().is_empty() && it.method() != "initialize";
    let Some(settled) = traffic.messages.iter().find(knows) else { return };
    let starts_anew = |exchange: &Exchange| {
        let mut carried = traffic.received().iter().filter(|message| message.at == exchange.at);
        exchange.method == "POST" && carried.any(|message| message.method() == "initialize" || message.is_stateless())
    };
    // The response to a request that we made before then may have been written before then, and have arrived late.
    let answers_before = |exchange: &Exchange, at: usize| {
        let carried = traffic.received().get(traffic.received().partition_point(|message| message.at < exchange.at));
        let asked = carried.filter(|message| message.at == exchange.at).and_then(|message| message.answers);
        asked.is_some_and(|call| traffic.calls()[call].at < at)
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
    let later: Vec<&Exchange> = traffic.exchanges().iter().filter(is_later).collect();
    for get in traffic.exchanges().iter().filter(|it| it.method == "GET" && it.at > opened.at && is_endpoint(it)) {
        traffic.claim("a GET stream");
        on_header(traffic, GET_ACCEPT, get, "Accept", accepts(&get.headers, &[STREAM_TYPE]), STREAM_TYPE);
    }
    let expiry = later.iter().find(|exchange| exchange.status() == Some(404));
    let renewal = expiry.and_then(|expiry| judge_renewal(traffic, expiry));
    let is_current = |it: &&Exchange| match &renewal {
        _ if expiry.is_none_or(|expiry| it.at <= expiry.at) => true,
        Some(renewal) => it.at >= renewal.settled_at && !answers_before(it, renewal.settled_at),
        None => false,
    };
    let mut current: Vec<&Exchange> = later.iter().copied().filter(is_current).collect();
    if let Some(renewal) = &renewal {
        let is_new = |it: &Exchange| it.headers.get(SESSION_HEADER) == Some(renewal.new);
        current.retain(|it| it.at < renewal.settled_at || is_new(it) || !judge_leftover(traffic, renewal, it));
    }
    // A session's id comes in the head of our answer, before the version in its body.
    let knows_version = |it: &&&Exchange| it.at >= settled.at || it.headers.get(VERSION_HEADER).is_some();
    for exchange in current.iter().filter(knows_version) {
        judge_version(traffic, exchange, traffic.peer.revision.name());
    }
    judge_session(traffic, &current, renewal.as_ref());
}

/// A new session, which the client opened when its first had expired.
struct Renewal<'a> {
    old: &'a str,
    new: &'a str,
    /// The event by which the client showed that it had the new session.
    settled_at: usize,
}

/// `client.session.echoed`: Every HTTP request after `initialize` has the session's id.
/// Judges an exchange that lacks the new id, if it may be left over from before `renewal`, and says whether it may.
fn judge_leftover(traffic: &ClientTraffic, renewal: &Renewal, exchange: &Exchange) -> bool {
    let (exchanges, sent) = (traffic.exchanges(), exchange.headers.get(SESSION_HEADER));
    let earlier = || exchanges.iter().take_while(|other| other.at < exchange.at);
    let is_in = |other: &Exchange, session: &str| other.headers.get(SESSION_HEADER) == Some(session);
    let resumed = exchange.headers.get("Last-Event-ID");
    let resumed = resumed.and_then(|id| earlier().filter(|it| it.last_event_id.as_deref() == Some(id)).last());
    if resumed.is_some_and(|stream| !is_in(stream, renewal.old)) {
        return false;
    }
    let had_stream = || resumed.is_some() || earlier().any(|it| it.method == "GET" && is_in(it, renewal.old));
    let reconnects = exchange.method == "GET" && had_stream();
    // Until its work goes on in the new session, any request may have been under way. For a moment more, a slow one.
    let in_new =
        traffic.asked.iter().filter(|it| traffic.carrier(it.request).is_some_and(|post| is_in(post, renewal.new)));
    let served_at = in_new.filter_map(Asked::over_at).min().filter(|at| *at < exchange.at);
    let may_be_slow = served_at.is_none_or(|at| traffic.ms(exchange.at) <= traffic.ms(at) + OVERTAKING_MS);
    let doubt = || on_header(traffic, SESSION_ECHOED, exchange, SESSION_HEADER, Finding::Doubt, renewal.new);
    match (sent == Some(renewal.old), exchange.method.as_str()) {
        // A client may delete the old session too, but not in place of the new one.
        (true, "DELETE") => {
            let deletes_new = exchanges.iter().any(|it| it.method == "DELETE" && is_in(it, renewal.new));
            if !deletes_new && served_at.is_some() && traffic.exit.is_some() && traffic.after(exchange.at).is_empty() {
                doubt();
            }
        }
        (true, _) if reconnects || served_at.is_none() || concerns_session(traffic, exchange, renewal.old) => {}
        (true, _) if may_be_slow => doubt(),
        // A client that has lost the new session too has no id to send.
        (false, "GET") if earlier().any(|it| it.status() == Some(404) && is_in(it, renewal.new)) => {}
        // It may have begun to reopen the old stream while it had no id.
        (false, _) if sent.is_none() && reconnects && may_be_slow => doubt(),
        _ => return false,
    }
    true
}

/// Whether `post` answers or cancels a request that was made in `session`.
fn concerns_session(traffic: &ClientTraffic, post: &Exchange, session: &str) -> bool {
    let is_in = |it: Option<&Exchange>| it.is_some_and(|it| it.headers.get(SESSION_HEADER) == Some(session));
    traffic.messages.iter().filter(|message| message.at == post.at).any(|message| {
        let mut cancelled = traffic.asked.iter().filter(|it| same_id(it.request.id(), &message.params()["requestId"]));
        message.answers.is_some_and(|call| is_in(traffic.exchange(&traffic.calls()[call])))
            || cancelled.any(|asked| is_in(traffic.carrier(asked.request)))
    })
}

/// `client.session.kept`: The session's id stays the one that came with the result of `initialize`.
/// `client.session.echoed`: Every HTTP request after `initialize` has the session's id.
/// `client.session.deleted`: A client that is done with a session ends it with DELETE.
fn judge_session(traffic: &ClientTraffic, exchanges: &[&Exchange], renewal: Option<&Renewal>) {
    let given = |exchange: &'_ Exchange| exchange.head.as_ref()?.headers.get(SESSION_HEADER).map(str::to_owned);
    let openings = traffic.requests("initialize").filter_map(|asked| traffic.carrier(asked.request));
    let sessions: Vec<String> = openings.filter_map(given).collect();
    let Some(first) = sessions.first() else { return };
    let mut stray: Option<(usize, String)> = None;
    for exchange in exchanges {
        let sent = exchange.headers.get(SESSION_HEADER);
        let renewal = renewal.filter(|renewal| exchange.at >= renewal.settled_at);
        let session = renewal.map_or(first.as_str(), |renewal| renewal.new);
        let is_live = |sent: &str| sessions.iter().any(|it| it == sent) && renewal.is_none_or(|it| it.old != sent);
        let known = sent.is_some_and(is_live);
        match &stray {
            Some((at, id)) if known || sent == Some(id) => {
                let expected = format!("{SESSION_HEADER}: {session}");
                traffic.show(SESSION_KEPT, must(known), &expected, &format!("the id {id}"), &[*at, exchange.at]);
            }
            _ => on_header(traffic, SESSION_ECHOED, exchange, SESSION_HEADER, must(known), session),
        }
        if let (Some(id), Some(head)) = (given(exchange).filter(|id| !sessions.contains(id)), &exchange.head) {
            stray = Some((head.at, id));
        }
    }
    if let Some((_, exit)) = traffic.exit.filter(|_| traffic.was_undisturbed() || has_only_renewed(traffic)) {
        let deleted = exchanges.iter().any(|exchange| exchange.method == "DELETE");
        let expected = if renewal.is_some() { "a DELETE of the new session" } else { "a DELETE" };
        traffic.show(SESSION_DELETED, must(deleted), expected, "the process ended without one", &[exit]);
    }
}

/// Whether all that we did was to end one session, and the client finished its work in the next.
fn has_only_renewed(traffic: &ClientTraffic) -> bool {
    let later = traffic.renewal().map_or(&[][..], |renewal| traffic.after(renewal.request.at));
    let is_served = !later.is_empty() && later.iter().all(|asked| asked.result().is_object());
    is_served && matches!(traffic.provocations[..], [(Provocation::ErrorStatus, _)]) && traffic.ran_as_usual()
}

/// `client.session.renewed`: After a 404 for its session, a client that carries on sends `initialize` again, with no
/// session id.
/// `client.initialize.confirmed`: After the result of `initialize`, the client sends `notifications/initialized`.
/// Gives the new session, if the client went on in one.
fn judge_renewal<'a>(traffic: &ClientTraffic<'a>, expiry: &'a Exchange) -> Option<Renewal<'a>> {
    let (head, dead) = (expiry.head.as_ref()?, expiry.headers.get(SESSION_HEADER)?);
    let session_of = |message: &Received| traffic.carrier(message).and_then(|post| post.headers.get(SESSION_HEADER));
    let later = traffic.after(head.at);
    let Some(opening) = later.iter().find(|it| it.method() == "initialize" && session_of(it.request).is_none()) else {
        let next = later.first().filter(|_| traffic.ran_to_end())?;
        let observed = format!("{}, and no new session", next.method());
        let events = [expiry.at, head.at, next.request.at];
        traffic.show(SESSION_RENEWED, Finding::Broke, "initialize with no session id", &observed, &events);
        return None;
    };
    let (opened, new) = (opening.answer?.at, traffic.session(opening.request).1?);
    let since = || traffic.messages.iter().filter(|message| message.at > opened);
    // The id comes in the head of our answer, so a client may use it to answer us before it has read the version.
    let has_read_it = |message: &&&Received| message.is_request() || message.method() == "notifications/initialized";
    let settled =
        since().filter(has_read_it).find(|message| session_of(message) == Some(new)).map(|message| message.at);
    let work = || traffic.after(opened).iter().filter(|asked| asked.method() != "initialize");
    let in_new = work().find(|asked| session_of(asked.request) == Some(new));
    // One request may have been on its way before the client knew. Only the last shows where it ended up.
    let last = work().next_back().filter(|_| traffic.ran_to_end())?;
    let observed = match session_of(last.request) {
        Some(sent) if sent == dead => format!("{} in the session that had expired", last.method()),
        _ => format!("{} without the new session's id", last.method()),
    };
    let events = [opening.events(), vec![last.request.at]].concat();
    traffic.show(SESSION_RENEWED, must(in_new.is_some()), "requests in the new session", &observed, &events);
    if in_new.is_some() {
        let confirmations = || since().filter(|message| message.method() == "notifications/initialized");
        let confirmed = confirmations().any(|message| session_of(message) == Some(new));
        // A client that opened two sessions at once may have confirmed only the other.
        let sure = confirmations().all(|message| session_of(message).is_none_or(|sent| sent == dead));
        let observed = match confirmations().next().map(|message| session_of(message)) {
            None => "requests in the new session, but no such notification",
            Some(Some(sent)) if sent == dead => "one in the session that had expired",
            Some(_) => "one without the new session's id",
        };
        let events: Vec<usize> = events.into_iter().chain(confirmations().take(1).map(|it| it.at)).collect();
        let expected = "notifications/initialized in the new session";
        traffic.show(INITIALIZED, must_if_sure(confirmed, sure), expected, observed, &events);
    }
    Some(Renewal { old: dead, new, settled_at: settled? })
}
