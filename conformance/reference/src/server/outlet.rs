//! Sends messages out of the protocol core. Faults that rewrite them act here, unseen by the handlers.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcpassay_peer::revision::{Feature, Revision};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::faults::{Faults, Outgoing};
use super::frame::{Frame, Frames};
use super::message::{Id, Request};
use super::refusal::{Cause, Refusal};

/// Where messages go. Its [`Frames`] end when the last clone is dropped.
#[derive(Clone)]
pub struct Outlet {
    frames: UnboundedSender<Frame>,
    faults: Arc<Faults>,
    /// The request that the messages belong to.
    request: Option<Arc<Request>>,
}

impl Outlet {
    pub fn new(faults: &Arc<Faults>) -> (Self, Frames) {
        let (frames, receiver) = mpsc::unbounded_channel();
        (Self { frames, faults: faults.clone(), request: None }, receiver)
    }

    pub fn for_request(&self, request: &Arc<Request>) -> Self {
        Self { request: Some(request.clone()), ..self.clone() }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}), None, None);
    }

    pub fn ask(&self, id: &Value, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), None, None);
    }

    pub fn answer(&self, id: &Id, result: Value) {
        let mut message = json!({"jsonrpc": "2.0", "id": id.value});
        message["result"] = result;
        self.send(message, Some(id), None);
    }

    /// An id that could not be read is null, as JSON-RPC has it, until the schema of 2025-11-25 leaves it out.
    pub fn refuse(&self, id: Option<&Id>, refusal: Refusal, revision: Revision) {
        let cause = refusal.cause;
        let mut message = json!({"jsonrpc": "2.0", "error": refusal.into_error()});
        if id.is_some() || revision.has(Feature::NullIds) {
            message["id"] = id.map_or(Value::Null, |id| id.value.clone());
        }
        self.send(message, id, Some(cause));
    }

    /// Passes on a frame that has been through an outlet already.
    pub fn forward(&self, frame: Frame) {
        // A client that has gone misses the message, and that is all.
        let _ = self.frames.send(frame);
    }

    fn send(&self, message: Value, id: Option<&Id>, cause: Option<Cause>) {
        let outgoing = Outgoing { message, cause, request: self.request.as_deref() };
        for frame in self.faults.tamper(outgoing, |message| encode(message, id)) {
            self.forward(frame);
        }
    }
}

fn encode(message: &Value, id: Option<&Id>) -> Vec<u8> {
    let with_exact_id = || {
        let spelling = id.filter(|id| id.value == message["id"])?.spelling.clone()?;
        let members = message.as_object()?.iter().map(|(name, value)| Some((name.as_str(), to_raw_value(value).ok()?)));
        let mut members: BTreeMap<_, _> = members.collect::<Option<_>>()?;
        members.insert("id", spelling);
        serde_json::to_vec(&members).ok()
    };
    with_exact_id().or_else(|| serde_json::to_vec(message).ok()).unwrap_or_default()
}
