//! Parses bytes into JSON-RPC messages, or says why they are none.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcpassay_peer::wire::json;
use mcpassay_peer::wire::names::{CAPABILITIES_KEY, VERSION_KEY};
use serde_json::Value;
use serde_json::value::RawValue;

use super::faults::active::Faults;
use super::refusal::{Cause, Refusal};

/// The name of our one entry in `inputRequests`.
pub const QUESTION: &str = "question";

#[derive(Clone, Debug)]
pub struct Id {
    pub value: Value,
    /// How the client wrote an integer that 64 bits cannot hold, so that it goes back unrounded.
    pub spelling: Option<Box<RawValue>>,
}

impl Id {
    fn read(value: Value, message: &str) -> Self {
        let members = || serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(message).ok();
        let spelling = value.is_f64().then(|| members()?.remove("id")).flatten();
        Self { value, spelling }
    }

    /// Tells ids apart: `1` and `"1"` are two.
    pub fn key(&self) -> String {
        self.spelling.as_ref().map_or_else(|| self.value.to_string(), ToString::to_string)
    }
}

/// Whether `value` may be an id or a progress token.
pub fn is_string_or_integer(value: &Value) -> bool {
    value.is_string() || value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

#[derive(Debug)]
pub struct Request {
    pub id: Id,
    pub method: String,
    /// Null when the request has none.
    pub params: Value,
}

impl Request {
    pub fn meta(&self, key: &str) -> &Value {
        &self.params["_meta"][key]
    }

    /// Whether the request brings the context that a handshake gives on the older revisions.
    pub fn has_modern_meta(&self) -> bool {
        [VERSION_KEY, CAPABILITIES_KEY].iter().any(|key| self.params["_meta"].get(key).is_some())
    }

    /// The string parameter at a JSON pointer.
    pub fn text(&self, pointer: &str) -> Result<&str, Refusal> {
        self.params.pointer(pointer).and_then(Value::as_str).ok_or_else(|| Cause::BadParams.about(&pointer[1..]))
    }

    /// The object parameter `name`, or null if it was left out.
    pub fn optional_object(&self, name: &str) -> Result<&Value, Refusal> {
        match self.params.get(name) {
            Some(value) if !value.is_object() => Err(Cause::BadParams.about(name)),
            _ => Ok(&self.params[name]),
        }
    }
}

#[derive(Debug)]
pub enum Message {
    Request(Arc<Request>),
    Notification { method: String, params: Value },
    Response(Value),
    Invalid { id: Option<Id>, cause: Cause },
}

/// What one line or one POST holds.
#[derive(Debug)]
pub enum Input {
    Single(Message),
    Batch(Vec<Message>),
}

impl Input {
    pub fn invalid(cause: Cause) -> Self {
        Self::Single(Message::Invalid { id: None, cause })
    }

    pub fn parse(bytes: &[u8], faults: &Faults) -> Self {
        let bytes = faults.garble(bytes);
        let Ok(text) = str::from_utf8(&bytes) else { return Self::invalid(Cause::NotUtf8) };
        if !text.trim_start().starts_with('[') {
            return Self::Single(Message::parse(text, faults));
        }
        match serde_json::from_str::<Vec<&RawValue>>(text) {
            Ok(members) if members.is_empty() => Self::invalid(Cause::EmptyBatch),
            Ok(members) => Self::Batch(members.iter().map(|member| Message::parse(member.get(), faults)).collect()),
            Err(_) => Self::invalid(Cause::NotJson),
        }
    }

    /// The request, if that is all there is.
    pub fn request(&self) -> Option<&Arc<Request>> {
        match self {
            Self::Single(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    /// The id that a refusal of the whole input carries.
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Single(Message::Invalid { id, .. }) => id.clone(),
            _ => self.request().map(|request| request.id.clone()),
        }
    }

    /// Whether anything in it calls for a response.
    pub fn expects_answer(&self) -> bool {
        let expects = |message: &Message| matches!(message, Message::Request(_) | Message::Invalid { .. });
        match self {
            Self::Single(message) => expects(message),
            Self::Batch(messages) => messages.iter().any(expects),
        }
    }
}

impl Message {
    fn parse(text: &str, faults: &Faults) -> Self {
        let Ok(mut value) = json::read(text) else {
            return Self::Invalid { id: None, cause: Cause::NotJson };
        };
        if value.is_object() {
            faults.misread(text, &mut value);
        }
        let unwanted = faults.refuses(text, &value);
        let Some(members) = value.as_object_mut() else { return Self::Invalid { id: None, cause: Cause::NotAnObject } };
        // Even a malformed response gets no answer, or two peers could trade errors for ever.
        if !members.contains_key("method") && (members.contains_key("result") || members.contains_key("error")) {
            return Self::Response(value);
        }
        let id = members.remove("id").map(|id| Id::read(id, text));
        if id.as_ref().is_some_and(|id| !is_string_or_integer(&id.value)) && !faults.overlooks(Cause::BadId) {
            return Self::Invalid { id: None, cause: Cause::BadId };
        }
        if members.get("jsonrpc").is_none_or(|version| version != "2.0") && !faults.overlooks(Cause::BadJsonrpc) {
            return Self::Invalid { id, cause: Cause::BadJsonrpc };
        }
        let Some(Value::String(method)) = members.remove("method") else {
            return Self::Invalid { id, cause: Cause::BadMethod };
        };
        match (id, members.remove("params")) {
            (None, params) => Self::Notification { method, params: params.unwrap_or_default() },
            (id, Some(params)) if !params.is_object() && !faults.overlooks(Cause::ParamsNotObject) => {
                Self::Invalid { id, cause: Cause::ParamsNotObject }
            }
            (id, _) if unwanted => Self::Invalid { id, cause: Cause::Unwanted },
            (Some(id), params) => Self::Request(Arc::new(Request { id, method, params: params.unwrap_or_default() })),
        }
    }
}
