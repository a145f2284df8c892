//! What both HTTP transports check before a message reaches the core, and how they say no.

use hyper::header::{ALLOW, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, StatusCode};
use mcpassay_peer::revision::Revision;
use mcpassay_peer::wire::headers::{JSON, accepts, header, host_is_local, is_media_type, origin_is_local};
use mcpassay_peer::wire::http::{self, Response};

use crate::server::frame::Frame;
use crate::server::message::{Id, Input};
use crate::server::outlet::Outlet;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::Server;

/// Keeps out web pages, including those that have pointed a name of their own at loopback.
pub fn check_source(server: &Server, head: &Parts) -> Result<(), Refusal> {
    server.faults.admit(head)?;
    server.faults.require(origin_is_local(&head.headers), Cause::ForeignOrigin)?;
    server.faults.require(host_is_local(&head.headers), Cause::ForeignHost)
}

pub fn check_accept(server: &Server, headers: &HeaderMap, media_type: &str) -> Result<(), Refusal> {
    if accepts(headers, media_type) { Ok(()) } else { server.faults.object(Cause::NotAcceptable.about(media_type)) }
}

/// The body of a request, unless it is too long or never arrives.
pub type Body = Option<bytes::Bytes>;

pub fn read_input(server: &Server, headers: &HeaderMap, body: Body) -> Result<Input, Refusal> {
    let bytes = body.ok_or(Cause::TooLong)?;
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

/// Reads `request`, and gives the response of `route`, or its refusal made into one.
pub async fn respond(
    server: &Server,
    request: http::Request,
    route: impl AsyncFnOnce(&Parts, Body) -> Result<Response, Refusal>,
) -> Response {
    let (head, body) = request.into_parts();
    let body = http::read_body(body).await;
    let traffic = server.faults.traffic(head.method.as_str(), body.as_deref().unwrap_or_default());
    let response = async {
        let response = route(&head, body).await.unwrap_or_else(|refusal| refuse(server, None, refusal));
        server.faults.respond(&head, response)
    };
    traffic.handle_later(response).await
}

/// 128 random bits in hexadecimal.
pub fn new_session_id() -> Option<String> {
    Some(format!("{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?))
}
