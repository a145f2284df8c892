//! HTTP/1.1 connections to one origin, kept for reuse. No redirect is followed.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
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
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, join, split};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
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
    host: String,
    port: u16,
    tls: Option<TlsConnector>,
    idle: RefCell<Vec<(Connection, Instant)>>,
}

impl Dialer {
    pub fn new(url: &Url) -> Result<Self, String> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let tls = (url.scheme() == "https").then(tls).transpose()?;
        Ok(Self { host, port: url.port_or_known_default().unwrap_or_default(), tls, idle: RefCell::default() })
    }

    /// Hand the connection to [`Self::keep`] once the body has been read.
    pub async fn send(&self, request: Request<Full<Bytes>>) -> Result<(Response<Incoming>, Connection), String> {
        let mut connection = loop {
            let idle = self.idle.borrow_mut().pop();
            let Some((mut connection, since)) = idle else {
                let connected = timeout(CONNECT_TIMEOUT, self.connect()).await.unwrap_or(Err("timed out".into()));
                break connected.map_err(|why| format!("cannot reach {}:{}: {why}", self.host, self.port))?;
            };
            if since.elapsed() < IDLE_LIFE && connection.ready().await.is_ok() {
                break connection;
            }
        };
        Ok((connection.send_request(request).await.map_err(|error| error.to_string())?, connection))
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = self.idle.borrow_mut();
        if idle.len() < MAX_IDLE {
            idle.push((connection, Instant::now()));
        }
    }

    async fn connect(&self) -> Result<Connection, Box<dyn std::error::Error>> {
        let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        Ok(match &self.tls {
            Some(tls) => {
                let (input, output) = split(tls.connect(ServerName::try_from(self.host.clone())?, socket).await?);
                handshake(join(MayJustClose(input), output)).await?
            }
            None => handshake(socket).await?,
        })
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

fn tls() -> Result<TlsConnector, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(TlsConnector::from(Arc::new(builder.with_root_certificates(roots).with_no_client_auth())))
}
