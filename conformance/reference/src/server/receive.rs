//! Takes each message of a session, and sees it to its handler or its refusal.

use std::sync::Arc;

use mcpassay_peer::revision::{Feature, Revision};
use serde_json::Value;

use super::call::Call;
use super::faults::{Quirk, Traffic};
use super::features::{self, Reply};
use super::frame::{Extent, Frame};
use super::lifecycle;
use super::message::{Id, Input, Message, Request};
use super::outlet::Outlet;
use super::refusal::{Cause, Refusal};
use super::state::{InFlight, Session};

impl Session {
    /// Handles one line or POST. Everything that it gives rise to goes to `outlet`, now or later.
    pub fn receive(self: &Arc<Self>, input: Input, outlet: &Outlet) {
        match input {
            Input::Single(message) => self.receive_message(message, outlet),
            Input::Batch(messages) if self.takes_batches() => self.receive_batch(messages, outlet.clone()),
            Input::Batch(_) => outlet.refuse(None, Cause::NoBatches.into(), self.revision()),
        }
    }

    pub fn takes_batches(&self) -> bool {
        self.state().revision.is_some_and(|it| it.has(Feature::Batches))
            || self.server.faults.overlooks(Cause::NoBatches)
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
            Message::Notification { method, params } => self.receive_notification(&method, &params, outlet),
            Message::Response(response) => self.receive_response(response, outlet),
            Message::Invalid { id, cause } => outlet.refuse(id.as_ref(), cause.into(), self.revision()),
        }
    }

    fn receive_response(&self, response: Value, outlet: &Outlet) {
        let waiting = self.state().asked.remove(&response["id"].to_string());
        if let Some(waiting) = waiting {
            let _ = waiting.send(response);
        } else if self.server.faults.has(Quirk::AnswersResponses) {
            let id = Id { value: response["id"].clone(), spelling: None };
            outlet.refuse(Some(&id), Cause::BadMethod.into(), self.revision());
        }
    }

    fn receive_notification(&self, method: &str, params: &Value, outlet: &Outlet) {
        match method {
            "notifications/initialized" => {
                let mut state = self.state();
                state.ready = state.revision.is_some();
            }
            "notifications/cancelled" => self.cancel(&params["requestId"].to_string()),
            _ if self.server.faults.has(Quirk::AnswersNotifications) => {
                outlet.refuse(None, Cause::UnknownMethod.about(method), Revision::newest_with(Feature::NullIds));
            }
            _ => {}
        }
    }

    fn cancel(&self, key: &str) {
        let faults = &self.server.faults;
        if faults.has(Quirk::CancelsEverything) {
            self.state().in_flight.drain().for_each(|(_, request)| request.stop());
        } else if faults.has(Quirk::ReportsAfterCancellation) {
            self.state().in_flight.remove(key);
        } else if !faults.has(Quirk::IgnoresCancellation) {
            self.stop(key);
        }
    }

    fn stop(&self, key: &str) {
        if let Some(request) = self.state().in_flight.remove(key) {
            request.stop();
        }
    }

    /// Refuses an id that is taken.
    fn claim(&self, key: &str) -> Result<(), Refusal> {
        let faults = &self.server.faults;
        if faults.has(Quirk::ReplacesDuplicate) {
            self.stop(key);
        }
        if faults.has(Quirk::SharesPendingRequests) {
            let sessions = self.server.live_sessions();
            sessions.iter().filter(|other| !std::ptr::eq(self, &***other)).for_each(|other| other.stop(key));
        }
        let mut state = self.state();
        let confused = |other: &String| other.trim_matches('"') == key.trim_matches('"');
        let taken = state.in_flight.contains_key(key)
            || (faults.has(Quirk::ConfusesIdTypes) && state.in_flight.keys().any(confused))
            || (faults.has(Quirk::RemembersIds) && !state.used_ids.insert(key.to_owned()));
        faults.require(!taken, Cause::DuplicateId)
    }

    fn receive_request(self: &Arc<Self>, request: &Arc<Request>, outlet: Outlet) {
        let key = request.id.key();
        let call = match self.claim(&key).and_then(|()| lifecycle::terms(self, request)) {
            Ok(terms) => Arc::new(Call { session: self.clone(), request: request.clone(), outlet, terms }),
            Err(refusal) => return outlet.refuse(Some(&request.id), refusal, self.revision()),
        };
        match features::dispatch(&call) {
            Ok(Reply::Now(result)) => call.finish(Ok(result)),
            Err(refusal) => call.finish(Err(refusal)),
            Ok(Reply::Listen(subscription)) => {
                self.state().in_flight.insert(key, InFlight::Listening(subscription));
            }
            Ok(Reply::Later(work)) => {
                // Held until the entry is in, so that a task on another thread cannot finish first.
                let mut state = self.state();
                let task = tokio::spawn(Traffic::current().handle_later(async move {
                    let outcome = work.await;
                    if call.session.state().in_flight.remove(&call.request.id.key()).is_some() {
                        call.finish(outcome);
                    }
                }));
                state.in_flight.insert(key, InFlight::Working(task.abort_handle()));
            }
        }
    }
}
