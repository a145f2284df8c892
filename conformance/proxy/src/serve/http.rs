//! The Streamable HTTP endpoint. It reads no message: the relay says what each response is to be.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use hyper::body::Body;
use hyper::header::{ALLOW, HeaderValue};
use hyper::{Method, StatusCode};
use mcpassay_peer::wire::headers::{JSON, header, host_is_local, is_media_type, origin_is_local};
use mcpassay_peer::wire::http::{self, Request, Response};
use mcpassay_peer::wire::names::SESSION_HEADER;
use mcpassay_peer::wire::{MAX_MESSAGE, sse};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::timeout;

use super::relay::{Input, Origin};
use super::reply::Frame;
use crate::budget::Budget;
use crate::text::Text;

/// The path of the Streamable HTTP endpoint.
pub const HTTP_PATH: &str = "/mcp";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// How often a quiet stream shows that it is alive, and so finds out whether its reader is.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub async fn serve(listener: TcpListener, inputs: UnboundedSender<Input>) {
    let budget = Budget::new();
    let handler = move |request| {
        let (inputs, budget) = (inputs.clone(), budget.clone());
        async move { respond(request, &inputs, &budget).await.unwrap_or_else(refuse) }
    };
    match http::serve(listener, handler).await {}
}

fn refuse(status: StatusCode) -> Response {
    let mut response = http::empty(status);
    if status == StatusCode::METHOD_NOT_ALLOWED {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    }
    response
}

async fn respond(request: Request, inputs: &UnboundedSender<Input>, budget: &Budget) -> Result<Response, StatusCode> {
    let (head, body) = request.into_parts();
    let require = |holds: bool, status| if holds { Ok(()) } else { Err(status) };
    require(host_is_local(&head.headers) && origin_is_local(&head.headers), StatusCode::FORBIDDEN)?;
    require(head.uri.path() == HTTP_PATH, StatusCode::NOT_FOUND)?;
    let (reply, mut frames) = mpsc::unbounded_channel();
    let input = match (&head.method, header(&head.headers, SESSION_HEADER)) {
        (&Method::POST, _) => {
            let media_type = header(&head.headers, "content-type").unwrap_or_default();
            require(is_media_type(media_type, JSON), StatusCode::UNSUPPORTED_MEDIA_TYPE)?;
            let length = body.size_hint().exact().map_or(MAX_MESSAGE, |length| length.try_into().unwrap_or(usize::MAX));
            require(length <= MAX_MESSAGE, StatusCode::PAYLOAD_TOO_LARGE)?;
            let credit = budget.take(length).await;
            let bytes = timeout(BODY_TIMEOUT, http::read_body(body)).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)?;
            let text = Text::new(bytes.ok_or(StatusCode::PAYLOAD_TOO_LARGE)?.into(), credit);
            Input::Client(text, Origin { reply, headers: Some(head.headers) })
        }
        (&Method::GET, Some(session)) => Input::Listen(session.to_owned(), reply),
        (&Method::DELETE, Some(session)) => Input::Delete(session.to_owned(), reply),
        _ => return Err(StatusCode::METHOD_NOT_ALLOWED),
    };
    inputs.send(input).map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    // A request that was cancelled has no answer, and gets a stream without events.
    let Some(first) = frames.recv().await else { return Ok(stream_of(None, frames)) };
    Ok(match first.status {
        None => stream_of(Some(first), frames),
        Some(StatusCode::OK) if head.method == Method::GET => stream_of(None, frames),
        Some(status) if first.text.bytes.is_empty() => http::empty(status),
        Some(status) => {
            let mut response = http::json(status, Bytes::from_owner(first.text));
            if let Some(Ok(session)) = first.session.map(HeaderValue::try_from) {
                response.headers_mut().insert(SESSION_HEADER, session);
            }
            response
        }
    })
}

fn stream_of(first: Option<Frame>, frames: UnboundedReceiver<Frame>) -> Response {
    let event = |frame: Frame| Bytes::from(sse::event(None, None, &frame.text.bytes));
    let rest = stream::unfold(frames, move |mut frames| async move {
        let bytes = match timeout(KEEP_ALIVE, frames.recv()).await {
            Ok(frame) => event(frame?),
            Err(_) => Bytes::from_static(b":\n\n"),
        };
        Some((bytes, frames))
    });
    http::event_stream(stream::iter(first.map(event)).chain(rest))
}
