//! The things that a conversation is made of. Every `at` is the number of an event in the transcript.

use serde_json::Value;

use super::Unreadable;
use crate::Role;
use crate::transcript::{Bytes, Headers};

/// What a message is, by its envelope alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A method and an id.
    Request,
    /// A method and no id.
    Notification,
    /// A result or an error.
    Response,
    /// Not JSON.
    NotJson,
    /// Not UTF-8, though a lenient decoder could read it.
    NotUtf8,
    /// A request but for its null id.
    NullId,
    /// An empty array.
    EmptyBatch,
    /// Any other JSON.
    Invalid,
}

impl Form {
    /// The form of one JSON value.
    pub fn of(value: &Value) -> Self {
        let params_fit = value.get("params").is_none_or(Value::is_object);
        match (value.get("method"), value.get("id")) {
            _ if value.as_array().is_some_and(Vec::is_empty) => Self::EmptyBatch,
            _ if value["jsonrpc"] != "2.0" => Self::Invalid,
            (Some(Value::String(_)), None) if params_fit => Self::Notification,
            (Some(Value::String(_)), Some(Value::Null)) if params_fit => Self::NullId,
            (Some(Value::String(_)), Some(id)) if params_fit && is_id(id) => Self::Request,
            (None, _) if value.get("result").is_some() != value.get("error").is_some() => Self::Response,
            _ => Self::Invalid,
        }
    }

    /// Whether it is no message at all.
    pub fn is_malformed(self) -> bool {
        !matches!(self, Self::Request | Self::Notification | Self::Response)
    }
}

/// Whether a peer means `message` as a request, though it may not be a sound one.
pub fn is_request(message: &Value) -> bool {
    let asks = |method: &str| !method.is_empty() && !method.starts_with("notifications/");
    message.get("id").is_some() && message["method"].as_str().is_some_and(asks)
}

/// Whether `value` is an integer, however it is spelled.
pub(crate) fn is_integer(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

/// Whether `value` may be the id of a request.
pub(crate) fn is_id(value: &Value) -> bool {
    value.is_string() || is_integer(value)
}

/// Whether two ids or tokens are the same JSON value. 7 and 7.0 are.
pub fn same_id(a: &Value, b: &Value) -> bool {
    let exact = |value: &Value| value.as_f64().filter(|number| number.abs() < 9_007_199_254_740_992.0);
    a == b || exact(a).is_some_and(|number| exact(b) == Some(number))
}

/// Whether two ids would be the same after rounding, or a conversion between text and number.
pub(crate) fn similar_id(a: &Value, b: &Value) -> bool {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    number(a).is_some_and(|left| number(b) == Some(left))
}

/// A message that we sent, well-formed or not.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Call {
    /// Its place among our messages.
    pub index: usize,
    pub at: usize,
    pub client: u32,
    pub exchange: Option<usize>,
    /// The whole frame that held it.
    pub bytes: Bytes,
    pub pieces: usize,
    /// Null if it is not JSON.
    pub value: Value,
    pub form: Form,
    pub in_batch: bool,
    /// The messages that answer it.
    pub responses: Vec<usize>,
    /// How long we waited before we gave up on it.
    pub waited_ms: Option<u64>,
    /// The event by which we withdrew it.
    pub cancelled_at: Option<usize>,
    /// Whether it was sent among several others that were still open.
    pub crowded: bool,
    /// Copies of two members of `value`, which are looked at again for every later message.
    pub(super) method: String,
    pub(super) id: Value,
}

impl Call {
    /// Its method, or the empty string.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// Its id, or null.
    pub fn id(&self) -> &Value {
        &self.id
    }
}

/// A message from the peer: any JSON value that came where a message belongs.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Received {
    pub at: usize,
    pub client: u32,
    pub exchange: Option<usize>,
    pub value: Value,
    /// The message of ours that it answers.
    pub answers: Option<usize>,
}

macro_rules! envelope {
    ($type:ty) => {
        impl $type {
            /// Its parameters, or null.
            pub fn params(&self) -> &Value {
                &self.value["params"]
            }

            /// The `_meta` of its parameters, or null.
            pub fn meta(&self) -> &Value {
                &self.value["params"]["_meta"]
            }
        }
    };
}

envelope!(Call);
envelope!(Received);

impl Received {
    /// Its method, or the empty string.
    pub fn method(&self) -> &str {
        self.value["method"].as_str().unwrap_or_default()
    }

    /// Its id, or null.
    pub fn id(&self) -> &Value {
        &self.value["id"]
    }

    /// Whether it is meant as a response.
    pub fn is_response(&self) -> bool {
        self.method().is_empty() && (self.value.get("result").is_some() || self.value.get("error").is_some())
    }

    /// Whether it is meant as a request.
    pub fn is_request(&self) -> bool {
        is_request(&self.value)
    }

    /// Whether it is meant as a notification.
    pub(crate) fn is_notification(&self) -> bool {
        self.method().starts_with("notifications/") || (!self.method().is_empty() && self.value.get("id").is_none())
    }
}

/// A line, body or event from the peer that should hold messages.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Frame {
    pub at: usize,
    pub exchange: Option<usize>,
    pub bytes: Bytes,
    pub unreadable: Option<Unreadable>,
    pub repeated_key: Option<String>,
    pub is_batch: bool,
    /// Whether it was put together from several lines.
    pub spans_lines: bool,
}

/// An HTTP request and what came of it.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Exchange {
    pub at: usize,
    pub client: u32,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    /// The label of each credential that it carried.
    pub credentials: Headers,
    /// Our messages that it carried.
    pub calls: Vec<usize>,
    pub head: Option<Head>,
    /// The event of the response's body, if that was not empty and not a stream.
    pub body_at: Option<usize>,
    /// The events of its stream.
    pub events: Vec<usize>,
    /// The id of the last event that had one.
    pub last_event_id: Option<String>,
    /// How long the server asked us to wait before resuming.
    pub retry_ms: Option<u64>,
    /// When it was last sent, if we held it back or sent it again.
    pub delayed_until: Option<usize>,
    pub end: Option<End>,
}

impl Exchange {
    /// The path and query of the request.
    pub fn path(&self) -> &str {
        crate::transcript::path_of(&self.url)
    }

    /// The status of the response, once it has come.
    pub fn status(&self) -> Option<u16> {
        self.head.as_ref().map(|head| head.status)
    }

    /// The status, unless that only turns the request away or sends it where we do not follow.
    pub(crate) fn telling_status(&self) -> Option<u16> {
        self.status().filter(|status| self.excuse().is_none() && !(300..400).contains(status))
    }

    /// Whether the server ended its stream, so that nothing more can come on it.
    pub(crate) fn has_ended_stream(&self) -> bool {
        self.streams() && self.end.as_ref().is_some_and(|end| end.by == Role::Server)
    }

    /// Whether nothing was listening, so that the request reached no server.
    pub fn found_no_listener(&self) -> bool {
        let error = self.end.as_ref().and_then(|end| end.error.as_ref());
        error.is_some_and(|error| error.to_lowercase().contains("connection refused"))
    }

    /// Whether it was answered with an event stream.
    pub fn streams(&self) -> bool {
        self.head.as_ref().is_some_and(|head| head.status < 300 && head.headers.has_type(crate::wire::STREAM_TYPE))
    }
}

/// The head of an HTTP response.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Head {
    pub at: usize,
    pub status: u16,
    pub headers: Headers,
}

/// How an exchange ended.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct End {
    pub at: usize,
    pub by: Role,
    pub error: Option<String>,
}

/// What came of a message that we sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply<'a> {
    /// A response with this result.
    Result(&'a Value),
    /// A response with this error.
    Error(&'a Value),
    /// An HTTP status, and no response.
    Status(u16),
    /// Nothing, though we waited or the stream ended.
    Silence,
    /// The peer, or the connection to it, was gone.
    Down,
    /// Nothing that may be held against the peer: we did not wait, or it has an [`Excuse`](super::Excuse).
    Unknown,
}

impl<'a> Reply<'a> {
    /// The code of the error.
    pub fn code(self) -> Option<i64> {
        match self {
            Self::Error(error) => error["code"].as_f64().map(|code| code as i64),
            _ => None,
        }
    }

    /// The result.
    pub fn result(self) -> Option<&'a Value> {
        match self {
            Self::Result(result) => Some(result),
            _ => None,
        }
    }

    /// Whether a response came.
    pub fn is_response(self) -> bool {
        matches!(self, Self::Result(_) | Self::Error(_))
    }

    /// Whether the peer said no, with an error or an error status.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Error(_) | Self::Status(400..))
    }

    /// Whether it shows how a living peer took the message.
    pub(crate) fn is_telling(self) -> bool {
        !matches!(self, Self::Down | Self::Unknown)
    }
}
