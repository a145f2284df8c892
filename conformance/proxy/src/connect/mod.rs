//! `attest connect`: an ordinary stdio server to its host, and an AttestMCP client to the servers behind it.
//!
//! [`stdio`] runs one `Proxy` (`state.rs`), which holds the `Host`, a `Remote` for each server, and the `Consent` that asks
//! the user. A request of the host enters in `from_host.rs`. With several servers `merge.rs` routes it. `guard.rs` checks
//! its tool and `isolation.rs` its flow, and the `Remote` seals and sends it. What a server says of its own accord enters
//! in `from_server.rs`.

mod asked;
mod case_variants;
mod consent;
mod from_host;
mod from_server;
mod guard;
mod host;
mod integrity;
mod isolation;
mod merge;
mod names;
mod options;
mod pending;
mod remote;
mod screening;
mod state;
mod subscribe;
mod subscriptions;
mod terminal;
mod tools;

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::timeout;

pub use self::integrity::{Integrity, Validator};
pub use self::options::{Ask, Options, Server};
use self::remote::Remote;
use self::state::Proxy;
use super::Error;
use crate::budget::Budget;
use crate::lines::{read_lines, write_lines};

/// How long messages that the host sent before it closed its output may wait for a channel.
const DRAIN: Duration = Duration::from_secs(10);
/// How long what is still queued may take to be written, once the servers are gone.
const FLUSH: Duration = Duration::from_secs(2);

/// Serves a host until its output ends, every server has, or `stop` completes.
pub async fn stdio(
    options: Options,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + 'static,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let serving = async {
        let (outbox, texts) = mpsc::unbounded_channel();
        let proxy = Proxy::start(options, outbox)?;
        let writer = spawn_local(write_lines(output, texts));
        let budget = Budget::new();
        let session = async {
            read_lines(input, &budget, |text| proxy.take(text)).await;
            proxy.host.end_input();
            let _ = timeout(DRAIN, budget.settled().then(|()| proxy.waiting.settled())).await;
            join_all(proxy.remotes().into_iter().map(Remote::close)).await;
            proxy.ended().await;
        };
        let outcome = tokio::select! {
            biased;
            () = stop => Ok(()),
            () = session => Ok(()),
            why = proxy.ended() => Err(Error(why)),
            () = proxy.run_timers() => Ok(()),
        };
        proxy.remotes().iter().for_each(|remote| remote.abandon());
        proxy.ended().await;
        // The requests that failed with their servers have yet to be answered.
        tokio::task::yield_now().await;
        proxy.host.close();
        let _ = timeout(FLUSH, writer).await;
        outcome
    };
    LocalSet::new().run_until(serving).await
}
