//! A small HTTP/1.1 server on loopback.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::StatusCode;
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::headers::JSON;
use super::{MAX_MESSAGE, sse};

/// A request whose body is yet to be read.
pub type Request = hyper::Request<Incoming>;
/// A response with a whole or a streamed body.
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// Listens on 127.0.0.1. Port 0 takes a free one.
pub async fn listen(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}

/// Answers every request with `handler`. Dropping the future closes every connection.
pub async fn serve<H, F>(listener: TcpListener, handler: H) -> Infallible
where
    H: Fn(Request) -> F + Clone + Send + 'static,
    F: Future<Output = Response> + Send + 'static,
{
    serve_wrapped(listener, |socket| socket, handler).await
}

/// As [`serve`], with each socket passed through `wrap` first.
pub async fn serve_wrapped<S, H, F>(listener: TcpListener, wrap: impl Fn(TcpStream) -> S, handler: H) -> Infallible
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    H: Fn(Request) -> F + Clone + Send + 'static,
    F: Future<Output = Response> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Most likely out of descriptors, which closing connections give back.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let handler = handler.clone();
        let service = service_fn(move |request| detached(handler(request)));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(wrap(socket)), service));
        while connections.try_join_next().is_some() {}
    }
}

/// hyper drops a handler unpolled if the client has already hung up. In a task of its own, the handler first gets as
/// far as it can with what was sent, and is dropped only then.
fn detached(handling: impl Future<Output = Response> + Send + 'static) -> oneshot::Receiver<Response> {
    let (mut sender, response) = oneshot::channel();
    tokio::spawn(async move {
        tokio::select! {
            biased;
            response = handling => drop(sender.send(response)),
            () = sender.closed() => {}
        }
    });
    response
}

/// The whole body, unless it breaks off or is longer than [`MAX_MESSAGE`].
pub async fn read_body(body: Incoming) -> Option<Bytes> {
    Some(Limited::new(body, MAX_MESSAGE).collect().await.ok()?.to_bytes())
}

/// A response with no body.
pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Full::default().boxed_unsync());
    *response.status_mut() = status;
    response
}

/// A response that holds one JSON text.
pub fn json(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status).map(|_| Full::new(body.into()).boxed_unsync());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// A response that streams encoded events.
pub fn event_stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let mut response = Response::new(StreamBody::new(events.map(|bytes| Ok(Frame::data(bytes)))).boxed_unsync());
    for (name, value) in [("content-type", sse::MEDIA_TYPE), ("cache-control", "no-cache"), ("x-accel-buffering", "no")]
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_is_handled_though_its_client_has_hung_up() {
        use std::io::Write;

        let (listener, (seen, mut bodies)) = (listen(0).await.unwrap(), tokio::sync::mpsc::unbounded_channel());
        let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        client.write_all(b"POST / HTTP/1.1\r\nhost: localhost\r\ncontent-length: 3\r\n\r\nbye").unwrap();
        drop(client);
        tokio::spawn(serve(listener, move |request: Request| {
            let seen = seen.clone();
            async move {
                seen.send(read_body(request.into_body()).await).unwrap();
                empty(StatusCode::OK)
            }
        }));
        let body = tokio::time::timeout(Duration::from_secs(60), bodies.recv()).await;
        assert_eq!(body.unwrap().flatten().unwrap(), "bye");
    }
}
