//! Judges what a server sends on which HTTP response, and its event streams on both HTTP transports.

use std::collections::BTreeMap;

use crate::catalogue::server::http::*;
use crate::conversation::Excuse;
use crate::monitors::server::prelude::*;
use crate::monitors::server::utilities::progress::reported_call;
use crate::transcript::EventKind;

/// How long a stream may stay open after its response before we say that it does not end.
const STREAM_END_MS: u64 = 1000;
/// A call that takes this long is slow by design, and not by chance.
const IN_FLIGHT_MS: u64 = 200;

/// `http.malformed.status`: A body that is not a valid message does not get a 5xx status, even from a gateway.
pub fn judge(traffic: &ServerTraffic) {
    if traffic.peer.transport == Transport::Sse {
        return traffic.exchanges().iter().filter(|it| it.streams()).for_each(|it| judge_old_stream(traffic, it));
    }
    for exchange in traffic.exchanges().iter().filter(|exchange| exchange.telling_status().is_some()) {
        match (exchange.method.as_str(), &exchange.calls[..]) {
            ("POST", &[call]) => judge_post(traffic, exchange, &traffic.calls()[call]),
            ("GET", _) if of_exchange(traffic, exchange).is_empty() => judge_get(traffic, exchange),
            _ => {}
        }
    }
    // A gateway's error that comes on every try, while other requests are served, is not transient.
    for call in traffic.calls().iter().filter(|it| it.form.is_malformed() && traffic.answered_after(it.at).is_some()) {
        let is_steady = |it: &&Exchange| it.excuse() == Some(Excuse::Gateway) && it.delayed_until.is_some();
        if let Some(exchange) = traffic.exchange(call).filter(is_steady) {
            traffic.on_head(MALFORMED_STATUS, exchange, Finding::Doubt, "the status 400");
        }
    }
    for message in traffic.received() {
        judge_route(traffic, message);
    }
    judge_event_ids(traffic);
    judge_broadcast(traffic);
}

/// `http.malformed.status`: A body that is not a valid message is not met with a 5xx status or acknowledged with 202.
/// `http.notification.status`: A notification or response is accepted with 202 and no body, or refused with an error
/// status.
/// `http.response.content-type`: A request is answered as application/json or as text/event-stream.
/// `http.stream.unbuffered`: An event stream has the header `X-Accel-Buffering: no`.
/// `http.stream.ends`: The event stream of a POST ends after its response.
fn judge_post(traffic: &ServerTraffic, exchange: &Exchange, call: &Call) {
    let has_sound_headers = !traffic.flaws(call).iter().any(|flaw| flaw.is_in_headers());
    let Some(head) = exchange.head.as_ref().filter(|_| has_sound_headers) else { return };
    let on_head = |rule, ok, expected| traffic.on_head(rule, exchange, must(ok), expected);
    if call.form.is_malformed() {
        return on_head(MALFORMED_STATUS, head.status < 500 && head.status != 202, "the status 400");
    }
    if call.form != Form::Request {
        let is_ready = |it: &&Call| it.method() == "notifications/initialized" && it.client == call.client;
        let is_owed = traffic.calls().iter().find(is_ready).is_some_and(|first| first.index == call.index);
        let refused = head.status >= 400;
        // A refusal is allowed and shows nothing, unless the server cannot do without the message.
        if exchange.end.is_some()
            && (!refused
                || (is_owed && traffic.flaws(call).is_empty() && traffic.opening(call.client, call.at).is_some()))
        {
            let finding = must_if_sure(head.status == 202 && exchange.body_at.is_none(), !refused);
            traffic.on_head(NOTIFICATION_STATUS, exchange, finding, "the status 202 and no body");
        }
        return;
    }
    if head.status < 300 && call.cancelled_at.is_none() && traffic.is_plain(call) {
        let is_labelled = head.headers.has_type(JSON_TYPE) || exchange.streams();
        on_head(RESPONSE_TYPE, is_labelled, "application/json or text/event-stream");
    }
    if !exchange.streams() {
        return;
    }
    traffic.claim("streams");
    if traffic.is_plain(call) {
        let unbuffered = head.headers.get("X-Accel-Buffering").is_some_and(|value| value.eq_ignore_ascii_case("no"));
        traffic.note(STREAM_UNBUFFERED, must(unbuffered), "X-Accel-Buffering: no", || {
            ("no such header".into(), vec![call.at, head.at])
        });
    }
    let Some(response) = traffic.response(call).filter(|response| response.exchange == call.exchange) else { return };
    let ended = exchange.has_ended_stream();
    let watched_until = exchange.end.as_ref().map_or(traffic.conversation.events.len() - 1, |end| end.at);
    if ended || traffic.ms(watched_until) >= traffic.ms(response.at) + STREAM_END_MS {
        traffic
            .note(STREAM_ENDS, must(ended), "the stream ends", || ("it stayed open".into(), traffic.events_of(call)));
    }
}

/// `http.get.stream-or-405`: A GET opens an event stream or is refused with 405.
/// `http.get.no-responses`: A stream opened by GET carries no response, unless it resumes a POST's stream.
fn judge_get(traffic: &ServerTraffic, exchange: &Exchange) {
    let status = exchange.status().unwrap_or_default();
    let opened = traffic.opening(exchange.client, exchange.at).is_some();
    let another_open = traffic.exchanges().iter().any(|other| {
        let listens = other.method == "GET" && other.headers.get("Last-Event-Id").is_none();
        listens && other.client == exchange.client && other.at < exchange.at && other.streams()
    });
    if !opened || exchange.headers.get("Last-Event-Id").is_some() || another_open {
        return;
    }
    // 404 for a session may mean that it has just ended.
    let sure = status != 404 || exchange.headers.get(SESSION_HEADER).is_none();
    let finding = must_if_sure(exchange.streams() || status == 405, sure);
    traffic.on_head(GET_STATUS, exchange, finding, "an event stream, or the status 405");
    if exchange.streams() {
        traffic.claim("get-stream");
        if traffic.answered_after(exchange.at).is_some() {
            traffic.held(GET_NO_RESPONSES);
        }
    }
}

/// `http.resume.same-stream`: Resuming a stream replays nothing that belongs to another.
/// `http.get.no-responses`: A stream opened by GET carries no response, unless it resumes a POST's stream.
/// `http.response.own-stream`: A response travels on the POST that carried its request, or on a resumption of that
/// stream.
fn judge_route(traffic: &ServerTraffic, message: &Received) {
    let Some(stream) = message.exchange.map(|exchange| &traffic.exchanges()[exchange]) else { return };
    let resumed = stream.headers.get("Last-Event-Id").map(|id| stream_of_event(traffic, stream.client, id));
    let about = message.answers.map(|call| &traffic.calls()[call]).or_else(|| reported_call(traffic, message));
    match (resumed, about) {
        (Some(Some(origin)), Some(call)) if traffic.exchanges()[origin].method == "POST" => {
            let foreign = (call.exchange != Some(origin)).then(|| "a message of another request".to_owned());
            traffic.on_message(REPLAY_SAME_STREAM, message, foreign, "only what belongs to the resumed stream");
        }
        // An id that was never given resumes nothing.
        (None | Some(None), _) if message.is_response() && stream.method == "GET" && stream.streams() => {
            traffic.on_message(GET_NO_RESPONSES, message, Some("a response".into()), "requests and notifications only");
        }
        _ => {}
    }
    if let Some(call) = about.filter(|it| message.is_response() && resumed.is_none() && !traffic.is_confusable(it)) {
        let misrouted = (message.exchange != call.exchange).then(|| "a response on another stream".to_owned());
        if misrouted.is_some() || had_later_call_open(traffic, call, message) {
            traffic.on_message(OWN_STREAM, message, misrouted, "the response on its request's POST");
        }
    }
}

/// Whether a newer call surely stood open when `response` was written. Otherwise it had nowhere wrong to go.
fn had_later_call_open(traffic: &ServerTraffic, call: &Call, response: &Received) -> bool {
    let lasts = |call: &Call| {
        let end = traffic.exchange(call).and_then(|exchange| exchange.end.as_ref());
        let hung_up = end.is_some_and(|end| end.by == Role::Client && end.at < response.at);
        call.method() == "tools/call" && call.cancelled_at.is_none() && !hung_up
    };
    let later = traffic.calls()[call.index + 1..].iter().take_while(|other| other.at < response.at);
    lasts(call)
        && later.filter(|other| other.client == call.client && lasts(other)).any(|other| {
            let was_read = traffic.answered_after(other.at).is_some_and(|answer| answer.at < response.at);
            let slow = traffic.ms(response.at) >= traffic.ms(call.at) + IN_FLIGHT_MS;
            was_read && slow && asks_the_same(call, other)
        })
}

fn event_id<'a>(traffic: &ServerTraffic<'a>, at: usize) -> Option<&'a str> {
    match &traffic.conversation.events[at].kind {
        EventKind::Sse { id, .. } => id.as_deref().filter(|id| !id.is_empty()),
        _ => None,
    }
}

fn stream_of_event(traffic: &ServerTraffic, client: u32, id: &str) -> Option<usize> {
    let has_it = |exchange: &Exchange| {
        exchange.client == client && exchange.events.iter().any(|&at| event_id(traffic, at) == Some(id))
    };
    traffic.exchanges().iter().position(has_it)
}

/// `http.resume.unique-event-ids`: No two events of a session have the same id.
fn judge_event_ids(traffic: &ServerTraffic) {
    let mut seen: BTreeMap<(u32, &str), usize> = BTreeMap::new();
    for stream in traffic.exchanges().iter().filter(|stream| stream.headers.get("Last-Event-Id").is_none()) {
        let in_session = stream.headers.get(SESSION_HEADER).is_some() && of_exchange(traffic, stream).is_empty();
        for (at, id) in stream.events.iter().filter_map(|&at| Some((at, event_id(traffic, at)?))) {
            traffic.claim("event-ids");
            let first = *seen.entry((stream.client, id)).or_insert(at);
            // Without a session, a server cannot tell that two streams are one client's.
            traffic.note(EVENT_IDS, must_if_sure(first == at, in_session), "a new id", || {
                (format!("the id {id:?} again"), vec![first, at])
            });
        }
    }
}

/// `http.stream.no-broadcast`: A message is sent on one stream only.
/// Only a message that can exist just once shows a broadcast: a request, a response, or one step of progress.
fn judge_broadcast(traffic: &ServerTraffic) {
    let fresh = |message: &&Received| {
        message.exchange.is_some_and(|exchange| traffic.exchanges()[exchange].headers.get("Last-Event-Id").is_none())
    };
    let once = |message: &&Received| {
        message.is_request()
            || message.method() == "notifications/progress"
            || message.answers.is_some_and(|call| traffic.is_plain(&traffic.calls()[call]))
    };
    let mut seen: BTreeMap<(u32, String), &Received> = BTreeMap::new();
    for message in traffic.received().iter().filter(fresh).filter(once) {
        let name = if message.id().is_null() {
            // A token may be used again once its request is over, and then the same steps are reported anew.
            format!("{:?}{}", reported_call(traffic, message).map(|call| call.index), message.params())
        } else {
            format!("{}{}", message.method(), message.id())
        };
        let first = *seen.entry((message.client, name)).or_insert(message);
        let listening =
            || traffic.exchanges().iter().any(|it| it.method == "GET" && it.streams() && it.at < message.at);
        let repeated = first.exchange != message.exchange && first.value == message.value;
        if repeated || (!message.is_response() && listening()) {
            traffic.note(NO_BROADCAST, must(!repeated), "one copy", || {
                ("the same message on two streams".into(), vec![first.at, message.at])
            });
        }
    }
}

/// `sse.endpoint.first`: The stream opens with the `endpoint` event, before any message.
/// `sse.message.event-name`: Messages are sent in events named `message`, or in events with no name.
fn judge_old_stream(traffic: &ServerTraffic, stream: &Exchange) {
    let named = stream.events.iter().filter_map(|&at| match &traffic.conversation.events[at].kind {
        EventKind::Sse { name, bytes, .. } if !bytes.is_empty() => {
            Some((at, name.as_deref().filter(|name| !name.is_empty()).unwrap_or("message")))
        }
        _ => None,
    });
    let mut endpoint_seen = false;
    for (at, name) in named {
        endpoint_seen |= name == "endpoint";
        if traffic.conversation.frames.binary_search_by_key(&at, |frame| frame.at).is_ok() {
            traffic.note(SSE_ENDPOINT_FIRST, must(endpoint_seen), "the endpoint event", || {
                ("a message".into(), vec![stream.at, at])
            });
            traffic.note(SSE_MESSAGE_EVENTS, must(name == "message"), "an event named message", || {
                (format!("the name {name:?}"), vec![at])
            });
        }
    }
}
