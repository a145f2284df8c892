//! `attest connect`: an ordinary stdio server to its host, and an AttestMCP client to the servers behind it.

mod consent;
mod disguise;
mod guard;
mod host;
mod hub;
mod integrity;
mod isolation;
mod merge;
mod names;
mod pending;
mod remote;
mod subscriptions;
mod terminal;
mod tools;
mod unasked;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use mcpassay_attest::{FilePins, Isolation, Mode, Name, Profile, Root, SecretKey};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::timeout;

use self::hub::Hub;
pub use self::integrity::{Integrity, Validator};
use self::remote::Remote;
use super::flow::{Budget, read_lines, write_lines};
use super::{Error, Upstream};

/// How long messages that the host sent before it closed its output may wait for a channel.
const DRAIN: Duration = Duration::from_secs(10);
/// How long what is still queued may take to be written, once the servers are gone.
const FLUSH: Duration = Duration::from_secs(2);

/// How the user is asked for consent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ask {
    /// By elicitation if the host offers it, and else on the terminal.
    #[default]
    Auto,
    /// By elicitation only.
    Elicitation,
    /// On the terminal only.
    Terminal,
    /// Never: whatever needs consent is refused.
    Nobody,
}

/// One of the servers behind the proxy.
pub struct Server {
    /// The user's name for it. With several servers, it is put before their tools, prompts and resources.
    pub name: String,
    /// Where it is.
    pub upstream: Upstream,
    /// The name that its certificate must have.
    pub server_id: Option<Name>,
}

/// How the proxy is set up.
#[non_exhaustive]
pub struct Options {
    /// The servers.
    pub servers: Vec<Server>,
    /// The profile.
    pub profile: Profile,
    /// The CAs to trust.
    pub roots: Vec<Root>,
    /// Where pins are kept.
    pub pins: FilePins,
    /// What to do with a server that shows no credentials. [`Mode::Strict`] unless changed.
    pub mode: Mode,
    /// Whether content may flow between the servers.
    pub isolation: Isolation,
    /// How the user is asked.
    pub ask: Ask,
    /// The key by which servers have enrolled this client. Without one, a key is made for this run.
    pub client_key: Option<SecretKey>,
    /// Files of revocation lists, which are read again when they change.
    pub revocations: Vec<PathBuf>,
    /// The lock and the screen.
    pub integrity: Integrity,
    /// How long the true answer may follow one that was refused, before the host is told of the refusal. One second
    /// unless changed.
    pub grace: Duration,
}

impl Options {
    /// A strict proxy that asks before content flows between servers.
    pub fn new(servers: Vec<Server>, profile: Profile, roots: Vec<Root>, pins: FilePins) -> Self {
        let (mode, isolation, ask) = (Mode::Strict, Isolation::default(), Ask::default());
        let (revocations, integrity, grace) = (Vec::new(), Integrity::default(), Duration::from_secs(1));
        Self { servers, profile, roots, pins, mode, isolation, ask, client_key: None, revocations, integrity, grace }
    }
}

/// Serves a host until its output ends, every server has, or `stop` completes.
pub async fn stdio(
    options: Options,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + 'static,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let serving = async {
        let (outbox, texts) = mpsc::unbounded_channel();
        let hub = Hub::start(options, outbox)?;
        let writer = spawn_local(write_lines(output, texts));
        let budget = Budget::new();
        let session = async {
            read_lines(input, &budget, |text| hub.take(text)).await;
            hub.host.fall_silent();
            let _ = timeout(DRAIN, budget.settled()).await;
            join_all(hub.remotes().into_iter().map(Remote::close)).await;
            hub.ended().await;
        };
        let outcome = tokio::select! {
            biased;
            () = stop => Ok(()),
            () = session => Ok(()),
            why = hub.ended() => Err(Error(why)),
            () = hub.keep_up() => Ok(()),
        };
        hub.remotes().iter().for_each(|remote| remote.abandon());
        hub.ended().await;
        // The requests that failed with their servers have yet to be answered.
        tokio::task::yield_now().await;
        hub.host.close();
        let _ = timeout(FLUSH, writer).await;
        outcome
    };
    LocalSet::new().run_until(serving).await
}
