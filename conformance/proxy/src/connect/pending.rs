//! The requests that await one server's answers.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use super::host::Answer;
use crate::budget::Credit;
use crate::rpc::{self, Key};

pub struct Pending {
    pub id: Value,
    pub key: Key,
    /// The host's request that it serves. A page of a merged list has another id.
    pub parent: Option<Key>,
    pub progress: Option<Key>,
    pub hello: Option<Hello>,
    /// Whether its result declares the capabilities of the server.
    pub is_opening: bool,
    pub is_subscription: bool,
    /// When it fails, and with which error.
    pub failure: Option<(Instant, Value)>,
    pub waiter: oneshot::Sender<Answer>,
}

/// How a channel was asked for, and so how to ask for the next.
#[derive(Clone, PartialEq)]
pub enum Hello {
    Handshake,
    Discover(String),
}

#[derive(Default)]
pub struct PendingRequests {
    all: RefCell<VecDeque<Pending>>,
    /// A request has left.
    settled: Notify,
}

impl PendingRequests {
    pub fn add(&self, pending: Pending) {
        self.all.borrow_mut().push_back(pending);
    }

    pub fn count(&self) -> usize {
        self.all.borrow().len()
    }

    pub fn has(&self, wanted: impl Fn(&Pending) -> bool) -> bool {
        self.all.borrow().iter().any(wanted)
    }

    pub fn take(&self, wanted: impl Fn(&Pending) -> bool) -> Option<Pending> {
        let mut all = self.all.borrow_mut();
        let pending = all.iter().position(wanted).and_then(|index| all.remove(index))?;
        self.settled.notify_waiters();
        Some(pending)
    }

    /// Waits until the next request leaves.
    pub async fn settled(&self) {
        self.settled.notified().await;
    }

    /// Fails the `wanted` requests with `error`, unless their answers come within `grace`.
    pub fn fail_soon(&self, wanted: impl Fn(&Pending) -> bool, error: &Value, grace: Duration) {
        let time = Instant::now() + grace;
        for pending in self.all.borrow_mut().iter_mut().filter(|pending| wanted(pending)) {
            if pending.failure.as_ref().is_none_or(|(earlier, _)| time < *earlier) {
                pending.failure = Some((time, rpc::addressed(error.clone(), &pending.id)));
            }
        }
        self.expire();
    }

    pub fn expire(&self) {
        let now = Instant::now();
        while let Some(Pending { failure: Some((_, error)), waiter, .. }) =
            self.take(|pending| pending.failure.as_ref().is_some_and(|(time, _)| *time <= now))
        {
            let _ = waiter.send(Answer::own(error, Credit::default()));
        }
    }

    /// Fails every request. One that was about to be refused keeps its reason.
    pub fn end(&self, why: &str) {
        while let Some(Pending { id, failure, waiter, .. }) = self.take(|_| true) {
            let refusal = failure.map(|(_, error)| error).filter(|error| error["error"]["code"] != rpc::INTERNAL_ERROR);
            let error = refusal.unwrap_or_else(|| rpc::error(&id, rpc::INTERNAL_ERROR, why));
            let _ = waiter.send(Answer::own(error, Credit::default()));
        }
    }
}
