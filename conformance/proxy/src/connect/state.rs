//! The state of `connect`: its host and its servers, how they start and end, and its timers.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use mcpassay_attest::{Client, ClientConfig, Context, Moment, SecretKey, files};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::interval;

use super::asked::Asked;
use super::consent::Consent;
use super::host::Host;
use super::names;
use super::options::{Options, Server};
use super::remote::Remote;
use super::subscriptions::Subscription;
use crate::budget::Budget;
use crate::rpc::Key;
use crate::text::Text;
use crate::{Error, note, stamp};

/// How long a server has to end once its input has. It may be `serve`, which waits half as long for its own.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const TICK: Duration = Duration::from_millis(250);

pub struct Proxy {
    pub options: Options,
    pub host: Host,
    pub consent: Consent,
    pub context: RefCell<Context>,
    /// The servers' requests that await the host's answers.
    pub asked: RefCell<VecDeque<Asked>>,
    pub subscriptions: RefCell<HashMap<Key, Subscription>>,
    /// For answers that were put together from several, and have outlived the credits of their parts.
    pub merged: Budget,
    /// For the host's messages that wait for a list of tools, or for the user.
    pub waiting: Budget,
    /// In the order of `options.servers`.
    remotes: RefCell<Vec<Rc<Remote>>>,
    /// Connections that have yet to report their end.
    pub running: watch::Sender<usize>,
    /// Whether each open request of the host has been cancelled.
    pub calls: RefCell<HashMap<Key, Rc<Cell<bool>>>>,
}

impl Proxy {
    pub fn start(mut options: Options, outbox: UnboundedSender<Text>) -> Result<Rc<Self>, Error> {
        names::assign(&mut options.servers)?;
        options.pins.list().map_err(Error::new)?;
        // A key ties one channel to the next, so that a `requestState` and an HTTP session outlast a renewal.
        options.client_key.get_or_insert_with(|| SecretKey::generate(Moment::system()));
        let proxy = Rc::new(Self {
            host: Host::new(outbox),
            consent: Consent::new(options.ask),
            context: RefCell::new(Context::new(options.isolation)),
            asked: RefCell::default(),
            subscriptions: RefCell::default(),
            merged: Budget::new(),
            waiting: Budget::for_waiting(),
            remotes: RefCell::default(),
            running: watch::Sender::new(0),
            calls: RefCell::default(),
            options,
        });
        let remotes: Result<_, _> = proxy.options.servers.iter().map(|server| proxy.connect(server)).collect();
        proxy.remotes.replace(remotes?);
        Ok(proxy)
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
        let connection = upstream.open(TIME_LIMIT, move |event| drop(report.send(event)))?;
        let remote = Rc::new(Remote::new(server.name.clone(), client, connection, upstream.is_url(), options.grace));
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
    pub async fn run_timers(&self) {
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
}
