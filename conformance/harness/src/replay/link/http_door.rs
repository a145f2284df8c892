//! Our end of HTTP for a client. Each request gets a stream, which stays open until the scenario answers it.

use std::collections::VecDeque;
use std::sync::Arc;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::What;
use mcpassay_spec::wire::STREAM_TYPE;
use mcpassay_spec::{Role, Transport};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::door::Letter;
use crate::replay::plain;
use crate::transport::doors::{self, Arrival, Body, Piece};
use crate::transport::intake::Intake;

const MAX_CONNECTIONS: usize = 128;

type Reply = oneshot::Sender<Response<Body>>;

#[derive(Default)]
struct Streams {
    /// Each with the id of its request, or null for one that a GET opened.
    open: Vec<(Value, UnboundedSender<Piece>)>,
    /// A `server/discover`, whose status depends on its answer.
    probe: Option<(Value, Reply)>,
    /// What waits for a stream to go on.
    waiting: VecDeque<Value>,
}

pub async fn serve(
    listener: TcpListener,
    transport: Transport,
    intake: Arc<Intake>,
    mut letters: UnboundedReceiver<Letter>,
) {
    let ((arrived, mut arrivals), mut connections, mut streams) =
        (mpsc::unbounded_channel(), JoinSet::new(), Streams::default());
    loop {
        tokio::select! {
            Ok((socket, _)) = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(doors::serve(socket, true, intake.clone(), arrived.clone()));
            }
            Some(_) = connections.join_next() => {}
            Some(arrival) = arrivals.recv() => streams.admit(arrival, transport, &intake),
            Some((_, message)) = letters.recv() => streams.send(message),
        }
    }
}

fn conclude(reply: Reply, status: StatusCode) {
    let mut response = Response::new(doors::whole_body(Vec::new()));
    *response.status_mut() = status;
    // A client may hang up whenever it likes.
    let _ = reply.send(response);
}

impl Streams {
    fn admit(&mut self, Arrival { method, bytes, reply, .. }: Arrival, transport: Transport, intake: &Intake) {
        let message: Value = read(&bytes).unwrap_or_default();
        match (method.as_str(), transport) {
            ("GET", Transport::Sse) => self.begin(Value::Null, reply, "event: endpoint\ndata: /messages\n\n"),
            ("GET", _) => self.begin(Value::Null, reply, ":\n\n"),
            ("POST", Transport::Http) if plain::method(&message) == plain::DISCOVER => {
                self.probe = Some((message["id"].clone(), reply));
            }
            ("POST", Transport::Http) if plain::is_request(&message) => {
                self.begin(message["id"].clone(), reply, ":\n\n")
            }
            ("POST", _) => conclude(reply, StatusCode::ACCEPTED),
            _ => conclude(reply, StatusCode::METHOD_NOT_ALLOWED),
        }
        intake.record(0, What::Line { from: Role::Client, bytes, pieces: 1 });
        std::mem::take(&mut self.waiting).into_iter().for_each(|message| self.send(message));
    }

    fn begin(&mut self, id: Value, reply: Reply, first: &str) {
        let (pieces, body) = doors::open_body();
        let mut response = Response::new(body);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(STREAM_TYPE));
        let _ = (pieces.send(Piece::Bytes(first.into())), reply.send(response));
        self.open.push((id, pieces));
    }

    fn send(&mut self, message: Value) {
        if let Some((id, reply)) = self.probe.take_if(|(id, _)| plain::answers(&message, id)) {
            if message["error"].is_object() && message.pointer(&plain::hello_pointer(&message)).is_none() {
                // This is how a server of the handshake era turns it away.
                return conclude(reply, StatusCode::BAD_REQUEST);
            }
            self.begin(id, reply, ":\n\n");
        }
        self.open.retain(|(_, stream)| !stream.is_closed());
        let own = self.open.iter().rposition(|(id, _)| !id.is_null() && plain::answers(&message, id));
        let other = || self.open.iter().rposition(|(id, _)| !id.is_null()).or(self.open.len().checked_sub(1));
        let Some(index) = own.or_else(other) else { return self.waiting.push_back(message) };
        let _ = self.open[index].1.send(Piece::Bytes(format!("event: message\ndata: {message}\n\n").into()));
        own.map(|index| self.open.remove(index));
    }
}
