//! Listens in front of an HTTP server. Each connection of a client gets one to the server, and no body is held back.
//!
//! Only the addresses change: ours becomes the server's in `Host` and `Origin`, and the server's becomes ours in
//! `Location` and in the `endpoint` event.

use std::error::Error as StdError;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::http1::SendRequest;
use hyper::header::{CONTENT_LENGTH, HOST, HeaderName, HeaderValue, LOCATION, ORIGIN};
use hyper::{HeaderMap, Method, Request, Response};
use hyper_util::rt::TokioIo;
use mcpassay_harness::net::Task;
use mcpassay_harness::target::is_loopback;
use mcpassay_harness::{Error, Target, shown_word};
use mcpassay_spec::Role;
use mcpassay_spec::transcript::Headers;
use mcpassay_spec::wire::STREAM_TYPE;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use url::{Position, Url};

use super::endpoint::EndpointRewriter;
use crate::writer::{Http, Piece, Queue};
use crate::{Writer, warn};

const MAX_HEADERS: usize = 1024;

type Failure = Box<dyn StdError + Send + Sync>;

/// A port on loopback, and the server behind it.
pub struct Proxy {
    listener: TcpListener,
    port: u16,
    server: Url,
}

/// What all connections share.
struct Shared {
    server: Url,
    queue: Arc<Queue>,
    exchanges: AtomicU64,
}

/// The connection to the server that serves one of the client's. Dropping it hangs up.
type Upstream = Mutex<Option<(SendRequest<Copied>, Task)>>;

impl Proxy {
    /// Listens on `port`, or on a free one for 0.
    pub async fn bind(target: &Target, port: u16) -> Result<Self, Error> {
        let server = target.address(0)?.ok_or_else(|| Error::new("name the server with --url"))?;
        if !server.username().is_empty() || server.password().is_some() {
            return Err(Error::new("record adds no credentials: give the user and the password to the client"));
        }
        let failed = |error| Error::new(format!("cannot listen on 127.0.0.1:{port}: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        if matches!(server.host_str(), Some("127.0.0.1" | "localhost")) && server.port_or_known_default() == Some(port)
        {
            return Err(Error::new(format!("the server's own port is {port}: give --port another")));
        }
        Ok(Self { listener, port, server })
    }

    /// What the client is to be given, less what may be secret.
    pub fn url(&self) -> String {
        shown_word(&format!(
            "http://127.0.0.1:{}{}",
            self.port,
            &self.server[Position::BeforePath..Position::AfterQuery]
        ))
    }

    /// Serves until the future is dropped.
    pub async fn serve(self, writer: &Writer) {
        let shared = Arc::new(Shared { server: self.server, queue: writer.queue(), exchanges: AtomicU64::new(0) });
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => drop(tokio::spawn(connection(socket, shared.clone()))),
                // Descriptors may have run out, and will come free.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }
}

async fn connection(socket: TcpStream, shared: Arc<Shared>) {
    let _ = socket.set_nodelay(true);
    let upstream = Upstream::default();
    let service = hyper::service::service_fn(|request| shared.forward(request, &upstream));
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.preserve_header_case(true).auto_date_header(false).max_headers(MAX_HEADERS);
    // How a connection ends is the client's business.
    let _ = builder.serve_connection(TokioIo::new(socket), service).await;
}

impl Shared {
    /// An error breaks the client's connection, as the server's own failure would have.
    async fn forward(&self, request: Request<Incoming>, upstream: &Upstream) -> Result<Response<Copied>, Failure> {
        let (mut head, body) = request.into_parts();
        let (exchange, mut headers) = (self.exchanges.fetch_add(1, Relaxed), copy_of(&head.headers));
        let (theirs, authority) =
            (&self.server[..Position::AfterPort], &self.server[Position::BeforeHost..Position::AfterPort]);
        // Any other name stays, so that the server's own defence against DNS rebinding still works.
        let ours = headers.get("Host").map(|host| format!("http://{host}"));
        let ours = ours.filter(|origin| Url::parse(origin).is_ok_and(|url| is_loopback(&url)));
        if let Some(ours) = &ours {
            head.headers.insert(HOST, HeaderValue::try_from(authority)?);
            headers.set("Host", None);
            replace_origin(&mut head.headers, ORIGIN, ours, theirs);
        }
        let url = format!("{theirs}{}", head.uri.path_and_query().map_or("/", |path| path.as_str()));
        let is_get = head.method == Method::GET;
        self.queue.push(Piece::Http(exchange, Http::Request { method: head.method.to_string(), url, headers }));

        let mut answer = Side { queue: self.queue.clone(), exchange, from: Role::Server, is_over: false };
        let asked = Side { queue: self.queue.clone(), from: Role::Client, ..answer };
        let response = self.send(Request::from_parts(head, Copied::new(body, asked, None)), upstream).await;
        let (mut head, body) =
            response.inspect_err(|error| answer.end(Role::Server, Some(error.to_string())))?.into_parts();

        let headers = copy_of(&head.headers);
        let may_name_endpoint = is_get && headers.has_type(STREAM_TYPE) && !head.headers.contains_key(CONTENT_LENGTH);
        self.queue.push(Piece::Http(exchange, Http::Status { status: head.status.as_u16(), headers }));
        ours.iter().for_each(|ours| replace_origin(&mut head.headers, LOCATION, theirs, ours));
        let rewriter = ours.filter(|_| may_name_endpoint).map(|ours| EndpointRewriter::new(theirs, &ours));
        Ok(Response::from_parts(head, Copied::new(body, answer, rewriter)))
    }

    async fn send(&self, mut request: Request<Copied>, upstream: &Upstream) -> Result<Response<Incoming>, Failure> {
        let mut upstream = upstream.lock().await;
        if let Some((sender, _)) = &mut *upstream
            && sender.ready().await.is_ok()
        {
            match sender.try_send_request(request).await {
                Ok(response) => return Ok(response),
                // Only a request of which nothing was written is sent on another connection.
                Err(mut error) => request = error.take_message().ok_or_else(|| error.into_error())?,
            }
        }
        let socket = mcpassay_net::connect(&self.server).await;
        let socket = socket.inspect_err(|error| warn(&format!("cannot reach the server: {error}")))?;
        let mut builder = hyper::client::conn::http1::Builder::new();
        builder.preserve_header_case(true).max_headers(MAX_HEADERS);
        let (sender, connection) = builder.handshake(TokioIo::new(socket)).await?;
        // The response reports whatever goes wrong with the connection.
        let (sender, _) = upstream.insert((sender, Task::spawn(async { drop(connection.await) })));
        Ok(sender.send_request(request).await?)
    }
}

fn copy_of(headers: &HeaderMap) -> Headers {
    let text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    Headers(headers.iter().map(text).collect())
}

fn replace_origin(headers: &mut HeaderMap, name: HeaderName, old: &str, new: &str) {
    let rest = headers.get(&name).and_then(|value| value.to_str().ok()?.strip_prefix(old));
    let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(value) = rest.and_then(|rest| HeaderValue::try_from(format!("{new}{rest}")).ok()) {
        headers.insert(name, value);
    }
}

/// The request or the response of one exchange. One that is dropped before its end was given up by the client.
struct Side {
    queue: Arc<Queue>,
    exchange: u64,
    from: Role,
    is_over: bool,
}

impl Side {
    fn end(&mut self, by: Role, error: Option<String>) {
        if !std::mem::replace(&mut self.is_over, true) {
            self.queue.push(Piece::Http(self.exchange, Http::End { from: self.from, by, error }));
        }
    }
}

impl Drop for Side {
    fn drop(&mut self) {
        self.end(self.from.other(), None);
    }
}

/// A body of which a copy is queued as it passes.
struct Copied {
    body: Incoming,
    side: Side,
    rewriter: Option<EndpointRewriter>,
}

impl Copied {
    fn new(body: Incoming, mut side: Side, rewriter: Option<EndpointRewriter>) -> Self {
        if body.is_end_stream() {
            side.end(side.from, None);
        }
        Self { body, side, rewriter }
    }
}

impl Body for Copied {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, hyper::Error>>> {
        let Self { body, side, rewriter } = self.get_mut();
        let mut frame = ready!(Pin::new(&mut *body).poll_frame(context));
        match frame.as_mut().map(|frame| frame.as_mut().map(Frame::data_mut)) {
            Some(Ok(Some(data))) => {
                side.queue.push(Piece::Http(side.exchange, Http::Data(side.from, data.to_vec())));
                if let Some(rewriter) = rewriter.as_mut().filter(|rewriter| !rewriter.is_done()) {
                    *data = rewriter.pass(data).into();
                }
                // A body of known length is not polled again.
                if body.is_end_stream() {
                    side.end(side.from, None);
                }
            }
            Some(Err(error)) => side.end(side.from, Some(error.to_string())),
            _ => side.end(side.from, None),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
