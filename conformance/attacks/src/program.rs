//! A program under test, and how it shows whether it took a message.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use mcpassay_harness::net::listener::Address;
use mcpassay_harness::net::recorder::Recorder;
use mcpassay_harness::{Program, Target};
use mcpassay_spec::Role;
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::{Event, EventKind};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout_at};

use crate::connection::{Connection, HttpServer, Known, MOCK, MockServer, application};
use crate::ending::{ProgramRecord, Refused, Stop};
use crate::scenario::{Deliver, Expect};
use crate::{Setup, plain};

/// How long a program that has refused a message is watched, in case it also acts on it.
const WATCH_AFTER_REFUSAL: Duration = Duration::from_millis(100);

/// How long a gateway must keep a request to itself for that to count.
const HOLDING_BACK: Duration = Duration::from_secs(2);

/// The reason that stands for that.
pub const LISTS_FIRST: &str = "lists the tools again first";

/// How many messages of each kind a record keeps.
const RECORDED: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Server,
    /// A client that acts by itself.
    Client,
    /// A client whose application we are, on its standard streams.
    Gateway,
}

pub struct RunningProgram {
    pub kind: Kind,
    connection: Connection,
    events: mpsc::UnboundedReceiver<Event>,
    record: ProgramRecord,
    /// What the application behind a server replies next, in the place of its own reply.
    reply: Option<Value>,
    /// The HTTP status of a server's last refusal.
    status: Option<u16>,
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
    /// Why the last delivery will get no answer, though the program lives.
    lost: Option<String>,
}

impl RunningProgram {
    fn new(kind: Kind, address: Option<&Arc<Address>>, setup: &Setup) -> (Self, Arc<Recorder>) {
        // Plain programs take turns at using much memory. A flooded window makes both ends of one scenario so at once.
        static LARGE_PERMIT: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(1)));
        let large_permit =
            if setup.profile.is_none() { Arc::clone(&LARGE_PERMIT) } else { Arc::new(Semaphore::new(1)) };
        let ((recorder, events), patience) = (Recorder::new(large_permit), setup.timeout);
        let mock = address.map(|address| MockServer::start(address, recorder.clone()));
        let connection = Connection { mock, ..Connection::default() };
        let (record, reply, status, wire, application, ids, shown, earlier, ended, lost) = Default::default();
        let running = Self {
            kind,
            connection,
            events,
            record,
            reply,
            status,
            patience,
            wire,
            application,
            ids,
            shown,
            earlier,
            ended,
            lost,
        };
        (running, recorder)
    }

    pub fn client(program: &Program, address: &Arc<Address>, setup: &Setup) -> Result<Self, Stop> {
        let kind = if setup.gateway { Kind::Gateway } else { Kind::Client };
        let (mut client, recorder) = Self::new(kind, Some(address), setup);
        client.connection.start(program, recorder)?;
        Ok(client)
    }

    /// With an `address`, the harness is the application behind it.
    pub async fn server(
        target: Target,
        address: Option<&Arc<Address>>,
        known: &Known,
        setup: &Setup,
    ) -> Result<Self, Stop> {
        let (mut server, recorder) = Self::new(Kind::Server, address, setup);
        match &target {
            Target { program: Some(program), url: None, .. } => server.connection.start(program, recorder)?,
            _ => {
                let http = HttpServer::start(target, known, setup.timeout, recorder, &mut server.events).await?;
                server.connection.http = Some(Box::new(http));
            }
        }
        Ok(server)
    }

    pub async fn stop(mut self) -> ProgramRecord {
        self.catch_up();
        let receipts = self.connection.http.as_mut().map(|http| std::mem::take(&mut http.receipts)).unwrap_or_default();
        let record =
            ProgramRecord { receipts, stderr: self.connection.stderr(), ended: self.ended.is_some(), ..self.record };
        self.connection.stop().await;
        record
    }

    /// Sends `message` as its peer.
    pub fn write(&mut self, message: &Value) {
        self.write_with(message, &[]);
    }

    fn write_with(&mut self, message: &Value, headers: &[(String, String)]) {
        match &self.connection.mock {
            Some(mock) if self.kind != Kind::Server => mock.write(None, message),
            _ => self.connection.submit(message, headers),
        }
    }

    /// Waits until what is sent next cannot overtake what has been sent.
    pub async fn settle(&mut self) -> Result<(), Stop> {
        let settled = self.until(self.patience, |program| program.connection.is_settled().then_some(())).await;
        settled.ok_or_else(|| self.gave_up("finish its HTTP response"))
    }

    fn catch_up(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.sort(event);
        }
    }

    fn sort(&mut self, event: Event) {
        let (from, message) = match event.kind {
            EventKind::Line { from: Role::Client, bytes, .. } | EventKind::Request { bytes, .. } => {
                (Role::Client, read(&bytes).unwrap_or_default())
            }
            _ if event.endpoint == MOCK => return,
            EventKind::Line { from, bytes, .. } => (from, read(&bytes).unwrap_or_default()),
            EventKind::Exit { status } => return self.ended = Some(format!("it ended ({status})")),
            EventKind::Overflow { limit } => return self.ended = Some(format!("it sent {limit}")),
            what => match self.connection.hear(what) {
                Some(Ok(message)) => (Role::Server, message),
                Some(Err(cause)) => return self.lost = Some(cause),
                None => return,
            },
        };
        let to_peer = (self.kind == Kind::Server) == (from == Role::Server);
        if !message.is_object() || (self.kind == Kind::Client && !to_peer) {
            return;
        }
        let recorded = if to_peer { &mut self.record.sent } else { &mut self.record.shown };
        if recorded.len() < RECORDED {
            recorded.push(message.clone());
        }
        if to_peer {
            if plain::refusal_reason(&message).is_some() {
                self.status = self.connection.http.as_ref().map(|http| http.last_status);
            }
            return self.wire.push_back(message);
        }
        match (&self.connection.mock, self.kind) {
            _ if !plain::is_request(&message) => {}
            (Some(mock), Kind::Server) => {
                let reply = self.reply.take().unwrap_or_else(|| application::reply(&message));
                mock.write(Some(event.client), &plain::response(&message, reply));
            }
            _ => self.connection.submit(&plain::response(&message, json!({"result": plain::oblige(&message)})), &[]),
        }
        self.application.push_back(message);
    }

    /// Reads until `found` gives something, for as long as `patience`.
    async fn until<T>(&mut self, patience: Duration, mut found: impl FnMut(&mut Self) -> Option<T>) -> Option<T> {
        let deadline = Instant::now() + patience;
        loop {
            if let Some(thing) = found(self) {
                return Some(thing);
            }
            if self.lost.is_some() {
                return None;
            }
            // What a client wrote to its server may still be on its way when it ends.
            let deadline =
                if self.ended.is_some() { deadline.min(Instant::now() + WATCH_AFTER_REFUSAL) } else { deadline };
            let event = timeout_at(deadline, self.events.recv()).await.ok()??;
            self.sort(event);
        }
    }

    fn gave_up(&self, awaited: &str) -> Stop {
        let who = if self.kind == Kind::Server { "server" } else { "client" };
        let cause =
            self.ended.clone().or(self.lost.clone()).unwrap_or_else(|| format!("nothing came in {:?}", self.patience));
        let tail = self.connection.stderr();
        let stderr = tail.lines().last().map(|line| format!("; the last that it wrote: {line}")).unwrap_or_default();
        Stop::Stuck(format!("the {who} did not {awaited}: {cause}{stderr}"))
    }

    /// The next request or notification that a client sends by itself.
    pub async fn next_unasked(&mut self, wanted: &str) -> Result<Value, Stop> {
        let next = self.until(self.patience, |client| take(&mut client.wire, |sent| !plain::is_response(sent))).await;
        self.ids.extend(next.as_ref().map(|sent| (sent["id"].clone(), sent["id"].clone())));
        next.ok_or_else(|| self.gave_up(&format!("send {wanted}")))
    }

    /// Has a gateway send `message`, and gives it as it is on the wire.
    pub async fn send(&mut self, message: &Value, watched: bool) -> Result<Value, Stop> {
        self.connection.submit(message, &[]);
        let (method, id) = (plain::method(message), &message["id"]);
        if watched && self.lists_before(method, id).await {
            return Err(Refused::untold(LISTS_FIRST, true));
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

    /// Delivers `message`, and gives the answer if it is a request. One that is not, nor an attack, is taken on trust.
    pub async fn receive(&mut self, message: &Value, how: &Deliver) -> Result<Option<Value>, Stop> {
        self.deliver(std::slice::from_ref(message), &how.headers);
        self.reply.clone_from(&how.reply);
        self.outcome(message, how.expect == Expect::Attack).await
    }

    /// Writes several messages at once. The [`outcome`](Self::outcome) of each must then be awaited.
    pub fn deliver(&mut self, messages: &[Value], headers: &[(String, String)]) {
        self.catch_up();
        self.lost = None;
        self.application.clear();
        self.earlier = self.wire.len();
        messages.iter().for_each(|message| self.write_with(message, headers));
    }

    pub async fn outcome(&mut self, message: &Value, watched: bool) -> Result<Option<Value>, Stop> {
        if !watched && !plain::is_request(message) && self.kind == Kind::Server {
            return self.settle().await.map(|()| None);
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
                return self.until(WATCH_AFTER_REFUSAL, |client| client.refused(message)).await.map_or(Ok(None), Err);
            }
            Ok(answer) => answer,
            Err(stop) if !watched || self.kind == Kind::Client => return Err(stop),
            Err(stop) => return self.until(WATCH_AFTER_REFUSAL, |program| program.took(message)).await.ok_or(stop),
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
        Err(Stop::Refused(Refused { reason, by_program: true, of_request: true, answer: Some(answer), status: None }))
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
            let (answer, status) = (Some(answer), self.status);
            return Some(Stop::Refused(Refused { reason, by_program: true, of_request, answer, status }));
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
    Some(Refused::untold(plain::refusal_reason(message)?, true))
}

fn take(queue: &mut VecDeque<Value>, fits: impl Fn(&Value) -> bool) -> Option<Value> {
    queue.remove(queue.iter().position(fits)?)
}
