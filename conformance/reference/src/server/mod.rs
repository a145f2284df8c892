//! The reference server: every revision and transport done right, until a [`Fault`] is switched on.
//!
//! The protocol core knows nothing of sockets. [`Server::connect`] drives it in process, and [`Server::serve_stdio`],
//! [`Server::serve_http`] and [`Server::serve_sse`] put it on a transport. All of them need a Tokio runtime.
//!
//! Each client has a `Session`. A request becomes a `Call`, which a handler in `features/` answers with a result or a
//! `Refusal`. All that is said leaves through an `Outlet`, where faults may rewrite it, as a `Frame` for the transport.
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
mod frame;
mod lifecycle;
mod log_level;
mod message;
mod outlet;
mod receive;
mod refusal;
mod state;
mod subscription;
#[cfg(test)]
mod tests;
mod transport;

pub use faults::{Fault, UnknownFault};
pub use state::Server;
pub use transport::{Connection, HTTP_PATH, SSE_PATH};
