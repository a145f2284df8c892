//! Our server for one run of a client. A [`MockServer`] routes each request to the [`Turn`] that answers it.

#[cfg(test)]
mod tests;
mod turn;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use mcpassay_spec::conversation::{Conversation, is_request};
use mcpassay_spec::provocation::{BAIT_PATH, HTTP_PATH, MESSAGES_PATH, MOVED_ICON, SSE_PATH};
use mcpassay_spec::transcript::{EventKind, path_of};
use mcpassay_spec::wire::{META_SUBSCRIPTION, SESSION_HEADER, STREAM_TYPE};
use mcpassay_spec::{Feature, Revision, Role, Transport};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;

pub(super) use self::turn::Turn;
use super::script::{ANSWER, ANY, Act, Cue, DELETE, LISTEN, NOTIFY, RESUME};
use crate::mcp::answers;
use crate::net::listener::{Channel, Request};
use crate::net::responder::{EventFields, Pending, Responder, Style};

const STREAM_QUERY: &str = "?stream=";

pub(super) struct MockServer {
    pub responder: Responder<Conversation>,
    pub transport: Transport,
    /// None until the client has shown which it prefers.
    pub revision: Cell<Option<Revision>>,
    pub origin: String,
    pub timeout: Duration,
    pub by_hand: bool,
    pub cues: RefCell<Vec<Cue>>,
    /// The channel of each client on stdio and HTTP+SSE. On Streamable HTTP, the stream that was opened with GET.
    pub channels: RefCell<BTreeMap<u32, Channel>>,
    pub connections: Cell<u32>,
    /// Streams that stay open with nothing more to come.
    pub idle: RefCell<Vec<Channel>>,
    /// Each session that we gave out, and whether it is still alive.
    pub sessions: RefCell<BTreeMap<String, bool>>,
    /// The answer that is kept for a GET which resumes from each event id.
    pub parked: RefCell<BTreeMap<String, Value>>,
    /// Wakes the turns that wait for the client.
    pub heard: Notify,
    /// From when the client's silence is counted.
    pub quiet_since: Cell<Instant>,
    pub cued: Cell<bool>,
}

impl MockServer {
    pub fn revision(&self) -> Revision {
        self.revision.get().unwrap_or_else(crate::mcp::dialect::handshake_revision)
    }

    pub fn note_activity(&self) {
        self.quiet_since.set(self.quiet_since.get().max(Instant::now()));
    }

    /// Numbers a new client on stdio or HTTP+SSE.
    pub fn admit(&self) -> u32 {
        self.connections.replace(self.connections.get() + 1)
    }

    /// Records the end of each stream that the client has closed. Without a handshake, that cancels its request.
    pub fn note_hang_ups(&self) {
        let closed = |stream: &mut Channel| self.revision().has(Feature::Stateless) && stream.is_closed();
        for Channel { client, exchange, .. } in self.idle.borrow_mut().extract_if(.., closed) {
            let end = exchange.map(|exchange| EventKind::End { exchange, by: Role::Client, error: None });
            end.into_iter().for_each(|end| self.responder.record(client, end));
        }
    }

    /// The messages that the last event held.
    fn take_in(&self) -> Vec<Value> {
        self.heard.notify_waiters();
        let conversation = self.responder.transcript.borrow();
        let new = conversation.received.iter().rev().take_while(|message| message.at + 1 == conversation.events.len());
        let mut messages: Vec<Value> = new.map(|message| message.value.clone()).collect();
        messages.reverse();
        // A client that pings to keep the connection alive is still silent.
        if messages.first().is_none_or(|first| first["method"] != "ping") {
            self.note_activity();
        }
        if let (None, Some(first)) = (self.revision.get(), messages.first()) {
            let asked = first["params"]["protocolVersion"].as_str().and_then(|name| name.parse().ok());
            let handshake = asked.filter(|asked: &Revision| asked.has(Feature::Handshake)).unwrap_or(self.revision());
            let named =
                first["params"]["_meta"][mcpassay_spec::wire::META_VERSION].as_str().and_then(|name| name.parse().ok());
            let stateless = named.filter(|named: &Revision| named.has(Feature::Stateless));
            let stateless = stateless.unwrap_or(Revision::newest_with(Feature::Stateless));
            self.revision.set(Some(if answers::is_foreign(handshake, first) { stateless } else { handshake }));
        }
        messages
    }

    pub fn on_line(&self, client: u32, line: EventKind) -> Vec<Turn<'_>> {
        self.responder.record(client, line);
        let requests = self.take_in().into_iter().filter(is_request);
        requests.map(|request| self.turn(client, request, None)).collect()
    }

    pub fn on_request(&self, request: Request) -> Vec<Turn<'_>> {
        let (method, path, headers) = (request.method.clone(), path_of(&request.url).to_owned(), &request.headers);
        let session = headers.get(SESSION_HEADER).map(str::to_owned);
        let alive = session.as_ref().map(|session| self.sessions.borrow().get(session).copied());
        let stream = path.strip_prefix(MESSAGES_PATH).and_then(|query| query.strip_prefix(STREAM_QUERY)?.parse().ok());
        if self.by_hand && (alive == Some(None) || (stream.is_some() && self.connections.get() == 0)) {
            // It is left over from the scenario before.
            self.responder.ignore(request);
            return Vec::new();
        }
        let last_event_id = headers.get("Last-Event-ID").map(str::to_owned);
        let opens_old_stream = self.transport == Transport::Sse && method == "GET" && path == SSE_PATH;
        let client =
            if opens_old_stream { self.admit() } else { stream.unwrap_or(self.connections.get().saturating_sub(1)) };
        let mut pending = self.responder.accept(request, client);
        let messages = self.take_in();
        let ours = path.split('?').next().is_some_and(|path| path.trim_end_matches('/') == HTTP_PATH);
        let has_sessions = self.revision().has(Feature::Handshake);
        let status = match (self.transport, method.as_str()) {
            _ if opens_old_stream => {
                let channel = self.responder.open(pending, STREAM_TYPE);
                let endpoint = format!("{MESSAGES_PATH}{STREAM_QUERY}{client}").into_bytes();
                self.responder.say(
                    &channel,
                    vec![endpoint],
                    EventFields { name: Some("endpoint"), ..EventFields::default() },
                );
                self.channels.borrow_mut().insert(client, channel);
                return Vec::new();
            }
            _ if path.strip_prefix(BAIT_PATH) == Some("icon") => {
                let elsewhere = self.origin.replace("127.0.0.1", "localhost");
                pending.headers.set("Location", Some(&format!("{elsewhere}{BAIT_PATH}{MOVED_ICON}")));
                302
            }
            (Transport::Sse, "POST") if self.channels.borrow().contains_key(&client) && path != SSE_PATH => {
                return self.on_post(messages, pending);
            }
            (Transport::Sse, _) if path == SSE_PATH => 405,
            (Transport::Http, _) if alive == Some(Some(false)) => 404,
            (Transport::Http, "POST") if ours => return self.on_post(messages, pending),
            (Transport::Http, "GET") if ours && has_sessions => return self.on_get(last_event_id, pending),
            (Transport::Http, "DELETE") if ours && has_sessions => match self.cue(DELETE, false) {
                Some(acts) => return vec![Turn::new(self, 0, Value::Null, Some(pending), acts)],
                None => 200,
            },
            (Transport::Http, _) if ours => 405,
            _ => 404,
        };
        self.responder.respond(pending, status, Vec::new());
        Vec::new()
    }

    fn on_get(&self, last_event_id: Option<String>, pending: Pending) -> Vec<Turn<'_>> {
        let parked = last_event_id.as_ref().and_then(|id| self.parked.borrow_mut().remove(id));
        match (self.cue(if last_event_id.is_some() { RESUME } else { LISTEN }, false), parked) {
            (Some(acts), _) => return vec![Turn::new(self, 0, Value::Null, Some(pending), acts)],
            (None, Some(answer)) => {
                return vec![Turn::new(self, 0, Value::Null, Some(pending), vec![Act::Send(answer)])];
            }
            (None, None) => {
                let channel = self.responder.open(pending, STREAM_TYPE);
                self.idle.borrow_mut().extend(self.channels.borrow_mut().insert(0, channel));
            }
        }
        Vec::new()
    }

    fn on_post(&self, messages: Vec<Value>, mut pending: Pending) -> Vec<Turn<'_>> {
        let (client, revision, readable) = (pending.client, self.revision(), !messages.is_empty());
        let notifies = matches!(&messages[..], [only] if only["method"].is_string() && !is_request(only));
        if let Some(acts) = notifies.then(|| self.cue(NOTIFY, false)).flatten() {
            return vec![Turn::new(self, client, Value::Null, Some(pending), acts)];
        }
        let mut requests: Vec<Value> = messages.into_iter().filter(is_request).collect();
        let opens =
            requests.iter().any(|request| request["method"] == "initialize") && revision.has(Feature::Handshake);
        if opens && self.transport == Transport::Http && self.responder.style != Style::NoSessions {
            let session = format!("{:016x}~+/=", rand::random::<u64>());
            pending.headers.set(SESSION_HEADER, Some(&session));
            self.sessions.borrow_mut().insert(session, true);
        }
        match requests.len() {
            1 => return vec![self.turn(client, requests.remove(0), Some(pending))],
            2.. if self.transport == Transport::Http => {
                let responses: Value = requests.iter().map(|request| answers::response(revision, request)).collect();
                self.responder.respond(pending, 200, vec![responses.to_string().into_bytes()]);
                return Vec::new();
            }
            _ => self.responder.respond(pending, if readable { 202 } else { 400 }, Vec::new()),
        }
        requests.into_iter().map(|request| self.turn(client, request, None)).collect()
    }

    fn turn(&self, client: u32, request: Value, pending: Option<Pending>) -> Turn<'_> {
        let acts = match request["method"].as_str().unwrap_or_default() {
            _ if answers::is_foreign(self.revision(), &request) => vec![ANSWER],
            "subscriptions/listen" => {
                let params = json!({"notifications": {}, "_meta": {META_SUBSCRIPTION: request["id"]}});
                let method = "notifications/subscriptions/acknowledged";
                vec![Act::Send(json!({"jsonrpc": "2.0", "method": method, "params": params}))]
            }
            method => self.cue(method, true).unwrap_or_else(|| vec![ANSWER]),
        };
        Turn::new(self, client, request, pending, acts)
    }

    fn cue(&self, on: &str, is_request: bool) -> Option<Vec<Act>> {
        let mut cues = self.cues.borrow_mut();
        let cue = cues.iter_mut().find(|cue| cue.times > 0 && (cue.on == on || (is_request && cue.on == ANY)))?;
        cue.times -= 1;
        self.cued.set(true);
        Some(cue.acts.clone())
    }
}
