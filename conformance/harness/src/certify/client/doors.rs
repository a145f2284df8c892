//! Where a client reaches our server: a port on loopback, and a socket behind an executable.

use std::io;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::stream::unfold;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use mcpassay_spec::Transport;
use mcpassay_spec::provocation::{HTTP_PATH, PATH_HEADER, SSE_PATH};
use mcpassay_spec::transcript::{Bytes, Headers};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};

use crate::Error;
use crate::target::quoted;
use crate::transport::PIECE_PAUSE;
use crate::transport::intake::Intake;

pub(crate) struct Doors {
    pub port: u16,
    pub http: TcpListener,
    stdio: Option<(UnixListener, TempDir)>,
    transport: Transport,
}

/// A part of a stream that we write.
pub(crate) enum Piece {
    Bytes(Vec<u8>),
    /// Lets what came before be read by itself.
    Pause,
    Stderr(Vec<u8>),
    Abort,
}

pub(crate) type Body = UnsyncBoxBody<bytes::Bytes, io::Error>;

/// An HTTP request, read whole. Dropping `reply` breaks its connection.
pub(crate) struct Arrival {
    pub method: String,
    pub headers: Headers,
    pub bytes: Bytes,
    pub reply: oneshot::Sender<hyper::Response<Body>>,
}

impl Doors {
    /// Listens on `port`, or a free one for 0. `relay` is the command that becomes a stdio server, given a socket.
    pub async fn open(transport: Transport, port: u16, relay: &[String]) -> Result<Self, Error> {
        let unheard = |error| Error::new(format!("cannot listen on 127.0.0.1:{port}: {error}"));
        let http = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unheard)?;
        let port = http.local_addr().map_err(unheard)?.port();
        let stdio = (transport == Transport::Stdio).then(|| executable(relay)).transpose();
        let stdio = stdio.map_err(|error| Error::new(format!("cannot make the server's executable: {error}")))?;
        Ok(Self { port, http, stdio, transport })
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What a client is told: the URL, or the path of the executable.
    pub fn address(&self) -> String {
        match &self.stdio {
            Some((_, folder)) => server_in(folder).display().to_string(),
            None if self.transport == Transport::Sse => self.origin() + SSE_PATH,
            None => self.origin() + HTTP_PATH,
        }
    }

    /// The next relay that a client starts.
    pub async fn relay(&self) -> io::Result<UnixStream> {
        match &self.stdio {
            Some((listener, _)) => Ok(listener.accept().await?.0),
            None => std::future::pending().await,
        }
    }
}

fn server_in(folder: &TempDir) -> PathBuf {
    folder.path().join("server")
}

fn executable(relay: &[String]) -> io::Result<(UnixListener, TempDir)> {
    let private = std::fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("mcpassay-").permissions(private.clone()).tempdir()?;
    let socket = folder.path().join("socket");
    let words: Vec<String> = relay.iter().chain([&socket.display().to_string()]).map(|word| quoted(word)).collect();
    std::fs::write(server_in(&folder), format!("#!/bin/sh\nexec {}\n", words.join(" ")))?;
    std::fs::set_permissions(server_in(&folder), private)?;
    Ok((UnixListener::bind(socket)?, folder))
}

/// Hands each request on `socket` to `arrivals`.
pub(crate) async fn serve(
    socket: TcpStream,
    title_case: bool,
    intake: Arc<Intake>,
    arrivals: mpsc::UnboundedSender<Arrival>,
) {
    let _ = socket.set_nodelay(true);
    let service = service_fn(|request| receive(request, &intake, &arrivals));
    // How a connection ends is the client's business.
    let _ = http1::Builder::new().title_case_headers(title_case).serve_connection(TokioIo::new(socket), service).await;
}

async fn receive(
    request: hyper::Request<Incoming>,
    intake: &Intake,
    arrivals: &mpsc::UnboundedSender<Arrival>,
) -> io::Result<hyper::Response<Body>> {
    let broken = || io::Error::from(io::ErrorKind::ConnectionAborted);
    let (head, mut body) = request.into_parts();
    let mut headers =
        vec![(PATH_HEADER.to_owned(), head.uri.path_and_query().map(ToString::to_string).unwrap_or_default())];
    let is_credential = |name: &str| ["authorization", "proxy-authorization", "cookie"].contains(&name);
    for (name, value) in head.headers.iter().filter(|(name, _)| !is_credential(name.as_str())) {
        intake.extend(&mut Vec::new(), value.as_bytes()).await.map_err(|_| broken())?;
        headers.push((name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|_| broken())?.into_data().unwrap_or_default();
        intake.extend(&mut bytes, &data).await.map_err(|_| broken())?;
    }
    let bytes = intake.finish(bytes).await.map_err(|_| broken())?;
    let (reply, response) = oneshot::channel();
    arrivals.send(Arrival { method: head.method.to_string(), headers: Headers(headers), bytes, reply }).ok();
    response.await.map_err(|_| broken())
}

pub(crate) fn whole_body(bytes: Vec<u8>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// A body that is written piece by piece, and ends when its sender is dropped.
pub(crate) fn open_body() -> (mpsc::UnboundedSender<Piece>, Body) {
    let (sender, pieces) = mpsc::unbounded_channel();
    let frames = unfold(pieces, |mut pieces| async {
        loop {
            match pieces.recv().await? {
                Piece::Bytes(bytes) => return Some((Ok(Frame::data(bytes.into())), pieces)),
                piece => {
                    tokio::time::sleep(PIECE_PAUSE).await;
                    if matches!(piece, Piece::Abort) {
                        return Some((Err(io::ErrorKind::ConnectionAborted.into()), pieces));
                    }
                }
            }
        }
    });
    (sender, StreamBody::new(frames).boxed_unsync())
}
