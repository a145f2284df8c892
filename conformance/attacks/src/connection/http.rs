//! A server over HTTP. The harness is on the path, so it knows the session and writes the headers that fit each body.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use mcpassay_harness::Target;
use mcpassay_harness::mcp::dialect;
use mcpassay_harness::net::http::Outgoing;
use mcpassay_harness::net::recorder::Recorder;
use mcpassay_harness::net::{Task, http};
use mcpassay_harness::server::runner::ServerUnderTest;
use mcpassay_model::internal::Era;
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::{Event, EventKind, Headers};
use mcpassay_spec::wire::{META_VERSION, SESSION_HEADER, items};
use mcpassay_spec::{PeerInfo, Role, Transport};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use url::Url;

use crate::ending::Stop;
use crate::plain;

const MAX_TOOLS: usize = 1000;

/// What an earlier connection has shown of a server.
#[derive(Clone, Default)]
pub struct Known {
    /// Whether it speaks only the HTTP+SSE transport of 2024-11-05.
    pub old_transport: bool,
    /// Their schemas say which arguments go in headers too.
    pub tools: Vec<Value>,
}

struct Exchange {
    /// The id of the request that it carries, until that is answered.
    awaited: Option<Value>,
    /// Whether it carries a message that has no answer.
    one_way: bool,
    opens: bool,
    status: u16,
    _task: Task,
}

pub struct HttpServer {
    under_test: ServerUnderTest,
    peer: PeerInfo,
    recorder: Arc<Recorder>,
    posts_to: Url,
    /// The newest.
    session: Option<String>,
    exchanges: BTreeMap<usize, Exchange>,
    started: usize,
    /// The status of the response that held the last message.
    pub last_status: u16,
    /// The statuses with which it met messages that have no answer.
    pub receipts: Vec<u16>,
}

impl HttpServer {
    /// Starts the server, if the target has a command.
    pub async fn start(
        target: Target,
        known: &Known,
        timeout: Duration,
        recorder: Arc<Recorder>,
        events: &mut UnboundedReceiver<Event>,
    ) -> Result<Self, Stop> {
        let under_test = ServerUnderTest::start(target, timeout).await.map_err(Stop::stuck)?;
        let transport = if known.old_transport { Transport::Sse } else { Transport::Http };
        let mut peer = PeerInfo::new(Role::Server, plain::revision(Era::Handshake), transport);
        peer.tools.clone_from(&known.tools);
        let posts_to = under_test.url().ok_or_else(|| Stop::stuck("the server has no URL"))?;
        let (session, exchanges, receipts) = Default::default();
        let mut server =
            Self { under_test, peer, recorder, posts_to, session, exchanges, started: 0, last_status: 0, receipts };
        if known.old_transport {
            server.request("GET", &Value::Null, &[]);
            let endpoint = tokio::time::timeout(timeout, announced_endpoint(events)).await.ok().flatten();
            let url = endpoint.and_then(|endpoint| server.posts_to.join(&endpoint).ok());
            server.posts_to = (url.filter(|url| url.origin() == server.posts_to.origin()))
                .ok_or_else(|| Stop::stuck("the server named no endpoint of its own origin"))?;
        }
        Ok(server)
    }

    pub fn post(&mut self, message: &Value, replaced: &[(String, String)]) {
        if let Some(Ok(revision)) = message["params"]["_meta"][META_VERSION].as_str().map(str::parse) {
            self.peer.revision = revision;
        } else if plain::method(message) == plain::INITIALIZE {
            self.leave_session();
            self.peer.revision = plain::revision(Era::Handshake);
        }
        self.request("POST", message, replaced);
    }

    fn headers(&self, verb: &str, body: &Value) -> Headers {
        let session = self.session.as_deref().filter(|_| !self.peer.stateless());
        dialect::headers(&self.peer, verb, session, body, plain::method(body))
    }

    fn request(&mut self, verb: &str, body: &Value, replaced: &[(String, String)]) {
        let mut headers = self.headers(verb, body);
        replaced.iter().for_each(|(name, value)| headers.set(name, Some(value)));
        let pieces = body.is_object().then(|| body.to_string().into_bytes()).into_iter().collect();
        let bodiless = self.under_test.request(verb, self.posts_to.clone(), headers);
        let outgoing = Outgoing { exchange: self.started, pieces, ..bodiless };
        let exchange = Exchange {
            awaited: plain::is_request(body).then(|| body["id"].clone()),
            one_way: body.is_object() && !plain::is_request(body),
            opens: plain::method(body) == plain::INITIALIZE,
            status: 0,
            _task: http::start(outgoing, self.recorder.clone()),
        };
        self.exchanges.insert(self.started, exchange);
        self.started += 1;
    }

    pub fn hear(&mut self, what: EventKind) -> Option<Result<Value, String>> {
        match what {
            EventKind::Status { exchange, status, headers } => {
                let exchange = self.exchanges.get_mut(&exchange)?;
                exchange.status = status;
                if exchange.opens && status < 300 {
                    self.session = headers.get(SESSION_HEADER).map(Into::into);
                }
                self.receipts.extend(exchange.one_way.then_some(status));
                None
            }
            EventKind::Body { exchange, bytes } | EventKind::Sse { exchange, bytes, .. } => {
                let message = read(&bytes).filter(Value::is_object)?;
                let exchange = self.exchanges.get_mut(&exchange)?;
                exchange
                    .awaited
                    .take_if(|id| plain::answers(&message, id) || plain::refusal_reason(&message).is_some());
                self.last_status = exchange.status;
                self.learn(&message["result"]);
                Some(Ok(message))
            }
            EventKind::End { exchange, error, .. } => {
                let Exchange { awaited, status, .. } = self.exchanges.remove(&exchange)?;
                // The old transport answers on its one stream.
                let is_lost = self.peer.transport == Transport::Http || status >= 300 || error.is_some();
                let cause = error.unwrap_or_else(|| format!("its HTTP response ({status}) held no answer"));
                (awaited.is_some() && is_lost).then_some(Err(cause))
            }
            _ => None,
        }
    }

    fn learn(&mut self, result: &Value) {
        if let Some(Ok(revision)) = result["protocolVersion"].as_str().map(str::parse) {
            self.peer.revision = revision;
        }
        for tool in items(&result["tools"]) {
            if self.peer.tool(&tool["name"]).is_none() && self.peer.tools.len() < MAX_TOOLS {
                self.peer.tools.push(tool.clone());
            }
        }
    }

    pub fn is_settled(&self) -> bool {
        !self.exchanges.values().any(|exchange| exchange.one_way)
    }

    pub fn stderr(&self) -> String {
        self.under_test.condition().1
    }

    fn leave_session(&mut self) {
        if self.session.is_some() {
            self.under_test.leave_session(self.headers("DELETE", &Value::Null));
        }
        self.session = None;
    }

    pub async fn stop(mut self) {
        self.exchanges.clear();
        self.leave_session();
        self.under_test.stop().await;
    }
}

async fn announced_endpoint(events: &mut UnboundedReceiver<Event>) -> Option<String> {
    loop {
        match events.recv().await?.kind {
            EventKind::Sse { name: Some(name), bytes, .. } if name == "endpoint" => {
                return Some(bytes.text().into_owned());
            }
            EventKind::End { .. } => return None,
            _ => {}
        }
    }
}
