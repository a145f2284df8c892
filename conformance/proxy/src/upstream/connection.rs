//! One connection to a server, as the proxy and as its transport see it.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::budget::Credit;
use crate::rpc;
use crate::spelling::Spelling;
use crate::text::Text;

/// What comes back over a connection.
pub enum Event {
    Text(Text),
    /// The request with this id will get no answer. It may have run.
    Lost(Value, Loss),
    /// The last event: the server is gone, and a child has been reaped.
    Closed(String),
}

/// Why a request has no answer.
pub struct Loss {
    /// The error code that fits the HTTP status. Nothing authenticates it.
    pub code: i32,
    pub why: String,
}

impl From<String> for Loss {
    fn from(why: String) -> Self {
        Self { code: rpc::INTERNAL_ERROR, why }
    }
}

/// One connection. Dropping it ends the server without waiting for it to finish.
pub struct Connection {
    outbox: Option<mpsc::UnboundedSender<Outgoing>>,
    _keep: oneshot::Sender<()>,
}

impl Connection {
    pub fn new(time_limit: Duration, report: impl Fn(Event) + 'static) -> (Self, TransportSide) {
        let (outbox, queue) = mpsc::unbounded_channel();
        let (keep, dropped) = oneshot::channel();
        (
            Self { outbox: Some(outbox), _keep: keep },
            TransportSide { queue, dropped, time_limit, report: Box::new(report) },
        )
    }

    pub fn send(&self, message: Value, spelling: Spelling, credit: Credit) {
        if let Some(outbox) = &self.outbox {
            let _ = outbox.send(Outgoing { message, spelling, credit });
        }
    }

    pub fn is_closed(&self) -> bool {
        self.outbox.is_none()
    }

    /// Lets the server finish. Events go on until [`Event::Closed`].
    pub fn close(&mut self) {
        self.outbox = None;
    }
}

pub struct Outgoing {
    pub message: Value,
    pub spelling: Spelling,
    pub credit: Credit,
}

impl From<Outgoing> for Text {
    fn from(outgoing: Outgoing) -> Self {
        Self::new(outgoing.spelling.write(&outgoing.message), outgoing.credit)
    }
}

/// A transport's side of a [`Connection`].
pub struct TransportSide {
    pub queue: mpsc::UnboundedReceiver<Outgoing>,
    pub dropped: oneshot::Receiver<()>,
    /// How long the server has to finish once the queue is closed.
    pub time_limit: Duration,
    pub report: Box<dyn Fn(Event)>,
}
