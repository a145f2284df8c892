//! `attest serve`: AttestMCP in front of an unmodified server.
//!
//! [`stdio`] and [`http`](fn@http) read what clients send, and one `Relay` verifies it. Each client has a `Session`, with its
//! own connection to the server. There a `CallQueue` holds each call until its tool is known to be unchanged, and a
//! `Pending` request knows the `Reply` on which its answer goes back.

mod asked;
mod call_queue;
mod http;
mod options;
mod relay;
mod reply;
mod session;

use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{interval, timeout};

pub use self::http::HTTP_PATH;
pub use self::options::Options;
use self::relay::{Input, Origin, Relay};
use super::Error;
use crate::budget::Budget;
use crate::lines::{read_lines, write_lines};

const TICK: Duration = Duration::from_millis(250);
/// How long what is still queued may take to be written, once the servers are gone.
const FLUSH: Duration = Duration::from_secs(2);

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
