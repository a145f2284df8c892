//! One run: a client meets our server, which plays one script, until the client ends or falls silent.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::provocation::Routine;
use mcpassay_spec::transcript::{Event, What};
use mcpassay_spec::{Revision, Role, Transport};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::script::{Script, Style};
use super::server::Server;
use super::wire::{Channel, Wire};
use crate::transport::doors::{self, Doors};
use crate::transport::intake::Intake;
use crate::transport::process::Process;
use crate::transport::relay::{self, INPUT_CLOSED};
use crate::transport::stdio::read_lines;

/// In timeouts: how long a client has to connect, how long a run may last, and how long a person may take.
const TO_CONNECT: u32 = 3;
const TO_FINISH: u32 = 12;
const BY_HAND: u32 = 6;
/// A client that is silent for this long is waiting, and leaves the processor to another.
const RESTING: Duration = Duration::from_millis(300);
/// How long a client that never ends is watched after it has done all that it does.
const LINGER: Duration = Duration::from_secs(3);
/// How long what a client wrote as it ended may take to arrive, and a relay to notice that end.
const LAST_WORDS: Duration = Duration::from_millis(30);
const LAST_RELAY: Duration = Duration::from_secs(2);
/// The most connections that are open at once. More wait their turn.
const MAX_CONNECTIONS: usize = 64;

pub(super) struct Run<'a> {
    pub doors: &'a Doors,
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
    pub heavy: Arc<Semaphore>,
    pub stop: watch::Receiver<bool>,
}

impl Run<'_> {
    /// Gives what was said, and the revision that our server spoke.
    pub async fn play(mut self) -> (Conversation, Revision) {
        let (intake, events) = Intake::new(self.heavy.clone());
        let talk = RefCell::new(Conversation::new(Role::Server, self.transport));
        let server = Server {
            wire: Wire { talk, intake, style: self.script.style },
            transport: self.transport,
            revision: Cell::new(self.revision),
            origin: self.doors.origin(),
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
        server.wire.record(0, What::Begin { scenario: self.script.name.clone() });
        if let Some(end) = self.serve(&server, events).await {
            server.wire.record(0, end);
        }
        let revision = server.revision();
        (server.wire.talk.into_inner(), revision)
    }

    async fn serve(&mut self, server: &Server, mut events: mpsc::UnboundedReceiver<Event>) -> Option<What> {
        let (doors, process, began, intake) = (self.doors, self.process, Instant::now(), &server.wire.intake);
        let (arrived, mut arrivals) = mpsc::unbounded_channel();
        let (mut connections, mut relays) = (JoinSet::new(), JoinSet::new());
        let mut stop = self.stop.clone();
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
            let connected = server.wire.talk.borrow().events.len() > 1;
            let deadline = match &exit {
                Some((_, at)) => Some(*at + if relays.is_empty() { LAST_WORDS } else { LAST_RELAY }),
                None => self.deadline(server, began, connected, turns.is_empty()),
            };
            let has_room = connections.len() < MAX_CONNECTIONS;
            tokio::select! {
                biased;
                _ = stop.wait_for(|stop| *stop) => return None,
                Some(()) = turns.next() => {}
                Some(arrival) = arrivals.recv() => turns.extend(server.on_request(arrival).into_iter().map(|turn| turn.play())),
                Some(event) = events.recv() => match event.what {
                    What::Line { bytes, .. } if bytes.ends_with(INPUT_CLOSED) => {
                        server.wire.record(event.client, What::Closed { by: Role::Client });
                        hung_up.push(event.client);
                    }
                    overflow @ What::Overflow { .. } => return Some(overflow),
                    line => turns.extend(server.on_line(event.client, line).into_iter().map(|turn| turn.play())),
                },
                Ok((socket, _)) = doors.http.accept(), if has_room => {
                    let title_case = self.script.style == Style::TitleCaseHeaders;
                    connections.spawn(doors::serve(socket, title_case, intake.clone(), arrived.clone()));
                }
                Ok(socket) = doors.relay(), if has_room => {
                    let ((input, output), (pieces, queue)) = (socket.into_split(), mpsc::unbounded_channel());
                    let (client, intake) = (server.admit(), intake.clone());
                    server.channels.borrow_mut().insert(client, Channel { client, exchange: None, pieces });
                    connections.spawn(async { drop(relay::feed(output, queue).await) });
                    relays.spawn(async move { drop(read_lines(input, Role::Client, client, &intake).await) });
                }
                Some(_) = connections.join_next() => {}
                Some(_) = relays.join_next() => {}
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
                        server.stir();
                        continue;
                    }
                    let waited_ms = server.quiet_since.get().elapsed().as_millis() as u64;
                    return Some(exit.map_or(What::GaveUp { call: None, waited_ms }, |(status, _)| What::Exit { status }));
                }
            }
        }
    }

    /// On a loaded machine a client may be silent only because it has not had its turn.
    fn is_starved(&self, began: Instant) -> bool {
        began.elapsed() < TO_FINISH * self.timeout && self.process.is_some_and(Process::is_busy)
    }

    /// When to stop waiting for a client that has not ended.
    fn deadline(&self, server: &Server, began: Instant, connected: bool, idle: bool) -> Option<Instant> {
        let quiet_since = server.quiet_since.get();
        if server.by_hand {
            let patience = if server.cued.get() { self.timeout } else { BY_HAND * self.timeout };
            return (connected && idle).then(|| quiet_since + patience);
        }
        if !connected {
            return Some(quiet_since + TO_CONNECT * self.timeout);
        }
        let is_done = self.routine.is_some_and(|routine| {
            let talk = server.wire.talk.borrow();
            let sent = |method: &String| talk.received.iter().any(|message| message.method() == method);
            // After something hostile a request may still be in flight, and may yet end badly.
            let is_hostile = |event: &Event| matches!(event.what, What::Provoked { kind } if kind.is_hostile());
            routine.exit.is_none() && routine.methods.iter().all(sent) && !talk.events.iter().any(is_hostile)
        });
        let last = began + TO_FINISH * self.timeout;
        idle.then(|| last.min(quiet_since + if is_done { LINGER.min(self.timeout) } else { self.timeout }))
    }
}
