//! HTTP/1.1 connections to one origin, kept for reuse. No redirect is followed.

use std::cell::RefCell;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::HOST;
use hyper::http::request::Builder;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, join, split};
use tokio::time::timeout;
use url::{Position, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_IDLE: usize = 8;
/// Below the idle limit of common servers: a request that meets a closing connection cannot safely be sent again.
const IDLE_LIFE: Duration = Duration::from_secs(2);

pub type Connection = SendRequest<Full<Bytes>>;

/// The start of a request for `url`.
pub fn request_to(url: &Url, method: Method) -> Builder {
    let (path, host) =
        (&url[Position::BeforePath..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
    Request::builder().method(method).uri(path).header(HOST, host)
}

pub struct Dialer {
    url: Url,
    idle: RefCell<Vec<(Connection, Instant)>>,
}

impl Dialer {
    pub fn new(url: &Url) -> Self {
        Self { url: url.clone(), idle: RefCell::default() }
    }

    /// Hand the connection to [`Self::keep`] once the body has been read.
    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<(Response<Incoming>, Connection), String> {
        let mut connection = loop {
            let idle = self.idle.borrow_mut().pop();
            let Some((mut connection, since)) = idle else {
                let connected = timeout(CONNECT_TIMEOUT, self.connect()).await.unwrap_or(Err("timed out".into()));
                let (host, port) = (self.url.host_str(), self.url.port_or_known_default());
                let place = format!("{}:{}", host.unwrap_or_default(), port.unwrap_or_default());
                break connected.map_err(|why| format!("cannot reach {place}: {why}"))?;
            };
            if since.elapsed() < IDLE_LIFE && connection.ready().await.is_ok() {
                break connection;
            }
        };
        let response = connection.send_request(request).await.map_err(|error| match error.source() {
            Some(source) => format!("{error}: {source}"),
            None => error.to_string(),
        })?;
        Ok((response, connection))
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = self.idle.borrow_mut();
        if idle.len() < MAX_IDLE {
            idle.push((connection, Instant::now()));
        }
    }

    async fn connect(&self) -> Result<Connection, Box<dyn Error>> {
        let (input, output) = split(mcpassay_net::connect(&self.url).await?);
        Ok(handshake(join(MayJustClose(input), output)).await?)
    }
}

/// Takes a close without TLS's `close_notify` for the end. A body that is cut short still shows it, by its length, its
/// chunks or its JSON.
struct MayJustClose<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for MayJustClose<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.0).poll_read(context, buffer));
        Poll::Ready(read.or_else(|error| if error.kind() == ErrorKind::UnexpectedEof { Ok(()) } else { Err(error) }))
    }
}

async fn handshake(socket: impl AsyncRead + AsyncWrite + Unpin + 'static) -> hyper::Result<Connection> {
    let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
    tokio::task::spawn_local(connection);
    Ok(sender)
}
