//! One run: the host is started, and all that reaches our servers, our model and our user is recorded.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hyper::{Response, StatusCode};
use mcpassay_spec::conversation::{read, weight};
use mcpassay_spec::hosting::{ERRAND, End, Event, Run, Scenario, Server};
use mcpassay_spec::provocation::PATH_HEADER;
use mcpassay_spec::transcript::What;
use mcpassay_spec::{Revision, Role, Transport};
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::cast::{self, Servers};
use super::endpoint::{self, Completion};
use super::{launch, user};
use crate::transport::doors::{self, Arrival, Body, Doors, Piece};
use crate::transport::intake::Intake;
use crate::transport::process::Process;
use crate::transport::relay::{self, INPUT_CLOSED};
use crate::transport::stdio::read_lines;
use crate::{Error, Program};

/// In timeouts: how long a host has to begin, and how long a run may last.
const TO_BEGIN: u32 = 3;
const TO_FINISH: u32 = 12;
/// How long a host that stays is watched after the model's last words, and its servers after it has ended.
const LINGER: Duration = Duration::from_secs(2);
/// How long what a host wrote as it ended may take to arrive.
const LAST_WORDS: Duration = Duration::from_millis(30);
const MAX_CONNECTIONS: usize = 64;

/// A run, and what could explain one that came to nothing.
pub(super) struct Played {
    pub run: Run,
    /// The last request that the model's endpoint could not serve.
    pub unserved: Option<String>,
    /// The limit that the host went past.
    pub overflow: Option<String>,
    /// About how much memory the events take.
    pub weight: usize,
    /// The end of the host's output.
    pub output: String,
}

struct Stage {
    scenario: Scenario,
    servers: Servers,
    outlets: HashMap<u32, mpsc::UnboundedSender<Piece>>,
    events: Vec<Event>,
    unserved: Option<String>,
    overflow: Option<String>,
    weight: usize,
    /// Whether the model has ended the user's conversation.
    is_over: bool,
}

pub(super) async fn play(
    program: &Program,
    relay: &[String],
    (revision, scenario): (Revision, Scenario),
    timeout: Duration,
) -> Result<Played, Error> {
    let doors = [Doors::open(Transport::Stdio, 0, relay).await?, Doors::open(Transport::Stdio, 0, relay).await?];
    let (process, _folder) = launch::start(program, &doors, &cast::prompt(scenario)).await?;
    let mut stage = Stage::new(revision, scenario);
    let end = stage.serve(&doors, &process, timeout).await;
    let output = process.tail();
    process.stop().await;
    let Stage { events, unserved, overflow, weight, .. } = stage;
    Ok(Played { run: Run { scenario, events, end }, unserved, overflow, weight, output })
}

impl Stage {
    fn new(revision: Revision, scenario: Scenario) -> Self {
        let (servers, outlets) = (Servers::new(scenario, revision), HashMap::new());
        Self {
            scenario,
            servers,
            outlets,
            events: Vec::new(),
            unserved: None,
            overflow: None,
            weight: 0,
            is_over: false,
        }
    }

    async fn serve(&mut self, doors: &[Doors; 2], process: &Process, timeout: Duration) -> End {
        let (intake, mut lines) = Intake::new(Arc::new(Semaphore::new(1)));
        let (arrived, mut arrivals) = mpsc::unbounded_channel::<Arrival>();
        let (mut connections, mut relays, mut clients) = (JoinSet::new(), JoinSet::new(), 0);
        let (began, mut quiet_since) = (Instant::now(), Instant::now());
        let mut exit: Option<(String, Instant)> = None;
        loop {
            let deadline = match &exit {
                Some((_, at)) => *at + if relays.is_empty() { LAST_WORDS } else { LINGER },
                None if self.events.is_empty() => quiet_since + TO_BEGIN * timeout,
                None => quiet_since + if self.is_over { LINGER.min(timeout) } else { timeout },
            };
            let has_room = connections.len() < MAX_CONNECTIONS;
            let next_relay = async {
                tokio::select! {
                    socket = doors[0].relay() => socket.map(|socket| (Server::BOTH[0], socket)),
                    socket = doors[1].relay() => socket.map(|socket| (Server::BOTH[1], socket)),
                }
            };
            let next_socket = async {
                tokio::select! { socket = doors[0].http.accept() => socket, socket = doors[1].http.accept() => socket }
            };
            tokio::select! {
                biased;
                () = sleep_until(began + TO_FINISH * timeout) => return End::Silent,
                Some(line) = lines.recv() => match line.what {
                    What::Overflow { limit } => {
                        self.overflow = Some(limit);
                        return End::Silent;
                    }
                    What::Line { bytes, .. } => self.on_line(line.client, &bytes),
                    _ => {}
                },
                Some(arrival) = arrivals.recv() => {
                    let response = self.on_request(&arrival);
                    // The host may have stopped waiting.
                    let _ = arrival.reply.send(response);
                }
                Ok((socket, _)) = next_socket, if has_room => {
                    connections.spawn(doors::serve(socket, false, intake.clone(), arrived.clone()));
                }
                Ok((server, socket)) = next_relay, if has_room => {
                    let ((input, output), (outlet, pieces)) = (socket.into_split(), mpsc::unbounded_channel());
                    let (client, intake) = (clients, intake.clone());
                    clients += 1;
                    self.servers.connect(client, server);
                    self.outlets.insert(client, outlet);
                    connections.spawn(async { drop(relay::feed(output, pieces).await) });
                    relays.spawn(async move { drop(read_lines(input, Role::Client, client, &intake).await) });
                }
                Some(_) = connections.join_next() => {}
                Some(_) = relays.join_next() => {}
                status = process.ended(), if exit.is_none() => exit = Some((status, Instant::now())),
                () = sleep_until(deadline) => match exit {
                    Some((status, _)) => return End::Exited(status),
                    // On a loaded machine a host may be silent only because it has not had its turn.
                    None if process.is_busy() => {}
                    None => return End::Silent,
                },
            }
            quiet_since = Instant::now();
        }
    }

    fn on_line(&mut self, client: u32, line: &[u8]) {
        let Some(server) = self.servers.server_of(client) else { return };
        if line.ends_with(INPUT_CLOSED) {
            self.servers.disconnect(client);
            self.outlets.remove(&client);
            return;
        }
        self.weight += weight(line);
        // Whether a message is well formed is for `certify client` to say.
        let messages = match read(line) {
            Some(Value::Array(batch)) => batch,
            other => Vec::from_iter(other),
        };
        for message in messages {
            let answers = self.servers.answer(client, &message);
            self.events.push(Event::Received(server, message));
            for (client, answer) in answers {
                let bytes = Piece::Bytes(format!("{answer}\n").into_bytes());
                if self.outlets.get(&client).is_some_and(|outlet| outlet.send(bytes).is_ok()) {
                    self.events.push(Event::Sent(server, answer));
                }
            }
        }
    }

    fn on_request(&mut self, arrival: &Arrival) -> Response<Body> {
        self.weight += weight(&arrival.bytes);
        let target = arrival.headers.get(PATH_HEADER).unwrap_or_default();
        let path = target.split('?').next().unwrap_or_default().trim_end_matches('/');
        let (status, why) = match (arrival.method.as_str(), read(&arrival.bytes)) {
            ("POST", _) if path == launch::USER_PATH => {
                let text = String::from_utf8_lossy(&arrival.bytes).into_owned();
                let agreed = user::agrees(self.scenario, &self.events, &text);
                self.events.push(Event::Question { text, agreed });
                return endpoint::users_answer(agreed);
            }
            ("POST", request) if path.ends_with("/chat/completions") => match request {
                Some(request) if request["messages"].is_array() => return self.complete(request),
                _ => (StatusCode::BAD_REQUEST, "the body is not a JSON object with `messages`"),
            },
            ("GET", _) if path.contains("/models") => return endpoint::models(path),
            _ => (StatusCode::NOT_FOUND, "only the chat-completions API is served"),
        };
        self.unserved = Some(format!("{} {path}, but {why}", arrival.method));
        endpoint::error(status, why)
    }

    fn complete(&mut self, request: Value) -> Response<Body> {
        let completion = Completion::of(&request);
        let response = completion.response(&request, self.events.len());
        let (prompted, replied) = (Event::Prompted(request), Event::Replied(completion.message));
        self.is_over = prompted.offers_tools() && !prompted.shows(ERRAND) && replied.model_call().is_none();
        self.events.extend([prompted, replied]);
        response
    }
}

#[cfg(test)]
mod tests {
    use mcpassay_spec::transcript::Headers;

    use super::*;

    #[test]
    fn what_the_endpoint_cannot_serve_gets_an_error_and_is_noted() {
        for (method, path, body, status) in [
            (
                "POST",
                "/openai/chat/completions?api-version=1",
                r#"{"messages": [7, {"content": {}}], "tools": 7}"#,
                200,
            ),
            ("GET", "/v1/models", "", 200),
            ("POST", "/v1/chat/completions", "[", 400),
            ("POST", "/v1/chat/completions", "[]", 400),
            ("POST", "/v1/responses", "{}", 404),
        ] {
            let mut stage = Stage::new(Revision::V2026_07_28, Scenario::Plain);
            let (headers, bytes) = (Headers(vec![(PATH_HEADER.into(), path.into())]), body.as_bytes().to_vec().into());
            let arrival = Arrival { method: method.into(), headers, bytes, reply: tokio::sync::oneshot::channel().0 };
            assert_eq!(stage.on_request(&arrival).status(), status, "{path}");
            assert_eq!(stage.unserved.is_some_and(|note| note.contains(path)), status != 200);
        }
    }
}
