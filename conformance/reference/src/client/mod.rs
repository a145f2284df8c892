//! A client that follows the specification, or breaks it in named ways.
//!
//! It lists a server's tools, calls the first, and reads a resource. A request that fails is reported, and the next
//! is made.
//!
//! A [`Client`] holds the settings, with a [`Switch`] for each [`Fault`] that is on. `work.rs` makes its requests in a
//! `Session`, which sends them on a `Transport` to an [`Address`]. Whatever goes wrong is a [`Failure`].

mod answers;
mod conditions;
mod events;
mod faults;
mod gateway;
mod http;
mod input;
mod marks;
mod rewrite;
mod session;
mod transport;
mod work;

use std::sync::Arc;
use std::time::Duration;

pub use conditions::Switch;
pub use faults::Fault;
use mcpassay_peer::revision::Revision;
use serde_json::Value;

/// Where the server is.
#[derive(Clone, Debug)]
pub enum Address {
    /// An executable that speaks on its standard streams.
    Stdio(String),
    /// A Streamable HTTP endpoint on loopback.
    Http(String),
    /// The stream of an HTTP+SSE server on loopback.
    Sse(String),
}

/// The settings of a client.
#[derive(Clone, Debug)]
pub struct Client {
    /// The revisions that it speaks.
    pub revisions: Vec<Revision>,
    /// The faults that are switched on.
    pub faults: Vec<Switch>,
    /// Whether a request that fails ends its work.
    pub stops_on_error: bool,
    /// How long it waits for a response.
    pub timeout: Duration,
}

/// Why a request, or the whole session, came to nothing.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// An error response.
    #[error("the server answered with the error {0}")]
    Refused(Value),
    /// An HTTP error status, and the error in its body or null.
    #[error("the server answered with the status {0}")]
    Status(u16, Value),
    /// The session's id is no longer known.
    #[error("the session has expired")]
    Expired,
    /// No response came in time.
    #[error("the request timed out")]
    Timeout,
    /// The server's output ended.
    #[error("the server has gone")]
    Gone,
    /// An HTTP response ended without the message that was awaited.
    #[error("the response ended without an answer")]
    Unanswered,
    /// A connection failed.
    #[error("the connection failed")]
    Broken,
    /// A stream could not be resumed.
    #[error("the stream could not be resumed")]
    NotResumed,
    /// A body of some other media type.
    #[error("the response is neither JSON nor an event stream")]
    NoMessage,
    /// A result that cannot be used.
    #[error("{0}")]
    Unusable(&'static str),
    /// Something after which the client does not go on.
    #[error("{0}")]
    Fatal(String),
}

impl Client {
    /// Connects and does its work. `report` gets each failure after which it goes on.
    pub async fn run(self, address: &Address, report: &dyn Fn(&Failure)) -> Result<(), Failure> {
        conditions::apart(1, Self::work(Arc::new(self), address, report)).await
    }

    async fn work(client: Arc<Self>, address: &Address, report: &dyn Fn(&Failure)) -> Result<(), Failure> {
        let mut session =
            session::Session::new(client.clone(), transport::Transport::open(client.clone(), address).await?);
        let worked = work::run(&mut session, report).await;
        session.transport.close().await;
        client.crash_if(Fault::CrashesAtTheEnd);
        worked
    }

    /// Takes its requests from an application on its own standard streams, and passes on what the server sends.
    pub async fn run_as_gateway(self, executable: String) -> Result<(), Failure> {
        let mut transport = transport::Transport::open(Arc::new(self), &Address::Stdio(executable)).await?;
        let worked = gateway::run(&mut transport).await;
        transport.close().await;
        worked
    }

    fn has(&self, fault: Fault) -> bool {
        self.active().any(|active| active == fault)
    }

    /// The faults whose conditions hold just now.
    fn active(&self) -> impl Iterator<Item = Fault> {
        self.faults.iter().filter(|switch| switch.is_on()).map(|switch| switch.fault)
    }

    /// Goes wrong on a failure, if a fault says so. Until the session is `ready`, a refusal may answer a probe.
    async fn take(&self, failure: &Failure, ready: bool) -> Result<(), Failure> {
        match failure {
            Failure::Refused(_) if ready => self.crash_if(Fault::CrashesOnError),
            Failure::Timeout => self.crash_if(Fault::CrashesOnTimeout),
            Failure::Gone => self.hang_if(Fault::HangsOnExit).await,
            Failure::Unanswered => self.hang_if(Fault::HangsOnStreamEnd).await,
            Failure::Broken => self.hang_if(Fault::HangsOnDisconnect).await,
            Failure::NotResumed => self.hang_if(Fault::HangsOnFailedResumption).await,
            Failure::NoMessage => self.hang_if(Fault::HangsOnWebPage).await,
            Failure::Status(..) if ready => {
                self.hang_if(Fault::HangsOnStatus).await;
                self.quit_if(Fault::QuitsOnStatus)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Bytes as they were read in one go.
    fn decoded(&self, chunk: &[u8]) -> Vec<u8> {
        if self.has(Fault::DecodesEachChunk) { String::from_utf8_lossy(chunk).as_bytes().into() } else { chunk.into() }
    }

    fn crash_if(&self, fault: Fault) {
        if self.has(fault) {
            std::process::abort();
        }
    }

    async fn hang_if(&self, fault: Fault) {
        if self.has(fault) {
            std::future::pending().await
        }
    }

    fn quit_if(&self, fault: Fault) -> Result<(), Failure> {
        if self.has(fault) { Err(Failure::Fatal(format!("gave up, by the fault {fault:?}"))) } else { Ok(()) }
    }
}
