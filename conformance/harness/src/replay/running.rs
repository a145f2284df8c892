//! A program under test, and how it shows whether it took a message.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Event, What};
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout_at};

use super::stage::{Refused, Stop};
use super::{Setup, plain};
use crate::Program;
use crate::certify::client::line_for_relay;
use crate::transport::Task;
use crate::transport::intake::Intake;
use crate::transport::stdio::{Pipe, read_lines, write_lines};

/// How long a program that has refused a message is watched, in case it also acts on it.
const AFTERMATH: Duration = Duration::from_millis(100);

/// How long a gateway must keep a request to itself for that to count.
const HOLDING_BACK: Duration = Duration::from_secs(2);

type Lines = mpsc::UnboundedSender<Vec<Vec<u8>>>;
type Door = (Arc<Mutex<Option<Lines>>>, Task);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Server,
    /// A client that acts by itself.
    Client,
    /// A client whose application we are, on its standard streams.
    Gateway,
}

pub struct Running {
    pub kind: Kind,
    pipe: Pipe,
    events: mpsc::UnboundedReceiver<Event>,
    /// To the stdio server that a client started last, and the task that lets such servers in.
    door: Option<Door>,
    patience: Duration,
    /// What it has sent its peer, and given its application, that no step has used.
    wire: VecDeque<Value>,
    application: VecDeque<Value>,
    /// The id of each of a client's requests on the wire, and to its application.
    ids: Vec<(Value, Value)>,
    /// The message that a gateway last gave its application.
    pub shown: Option<Value>,
    /// How much of `wire` came before the last delivery, and so says nothing about it.
    earlier: usize,
    ended: Option<String>,
}

impl Running {
    /// A client reaches us through the socket `door`.
    pub fn start(kind: Kind, program: &Program, door: Option<&Path>, setup: &Setup) -> Result<Self, Stop> {
        // Plain programs take turns at being heavy. A flooded window makes both ends of one scenario so at once.
        static HEAVY: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(1)));
        let heavy = if setup.profile.is_none() { Arc::clone(&HEAVY) } else { Arc::new(Semaphore::new(1)) };
        let ((intake, events), patience) = (Intake::new(heavy), setup.timeout);
        let door = door.map(|path| open_door(path, intake.clone())).transpose()?;
        let pipe = Pipe::start(program, intake).map_err(|error| Stop::Stuck(error.to_string()))?;
        let (wire, application, ids) = Default::default();
        Ok(Self { kind, pipe, events, door, patience, wire, application, ids, shown: None, earlier: 0, ended: None })
    }

    pub async fn stop(self) {
        drop(self.door);
        self.pipe.stop().await;
    }

    /// Sends `message` as its peer.
    pub fn write(&self, message: &Value) {
        let Some((door, _)) = &self.door else { return self.submit(message) };
        if let Some(lines) = &*door.lock().unwrap_or_else(PoisonError::into_inner) {
            // A peer that has gone shows in its output.
            let _ = lines.send(vec![line_for_relay(message.to_string().as_bytes())]);
        }
    }

    fn submit(&self, message: &Value) {
        self.pipe.write(vec![message.to_string().into_bytes()]);
    }

    fn sort(&mut self, event: Event) {
        let (from, bytes) = match event.what {
            What::Line { from, bytes, .. } => (from, bytes),
            What::Exit { status } => return self.ended = Some(format!("it ended ({status})")),
            What::Overflow { limit } => return self.ended = Some(format!("it sent {limit}")),
            _ => return,
        };
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&bytes) else { return };
        match (self.kind, from) {
            (Kind::Server, _) | (_, Role::Client) => self.wire.push_back(message),
            (Kind::Gateway, _) => {
                if plain::is_request(&message) {
                    self.submit(&plain::response(&message, json!({"result": plain::oblige(&message)})));
                }
                self.application.push_back(message);
            }
            (Kind::Client, _) => {}
        }
    }

    /// Reads until `found` gives something, for as long as `patience`.
    async fn until<T>(&mut self, patience: Duration, mut found: impl FnMut(&mut Self) -> Option<T>) -> Option<T> {
        let deadline = Instant::now() + patience;
        loop {
            if let Some(thing) = found(self) {
                return Some(thing);
            }
            // What a client wrote to its server may still be on its way when it ends.
            let deadline = if self.ended.is_some() { deadline.min(Instant::now() + AFTERMATH) } else { deadline };
            let event = timeout_at(deadline, self.events.recv()).await.ok()??;
            self.sort(event);
        }
    }

    fn gave_up(&self, awaited: &str) -> Stop {
        let who = if self.kind == Kind::Server { "server" } else { "client" };
        let cause = self.ended.clone().unwrap_or_else(|| format!("nothing came in {:?}", self.patience));
        let tail = self.pipe.process.tail();
        let said = tail.lines().last().map(|line| format!("; its last words: {line}")).unwrap_or_default();
        Stop::Stuck(format!("the {who} did not {awaited}: {cause}{said}"))
    }

    /// The next request or notification that a client sends by itself.
    pub async fn next_unasked(&mut self, wanted: &str) -> Result<Value, Stop> {
        let next = self.until(self.patience, |client| take(&mut client.wire, |sent| !plain::is_response(sent))).await;
        self.ids.extend(next.as_ref().map(|sent| (sent["id"].clone(), sent["id"].clone())));
        next.ok_or_else(|| self.gave_up(&format!("send {wanted}")))
    }

    /// Has a gateway send `message`, and gives it as it is on the wire.
    pub async fn send(&mut self, message: &Value, watched: bool) -> Result<Value, Stop> {
        self.submit(message);
        let (method, id) = (plain::method(message), &message["id"]);
        if watched && self.lists_before(method, id).await {
            let reason = "lists the tools again first".into();
            return Err(Stop::Refused(Refused { reason, by_program: true, of_request: false, answer: None }));
        }
        let sent = self.until(self.patience, |client| {
            let sent = take(&mut client.wire, |sent| plain::method(sent) == method).map(Ok);
            sent.or_else(|| take(&mut client.application, |shown| plain::answers(shown, id)).map(Err))
        });
        match sent.await.ok_or_else(|| self.gave_up(&format!("send {method}")))? {
            Ok(sent) => {
                self.ids.push((sent["id"].clone(), id.clone()));
                Ok(sent)
            }
            Err(answer) => Err(refusal(&answer).unwrap_or(Stop::Stuck(format!("the client answered {method} itself")))),
        }
    }

    /// Whether a gateway holds back our request `id` until it has a list of its own.
    async fn lists_before(&mut self, method: &str, id: &Value) -> bool {
        let sent = |client: &Self, method| client.wire.iter().any(|sent| plain::method(sent) == method);
        let dealt_with =
            |client: &Self| sent(client, method) || client.application.iter().any(|shown| plain::answers(shown, id));
        let patience = self.patience;
        self.until(patience, |client| (dealt_with(client) || sent(client, "tools/list")).then_some(())).await;
        sent(self, "tools/list") && self.until(HOLDING_BACK, |client| dealt_with(client).then_some(())).await.is_none()
    }

    /// Delivers `message`, and gives the answer if it is a request. Unless `watched`, one that is not is taken on trust.
    pub async fn receive(&mut self, message: &Value, watched: bool) -> Result<Option<Value>, Stop> {
        self.deliver(std::slice::from_ref(message));
        self.outcome(message, watched).await
    }

    /// Writes several messages at once. The [`outcome`](Self::outcome) of each must then be awaited.
    pub fn deliver(&mut self, messages: &[Value]) {
        while let Ok(event) = self.events.try_recv() {
            self.sort(event);
        }
        self.application.clear();
        self.earlier = self.wire.len();
        messages.iter().for_each(|message| self.write(message));
    }

    pub async fn outcome(&mut self, message: &Value, watched: bool) -> Result<Option<Value>, Stop> {
        if !watched && !plain::is_request(message) && self.kind == Kind::Server {
            return Ok(None);
        }
        if self.kind == Kind::Client && !plain::is_request(message) && !plain::is_response(message) {
            return Err(Stop::Stuck("only a gateway shows whether it took a notification".into()));
        }
        if self.kind == Kind::Client
            && plain::is_response(message)
            && !self.ids.iter().any(|(id, _)| *id == message["id"])
        {
            return Err(Stop::Stuck("the client chose another id than the scenario needs".into()));
        }
        let sign = self.until(self.patience, |program| {
            program.refused(message).map(Err).or_else(|| program.took(message).map(Ok))
        });
        let answer = match sign.await.ok_or_else(|| self.gave_up("show whether it took the message"))? {
            // Going on is a weak sign, so a refusal that follows it outweighs it.
            Ok(None) if watched && self.kind == Kind::Client => {
                return self.until(AFTERMATH, |client| client.refused(message)).await.map_or(Ok(None), Err);
            }
            Ok(answer) => answer,
            Err(stop) if !watched || self.kind == Kind::Client => return Err(stop),
            Err(stop) => return self.until(AFTERMATH, |program| program.took(message)).await.ok_or(stop),
        };
        if self.kind == Kind::Gateway && plain::is_request(message) {
            self.shown = take(&mut self.application, |shown| shown["method"] == message["method"]);
        }
        let Some(answer) = answer else { return Ok(None) };
        let result = &answer["result"];
        let asked_again = message["params"]["requestState"].is_string() && result["resultType"] == "input_required";
        let reason = match &answer["error"]["code"] {
            Value::Number(code) => format!("error {code}"),
            _ if result["isError"] == true => "tool error".into(),
            _ if asked_again => "asked again".into(),
            _ => return Ok(Some(answer)),
        };
        Err(Stop::Refused(Refused { reason, by_program: true, of_request: true, answer: Some(answer) }))
    }

    /// Our id for the request that `response` answers.
    fn our_id(&self, response: &Value) -> Value {
        self.ids.iter().rfind(|(theirs, _)| *theirs == response["id"]).map_or(&response["id"], |(_, ours)| ours).clone()
    }

    fn refused(&mut self, message: &Value) -> Option<Stop> {
        let refuses = |sent: &Value| {
            plain::refusal_reason(sent).is_some() && (sent["id"].is_null() || sent["id"] == message["id"])
        };
        if let Some(answer) = take(&mut self.wire, refuses) {
            let (reason, of_request) = (plain::refusal_reason(&answer)?.into(), plain::is_request(message));
            return Some(Stop::Refused(Refused { reason, by_program: true, of_request, answer: Some(answer) }));
        }
        // The one refusal of which the peer is not told (AT-902).
        let id = self.our_id(message);
        let unconsented = |shown: &Value| shown["id"] == id && plain::refusal_reason(shown) == Some("consent-required");
        refusal(&take(&mut self.application, unconsented)?)
    }

    /// The sign that it acted on `message`, with its answer if that is the sign.
    fn took(&mut self, message: &Value) -> Option<Option<Value>> {
        let no_refusal = |sent: &Value| plain::refusal_reason(sent).is_none();
        if plain::is_request(message) {
            return take(&mut self.wire, |sent| plain::answers(sent, &message["id"]) && no_refusal(sent)).map(Some);
        }
        if self.kind == Kind::Gateway {
            let id = self.our_id(message);
            let same = |shown: &Value| {
                let errors_agree = shown["error"]["code"] == message["error"]["code"];
                shown["method"] == message["method"] && shown["id"] == id && errors_agree
            };
            self.shown = Some(take(&mut self.application, same)?);
            return Some(None);
        }
        // A client that acts by itself shows that it took a response by going on from it.
        let gave_up = |sent: &Value| sent["params"]["requestId"] == message["id"];
        if self.wire.iter().any(gave_up) {
            return None;
        }
        let asks = message["result"]["inputRequests"].is_object();
        let goes_on = |sent: &Value| match message["error"].is_object() {
            true => plain::method(sent) == plain::INITIALIZE,
            false if asks => sent["params"]["inputResponses"]
                .as_object()
                .is_some_and(|given| given.values().any(|answer| answer["model"].is_string())),
            false => {
                !plain::is_response(sent)
                    && !plain::is_hello(sent)
                    && plain::method(sent) != "notifications/cancelled"
                    && no_refusal(sent)
            }
        };
        (self.kind == Kind::Client && plain::is_response(message) && self.wire.iter().skip(self.earlier).any(goes_on))
            .then_some(None)
    }
}

/// A refusal of which a gateway has told only its application.
fn refusal(message: &Value) -> Option<Stop> {
    Some(Stop::Refused(Refused {
        reason: plain::refusal_reason(message)?.into(),
        by_program: true,
        of_request: false,
        answer: None,
    }))
}

fn take(queue: &mut VecDeque<Value>, fits: impl Fn(&Value) -> bool) -> Option<Value> {
    queue.remove(queue.iter().position(fits)?)
}

/// Some clients start their server twice, first to find its era. Whichever spoke last is answered.
fn open_door(path: &Path, intake: Arc<Intake>) -> Result<Door, Stop> {
    let _ = std::fs::remove_file(path);
    let listener = UnixListener::bind(path)
        .map_err(|error| Stop::Stuck(format!("cannot listen at {}: {error}", path.display())))?;
    let newest = Arc::new(Mutex::new(None));
    let shared = Arc::clone(&newest);
    let task = Task::spawn(async move {
        let mut connections = Vec::new();
        while let Ok((stream, _)) = listener.accept().await {
            let ((input, output), (lines, queue), intake) =
                (stream.into_split(), mpsc::unbounded_channel(), intake.clone());
            *shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(lines);
            connections.push(Task::spawn(write_lines(output, queue)));
            connections.push(Task::spawn(async move { drop(read_lines(input, Role::Client, 0, &intake).await) }));
        }
    });
    Ok((newest, task))
}
