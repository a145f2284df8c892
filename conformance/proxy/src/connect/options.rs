//! The settings of `attest connect`.

use std::path::PathBuf;
use std::time::Duration;

use mcpassay_attest::{FilePins, Isolation, Mode, Name, Profile, Root, SecretKey};

use super::integrity::Integrity;
use crate::Upstream;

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
