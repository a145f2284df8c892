//! Puts the server on a transport: in this process, stdio, Streamable HTTP or HTTP+SSE.
//!
//! Each turns bytes into an `Input` for a [`Session`], and writes the frames of an [`Outlet`].

mod admission;
mod connection;
mod mirrored;
mod old_sse;
mod outgoing;
mod stdio;
mod streamable;
mod streams;

use std::io;
use std::sync::Arc;

use mcpassay_peer::wire::http;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use self::connection::Closing;
pub use self::connection::Connection;
pub use self::old_sse::SSE_PATH;
pub use self::streamable::HTTP_PATH;
use super::faults::{Reads, process};
use super::outlet::Outlet;
use super::state::{Server, Session};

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
