//! A client that follows the specification, or breaks it in named ways.
//!
//! It lists a server's tools, calls the first, and reads a resource. A request that fails is reported, and the next
//! is made.

mod answers;
mod events;
mod faults;
mod gateway;
mod http;
mod link;
mod rewrite;
mod session;
mod work;

use std::sync::Arc;
use std::time::Duration;

pub use faults::Fault;
use serde_json::Value;

use crate::revision::Revision;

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
    pub faults: Vec<Fault>,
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
        let client = Arc::new(self);
        let mut session = session::Session::new(client.clone(), link::Link::open(client.clone(), address).await?);
        let worked = work::run(&mut session, report).await;
        session.link.close().await;
        client.crash_if(Fault::CrashesAtTheEnd);
        worked
    }

    /// Takes its requests from an application on its own standard streams, and passes on what the server sends.
    pub async fn run_as_gateway(self, executable: String) -> Result<(), Failure> {
        let mut link = link::Link::open(Arc::new(self), &Address::Stdio(executable)).await?;
        let worked = gateway::run(&mut link).await;
        link.close().await;
        worked
    }

    fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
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
