//! Plays the acts that answer one request.

use std::time::Duration;

use mcpassay_spec::conversation::{Form, Received, same_id};
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{JSON_TYPE, SESSION_HEADER, STREAM_TYPE};
use mcpassay_spec::{Feature, Role, Transport};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::MockServer;
use crate::client::script::{Act, ORIGIN, THEIR_ID};
use crate::mcp::edit::Edit;
use crate::mcp::{answers, edit};
use crate::net::Chunk;
use crate::net::listener::Channel;
use crate::net::responder::{EventFields, Pending};

/// How long a client has to open a stream with GET, before we take it that it never will.
const LISTENING: Duration = Duration::from_secs(1);

/// A request that comes sooner than this after another was sent beside it.
const BESIDE: Duration = Duration::from_millis(500);

pub(crate) struct Turn<'a> {
    server: &'a MockServer,
    client: u32,
    request: Value,
    acts: Vec<Act>,
    /// The HTTP request, until it has a response.
    pending: Option<Pending>,
    /// The body of that response, while it is open.
    body: Option<Channel>,
    label: EventFields,
    /// The answer for a GET that resumes from any later event of this turn.
    parked: Option<Value>,
    /// Our requests that have been sent and not waited for, as numbers of calls.
    asked: Vec<usize>,
    answered: bool,
}

impl<'a> Turn<'a> {
    pub fn new(server: &'a MockServer, client: u32, request: Value, pending: Option<Pending>, acts: Vec<Act>) -> Self {
        let answered = request.is_null();
        Self {
            server,
            client,
            request,
            acts,
            pending,
            body: None,
            label: EventFields::default(),
            parked: None,
            asked: Vec::new(),
            answered,
        }
    }

    pub async fn play(mut self) {
        let (server, acts) = (self.server, std::mem::take(&mut self.acts));
        let refused = acts.iter().any(|act| matches!(act, Act::Status { .. }));
        if let Some(post) = self.pending.take_if(|_| server.transport == Transport::Sse && !refused) {
            server.responder.respond(post, 202, Vec::new());
        }
        for act in acts {
            self.act(act).await;
            if self.request["method"] != "ping" {
                server.note_activity();
            }
        }
        match self.body.take() {
            Some(body) if self.answered => server.responder.close(body, false),
            body => server.idle.borrow_mut().extend(body),
        }
    }

    async fn act(&mut self, act: Act) {
        let (server, responder) = (self.server, &self.server.responder);
        match act {
            Act::Note(kind) => responder.record(self.client, EventKind::Provoked { kind }),
            Act::Answer(edits) => self.answer(&edits),
            Act::HalfAnswer => {
                let mut half = self.plain().to_string().into_bytes();
                half.truncate(half.len() / 2);
                let as_json = self.pending.take().map(|pending| responder.open(pending, JSON_TYPE));
                let as_event = as_json.is_none() && server.transport.is_http();
                self.body = as_json.or(self.body.take());
                self.channel().inspect(|channel| responder.begin_saying(channel, half, as_event));
            }
            Act::Park => self.parked = Some(self.plain()),
            Act::ParkEdited(edits) => self.parked = Some(edit::json(self.plain(), &edits)),
            Act::Send(message) => self.send(message, &[], false).await,
            Act::SendAside(message) => self.send(message, &[], true).await,
            Act::SendEdited { message, edits, aside } => self.send(message, &edits, aside).await,
            Act::Raw(bytes) => self.say(vec![bytes.to_vec()]),
            // A client that has left one request unanswered is likely to leave more, and is not waited for so long.
            Act::Await if responder.transcript.borrow().calls.iter().any(|call| call.waited_ms.is_some()) => {
                drop(self.await_responses(server.timeout / 5).await);
            }
            Act::Await => {
                let waited_ms = server.timeout.as_millis() as u64;
                for call in self.await_responses(server.timeout).await {
                    responder.record(self.client, EventKind::GaveUp { call: Some(call), waited_ms });
                }
            }
            Act::AwaitFor(ms) => drop(self.await_responses(Duration::from_millis(ms)).await),
            Act::Outwait => self.outwait().await,
            Act::Pause(ms) => {
                sleep(Duration::from_millis(ms)).await;
                server.note_hang_ups();
            }
            Act::Stream => drop(self.channel()),
            Act::Label { id, retry_ms } => {
                server.quiet_since.set(Instant::now() + Duration::from_millis(retry_ms.unwrap_or(0)));
                server.parked.borrow_mut().extend(self.parked.clone().map(|answer| (id.clone(), answer)));
                self.label = EventFields { name: None, id: Some(id), retry_ms };
            }
            Act::Status { status, headers, body } => {
                if let Some(mut pending) = self.pending.take() {
                    headers.iter().for_each(|(name, value)| pending.headers.set(name, Some(value)));
                    responder.respond(pending, status, vec![body.into_bytes()]);
                }
            }
            Act::Expire => {
                if let Some(pending) = self.pending.take() {
                    let session = responder.transcript.borrow().exchanges[pending.exchange]
                        .headers
                        .get(SESSION_HEADER)
                        .map(Into::into);
                    server.sessions.borrow_mut().extend(session.map(|session: String| (session, false)));
                    responder.respond(pending, 404, Vec::new());
                }
            }
            Act::Stderr(length) => {
                let line = b"error: this line is only a log message, and the server is well\n";
                self.channel().inspect(|channel| channel.put(Chunk::Stderr(line.repeat(length / line.len() + 1))));
            }
            Act::End | Act::Abort => self.end(matches!(act, Act::Abort)),
        }
    }

    fn plain(&self) -> Value {
        answers::response(self.server.revision(), &self.request)
    }

    /// Where the response belongs. Over Streamable HTTP this opens a stream, if there is none yet.
    fn channel(&mut self) -> Option<Channel> {
        if self.server.transport.has_one_stream() {
            return self.server.channels.borrow().get(&self.client).cloned();
        }
        if let Some(pending) = self.pending.take() {
            self.body = Some(self.server.responder.open(pending, STREAM_TYPE));
        }
        self.body.clone()
    }

    fn say(&mut self, pieces: Vec<Vec<u8>>) {
        if let Some(channel) = self.channel() {
            self.server.responder.say(&channel, pieces, std::mem::take(&mut self.label));
        }
    }

    fn bytes(&self, message: &Value, edits: &[Edit]) -> Vec<Vec<u8>> {
        let text = message.to_string();
        let filled =
            text.contains(ORIGIN).then(|| serde_json::from_str(&text.replace(ORIGIN, &self.server.origin)).ok());
        edit::pieces(filled.flatten().as_ref().unwrap_or(message), edits)
    }

    fn answer(&mut self, edits: &[Edit]) {
        let response = edit::json(self.plain(), edits);
        let pieces = self.bytes(&response, edits);
        self.answered = true;
        if let Some(pending) = &mut self.pending {
            pending.headers = edit::headers(std::mem::take(&mut pending.headers), edits);
        }
        let Some(pending) = self.pending.take() else { return self.say(pieces) };
        let revision = self.server.revision();
        let status = match response["error"]["code"].as_i64() {
            _ if answers::is_foreign(revision, &self.request) => 400,
            Some(-32022..=-32020) if revision.has(Feature::Stateless) => 400,
            Some(-32601) if revision.has(Feature::Stateless) => 404,
            _ => 200,
        };
        self.server.responder.respond(pending, status, pieces);
    }

    /// Sends where the response belongs, or `aside` on the stream that the client opened with GET.
    async fn send(&mut self, message: Value, edits: &[Edit], aside: bool) {
        let server = self.server;
        let listening = || server.channels.borrow().get(&0).filter(|get| !get.is_closed()).cloned();
        if aside {
            let _ = timeout(LISTENING, self.until(|| listening().is_some())).await;
        }
        let Some(channel) = (if aside { listening() } else { self.channel() }) else { return };
        let mut message = edit::json(message, edits);
        if message["id"] == THEIR_ID {
            message["id"] = self.request["id"].clone();
        }
        let responder = &self.server.responder;
        let first = responder.transcript.borrow().calls.len();
        responder.say(&channel, self.bytes(&message, edits), std::mem::take(&mut self.label));
        let conversation = responder.transcript.borrow();
        self.asked.extend(
            conversation.calls[first..].iter().filter(|call| call.form == Form::Request).map(|call| call.index),
        );
    }

    async fn until(&self, done: impl Fn() -> bool) {
        while !done() {
            self.server.heard.notified().await;
        }
    }

    /// Gives the requests that were still open when `patience` ran out.
    async fn await_responses(&mut self, patience: Duration) -> Vec<usize> {
        let (asked, server) = (std::mem::take(&mut self.asked), self.server);
        let Some(&first) = asked.first() else { return Vec::new() };
        let open_and_strays = || {
            let conversation = server.responder.transcript.borrow();
            let later =
                conversation.received.iter().rev().take_while(|message| message.at > conversation.calls[first].at);
            let ids: Vec<&Value> = later.filter(|message| message.is_response()).map(Received::id).collect();
            let is_open = |call: &&usize| !ids.iter().any(|id| same_id(id, conversation.calls[**call].id()));
            let is_ours =
                |id: &Value| conversation.calls.iter().any(|it| it.form == Form::Request && same_id(id, it.id()));
            let strays = ids.iter().filter(|id| !id.is_null() && !is_ours(id)).count();
            (asked.iter().filter(is_open).copied().collect::<Vec<_>>(), strays)
        };
        let hung_up = || !server.channels.borrow().contains_key(&self.client) && server.transport == Transport::Stdio;
        // A response whose id was altered is all that will come.
        let settled = self.until(|| hung_up() || matches!(open_and_strays(), (open, strays) if open.len() <= strays));
        if timeout(patience, settled).await.is_ok() { Vec::new() } else { open_and_strays().0 }
    }

    async fn outwait(&self) {
        let responder = &self.server.responder;
        sleep(BESIDE).await;
        let before = responder.transcript.borrow().received.len();
        let moved_on = || {
            responder.transcript.borrow().received.iter().skip(before).any(|it| !["", "ping"].contains(&it.method()))
        };
        if timeout(self.server.timeout, self.until(moved_on)).await.is_ok() {
            responder.record(self.client, EventKind::Provoked { kind: Provocation::Overdue });
        }
    }

    fn end(&mut self, abruptly: bool) {
        let (server, responder) = (self.server, &self.server.responder);
        if let Some(unanswered) = self.pending.take_if(|_| abruptly) {
            let error = Some("broken off".into());
            return responder
                .record(self.client, EventKind::End { exchange: unanswered.exchange, by: Role::Server, error });
        }
        let channel = self.channel();
        self.body = None;
        if server.transport.has_one_stream() {
            server.channels.borrow_mut().remove(&self.client);
        }
        channel.into_iter().for_each(|channel| responder.close(channel, abruptly));
    }
}
