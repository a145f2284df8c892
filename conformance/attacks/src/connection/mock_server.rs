//! Our server for a program under test. It says only what the scenario tells it to.
//!
//! Over HTTP each request gets a stream, which stays open until the scenario answers it.

use std::collections::VecDeque;
use std::sync::Arc;

use mcpassay_harness::net::listener::{Address, Arrival, Channel, Listener, Request};
use mcpassay_harness::net::recorder::Recorder;
use mcpassay_harness::net::responder::{EventFields, Pending, Responder, Style};
use mcpassay_harness::net::{Chunk, Task};
use mcpassay_spec::Transport;
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::{Endpoint, Event};
use mcpassay_spec::wire::STREAM_TYPE;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::plain;

/// Its endpoint. A gateway's own standard streams are another.
pub const MOCK: Endpoint = Endpoint::named("mock");

/// It serves in a task of its own, since the scenario may be waiting for another program.
pub struct MockServer {
    /// Each with the number of the relay that it is for, if that is not the newest.
    messages: mpsc::UnboundedSender<(Option<u32>, Value)>,
    _task: Task,
}

/// Sends our own events after the program's.
struct ToRecorder(Arc<Recorder>);

struct Channels {
    transport: Transport,
    responder: Responder<ToRecorder>,
    relays: Vec<Channel>,
    /// Each with the id of its request, or null for one that a GET opened.
    streams: Vec<(Value, Channel)>,
    /// A `server/discover`, whose status depends on its answer.
    discovery: Option<(Value, Pending)>,
    /// What waits for a stream to go on.
    waiting: VecDeque<Value>,
}

impl MockServer {
    pub fn start(address: &Arc<Address>, recorder: Arc<Recorder>) -> Self {
        address.discard_waiting();
        let mut listener = Listener::new(vec![address.clone()], recorder.clone(), true);
        let responder = Responder::new(ToRecorder(recorder.clone()), recorder, Style::Plain);
        let (relays, streams, discovery, waiting) = Default::default();
        let mut channels = Channels { transport: address.transport, responder, relays, streams, discovery, waiting };
        let (messages, mut queue) = mpsc::unbounded_channel();
        let task = Task::spawn(async move {
            loop {
                tokio::select! {
                    arrival = listener.next() => match arrival {
                        Arrival::Request(request) => channels.accept(request),
                        Arrival::Relay(channel) => channels.relays.push(channel),
                        Arrival::RelayEnded => {}
                    },
                    Some((relay, message)) = queue.recv() => channels.send(relay, message),
                }
            }
        });
        Self { messages, _task: task }
    }

    pub fn write(&self, relay: Option<u32>, message: &Value) {
        // A peer that has gone shows in its output.
        let _ = self.messages.send((relay, message.clone()));
    }
}

impl Extend<Event> for ToRecorder {
    fn extend<T: IntoIterator<Item = Event>>(&mut self, events: T) {
        events.into_iter().for_each(|event| self.0.forward(event));
    }
}

impl Channels {
    fn accept(&mut self, request: Request) {
        let (method, message) = (request.method.clone(), read(&request.bytes).unwrap_or_default());
        let pending = self.responder.accept(request, 0);
        match (method.as_str(), self.transport) {
            ("GET", _) => self.open(Value::Null, pending),
            ("POST", Transport::Http) if plain::method(&message) == plain::DISCOVER => {
                self.discovery = Some((message["id"].clone(), pending));
            }
            ("POST", Transport::Http) if plain::is_request(&message) => self.open(message["id"].clone(), pending),
            _ => self.responder.respond(pending, if method == "POST" { 202 } else { 405 }, Vec::new()),
        }
        std::mem::take(&mut self.waiting).into_iter().for_each(|message| self.send(None, message));
    }

    fn open(&mut self, id: Value, pending: Pending) {
        let stream = self.responder.open(pending, STREAM_TYPE);
        if self.transport == Transport::Sse {
            let fields = EventFields { name: Some("endpoint"), ..EventFields::default() };
            self.responder.say(&stream, vec![b"/messages".into()], fields);
        } else {
            stream.put(Chunk::Bytes(b":\n\n".into()));
        }
        self.streams.push((id, stream));
    }

    fn send(&mut self, relay: Option<u32>, message: Value) {
        if let Some((id, pending)) = self.discovery.take_if(|(id, _)| plain::answers(&message, id)) {
            if message["error"].is_object() && message.pointer(&plain::hello_pointer(&message)).is_none() {
                // This is how a server of the handshake era turns it away.
                return self.responder.respond(pending, 400, Vec::new());
            }
            self.open(id, pending);
        }
        let channel = match self.transport {
            // Some clients start their server twice, first to find its era, so the newest is the one that is meant.
            Transport::Stdio => relay.map_or(self.relays.last(), |relay| self.relays.get(relay as usize)).cloned(),
            Transport::Http | Transport::Sse => self.stream_for(&message),
        };
        match channel {
            Some(it) => self.responder.say(&it, vec![message.to_string().into_bytes()], EventFields::default()),
            None => self.waiting.extend(self.transport.is_http().then_some(message)),
        }
    }

    /// That of the request which `message` answers, which then ends, or else the newest.
    fn stream_for(&mut self, message: &Value) -> Option<Channel> {
        self.streams.retain(|(_, stream)| !stream.is_closed());
        match self.streams.iter().rposition(|(id, _)| !id.is_null() && plain::answers(message, id)) {
            Some(own) => Some(self.streams.remove(own).1),
            None => Some(self.streams.iter().rfind(|(id, _)| !id.is_null()).or(self.streams.last())?.1.clone()),
        }
    }
}
