//! Judges how a server answers malformed input: bad JSON, bad envelopes, unknown methods and bad parameters.

use crate::catalogue::server::input::*;
use crate::conversation::is_id;
use crate::monitors::server::prelude::*;
use crate::shapes::Method;

pub fn judge(traffic: &ServerTraffic) {
    judge_not_json(traffic);
    judge_requests(traffic);
    judge_params(traffic);
}

/// `jsonrpc.parse-error.answered`: Input that is not JSON is refused with an error; some read silence as allowed, since
/// clients may not send it.
/// `jsonrpc.parse-error.code`: The error for input that is not JSON has the code -32700.
/// `jsonrpc.parse-error.id`: The error for input that is not JSON has a null or absent id, and never an invented one.
fn judge_not_json(traffic: &ServerTraffic) {
    for (call, reply) in read_with(traffic, Flaw::NotJson) {
        // An empty line is no input at all.
        if call.exchange.is_some() || !call.bytes.trim_ascii().is_empty() {
            traffic.on_reply(PARSE_ANSWERED, call, reply.is_refusal(), "the error -32700");
        }
        if let (Reply::Error(_), Some(response)) = (reply, traffic.response(call)) {
            traffic.on_reply(PARSE_CODE, call, reply.code() == Some(PARSE_ERROR), "the error -32700");
            let id = response.id();
            let recovered = || call.bytes.text().contains(&format!("\"id\":{id}"));
            traffic.on_value(PARSE_ID, response, id, id.is_null() || recovered(), "a null id, or none");
        }
    }
}

/// `jsonrpc.id.null-refused`: A request whose id is null is refused: it is neither a legal request nor a notification.
/// `jsonrpc.method.not-found`: A request for a method that does not exist gets the error -32601.
fn judge_requests(traffic: &ServerTraffic) {
    for (call, reply) in read_with(traffic, Flaw::Envelope) {
        judge_envelope(traffic, call, reply);
    }
    for (call, reply) in read_with(traffic, Flaw::NullId) {
        traffic.on_reply(NULL_ID, call, reply.is_refusal(), "the error -32600");
    }
    for (call, reply) in read_with(traffic, Flaw::UnknownMethod) {
        traffic.on_reply(UNKNOWN_METHOD, call, reply.code() == Some(METHOD_NOT_FOUND), "the error -32601");
    }
}

/// `jsonrpc.params.answered`: A request with invalid parameters still gets a response.
/// `jsonrpc.params.refused`: A request that lacks a required parameter, or has one of the wrong type, does not succeed.
/// `jsonrpc.params.code`: The error for invalid parameters has the code -32602.
fn judge_params(traffic: &ServerTraffic) {
    for (call, reply) in read_with(traffic, Flaw::Params) {
        // A malformed `_meta` may fairly be called a faulty envelope, which some read as needing no answer.
        let params = call.value.get("params");
        let mismatches = traffic.shapes.request(traffic.peer.revision, Role::Client, call.method(), params);
        let paths = || mismatches.iter().flatten().map(|mismatch| mismatch.path.as_str());
        let in_envelope = paths().any(|path| path.starts_with("/_meta"));
        let answered = reply.is_response() || matches!(reply, Reply::Status(400..500));
        // A server that takes one client at a time turns a second away, whatever it sends.
        let is_new_client = call.method() == "initialize" && reply.is_refusal();
        let finding = must_if_sure(answered, !in_envelope && !is_new_client);
        traffic.note_reply(PARAMS_ANSWERED, call, finding, "the error -32602");
        if !reply.is_response()
            || paths().all(|path| may_be_ignored(traffic, call, path))
            || reply.code() == Some(METHOD_NOT_FOUND)
            || (is_new_client && traffic.status(call) >= Some(400))
        {
            continue;
        }
        traffic.on_reply(PARAMS_REFUSED, call, !traffic.succeeded(reply), "the error -32602");
        // Without a name in the body, the header that mirrors it cannot be right either.
        if let Some(code) = reply.code().filter(|code| *code != HEADER_MISMATCH) {
            let ok = code == INVALID_PARAMS || (in_envelope && code == INVALID_REQUEST);
            traffic.on_reply(PARAMS_CODE, call, ok, "the error -32602");
        }
    }
}

/// Our messages whose one flaw is `flaw`. Silence counts only from a server that went on reading.
fn read_with<'a>(traffic: &ServerTraffic<'a>, flaw: Flaw) -> impl Iterator<Item = (&'a Call, Reply<'a>)> {
    traffic.flawed(flaw).filter(|(call, reply)| *reply != Reply::Silence || traffic.answered_after(call.at).is_some())
}

/// Whether the fault at `path` lies in an optional member, which a server that has no use for it need not look at.
fn may_be_ignored(traffic: &ServerTraffic, call: &Call, path: &str) -> bool {
    // These three say what is asked, though null is a common way to leave them out.
    if ["/cursor", "/arguments", "/_meta"].contains(&path) && call.params().pointer(path) != Some(&Value::Null) {
        return false;
    }
    let revision = traffic.peer.revision;
    let mut shape = Method::all(revision).find(|method| method.name == call.method()).map(|method| method.params);
    path.split('/').skip(1).any(|key| {
        let shapes = shape.into_iter().flat_map(|shape| shape.alternatives(revision).chain([shape]));
        let member =
            shapes.flat_map(|shape| shape.members(revision)).find(|member| member.name == key.replace("~1", "/"));
        shape = member.map(|member| &member.shape);
        member.is_some_and(|member| !member.required)
    })
}

/// `jsonrpc.invalid-request.answered`: JSON that is not a valid message is refused with an error; some read silence as
/// allowed.
/// `jsonrpc.invalid-request.not-served`: A request with a faulty envelope is not carried out.
/// `jsonrpc.invalid-request.code`: The error for a faulty envelope has the code -32600.
/// `jsonrpc.invalid-request.id`: The error for a faulty envelope has that message's id, or a null or absent one.
fn judge_envelope(traffic: &ServerTraffic, call: &Call, reply: Reply) {
    if reply.result().is_none() {
        traffic.on_reply(INVALID_ANSWERED, call, reply.is_refusal(), "the error -32600");
    }
    // JSON-RPC itself allows parameters in an array, and an id with a fraction. Null may be read as no parameters.
    let tolerable = matches!(call.value.get("params"), Some(Value::Array(_) | Value::Null))
        || (call.id().is_number() && !is_id(call.id()));
    if !tolerable || reply.result().is_none() {
        traffic.on_reply(INVALID_NOT_SERVED, call, reply.result().is_none(), "the error -32600");
    }
    if let (Some(code), Some(response)) = (reply.code(), traffic.response(call)) {
        let bad_params = call.value.get("params").is_some_and(|params| !params.is_object());
        let checked_first = traffic.peer.stateless() && matches!(code, HEADER_MISMATCH | INVALID_PARAMS);
        let ok = code == INVALID_REQUEST || (bad_params && code == INVALID_PARAMS) || checked_first;
        traffic.on_reply(INVALID_CODE, call, ok, "the error -32600");
        let id = response.id();
        traffic.on_value(INVALID_ID, response, id, id.is_null() || same_id(id, call.id()), "the message's id, or null");
    }
}
