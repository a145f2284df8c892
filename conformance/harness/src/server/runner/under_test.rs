//! The server under test: where it is, and how it is brought back when it has stopped.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::net::{TcpListener, UdpSocket};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mcpassay_spec::Transport;
use mcpassay_spec::conversation::Conversation;
use mcpassay_spec::transcript::{EventKind, Headers};
use tempfile::TempDir;
use tokio::process::ChildStdin;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::Budget;
use super::waiting::{LEAST_START, START_IN_PARALLEL};
use crate::net::backoff::Backoff;
use crate::net::http;
use crate::net::http::Outgoing;
use crate::net::pipe::Serve;
use crate::net::process::Process;
use crate::net::recorder::Recorder;
use crate::secrets::basic_credentials;
use crate::target::{PORT, is_loopback};
use crate::{Error, Target};

pub struct ServerUnderTest {
    pub target: Target,
    /// How long a response is waited for.
    pub timeout: Duration,
    pub transport: Cell<Transport>,
    /// How long the first stdio process took to give its first answer.
    pub start_time: Cell<Duration>,
    /// The `Origin` that is sent to a server that refuses requests without one.
    pub origin: RefCell<Option<String>>,
    /// Starts the server, if it is a task of this process.
    pub(super) serve: Option<Serve>,
    /// The kinds of request that the server has left unanswered.
    pub(super) silences: RefCell<HashSet<u64>>,
    pub(super) large_permit: Arc<Semaphore>,
    pub backoff: Arc<Backoff>,
    pub(crate) budget: Budget,
    /// The tools that have let a timeout run out.
    pub slow_tools: RefCell<HashSet<String>>,
    /// Whether a variation of a request has gone unanswered for the whole timeout.
    pub(super) has_ignored: Cell<bool>,
    /// How long the first HTTP server that we started took to listen.
    listen_time: Cell<Duration>,
    url: RefCell<Option<Url>>,
    /// An HTTP server that we started, and its input, which some servers need to stay open.
    process: RefCell<Option<(Process, ChildStdin)>>,
    /// The headers that would end each session that we have left open.
    sessions: RefCell<Vec<Headers>>,
    scratch: TempDir,
}

impl ServerUnderTest {
    /// Starts the server, if it is an HTTP server of ours to start.
    pub async fn start(target: Target, timeout: Duration) -> Result<Self, Error> {
        let scratch = crate::scratch::with_sample();
        let server = Self {
            timeout,
            transport: Cell::new(if target.url.is_some() { Transport::Http } else { Transport::Stdio }),
            start_time: Cell::default(),
            origin: RefCell::default(),
            serve: None,
            silences: RefCell::default(),
            large_permit: Arc::new(Semaphore::new(1)),
            backoff: Arc::new(Backoff::new(timeout)),
            budget: Budget::default(),
            slow_tools: RefCell::default(),
            has_ignored: Cell::default(),
            listen_time: Cell::default(),
            url: RefCell::new(target.address(1)?),
            process: RefCell::default(),
            sessions: RefCell::default(),
            scratch: scratch.map_err(|error| Error::new(format!("cannot make a scratch folder: {error}")))?,
            target,
        };
        server.restart().await?;
        Ok(server)
    }

    /// The same server, whose connections go to `serve` in place of the target's program, if there is one.
    pub fn serving(self, serve: Option<Serve>) -> Self {
        Self { serve, ..self }
    }

    /// The same server, each of whose tools is called at most so often.
    pub fn with_max_calls(self, calls: usize) -> Self {
        Self { budget: Budget::of(calls), ..self }
    }

    /// The same server, with a scratch folder that `seed` names, unless that name is taken. Its path is in the traffic.
    pub fn seeded(self, seed: u64) -> Self {
        match crate::scratch::with_sample_for(seed) {
            Ok(scratch) => Self { scratch, ..self },
            Err(_) => self,
        }
    }

    pub fn url(&self) -> Option<Url> {
        self.url.borrow().clone()
    }

    pub fn shares_server(&self) -> bool {
        self.transport.get().shares_server()
    }

    pub fn is_loopback(&self) -> bool {
        self.url().is_none_or(|url| is_loopback(&url))
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn can_restart(&self) -> bool {
        self.target.program.is_some()
    }

    /// A request without a body, with the user's credentials.
    pub fn request(&self, method: &str, url: Url, headers: Headers) -> Outgoing {
        let (method, credentials, backoff) = (method.into(), self.credentials(), Some(self.backoff.clone()));
        Outgoing {
            client: 0,
            exchange: 0,
            method,
            url,
            headers,
            credentials,
            pieces: Vec::new(),
            unfinished: false,
            backoff,
        }
    }

    fn credentials(&self) -> Headers {
        let basic = self
            .url()
            .as_ref()
            .and_then(basic_credentials)
            .map(|pair| ("Authorization".to_owned(), format!("Basic {pair}")));
        Headers(basic.into_iter().chain(self.target.headers.iter().cloned()).collect())
    }

    /// How the HTTP server that we started ended, if it has, and the last that it wrote.
    pub fn condition(&self) -> (Option<String>, String) {
        self.process.borrow().as_ref().map(|(process, _)| (process.status(), process.tail())).unwrap_or_default()
    }

    /// Whether the HTTP server that we started has ended by itself.
    pub fn has_ended(&self) -> bool {
        self.condition().0.is_some()
    }

    /// Why the server would not hear the last request of `talk`, if that is no fault of its own, and the remedy.
    pub fn turned_away(&self, conversation: &Conversation) -> Option<String> {
        let exchange = conversation.exchanges.last();
        let excuse =
            conversation.calls.last().and_then(|call| conversation.excuse(call)).or_else(|| exchange?.excuse());
        let status = exchange.and_then(|exchange| exchange.status()).filter(|status| *status >= 300);
        let how = status.map_or("an error about a rate limit".into(), |status| format!("the status {status}"));
        let remedy = excuse.and_then(|excuse| excuse.remedy());
        self.backoff.exceeded().or(remedy.map(|remedy| format!("ordinary requests got only {how}. {remedy}")))
    }

    pub fn leave_session(&self, headers: Headers) {
        self.sessions.borrow_mut().push(headers);
    }

    /// Ends the sessions that we left open, so that a server that takes few has room again.
    pub async fn end_sessions(&self) {
        let (Some(url), sessions) = (self.url(), self.sessions.take()) else { return };
        let deletions = async {
            for headers in sessions {
                let (recorder, mut events) = Recorder::new(self.large_permit.clone());
                let _request = http::start(self.request("DELETE", url.clone(), headers), recorder);
                let goes_on = |kind| matches!(kind, EventKind::Delayed { .. } | EventKind::Redirect { .. });
                while events.recv().await.is_some_and(|event| goes_on(event.kind)) {}
            }
        };
        // Sessions that are still left will expire.
        let _ = timeout(self.timeout, deletions).await;
    }

    /// Starts our HTTP server afresh, and waits until it listens.
    pub async fn restart(&self) -> Result<(), Error> {
        let (Some(program), Some(_)) = (&self.target.program, &self.target.url) else { return Ok(()) };
        self.stop_process().await;
        let (port, _claim) = free_port().map_err(|error| Error::new(format!("cannot find a free port: {error}")))?;
        let Some(url) = self.target.address(port)? else { return Ok(()) };
        let place = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
        if matches!(timeout(self.timeout, http::connect_tcp(&url)).await, Ok(Ok(_))) {
            return Err(Error::new(format!(
                "something already listens on {place}: put {PORT} in the URL and in the command"
            )));
        }
        let (mut process, stdin, stdout) = Process::start(&program.filled(PORT, &port.to_string()))?;
        process.keep_tail_of(stdout);
        let began = Instant::now();
        let deadline = began + self.timeout.max(LEAST_START).max(START_IN_PARALLEL * self.listen_time.get());
        while !matches!(tokio::time::timeout_at(deadline, http::connect_tcp(&url)).await, Ok(Ok(_))) {
            let cause = match process.status() {
                Some(status) => Some(format!("the server ended ({status}) before it listened on {place}")),
                None => (Instant::now() >= deadline).then(|| {
                    format!("the server did not listen on {place} in time: check its port, or raise --timeout")
                }),
            };
            sleep(Duration::from_millis(15)).await;
            if let Some(cause) = cause {
                return Err(Error::new(with_tail(cause, &process.tail())));
            }
        }
        if self.listen_time.get().is_zero() {
            self.listen_time.set(began.elapsed());
        }
        self.url.replace(Some(url));
        self.process.replace(Some((process, stdin)));
        Ok(())
    }

    async fn stop_process(&self) {
        self.sessions.take();
        if let Some((process, _stdin)) = self.process.take() {
            process.stop().await;
        }
    }

    /// Leaves nothing behind.
    pub async fn stop(&self) {
        if self.can_restart() { self.stop_process().await } else { self.end_sessions().await }
    }
}

/// A port stays free while a server starts, so another run of ours could give it out too, and we would then judge that
/// run's server. The UDP port of the same number is held as a claim, which does not hinder the server.
pub fn free_port() -> std::io::Result<(u16, UdpSocket)> {
    let claim = || {
        let address = TcpListener::bind(("127.0.0.1", 0))?.local_addr()?;
        Ok((address.port(), UdpSocket::bind(address)?))
    };
    (0..20).find_map(|_| claim().ok()).map_or_else(claim, Ok)
}

/// A cause, and the end of what the program wrote.
pub fn with_tail(cause: String, tail: &str) -> String {
    let lines: Vec<String> =
        tail.lines().map(|line| format!("  {}", mcpassay_reports::text::shortened(line, 300))).collect();
    if lines.is_empty() { cause } else { format!("{cause}\nThe end of its standard error:\n{}", lines.join("\n")) }
}
