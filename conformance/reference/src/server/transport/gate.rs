//! What both HTTP transports check before a message reaches the core, and how they say no.

use hyper::body::Incoming;
use hyper::header::{ALLOW, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, StatusCode};

use crate::revision::Revision;
use crate::server::Server;
use crate::server::message::{Id, Input};
use crate::server::outlet::{Frame, Outlet};
use crate::server::refusal::{Cause, Refusal};
use crate::wire::headers::{JSON, accepts, header, host_is_local, is_media_type, origin_is_local};
use crate::wire::http::{self, Response};

/// Keeps out web pages, including those that have pointed a name of their own at loopback.
pub fn check_source(server: &Server, head: &Parts) -> Result<(), Refusal> {
    server.faults.admit(head)?;
    server.faults.require(origin_is_local(&head.headers), Cause::ForeignOrigin)?;
    server.faults.require(host_is_local(&head.headers), Cause::ForeignHost)
}

pub fn check_accept(server: &Server, headers: &HeaderMap, media_type: &str) -> Result<(), Refusal> {
    if accepts(headers, media_type) { Ok(()) } else { server.faults.object(Cause::NotAcceptable.about(media_type)) }
}

pub async fn read_input(server: &Server, headers: &HeaderMap, body: Incoming) -> Result<Input, Refusal> {
    let bytes = http::read_body(body).await.ok_or(Cause::TooLong)?;
    let is_json = header(headers, "content-type").is_some_and(|value| is_media_type(value, JSON));
    server.faults.require(is_json, Cause::WrongContentType)?;
    Ok(Input::parse(&bytes, &server.faults))
}

/// An HTTP error whose body is a JSON-RPC error, with no `id` member unless the id was read.
pub fn refuse(server: &Server, id: Option<&Id>, refusal: Refusal) -> Response {
    let cause = refusal.cause;
    let (outlet, mut frames) = Outlet::new(&server.faults);
    outlet.refuse(id, refusal, Revision::NEWEST);
    frames.try_recv().map_or_else(|_| http::empty(server.faults.status(cause)), |frame| single(server, frame))
}

pub fn refuse_verb(server: &Server, allowed: &'static str) -> Response {
    let mut response = refuse(server, None, Cause::WrongVerb.into());
    response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
    response
}

/// A response that holds one frame.
pub fn single(server: &Server, frame: Frame) -> Response {
    http::json(frame.cause.map_or(StatusCode::OK, |cause| server.faults.status(cause)), frame.bytes)
}

/// The response, or the refusal made into one.
pub fn conclude(server: &Server, head: &Parts, outcome: Result<Response, Refusal>) -> Response {
    server.faults.respond(head, outcome.unwrap_or_else(|refusal| refuse(server, None, refusal)))
}

/// 128 random bits in hexadecimal.
pub fn new_session_id() -> Option<String> {
    Some(format!("{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?))
}
