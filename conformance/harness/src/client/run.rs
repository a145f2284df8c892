//! One run: a client meets our server, which plays one script, until the client ends or falls silent.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Routine;
use mcpassay_spec::transcript::{Event, EventKind};
use mcpassay_spec::{Revision, Role, Transport};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use tokio::time::{Instant, sleep_until};

use super::mock_server::{MockServer, Turn};
use super::script::Script;
use crate::net::listener::{Address, Arrival, Listener};
use crate::net::process::Process;
use crate::net::recorder::Recorder;
use crate::net::responder::{Responder, Style};
use crate::run::Jobs;

/// In timeouts: how long a client has to connect, how long a run may last, and how long a person may take.
const TO_CONNECT: u32 = 3;
const TO_FINISH: u32 = 12;
const BY_HAND: u32 = 6;
/// A client that is silent for this long is waiting, and leaves the processor to another.
const RESTING: Duration = Duration::from_millis(300);
/// How long a client that never ends is watched after it has done all that it does.
const LINGER: Duration = Duration::from_secs(3);
/// How long what a client wrote as it ended may take to arrive, and a relay to notice that end.
const FINAL_OUTPUT: Duration = Duration::from_millis(30);
const LAST_RELAY: Duration = Duration::from_secs(2);

pub(super) struct ClientRun<'a, 'j> {
    pub address: &'a Arc<Address>,
    pub transport: Transport,
    /// None lets the client choose.
    pub revision: Option<Revision>,
    pub script: &'a Script,
    /// None in the run that learns it.
    pub routine: Option<&'a Routine>,
    pub timeout: Duration,
    /// None if a person starts the client.
    pub process: Option<&'a Process>,
    /// Held while the client is busy.
    pub processor: Option<SemaphorePermit<'a>>,
    pub large_permit: Arc<Semaphore>,
    pub jobs: &'a Jobs<'j>,
}

impl ClientRun<'_, '_> {
    /// Gives what was said, and the revision that our server spoke.
    pub async fn play(mut self) -> (Conversation, Revision) {
        let (recorder, events) = Recorder::new(self.large_permit.clone());
        let conversation = Conversation::new(Role::Server, self.transport);
        let server = MockServer {
            responder: Responder::new(conversation, recorder, self.script.style),
            transport: self.transport,
            revision: Cell::new(self.revision),
            origin: self.address.origin(),
            timeout: self.timeout,
            by_hand: self.process.is_none(),
            cues: RefCell::new(self.script.cues.clone()),
            channels: RefCell::default(),
            connections: Cell::new(0),
            idle: RefCell::default(),
            sessions: RefCell::default(),
            parked: RefCell::default(),
            heard: Default::default(),
            quiet_since: Cell::new(Instant::now()),
            cued: Cell::new(false),
        };
        server.responder.record(0, EventKind::Begin { scenario: self.script.name.clone() });
        if let Some(end) = self.serve(&server, events).await {
            server.responder.record(0, end);
        }
        let revision = server.revision();
        (server.responder.transcript.into_inner(), revision)
    }

    async fn serve(&mut self, server: &MockServer, mut events: mpsc::UnboundedReceiver<Event>) -> Option<EventKind> {
        let (process, began, title_case) = (self.process, Instant::now(), self.script.style == Style::TitleCaseHeaders);
        let mut listener = Listener::new(vec![self.address.clone()], server.responder.recorder.clone(), title_case);
        let mut interruption = self.jobs.interruption();
        let mut turns = FuturesUnordered::new();
        let mut hung_up: Vec<u32> = Vec::new();
        let mut exit: Option<(String, Instant)> = None;
        let mut ended = std::pin::pin!(async {
            match process {
                Some(process) => process.ended().await,
                None => pending().await,
            }
        });
        loop {
            // Like any server, a relay answers what it has read before it heeds the end of its input.
            for client in hung_up.extract_if(.., |_| turns.is_empty()) {
                server.channels.borrow_mut().remove(&client);
            }
            let connected = server.responder.transcript.borrow().events.len() > 1;
            let deadline = match &exit {
                Some((_, at)) => Some(*at + if listener.has_relays() { LAST_RELAY } else { FINAL_OUTPUT }),
                None => self.deadline(server, began, connected, turns.is_empty()),
            };
            tokio::select! {
                biased;
                () = &mut interruption => return None,
                Some(()) = turns.next() => {}
                arrival = listener.next() => match arrival {
                    Arrival::Request(request) => turns.extend(server.on_request(request).into_iter().map(Turn::play)),
                    Arrival::Relay(channel) => drop(server.channels.borrow_mut().insert(server.admit(), channel)),
                    Arrival::RelayEnded => {}
                },
                Some(event) = events.recv() => match event.kind {
                    closed @ EventKind::Closed { .. } => {
                        server.responder.record(event.client, closed);
                        hung_up.push(event.client);
                    }
                    overflow @ EventKind::Overflow { .. } => return Some(overflow),
                    line => turns.extend(server.on_line(event.client, line).into_iter().map(Turn::play)),
                },
                status = &mut ended, if exit.is_none() => {
                    exit = Some((status, Instant::now()));
                    self.processor = None;
                    turns.clear();
                }
                () = sleep_until(server.quiet_since.get() + RESTING), if connected && self.processor.is_some() => {
                    self.processor = None;
                }
                () = sleep_until(deadline.unwrap_or(began)), if deadline.is_some() => {
                    if exit.is_none() && self.is_starved(began) {
                        server.note_activity();
                        continue;
                    }
                    let waited_ms = server.quiet_since.get().elapsed().as_millis() as u64;
                    return Some(exit.map_or(EventKind::GaveUp { call: None, waited_ms }, |(status, _)| EventKind::Exit { status }));
                }
            }
        }
    }

    /// On a loaded machine a client may be silent only because it has not had its turn.
    fn is_starved(&self, began: Instant) -> bool {
        began.elapsed() < TO_FINISH * self.timeout && self.process.is_some_and(Process::is_busy)
    }

    /// When to stop waiting for a client that has not ended.
    fn deadline(&self, server: &MockServer, began: Instant, connected: bool, idle: bool) -> Option<Instant> {
        let quiet_since = server.quiet_since.get();
        if server.by_hand {
            let patience = if server.cued.get() { self.timeout } else { BY_HAND * self.timeout };
            return (connected && idle).then(|| quiet_since + patience);
        }
        if !connected {
            return Some(quiet_since + TO_CONNECT * self.timeout);
        }
        let is_done = self.routine.is_some_and(|routine| {
            let conversation = server.responder.transcript.borrow();
            let sent = |method: &String| conversation.received.iter().any(|message| message.method() == method);
            // After something hostile a request may still be in flight, and may yet end badly.
            let is_hostile = |event: &Event| matches!(event.kind, EventKind::Provoked { kind } if kind.is_hostile());
            routine.exit.is_none() && routine.methods.iter().all(sent) && !conversation.events.iter().any(is_hostile)
        });
        let last = began + TO_FINISH * self.timeout;
        idle.then(|| last.min(quiet_since + if is_done { LINGER.min(self.timeout) } else { self.timeout }))
    }
}
