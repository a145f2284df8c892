//! The reference server: every revision and transport done right, until a [`Fault`] is switched on.
//!
//! The protocol core knows nothing of sockets. [`Server::connect`] drives it in process, and [`Server::serve_stdio`],
//! [`Server::serve_http`] and [`Server::serve_sse`] put it on a transport. All of them need a Tokio runtime.
//!
//! ```
//! use mcpassay_reference::server::Server;
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! let mut connection = Server::new(&[], &[]).unwrap().connect();
//! connection.send(br#"{"jsonrpc": "2.0", "id": 7, "method": "ping"}"#);
//! let answer: serde_json::Value = serde_json::from_slice(&connection.next().await.unwrap()).unwrap();
//! assert_eq!(answer["id"], 7);
//! # });
//! ```

mod call;
mod faults;
mod features;
mod lifecycle;
mod message;
mod outlet;
mod refusal;
mod session;
#[cfg(test)]
mod tests;
mod transport;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub use faults::{Fault, UnknownFault};
pub use transport::{Connection, HTTP_PATH, SSE_PATH};

use mcpassay_peer::revision::Revision;
use faults::Faults;
use session::Session;

/// One server, with any number of connections. Clones share it.
#[derive(Clone)]
pub struct Server {
    /// Oldest first.
    revisions: Arc<[Revision]>,
    faults: Arc<Faults>,
    /// Protects the `requestState` that passes through clients.
    key: [u8; 32],
    sessions: Arc<Mutex<Vec<Weak<Session>>>>,
}

impl Server {
    /// A server that speaks `revisions` (all of them, if none is given) and has `faults`.
    ///
    /// Fails only if the system has no source of randomness.
    pub fn new(revisions: &[Revision], faults: &[&'static Fault]) -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        let spoken = Revision::ALL.into_iter().filter(|revision| revisions.is_empty() || revisions.contains(revision));
        Ok(Self { revisions: spoken.collect(), faults: Arc::new(Faults::new(faults)), key, sessions: Arc::default() })
    }

    /// The revisions that open with `initialize`, oldest first.
    fn legacy(&self) -> impl Iterator<Item = Revision> {
        self.revisions.iter().copied().filter(|revision| !revision.is_modern())
    }

    /// The revisions that a request may name in its `_meta`, oldest first.
    fn modern(&self) -> impl Iterator<Item = Revision> {
        self.revisions.iter().copied().filter(|revision| revision.is_modern())
    }

    fn newest(&self) -> Revision {
        self.revisions.last().copied().unwrap_or(Revision::NEWEST)
    }

    fn live_sessions(&self) -> Vec<Arc<Session>> {
        lock(&self.sessions).iter().filter_map(Weak::upgrade).collect()
    }
}

/// No lock is held across a step that can fail, so a poisoned one still guards sound data.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
