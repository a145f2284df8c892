//! The AttestMCP channel to one server: opens and renews it, sends requests, and matches their answers.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpassay_attest::{Accepted, Client, Kind, Moment, Peer, Profile, Reason, Refusal, Ticket, Warning};
use mcpassay_peer::wire::MAX_MESSAGE;
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use super::case_variants::{has_case_variant, has_variant_of_capabilities};
use super::host::{Answer, Call};
use super::pending::{Hello, Pending, PendingRequests};
use super::tools::Tools;
use crate::budget::Credit;
use crate::flaw::{self, Flaw};
use crate::outline::{self, Head};
use crate::rpc::{self, Key};
use crate::spelling::Spelling;
use crate::text::{Text, Unreadable};
use crate::upstream::Connection;
use crate::{excerpt, note};

const HELLO_TIMEOUT: Duration = Duration::from_secs(150);
/// How long open requests may delay a goodbye.
const LINGER: Duration = Duration::from_secs(1);
/// How long `initialize` waits for the signed error that allows it. `serve` gives one after about 10 seconds.
const FALLBACK_GRACE: Duration = Duration::from_secs(15);
/// How many seconds before its credentials lapse a channel is replaced.
const RENEWAL_MARGIN: u64 = 300;
/// Beyond these, a URI is taken to be new to its server.
const MAX_URIS: usize = 100_000;
/// More than an envelope takes.
const ENVELOPE_SIZE: usize = 1 << 10;

/// What a text from the server leaves for the proxy to do.
pub enum Received {
    /// A request, a notification, or an error that answers nothing.
    Unasked(Accepted, Credit),
    Answered,
    /// Ask the user, and pass the text in again.
    Unsigned(Text),
    Nothing,
}

pub struct Remote {
    pub name: String,
    pub client: RefCell<Client>,
    pub tools: Tools,
    /// Those that it declared, once it has.
    pub capabilities: RefCell<Option<Value>>,
    /// Why it has ended.
    pub ended: RefCell<Option<String>>,
    /// A message went missing, and the host has yet to be told.
    pub gap: Cell<bool>,
    /// The URIs that it has listed or been sent, and so can learn nothing from.
    uris: RefCell<HashSet<Key>>,
    connection: RefCell<Option<Connection>>,
    over_http: bool,
    grace: Duration,
    instance: String,
    pending: PendingRequests,
    /// Keeps the host's messages in order while they wait for a channel.
    turn: Mutex<()>,
    /// The same while a call waits for a list of tools.
    pub listing: Mutex<()>,
    opened_by: RefCell<Option<Hello>>,
    /// Why the last hello opened no channel.
    refused: RefCell<Option<Value>>,
    /// The server says that it has forgotten the channel.
    forgotten: Cell<bool>,
    /// When the credentials lapse, and when to replace the channel.
    renewal: Cell<(u64, Option<u64>)>,
    /// An answer to `initialize` that came before the error for `server/discover` (AT-409).
    early: RefCell<Option<Vec<u8>>>,
}

impl Remote {
    pub fn new(name: String, client: Client, connection: Connection, over_http: bool, grace: Duration) -> Self {
        Self {
            name,
            client: RefCell::new(client),
            tools: Tools::default(),
            capabilities: RefCell::default(),
            ended: RefCell::default(),
            gap: Cell::default(),
            uris: RefCell::default(),
            connection: RefCell::new(Some(connection)),
            over_http,
            grace,
            instance: rpc::fresh_id(),
            pending: PendingRequests::default(),
            turn: Mutex::default(),
            listing: Mutex::default(),
            opened_by: RefCell::default(),
            refused: RefCell::default(),
            forgotten: Cell::default(),
            renewal: Cell::default(),
            early: RefCell::default(),
        }
    }

    /// Sends a request, opening a channel if need be. `None` if the host cancels it.
    pub async fn request(&self, request: Value, call: Call) -> Option<Answer> {
        let turn = self.turn.lock().await;
        let hello = match (rpc::method(&request), rpc::version(&request)) {
            _ if self.has_channel() => None,
            (rpc::INITIALIZE, _) => Some(Hello::Handshake),
            (rpc::DISCOVER, version) => Some(Hello::Discover(version.unwrap_or_default().to_owned())),
            _ => match self.open_channel(rpc::version(&request)).await {
                Ok(()) => None,
                Err(error) => return Some(Answer::own(rpc::addressed(error, &request["id"]), call.credit)),
            },
        };
        if call.cancelled.get() {
            return None;
        }
        let answer = self.transmit(request, hello, call);
        drop(turn);
        answer.await.ok()
    }

    pub async fn notify(&self, notification: Value, credit: Credit) {
        drop(self.listing.lock().await);
        let _turn = self.turn.lock().await;
        if self.open_channel(None).await.is_ok() {
            self.send(notification, None, credit);
        }
    }

    /// Passes a cancellation on if it is for a request that is here, or else if `always`.
    pub fn cancel(&self, notification: &Value, always: bool, credit: Credit) {
        let key = rpc::key(&notification["params"]["requestId"]);
        let mut notification = notification.clone();
        match self.pending.take(|pending| pending.parent == Some(key) && pending.hello.is_none()) {
            Some(pending) => notification["params"]["requestId"] = pending.id,
            None if always => {}
            None => return,
        }
        if self.has_channel() {
            self.send(notification, None, credit);
        }
    }

    /// Sends a notification, or the response to the request that gave `ticket`.
    pub fn send(&self, mut message: Value, ticket: Option<Ticket>, credit: Credit) {
        let (id, method) = (message["id"].clone(), excerpt(rpc::method(&message), 64));
        if ticket.is_some() && rpc::encode(&message).len() + ENVELOPE_SIZE > MAX_MESSAGE {
            message = Flaw::of(Unreadable::TooLong).error(&id, "the host's answer");
        }
        let mut client = self.client.borrow_mut();
        let sealed = client.send(message, ticket, Moment::system()).or_else(|reason| match ticket {
            Some(_) => client.send(rpc::refusal(&id, reason), ticket, Moment::system()),
            None => Err(reason),
        });
        drop(client);
        match sealed {
            Ok(sealed) => self.write(sealed, credit),
            Err(reason) => self.note(&format!("did not send a message {method}: {} ({reason})", reason.meaning())),
        }
    }

    /// Whether one of its open requests has this id or progress token.
    pub fn awaits(&self, key: Key) -> bool {
        self.pending.has(|pending| pending.key == key || pending.progress == Some(key))
    }

    /// Whether what the host sends now must wait behind a call whose tool is being listed.
    pub fn is_listing(&self) -> bool {
        self.listing.try_lock().is_err()
    }

    pub fn has_seen(&self, uri: &Value) {
        let mut uris = self.uris.borrow_mut();
        if uris.len() < MAX_URIS {
            uris.insert(rpc::key(uri));
        }
    }

    pub fn knows(&self, uri: &Value) -> bool {
        self.uris.borrow().contains(&rpc::key(uri))
    }

    /// Whether it was admitted without credentials.
    pub fn is_unsigned(&self) -> bool {
        matches!(self.client.borrow().peer(), Peer::Unsigned)
    }

    fn spelling(&self) -> Spelling {
        if self.is_unsigned() { Spelling::Plain } else { Spelling::Attested }
    }

    /// Whether it has no channel, never had one, and none has been asked for.
    pub fn is_untouched(&self) -> bool {
        !self.has_channel() && self.opened_by.borrow().is_none() && self.pending.count() == 0
    }

    fn has_channel(&self) -> bool {
        match self.client.borrow().peer() {
            Peer::Unsigned => true,
            Peer::Attested(credentials) => !self.forgotten.get() && credentials.check(Moment::system().now()).is_ok(),
            _ => false,
        }
    }

    /// Waits for a channel, and asks for one unless the host has. Gives the error that says why there is none.
    async fn open_channel(&self, version: Option<&str>) -> Result<(), Value> {
        while !self.has_channel() && self.pending.has(|pending| pending.hello.is_some()) {
            self.pending.settled().await;
        }
        if self.has_channel() {
            return Ok(());
        }
        let hello = self.opened_by.borrow().clone().or(version.map(|version| Hello::Discover(version.to_owned())));
        let unopened = "no channel is open: begin with initialize, or name a revision in _meta";
        let why =
            || self.refused.borrow().clone().unwrap_or_else(|| rpc::error(&Value::Null, rpc::INVALID_PARAMS, unopened));
        self.send_hello(hello.ok_or_else(why)?).await
    }

    async fn send_hello(&self, hello: Hello) -> Result<(), Value> {
        let answer = self.transmit(hello.request(), Some(hello), Call::default()).await;
        let answer = answer.map_or_else(|_| rpc::refusal(&Value::Null, Reason::NoChannel), |answer| answer.message);
        if answer.get("result").is_some() { Ok(()) } else { Err(answer) }
    }

    /// Whether the channel should now be replaced. Says so once.
    pub fn renewal_is_due(&self) -> bool {
        let (lapse, time) = self.renewal.get();
        let due = time.is_some_and(|time| time <= Moment::system().now());
        if due {
            self.renewal.set((lapse, None));
        }
        due
    }

    pub async fn renew(&self) {
        let Some(hello) = self.opened_by.borrow().clone() else { return };
        if self.send_hello(hello.clone()).await.is_ok() {
            // A server moves to the new channel when it sees it used.
            drop(self.transmit(hello.request(), None, Call::default()));
        }
    }

    fn transmit(&self, mut request: Value, hello: Option<Hello>, call: Call) -> oneshot::Receiver<Answer> {
        let (parent, credit, is_subscription) = (call.key, call.credit, rpc::method(&request) == rpc::LISTEN);
        let (id, progress, (waiter, answer)) =
            (request["id"].clone(), rpc::progress_token(&request), oneshot::channel());
        let is_opening = matches!(rpc::method(&request), rpc::INITIALIZE | rpc::DISCOVER);
        if matches!(&hello, Some(Hello::Discover(version)) if !version.is_empty()) {
            request["params"]["_meta"][rpc::INSTANCE] = self.instance.as_str().into();
        }
        let mut client = self.client.borrow_mut();
        let sealed = match (&*self.ended.borrow(), &hello) {
            (Some(why), _) => Err(rpc::error(&id, rpc::INTERNAL_ERROR, why)),
            _ if self.pending.count() >= rpc::MAX_IN_FLIGHT => Err(rpc::error(&id, rpc::INTERNAL_ERROR, rpc::TOO_MANY)),
            (None, Some(_)) => client.hello(request, Moment::system()).map_err(|reason| rpc::refusal(&id, reason)),
            (None, None) => client.send(request, None, Moment::system()).map_err(|reason| rpc::refusal(&id, reason)),
        };
        drop(client);
        match sealed {
            Ok(sealed) => {
                let silence = || rpc::error(&id, rpc::INTERNAL_ERROR, "the server did not answer the hello");
                let failure = hello.as_ref().map(|_| (Instant::now() + HELLO_TIMEOUT, silence()));
                let key = rpc::key(&id);
                self.pending.add(Pending {
                    id,
                    key,
                    parent,
                    progress,
                    hello,
                    is_opening,
                    is_subscription,
                    failure,
                    waiter,
                });
                self.write(sealed, credit);
            }
            Err(error) => drop(waiter.send(Answer::own(error, credit))),
        }
        answer
    }

    pub fn receive(&self, text: Text) -> Received {
        let mut accepted = match self.verify(&text) {
            Ok(accepted) => accepted,
            Err(refusal) if refusal.reason == Reason::ConsentRequired => return Received::Unsigned(text),
            Err(refusal) => {
                self.refuse(*refusal, text);
                return Received::Nothing;
            }
        };
        for warning in &accepted.warnings {
            match warning {
                Warning::Gap => {
                    self.gap.set(true);
                    self.tools.mark_stale();
                }
                // The user is asked about these as about any tool that has changed.
                Warning::ToolChanged => {
                    let tools = accepted.message["result"]["tools"].as_array_mut();
                    tools.into_iter().for_each(|tools| tools.append(&mut accepted.withheld));
                }
                Warning::PinDowngrade => {
                    self.note("warning: it showed credentials before, and now shows none (pin-downgrade)")
                }
                warning => {
                    self.note(&format!("warning: nothing that it sends is authenticated or limited ({warning})"))
                }
            }
        }
        let id = accepted.message["id"].clone();
        let key = rpc::key(&id);
        let is_opening = || self.pending.has(|pending| pending.key == key && pending.is_opening);
        if has_case_variant(&accepted.message) || (has_variant_of_capabilities(&accepted.message) && is_opening()) {
            let cause = "it has a member that differs only in case from one of MCP's".into();
            let flaw = Flaw { reason: Reason::MalformedMessage, cause };
            self.note(&flaw.describe("a message"));
            accepted.message = flaw.error(&id, "the server's message");
            if !accepted.kind.is_response() {
                if accepted.kind == Kind::Request {
                    self.send(accepted.message, Some(accepted.ticket), text.credit);
                }
                return Received::Nothing;
            }
        }
        if !accepted.kind.is_response() || id.is_null() {
            return Received::Unasked(accepted, text.credit);
        }
        let pending = self.pending.take(|pending| pending.key == key);
        let rounded =
            || self.pending.take(|pending| accepted.ticket.channel().is_none() && rpc::is_rounded(&id, &pending.id));
        let Some(pending) = pending.or_else(rounded) else { return Received::Nothing };
        accepted.message["id"] = pending.id;
        if let Some(hello) = pending.hello.as_ref().filter(|_| accepted.kind == Kind::Result) {
            self.opened(hello);
        }
        let early = pending.hello.as_ref().and_then(|_| self.early.take());
        let _ = pending.waiter.send(Answer { message: accepted.message, credit: text.credit, size: text.bytes.len() });
        early.map_or(Received::Answered, |bytes| self.receive(Text::new(bytes, Credit::default())))
    }

    fn verify(&self, text: &Text) -> Result<Accepted, Box<Refusal>> {
        let receive = |bytes: &[u8]| self.client.borrow_mut().receive(bytes, Moment::system());
        receive(&text.bytes).or_else(|refusal| {
            // `serve` does the same for a server behind it.
            let is_flawed = refusal.reason == Reason::MalformedJson && self.is_unsigned();
            let rest = is_flawed
                .then(|| flaw::without_unfit(&text.bytes, Profile::Hardened, |unfit| self.note(&unfit.describe())));
            rest.flatten().map_or(Err(refusal), |rest| receive(&rest))
        })
    }

    /// Whoever waits for a text that is no message is told so.
    fn refuse_flawed(&self, refusal: &mut Refusal, text: &Text) {
        let known = Flaw { reason: refusal.reason, cause: refusal.reason.meaning().into() };
        let flaw = match text.unreadable() {
            Some(why) => Flaw::of(why),
            None => flaw::read_message(&text.bytes, Profile::Hardened).err().unwrap_or(known),
        };
        let batched =
            outline::parts(&text.bytes, b'[').take(rpc::MAX_IN_FLIGHT).map(|item| Head::of(item, self.spelling()));
        for head in std::iter::once(text.head(self.spelling())).chain(batched) {
            match head {
                Head::Response(id) | Head::Bare(id) => {
                    self.fail_soon(&id, flaw.error(&id, "the server's answer"), self.grace)
                }
                Head::Request(id) if !id.is_null() => refusal.answer = Some(rpc::refusal(&id, refusal.reason)),
                Head::Other if let Some(why) = text.unreadable() => {
                    let error = rpc::error(&Value::Null, rpc::INTERNAL_ERROR, flaw::lost_answer(why));
                    self.pending.fail_soon(|pending| !pending.is_subscription, &error, self.grace);
                }
                _ => {}
            }
        }
    }

    fn opened(&self, hello: &Hello) {
        self.forgotten.set(false);
        if self.opened_by.replace(Some(hello.clone())).is_some() {
            // What was learnt on a channel that has ended is not used (AT-412).
            self.tools.mark_stale();
        }
        if let Peer::Attested(credentials) = self.client.borrow().peer() {
            let (lapse, now) = (credentials.lapses_at(), Moment::system().now());
            // A server with nothing newer to show is not asked again until the channel has ended.
            let time = lapse - RENEWAL_MARGIN.min(lapse.saturating_sub(now) / 2);
            self.renewal.set((lapse, (lapse > self.renewal.get().0).then_some(time)));
        }
    }

    fn refuse(&self, mut refusal: Refusal, text: Text) {
        let remedy = if refusal.reason == Reason::NameRequired { ": give `attest connect` --server-id" } else { "" };
        self.note(&format!("refused a message: {refusal}{remedy}"));
        if refusal.kind.is_none() {
            self.refuse_flawed(&mut refusal, &text);
        }
        if let Some(answer) = refusal.answer.take() {
            self.write(answer, text.credit.clone());
        }
        let attested = matches!(self.client.borrow().peer(), Peer::Attested(_));
        self.forgotten.update(|known| known || (attested && refusal.peer_reason == Some(Reason::UnknownChannel)));
        let Some(id) = refusal.id.as_ref().filter(|_| refusal.kind.is_some_and(Kind::is_response)) else { return };
        let probing = self.pending.has(|pending| matches!(pending.hello, Some(Hello::Discover(_))));
        let grace = match refusal.reason {
            // These are copies of answers to other requests.
            Reason::Replayed | Reason::UnexpectedResponse => return,
            Reason::VersionDowngrade if probing => {
                self.early.replace(Some(text.bytes));
                FALLBACK_GRACE
            }
            _ if refusal.authentic => Duration::ZERO,
            _ => self.grace,
        };
        let mut error = rpc::refusal(id, refusal.peer_reason.unwrap_or(refusal.reason));
        error["error"]["message"] = format!("AttestMCP: {refusal}{remedy}").into();
        let key = rpc::key(id);
        if self.pending.has(|pending| pending.key == key && pending.hello.is_some()) {
            self.refused.replace(Some(error.clone()));
        }
        self.fail_soon(id, error, grace);
    }

    /// Fails the request `id` with `error`, unless its answer comes within `grace`. It is not sent again (AT-509).
    pub fn fail_soon(&self, id: &Value, error: Value, grace: Duration) {
        let key = rpc::key(id);
        self.pending.fail_soon(|pending| pending.key == key, &error, grace);
    }

    pub fn expire(&self) {
        self.pending.expire();
    }

    pub fn end(&self, why: String) {
        self.pending.end(&why);
        self.ended.replace(Some(why));
    }

    /// Lets the server finish.
    pub async fn close(self: Rc<Self>) {
        let attested = matches!(self.client.borrow().peer(), Peer::Attested(_));
        if self.over_http && attested && matches!(*self.opened_by.borrow(), Some(Hello::Discover(_))) {
            let settled = async {
                while self.pending.count() > 0 {
                    self.pending.settled().await;
                }
            };
            let _ = tokio::time::timeout(LINGER, settled).await;
            self.send(rpc::notification(rpc::GOODBYE, json!({})), None, Credit::default());
        }
        self.connection.borrow_mut().as_mut().map(Connection::close);
    }

    pub fn is_closing(&self) -> bool {
        self.connection.borrow().as_ref().is_none_or(Connection::is_closed)
    }

    /// Ends the server now.
    pub fn abandon(&self) {
        self.connection.take();
    }

    pub fn note(&self, line: &str) {
        note(format!("{}: {line}", self.name));
    }

    fn write(&self, message: Value, credit: Credit) {
        if let Some(connection) = &*self.connection.borrow() {
            connection.send(message, self.spelling(), credit);
        }
    }
}

impl Hello {
    fn request(&self) -> Value {
        let (method, params) = match self {
            Self::Handshake => ("ping", json!({})),
            Self::Discover(version) => {
                (rpc::DISCOVER, json!({"_meta": {rpc::VERSION_KEY: version, rpc::CAPABILITIES_KEY: {}}}))
            }
        };
        json!({"jsonrpc": "2.0", "id": rpc::fresh_id(), "method": method, "params": params})
    }
}
