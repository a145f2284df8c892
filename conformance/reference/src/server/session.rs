//! One client's connection: what it negotiated, what it has in flight, and where each message goes.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::call::Call;
use super::faults::Quirk;
use super::features::{self, Level, Listener, Reply};
use super::message::{Input, Message, Request};
use super::outlet::{Extent, Frame, Outlet};
use super::refusal::Cause;
use super::{Server, lifecycle, lock};
use crate::revision::Revision;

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
    /// Our own requests that await the client's response, by id.
    pub asked: HashMap<String, oneshot::Sender<Value>>,
    pub requests_sent: u64,
}

pub enum InFlight {
    Working(AbortHandle),
    Listening(Listener),
}

impl InFlight {
    fn stop(self) {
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

    /// Handles one line or POST. Everything that it gives rise to goes to `outlet`, now or later.
    pub fn receive(self: &Arc<Self>, input: Input, outlet: &Outlet) {
        match input {
            Input::Single(message) => self.receive_message(message, outlet),
            Input::Batch(messages) if self.takes_batches() => self.receive_batch(messages, outlet.clone()),
            Input::Batch(_) => outlet.refuse(None, Cause::NoBatches.into(), self.revision()),
        }
    }

    pub fn takes_batches(&self) -> bool {
        self.state().revision.is_some_and(Revision::has_batches) || self.server.faults.overlooks(Cause::NoBatches)
    }

    fn receive_batch(self: &Arc<Self>, mut messages: Vec<Message>, outlet: Outlet) {
        if self.server.faults.has(Quirk::AnswersFirstOfBatch) {
            messages.truncate(1);
        }
        let (gatherer, mut frames) = Outlet::new(&self.server.faults);
        for message in messages {
            self.receive_message(message, &gatherer);
        }
        tokio::spawn(async move {
            let mut responses = Vec::new();
            while let Some(frame) = frames.recv().await {
                if frame.is_response { responses.push(frame.bytes) } else { outlet.forward(frame) }
            }
            if !responses.is_empty() {
                let bytes = [b"[", &responses.join(&b',')[..], b"]"].concat();
                outlet.forward(Frame { bytes, is_response: true, cause: None, extent: Extent::Once });
            }
        });
    }

    fn receive_message(self: &Arc<Self>, message: Message, outlet: &Outlet) {
        match message {
            Message::Request(request) => self.receive_request(&request, outlet.for_request(&request)),
            Message::Notification { method, params } => self.receive_notification(&method, &params),
            Message::Response(response) => {
                if let Some(waiting) = response["id"].as_str().and_then(|id| self.state().asked.remove(id)) {
                    let _ = waiting.send(response);
                }
            }
            Message::Invalid { id, cause } => outlet.refuse(id.as_ref(), cause.into(), self.revision()),
        }
    }

    fn receive_notification(&self, method: &str, params: &Value) {
        let mut state = self.state();
        match method {
            "notifications/initialized" => state.ready = state.revision.is_some(),
            "notifications/cancelled" if !self.server.faults.has(Quirk::IgnoresCancellation) => {
                if let Some(request) = state.in_flight.remove(&params["requestId"].to_string()) {
                    request.stop();
                }
            }
            _ => {}
        }
    }

    fn receive_request(self: &Arc<Self>, request: &Arc<Request>, outlet: Outlet) {
        let key = request.id.key();
        let is_new = !self.state().in_flight.contains_key(&key);
        let terms =
            self.server.faults.require(is_new, Cause::DuplicateId).and_then(|()| lifecycle::terms(self, request));
        let call = match terms {
            Ok(terms) => Arc::new(Call { session: self.clone(), request: request.clone(), outlet, terms }),
            Err(refusal) => return outlet.refuse(Some(&request.id), refusal, self.revision()),
        };
        match features::dispatch(&call) {
            Ok(Reply::Now(result)) => call.finish(Ok(result)),
            Err(refusal) => call.finish(Err(refusal)),
            Ok(Reply::Listen(listener)) => {
                self.state().in_flight.insert(key, InFlight::Listening(listener));
            }
            Ok(Reply::Later(work)) => {
                // Held until the entry is in, so that a task on another thread cannot finish first.
                let mut state = self.state();
                let task = tokio::spawn(async move {
                    let outcome = work.await;
                    if call.session.state().in_flight.remove(&call.request.id.key()).is_some() {
                        call.finish(outcome);
                    }
                });
                state.in_flight.insert(key, InFlight::Working(task.abort_handle()));
            }
        }
    }
}
