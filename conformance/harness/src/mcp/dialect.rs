//! Turns what a client means into the messages and headers of one revision.

use mcpassay_spec::transcript::Headers;
use mcpassay_spec::wire::*;
use mcpassay_spec::{Feature, PeerInfo, Revision, Transport, mirror};
use serde_json::{Value, json};

use super::message::Message;

/// The revision that is tried first: the most servers speak it, an older one answers with its own, and none is harmed.
pub fn handshake_revision() -> Revision {
    Revision::newest_with(Feature::Handshake)
}

fn client_info() -> Value {
    json!({"name": "mcpassay", "version": env!("CARGO_PKG_VERSION")})
}

pub fn initialize(version: &str, capabilities: &Value) -> Message {
    Message::request("initialize")
        .params(json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()}))
}

/// All that a client can declare in `revision`.
pub fn all_capabilities(revision: Revision) -> Value {
    let mut capabilities = modest_capabilities(revision);
    capabilities["roots"] = json!({});
    if revision.has(Feature::CapabilityDetails) {
        capabilities["sampling"] = json!({"tools": {}, "context": {}});
        capabilities["elicitation"] = json!({"form": {}, "url": {}});
    }
    capabilities
}

/// Sampling and elicitation, with none of their options.
pub fn modest_capabilities(revision: Revision) -> Value {
    if revision.has(Feature::Elicitation) {
        json!({"sampling": {}, "elicitation": {}})
    } else {
        json!({"sampling": {}})
    }
}

/// The message as the revision writes it, before any edit.
pub fn spell(peer: &PeerInfo, message: &Message, id: Option<Value>, capabilities: &Value) -> Value {
    let mut value = json!({"jsonrpc": "2.0", "method": message.method});
    if let Some(params) = &message.params {
        value["params"] = params.clone();
    }
    if let Some(id) = id {
        value["id"] = id;
        if peer.stateless() && message.method != "initialize" && message.params.as_ref().is_none_or(Value::is_object) {
            value["params"]["_meta"] = json!({META_VERSION: peer.revision.name(), META_CAPABILITIES: capabilities, META_CLIENT: client_info()});
        }
    }
    value
}

/// The headers of an HTTP request. `body` is null if it has none, and `method` stands in for one that the body lost.
pub fn headers(peer: &PeerInfo, verb: &str, session: Option<&str>, body: &Value, method: &str) -> Headers {
    let mut headers = Headers::default();
    match verb {
        "POST" => {
            headers.set("Content-Type", Some(JSON_TYPE));
            headers.set("Accept", Some(ACCEPT_BOTH));
        }
        "GET" => headers.set("Accept", Some(STREAM_TYPE)),
        _ => {}
    }
    if peer.transport != Transport::Http {
        return headers;
    }
    headers.set(SESSION_HEADER, session);
    if method == "initialize" {
        return headers;
    }
    if peer.revision.has(Feature::VersionHeader) {
        headers.set(VERSION_HEADER, body["params"]["_meta"][META_VERSION].as_str().or(Some(peer.revision.name())));
    }
    if peer.stateless() && verb == "POST" {
        headers.set(METHOD_HEADER, Some(body["method"].as_str().filter(|method| method.is_ascii()).unwrap_or(method)));
        headers.set(NAME_HEADER, mirror::name(body).map(mirror::encode).as_deref());
        for (name, argument) in mirror::parameters(peer, body) {
            headers.set(&name, argument.as_deref().map(mirror::encode).as_deref());
        }
    }
    headers
}
