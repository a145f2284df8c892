//! Judges the form of every frame and message that a client sends.

use std::collections::HashMap;

use crate::catalogue::client::jsonrpc::*;
use crate::catalogue::client::lifecycle;
use crate::conversation::{Frame, Unreadable, is_id};
use crate::monitors::client::prelude::*;
use crate::monitors::meta_key::is_meta_key;

/// `client.message.bounded`: The client's messages stay within limits that a server can hold, in size, depth and
/// number.
/// `client.message.kind`: Every message is a request, a notification or a response.
/// `client.message.version`: Every message has `jsonrpc` set to "2.0".
/// `client.notification.no-id`: A notification has no id.
/// `client.meta.keys`: Each key of `_meta` is a name with an optional prefix of dotted labels.
pub fn judge(traffic: &ClientTraffic) {
    for frame in &traffic.conversation.frames {
        judge_frame(traffic, frame);
    }
    for (at, event) in traffic.conversation.events.iter().enumerate() {
        if let EventKind::Overflow { limit } = &event.kind {
            traffic.show(BOUNDED, Finding::Broke, "output that a server can hold", limit, &[at]);
        }
    }
    for message in &traffic.messages {
        let value = &message.value;
        let is_rpc = message.is_response() || !message.method().is_empty();
        traffic.on_value(KIND, message, value, is_rpc, "a request, a notification or a response");
        if !is_rpc {
            continue;
        }
        traffic.on_value(VERSION, message, &value["jsonrpc"], value["jsonrpc"] == "2.0", "\"2.0\"");
        if message.is_notification() {
            traffic.on_value(NOTIFICATION_NO_ID, message, message.id(), value.get("id").is_none(), "no id");
        }
        if !message.is_response() {
            judge_params(traffic, message);
        }
        let metas = [message.meta(), &value["result"]["_meta"]];
        for key in metas.iter().filter_map(|meta| meta.as_object()).flat_map(|meta| meta.keys()) {
            let expected = "a key such as com.example/name";
            traffic.on_value(META_KEYS, message, &key.as_str().into(), is_meta_key(key), expected);
        }
    }
    judge_ids(traffic);
    if traffic.peer.stateless() {
        traffic.asked.iter().for_each(|asked| judge_meta(traffic, asked.request));
    }
}

/// `client.message.utf8`: Every message is UTF-8.
/// `client.message.json`: All that the client sends to the server is JSON.
/// `client.message.bounded`: The client's messages stay within limits that a server can hold, in size, depth and
/// number.
/// `client.message.one-line`: Each message is on one line.
/// `client.message.unique-keys`: No object has the same key twice.
/// `client.message.no-batch`: The client sends no batches.
fn judge_frame(traffic: &ClientTraffic, frame: &Frame) {
    let on_frame =
        |rule, finding, expected, observed: &str| traffic.show(rule, finding, expected, observed, &[frame.at]);
    on_frame(UTF8, must(std::str::from_utf8(&frame.bytes).is_ok()), "UTF-8", "bytes that are not UTF-8");
    match &frame.unreadable {
        Some(Unreadable::Malformed(_)) if frame.bytes.trim_ascii().is_empty() => {
            on_frame(JSON, Finding::Doubt, "a JSON-RPC message", "an empty line or body");
        }
        Some(Unreadable::Malformed(why)) => {
            on_frame(JSON, Finding::Broke, "a JSON-RPC message", &format!("text that is not JSON: {why}"));
        }
        Some(Unreadable::Beyond(why)) => on_frame(BOUNDED, Finding::Broke, "JSON that common parsers read", why),
        None => {
            traffic.held(JSON);
            traffic.held(BOUNDED);
            on_frame(ONE_LINE, must(!frame.spans_lines), "one line", "a message over several lines");
            let repeated = frame.repeated_key.as_ref().map(|key| format!("{key} twice"));
            on_frame(UNIQUE_KEYS, must(repeated.is_none()), "each key once", &repeated.unwrap_or_default());
            on_frame(NO_BATCH, must(!frame.is_batch), "a single message", "an array of messages");
        }
    }
}

/// `client.version.respected`: The client uses no method that belongs only to other revisions, and no content of a
/// later one.
/// `client.initialize.params`: `initialize` gives a protocol version, capabilities, and the client's name and version.
/// `client.request.params`: The parameters of each request have the shape that the schema gives.
/// `client.notification.params`: The parameters of each notification have the shape that the schema gives.
fn judge_params(traffic: &ClientTraffic, message: &Received) {
    let (method, params) = (message.method(), message.value.get("params"));
    let mismatches = |revision| match message.is_request() {
        true => traffic.shapes.request(revision, Role::Client, method, params),
        false => traffic.shapes.notification(revision, Role::Client, method, params),
    };
    let Some(found) = mismatches(traffic.peer.revision) else {
        if Revision::ALL.into_iter().any(|revision| mismatches(revision).is_some()) {
            let expected = format!("only the methods of {}", traffic.peer.revision);
            traffic.on_value(lifecycle::RESPECTED, message, &message.value["method"], false, &expected);
        }
        return;
    };
    let rule = match method {
        "initialize" => lifecycle::PARAMS,
        _ if message.is_request() => REQUEST_PARAMS,
        _ => NOTIFICATION_PARAMS,
    };
    if method != "initialize" && message.is_request() {
        traffic.held(lifecycle::RESPECTED);
    }
    // `initialize` is written before a revision is agreed, so it answers to the one that it asks for.
    let asked_for = message.params()["protocolVersion"].as_str().and_then(|name| name.parse().ok());
    let found = asked_for.filter(|_| method == "initialize").and_then(mismatches).unwrap_or(found);
    let has_own_rule = |path: &str| {
        let lacks_meta = traffic.peer.stateless() && message.is_request() && !has_required_meta(message);
        path == "/_meta/progressToken" || (lacks_meta && (path.is_empty() || path.starts_with("/_meta")))
    };
    let problem = found.iter().find(|mismatch| !has_own_rule(&mismatch.path)).map(ToString::to_string);
    traffic.on_message(rule, message, problem, "the shape that the schema gives");
}

/// `client.request.id`: The id of a request is a string or an integer.
/// `client.request.unique-id`: No id is used twice in a session.
/// `client.request.unique-in-flight`: No request has the id of one that is still unanswered.
fn judge_ids(traffic: &ClientTraffic) {
    let mut last_use: HashMap<_, &Asked> = HashMap::new();
    for (index, asked) in traffic.asked.iter().enumerate() {
        let request = asked.request;
        traffic.on_value(REQUEST_ID, request, request.id(), is_id(request.id()), "a string or an integer");
        let earlier = last_use.insert((traffic.session(request), request.id().to_string()), asked);
        // A request that we dropped or refused may fairly be sent again as it was, and a handshake in any form.
        let is_resent = |earlier: &Asked| earlier.request.value == request.value || earlier.method() == "initialize";
        let earlier = earlier.filter(|earlier| earlier.result().is_object() || !is_resent(earlier));
        let events: Vec<usize> = earlier.iter().map(|earlier| earlier.request.at).chain([request.at]).collect();
        let observed = format!("the id {} again", brief(request.id()));
        if index > 0 && (traffic.is_sure_of_session(request) || traffic.peer.stateless()) {
            traffic.show(UNIQUE_ID, must(earlier.is_none()), "an id that is new in this session", &observed, &events);
            let overlaps = earlier.is_some_and(|earlier| traffic.is_open(earlier, request.at));
            let finding = must_if_sure(!overlaps, traffic.is_sure_of_session(request));
            traffic.show(UNIQUE_IN_FLIGHT, finding, "an id that no open request has", &observed, &events);
        }
    }
}

fn has_required_meta(request: &Received) -> bool {
    request.meta()[META_VERSION].is_string() && request.meta()[META_CAPABILITIES].is_object()
}

/// `client.meta.required`: Every request carries the protocol version and the client's capabilities in `_meta`.
/// `client.meta.client-info`: Every request names the client in `_meta`.
/// `client.meta.trace-context`: `traceparent`, `tracestate` and `baggage` in `_meta` have the formats that the W3C
/// gives them.
/// `client.meta.extension-ids`: The id of each extension is a `_meta` key that has a prefix.
fn judge_meta(traffic: &ClientTraffic, request: &Received) {
    let meta = request.meta();
    traffic.on_value(META_REQUIRED, request, meta, has_required_meta(request), "a version and capabilities in _meta");
    traffic.on_value(META_CLIENT_INFO, request, meta, meta.get(META_CLIENT).is_some(), "clientInfo in _meta");
    for (value, fits, format) in crate::monitors::trace_context::values(meta) {
        traffic.on_value(META_TRACE, request, value, fits, format);
    }
    for id in meta[META_CAPABILITIES]["extensions"].as_object().into_iter().flat_map(|extensions| extensions.keys()) {
        let fits = is_meta_key(id) && id.contains('/');
        traffic.on_value(EXTENSION_IDS, request, &id.as_str().into(), fits, "an id such as com.example/name");
    }
}
