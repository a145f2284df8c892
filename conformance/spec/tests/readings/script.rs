//! Writes a transcript by hand, and judges it.

use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::monitors::{Evidence, Finding, judge};
use mcpassay_spec::shapes::Shapes;
use mcpassay_spec::transcript::{Bytes, Endpoint, Event, EventKind, Headers};
use mcpassay_spec::wire::{
    ACCEPT_BOTH, JSON_TYPE, META_CAPABILITIES, META_CLIENT, META_VERSION, METHOD_HEADER, STREAM_TYPE, VERSION_HEADER,
};
use mcpassay_spec::{PeerInfo, Revision, Role, Transport, catalogue};
use serde_json::{Value, json};

pub struct Script {
    pub peer: PeerInfo,
    /// The time of the events that follow.
    pub ms: u64,
    /// Whose events those are.
    pub client: u32,
    pub conversation: Conversation,
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    let mut message = notification(method, params);
    message["id"] = id.into();
    message
}

pub fn notification(method: &str, params: Value) -> Value {
    let mut message = json!({"jsonrpc": "2.0", "method": method});
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn error(id: impl Into<Value>, code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": "No."}})
}

pub fn discovery(id: u64) -> Value {
    request(
        id,
        "server/discover",
        json!({"_meta": {META_VERSION: "2026-07-28", META_CAPABILITIES: {}, META_CLIENT: {"name": "a", "version": "1"}}}),
    )
}

fn labelled() -> Headers {
    headers(&[("Content-Type", JSON_TYPE)])
}

pub fn headers(pairs: &[(&str, &str)]) -> Headers {
    Headers(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect())
}

/// A request of 2026-07-28.
pub fn modern(id: u64, method: &str, mut params: Value) -> Value {
    params["_meta"] = discovery(id)["params"]["_meta"].take();
    request(id, method, params)
}

fn bytes(value: &Value) -> Bytes {
    if value.is_null() { Bytes::default() } else { value.to_string().into_bytes().into() }
}

impl Script {
    /// A conversation with a server that has tools, on which nothing has been said.
    pub fn with_server(revision: Revision, transport: Transport) -> Self {
        let mut peer = PeerInfo::new(Role::Server, revision, transport);
        (peer.spoken, peer.capabilities) = (vec![revision], json!({"tools": {}}));
        Self { peer, ms: 0, client: 0, conversation: Conversation::new(Role::Client, transport) }
    }

    /// The same, with the handshake over if the revision has one.
    pub fn opened(revision: Revision, transport: Transport) -> Self {
        let mut script = Self::with_server(revision, transport);
        if !script.peer.stateless() {
            script.initialize();
            script.ask(&notification("notifications/initialized", Value::Null), &Value::Null);
        }
        script
    }

    pub fn initialize(&mut self) {
        let (version, info) = (self.peer.revision.name(), json!({"name": "a", "version": "1"}));
        let asked = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": info});
        let given = json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info});
        self.ask(&request(100, "initialize", asked), &result(100, given));
    }

    /// A call of a tool that succeeds, without which a refusal of another shows nothing.
    pub fn control(&mut self, id: u64) {
        self.ask(&request(id, "tools/call", json!({"name": "a"})), &result(id, json!({"content": []})));
    }

    /// A conversation with a client, on which nothing has been said.
    pub fn with_client(revision: Revision, transport: Transport) -> Self {
        let peer = PeerInfo::new(Role::Client, revision, transport);
        Self { peer, ms: 0, client: 0, conversation: Conversation::new(Role::Server, transport) }
    }

    /// A ping, or its like in this revision, that is answered.
    pub fn healthy(&mut self, id: u64) {
        let check = if self.peer.stateless() { discovery(id) } else { request(id, "ping", Value::Null) };
        self.ask(&check, &result(id, json!({})));
    }

    /// Stops waiting for the latest message that has this id.
    pub fn give_up(&mut self, id: u64, waited_ms: u64) {
        let call = self.conversation.calls.iter().rposition(|call| *call.id() == id);
        self.push(EventKind::GaveUp { call, waited_ms });
    }

    pub fn get(&mut self, changed: &[(&str, &str)]) -> usize {
        self.bodiless("GET", changed)
    }

    pub fn bodiless(&mut self, method: &str, changed: &[(&str, &str)]) -> usize {
        let (exchange, headers) = (self.conversation.exchanges.len(), headers(changed));
        self.push(EventKind::Request {
            exchange,
            method: method.into(),
            url: String::new(),
            credentials: Default::default(),
            headers,
            bytes: Bytes::default(),
            pieces: 1,
        });
        exchange
    }

    /// Answers with a stream of one event, and ends it.
    pub fn stream(&mut self, exchange: usize, id: Option<&str>, message: &Value) {
        self.push(EventKind::Status { exchange, status: 200, headers: headers(&[("Content-Type", STREAM_TYPE)]) });
        self.push(EventKind::Sse {
            exchange,
            name: None,
            id: id.map(Into::into),
            retry_ms: None,
            bytes: bytes(message),
        });
        self.push(EventKind::End { exchange, by: Role::Server, error: None });
    }

    pub fn refuse(&mut self, exchange: usize, status: u16, with: &[(&str, &str)]) {
        self.push(EventKind::Status { exchange, status, headers: headers(with) });
        self.push(EventKind::End { exchange, by: Role::Server, error: None });
    }

    /// A request gives its path as the header `:path`, as a stored one of format 1 does.
    pub fn push(&mut self, kind: EventKind) {
        self.conversation.push(Event { ms: self.ms, endpoint: Endpoint::MCP, client: self.client, kind }.migrated());
    }

    pub fn line(&mut self, from: Role, message: &Value) {
        self.push(EventKind::Line { from, bytes: bytes(message), pieces: 1 });
    }

    /// An ordinary exchange on either transport. A null `answer` is none.
    pub fn ask(&mut self, message: &Value, answer: &Value) {
        if self.peer.transport != Transport::Stdio {
            return self.post(&[], message, if answer.is_null() { 202 } else { 200 }, answer);
        }
        self.line(Role::Client, message);
        if !answer.is_null() {
            self.line(Role::Server, answer);
        }
    }

    /// A POST whose usual headers are replaced by `changed`.
    pub fn post(&mut self, changed: &[(&str, &str)], message: &Value, status: u16, answer: &Value) {
        let exchange = self.send(changed, message);
        self.answer(exchange, status, answer);
    }

    /// Starts a POST, and gives its number. An empty header is left out.
    pub fn send(&mut self, changed: &[(&str, &str)], message: &Value) -> usize {
        let mut headers = labelled();
        let method = message["method"].as_str().unwrap_or_default();
        let usual = [("Accept", ACCEPT_BOTH), (VERSION_HEADER, self.peer.revision.name()), (METHOD_HEADER, method)];
        usual
            .iter()
            .chain(changed)
            .for_each(|(name, value)| headers.set(name, Some(*value).filter(|value| !value.is_empty())));

        let exchange = self.conversation.exchanges.len();
        self.push(EventKind::Request {
            exchange,
            method: "POST".into(),
            url: String::new(),
            credentials: Default::default(),
            headers,
            bytes: bytes(message),
            pieces: 1,
        });
        exchange
    }

    pub fn answer(&mut self, exchange: usize, status: u16, answer: &Value) {
        self.push(EventKind::Status { exchange, status, headers: labelled() });
        self.push(EventKind::Body { exchange, bytes: bytes(answer) });
        self.push(EventKind::End { exchange, by: Role::Server, error: None });
    }

    pub fn evidence(&self, requirement: &str) -> Option<Evidence> {
        assert!(catalogue::find(requirement).is_some(), "there is no rule {requirement}");
        judge(&self.peer, &self.conversation, &Shapes::Table).evidence.remove(requirement)
    }

    pub fn finding(&self, requirement: &str) -> Option<Finding> {
        self.evidence(requirement).map(|evidence| evidence.finding)
    }
}
