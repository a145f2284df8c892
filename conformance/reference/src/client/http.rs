//! The client's side of both HTTP transports.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use mcpassay_peer::http_client::request_to;
use mcpassay_peer::wire::headers::{JSON, header, is_media_type};
use mcpassay_peer::wire::http::read_body;
use mcpassay_peer::wire::json;
use mcpassay_peer::wire::names::{SESSION_HEADER, VERSION_HEADER};
use mcpassay_peer::wire::sse::MEDIA_TYPE as STREAM;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::UnboundedSender;
use url::Url;

use super::conditions::{during, holds};
use super::events::Events;
use super::input::Input;
use super::{Client, Failure, Fault};

const RECONNECT: Duration = Duration::from_secs(1);

pub(super) type Headers = Vec<(String, String)>;

/// What every request of a session carries.
#[derive(Default)]
pub(super) struct Terms {
    pub session: Option<String>,
    pub version: Option<&'static str>,
}

pub(super) struct Endpoint {
    pub client: Arc<Client>,
    pub url: Url,
    pub terms: Mutex<Terms>,
    pub inputs: UnboundedSender<Input>,
}

/// Sends one request on a connection of its own. With `exact_case`, a head without `content-type` so spelled fails.
pub(super) async fn exchange(
    url: &Url,
    method: Method,
    headers: Headers,
    body: Vec<u8>,
    exact_case: bool,
) -> Result<Response<Incoming>, Failure> {
    let addresses = url.socket_addrs(|| None).map_err(|_| Failure::Broken)?;
    let socket = TcpStream::connect(&*addresses).await.map_err(|_| Failure::Broken)?;
    let _ = socket.set_nodelay(true);
    let head = headers.iter().fold(request_to(url, method), |head, (name, value)| head.header(name, value.as_bytes()));
    let request = head.body(Full::new(Bytes::from(body))).map_err(|_| Failure::Unusable("a header is not valid"))?;
    if exact_case { send(blind_to_capitals(socket), request).await } else { send(socket, request).await }
}

async fn send(
    socket: impl tokio::io::AsyncRead + tokio::io::AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, Failure> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await.map_err(|_| Failure::Broken)?;
    tokio::spawn(connection);
    sender.send_request(request).await.map_err(|_| Failure::Broken)
}

/// The HTTP library hides the case of names, so the fault renames the header before the library sees it.
fn blind_to_capitals(socket: TcpStream) -> impl tokio::io::AsyncRead + tokio::io::AsyncWrite + Unpin {
    let (input, output) = socket.into_split();
    let renamed = altered(input, |chunk| {
        let mut chunk = chunk.to_vec();
        if let Some(start) = chunk.windows(13).position(|name| name == b"Content-Type:") {
            chunk[start] = b'X';
        }
        chunk
    });
    tokio::io::join(renamed, output)
}

/// `input`, with each chunk as `change` makes it.
pub(super) fn altered(
    mut input: impl tokio::io::AsyncRead + Unpin + Send + 'static,
    change: impl Fn(&[u8]) -> Vec<u8> + Send + 'static,
) -> tokio::io::DuplexStream {
    let (near, mut far) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let mut chunk = vec![0; 1 << 16];
        while let Ok(count @ 1..) = input.read(&mut chunk).await {
            far.write_all(&change(&chunk[..count])).await?;
        }
        std::io::Result::Ok(())
    });
    near
}

impl Endpoint {
    pub fn terms(&self) -> MutexGuard<'_, Terms> {
        self.terms.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request under the session's terms, and turns an error status into a failure.
    pub async fn call(
        &self,
        method: Method,
        mut headers: Headers,
        body: Vec<u8>,
    ) -> Result<Response<Incoming>, Failure> {
        let (has, _verb) = (|fault| self.client.has(fault), during("verb", &method));
        let omits_session = has(Fault::OmitsSession) || (method == Method::DELETE && has(Fault::ForgetsSession));
        let (session, version) = {
            let terms = self.terms();
            (terms.session.clone(), terms.version)
        };
        let posts = method == Method::POST;
        let accept = match posts {
            true if !has(Fault::AcceptsOnlyJson) => "application/json, text/event-stream",
            false if !has(Fault::GetAcceptsJson) => STREAM,
            _ => JSON,
        };
        let version = version.map(|version| if has(Fault::FixedVersionHeader) { "2025-03-26" } else { version });
        let standard = [
            ("accept", Some(accept)),
            ("accept-encoding", Some("identity")),
            ("content-type", (posts && !has(Fault::Unlabelled)).then_some(JSON)),
            (VERSION_HEADER, version.filter(|_| !has(Fault::OmitsVersionHeader))),
            (SESSION_HEADER, session.as_deref().filter(|_| !omits_session)),
        ];
        headers.extend(standard.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        let response = exchange(&self.url, method, headers, body, has(Fault::ExactHeaderCase)).await?;
        let opens = session.is_none() && version.is_none() && response.status().is_success();
        if let Some(given) =
            header(response.headers(), SESSION_HEADER).filter(|_| opens || has(Fault::AdoptsAnySession))
        {
            self.terms().session = Some(given.into());
        }
        match response.status().as_u16() {
            404 if session.is_some() => Err(Failure::Expired),
            status @ 300.. => {
                let body = read_body(response.into_body()).await.unwrap_or_default();
                let message = json::read(&body).unwrap_or_default();
                Err(Failure::Status(status, message["error"].clone()))
            }
            _ => Ok(response),
        }
    }

    /// Posts a request, passes on all that comes back, and says why no more will.
    pub async fn ask(&self, headers: Headers, body: Vec<u8>) -> Result<(), Failure> {
        let response = self.call(Method::POST, headers, body).await?;
        let _stream = during("stream", "post");
        let media_type = header(response.headers(), "content-type").unwrap_or_default().to_owned();
        let exact = self.client.has(Fault::ExactMediaType);
        let is = |wanted| if exact { media_type == wanted } else { is_media_type(&media_type, wanted) };
        let mut body = response.into_body();
        if is(STREAM) && !self.client.has(Fault::ReadsOnlyJson) {
            return self.follow(body).await;
        } else if !is(JSON) {
            return Err(Failure::NoMessage);
        }
        let bytes = match self.client.has(Fault::ParsesEachChunk) {
            true => body.frame().await.and_then(|frame| frame.ok()?.into_data().ok()),
            false if self.client.has(Fault::DecodesEachChunk) => {
                let chunks = body.map_frame(|frame| frame.map_data(|it| Bytes::from(self.client.decoded(&it))));
                chunks.collect().await.ok().map(|all| all.to_bytes())
            }
            false => read_body(body).await,
        };
        self.pass(bytes.ok_or(Failure::Broken)?.into());
        Ok(())
    }

    fn pass(&self, frame: Vec<u8>) {
        let stream = ["get", "post"].into_iter().find(|stream| holds("stream", stream));
        let _ = self.inputs.send(Input::Frame(frame, stream));
    }

    /// Reads the stream of a request, resuming it for as long as it brings new ids.
    async fn follow(&self, mut body: Incoming) -> Result<(), Failure> {
        loop {
            let (mut events, mut finished) = (Events::new(&self.client, body), false);
            let read = self.pass_on(&mut events, |data| {
                let message = json::read(data).unwrap_or_default();
                let counts_errors = !self.client.has(Fault::ResumesAfterError);
                finished |= message.get("result").is_some() || (message.get("error").is_some() && counts_errors);
            });
            let read = read.await;
            let gives_up = finished || self.client.has(Fault::NeverResumes) || matches!(read, Err(Failure::Fatal(_)));
            let id = if self.client.has(Fault::ResumesFromStart) { events.first_id } else { events.reader.last_id };
            let Some(id) = id.filter(|_| !gives_up) else { return read };
            if !self.client.has(Fault::IgnoresRetry) {
                tokio::time::sleep(events.reader.retry.unwrap_or(RECONNECT)).await;
            }
            let resumed = self.call(Method::GET, vec![("last-event-id".into(), id)], Vec::new()).await;
            body = resumed.map_err(|_| Failure::NotResumed)?.into_body();
            if self.client.has(Fault::DropsResumed) {
                return Ok(());
            }
        }
    }

    pub async fn pass_on(&self, events: &mut Events<'_>, mut inspect: impl FnMut(&[u8])) -> Result<(), Failure> {
        while let Some(event) = events.next().await? {
            if event.data.is_empty() {
                self.client.quit_if(Fault::ParsesEmptyEvents)?;
            } else if event.is_message() {
                inspect(&event.data);
                self.pass(event.data);
            }
        }
        Ok(())
    }

    /// Keeps a stream open for what the server says unasked.
    pub async fn listen(self: Arc<Self>) {
        let _stream = during("stream", "get");
        while let Ok(response) = self.call(Method::GET, Vec::new(), Vec::new()).await {
            let mut events = Events::new(&self.client, response.into_body());
            self.client.hang_if(Fault::IgnoresGetStream).await;
            let _ = self.pass_on(&mut events, |_| {}).await;
            if !self.client.has(Fault::ReconnectsAtOnce) {
                tokio::time::sleep(events.reader.retry.unwrap_or(RECONNECT)).await;
            }
        }
    }
}
