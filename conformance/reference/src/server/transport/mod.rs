//! The ways to reach the protocol core.

mod gate;
mod mirrored;
mod old_sse;
mod piece;
mod stdio;
mod streamable;
mod streams;

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use super::Server;
use super::faults::{Reads, process};
use super::message::Input;
use super::outlet::{Frames, Outlet};
use super::session::Session;
use mcpassay_peer::wire::http;

/// The path of the Streamable HTTP endpoint.
pub const HTTP_PATH: &str = "/mcp";
/// The path at which an HTTP+SSE client opens its stream.
pub const SSE_PATH: &str = "/sse";

impl Server {
    /// A connection in this process, which behaves as stdio does without the framing.
    pub fn connect(&self) -> Connection {
        let (outlet, frames) = Outlet::new(&self.faults);
        Connection { session: Closing(Session::open(self, Some(outlet.clone()))), outlet, frames }
    }

    /// Serves one client over newline-delimited streams, until `input` ends.
    pub async fn serve_stdio(&self, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin) -> io::Result<()> {
        let input = Reads { input, faults: self.faults.clone() };
        process::run(&self.faults, stdio::serve(self, input, output)).await
    }

    /// Serves Streamable HTTP at [`HTTP_PATH`]. Ends only if a fault crashes the server.
    pub async fn serve_http(&self, listener: TcpListener) -> io::Result<()> {
        let endpoint = Arc::new(streamable::Endpoint::new(self.clone()));
        self.serve_requests(listener, move |request| endpoint.clone().respond(request)).await
    }

    /// Serves the old HTTP+SSE transport at [`SSE_PATH`], on the revisions that have a handshake.
    pub async fn serve_sse(&self, listener: TcpListener) -> io::Result<()> {
        let server = Self { revisions: self.legacy().collect(), ..self.clone() };
        if server.revisions.is_empty() {
            return Err(io::Error::other(format!("revision {} has no HTTP+SSE transport", self.newest())));
        }
        let endpoint = Arc::new(old_sse::Endpoint::new(server));
        self.serve_requests(listener, move |request| endpoint.clone().respond(request)).await
    }

    async fn serve_requests<H, F>(&self, listener: TcpListener, handler: H) -> io::Result<()>
    where
        H: Fn(http::Request) -> F + Clone + Send + 'static,
        F: Future<Output = http::Response> + Send + 'static,
    {
        let wrap = |socket: TcpStream| {
            let (input, output) = socket.into_split();
            tokio::io::join(Reads { input, faults: self.faults.clone() }, output)
        };
        process::run(&self.faults, async { match http::serve_wrapped(listener, wrap, handler).await {} }).await
    }
}

/// A client's end of an in-process connection. Dropping it stops the work that it started.
pub struct Connection {
    session: Closing,
    outlet: Outlet,
    frames: Frames,
}

impl Connection {
    /// Hands the server one message, or any other bytes. Call it inside a Tokio runtime.
    pub fn send(&self, message: &[u8]) {
        self.session.0.receive(Input::parse(message, &self.session.0.server.faults), &self.outlet);
    }

    /// The server's next message, or `None` once a fault has crashed it.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        tokio::select! {
            biased;
            () = self.session.0.server.faults.crashed() => None,
            frame = self.frames.recv() => frame.map(|frame| frame.bytes),
        }
    }
}

/// Closes a session when whatever carries it goes away.
struct Closing(Arc<Session>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}
