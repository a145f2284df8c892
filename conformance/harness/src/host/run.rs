//! One run: the host is started, and all that reaches our servers, our model and our user is recorded.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mcpassay_spec::conversation::weight;
use mcpassay_spec::hosting::{self, ERRAND, HostEnd, HostRun, HostScenario, MODEL, Party, USER, YES};
use mcpassay_spec::transcript::{Event, EventKind, path_of};
use mcpassay_spec::{Revision, Transport};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep_until};

use super::mock_servers::{self, MockServers};
use super::model::{self, Response};
use super::{launch, user};
use crate::net::listener::{Address, Arrival, Channel, Listener, Request};
use crate::net::process::Process;
use crate::net::recorder::Recorder;
use crate::net::responder::{EventFields, Responder, Style};
use crate::{Error, Program};

/// In timeouts: how long a host has to begin, and how long a run may last.
const TO_BEGIN: u32 = 3;
const TO_FINISH: u32 = 12;
/// How long a host that stays is watched after the model's last words, and its servers after it has ended.
const LINGER: Duration = Duration::from_secs(2);
/// How long what a host wrote as it ended may take to arrive.
const FINAL_OUTPUT: Duration = Duration::from_millis(30);

/// A run, and what could explain one that came to nothing.
pub(super) struct HostOutput {
    pub run: HostRun,
    /// The last request that the model's endpoint could not serve.
    pub unserved: Option<String>,
    /// The limit that the host went past.
    pub overflow: Option<String>,
    /// About how much memory the events take.
    pub weight: usize,
    /// The end of the host's output.
    pub output: String,
}

/// All that is around the host.
struct Mocks {
    responder: Responder<HostRun>,
    servers: MockServers,
    channels: HashMap<u32, Channel>,
    unserved: Option<String>,
    weight: usize,
}

pub(super) async fn play(
    program: &Program,
    relay: &[String],
    (revision, scenario): (Revision, HostScenario),
    timeout: Duration,
) -> Result<HostOutput, Error> {
    let [notebook, stranger] = Party::BOTH.map(|server| Address::bind(server.endpoint(), Transport::Stdio, 0, relay));
    let [model, user] = [MODEL, USER].map(|endpoint| Address::bind(endpoint, Transport::Http, 0, relay));
    let addresses = [notebook?, stranger?, model?, user?];
    let (process, _folder) = launch::start(program, &addresses, &mock_servers::prompt(scenario)).await?;
    let (recorder, events) = Recorder::new(Arc::new(Semaphore::new(1)));
    let listener = Listener::new(addresses.to_vec(), recorder.clone(), false);
    let responder = Responder::new(HostRun::new(scenario, Vec::new(), HostEnd::Silent), recorder, Style::Plain);
    let servers = MockServers::new(scenario, revision);
    let mut mocks = Mocks { responder, servers, channels: HashMap::new(), unserved: None, weight: 0 };
    let overflow = mocks.serve(listener, events, &process, timeout).await;
    let output = process.tail();
    process.stop().await;
    let Mocks { responder, unserved, weight, .. } = mocks;
    Ok(HostOutput { run: responder.transcript.into_inner(), unserved, overflow, weight, output })
}

impl Mocks {
    /// Serves the host until it ends or falls silent. Gives the limit that it went past, if it did.
    async fn serve(
        &mut self,
        mut listener: Listener,
        mut events: mpsc::UnboundedReceiver<Event>,
        process: &Process,
        timeout: Duration,
    ) -> Option<String> {
        let (began, mut quiet_since) = (Instant::now(), Instant::now());
        let mut exit: Option<(String, Instant)> = None;
        loop {
            let deadline = match &exit {
                Some((_, at)) => *at + if listener.has_relays() { LINGER } else { FINAL_OUTPUT },
                None if self.responder.transcript.borrow().events.is_empty() => quiet_since + TO_BEGIN * timeout,
                None => quiet_since + if self.is_over() { LINGER.min(timeout) } else { timeout },
            };
            tokio::select! {
                biased;
                () = sleep_until(began + TO_FINISH * timeout) => return None,
                Some(event) = events.recv() => match event.kind {
                    EventKind::Overflow { limit } => return Some(limit),
                    _ => self.on_event(event),
                },
                arrival = listener.next() => match arrival {
                    Arrival::Request(request) => self.on_request(request),
                    Arrival::Relay(channel) => {
                        Party::at(&channel.endpoint).into_iter().for_each(|it| self.servers.connect(channel.client, it));
                        self.channels.insert(channel.client, channel);
                    }
                    Arrival::RelayEnded => {}
                },
                status = process.ended(), if exit.is_none() => exit = Some((status, Instant::now())),
                // On a loaded machine a host may be silent only because it has not had its turn.
                () = sleep_until(deadline) => if exit.is_some() || !process.is_busy() {
                    exit.into_iter().for_each(|(status, _)| self.responder.record(0, EventKind::Exit { status }));
                    return None;
                },
            }
            quiet_since = Instant::now();
        }
    }

    /// Whether the model's last answer ended the user's conversation.
    fn is_over(&self) -> bool {
        let run = self.responder.transcript.borrow();
        let last = run.events.windows(2).rfind(|pair| pair[0].prompt().is_some());
        last.is_some_and(|pair| pair[0].offers_tools() && !pair[0].shows(ERRAND) && pair[1].model_call().is_none())
    }

    fn on_event(&mut self, Event { endpoint, client, kind, .. }: Event) {
        self.responder.record_at(&endpoint, client, kind.clone());
        let EventKind::Line { bytes, .. } = kind else {
            self.servers.disconnect(client);
            return drop(self.channels.remove(&client));
        };
        self.weight += weight(&bytes);
        for (client, answer) in hosting::messages(&bytes).iter().flat_map(|it| self.servers.answer(client, it)) {
            if let Some(channel) = self.channels.get(&client).filter(|channel| !channel.is_closed()) {
                self.responder.say(channel, vec![answer.to_string().into_bytes()], EventFields::default());
            }
        }
    }

    fn on_request(&mut self, request: Request) {
        self.weight += weight(&request.bytes);
        let run = self.responder.transcript.borrow();
        let response = if request.endpoint != USER {
            model::respond(&request.method, path_of(&request.url), &request.bytes, run.events.len())
        } else if request.method == "POST" {
            let agrees = user::agrees(run.scenario, &run.events, &request.bytes.text());
            Response::ok("text/plain", if agrees { YES } else { "no" }.into())
        } else {
            return self.responder.ignore(request);
        };
        drop(run);
        self.unserved = response.unserved.or(self.unserved.take());
        let mut pending = self.responder.accept(request, 0);
        pending.headers.set("Content-Type", Some(response.media_type));
        self.responder.respond(pending, response.status, vec![response.body.into_bytes()]);
    }
}
