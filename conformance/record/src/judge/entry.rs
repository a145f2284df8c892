//! An event of a recording, with what is needed to find its session and its place there.

use std::rc::Rc;

use mcpassay_spec::Role;
use mcpassay_spec::conversation::{self, Form, is_request, is_stateless};
use mcpassay_spec::transcript::{Bytes, Event, EventKind, Headers};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::names::{Kind, Name, Names};

#[derive(Clone)]
pub struct Entry {
    pub event: Event,
    /// Its line in the file.
    pub line: u64,
    pub is_redacted: bool,
    /// The JSON that it holds, or null.
    json: Rc<Value>,
    /// Whether it is JSON that our parser does not take.
    pub is_beyond_reading: bool,
    pub names: Names,
    /// Whether it asks for the next page or round, and the one before is not in its window.
    pub continues_elsewhere: bool,
    /// Whether it has the progress token of a request that was cancelled, and may still be running.
    pub has_cancelled_token: bool,
}

fn payload(kind: &EventKind) -> Option<(Role, &Bytes)> {
    match kind {
        EventKind::Line { from, bytes, .. } => Some((*from, bytes)),
        EventKind::Request { bytes, .. } => Some((Role::Client, bytes)),
        EventKind::Body { bytes, .. } | EventKind::Sse { bytes, .. } => Some((Role::Server, bytes)),
        _ => None,
    }
}

impl Entry {
    pub fn new(event: Event, line: u64, is_redacted: bool) -> Self {
        let text = payload(&event.kind).map(|(_, bytes)| bytes.text()).unwrap_or_default();
        let json = conversation::read(text.as_bytes());
        let is_beyond_reading = json.is_none() && serde_json::from_str::<IgnoredAny>(&text).is_ok();
        let (json, mut names) = (Rc::new(json.unwrap_or_default()), Names::default());
        let mut entry = Self {
            event,
            line,
            is_redacted,
            json,
            is_beyond_reading,
            names: Names::default(),
            continues_elsewhere: false,
            has_cancelled_token: false,
        };
        entry.messages().iter().for_each(|message| names.add(entry.from(), message));
        if let EventKind::Sse { id: Some(id), .. } = &entry.event.kind {
            names.given.extend(Name::new(Kind::EventId, &id.as_str().into()));
        }
        entry.names = names;
        entry
    }

    pub fn from(&self) -> Role {
        payload(&self.event.kind).map_or(Role::Server, |(from, _)| from)
    }

    pub fn bytes(&self) -> &[u8] {
        payload(&self.event.kind).map_or(&[], |(_, bytes)| bytes)
    }

    pub fn messages(&self) -> &[Value] {
        match &*self.json {
            Value::Array(batch) => batch,
            object @ Value::Object(_) => std::slice::from_ref(object),
            _ => &[],
        }
    }

    /// Its first message, or null.
    pub fn message(&self) -> &Value {
        self.messages().first().unwrap_or(&Value::Null)
    }

    pub fn method(&self) -> &str {
        self.message()["method"].as_str().unwrap_or_default()
    }

    pub fn is_request_from(&self, role: Role) -> bool {
        self.from() == role && self.messages().iter().any(is_request)
    }

    /// Whether it is a client's request of the revisions that have no handshake.
    pub fn is_stateless(&self) -> bool {
        self.is_request_from(Role::Client) && self.method() != "initialize" && is_stateless(self.message())
    }

    /// Whether it may be meant as a message and is none, so that a lenient peer reads more in it than the monitors do.
    pub fn is_garbled(&self) -> bool {
        match self.messages() {
            [] => self.bytes().contains(&b'{'),
            messages => messages.iter().any(|it| Form::of(it).is_malformed() && it.get("id").is_some()),
        }
    }

    pub fn request_headers(&self) -> Option<&Headers> {
        if let EventKind::Request { headers, .. } = &self.event.kind { Some(headers) } else { None }
    }

    pub fn exchange(&self) -> Option<usize> {
        match self.event.kind {
            EventKind::Request { exchange, .. }
            | EventKind::Status { exchange, .. }
            | EventKind::Body { exchange, .. }
            | EventKind::Sse { exchange, .. }
            | EventKind::End { exchange, .. } => Some(exchange),
            _ => None,
        }
    }

    /// Whether it is the event that tells a client of HTTP+SSE where to post.
    pub fn is_endpoint(&self) -> bool {
        matches!(&self.event.kind, EventKind::Sse { name: Some(name), .. } if name == "endpoint")
    }
}
