//! The unmodified host: what it declared, and the messages and requests that we send it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use mcpassay_peer::revision::{Feature, Revision};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::budget::Credit;
use crate::rpc::{self, Key};
use crate::spelling::Spelling;
use crate::text::Text;

/// A message for the host.
pub struct Answer {
    pub message: Value,
    pub credit: Credit,
    /// The length of the text that it came in.
    pub size: usize,
}

impl Answer {
    /// One that the proxy gives itself.
    pub fn own(message: Value, credit: Credit) -> Self {
        Self { message, credit, size: 0 }
    }
}

/// What goes with a request of the host.
#[derive(Clone, Default)]
pub struct Call {
    /// Stands for its id, by which it may be cancelled.
    pub key: Option<Key>,
    /// The length of the text that it came in.
    pub size: usize,
    pub credit: Credit,
    pub cancelled: Rc<Cell<bool>>,
}

pub struct Host {
    outbox: RefCell<Option<UnboundedSender<Text>>>,
    /// Our own requests. `None` once the host can answer no more.
    awaited: RefCell<Option<HashMap<Key, oneshot::Sender<Value>>>>,
    /// Whether its `initialize` offered elicitation with forms.
    pub elicits: Cell<bool>,
    /// The result of its `initialize`, as far as we act on it.
    pub handshake: RefCell<Option<Handshake>>,
}

pub struct Handshake {
    pub batches: bool,
    /// The lists whose changes it expects to hear of.
    pub announced: Vec<&'static str>,
}

impl Handshake {
    pub fn of(result: &Value) -> Self {
        let lists = ["tools", "prompts", "resources"].into_iter();
        let announced = lists.filter(|list| result["capabilities"][list]["listChanged"] == true).collect();
        let revision = result["protocolVersion"].as_str().and_then(|date| date.parse::<Revision>().ok());
        Self { batches: revision.is_some_and(|revision| revision.has(Feature::Batches)), announced }
    }
}

impl Host {
    pub fn new(outbox: UnboundedSender<Text>) -> Self {
        let (outbox, awaited) = (RefCell::new(Some(outbox)), RefCell::new(Some(HashMap::new())));
        Self { outbox, awaited, elicits: Cell::default(), handshake: RefCell::default() }
    }

    pub fn send(&self, message: &Value, credit: Credit) {
        if let Some(outbox) = &*self.outbox.borrow() {
            let _ = outbox.send(Text::new(Spelling::Plain.write(message), credit));
        }
    }

    /// Tells a host of the handshake era to fetch a list again.
    pub fn announce_change(&self, list: &str, credit: Credit) {
        if self.handshake.borrow().as_ref().is_some_and(|handshake| handshake.announced.contains(&list)) {
            self.send(&rpc::notification(&format!("notifications/{list}/list_changed"), json!({})), credit);
        }
    }

    /// Sends a request of our own, and gives its result.
    pub async fn request(&self, method: &str, params: Value, time_limit: Duration) -> Option<Value> {
        let (id, (sender, response)) = (Value::from(rpc::fresh_id()), oneshot::channel());
        self.awaited.borrow_mut().as_mut()?.insert(rpc::key(&id), sender);
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), Credit::default());
        let Ok(response) = timeout(time_limit, response).await else {
            self.awaited.borrow_mut().as_mut()?.remove(&rpc::key(&id));
            self.send(&rpc::notification(rpc::CANCELLED, json!({"requestId": id})), Credit::default());
            return None;
        };
        response.ok()?.get_mut("result").map(Value::take)
    }

    pub fn awaits(&self, id: &Value) -> bool {
        self.awaited.borrow().as_ref().is_some_and(|awaited| awaited.contains_key(&rpc::key(id)))
    }

    /// Takes the response to a request of ours, and hands back any other.
    pub fn claim(&self, response: Value) -> Option<Value> {
        let sender = self.awaited.borrow_mut().as_mut().and_then(|awaited| awaited.remove(&rpc::key(&response["id"])));
        let Some(sender) = sender else { return Some(response) };
        let _ = sender.send(response);
        None
    }

    pub fn end_input(&self) {
        self.awaited.take();
    }

    pub fn close(&self) {
        self.outbox.take();
    }
}
