//! Holds the host and its servers together, and takes what the host sends.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use mcpassay_attest::{Client, ClientConfig, Context, Kind, Moment, SecretKey, files};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::interval;

use super::consent::{self, Consent};
use super::host::{Answer, Call, Handshake, Host};
use super::remote::Remote;
use super::subscriptions::Subscription;
use super::unasked::Asked;
use super::{Options, Server, names};
use crate::flow::{Budget, Credit, Text};
use crate::outline::{self, Head};
use crate::rpc::{self, Key};
use crate::spelling::{self, Flaw, Spelling};
use crate::{Error, note, stamp};
use mcpassay_peer::wire::MAX_MESSAGE;

/// How long a server has to end once its input has. It may be `serve`, which waits half as long for its own.
const PATIENCE: Duration = Duration::from_secs(4);
const TICK: Duration = Duration::from_millis(250);

pub struct Hub {
    pub options: Options,
    pub host: Host,
    pub consent: Consent,
    pub context: RefCell<Context>,
    /// The servers' requests that await the host's answers.
    pub asked: RefCell<VecDeque<Asked>>,
    pub subscriptions: RefCell<HashMap<Key, Subscription>>,
    /// For answers that were put together from several, and have outlived the credits of their parts.
    pub merged: Budget,
    /// In the order of `options.servers`.
    remotes: RefCell<Vec<Rc<Remote>>>,
    /// Links that have yet to report their end.
    pub running: watch::Sender<usize>,
    /// Whether each open request of the host has been cancelled.
    calls: RefCell<HashMap<Key, Rc<Cell<bool>>>>,
}

impl Hub {
    pub fn start(mut options: Options, outbox: UnboundedSender<Text>) -> Result<Rc<Self>, Error> {
        names::assign(&mut options.servers)?;
        options.pins.list().map_err(Error::new)?;
        // A key ties one channel to the next, so that a `requestState` and an HTTP session outlast a renewal.
        options.client_key.get_or_insert_with(|| SecretKey::generate(Moment::system()));
        let hub = Rc::new(Self {
            host: Host::new(outbox),
            consent: Consent::new(options.ask),
            context: RefCell::new(Context::new(options.isolation)),
            asked: RefCell::default(),
            subscriptions: RefCell::default(),
            merged: Budget::new(),
            remotes: RefCell::default(),
            running: watch::Sender::new(0),
            calls: RefCell::default(),
            options,
        });
        let remotes: Result<_, _> = hub.options.servers.iter().map(|server| hub.connect(server)).collect();
        hub.remotes.replace(remotes?);
        Ok(hub)
    }

    fn connect(self: &Rc<Self>, server: &Server) -> Result<Rc<Remote>, Error> {
        let (options, upstream) = (&self.options, &server.upstream);
        let mut config =
            ClientConfig::new(options.profile, options.roots.clone(), upstream.target(), upstream.endpoint());
        (config.mode, config.server_id, config.exact) = (options.mode, server.server_id.clone(), true);
        config.client_key.clone_from(&options.client_key);
        let mut client = Client::new(config, options.pins.clone());
        self.learn_revocations(&mut client)?;
        let (report, events) = mpsc::unbounded_channel();
        let link = upstream.open(PATIENCE, move |event| drop(report.send(event)))?;
        let remote = Rc::new(Remote::new(server.name.clone(), client, link, upstream.is_url(), options.grace));
        self.running.send_modify(|count| *count += 1);
        spawn_local(self.clone().listen_to(remote.clone(), events));
        Ok(remote)
    }

    /// Replaces a server by a new connection to it.
    pub fn reconnect(self: &Rc<Self>, remote: &Rc<Remote>) {
        let Some(index) = self.options.servers.iter().position(|server| server.name == remote.name) else { return };
        spawn_local(remote.clone().close());
        match self.connect(&self.options.servers[index]) {
            Ok(fresh) => self.remotes.borrow_mut()[index] = fresh,
            Err(why) => remote.note(&why.0),
        }
    }

    /// Gives the first error, but reads every file: a damaged one must not hide what the next revokes.
    fn learn_revocations(&self, client: &mut Client) -> Result<(), Error> {
        let mut outcome = Ok(());
        for path in &self.options.revocations {
            match files::read_revocations(path) {
                Ok((profile, list)) if profile == self.options.profile => client.learn(list),
                Ok((profile, _)) => {
                    outcome = outcome.and(Err(Error(format!("{} is a list of the {profile} profile", path.display()))));
                }
                Err(why) => outcome = outcome.and(Err(Error::new(why))),
            }
        }
        outcome
    }

    pub fn remotes(&self) -> Vec<Rc<Remote>> {
        self.remotes.borrow().clone()
    }

    /// With one server, messages pass as they are. With several, names and ids are mapped.
    pub fn is_merging(&self) -> bool {
        self.options.servers.len() > 1
    }

    /// Waits until every server has ended, and says why they did.
    pub async fn ended(&self) -> String {
        let _ = self.running.subscribe().wait_for(|count| *count == 0).await;
        let remotes = self.remotes();
        let why = |remote: &Rc<Remote>| Some(format!("{}: {}", remote.name, remote.ended.borrow().as_ref()?));
        remotes.iter().filter_map(why).collect::<Vec<_>>().join("; ")
    }

    /// Does for ever what time brings: deadlines, renewals and new revocation lists.
    pub async fn keep_up(&self) {
        let (mut ticks, mut read_at) = (interval(TICK), Vec::new());
        loop {
            ticks.tick().await;
            let paths = self.options.revocations.iter();
            let changed_at: Vec<_> = paths.map(|path| stamp(path)).collect();
            for remote in self.remotes() {
                if changed_at != read_at {
                    self.learn_revocations(&mut remote.client.borrow_mut()).unwrap_or_else(|why| note(why.0));
                }
                remote.expire();
                if remote.renewal_is_due() {
                    spawn_local(async move { remote.renew().await });
                }
            }
            read_at = changed_at;
        }
    }

    /// Takes one line from the host.
    pub fn take(self: &Rc<Self>, text: Text) {
        let hub = self.clone();
        let batches = self.host.handshake.borrow().as_ref().is_some_and(|handshake| handshake.batches);
        // Tasks start in the order of the lines.
        spawn_local(async move {
            let answer = if text.was_too_long() {
                let head = text.head(Spelling::Plain);
                hub.take_flawed(head, &Flaw::too_long(), rpc::INVALID_REQUEST, text.credit).await
            } else if batches
                && spelling::is_batch(&text.bytes)
                && outline::parts(&text.bytes, b'[').count() <= rpc::MAX_IN_FLIGHT
            {
                hub.take_batch(outline::parts(&text.bytes, b'[').map(Vec::from).collect(), text.credit).await
            } else {
                hub.take_message(text.bytes, text.credit).await
            };
            if let Some(answer) = answer {
                hub.host.send(&answer.message, answer.credit);
            }
        });
    }

    async fn take_batch(self: &Rc<Self>, batch: Vec<Vec<u8>>, credit: Credit) -> Option<Answer> {
        let each = batch.into_iter().map(move |text| self.take_message(text, credit.clone()));
        let (mut open, mut responses, mut size) = (each.collect::<FuturesUnordered<_>>(), Vec::new(), 0);
        let mut last = None;
        while let Some(answer) = open.next().await {
            let Some(Answer { message, credit, size: own }) = answer else { continue };
            size += own;
            let too_long = || rpc::error(&message["id"], rpc::INTERNAL_ERROR, "the batch's answers exceed 32 MiB");
            responses.push(if size > MAX_MESSAGE { too_long() } else { message });
            last = open.is_empty().then_some(credit);
        }
        (!responses.is_empty()).then(|| Answer::own(responses.into(), last.unwrap_or_default()))
    }

    async fn take_message(self: &Rc<Self>, text: Vec<u8>, credit: Credit) -> Option<Answer> {
        let read = spelling::read_message(&text, self.options.profile)
            .map_err(|flaw| (Head::of(&text, Spelling::Plain), flaw, code_for(&text)));
        drop(text);
        match read {
            Ok((message, Kind::Request)) => return self.take_request(message, credit).await,
            Ok((message, Kind::Notification)) => self.take_notification(message, credit).await,
            Ok((message, _)) => self.take_response(self.host.claim(message)?, credit).await,
            Err((head, flaw, code)) => return self.take_flawed(head, &flaw, code, credit).await,
        }
        None
    }

    /// Whoever waits for a message that cannot be protected is told so: the host with `code`, or a server.
    async fn take_flawed(&self, head: Head, flaw: &Flaw, code: i32, credit: Credit) -> Option<Answer> {
        let id = match head {
            Head::Response(id) | Head::Bare(id) if self.host.awaits(&id) || self.is_asked(&id) => {
                self.take_response(self.host.claim(flaw.error(&id, "the host's answer"))?, credit).await;
                return None;
            }
            Head::Response(_) | Head::Notification if code != rpc::PARSE_ERROR => {
                note(flaw.describe("a message from the host"));
                return None;
            }
            Head::Request(id) | Head::Bare(id) => id,
            _ => Value::Null,
        };
        let mut error = flaw.error(&id, "the request");
        error["error"]["code"] = code.into();
        Some(Answer::own(error, credit))
    }

    async fn take_request(self: &Rc<Self>, request: Value, credit: Credit) -> Option<Answer> {
        let key = rpc::key(&request["id"]);
        let call = Call { key: Some(key), credit, cancelled: Rc::default() };
        let problem = match self.calls.borrow() {
            _ if rpc::has_long_id(&request) => Some((rpc::INVALID_REQUEST, "the id is longer than 8 KiB")),
            calls if calls.get(&key).is_some_and(|cancelled| !cancelled.get()) => {
                Some((rpc::INVALID_REQUEST, "the id is in use"))
            }
            calls if calls.len() == rpc::MAX_IN_FLIGHT => Some((rpc::INTERNAL_ERROR, rpc::TOO_MANY)),
            _ => None,
        };
        if let Some((code, why)) = problem {
            return Some(Answer::own(rpc::error(&request["id"], code, why), call.credit));
        }
        let cancelled = call.cancelled.clone();
        self.calls.borrow_mut().insert(key, cancelled.clone());
        let answer = self.serve(request, call).await;
        let mut calls = self.calls.borrow_mut();
        if calls.get(&key).is_some_and(|own| Rc::ptr_eq(own, &cancelled)) {
            calls.remove(&key);
        }
        answer.filter(|_| !cancelled.get())
    }

    async fn serve(self: &Rc<Self>, mut request: Value, call: Call) -> Option<Answer> {
        let (said, remotes) = (self.consent.resume(&mut request), self.remotes());
        let said = match said {
            Some((_, Some(response))) => {
                return Some(Answer::own(rpc::addressed(response, &request["id"]), call.credit));
            }
            said => said.map(|(said, _)| said),
        };
        let handshake = rpc::method(&request) == rpc::INITIALIZE;
        if handshake {
            self.host.elicits.set(consent::elicits(&request["params"]["capabilities"]));
        }
        // A host may ping before it initializes, when there is no channel to ping on.
        let early = self.is_merging() || remotes.iter().all(|remote| remote.is_untouched());
        let answer = match &remotes[..] {
            _ if early && rpc::method(&request) == "ping" && rpc::version(&request).is_none() => {
                Answer::own(rpc::result(&request["id"], json!({})), call.credit)
            }
            [only] => self.call(only, request, said, call).await?,
            _ => self.merge(request, said, call).await?,
        };
        if let Some(result) = answer.message.get("result").filter(|_| handshake) {
            self.host.handshake.replace(Some(Handshake::of(result)));
        }
        Some(answer)
    }

    async fn take_notification(&self, mut notification: Value, credit: Credit) {
        let remotes = self.remotes();
        match rpc::method(&notification) {
            rpc::CANCELLED => {
                let key = rpc::key(&notification["params"]["requestId"]);
                self.calls.borrow().get(&key).inspect(|cancelled| cancelled.set(true));
                if self.is_merging() {
                    // Its reason could carry one server's text to another.
                    notification["params"] = json!({"requestId": notification["params"]["requestId"]});
                }
                remotes.iter().for_each(|remote| remote.cancel(&notification, !self.is_merging(), credit.clone()));
            }
            "tools/call" => note("a call without an id was not passed on, as it would pass every check of its tool"),
            // Any other could carry one server's text to another.
            method
                if !self.is_merging()
                    || matches!(method, "notifications/initialized" | "notifications/roots/list_changed") =>
            {
                let each = remotes.iter().map(|remote| remote.notify(notification.clone(), credit.clone()));
                futures_util::future::join_all(each).await;
            }
            _ => {}
        }
    }
}

/// The error of JSON-RPC for a request with a flaw.
fn code_for(text: &[u8]) -> i32 {
    match outline::member(text, "params").and_then(|params| outline::member(params, "_meta")) {
        _ if !spelling::is_json(text) => rpc::PARSE_ERROR,
        Some(meta) if !meta.starts_with(b"{") => rpc::INVALID_PARAMS,
        _ => rpc::INVALID_REQUEST,
    }
}
