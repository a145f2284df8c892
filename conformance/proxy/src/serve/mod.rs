//! `attest serve`: AttestMCP in front of an unmodified server.

mod asked;
mod gate;
mod http;
mod relay;
mod reply;
mod session;

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use mcpassay_attest::{Bytes, SecretKey};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{interval, timeout};

use self::relay::{Input, Origin, Relay};
use super::flow::{Budget, read_lines, write_lines};
use super::{Error, Upstream};

/// The path of the Streamable HTTP endpoint.
pub const HTTP_PATH: &str = "/mcp";

const TICK: Duration = Duration::from_millis(250);
/// How long what is still queued may take to be written, once the servers are gone.
const FLUSH: Duration = Duration::from_secs(2);

/// How the proxy is set up.
#[non_exhaustive]
pub struct Options {
    /// The unmodified server.
    pub upstream: Upstream,
    /// The file of credentials, which also gives the profile. It is read again when it changes.
    pub credentials: PathBuf,
    /// The key that the certificate names.
    pub key: SecretKey,
    /// The public keys of the only clients that may open a channel, or `None` for any client.
    pub clients: Option<Vec<Bytes<32>>>,
    /// On stdio, whether a client that lacks AttestMCP is served too.
    pub allow_unsigned: bool,
    /// On HTTP, how many clients are served at once, each by its own copy of a stdio server. 32 unless changed.
    pub max_clients: usize,
}

impl Options {
    /// A proxy for any client that speaks AttestMCP.
    pub fn new(upstream: Upstream, credentials: PathBuf, key: SecretKey) -> Self {
        Self { upstream, credentials, key, clients: None, allow_unsigned: false, max_clients: 32 }
    }
}

/// Serves one client until its input ends, the server does, or `stop` completes.
pub async fn stdio(
    options: Options,
    input: impl AsyncRead + Unpin + 'static,
    output: impl AsyncWrite + Unpin + 'static,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let serving = async {
        let (inputs, queue) = mpsc::unbounded_channel();
        let (reply, frames) = mpsc::unbounded_channel();
        let mut relay = Relay::new(options, inputs.clone())?;
        relay.open_sole_session(reply.clone())?;
        let writer = spawn_local(write_lines(output, frames));
        let reader = spawn_local(async move {
            let take = |text| drop(inputs.send(Input::Client(text, Origin { reply: reply.clone(), headers: None })));
            read_lines(input, &Budget::new(), take).await;
            let _ = inputs.send(Input::Finished);
        });
        let outcome = run(relay, queue, stop).await;
        reader.abort();
        let _ = timeout(FLUSH, writer).await;
        outcome
    };
    LocalSet::new().run_until(serving).await
}

/// Serves Streamable HTTP at [`HTTP_PATH`] until `stop` completes. Calls `ready` once the options are known to be good.
pub async fn http(
    options: Options,
    listener: TcpListener,
    ready: impl FnOnce(),
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    if options.allow_unsigned {
        return Err(Error::new("unsigned clients can be served on stdio only"));
    }
    let serving = async {
        let (inputs, queue) = mpsc::unbounded_channel();
        let relay = Relay::new(options, inputs.clone())?;
        ready();
        spawn_local(http::serve(listener, inputs));
        run(relay, queue, stop).await
    };
    LocalSet::new().run_until(serving).await
}

async fn run(
    mut relay: Relay,
    mut queue: UnboundedReceiver<Input>,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let (mut stop, mut stopped, mut ticks) = (pin!(stop), false, interval(TICK));
    loop {
        tokio::select! {
            Some(input) = queue.recv() => relay.take(input),
            _ = ticks.tick() => relay.tick(),
            () = &mut stop, if !stopped => {
                stopped = true;
                relay.stop();
            }
        }
        if let Some(outcome) = relay.outcome() {
            return outcome;
        }
    }
}
