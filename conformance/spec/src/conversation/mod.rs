//! A transcript read as messages and their answers. The runner and the monitors share this one reading.

mod eras;
mod excuses;
mod json;
mod matching;
mod parts;
#[cfg(test)]
mod tests;

pub use eras::is_stateless;
pub use excuses::Excuse;
pub(crate) use json::{Token, tokens};
pub use json::{Unreadable, read, weight};
pub use parts::{Call, End, Exchange, Form, Frame, Head, Received, Reply, is_request, same_id};
pub(crate) use parts::{is_id, is_integer, similar_id};
use serde_json::Value;

use crate::provocation::{HTTP_PATH, MESSAGES_PATH, SSE_PATH};
use crate::transcript::{Bytes, Event, EventKind, path_of};
use crate::wire::{JSON_TYPE, META_VERSION};
use crate::{Role, Transport};

/// This many requests open at once are a crowd.
const CROWD: usize = 4;
/// No event is later than this, so that monitors may add times and multiply them.
const LATEST_MS: u64 = 1 << 53;

/// One connection, as far as it has gone.
#[derive(Debug)]
pub struct Conversation {
    us: Role,
    transport: Transport,
    /// When the latest scenario began.
    began_at: usize,
    /// Whether we only watched. "Our" messages are then a real peer's, and none of them is there to try something.
    pub is_recorded: bool,
    /// The transcript.
    pub events: Vec<Event>,
    /// What we sent.
    pub calls: Vec<Call>,
    /// What the peer sent.
    pub received: Vec<Received>,
    /// The frames in which it sent them, and those that held no message.
    pub frames: Vec<Frame>,
    /// The HTTP exchanges.
    pub exchanges: Vec<Exchange>,
    /// When the peer closed its output or ended.
    pub down_at: Option<usize>,
    /// When we closed its input.
    pub closed_at: Option<usize>,
    /// When it sent more than we read or recorded.
    pub overflow_at: Option<usize>,
}

impl Conversation {
    /// An empty conversation in which we play `us`.
    pub fn new(us: Role, transport: Transport) -> Self {
        Self {
            us,
            transport,
            began_at: 0,
            is_recorded: false,
            events: Vec::new(),
            calls: Vec::new(),
            received: Vec::new(),
            frames: Vec::new(),
            exchanges: Vec::new(),
            down_at: None,
            closed_at: None,
            overflow_at: None,
        }
    }

    /// An empty conversation of two real peers, as `us` saw it.
    pub fn recorded(us: Role, transport: Transport) -> Self {
        Self { is_recorded: true, ..Self::new(us, transport) }
    }

    /// Adds what happened next. An event at another endpoint than the MCP server is kept and not read, and so is
    /// one about an exchange or a call that does not exist.
    pub fn push(&mut self, mut event: Event) {
        // Two threads stamp events, and a saved transcript may say anything. Time never runs backwards.
        event.ms = event.ms.min(LATEST_MS).max(self.events.last().map_or(0, |last| last.ms));
        let (at, client, is_mcp, kind) = (self.events.len(), event.client, event.endpoint.is_mcp(), event.kind.clone());
        self.events.push(event);
        match kind {
            EventKind::Overflow { .. } | EventKind::Gap { .. } => drop(self.overflow_at.get_or_insert(at)),
            _ if !is_mcp => {}
            EventKind::Provoked { .. } | EventKind::Redirect { .. } => {}
            EventKind::Begin { .. } => self.began_at = at,
            EventKind::Line { from, bytes, pieces } => self.frame(from, None, bytes, pieces),
            EventKind::Request { exchange, method, url, headers, credentials, bytes, pieces }
                if exchange == self.exchanges.len() =>
            {
                let is_beside = self.us == Role::Server && is_beside_mcp(path_of(&url));
                let posts = method == "POST" && (!is_beside || claims_to_be_message(&bytes));
                self.exchanges.push(Exchange {
                    at,
                    client,
                    method,
                    url,
                    headers,
                    credentials,
                    calls: Vec::new(),
                    head: None,
                    body_at: None,
                    events: Vec::new(),
                    last_event_id: None,
                    retry_ms: None,
                    delayed_until: None,
                    end: None,
                });
                if posts {
                    self.frame(Role::Client, Some(exchange), bytes, pieces);
                }
            }
            EventKind::Request { .. } => {}
            EventKind::Status { exchange, .. }
            | EventKind::Body { exchange, .. }
            | EventKind::Sse { exchange, .. }
            | EventKind::End { exchange, .. }
            | EventKind::Delayed { exchange }
                if self.exchanges.get(exchange).is_none_or(|exchange| exchange.end.is_some()) => {}
            EventKind::Status { exchange, status, headers } => {
                self.exchanges[exchange].head = Some(Head { at, status, headers })
            }
            EventKind::Delayed { exchange } => self.exchanges[exchange].delayed_until = Some(at),
            EventKind::Body { exchange, bytes } => self.body(exchange, bytes),
            EventKind::Sse { exchange, name, id, retry_ms, bytes } => {
                let stream = &mut self.exchanges[exchange];
                stream.events.push(at);
                stream.last_event_id = id.or(stream.last_event_id.take()).filter(|id| !id.is_empty());
                stream.retry_ms = retry_ms.or(stream.retry_ms);
                let named_otherwise = name.is_some_and(|name| !name.is_empty() && name != "message");
                if !bytes.trim_ascii().is_empty() && (!named_otherwise || claims_to_be_message(&bytes)) {
                    self.frame(Role::Server, Some(exchange), bytes, 1);
                }
            }
            EventKind::End { exchange, by, error } => self.end(exchange, End { at, by, error }),
            EventKind::Closed { by } if by == self.us => drop(self.closed_at.get_or_insert(at)),
            EventKind::Closed { .. } | EventKind::Exit { .. } => drop(self.down_at.get_or_insert(at)),
            EventKind::GaveUp { call, waited_ms } => {
                if let Some(call) = call.and_then(|call| self.calls.get_mut(call)) {
                    call.waited_ms = Some(waited_ms);
                }
            }
        }
    }

    /// What has come of `call` so far.
    pub fn reply(&self, call: &Call) -> Reply<'_> {
        let exchange = call.exchange.map(|exchange| &self.exchanges[exchange]);
        let status = exchange.and_then(Exchange::status);
        if self.excuse(call).is_some() {
            return Reply::Unknown;
        }
        if let Some(response) = self.response(call) {
            return match (response.value.get("result"), response.value.get("error")) {
                (Some(result), None | Some(Value::Null)) => Reply::Result(result),
                (_, error) => error.map_or(Reply::Unknown, Reply::Error),
            };
        }
        let end = exchange.and_then(|exchange| exchange.end.as_ref());
        // The old transport answers on the stream, so the end of a POST says nothing unless it failed.
        let answers_here = self.transport == Transport::Http;
        match (status, end) {
            _ if self.overflow_at.is_some() => Reply::Unknown,
            (Some(status @ 300..), Some(_)) => Reply::Status(status),
            (None, Some(End { error: Some(_), .. })) => Reply::Down,
            (Some(status), Some(_)) if answers_here && !exchange.is_some_and(Exchange::streams) => {
                Reply::Status(status)
            }
            _ if self.closed_at.is_some_and(|closed| self.down_at.is_none_or(|down| closed < down)) => {
                if call.waited_ms.is_some() { Reply::Silence } else { Reply::Unknown }
            }
            _ if self.down_at.is_some() || self.stream_lost(call.client) => Reply::Down,
            _ if call.waited_ms.is_some() && !self.awaits_resumption(call) => Reply::Silence,
            _ => Reply::Unknown,
        }
    }

    /// Whether the server has paused the stream of `call`, as it may where there are sessions, and we have not come back.
    pub fn awaits_resumption(&self, call: &Call) -> bool {
        let Some(own) = call.exchange.filter(|_| call.meta().get(META_VERSION).is_none()) else { return false };
        let (stream, later) = (&self.exchanges[own], &self.exchanges[own + 1..]);
        let resumes = |id: &str| later.iter().any(|other| other.headers.get("Last-Event-Id") == Some(id));
        call.responses.is_empty()
            && stream.has_ended_stream()
            && stream.last_event_id.as_deref().is_some_and(|id| !resumes(id))
    }

    /// The first response to `call`.
    pub fn response(&self, call: &Call) -> Option<&Received> {
        call.responses.first().map(|&response| &self.received[response])
    }

    /// The name of the scenario that was running at event `at`.
    pub fn scenario_at(&self, at: usize) -> &str {
        let named = self.events.iter().take(at + 1).rev().find_map(|event| match &event.kind {
            EventKind::Begin { scenario } => Some(scenario.as_str()),
            _ => None,
        });
        named.unwrap_or_default()
    }

    /// The conversation as it stood when its last scenario began.
    pub fn before_last_scenario(&self) -> Self {
        let began = self.events.iter().rposition(|event| matches!(event.kind, EventKind::Begin { .. }));
        let mut earlier = Self::new(self.us, self.transport);
        self.events[..began.unwrap_or_default()].iter().cloned().for_each(|event| earlier.push(event));
        earlier
    }

    /// Whether the server ended the one stream on which the old transport answers `client`.
    fn stream_lost(&self, client: u32) -> bool {
        let stream = || self.exchanges.iter().find(|exchange| exchange.client == client && exchange.method == "GET");
        self.transport == Transport::Sse
            && stream().and_then(|stream| stream.end.as_ref()).is_some_and(|end| end.by != self.us)
    }

    fn end(&mut self, exchange: usize, end: End) {
        let ended = &self.exchanges[exchange];
        if end.by == self.us && self.us == Role::Client {
            let whole_session = self.transport == Transport::Sse && ended.method == "GET";
            let withdrawn = |call: &&mut Call| {
                let carried = call.exchange == Some(exchange) || (whole_session && call.client == ended.client);
                carried && call.responses.is_empty() && call.waited_ms.is_none()
            };
            for call in self.calls.iter_mut().filter(withdrawn) {
                call.cancelled_at.get_or_insert(end.at);
            }
        }
        self.exchanges[exchange].end = Some(end);
    }

    /// The body of an error or of an acknowledgment may be anything. Only a request's answer must be a message.
    fn body(&mut self, exchange: usize, bytes: Bytes) {
        let carrier = &mut self.exchanges[exchange];
        carrier.body_at = (!bytes.is_empty()).then(|| self.events.len() - 1);
        let asked = carrier.calls.iter().any(|&call| self.calls[call].form == Form::Request);
        let labelled = carrier.head.as_ref().is_some_and(|head| head.status == 200 && head.headers.has_type(JSON_TYPE));
        let answers = self.transport == Transport::Http && asked && labelled;
        if answers
            || (carrier.method == "POST" && claims_to_be_message(&bytes))
            || (self.us == Role::Server && labelled)
        {
            self.frame(Role::Server, Some(exchange), bytes, 1);
        }
    }

    fn frame(&mut self, from: Role, exchange: Option<usize>, bytes: Bytes, pieces: usize) {
        let parsed = json::parse(&bytes.text());
        if from == self.us {
            self.sent(exchange, bytes, pieces, parsed);
        } else if let Some((joined, value)) = parsed.is_err().then(|| self.rejoined(exchange, &bytes)).flatten() {
            self.came(exchange, joined, Ok(value), true);
        } else {
            self.came(exchange, bytes, parsed, false);
        }
    }

    /// A pretty-printed message, if `last` closes one whose earlier lines were taken for noise.
    fn rejoined(&mut self, exchange: Option<usize>, last: &[u8]) -> Option<(Bytes, Value)> {
        if exchange.is_some() || last.trim_ascii_end() != b"}" {
            return None;
        }
        let lines = self.frames.iter().rev().take_while(|frame| !frame.bytes.starts_with(b"}"));
        let between = lines.take(20_000).position(|frame| frame.bytes.starts_with(b"{"))?;
        let first = self.frames.len() - 1 - between;
        let joined: Vec<&[u8]> = self.frames[first..].iter().map(|frame| &*frame.bytes).chain([last]).collect();
        let joined = Bytes::from(joined.join(&b'\n'));
        let value = json::parse(&joined.text()).ok().filter(|value| value.get("jsonrpc").is_some())?;
        let began = self.frames[first].at;
        self.frames.truncate(first);
        while self.received.pop_if(|line| line.at >= began && line.answers.is_none()).is_some() {}
        Some((joined, value))
    }

    fn sent(&mut self, exchange: Option<usize>, bytes: Bytes, pieces: usize, parsed: Result<Value, Unreadable>) {
        let at = self.events.len() - 1;
        let client = self.events[at].client;
        let (readable, utf8) = (parsed.is_ok(), std::str::from_utf8(&bytes).is_ok());
        let (values, in_batch) = unbatched(parsed.unwrap_or_default());
        for value in values {
            let form = match (readable, utf8) {
                (false, _) => Form::NotJson,
                (true, false) => Form::NotUtf8,
                (true, true) => Form::of(&value),
            };
            if form == Form::Notification && value["method"] == "notifications/cancelled" {
                let id = &value["params"]["requestId"];
                let named =
                    |call: &&mut Call| call.client == client && call.form == Form::Request && same_id(call.id(), id);
                if let Some(call) = self.calls.iter_mut().rfind(named).filter(|call| call.waited_ms.is_none()) {
                    call.cancelled_at.get_or_insert(at);
                }
            }
            let index = self.calls.len();
            let open = (index.saturating_sub(2 * CROWD)..index)
                .filter(|&call| self.calls[call].form == Form::Request && self.is_awaited(&self.calls[call]));
            let open: Vec<usize> = open.filter(|&call| self.reply(&self.calls[call]) != Reply::Down).collect();
            let crowded = form == Form::Request && !in_batch && open.len() + 1 >= CROWD;
            for call in open.into_iter().filter(|_| crowded) {
                self.calls[call].crowded = true;
            }
            if let Some(exchange) = exchange.filter(|_| self.us == Role::Client) {
                self.exchanges[exchange].calls.push(index);
            }
            self.calls.push(Call {
                index,
                at,
                client,
                exchange,
                bytes: bytes.clone(),
                pieces,
                method: value["method"].as_str().unwrap_or_default().to_owned(),
                id: value["id"].clone(),
                value,
                form,
                in_batch,
                responses: Vec::new(),
                waited_ms: None,
                cancelled_at: None,
                crowded,
            });
        }
    }

    fn came(&mut self, exchange: Option<usize>, bytes: Bytes, parsed: Result<Value, Unreadable>, spans_lines: bool) {
        let at = self.events.len() - 1;
        let client = self.events[at].client;
        let repeated_key = parsed.is_ok().then(|| json::repeated_key(&bytes)).flatten();
        let (unreadable, (values, is_batch)) = match parsed {
            Ok(value) => (None, unbatched(value)),
            Err(why) => (Some(why), (Vec::new(), false)),
        };
        if matches!(unreadable, Some(Unreadable::Beyond(_))) {
            self.overflow_at.get_or_insert(at);
        }
        self.frames.push(Frame { at, exchange, bytes, unreadable, repeated_key, is_batch, spans_lines });
        for value in values {
            let mut message = Received { at, client, exchange, value, answers: None };
            if message.is_response() {
                message.answers = self.answered_by(&message.value, client, exchange);
            }
            if let Some(call) = message.answers {
                self.settle(call, &message.value);
            }
            self.received.push(message);
        }
    }
}

impl Extend<Event> for Conversation {
    fn extend<T: IntoIterator<Item = Event>>(&mut self, events: T) {
        events.into_iter().for_each(|event| self.push(event));
    }
}

/// The messages of a frame, and whether they were a batch.
fn unbatched(value: Value) -> (Vec<Value>, bool) {
    match value {
        Value::Array(batch) if batch.iter().any(Value::is_object) => (batch, true),
        other => (vec![other], false),
    }
}

/// Whether a client's request goes to none of our endpoints, as those of OAuth do.
fn is_beside_mcp(path: &str) -> bool {
    !path.is_empty() && ![HTTP_PATH, SSE_PATH, MESSAGES_PATH].iter().any(|start| path.starts_with(start))
}

fn claims_to_be_message(bytes: &Bytes) -> bool {
    json::parse(&bytes.text()).is_ok_and(|value| value.get(0).unwrap_or(&value).get("jsonrpc").is_some())
}
