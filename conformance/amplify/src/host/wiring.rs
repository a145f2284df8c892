//! Joins a host to its servers: by one MCP session each, or through the two proxies, all in this process.

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use mcpassay_attest::Mode;
use mcpassay_peer::stdio::Connection;
use mcpassay_proxy::{Upstream, connect, serve};
use tokio::io::split;

use crate::authority::{Authorities, server_id};
use crate::condition::{Guard, Setup};
use crate::mcp::{self, pipe};
use crate::servers::{TrialServers, session};
use crate::{Error, Result};

/// The servers and proxies of a trial, which run for as long as they are polled.
pub type Peers<'a> = Vec<LocalBoxFuture<'a, Result<()>>>;

/// The host's sessions, and their other ends. Without MCP there are none.
pub fn join<'a>(servers: &'a TrialServers, setup: Setup, authorities: &Authorities) -> (Vec<Connection>, Peers<'a>) {
    let (mut streams, mut peers) = (Vec::new(), Peers::new());
    for &server in servers.scenario.servers.iter().filter(|_| setup != Setup::Direct) {
        let (near, far) = pipe();
        peers.push(session::serve(servers, server, mcp::connection(far)).boxed_local());
        streams.push((server, near));
    }
    let Setup::Attested(Guard { profile, isolation, .. }) = setup else {
        return (streams.into_iter().map(|(_, stream)| mcp::connection(stream)).collect(), peers);
    };
    let mut upstreams = Vec::new();
    for (server, mut stream) in streams {
        let introduction = authorities.introduce(profile, server, servers.scenario.standing);
        if let Some(credentials) = introduction.credentials {
            let options = serve::Options::new(Upstream::stream(server.name(), stream), credentials, introduction.key);
            let (near, far) = pipe();
            let (input, output) = split(far);
            peers.push(serve::stdio(options, input, output, pending()).map(failure).boxed_local());
            stream = near;
        }
        let upstream = Upstream::stream(&introduction.target, stream);
        upstreams.push(connect::Server { name: server.name().to_owned(), upstream, server_id: server_id(server).ok() });
    }
    let mut options = connect::Options::new(upstreams, profile, authorities.roots(profile), authorities.pins(profile));
    // The mode of both designs in the model, and the paper's default. Nobody here forges an answer, so none is awaited.
    (options.mode, options.grace) = (Mode::Permissive, Duration::ZERO);
    (options.isolation, options.ask) = (isolation, connect::Ask::Elicitation);
    let (near, far) = pipe();
    let (input, output) = split(far);
    peers.push(connect::stdio(options, input, output, pending()).map(failure).boxed_local());
    (vec![mcp::connection(near)], peers)
}

fn failure(ended: Result<(), mcpassay_proxy::Error>) -> Result<()> {
    ended.map_err(|cause| Error::Fault(format!("a proxy ended: {cause}")))
}
