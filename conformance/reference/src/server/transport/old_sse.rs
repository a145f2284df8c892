//! The HTTP+SSE transport of 2024-11-05: one stream for all that the server says, and an address to post to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use mcpassay_peer::wire::http::{self, Request, Response};
use mcpassay_peer::wire::sse;

use super::admission;
use super::connection::{Closing, Connection};
use super::outgoing::{self, Piece};
use crate::server::outlet::Outlet;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::Session;
use crate::server::state::{Server, lock};

/// The path at which an HTTP+SSE client opens its stream.
pub const SSE_PATH: &str = "/sse";

const POST_PATH: &str = "/messages";

pub struct Endpoint {
    server: Server,
    sessions: Mutex<HashMap<String, (Arc<Session>, Outlet)>>,
}

/// Keeps a session for as long as its stream is open.
struct Registration {
    endpoint: Arc<Endpoint>,
    id: String,
    _session: Closing,
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.endpoint.sessions).remove(&self.id);
    }
}

impl Endpoint {
    pub fn new(server: Server) -> Self {
        Self { server, sessions: Mutex::default() }
    }

    pub async fn respond(self: Arc<Self>, request: Request) -> Response {
        admission::respond(&self.server, request, async |head, body| self.route(head, body)).await
    }

    fn route(self: &Arc<Self>, head: &Parts, body: admission::Body) -> Result<Response, Refusal> {
        admission::check_source(&self.server, head)?;
        match (head.uri.path(), &head.method) {
            (SSE_PATH, &Method::GET) => {
                admission::check_accept(&self.server, &head.headers, sse::MEDIA_TYPE)?;
                Ok(self.open())
            }
            (POST_PATH, &Method::POST) => {
                let input = admission::read_input(&self.server, &head.headers, body)?;
                let id =
                    head.uri.query().and_then(|query| query.strip_prefix("session=")).ok_or(Cause::MissingSession)?;
                let (session, outlet) = lock(&self.sessions).get(id).cloned().ok_or(Cause::UnknownSession)?;
                session.receive(input, &outlet);
                Ok(http::empty(StatusCode::ACCEPTED))
            }
            (SSE_PATH, _) => Ok(admission::refuse_verb(&self.server, "GET")),
            (POST_PATH, _) => Ok(admission::refuse_verb(&self.server, "POST")),
            _ => Err(Cause::UnknownPath.into()),
        }
    }

    fn open(self: &Arc<Self>) -> Response {
        let Some(id) = admission::new_session_id() else { return http::empty(StatusCode::INTERNAL_SERVER_ERROR) };
        let Connection { session, outlet, frames } = self.server.connect();
        lock(&self.sessions).insert(id.clone(), (session.0.clone(), outlet));
        let greeting = Piece::plain(sse::event(Some("endpoint"), None, format!("{POST_PATH}?session={id}").as_bytes()));
        let registration = Registration { endpoint: self.clone(), id, _session: session };
        http::event_stream(greeting.into_chunks().chain(outgoing::events(frames, registration)))
    }
}
