//! What the server remembers: its own settings, and each client's session.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use mcpassay_peer::revision::Revision;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::faults::{Fault, Faults};
use super::log_level::Level;
use super::outlet::Outlet;
use super::subscription::Subscription;

/// One server, with any number of connections. Clones share it.
#[derive(Clone)]
pub struct Server {
    /// Oldest first.
    pub(super) revisions: Arc<[Revision]>,
    pub(super) faults: Arc<Faults>,
    /// Protects the `requestState` that passes through clients.
    pub(super) key: [u8; 32],
    pub(super) sessions: Arc<Mutex<Vec<Weak<Session>>>>,
}

impl Server {
    /// A server that speaks `revisions` (all of them, if none is given) and has `faults`.
    ///
    /// Fails only if the system has no source of randomness.
    pub fn new(revisions: &[Revision], faults: &[&'static Fault]) -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        let spoken = Revision::ALL.into_iter().filter(|revision| revisions.is_empty() || revisions.contains(revision));
        Ok(Self { revisions: spoken.collect(), faults: Arc::new(Faults::new(faults)), key, sessions: Arc::default() })
    }

    /// The revisions that open with `initialize`, oldest first.
    pub(super) fn legacy(&self) -> impl Iterator<Item = Revision> {
        self.revisions.iter().copied().filter(|revision| !revision.is_modern())
    }

    /// The revisions that a request may name in its `_meta`, oldest first.
    pub(super) fn modern(&self) -> impl Iterator<Item = Revision> {
        self.revisions.iter().copied().filter(|revision| revision.is_modern())
    }

    pub(super) fn newest(&self) -> Revision {
        self.revisions.last().copied().unwrap_or(Revision::NEWEST)
    }

    pub(super) fn live_sessions(&self) -> Vec<Arc<Session>> {
        lock(&self.sessions).iter().filter_map(Weak::upgrade).collect()
    }
}

/// No lock is held across a step that can fail, so a poisoned one still guards sound data.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A stdio process, an HTTP session, or a single POST on a revision that has no sessions.
pub struct Session {
    pub server: Server,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// Set by `initialize`.
    pub revision: Option<Revision>,
    pub capabilities: Arc<Value>,
    /// Set by `notifications/initialized`.
    pub ready: bool,
    pub log_level: Option<Level>,
    pub subscribed: BTreeSet<String>,
    /// For messages that belong to no request. Gone once the session is closed.
    pub background: Option<Outlet>,
    /// By the key of the request's id.
    pub in_flight: HashMap<String, InFlight>,
    /// Our own requests that await the client's response, by the JSON text of the id.
    pub asked: HashMap<String, oneshot::Sender<Value>>,
    pub requests_sent: u64,
    /// Kept only for the faults that hold a client's past against it.
    pub used_ids: BTreeSet<String>,
    pub discovered: bool,
}

pub enum InFlight {
    Working(AbortHandle),
    Listening(Subscription),
}

impl InFlight {
    pub fn stop(self) {
        if let Self::Working(task) = self {
            task.abort();
        }
    }
}

impl Session {
    pub fn open(server: &Server, background: Option<Outlet>) -> Arc<Self> {
        let session =
            Arc::new(Self { server: server.clone(), state: Mutex::new(State { background, ..State::default() }) });
        let mut sessions = lock(&server.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        session
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// The negotiated revision, or our best guess when there is none.
    pub fn revision(&self) -> Revision {
        self.state().revision.unwrap_or_else(|| self.server.newest())
    }

    /// Ends subscriptions, and the waits for answers that can no longer come. Other work may still finish.
    pub fn end_input(&self) {
        let mut state = self.state();
        state.background = None;
        state.asked.clear();
        state.in_flight.retain(|_, request| matches!(request, InFlight::Working(_)));
    }

    /// Stops everything that is in flight.
    pub fn close(&self) {
        self.end_input();
        let in_flight = std::mem::take(&mut self.state().in_flight);
        in_flight.into_values().for_each(InFlight::stop);
    }
}

/// Sends a notification to every subscription, where only a fault would.
pub fn notify_subscriptions(server: &Server, method: &str, params: &Value) {
    for session in server.live_sessions() {
        for request in session.state().in_flight.values() {
            if let InFlight::Listening(subscription) = request {
                subscription.notify(method, params.clone());
            }
        }
    }
}
