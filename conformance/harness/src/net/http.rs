//! One HTTP request on a connection that no other is using, so that hanging up on one leaves the others alone.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::HeaderValue;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
pub use mcpassay_net::connect_tcp;
use mcpassay_net::{ProxyError, connect};
use mcpassay_spec::Role;
use mcpassay_spec::transcript::{EventKind, Headers};
use mcpassay_spec::wire::STREAM_TYPE;
use nix::errno::Errno;
use url::{Position, Url};

use super::backoff::Backoff;
use super::event_stream::EventStream;
use super::pool::{HttpConnection, Pool};
use super::recorder::Recorder;
use super::{PIECE_PAUSE, Task};
use crate::secrets::command::{MASK, shown_word};

const MAX_REDIRECTS: usize = 3;
const MAX_HEADERS: usize = 256;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Outgoing {
    pub client: u32,
    pub exchange: usize,
    pub method: String,
    pub url: Url,
    pub headers: Headers,
    /// The user's own headers, which are sent unless `headers` has them too, and are recorded only as labels.
    pub credentials: Headers,
    pub pieces: Vec<Vec<u8>>,
    /// Whether the body stops half way.
    pub unfinished: bool,
    /// What holds the request back under a rate limit, and says whether to send it again.
    pub backoff: Option<Arc<Backoff>>,
}

impl Outgoing {
    /// What a transcript says of it.
    pub fn event(&self, recorder: &Recorder) -> EventKind {
        let mut bytes = self.pieces.concat();
        bytes.truncate(if self.unfinished { bytes.len() / 2 } else { bytes.len() });
        EventKind::Request {
            exchange: self.exchange,
            method: self.method.clone(),
            url: recorded(&self.url),
            headers: self.headers.clone(),
            credentials: recorder.labelled(&self.credentials),
            bytes: bytes.into(),
            pieces: self.pieces.len(),
        }
    }

    fn is_lower_case(&self) -> bool {
        self.headers.0.iter().any(|(name, _)| name.starts_with(char::is_lowercase))
    }
}

/// `url` for a transcript. A server may put a secret of any shape in a query, so only the names in that are kept.
fn recorded(url: &Url) -> String {
    let pairs = Vec::from_iter(url.query_pairs().map(|(name, _)| format!("{}={MASK}", shown_word(&name))));
    shown_word(&url[..Position::AfterPath]) + if pairs.is_empty() { "" } else { "?" } + &pairs.join("&")
}

/// Sends the request and records all that comes of it. Dropping the task hangs up.
pub fn start(outgoing: Outgoing, recorder: Arc<Recorder>) -> Task {
    start_in(None, outgoing, recorder)
}

/// As [`start`], on a connection that an earlier request may have left in `pool`.
pub fn start_in(pool: Option<Pool>, outgoing: Outgoing, recorder: Arc<Recorder>) -> Task {
    // The case of headers is a setting of the connection.
    let pool = pool.filter(|_| !outgoing.is_lower_case());
    Task::spawn(async move {
        let failure = exchange(&outgoing, &recorder, pool.as_ref()).await.err();
        let by = if failure.as_ref().is_some_and(is_ours) { Role::Client } else { Role::Server };
        let error = failure.map(|error| match error.source() {
            Some(source) => format!("{error}: {source}"),
            None => error.to_string(),
        });
        recorder.record(outgoing.client, EventKind::End { exchange: outgoing.exchange, by, error });
    })
}

/// Whether the request could not be written, this machine ran out of something, our proxy failed, or the answer was
/// beyond our limits.
fn is_ours(failure: &Failure) -> bool {
    let shortages = [Errno::EMFILE, Errno::ENFILE, Errno::EADDRNOTAVAIL, Errno::ENOBUFS, Errno::ENOMEM];
    let cause = failure.downcast_ref::<io::Error>();
    cause.and_then(io::Error::raw_os_error).is_some_and(|errno| shortages.contains(&Errno::from_raw(errno)))
        || cause.and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<ProxyError>())
        || failure.downcast_ref::<hyper::Error>().is_some_and(|error| error.to_string().contains("too large"))
        || failure.is::<hyper::http::Error>()
}

/// Many servers end a TLS connection without saying so. Only a body with no length ends that way.
fn is_abrupt_close(error: &hyper::Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}

async fn exchange(outgoing: &Outgoing, recorder: &Recorder, pool: Option<&Pool>) -> Result<(), Failure> {
    let (response, headers, line) = send_patiently(outgoing, recorder, pool).await?;
    let (head, mut body) = response.into_parts();
    let mut events = (head.status.is_success() && headers.has_type(STREAM_TYPE)).then(EventStream::default);
    let (client, exchange) = (outgoing.client, outgoing.exchange);
    recorder.record(client, EventKind::Status { exchange, status: head.status.as_u16(), headers });

    let ends_by_closing = ["content-length", "transfer-encoding"].iter().all(|name| !head.headers.contains_key(*name));
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        if ends_by_closing && frame.as_ref().is_err_and(is_abrupt_close) {
            break;
        }
        let Ok(chunk) = frame?.into_data() else { continue };
        let read = match &mut events {
            Some(events) => events.feed(&chunk, recorder, client, exchange).await,
            None => recorder.extend(&mut whole, &chunk).await,
        };
        read.map_err(|_| "we stopped reading")?;
    }
    if events.is_none() {
        let bytes = recorder.finish(whole).await.map_err(|_| "we stopped reading")?;
        recorder.record(client, EventKind::Body { exchange, bytes });
    }
    // A server that refused a request may not have read its body, and may close the connection without a word.
    if let Some(pool) = pool.filter(|_| head.status.is_success() && outgoing.method == "POST") {
        pool.put(line);
    }
    Ok(())
}

type Answer = (Response<Incoming>, Headers, HttpConnection);

/// The first response that is neither a redirect nor a reason to try again. Of the others, only that they came is recorded.
async fn send_patiently(outgoing: &Outgoing, recorder: &Recorder, pool: Option<&Pool>) -> Result<Answer, Failure> {
    let backoff = outgoing.backoff.as_deref();
    let (mut url, mut redirects, mut retries, mut retry_at) = (outgoing.url.clone(), 0, 0, None);
    loop {
        while let Some(until) = retry_at.take().max(backoff.and_then(Backoff::closed_until)) {
            recorder.stall_until(until).await;
            recorder.record(outgoing.client, EventKind::Delayed { exchange: outgoing.exchange });
        }
        let (response, line) = send(outgoing, &url, pool).await?;
        if let Some(next) = redirection(outgoing, &url, &response).filter(|_| redirects < MAX_REDIRECTS) {
            let (exchange, status) = (outgoing.exchange, response.status().as_u16());
            recorder.record(outgoing.client, EventKind::Redirect { exchange, status, url: recorded(&next) });
            (url, redirects) = (next, redirects + 1);
            continue;
        }
        let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
        let headers = Headers(response.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect());
        retry_at = backoff.and_then(|backoff| backoff.retry_at(response.status().as_u16(), &headers, retries));
        if retry_at.is_none() {
            return Ok((response, headers, line));
        }
        retries += 1;
    }
}

/// Where `response` sends the same request, if that is on the same origin.
fn redirection(outgoing: &Outgoing, url: &Url, response: &Response<Incoming>) -> Option<Url> {
    let status = response.status().as_u16();
    let keeps_method = matches!(status, 307 | 308) || (outgoing.method == "GET" && matches!(status, 301..=303));
    let mut next = url.join(response.headers().get("location").filter(|_| keeps_method)?.to_str().ok()?).ok()?;
    // A server builds the address from our `Host`. If we forged that, it still means itself.
    if outgoing.headers.get("Host") == Some(&next[Position::BeforeHost..Position::AfterPort]) {
        next = url.join(&next[Position::BeforePath..]).ok()?;
    }
    (next.origin() == url.origin()).then_some(next)
}

async fn send(
    outgoing: &Outgoing,
    url: &Url,
    pool: Option<&Pool>,
) -> Result<(Response<Incoming>, HttpConnection), Failure> {
    let mut request =
        Request::builder().method(outgoing.method.as_str()).uri(&url[Position::BeforePath..Position::AfterQuery]);
    let mut headers = Headers(vec![("Host".into(), url[Position::BeforeHost..Position::AfterPort].into())]);
    headers.set("User-Agent", Some(concat!("mcpassay/", env!("CARGO_PKG_VERSION"))));
    // Without this header, a server may compress as it likes.
    headers.set("Accept-Encoding", Some("identity"));
    let mut pieces = outgoing.pieces.clone();
    if let [whole] = &mut pieces[..] {
        headers.set("Content-Length", Some(&whole.len().to_string()));
        whole.truncate(if outgoing.unfinished { whole.len() / 2 } else { whole.len() });
    } else if outgoing.pieces.is_empty() && !["GET", "HEAD"].contains(&outgoing.method.as_str()) {
        // With no length, even an empty body would go in chunks.
        headers.set("Content-Length", Some("0"));
    }
    for (name, value) in outgoing.credentials.0.iter().chain(&outgoing.headers.0) {
        headers.set(name, Some(value));
    }
    for (name, value) in &headers.0 {
        // Values were read as Latin-1, so one that the server gave goes back as it came. An event's id is UTF-8.
        let bytes = value.chars().map(|character| u8::try_from(character).ok()).collect::<Option<Vec<u8>>>();
        let bytes = bytes.filter(|_| !name.eq_ignore_ascii_case("Last-Event-Id"));
        request = request.header(name, bytes.as_deref().unwrap_or(value.as_bytes()));
    }
    let frames = stream::iter(pieces.into_iter().enumerate()).then(|(index, piece)| async move {
        if index > 0 {
            tokio::time::sleep(PIECE_PAUSE).await;
        }
        Ok::<_, Infallible>(Frame::data(bytes::Bytes::from(piece)))
    });
    let rest = if outgoing.unfinished { stream::pending().boxed() } else { stream::empty().boxed() };
    let request = request.body(StreamBody::new(frames.chain(rest).boxed()))?;

    let kept = if let Some(pool) = pool { pool.take().await } else { None };
    let mut line = if let Some(line) = kept { line } else { open(url, outgoing.is_lower_case()).await? };
    Ok((line.sender.send_request(request).await?, line))
}

async fn open(url: &Url, lower_case: bool) -> Result<HttpConnection, Failure> {
    let io = TokioIo::new(connect(url).await?);
    let (sender, connection) = hyper::client::conn::http1::Builder::new()
        .title_case_headers(!lower_case)
        .max_headers(MAX_HEADERS)
        .handshake(io)
        .await?;
    // The response reports whatever goes wrong with the connection.
    Ok(HttpConnection { sender, _task: Task::spawn(async move { drop(connection.await) }) })
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;
    use tokio::sync::Semaphore;

    use super::*;

    /// Who ends a request with the header `value`, to which a server gives `answer` and hangs up.
    async fn ended_by(value: &str, answer: String) -> Role {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let _server = Task::spawn(async move {
            let mut socket = listener.accept().await.unwrap().0;
            let _ = socket.read(&mut [0; 4096]).await;
            let _ = socket.write_all(answer.as_bytes()).await;
        });
        let (recorder, mut events) = Recorder::new(Arc::new(Semaphore::new(1)));
        let (method, headers) = ("GET".into(), Headers(vec![("Last-Event-Id".into(), value.into())]));
        let (client, exchange, credentials, pieces, unfinished, backoff) = Default::default();
        let _request = start(
            Outgoing { client, exchange, method, url, headers, credentials, pieces, unfinished, backoff },
            recorder,
        );
        loop {
            if let EventKind::End { by, .. } = events.recv().await.unwrap().kind {
                return by;
            }
        }
    }

    #[test]
    fn a_recorded_url_keeps_no_value_of_its_query() {
        let url = "http://localhost/mcp?code=48213977&ticket=hunter-horse#part".parse().unwrap();
        assert_eq!(recorded(&url), "http://localhost/mcp?code=[redacted]&ticket=[redacted]");
    }

    #[tokio::test]
    async fn our_own_limits_are_not_the_servers_failure() {
        let answer = |headers| format!("HTTP/1.1 200 OK\r\n{}\r\n", "A: b\r\n".repeat(headers));
        assert_eq!(ended_by("1", String::new()).await, Role::Server);
        assert_eq!(ended_by("1", answer(MAX_HEADERS)).await, Role::Server);
        assert_eq!(ended_by("1", answer(MAX_HEADERS + 1)).await, Role::Client);
        assert_eq!(ended_by("\u{1}", answer(1)).await, Role::Client);
        assert!(is_ours(&io::Error::from(Errno::EMFILE).into()));
    }
}
