//! How a fault says which outgoing messages it changes, and what it does to them.

use jsonptr::Pointer;
use serde_json::Value;

use crate::server::refusal::Cause;

/// Stands for every method.
pub const ANY: &str = "*";

/// Which messages a fault changes.
pub enum On {
    /// Every result and error.
    Response,
    /// The result of this method. Under a condition, any result and error.
    AnyResponse(&'static str),
    /// The result of this method. Under a condition, any result.
    AnyResult(&'static str),
    /// The result of `initialize` or `server/discover`.
    Opening,
    /// The result of this method.
    Answer(&'static str),
    /// The result of this method, if the test holds for the request's `params` and the result.
    AnswerIf(&'static str, fn(&Value, &Value) -> bool),
    /// The result of this method, when no cursor was given.
    FirstPage(&'static str),
    /// The result of this method, when a cursor was given.
    LaterPage(&'static str),
    /// The result of a successful call of this tool.
    Tool(&'static str),
    /// An error with one of these causes.
    Refusal(&'static [Cause]),
    /// The notification of this method.
    Notification(&'static str),
    /// What this tool asks of the client. The change sees `method` and `params`, in a request or an interim result.
    Question(&'static str),
}

/// What it does to them. Places are JSON pointers, and values are JSON texts.
pub enum Change {
    Set(&'static str, &'static str),
    Remove(&'static str),
    /// Adds to an array.
    Push(&'static str, &'static str),
    Edit(fn(&mut Value)),
    /// An edit that also sees the request's `params`.
    Derive(fn(&mut Value, &Value)),
    /// An edit that also sees how many messages were rewritten before.
    Vary(fn(&mut Value, usize)),
    /// Changes an error's code.
    Code(i64),
    /// Answers the request with this error code instead.
    Fail(i64),
    /// Answers the request with this result instead.
    Succeed(&'static str),
    /// Changes the encoded message.
    Bytes(fn(&mut Vec<u8>)),
    /// Sends another message first, made from this one and the request's `params`. A string goes out as bare text.
    Before(fn(&Value, &Value) -> Value),
    /// Sends another message afterwards, made in the same way.
    After(fn(&Value, &Value) -> Value),
    Drop,
    Crash,
    /// Sends this JSON text for ever instead.
    Flood(&'static str),
    NeverFinish,
}

/// Sets or removes the member at a JSON pointer, if its object is there.
pub fn set(message: &mut Value, place: &str, value: Option<Value>) {
    let Some((parent, name)) = Pointer::parse(place).ok().and_then(Pointer::split_back) else { return };
    let Some(members) = message.pointer_mut(parent.as_str()).and_then(Value::as_object_mut) else { return };
    match value {
        Some(value) => members.insert(name.decoded().into(), value),
        None => members.remove(&*name.decoded()),
    };
}

/// Adds to the array at a JSON pointer, if it is there.
pub fn push(message: &mut Value, place: &str, value: Value) {
    if let Some(items) = message.pointer_mut(place).and_then(Value::as_array_mut) {
        items.push(value);
    }
}
