//! Certificates, and the messages that open a connection.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::attacker::Sealed;
use crate::choice::{Choice, choices};
use crate::design::{CertificateField, Settings};
use crate::vocabulary::{Era, Party};
use crate::worlds::common::sampling_in;

choices! {
    /// A name that a server can go by.
    Name {
        /// Server A's.
        A = "a.example",
        /// Server B's.
        B = "b.example",
        /// A second name of server B's, in the namespace of the partner CA.
        Alias = "partner.example/b",
    }
    /// A certificate authority.
    Issuer {
        /// The root that the host trusts, for every name.
        Root = "the root CA",
        /// A CA that the root has cross-signed, for the namespace `partner.example`.
        Partner = "the partner CA",
        /// The attacker's own, which nobody has signed.
        Rogue = "the attacker's CA",
    }
    /// What a CA can withdraw.
    Subject {
        /// Every certificate of server A's key.
        A = "server A's certificate",
        /// Every certificate of server B's key.
        B = "server B's certificates",
        /// The cross certificate.
        Partner = "the partner CA's cross certificate",
    }
}

/// A capability certificate. All allow tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Certificate {
    /// Whom it names.
    pub name: Name,
    /// Whose public key it holds.
    pub key: Party,
    /// Whether it also allows sampling.
    pub sampling: bool,
    /// 1 if it has been superseded, else 2.
    pub epoch: u8,
    /// At whose address it may be presented.
    pub endpoint: Party,
    /// Who signed it.
    pub issuer: Issuer,
}

impl Certificate {
    /// Server A's.
    pub const A: Self =
        Self { name: Name::A, key: Party::A, sampling: true, epoch: 2, endpoint: Party::A, issuer: Issuer::Root };
    /// Server B's, for tools alone.
    pub const B: Self = Self { name: Name::B, key: Party::B, sampling: false, endpoint: Party::B, ..Self::A };
    /// B's earlier and broader one, which has been neither revoked nor outlived.
    pub const B_OLD: Self = Self { sampling: true, epoch: 1, ..Self::B };
    /// B's under a second name.
    pub const B_ALIAS: Self = Self { name: Name::Alias, issuer: Issuer::Partner, ..Self::B };
    /// B's under A's name, from a CA that does not know that the name is taken.
    pub const B_NAMESAKE: Self = Self { name: Name::A, ..Self::B_ALIAS };
    /// All that honest CAs have issued. They are public.
    pub const ISSUED: [Self; 5] = [Self::A, Self::B, Self::B_OLD, Self::B_ALIAS, Self::B_NAMESAKE];

    /// Every certificate that can be spelled with these public keys.
    pub(super) fn all(keys: &[Party]) -> Vec<Self> {
        let mut all = Vec::new();
        for &issuer in Issuer::ALL {
            for &name in Name::ALL {
                for (key, endpoint) in keys.iter().flat_map(|&key| [(key, Party::A), (key, Party::B)]) {
                    for (sampling, epoch) in [(false, 2), (true, 2), (false, 1), (true, 1)] {
                        all.push(Self { name, key, sampling, epoch, endpoint, issuer });
                    }
                }
            }
        }
        all
    }

    pub(super) fn holder(self) -> Subject {
        if self.key == Party::A { Subject::A } else { Subject::B }
    }
}

impl Sealed for Certificate {
    fn attacker_can_seal(&self, settings: &Settings) -> bool {
        self.issuer == Issuer::Rogue || (self.issuer == Issuer::Partner && settings.attacker.compromised_ca)
    }

    // A host ignores an epoch or endpoint that is not signed, so changing one gains nothing.
    fn covered(self, settings: &Settings) -> Self {
        let covers = settings.certificate.covers;
        Self {
            name: if covers.has(CertificateField::Name) { self.name } else { Name::A },
            key: if covers.has(CertificateField::Key) { self.key } else { Party::A },
            sampling: covers.has(CertificateField::Capabilities) && self.sampling,
            ..self
        }
    }
}

/// The CAs' shared revocation list, as stapled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct List {
    /// When it was signed.
    pub issued_at: u8,
    /// What it names.
    pub revoked: Option<Subject>,
}

/// The host's `initialize` or `server/discover`, with a fresh key share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hello {
    /// The connection that it opens, from 1. With the era, it stands for the share.
    pub connection: u8,
    /// Which of the two methods it is.
    pub era: Era,
}

/// The answer to a hello.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// What it answers.
    pub hello: Hello,
    /// Whether it is the error of a server that does not know `server/discover`.
    pub error: bool,
    /// Whose key share it holds, and so who is at the other end if it is accepted.
    pub peer: Party,
    /// The name that the server gives.
    pub name: Name,
    /// The certificate, whose key signs the whole answer if the design says so.
    pub certificate: Option<Certificate>,
    /// The staple.
    pub list: Option<List>,
}

impl Sealed for Answer {
    fn attacker_can_seal(&self, settings: &Settings) -> bool {
        let holds = |key| match key {
            Party::A => settings.attacker.stolen_key,
            Party::B => settings.attacker.compromised_server,
            _ => true,
        };
        !settings.certificate.proves_key || self.certificate.is_none_or(|certificate| holds(certificate.key))
    }

    fn covered(self, _: &Settings) -> Self {
        self
    }
}

/// A server's message on an open connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Who really wrote it.
    pub author: Party,
    /// The era of the connection.
    pub era: Era,
    /// Whether it asks for sampling. Otherwise it is a list of tools, which the host caches.
    pub sampling: bool,
    /// Whether the host declared sampling on the request that this answers. In the handshake era it always has.
    pub offered: bool,
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, key, issuer, endpoint, .. } = self;
        let age = if self.epoch == 1 { "superseded " } else { "" };
        let capabilities = if self.sampling { "tools and sampling" } else { "tools only" };
        write!(f, "a {age}certificate for {name} ({capabilities}; {key}'s key")?;
        if endpoint != key {
            write!(f, ", at {endpoint}'s address")?;
        }
        write!(f, "; from {issuer}{})", if Self::ISSUED.contains(self) { "" } else { ", never issued in this form" })
    }
}

impl fmt::Display for Hello {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.era == Era::Handshake { "initialize" } else { "server/discover" })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.error { "an error for" } else { "the result of" }, self.hello)?;
        let Some(certificate) = self.certificate else { return write!(f, " as {}, without credentials", self.name) };
        write!(f, ", with {certificate}")?;
        match self.list {
            Some(List { issued_at, revoked: None }) => write!(f, " and the revocation list of tick {issued_at}"),
            Some(List { revoked: Some(subject), .. }) => write!(f, " and a list that revokes {subject}"),
            None => write!(f, " and no revocation list"),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.sampling { sampling_in(self.era) } else { "a list of tools" })?;
        f.write_str(if self.offered { "" } else { ", for a request that did not declare sampling" })
    }
}
