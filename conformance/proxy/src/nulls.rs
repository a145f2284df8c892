//! Members that a lax peer sets to null where MCP would leave them out.
//!
//! No envelope can be put on such a message (AT-301). So one proxy takes them out and names them, and the other puts
//! them back.

use serde_json::Value;

const MARK: &str = "mcpassay.proxy/nulls";
/// Each is a member of the message, or of one of its members.
const PLACES: [(&str, &str); 8] = [
    ("/params", "_meta"),
    ("/params", "inputRequests"),
    ("/result", "_meta"),
    ("/result", "inputRequests"),
    ("", "params"),
    ("", "method"),
    ("", "error"),
    ("", "result"),
];

pub fn take_out(message: &mut Value) {
    let mut taken = Vec::new();
    for (parent, name) in PLACES {
        if let Some(members) = message.pointer_mut(parent).and_then(Value::as_object_mut)
            && members.get(name).is_some_and(Value::is_null)
        {
            members.remove(name);
            taken.push(format!("{parent}/{name}"));
        }
    }
    if !taken.is_empty() {
        message[MARK] = taken.into();
    }
}

/// `message` as it was, if anything was taken out of it or of a message in its batch.
pub fn put_back(message: &Value) -> Option<Value> {
    if let Some(batch) = message.as_array().filter(|batch| batch.iter().any(|item| item.get(MARK).is_some())) {
        return Some(batch.iter().map(|item| put_back(item).unwrap_or_else(|| item.clone())).collect());
    }
    let taken = message.get(MARK)?.as_array()?;
    let mut whole = message.clone();
    whole.as_object_mut()?.remove(MARK);
    for (parent, name) in PLACES.into_iter().filter(|(parent, name)| taken.contains(&format!("{parent}/{name}").into()))
    {
        if let Some(members) = whole.pointer_mut(parent).and_then(Value::as_object_mut) {
            members.entry(name).or_insert(Value::Null);
        }
    }
    Some(whole)
}
