//! Where a client reaches our server: a port on loopback, and a socket behind an executable.

use std::io;
use std::net::Ipv4Addr;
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

use super::intake::Intake;
use super::{PIECE_PAUSE, relay};
use crate::{Error, scratch};

pub(crate) struct Doors {
    pub port: u16,
    pub http: TcpListener,
    stdio: Option<(UnixListener, PathBuf, TempDir)>,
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
        let behind_executable = || {
            let folder = scratch::private()?;
            let (executable, socket) = relay::install(folder.path(), relay)?;
            Ok::<_, io::Error>((UnixListener::bind(socket)?, executable, folder))
        };
        let stdio = match transport {
            Transport::Stdio => behind_executable().map(Some),
            Transport::Http | Transport::Sse => Ok(None),
        };
        let stdio = stdio.map_err(|error| Error::new(format!("cannot make the server's executable: {error}")))?;
        Ok(Self { port, http, stdio, transport })
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What a client is told: the URL, or the path of the executable.
    pub fn address(&self) -> String {
        match &self.stdio {
            Some((_, executable, _)) => executable.display().to_string(),
            None => url_of(self.transport, self.port),
        }
    }

    /// The next relay that a client starts.
    pub async fn relay(&self) -> io::Result<UnixStream> {
        match &self.stdio {
            Some((listener, ..)) => Ok(listener.accept().await?.0),
            None => std::future::pending().await,
        }
    }
}

/// Where a client of `transport` finds our server on `port`.
pub(crate) fn url_of(transport: Transport, port: u16) -> String {
    format!("http://127.0.0.1:{port}{}", if transport == Transport::Sse { SSE_PATH } else { HTTP_PATH })
}

/// Hands each request on `socket` to `arrivals`.
pub(crate) async fn serve(
    socket: TcpStream,
    title_case: bool,
    intake: Arc<Intake>,
    arrivals: mpsc::UnboundedSender<Arrival>,
) {
    let _ = socket.set_nodelay(true);
    let service = service_fn(|request| {
        let (reply, response) = oneshot::channel();
        // hyper drops this future unpolled if the client has hung up already, and its request counts all the same.
        tokio::spawn(receive(request, reply, intake.clone(), arrivals.clone()));
        async { response.await.map_err(|_| io::Error::from(io::ErrorKind::ConnectionAborted)) }
    });
    // How a connection ends is the client's business.
    let _ = http1::Builder::new().title_case_headers(title_case).serve_connection(TokioIo::new(socket), service).await;
}

async fn receive(
    request: hyper::Request<Incoming>,
    reply: oneshot::Sender<hyper::Response<Body>>,
    intake: Arc<Intake>,
    arrivals: mpsc::UnboundedSender<Arrival>,
) -> Option<()> {
    let (head, mut body) = request.into_parts();
    let mut headers =
        vec![(PATH_HEADER.to_owned(), head.uri.path_and_query().map(ToString::to_string).unwrap_or_default())];
    let is_credential = |name: &str| ["authorization", "proxy-authorization", "cookie"].contains(&name);
    for (name, value) in &head.headers {
        let value = if is_credential(name.as_str()) { b"(not recorded)" } else { value.as_bytes() };
        intake.extend(&mut Vec::new(), value).await.ok()?;
        headers.push((name.to_string(), String::from_utf8_lossy(value).into_owned()));
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame.ok()?.into_data().unwrap_or_default();
        intake.extend(&mut bytes, &data).await.ok()?;
    }
    let bytes = intake.finish(bytes).await.ok()?;
    arrivals.send(Arrival { method: head.method.to_string(), headers: Headers(headers), bytes, reply }).ok()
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

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::sync::Semaphore;

    use super::*;

    #[tokio::test]
    async fn a_request_counts_though_its_client_has_hung_up() {
        for request in ["DELETE /mcp HTTP/1.1\r\n\r\n", "POST /mcp HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"] {
            let doors = Doors::open(Transport::Http, 0, &[]).await.unwrap();
            let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, doors.port)).await.unwrap();
            client.write_all(request.as_bytes()).await.unwrap();
            drop(client);
            let ((intake, _events), (arrived, mut arrivals)) =
                (Intake::new(Arc::new(Semaphore::new(1))), mpsc::unbounded_channel());
            serve(doors.http.accept().await.unwrap().0, false, intake, arrived).await;
            let arrival = arrivals.recv().await.expect(request);
            assert!(request.starts_with(&arrival.method) && request.ends_with(&*arrival.bytes.text()));
        }
    }
}
