//! How a server answers input that is malformed.

use crate::catalogue::server::input::*;
use crate::conversation::is_id;
use crate::monitors::server::prelude::*;
use crate::shapes::Method;

pub fn judge(trial: &Trial) {
    // Silence counts only from a server that went on reading.
    let heard = |(call, reply): &(&Call, Reply)| *reply != Reply::Silence || trial.answered_after(call.at).is_some();
    for (call, reply) in trial.flawed(Flaw::NotJson).filter(heard) {
        // An empty line is no input at all.
        if call.exchange.is_some() || !call.bytes.trim_ascii().is_empty() {
            trial.on_reply(PARSE_ANSWERED, call, reply.is_refusal(), "the error -32700");
        }
        if let (Reply::Error(_), Some(response)) = (reply, trial.conversation.response(call)) {
            trial.on_reply(PARSE_CODE, call, reply.code() == Some(PARSE_ERROR), "the error -32700");
            let id = response.id();
            let recovered = || call.bytes.text().contains(&format!("\"id\":{id}"));
            trial.on_value(PARSE_ID, response, id, id.is_null() || recovered(), "a null id, or none");
        }
    }
    for (call, reply) in trial.flawed(Flaw::Envelope).filter(heard) {
        judge_envelope(trial, call, reply);
    }
    for (call, reply) in trial.flawed(Flaw::NullId).filter(heard) {
        trial.on_reply(NULL_ID, call, reply.is_refusal(), "the error -32600");
    }
    for (call, reply) in trial.flawed(Flaw::UnknownMethod).filter(heard) {
        trial.on_reply(UNKNOWN_METHOD, call, reply.code() == Some(METHOD_NOT_FOUND), "the error -32601");
    }
    for (call, reply) in trial.flawed(Flaw::Params).filter(heard) {
        // A malformed `_meta` may fairly be called a faulty envelope, which some read as needing no answer.
        let params = call.value.get("params");
        let mismatches = trial.shapes.request(trial.peer.revision, Role::Client, call.method(), params);
        let paths = || mismatches.iter().flatten().map(|mismatch| mismatch.path.as_str());
        let in_envelope = paths().any(|path| path.starts_with("/_meta"));
        let answered = reply.is_response() || matches!(reply, Reply::Status(400..500));
        // A server that takes one client at a time turns a second away, whatever it sends.
        let newcomer = call.method() == "initialize" && reply.is_refusal();
        trial.weigh_reply(PARAMS_ANSWERED, call, must_if_sure(answered, !in_envelope && !newcomer), "the error -32602");
        if !reply.is_response()
            || paths().all(|path| may_be_ignored(trial, call, path))
            || reply.code() == Some(METHOD_NOT_FOUND)
            || (newcomer && trial.status(call) >= Some(400))
        {
            continue;
        }
        trial.on_reply(PARAMS_REFUSED, call, !trial.succeeded(reply), "the error -32602");
        // Without a name in the body, the header that mirrors it cannot be right either.
        if let Some(code) = reply.code().filter(|code| *code != HEADER_MISMATCH) {
            let ok = code == INVALID_PARAMS || (in_envelope && code == INVALID_REQUEST);
            trial.on_reply(PARAMS_CODE, call, ok, "the error -32602");
        }
    }
}

/// Whether the fault at `path` lies in an optional member, which a server that has no use for it need not look at.
fn may_be_ignored(trial: &Trial, call: &Call, path: &str) -> bool {
    // These three say what is asked, though null is a common way to leave them out.
    if ["/cursor", "/arguments", "/_meta"].contains(&path) && call.params().pointer(path) != Some(&Value::Null) {
        return false;
    }
    let revision = trial.peer.revision;
    let mut shape = Method::all(revision).find(|method| method.name == call.method()).map(|method| method.params);
    path.split('/').skip(1).any(|key| {
        let shapes = shape.into_iter().flat_map(|shape| shape.alternatives(revision).chain([shape]));
        let member =
            shapes.flat_map(|shape| shape.members(revision)).find(|member| member.name == key.replace("~1", "/"));
        shape = member.map(|member| &member.shape);
        member.is_some_and(|member| !member.required)
    })
}

fn judge_envelope(trial: &Trial, call: &Call, reply: Reply) {
    if reply.result().is_none() {
        trial.on_reply(INVALID_ANSWERED, call, reply.is_refusal(), "the error -32600");
    }
    // JSON-RPC itself allows parameters in an array, and an id with a fraction. Null may be read as no parameters.
    let tolerable = matches!(call.value.get("params"), Some(Value::Array(_) | Value::Null))
        || (call.id().is_number() && !is_id(call.id()));
    if !tolerable || reply.result().is_none() {
        trial.on_reply(INVALID_NOT_SERVED, call, reply.result().is_none(), "the error -32600");
    }
    if let (Some(code), Some(response)) = (reply.code(), trial.conversation.response(call)) {
        let bad_params = call.value.get("params").is_some_and(|params| !params.is_object());
        let checked_first = trial.peer.stateless() && matches!(code, HEADER_MISMATCH | INVALID_PARAMS);
        let ok = code == INVALID_REQUEST || (bad_params && code == INVALID_PARAMS) || checked_first;
        trial.on_reply(INVALID_CODE, call, ok, "the error -32600");
        let id = response.id();
        trial.on_value(INVALID_ID, response, id, id.is_null() || same_id(id, call.id()), "the message's id, or null");
    }
}
