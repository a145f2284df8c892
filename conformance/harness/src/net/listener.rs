//! Takes the connections of a client, a host or a gateway: on loopback, and on a socket behind an executable.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::select_all;
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use mcpassay_spec::Transport;
use mcpassay_spec::provocation::{HTTP_PATH, SSE_PATH};
use mcpassay_spec::transcript::{Bytes, CREDENTIAL_HEADERS, Endpoint, Headers};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::recorder::Recorder;
use super::{Chunk, relay};
use crate::{Error, scratch};

/// The most connections that are open at once. More wait their turn.
const MAX_CONNECTIONS: usize = 128;
const BACKLOG: u32 = 1024;

pub(super) type Body = UnsyncBoxBody<bytes::Bytes, io::Error>;
pub(super) type Reply = oneshot::Sender<hyper::Response<Body>>;

/// Where a program reaches one endpoint of ours. It can outlast a [`Listener`], and so a restart of the program.
pub struct Address {
    endpoint: Endpoint,
    pub transport: Transport,
    /// Even a stdio server has one, for the addresses that it hands out.
    pub port: u16,
    http: TcpListener,
    stdio: Option<(UnixListener, PathBuf, TempDir)>,
}

enum Socket {
    Http(TcpStream),
    Relay(UnixStream),
}

/// What a [`Listener`] has for its owner. The lines of a relay go to the recorder.
pub enum Arrival {
    Request(Request),
    /// The program has started a stdio server.
    Relay(Channel),
    /// One of those has ended.
    RelayEnded,
}

/// An HTTP request, read whole. Dropping it breaks its connection.
pub struct Request {
    pub endpoint: Endpoint,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    /// The label of each credential.
    pub credentials: Headers,
    pub bytes: Bytes,
    pub(super) reply: Reply,
}

/// A way to the program that stays open: a relay's output, or a body. It closes with its last copy.
#[derive(Clone)]
pub struct Channel {
    pub endpoint: Endpoint,
    pub client: u32,
    /// None on stdio.
    pub exchange: Option<usize>,
    pub(super) chunks: mpsc::UnboundedSender<Chunk>,
}

/// Serves the connections to some addresses, for as long as it lives.
pub struct Listener {
    addresses: Vec<Arc<Address>>,
    recorder: Arc<Recorder>,
    title_case: bool,
    requests: (mpsc::UnboundedSender<Request>, mpsc::UnboundedReceiver<Request>),
    connections: JoinSet<()>,
    relays: JoinSet<()>,
    relays_started: u32,
}

impl Address {
    /// Listens on `port`, or a free one for 0. `relay` is the command that becomes a stdio server, given a socket.
    pub fn bind(endpoint: Endpoint, transport: Transport, port: u16, relay: &[String]) -> Result<Arc<Self>, Error> {
        let on_loopback = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
            Ok::<_, io::Error>((socket.local_addr()?.port(), socket.listen(BACKLOG)?))
        };
        let behind_executable = || {
            let folder = scratch::private()?;
            let (executable, socket) = relay::install(folder.path(), relay)?;
            Ok::<_, io::Error>((UnixListener::bind(socket)?, executable, folder))
        };
        let (port, http) =
            on_loopback().map_err(|error| Error::new(format!("cannot listen on 127.0.0.1:{port}: {error}")))?;
        let stdio = match transport {
            Transport::Stdio => behind_executable().map(Some),
            Transport::Http | Transport::Sse => Ok(None),
        };
        let stdio = stdio.map_err(|error| Error::new(format!("cannot make the server's executable: {error}")))?;
        Ok(Arc::new(Self { endpoint, transport, port, http, stdio }))
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What an MCP client is told: the URL, or the path of the executable.
    pub fn for_client(&self) -> String {
        match &self.stdio {
            Some((_, executable, _)) => executable.display().to_string(),
            None => self.origin() + if self.transport == Transport::Sse { SSE_PATH } else { HTTP_PATH },
        }
    }

    /// Drops the connections that an earlier process left waiting.
    pub fn discard_waiting(&self) {
        while let Some(Ok(_)) = tokio::task::unconstrained(self.accept()).now_or_never() {}
    }

    async fn accept(&self) -> io::Result<Socket> {
        let relay = async {
            match &self.stdio {
                Some((listener, ..)) => listener.accept().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            accepted = self.http.accept() => Ok(Socket::Http(accepted?.0)),
            accepted = relay => Ok(Socket::Relay(accepted?.0)),
        }
    }
}

impl Listener {
    /// With `title_case`, the names of our headers have capitals. There must be an address.
    pub fn new(addresses: Vec<Arc<Address>>, recorder: Arc<Recorder>, title_case: bool) -> Self {
        let (requests, connections, relays) = (mpsc::unbounded_channel(), JoinSet::new(), JoinSet::new());
        Self { addresses, recorder, title_case, requests, connections, relays, relays_started: 0 }
    }

    /// Whether a stdio server that the program started is still running.
    pub fn has_relays(&self) -> bool {
        !self.relays.is_empty()
    }

    /// The next arrival. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Arrival {
        loop {
            let accepts = self.addresses.iter().map(|address| Box::pin(address.accept()));
            let accepted = select_all(accepts).map(|(socket, index, _)| (socket, index));
            let (socket, index) = tokio::select! {
                biased;
                Some(request) = self.requests.1.recv() => return Arrival::Request(request),
                (Ok(socket), index) = accepted, if self.connections.len() < MAX_CONNECTIONS => (socket, index),
                Some(_) = self.connections.join_next() => continue,
                Some(_) = self.relays.join_next() => return Arrival::RelayEnded,
            };
            let (endpoint, origin) = (self.addresses[index].endpoint.clone(), self.addresses[index].origin());
            match socket {
                Socket::Relay(socket) => return Arrival::Relay(self.serve_relay(socket, endpoint)),
                Socket::Http(socket) => {
                    let (recorder, requests) = (self.recorder.clone(), self.requests.0.clone());
                    let reader = RequestReader { endpoint, origin, recorder, requests };
                    self.connections.spawn(reader.serve(socket, self.title_case));
                }
            }
        }
    }

    fn serve_relay(&mut self, socket: UnixStream, endpoint: Endpoint) -> Channel {
        let ((input, output), (chunks, queue)) = (socket.into_split(), mpsc::unbounded_channel());
        let client = self.relays_started;
        self.relays_started += 1;
        self.connections.spawn(async { drop(relay::feed(output, queue).await) });
        self.relays.spawn(relay::read(input, endpoint.clone(), client, self.recorder.clone()));
        Channel { endpoint, client, exchange: None, chunks }
    }
}

/// Reads the requests of one HTTP connection.
#[derive(Clone)]
struct RequestReader {
    endpoint: Endpoint,
    origin: String,
    recorder: Arc<Recorder>,
    requests: mpsc::UnboundedSender<Request>,
}

impl RequestReader {
    async fn serve(self, socket: TcpStream, title_case: bool) {
        let _ = socket.set_nodelay(true);
        let service = service_fn(|request| {
            let (reply, response) = oneshot::channel();
            // hyper drops this future unpolled if the client has hung up already, and its request counts all the same.
            tokio::spawn(self.clone().read(request, reply));
            async { response.await.map_err(|_| io::Error::from(io::ErrorKind::ConnectionAborted)) }
        });
        // How a connection ends is the client's business.
        let _ =
            http1::Builder::new().title_case_headers(title_case).serve_connection(TokioIo::new(socket), service).await;
    }

    async fn read(self, request: hyper::Request<Incoming>, reply: Reply) -> Option<()> {
        let (head, mut body) = request.into_parts();
        let (mut headers, mut credentials) = (Headers::default(), Headers::default());
        for (name, value) in &head.headers {
            self.recorder.extend(&mut Vec::new(), value.as_bytes()).await.ok()?;
            let list = if CREDENTIAL_HEADERS.contains(&name.as_str()) { &mut credentials } else { &mut headers };
            list.0.push((name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
        }
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let data = frame.ok()?.into_data().unwrap_or_default();
            self.recorder.extend(&mut bytes, &data).await.ok()?;
        }
        let (bytes, credentials) = (self.recorder.finish(bytes).await.ok()?, self.recorder.labelled(&credentials));
        let url = self.origin + head.uri.path_and_query().map_or("", |path| path.as_str());
        let (endpoint, method) = (self.endpoint, head.method.to_string());
        self.requests.send(Request { endpoint, method, url, headers, credentials, bytes, reply }).ok()
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::sync::Semaphore;

    use super::*;

    /// What the listener makes of each of `requests`, whose clients hang up at once. They go to two endpoints in turn.
    async fn arrivals(requests: &[&str]) -> Vec<Request> {
        let endpoints = [Endpoint::MCP, Endpoint::named("issuer")];
        let addresses = endpoints.map(|endpoint| Address::bind(endpoint, Transport::Http, 0, &[]).unwrap());
        let (recorder, _events) = Recorder::new(Arc::new(Semaphore::new(1)));
        let (mut listener, mut arrivals) = (Listener::new(addresses.to_vec(), recorder, false), Vec::new());
        for (request, address) in requests.iter().zip(addresses.iter().cycle()) {
            let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)).await.unwrap();
            client.write_all(request.as_bytes()).await.unwrap();
            drop(client);
            let Arrival::Request(arrival) = listener.next().await else { panic!("{request}") };
            assert!(arrival.url.starts_with(&address.origin()) && arrival.endpoint == address.endpoint);
            arrivals.push(arrival);
        }
        arrivals
    }

    #[tokio::test]
    async fn a_request_counts_though_its_client_has_hung_up() {
        let requests = ["DELETE /mcp HTTP/1.1\r\n\r\n", "POST /mcp HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"];
        for (request, arrival) in requests.iter().zip(arrivals(&requests).await) {
            assert!(request.starts_with(&arrival.method) && request.ends_with(&*arrival.bytes.text()));
        }
    }

    #[tokio::test]
    async fn a_credential_has_one_label_at_every_endpoint_and_no_value() {
        let request = |value| format!("GET / HTTP/1.1\r\nAuthorization: {value}\r\n\r\n");
        let requests = ["Bearer a", "Bearer a", "bearer b", "half secret"].map(request);
        let arrivals = arrivals(&requests.each_ref().map(String::as_str)).await;
        let labels: Vec<_> = arrivals.iter().filter_map(|it| it.credentials.get("Authorization")).collect();
        assert_eq!(labels, ["Bearer #1", "Bearer #1", "Bearer #2", "value #3"]);
        assert!(arrivals.iter().all(|arrival| arrival.headers.0.is_empty()));
    }
}
