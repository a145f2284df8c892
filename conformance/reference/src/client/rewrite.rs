//! Turns a message into bytes, spoiled by the faults that only change what is sent.

use mcpassay_peer::wire::names::{CAPABILITIES_KEY, CLIENT_INFO_KEY};
use serde_json::{Value, json};

use super::{Client, Fault};

pub(super) fn bytes(client: &Client, mut message: Value) -> Vec<u8> {
    let confirms = message["method"] == "notifications/initialized";
    client.active().for_each(|fault| spoil(fault, &mut message));
    let text = message.to_string();
    let rest = &text.as_bytes()[1..];
    let start: &[u8] = match () {
        () if !confirms => return text.into_bytes(),
        () if client.has(Fault::PrettyPrints) => return format!("{message:#}").into_bytes(),
        () if client.has(Fault::SendsLatin1) => b"{\"note\":\"caf\xe9\",",
        () if client.has(Fault::RepeatsKey) => br#"{"jsonrpc":"2.0","#,
        () if client.has(Fault::LogsToServer) => b"Connected.\n{",
        () if client.has(Fault::SendsBareObject) => b"{\"connected\":true}\n{",
        () if client.has(Fault::NestsDeeply) => &[&b"{\"note\":"[..], &[b'['; 1000], &[b']'; 1000], b","].concat(),
        () => &text.as_bytes()[..1],
    };
    [start, rest].concat()
}

fn spoil(fault: Fault, message: &mut Value) {
    use Fault::*;
    if !message.is_object() {
        return;
    }
    let method = message["method"].as_str().unwrap_or_default().to_owned();
    let (notifies, responds) = (method.starts_with("notifications/"), method.is_empty());
    let has_result = message.get("result").is_some();
    match fault {
        OmitsJsonrpc => remove(message, "", "jsonrpc"),
        Batches if notifies => *message = json!([message]),
        BatchesInitialize if method == "initialize" => *message = json!([message]),
        NullCursor if method == "tools/list" => message["params"]["cursor"] = Value::Null,
        NotificationWithId if notifies => message["id"] = Value::Null,
        NullParams if method == "notifications/initialized" => message["params"] = Value::Null,
        BadMetaKey if method == "tools/call" => message["params"]["_meta"]["my key"] = true.into(),
        OmitsCapabilities => remove(message, "/params/_meta", CAPABILITIES_KEY),
        OmitsClientInfo => remove(message, "/params/_meta", CLIENT_INFO_KEY),
        BadTraceParent => replace(message, "/params/_meta/traceparent", json!("trace-1")),
        ObjectToken => replace(message, "/params/_meta/progressToken", json!({})),
        Anonymous => remove(message, "/params", "clientInfo"),
        CancelsWrongId => replace(message, "/params/requestId", json!("never used")),
        DropsInputs => remove(message, "/params", "inputResponses"),
        StringifiesIds if responds && !message["id"].is_string() => message["id"] = message["id"].to_string().into(),
        NullError if has_result => message["error"] = Value::Null,
        ErrorAsText => replace(message, "/error", json!("failed")),
        WrongErrorCode => replace(message, "/error/code", json!(-32602)),
        _ => {}
    }
}

fn remove(message: &mut Value, parent: &str, key: &str) {
    message.pointer_mut(parent).and_then(Value::as_object_mut).map(|members| members.remove(key));
}

fn replace(message: &mut Value, pointer: &str, new: Value) {
    if let Some(old) = message.pointer_mut(pointer) {
        *old = new;
    }
}
