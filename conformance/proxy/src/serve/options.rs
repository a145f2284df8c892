//! The settings of `attest serve`.

use std::path::PathBuf;

use mcpassay_attest::{Bytes, SecretKey};

use crate::Upstream;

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
