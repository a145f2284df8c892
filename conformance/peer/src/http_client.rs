//! An HTTP/1.1 client for one URL. It follows no redirect, and sends no request twice.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::http::request::Builder;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::{Method, Request, Response, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use mcpassay_net::Socket;
use tokio::time::timeout;
use url::{Position, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_IDLE: usize = 8;
/// Below the idle limit of common servers: a request that meets a closing connection cannot safely be sent again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// The start of a request for `url`, as it goes on a connection.
pub fn request_to(url: &Url, method: Method) -> Builder {
    let (path, host) =
        (&url[Position::BeforePath..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
    Request::builder().method(method).uri(path).header(HOST, host)
}

/// Keeps its connections for reuse. A request moves to another only if none of it has been written.
pub struct HttpClient {
    url: Url,
    client: Client<Connector, Full<Bytes>>,
}

impl HttpClient {
    pub fn new(url: &Url) -> Self {
        let mut builder = Client::builder(TokioExecutor::new());
        builder.pool_idle_timeout(IDLE_TIMEOUT).pool_max_idle_per_host(MAX_IDLE);
        Self { url: url.clone(), client: builder.build(Connector(url.clone())) }
    }

    /// The start of a request for [`Self::send`].
    pub fn request(&self, method: Method) -> Builder {
        request_to(&self.url, method).uri(&self.url[..Position::AfterQuery])
    }

    /// The error quotes neither the URL's path nor its query, which may hold a secret.
    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, String> {
        self.client.request(request).await.map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            let (host, port) = (self.url.host_str(), self.url.port_or_known_default());
            match cause.source() {
                _ if error.is_connect() => {
                    format!("cannot reach {}:{}: {cause}", host.unwrap_or_default(), port.unwrap_or_default())
                }
                Some(source) => format!("{cause}: {source}"),
                None => cause.to_string(),
            }
        })
    }
}

/// Connects through `mcpassay-net`, and so with the user's proxy and certificates.
#[derive(Clone)]
struct Connector(Url);

impl tower_service::Service<Uri> for Connector {
    type Response = LenientSocket;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<LenientSocket>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let url = self.0.clone();
        Box::pin(async move {
            let socket = timeout(CONNECT_TIMEOUT, mcpassay_net::connect(&url)).await;
            Ok(LenientSocket(TokioIo::new(socket.map_err(|_| ErrorKind::TimedOut)??)))
        })
    }
}

/// Takes a close without TLS's `close_notify` for the end. A body that is cut short still shows it, by its length, its
/// chunks or its JSON.
struct LenientSocket(TokioIo<Box<dyn Socket>>);

impl Connection for LenientSocket {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl Read for LenientSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.0).poll_read(cx, buffer) {
            Poll::Ready(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            read => read,
        }
    }
}

impl Write for LenientSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpStream;

    use super::*;
    use crate::wire::http::listen;

    /// The first line of the next request, which has no body.
    async fn request_line(socket: &mut BufReader<TcpStream>) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
        }
        head.lines().next().unwrap().to_owned()
    }

    #[tokio::test]
    async fn a_redirect_is_not_followed_and_a_lost_request_is_not_sent_again() {
        let listener = listen(0).await.unwrap();
        let url = format!("http://{}/mcp?key=s3cret#part", listener.local_addr().unwrap()).parse().unwrap();
        let (client, (seen, mut requests)) = (HttpClient::new(&url), tokio::sync::mpsc::unbounded_channel());
        // Only the first request is answered. At any other the server hangs up.
        tokio::spawn(async move {
            let mut answer = Some(b"HTTP/1.1 307 \r\nlocation: /other\r\ncontent-length: 0\r\n\r\n");
            loop {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                while !socket.fill_buf().await.unwrap().is_empty() {
                    seen.send(request_line(&mut socket).await).unwrap();
                    let Some(answer) = answer.take() else { break };
                    socket.write_all(answer).await.unwrap();
                }
            }
        });
        let get = || client.send(client.request(Method::GET).body(Full::default()).unwrap());
        assert_eq!(get().await.unwrap().status(), 307);
        assert!(!get().await.unwrap_err().contains("s3cret"));
        let requests: Vec<_> = std::iter::from_fn(|| requests.try_recv().ok()).collect();
        assert_eq!(requests, ["GET /mcp?key=s3cret HTTP/1.1"; 2]);
    }
}
