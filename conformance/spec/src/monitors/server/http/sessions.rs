//! Judges a server's HTTP sessions: their ids, their end, and their absence where there is no handshake.

use crate::catalogue::server::http::*;
use crate::monitors::server::prelude::*;

/// `http.session.missing`: A server that needs a session id refuses a request without one with 400.
/// `http.session.unknown`: A session id that the server does not know gets 404, as an expired one must.
/// `http.session.delete`: DELETE ends a session, or is refused with 405.
/// `http.session.ended`: The id of a session that has ended gets 404.
pub fn judge(traffic: &ServerTraffic) {
    if traffic.peer.stateless() {
        return judge_absence(traffic);
    }
    judge_openings(traffic);
    for exchange in traffic.exchanges() {
        let Some(status) = exchange.telling_status() else { continue };
        if flaws::session(traffic, exchange.client, exchange.at).is_none() {
            continue;
        }
        let on_head = |rule, ok, expected| traffic.on_head(rule, exchange, must(ok), expected);
        match (exchange.method.as_str(), &of_exchange(traffic, exchange)[..]) {
            // A server that serves the request did not need the id.
            ("POST", [Flaw::SessionMissing]) if status < 400 => traffic.moot(SESSION_MISSING),
            ("POST", [Flaw::SessionMissing]) => on_head(SESSION_MISSING, status == 400, "the status 400"),
            ("POST", [Flaw::SessionUnknown]) => on_head(SESSION_UNKNOWN, status == 404, "the status 404"),
            ("POST", [Flaw::SessionEnded]) => judge_ended(traffic, exchange),
            // A server may have no use for these verbs at all.
            ("GET" | "DELETE", _) if matches!(status, 405 | 409) && !of_exchange(traffic, exchange).is_empty() => {}
            ("GET" | "DELETE", [Flaw::SessionMissing]) if status >= 400 => {
                on_head(SESSION_MISSING, status == 400, "the status 400")
            }
            ("GET", [Flaw::SessionUnknown]) => on_head(SESSION_UNKNOWN, status == 404, "the status 404"),
            // To delete what is not there may fairly be called a success.
            ("DELETE", [Flaw::SessionUnknown]) if status >= 400 => {
                on_head(SESSION_UNKNOWN, status == 404, "the status 404")
            }
            ("GET" | "DELETE", [Flaw::SessionEnded]) => judge_ended(traffic, exchange),
            ("DELETE", []) => {
                on_head(SESSION_DELETE, status < 300 || status == 405, "a success, or the status 405");
                if status == 405 {
                    traffic.moot(SESSION_ENDED);
                }
            }
            _ => {}
        }
    }
}

/// `http.session.ended`: The id of a session that has ended gets 404.
/// The session has ended once a DELETE of it has succeeded.
fn judge_ended(traffic: &ServerTraffic, exchange: &Exchange) {
    let deleted = traffic.exchanges().iter().find(|other| {
        let done = other.head.as_ref().is_some_and(|head| head.at < exchange.at && head.status < 300);
        other.method == "DELETE" && other.client == exchange.client && done
    });
    let (Some(deleted), Some(head)) = (deleted, &exchange.head) else { return };
    let repeats = exchange.method == "DELETE" && head.status < 300;
    // 202 promises only that the session will end.
    let finding = must_if_sure(head.status == 404, deleted.status() != Some(202) && !repeats);
    traffic.at_place(traffic.place_of(&[exchange.at]), || {
        traffic.note(SESSION_ENDED, finding, "the status 404", || {
            let events =
                [deleted.at, exchange.at, head.at].into_iter().chain(deleted.head.as_ref().map(|head| head.at));
            (format!("the status {}", head.status), events.collect())
        })
    });
}

/// `http.session.several`: A second client can connect while the first is connected.
/// `http.session.id-characters`: A session id has only visible ASCII characters.
/// `http.session.id-unguessable`: Session ids differ, and are neither short nor nearly alike.
fn judge_openings(traffic: &ServerTraffic) {
    let mut earlier: Vec<(&Call, Option<&str>)> = Vec::new();
    for call in traffic.calls().iter().filter(|call| call.method() == "initialize" && traffic.is_plain(call)) {
        let reply = traffic.reply(call);
        let left = traffic.exchanges().iter().any(|other| other.method == "DELETE" && other.at < call.at);
        if !earlier.is_empty() && !left && reply.is_telling() {
            traffic.on_reply(SESSIONS_SEVERAL, call, reply.result().is_some(), "a second session");
        }
        let head = traffic.exchange(call).and_then(|exchange| exchange.head.as_ref());
        let Some(head) = head.filter(|_| reply.result().is_some()) else { continue };
        let id = head.headers.get(SESSION_HEADER).filter(|_| traffic.peer.transport == Transport::Http);
        if let Some(id) = id {
            traffic.claim("sessions");
            let shown = || (format!("the id {id:?}"), vec![call.at, head.at]);
            let finding = must(id.bytes().all(|byte| byte.is_ascii_graphic()));
            traffic.note(SESSION_ID_ASCII, finding, "visible ASCII", shown);
            if let Some(other) = earlier.iter().find_map(|(_, other)| *other) {
                let differing = id.bytes().zip(other.bytes()).filter(|(a, b)| a != b).count();
                let shown = || (format!("the ids {other:?} and {id:?}"), vec![call.at, head.at]);
                traffic.note(SESSION_ID_STRONG, must(differing >= 8), "long ids that share nothing", shown);
            }
        }
        earlier.push((call, id));
    }
    // The old transport turns a second client away at its stream, before any `initialize`.
    let streams =
        traffic.exchanges().iter().filter(|it| traffic.peer.transport == Transport::Sse && it.method == "GET");
    for stream in streams.filter(|stream| of_exchange(traffic, stream).is_empty() && stream.status() >= Some(400)) {
        if earlier.iter().any(|(call, _)| call.at < stream.at) && stream.excuse().is_none() {
            traffic.on_head(SESSIONS_SEVERAL, stream, Finding::Broke, "a second stream");
        }
    }
}

/// `http.stateless.no-get-or-delete`: A server with no handshake answers GET and DELETE with 405.
/// `http.stateless.no-session-id`: A server with no handshake ignores `Mcp-Session-Id`, and sends none.
fn judge_absence(traffic: &ServerTraffic) {
    for exchange in traffic.exchanges().iter().filter(|_| !traffic.peer.has_handshake()) {
        let (Some(head), Some(_)) = (&exchange.head, exchange.telling_status()) else { continue };
        if ["GET", "DELETE"].contains(&exchange.method.as_str()) && of_exchange(traffic, exchange).is_empty() {
            traffic.on_head(NO_OLD_METHODS, exchange, must(head.status == 405), "the status 405");
        }
        if head.headers.get(SESSION_HEADER).is_some() {
            traffic.note(NO_SESSIONS, Finding::Broke, "no session id", || {
                ("a session id".into(), vec![exchange.at, head.at])
            });
        }
    }
}
