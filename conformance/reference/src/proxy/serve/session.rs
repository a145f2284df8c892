//! One client and its own connection to the server: what each awaits, and which way a message goes back.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use hyper::StatusCode;
use mcpassay_attest::{Bytes, Kind, Moment, Reason, Server, Ticket, json};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::proxy::flow::{Budget, Credit, Text};
use crate::proxy::rpc::{self, Key};
use crate::proxy::upstream::Link;
use crate::proxy::{excerpt, note};
use crate::wire;

/// How many bytes of unanswered requests are kept, for AT-607.
const MAX_KEPT: usize = 64 << 20;
/// How many of the server's messages wait for a channel or a stream, and how long each may be.
const MAX_WAITING: usize = 64;
const MAX_WAITING_BYTES: usize = 64 << 10;
/// A client receives on its newest channels only.
const MAX_CHANNELS: usize = 8;
/// Every hello must be answered (AT-405).
const HELLO_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a server that is known to be running has for `server/discover`.
const SILENCE: Duration = Duration::from_secs(5);

/// Tells a server of the handshake era that ignores `server/discover` from a newer one that is slow to start.
#[derive(Clone, Copy, PartialEq)]
enum Pulse {
    Unknown,
    /// By a ping with this id.
    Asked(Key),
    Felt(Instant),
}

/// A message to the client, with what HTTP needs to know of it. An empty one stands for a response without a body.
pub struct Frame {
    pub text: Text,
    /// Set on the last frame of an exchange.
    pub status: Option<StatusCode>,
    pub session: Option<String>,
}

pub type Reply = UnboundedSender<Frame>;

impl Frame {
    pub fn last(status: StatusCode, message: Option<&Value>, credit: Credit) -> Self {
        Self {
            text: Text { bytes: message.map(rpc::encode).unwrap_or_default(), credit },
            status: Some(status),
            session: None,
        }
    }
}

impl From<Frame> for Text {
    fn from(frame: Frame) -> Self {
        frame.text
    }
}

/// A request that awaits its answer.
pub struct Pending {
    key: Key,
    request: Value,
    size: usize,
    progress: Option<Key>,
    ticket: Ticket,
    reply: Reply,
    since: Instant,
}

impl Pending {
    pub fn new(request: &Value, size: usize, ticket: Ticket, reply: Reply) -> Self {
        let (key, progress) = (rpc::key(&request["id"]), rpc::progress_token(request));
        Self { key, request: request.clone(), size, progress, ticket, reply, since: Instant::now() }
    }

    pub fn fail(self, server: &mut Server, code: i32, why: &str, credit: Credit) {
        let error = rpc::error(&self.request["id"], code, why);
        self.answer(server, error, None, credit);
    }

    /// Says whether the answer was a result, and has gone.
    fn answer(self, server: &mut Server, response: Value, session: Option<&str>, credit: Credit) -> bool {
        let (mut succeeded, status) = (response.get("result").is_some(), self.status(&response));
        let sealed = server.answer(response, &self.request, self.ticket, Moment::system()).or_else(|reason| {
            succeeded = false;
            server.send(rpc::refusal(&self.request["id"], reason), self.ticket, Moment::system())
        });
        let mut frame = match sealed {
            Ok(sealed) => Frame::last(status, Some(&sealed), credit),
            Err(reason) => {
                Frame::last(StatusCode::BAD_REQUEST, Some(&rpc::refusal(&self.request["id"], reason)), credit)
            }
        };
        frame.session =
            session.filter(|_| succeeded && rpc::method(&self.request) == rpc::INITIALIZE).map(str::to_owned);
        let _ = self.reply.send(frame);
        succeeded
    }

    fn is_modern(&self) -> bool {
        rpc::version(&self.request).is_some()
    }

    fn status(&self, response: &Value) -> StatusCode {
        match response["error"]["code"].as_i64().and_then(|code| i32::try_from(code).ok()) {
            _ if !self.is_modern() => StatusCode::OK,
            Some(rpc::HEADER_MISMATCH | rpc::MISSING_CAPABILITY | rpc::UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
            Some(rpc::INVALID_PARAMS) if !rpc::meta(&self.request, rpc::CAPABILITIES_KEY).is_object() => {
                StatusCode::BAD_REQUEST
            }
            Some(rpc::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }
}

pub struct Session {
    /// Its `Mcp-Session-Id`.
    pub name: String,
    /// The key that signed the hello that began it.
    pub client_key: Option<Bytes<32>>,
    /// What that hello called the client's process.
    pub instance: Option<Key>,
    pub link: Link,
    pub budget: Budget,
    /// Whether the client has shown that it holds a channel's keys. Anyone can send a hello.
    pub proven: bool,
    pub last_used: Instant,
    /// Standard output, or the stream that a GET opened.
    pub stream: Option<Reply>,
    channels: VecDeque<Ticket>,
    /// The way for what the server says unasked.
    current: Option<Ticket>,
    pending: VecDeque<Pending>,
    pulse: Pulse,
    kept: usize,
    waiting: VecDeque<Value>,
}

impl Session {
    pub fn new(link: Link, client_key: Option<Bytes<32>>) -> Self {
        Self {
            name: rpc::fresh_id(),
            client_key,
            instance: None,
            link,
            budget: Budget::new(),
            proven: false,
            last_used: Instant::now(),
            stream: None,
            channels: VecDeque::new(),
            current: None,
            pending: VecDeque::new(),
            pulse: Pulse::Unknown,
            kept: 0,
            waiting: VecDeque::new(),
        }
    }

    pub fn has_channel(&self, ticket: Ticket) -> bool {
        self.channels.iter().any(|own| own.channel() == ticket.channel())
    }

    /// Whether it has neither a channel nor a hello that could open one.
    pub fn is_void(&self) -> bool {
        self.channels.is_empty() && self.pending.is_empty()
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty() || self.stream.as_ref().is_some_and(|stream| !stream.is_closed())
    }

    /// Takes note of a message that was not a hello. An unsigned one never draws the server's messages off a channel.
    pub fn heard(&mut self, ticket: Ticket) {
        let newer = self.current.is_none_or(|current| current.channel() <= ticket.channel());
        if newer || (!self.proven && ticket.channel().is_some()) {
            self.current = Some(ticket);
        }
        self.proven |= ticket.channel().is_some();
        self.last_used = Instant::now();
    }

    /// Passes a request on, unless too many await their answers.
    pub fn request(&mut self, server: &mut Server, pending: Pending, message: Value, credit: Credit) {
        if self.pending.len() == rpc::MAX_IN_FLIGHT || self.kept + pending.size > MAX_KEPT {
            return pending.fail(server, rpc::INTERNAL_ERROR, rpc::TOO_MANY, credit);
        }
        self.kept += pending.size;
        self.pending.push_back(pending);
        self.link.send(message, credit);
    }

    /// Passes on a notification or a response.
    pub fn pass(&mut self, message: Value, credit: Credit) {
        if rpc::method(&message) == rpc::CANCELLED {
            let key = rpc::key(&message["params"]["requestId"]);
            self.take(|pending| pending.key == key && !pending.ticket.is_hello());
        }
        self.link.send(message, credit);
    }

    /// Takes one text from the server.
    pub fn receive(&mut self, server: &mut Server, text: Text) {
        if text.was_too_long() {
            note(rpc::TOO_LONG);
            // A hello has a deadline of its own, and a subscription awaits no answer.
            let may_be_lost =
                |pending: &Pending| !pending.ticket.is_hello() && rpc::method(&pending.request) != rpc::LISTEN;
            while let Some(pending) = self.take(may_be_lost) {
                pending.fail(server, rpc::INTERNAL_ERROR, rpc::TOO_LONG, text.credit.clone());
            }
            return;
        }
        let Text { bytes, credit } = text;
        let (value, exact) = match json::parse(&bytes) {
            Ok(value) => (value, true),
            Err(_) => (wire::json::read(&bytes).unwrap_or_default(), false),
        };
        let messages = match value {
            Value::Array(batch) => batch,
            message => vec![message],
        };
        for message in messages {
            match Kind::of(&message).and_then(|kind| if exact { Ok(kind) } else { Err(Reason::MalformedJson) }) {
                Ok(kind) if kind.is_response() && !message["id"].is_null() => {
                    self.answer(server, message, credit.clone())
                }
                Ok(_) => self.announce(server, message, bytes.len(), credit.clone()),
                Err(reason) => self.withhold(server, &message, reason, credit.clone()),
            }
        }
    }

    /// Whoever waits for a message that cannot be protected is told so.
    fn withhold(&mut self, server: &mut Server, message: &Value, reason: Reason, credit: Credit) {
        note(format!("a line from the server was not passed on: {} ({reason})", reason.meaning()));
        match message.get("id") {
            Some(id) if message.get("method").is_some() => self.link.send(rpc::refusal(id, reason), credit),
            Some(id) => self.answer(server, rpc::refusal(id, reason), credit),
            None => {}
        }
    }

    pub fn answer(&mut self, server: &mut Server, response: Value, credit: Credit) {
        let key = rpc::key(&response["id"]);
        if self.pulse == Pulse::Asked(key) {
            self.pulse = Pulse::Felt(Instant::now());
        }
        let Some(pending) = self.take(|pending| pending.key == key) else { return };
        let ticket = pending.ticket;
        if !(pending.answer(server, response, Some(&self.name), credit) && ticket.is_hello()) {
            return;
        }
        if !self.proven {
            self.current = Some(ticket);
        }
        self.channels.push_back(ticket);
        if self.channels.len() > MAX_CHANNELS {
            let spare = |own: &Ticket| own.channel() != self.current.and_then(|current| current.channel());
            let oldest = self.channels.iter().position(spare).and_then(|index| self.channels.remove(index));
            oldest.inspect(|ticket| server.close(*ticket));
        }
        self.release(server);
    }

    /// Sends what waited for a channel or a stream.
    pub fn release(&mut self, server: &mut Server) {
        for message in std::mem::take(&mut self.waiting) {
            self.announce(server, message, 0, Credit::default());
        }
    }

    fn announce(&mut self, server: &mut Server, message: Value, size: usize, credit: Credit) {
        let (Some(ticket), Some(reply)) = (self.current, self.way_for(&message)) else {
            if self.waiting.len() < MAX_WAITING && size <= MAX_WAITING_BYTES {
                self.waiting.push_back(message);
            } else if let Some(id) = message.get("id").filter(|id| !id.is_null()) {
                self.link.send(rpc::refusal(id, Reason::NoChannel), credit);
            }
            return;
        };
        let id = message.get("id").filter(|id| !id.is_null()).cloned();
        let method = excerpt(rpc::method(&message), 64);
        match server.send(message, ticket, Moment::system()) {
            Ok(sealed) => {
                let text = Text { bytes: rpc::encode(&sealed), credit };
                let _ = reply.send(Frame { text, status: None, session: None });
            }
            Err(reason) => {
                note(format!("the server's {method} was not passed on: {} ({reason})", reason.meaning()));
                id.inspect(|id| self.link.send(rpc::refusal(id, reason), credit));
            }
        }
    }

    /// A stdio server does not say which request a message belongs to, but a token or a subscription id may show it.
    fn way_for(&self, message: &Value) -> Option<Reply> {
        let token = message["params"].get("progressToken").map(rpc::key);
        let subscription = message["params"]["_meta"].get(rpc::SUBSCRIPTION_KEY).map(rpc::key);
        let open =
            || self.pending.iter().rev().filter(|pending| !pending.ticket.is_hello() && !pending.reply.is_closed());
        let owner =
            open().find(|pending| Some(pending.key) == subscription || (token.is_some() && pending.progress == token));
        let latest = open().find(|pending| rpc::method(&pending.request) != rpc::LISTEN);
        let stream = self.stream.as_ref().filter(|stream| !stream.is_closed());
        owner.or(latest).map(|pending| &pending.reply).or(stream).cloned()
    }

    /// Answers the hellos that the server has not, and cancels what a client has hung up on.
    pub fn tick(&mut self, server: &mut Server) {
        let now = Instant::now();
        let overdue = |pending: &Pending, limit| pending.ticket.is_hello() && now - pending.since >= limit;
        let ignored = |pending: &Pending| overdue(pending, SILENCE) && rpc::method(&pending.request) == rpc::DISCOVER;
        match self.pulse {
            Pulse::Unknown if self.pending.iter().any(ignored) => {
                let ping = json!({"jsonrpc": "2.0", "id": rpc::fresh_id(), "method": "ping"});
                self.pulse = Pulse::Asked(rpc::key(&ping["id"]));
                self.link.send(ping, Credit::default());
            }
            Pulse::Felt(time) if now - time >= SILENCE => {
                while let Some(pending) = self.take(ignored) {
                    pending.fail(server, rpc::METHOD_NOT_FOUND, "the server ignores this method", Credit::default());
                }
            }
            _ => {}
        }
        while let Some(pending) = self.take(|pending| overdue(pending, HELLO_TIMEOUT)) {
            pending.fail(server, rpc::INTERNAL_ERROR, "the server did not answer in time", Credit::default());
        }
        while let Some(pending) = self.take(|pending| pending.reply.is_closed() && pending.is_modern()) {
            let cancellation = rpc::notification(rpc::CANCELLED, json!({"requestId": pending.request["id"]}));
            self.link.send(cancellation, Credit::default());
        }
    }

    /// Fails its requests and closes its channels, which leaves it void.
    pub fn end(&mut self, server: &mut Server, why: &str) {
        while let Some(pending) = self.take(|_| true) {
            pending.fail(server, rpc::INTERNAL_ERROR, why, Credit::default());
        }
        self.channels.drain(..).for_each(|ticket| server.close(ticket));
    }

    fn take(&mut self, wanted: impl Fn(&Pending) -> bool) -> Option<Pending> {
        let pending = self.pending.remove(self.pending.iter().position(wanted)?)?;
        self.kept -= pending.size;
        Some(pending)
    }
}
