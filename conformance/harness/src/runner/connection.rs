//! One transcript's worth of traffic: a stdio process, or the HTTP requests of a few clients.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use mcpassay_spec::conversation::{Conversation, Exchange};
use mcpassay_spec::transcript::{Event, Headers, What};
use mcpassay_spec::wire::{ORDINARY_IDS, SESSION_HEADER};
use mcpassay_spec::{Profile, Role, Transport};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use url::Url;

use super::{Calls, Host};
use crate::scenario::{Consent, Edit, Id, Message};
use crate::transport::Task;
use crate::transport::http::{self, Outgoing};
use crate::transport::intake::Intake;
use crate::transport::local::Link;
use crate::transport::pool::Pool;
use crate::transport::stdio::Pipe;
use crate::{Error, corrupt, dialect};

pub(crate) struct Connection<'a> {
    pub talk: Conversation,
    /// How many times the full timeout ran out.
    pub timeouts: usize,
    /// Whether the server stopped on what a scenario sent in place of an ordinary opening.
    pub fell_at_opening: bool,
    /// Whether the last late scenario was so because the server does one thing at a time.
    pub seems_serial: bool,
    pub(super) host: &'a Host,
    pub(super) profile: &'a Profile,
    pub(super) intake: Arc<Intake>,
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    /// Where lines are written. Without one, each message is an HTTP request.
    pub(super) pipe: Option<Link>,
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
    pub(super) hurried: bool,
    /// Whether the server has left the stream of a probe open and empty, so that none is waited on again.
    pub(super) has_idled: bool,
    /// The HTTP connections that a hasty connection keeps.
    pub(super) pool: Option<Pool>,
    /// The ids and progress tokens, as JSON, of requests that were still open when their transcript was let go:
    /// the recent ones, and those before.
    pub(super) forgotten: [HashSet<String>; 2],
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
    pub talk: Conversation,
    /// The last that the server wrote to its standard error.
    pub tail: String,
    pub omitted: Omitted,
    /// Holds the right to be heavy for as long as the transcript is in memory.
    intake: Option<Arc<Intake>>,
}

impl Ending {
    /// Lets another connection be heavy, though this transcript is kept.
    pub fn lightened(mut self) -> Self {
        self.intake.take();
        self
    }
}

impl<'a> Connection<'a> {
    pub fn new(host: &'a Host, profile: &'a Profile) -> Result<Self, Error> {
        let (intake, events) = Intake::new(host.heavy.clone());
        let pipe = match (profile.transport, &host.serve, &host.target.program) {
            (Transport::Http | Transport::Sse, ..) => None,
            (Transport::Stdio, Some(serve), _) => Some(Link::local(serve, intake.clone())),
            (Transport::Stdio, None, Some(program)) => Some(Link::Child(Pipe::start(program, intake.clone())?)),
            (Transport::Stdio, None, None) => return Err(Error::new("a stdio server needs a command")),
        };
        Ok(Self {
            talk: Conversation::new(Role::Client, profile.transport),
            timeouts: 0,
            fell_at_opening: false,
            seems_serial: false,
            host,
            profile,
            pipe,
            intake,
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
            hurried: false,
            has_idled: false,
            pool: None,
            forgotten: Default::default(),
            used_ids: Vec::new(),
            requests: BTreeMap::new(),
            next_id: ORDINARY_IDS.start,
        })
    }

    /// Whether a scenario that declares `capabilities` can go on from here.
    pub fn suits(&self, profile: &Profile, capabilities: &Value) -> bool {
        let same_session = profile.stateless() || self.capabilities == *capabilities;
        self.profile.revision == profile.revision
            && same_session
            && !self.intake.is_worn()
            && self.timeouts == 0
            && !self.has_open_id
    }

    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// Waits less, for a program that has already let one timeout run out.
    pub fn hurry(&mut self) {
        self.hurried = true;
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
        self.talk.exchanges.last().is_some_and(failed)
    }

    pub async fn close(mut self) -> Ending {
        self.absorb();
        let (status, mut tail) = self.host.condition();
        if let Some(status) = status {
            self.note(What::Exit { status });
        }
        let clients: BTreeSet<u32> = self.talk.exchanges.iter().map(|exchange| exchange.client).collect();
        for client in clients.into_iter().filter(|&client| self.session(client).is_some()) {
            self.host.leave_session(self.headers(client, "DELETE", &Value::Null, ""));
        }
        if let Some(pipe) = self.pipe.take() {
            tail = pipe.stop().await;
        }
        Ending { talk: self.talk, tail, omitted: self.omitted, intake: Some(self.intake) }
    }

    /// Records something that we did, after all that came before it.
    pub(super) fn note(&mut self, what: What) {
        self.note_as(self.client, what);
    }

    fn note_as(&mut self, client: u32, what: What) {
        self.talk.push(self.intake.event(client, what));
    }

    /// Takes in what has come so far.
    pub(super) fn absorb(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.take_in(event);
        }
    }

    /// The session id that came with the result of the client's first successful `initialize`.
    pub(super) fn session(&self, client: u32) -> Option<&str> {
        let mut openings = self.talk.calls.iter().filter(|call| call.client == client && call.method() == "initialize");
        let opening =
            openings.find(|call| self.talk.reply(call).result().is_some() || self.talk.response(call).is_none())?;
        let head = self.talk.exchanges[opening.exchange?].head.as_ref().filter(|head| head.status < 300)?;
        head.headers.get(SESSION_HEADER).filter(|_| self.profile.transport == Transport::Http)
    }

    pub(super) fn headers(&self, client: u32, verb: &str, body: &Value, method: &str) -> Headers {
        let session = self.session(client).filter(|_| !self.profile.stateless());
        let mut headers = dialect::headers(self.profile, verb, session, body, method);
        headers.set("Origin", self.host.origin.borrow().as_deref());
        headers
    }

    /// The JSON of `message`, with its id bound.
    pub(super) fn spell(&mut self, message: &Message) -> Value {
        let of = |label: &String| self.labels.get(label).map(|&call| self.talk.calls[call].id().clone());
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
        corrupt::json(dialect::spell(self.profile, message, id, &self.capabilities), &message.edits)
    }

    fn count(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Sends JSON as `client`, and gives the number of the first call that it makes.
    pub(super) fn transmit(&mut self, client: u32, value: &Value, method: &str, edits: &[Edit]) -> usize {
        let call = self.talk.calls.len();
        let pieces = corrupt::pieces(value, edits);
        if self.pipe.is_some() {
            self.note(What::Line { from: Role::Client, bytes: pieces.concat().into(), pieces: pieces.len() });
            self.pipe.iter().for_each(|pipe| pipe.write(pieces.clone()));
        } else {
            let headers = corrupt::headers(self.headers(client, "POST", value, method), edits);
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
        let exchange = self.talk.exchanges.len();
        let mut bytes = pieces.concat();
        bytes.truncate(if unfinished { bytes.len() / 2 } else { bytes.len() });
        let method = method.to_owned();
        let what = What::Request {
            exchange,
            method: method.clone(),
            headers: headers.clone(),
            bytes: bytes.into(),
            pieces: pieces.len(),
        };
        self.note_as(client, what);
        if let Some(url) = self.endpoints.get(&client).filter(|_| method == "POST").cloned().or_else(|| self.host.url())
        {
            let outgoing = Outgoing {
                client,
                exchange,
                method,
                url,
                headers,
                credentials: self.host.credentials(),
                pieces,
                unfinished,
                backoff: Some(self.host.backoff.clone()),
            };
            self.requests.insert(exchange, http::start_in(self.pool.clone(), outgoing, self.intake.clone()));
        }
        exchange
    }

    pub(super) fn hang_up(&mut self, exchange: usize) {
        self.absorb();
        self.requests.remove(&exchange);
        let stream = &self.talk.exchanges[exchange];
        if stream.end.is_none() {
            self.note_as(stream.client, What::End { exchange, by: Role::Client, error: None });
        }
    }
}
