//! The Streamable HTTP transport: sessions up to 2025-11-25, and single POSTs from 2026-07-28.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use mcpassay_peer::revision::Feature;
use mcpassay_peer::wire::headers::{JSON, header};
use mcpassay_peer::wire::http::{self, Request, Response};
use mcpassay_peer::wire::names::{SESSION_HEADER, VERSION_HEADER};
use mcpassay_peer::wire::sse;

use super::admission;
use super::connection::Closing;
use super::mirrored;
use super::outgoing::{self, Piece};
use super::streams::{Purpose, Streams};
use crate::server::faults::Quirk;
use crate::server::frame::{Extent, Frame, Frames};
use crate::server::message::{Input, Message};
use crate::server::outlet::Outlet;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::Session;
use crate::server::state::{Server, lock};

/// The path of the Streamable HTTP endpoint.
pub const HTTP_PATH: &str = "/mcp";

/// Beyond this many, the oldest session is ended.
const SESSIONS_KEPT: usize = 1024;

pub struct Endpoint {
    server: Server,
    sessions: Mutex<VecDeque<HttpSession>>,
    opened: AtomicUsize,
}

#[derive(Clone)]
struct HttpSession {
    id: String,
    core: Arc<Session>,
    streams: Arc<Mutex<Streams>>,
}

impl HttpSession {
    fn open_stream(&self, purpose: Purpose) -> (u64, Response) {
        // Clients of earlier revisions take an event with no data for a broken message.
        let primed = self.core.revision().has(Feature::PrimedStreams);
        lock(&self.streams).open(purpose, primed)
    }

    /// Streams `frames` to the client. They are kept if it leaves, since leaving is not cancelling.
    fn stream(&self, mut frames: Frames, first: Option<Frame>) -> Response {
        let (number, response) = self.open_stream(Purpose::Request);
        let streams = self.streams.clone();
        first.inspect(|frame| lock(&streams).append(number, frame));
        tokio::spawn(async move {
            while let Some(frame) = frames.recv().await {
                lock(&streams).append(number, &frame);
            }
            lock(&streams).finish(number);
        });
        response
    }

    fn close(&self) {
        self.core.close();
        lock(&self.streams).close();
    }
}

impl Endpoint {
    pub fn new(server: Server) -> Self {
        Self { server, sessions: Mutex::default(), opened: AtomicUsize::new(0) }
    }

    pub async fn respond(self: Arc<Self>, request: Request) -> Response {
        admission::respond(&self.server, request, async |head, body| self.route(head, body).await).await
    }

    async fn route(&self, head: &Parts, body: admission::Body) -> Result<Response, Refusal> {
        let (server, headers) = (&self.server, &head.headers);
        admission::check_source(server, head)?;
        server.faults.require(head.uri.path() == HTTP_PATH, Cause::UnknownPath)?;
        let is_modern = self.has_modern_headers(headers);
        match head.method {
            Method::POST => {
                let input = admission::read_input(server, headers, body)?;
                admission::check_accept(server, headers, JSON)?;
                admission::check_accept(server, headers, sse::MEDIA_TYPE)?;
                let id = input.id();
                let has_modern_body = input.request().is_some_and(|request| request.has_modern_meta());
                let response = if is_modern || (has_modern_body && server.newest().is_modern()) {
                    self.post_alone(headers, input).await
                } else {
                    self.post_in_session(headers, input)
                };
                Ok(response.unwrap_or_else(|refusal| admission::refuse(server, id.as_ref(), refusal)))
            }
            _ if is_modern => Ok(admission::refuse_verb(server, "POST")),
            Method::GET => self.get(headers),
            Method::DELETE => self.delete(headers),
            _ => Ok(admission::refuse_verb(server, "GET, POST, DELETE")),
        }
    }

    fn has_modern_headers(&self, headers: &HeaderMap) -> bool {
        let version = header(headers, VERSION_HEADER);
        self.server.legacy().next().is_none() || self.server.modern().any(|revision| version == Some(revision.as_str()))
    }

    /// A POST that stands alone. Its work stops when the client leaves.
    async fn post_alone(&self, headers: &HeaderMap, input: Input) -> Result<Response, Refusal> {
        match &input {
            Input::Single(Message::Request(request)) => mirrored::check(&self.server, headers, request)?,
            Input::Single(Message::Notification { .. }) => return Ok(http::empty(StatusCode::ACCEPTED)),
            Input::Single(Message::Response(_)) => return Err(Cause::UnexpectedResponse.into()),
            _ => {}
        }
        let streamed = is_tool_call(&input);
        let modern_only = Server { revisions: self.server.modern().collect(), ..self.server.clone() };
        let session = Closing(Session::open(&modern_only, None));
        let mut frames = self.submit(&session.0, input);
        // The status depends on the outcome, so the head waits for the first frame.
        Ok(match frames.recv().await {
            Some(frame) if is_whole_answer(&frame, &frames, streamed) => admission::single(&self.server, frame),
            first => {
                let first =
                    futures_util::stream::iter(first).flat_map(|frame| Piece::event(&frame, None).into_chunks());
                http::event_stream(first.chain(outgoing::events(frames, session)))
            }
        })
    }

    fn post_in_session(&self, headers: &HeaderMap, input: Input) -> Result<Response, Refusal> {
        if let Input::Single(Message::Invalid { cause, .. }) = input {
            return Err(cause.into());
        }
        let opens = input.request().is_some_and(|request| request.method == "initialize");
        if opens && !headers.contains_key(SESSION_HEADER) {
            if self.server.faults.has(Quirk::OneSessionOnly) && !lock(&self.sessions).is_empty() {
                return Err(Cause::AlreadyInitialized.into());
            }
            return Ok(self.initialize(input));
        }
        Ok(self.deliver(&self.session(headers)?, input))
    }

    fn initialize(&self, input: Input) -> Response {
        let Some(id) = admission::new_session_id() else { return http::empty(StatusCode::INTERNAL_SERVER_ERROR) };
        let id = self.server.faults.name_session(id, self.opened.fetch_add(1, Ordering::Relaxed));
        let streams = Arc::new(Mutex::new(Streams::new(&self.server.faults)));
        let (background, mut frames) = Outlet::new(&self.server.faults);
        let session = HttpSession { id, core: Session::open(&self.server, Some(background)), streams };
        let mut response = self.deliver(&session, input);
        if session.core.state().revision.is_none() {
            return response;
        }
        let streams = session.streams.clone();
        tokio::spawn(async move {
            while let Some(frame) = frames.recv().await {
                lock(&streams).append_standalone(&frame);
            }
        });
        if let Ok(id) = HeaderValue::from_str(&session.id) {
            response.headers_mut().insert(SESSION_HEADER, id);
        }
        let mut sessions = lock(&self.sessions);
        if sessions.len() == SESSIONS_KEPT {
            sessions.pop_front().inspect(HttpSession::close);
        }
        sessions.push_back(session);
        response
    }

    fn deliver(&self, session: &HttpSession, input: Input) -> Response {
        let (expects_answer, streamed) = (input.expects_answer(), is_tool_call(&input));
        let mut frames = self.submit(&session.core, input);
        match frames.try_recv().ok() {
            Some(frame) if is_whole_answer(&frame, &frames, streamed) => admission::single(&self.server, frame),
            None if !expects_answer => http::empty(StatusCode::ACCEPTED),
            first => session.stream(frames, first),
        }
    }

    fn submit(&self, session: &Arc<Session>, input: Input) -> Frames {
        let (outlet, frames) = Outlet::new(&self.server.faults);
        session.receive(input, &outlet);
        frames
    }

    fn get(&self, headers: &HeaderMap) -> Result<Response, Refusal> {
        admission::check_accept(&self.server, headers, sse::MEDIA_TYPE)?;
        let session = self.session(headers)?;
        match header(headers, "last-event-id") {
            Some(id) => Ok(lock(&session.streams).resume(id).ok_or(Cause::UnknownEvent)?),
            None => Ok(session.open_stream(Purpose::Standalone).1),
        }
    }

    fn delete(&self, headers: &HeaderMap) -> Result<Response, Refusal> {
        let session = self.session(headers)?;
        if self.server.faults.has(Quirk::CrashesOnDelete) && !session.core.state().in_flight.is_empty() {
            self.server.faults.crash();
        }
        if !self.server.faults.has(Quirk::KeepsDeletedSessions) {
            lock(&self.sessions).retain(|kept| kept.id != session.id);
        }
        session.close();
        Ok(http::empty(StatusCode::OK))
    }

    /// The session that the headers name. Without a version header, the negotiated version holds.
    fn session(&self, headers: &HeaderMap) -> Result<HttpSession, Refusal> {
        let spoken = |version| self.server.legacy().any(|revision| revision.as_str() == version);
        self.server.faults.require(header(headers, VERSION_HEADER).is_none_or(spoken), Cause::BadVersionHeader)?;
        let id = header(headers, SESSION_HEADER).ok_or(Cause::MissingSession)?;
        Ok(lock(&self.sessions).iter().rfind(|session| session.id == id).cloned().ok_or(Cause::UnknownSession)?)
    }
}

/// Tool calls are answered on a stream and the rest as plain JSON, so that clients meet both.
fn is_tool_call(input: &Input) -> bool {
    input.request().is_some_and(|request| request.method == "tools/call")
}

/// Whether `first` can go out as a plain JSON body.
fn is_whole_answer(first: &Frame, rest: &Frames, streamed: bool) -> bool {
    first.is_response && first.extent == Extent::Once && rest.is_empty() && (first.cause.is_some() || !streamed)
}
