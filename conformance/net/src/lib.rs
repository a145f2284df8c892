//! Reaches the host of a URL, through the user's proxy and with their certificates.
//!
//! [`connect`] gives a [`Socket`], or an error that holds a [`ProxyError`] if the server is not at fault.
//! [`use_certificate`] sets the client certificate of the process. The crate knows nothing of MCP, so the harness and our
//! own peers can share it.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

mod identity;
mod proxy;
mod trust;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::{Host, Url};

pub use identity::{lacked_certificate, use_certificate};
pub use proxy::{ProxyError, loopback_exemption};

/// A connection, with or without TLS.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

/// A connection on which to speak HTTP to `url`.
pub async fn connect(url: &Url) -> io::Result<Box<dyn Socket>> {
    if url.scheme() != "https" {
        return Ok(Box::new(connect_tcp(url).await?));
    }
    let socket = match proxy::for_url(url) {
        Some(proxy) => proxy::tunnel(&proxy, url).await.map_err(io::Error::other)?,
        None => Box::new(connect_tcp(url).await?),
    };
    identity::handshake(url, socket).await
}

/// A connection straight to the host and port of `url`.
pub async fn connect_tcp(url: &Url) -> io::Result<TcpStream> {
    let port = url.port_or_known_default().unwrap_or_default();
    let socket = match url.host() {
        // The name is known to be loopback, whatever a resolver might say.
        Some(Host::Domain("localhost")) | None => match TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
            Err(first) => TcpStream::connect((Ipv6Addr::LOCALHOST, port)).await.map_err(|_| first),
            connected => connected,
        },
        Some(Host::Domain(name)) => TcpStream::connect((name, port)).await,
        Some(Host::Ipv4(address)) => TcpStream::connect((address, port)).await,
        Some(Host::Ipv6(address)) => TcpStream::connect((address, port)).await,
    }?;
    socket.set_nodelay(true)?;
    Ok(socket)
}
