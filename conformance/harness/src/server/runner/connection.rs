//! One transcript's worth of traffic: a stdio process, or the HTTP requests of a few clients.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use mcpassay_spec::conversation::{Conversation, Exchange};
use mcpassay_spec::transcript::{Event, EventKind, Headers};
use mcpassay_spec::wire::{ORDINARY_IDS, SESSION_HEADER};
use mcpassay_spec::{PeerInfo, Role, Transport};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use url::Url;

use super::{Calls, ServerUnderTest};
use crate::Error;
use crate::mcp::edit::Edit;
use crate::mcp::message::{Id, Message};
use crate::mcp::{dialect, edit};
use crate::net::http::Outgoing;
use crate::net::pipe::Pipe;
use crate::net::pool::Pool;
use crate::net::recorder::Recorder;
use crate::net::stdio::ChildPipe;
use crate::net::{Task, http};
use crate::run::judge::Judge;
use crate::server::scenario::Consent;

pub(crate) struct Connection<'a> {
    pub conversation: Conversation,
    /// How many times the full timeout ran out.
    pub timeouts: usize,
    /// Whether the server stopped on what a scenario sent in place of an ordinary opening.
    pub stopped_at_opening: bool,
    /// Whether the last late scenario was so because the server does one thing at a time.
    pub seems_serial: bool,
    pub(super) server: &'a ServerUnderTest,
    pub(super) peer: &'a PeerInfo,
    pub(super) recorder: Arc<Recorder>,
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    /// Where lines are written. Without one, each message is an HTTP request.
    pub(super) pipe: Option<Pipe>,
    /// The client that we are acting as.
    pub(super) client: u32,
    pub(super) capabilities: Value,
    pub(super) consent: Consent,
    pub(super) labels: BTreeMap<String, usize>,
    /// The message behind each label that a control step has given.
    pub(super) controls: BTreeMap<String, Message>,
    /// Whether a variation went unanswered, so that its id must not be used again.
    pub(super) has_open_id: bool,
    pub omitted: Omitted,
    /// What is left of the calls that were set aside for its scenario.
    pub(super) claimed: Calls,
    /// Where each client of the old transport posts.
    pub(super) endpoints: BTreeMap<u32, Url>,
    /// How many of the server's messages we have looked at, and how many of its requests we have answered.
    pub(super) seen: usize,
    pub(super) answered: usize,
    /// The error, if any, with which the server answered its first health check.
    pub(super) usual_code: Option<Option<i64>>,
    pub(super) has_short_timeout: bool,
    /// Whether the server has left the stream of a probe open and empty, so that none is waited on again.
    pub(super) has_idled: bool,
    /// The HTTP connections that are kept in fast mode.
    pub(super) pool: Option<Pool>,
    /// The ids and progress tokens, as JSON, of requests that were still open when their transcript was let go:
    /// the recent ones, and those before.
    pub(super) earlier_ids: [HashSet<String>; 2],
    pub(super) next_id: u64,
    /// The ids that may be used once, and have been.
    used_ids: Vec<Value>,
    requests: BTreeMap<usize, Task>,
}

/// What a connection left undone, in sentences for a report.
#[derive(Default)]
pub(crate) struct Omitted {
    /// What makes the run less than a full one.
    pub limits: BTreeSet<String>,
    pub notes: BTreeSet<String>,
    /// Whether a call was left out, for its tool's budget.
    pub calls: bool,
}

/// What is left of a connection.
pub(crate) struct Ending {
    pub conversation: Conversation,
    /// The last that the server wrote to its standard error.
    pub tail: String,
    pub omitted: Omitted,
    /// Holds the permit to use much memory for as long as the transcript is in memory.
    recorder: Option<Arc<Recorder>>,
}

impl Ending {
    /// Gives `judge` the conversation, and what was left out of it. `order` is its place in the run.
    pub fn submit(&self, judge: &mut Judge, peer: &PeerInfo, order: usize) {
        self.omitted.limits.iter().for_each(|limit| judge.tally.limit(limit));
        self.omitted.notes.iter().for_each(|note| judge.tally.note(note));
        judge.judge_with_stderr(peer, &self.conversation, &self.tail, order);
    }

    /// Lets another connection use much memory, though this transcript is kept.
    pub fn release_permit(mut self) -> Self {
        self.recorder.take();
        self
    }
}

impl<'a> Connection<'a> {
    pub fn new(server: &'a ServerUnderTest, peer: &'a PeerInfo) -> Result<Self, Error> {
        let (recorder, events) = Recorder::new(server.large_permit.clone());
        let pipe = match (peer.transport, &server.serve, &server.target.program) {
            (Transport::Http | Transport::Sse, ..) => None,
            (Transport::Stdio, Some(serve), _) => Some(Pipe::local(serve, recorder.clone())),
            (Transport::Stdio, None, Some(program)) => Some(Pipe::Child(ChildPipe::start(program, recorder.clone())?)),
            (Transport::Stdio, None, None) => return Err(Error::new("a stdio server needs a command")),
        };
        Ok(Self {
            conversation: Conversation::new(Role::Client, peer.transport),
            timeouts: 0,
            stopped_at_opening: false,
            seems_serial: false,
            server,
            peer,
            pipe,
            recorder,
            events,
            client: 0,
            capabilities: json!({}),
            consent: Consent::Accept,
            labels: BTreeMap::new(),
            controls: BTreeMap::new(),
            has_open_id: false,
            omitted: Omitted::default(),
            claimed: Calls::new(),
            endpoints: BTreeMap::new(),
            seen: 0,
            answered: 0,
            usual_code: None,
            has_short_timeout: false,
            has_idled: false,
            pool: None,
            earlier_ids: Default::default(),
            used_ids: Vec::new(),
            requests: BTreeMap::new(),
            next_id: ORDINARY_IDS.start,
        })
    }

    /// Whether a scenario that declares `capabilities` can go on from here.
    pub fn suits(&self, peer: &PeerInfo, capabilities: &Value) -> bool {
        let same_session = peer.stateless() || self.capabilities == *capabilities;
        self.peer.revision == peer.revision
            && same_session
            && !self.recorder.is_half_used()
            && self.timeouts == 0
            && !self.has_open_id
    }

    pub fn peer(&self) -> &'a PeerInfo {
        self.peer
    }

    /// Waits less, for a program that has already let one timeout run out.
    pub fn shorten_timeout(&mut self) {
        self.has_short_timeout = true;
    }

    /// Whether the server has answered a health check.
    pub fn was_healthy(&self) -> bool {
        self.usual_code.is_some()
    }

    /// Whether an HTTP request failed before any response, as it does when the server is gone.
    pub fn met_refused_connection(&self) -> bool {
        let failed = |exchange: &Exchange| {
            exchange.head.is_none() && exchange.end.as_ref().is_some_and(|end| end.error.is_some())
        };
        self.conversation.exchanges.last().is_some_and(failed)
    }

    pub async fn close(mut self) -> Ending {
        self.read_pending();
        let (status, mut tail) = self.server.condition();
        if let Some(status) = status {
            self.note(EventKind::Exit { status });
        }
        let clients: BTreeSet<u32> = self.conversation.exchanges.iter().map(|exchange| exchange.client).collect();
        for client in clients.into_iter().filter(|&client| self.session(client).is_some()) {
            self.server.leave_session(self.headers(client, "DELETE", &Value::Null, ""));
        }
        if let Some(pipe) = self.pipe.take() {
            tail = pipe.stop().await;
        }
        Ending { conversation: self.conversation, tail, omitted: self.omitted, recorder: Some(self.recorder) }
    }

    /// Records something that we did, after all that came before it.
    pub(super) fn note(&mut self, what: EventKind) {
        self.note_as(self.client, what);
    }

    fn note_as(&mut self, client: u32, what: EventKind) {
        self.conversation.push(self.recorder.event(client, what));
    }

    /// Takes in what has come so far.
    pub(super) fn read_pending(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.take_in(event);
        }
    }

    /// The session id that came with the result of the client's first successful `initialize`.
    pub(super) fn session(&self, client: u32) -> Option<&str> {
        let mut openings =
            self.conversation.calls.iter().filter(|call| call.client == client && call.method() == "initialize");
        let opening = openings.find(|call| {
            self.conversation.reply(call).result().is_some() || self.conversation.response(call).is_none()
        })?;
        let head = self.conversation.exchanges[opening.exchange?].head.as_ref().filter(|head| head.status < 300)?;
        head.headers.get(SESSION_HEADER).filter(|_| self.peer.transport == Transport::Http)
    }

    pub(super) fn headers(&self, client: u32, verb: &str, body: &Value, method: &str) -> Headers {
        let session = self.session(client).filter(|_| !self.peer.stateless());
        let mut headers = dialect::headers(self.peer, verb, session, body, method);
        headers.set("Origin", self.server.origin.borrow().as_deref());
        headers
    }

    /// The JSON of `message`, with its id bound.
    pub(super) fn spell(&mut self, message: &Message) -> Value {
        let of = |label: &String| self.labels.get(label).map(|&call| self.conversation.calls[call].id().clone());
        let id = match &message.id {
            Id::None => None,
            Id::Of(label) => of(label),
            Id::TextOf(label) => of(label).map(|id| id.to_string().into()),
            Id::Once(id) if !self.used_ids.contains(id) => {
                self.used_ids.push(id.clone());
                Some(id.clone())
            }
            Id::Fresh | Id::Once(_) => Some(json!(self.count())),
            Id::After(text) => Some(json!(format!("{text}{}", self.count()))),
            // Four apart, they differ even when rounded.
            Id::Above(base) => Some(json!(base.saturating_add_unsigned(4 * self.count()))),
        };
        edit::json(dialect::spell(self.peer, message, id, &self.capabilities), &message.edits)
    }

    fn count(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Sends JSON as `client`, and gives the number of the first call that it makes.
    pub(super) fn transmit(&mut self, client: u32, value: &Value, method: &str, edits: &[Edit]) -> usize {
        let call = self.conversation.calls.len();
        let pieces = edit::pieces(value, edits);
        if self.pipe.is_some() {
            self.note(EventKind::Line { from: Role::Client, bytes: pieces.concat().into(), pieces: pieces.len() });
            self.pipe.iter().for_each(|pipe| pipe.write(pieces.clone()));
        } else {
            let headers = edit::headers(self.headers(client, "POST", value, method), edits);
            let unfinished = edits.iter().any(|edit| matches!(edit, Edit::Unfinished));
            self.request(client, "POST", headers, pieces, unfinished);
        }
        call
    }

    /// Starts an HTTP request, and gives the number of its exchange.
    pub(super) fn request(
        &mut self,
        client: u32,
        method: &str,
        headers: Headers,
        pieces: Vec<Vec<u8>>,
        unfinished: bool,
    ) -> usize {
        let exchange = self.conversation.exchanges.len();
        let endpoint = self.endpoints.get(&client).filter(|_| method == "POST").cloned();
        let url = endpoint.or_else(|| self.server.url()).expect("only a server with a URL is spoken to over HTTP");
        let outgoing = Outgoing { client, exchange, pieces, unfinished, ..self.server.request(method, url, headers) };
        self.note_as(client, outgoing.event(&self.recorder));
        self.requests.insert(exchange, http::start_in(self.pool.clone(), outgoing, self.recorder.clone()));
        exchange
    }

    pub(super) fn hang_up(&mut self, exchange: usize) {
        self.read_pending();
        self.requests.remove(&exchange);
        let stream = &self.conversation.exchanges[exchange];
        if stream.end.is_none() {
            self.note_as(stream.client, EventKind::End { exchange, by: Role::Client, error: None });
        }
    }
}
