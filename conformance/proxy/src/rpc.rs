//! The little that the proxies need to know of JSON-RPC and MCP.

use mcpassay_attest::json::exact;
use mcpassay_attest::{Bytes, Reason, refusal_error, tool_digest};
pub use mcpassay_peer::wire::names::*;
use serde_json::{Value, json};

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const LISTEN: &str = "subscriptions/listen";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";

/// Ours, in the `_meta` of a hello on `server/discover`: the same for all of one client's channels.
pub const INSTANCE: &str = "mcpassay.proxy/instance";
/// Ours: over HTTP without a session, nothing else tells `serve` that a client has gone.
pub const GOODBYE: &str = "notifications/mcpassay.proxy/goodbye";

/// The capabilities by which a server may ask something of a client.
pub const CLIENT_FEATURES: [&str; 3] = ["sampling", "elicitation", "roots"];

/// How many requests of one peer may await their answers.
pub const MAX_IN_FLIGHT: usize = 4096;
/// How many pages a list may have.
pub const MAX_PAGES: usize = 1000;
pub const TOO_MANY: &str = "too many requests await their answers";
/// An id is kept until its request is answered.
const MAX_ID: usize = 8 << 10;

/// Stands for an id or a token of any size.
pub type Key = Bytes<32>;

pub fn key(value: &Value) -> Key {
    tool_digest(value)
}

/// Whether `answered` is what a program that reads every number as a double makes of the id `asked`.
pub fn is_rounded(answered: &Value, asked: &Value) -> bool {
    answered.is_number() && asked.is_string() && answered.as_f64() == exact::as_f64(asked)
}

pub fn has_long_id(message: &Value) -> bool {
    message["id"].as_str().is_some_and(|id| id.len() > MAX_ID)
}

pub fn method(message: &Value) -> &str {
    message["method"].as_str().unwrap_or_default()
}

pub fn meta<'a>(message: &'a Value, name: &str) -> &'a Value {
    &message["params"]["_meta"][name]
}

/// A `tools/list` that the sender of `call` could have sent, and so gets the tools that it would.
pub fn list_for(call: &Value) -> Value {
    let mut list = json!({"jsonrpc": "2.0", "id": fresh_id(), "method": "tools/list", "params": {}});
    if let Some(mut meta) = call["params"]["_meta"].as_object().cloned() {
        meta.remove("progressToken");
        list["params"]["_meta"] = meta.into();
    }
    list
}

/// The revision that a request of the era without a handshake names.
pub fn version(message: &Value) -> Option<&str> {
    meta(message, VERSION_KEY).as_str()
}

/// The token with which a request asks for progress.
pub fn progress_token(request: &Value) -> Option<Key> {
    request["params"]["_meta"].get("progressToken").map(key)
}

pub fn result(id: &Value, result: Value) -> Value {
    let mut response = json!({"jsonrpc": "2.0", "id": id});
    response["result"] = result;
    response
}

pub fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The refusal error, in words that a host can show.
pub fn refusal(id: &Value, reason: Reason) -> Value {
    let mut response = refusal_error(id, reason);
    response["error"]["message"] = format!("AttestMCP: {} ({reason})", reason.meaning()).into();
    response
}

/// `response`, as the one to the request `id`.
pub fn addressed(mut response: Value, id: &Value) -> Value {
    response["id"] = id.clone();
    response
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn encode(message: &Value) -> Vec<u8> {
    serde_json::to_vec(message).unwrap_or_default()
}

/// A value as a plain program would be given it, for a person to read.
pub fn shown(value: &Value) -> String {
    String::from_utf8_lossy(&exact::write(value)).into_owned()
}

/// A string that no peer can guess, and so none can collide with.
pub fn fresh_id() -> String {
    let word = || getrandom::u64().expect("the system has a random source");
    format!("mcpassay-{:016x}{:016x}", word(), word())
}
