//! The revisions of MCP, and the one table of what differs between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! revisions {
    ($($variant:ident = $name:literal,)+) => {
        /// A dated revision of the protocol, oldest first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "&str", try_from = "String")]
        pub enum Revision {
            $(#[doc = $name] $variant,)+
        }

        impl Revision {
            /// Every revision, oldest first.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The version string on the wire.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

// A new revision has all that the one before it has, until `Revision::has`, the catalogue or the shapes say otherwise.
revisions! {
    V2024_11_05 = "2024-11-05",
    V2025_03_26 = "2025-03-26",
    V2025_06_18 = "2025-06-18",
    V2025_11_25 = "2025-11-25",
    V2026_07_28 = "2026-07-28",
}

/// A side of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Connects, and asks for tools, resources and prompts.
    Client,
    /// Offers them.
    Server,
}

/// Something that only some revisions have. Scenarios and monitors ask for these and never compare dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `initialize`, sessions, `ping` and requests from the server.
    Handshake,
    /// No handshake: every request carries its version and capabilities.
    Stateless,
    /// JSON-RPC batches.
    Batches,
    /// The Streamable HTTP transport.
    StreamableHttp,
    /// The `completions` capability.
    CompletionsCapability,
    /// The `MCP-Protocol-Version` header.
    VersionHeader,
    /// Elicitation.
    Elicitation,
    /// Elicitation by URL, and sampling with tools.
    CapabilityDetails,
    /// A schema without `$schema` is JSON Schema 2020-12.
    DefaultDialect,
    /// A stream may begin with an event that has an id and no data.
    PrimedStreams,
}

impl Revision {
    /// The last of [`Self::ALL`].
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    /// The newest revision that has `feature`.
    pub fn newest_with(feature: Feature) -> Self {
        Self::ALL.into_iter().rfind(|revision| revision.has(feature)).expect("some revision has each feature")
    }

    /// Whether this revision has `feature`.
    pub fn has(self, feature: Feature) -> bool {
        match feature {
            Feature::Handshake => self <= Self::V2025_11_25,
            Feature::Stateless => self >= Self::V2026_07_28,
            Feature::Batches => self == Self::V2025_03_26,
            Feature::StreamableHttp | Feature::CompletionsCapability => self >= Self::V2025_03_26,
            Feature::VersionHeader | Feature::Elicitation => self >= Self::V2025_06_18,
            Feature::CapabilityDetails | Feature::DefaultDialect | Feature::PrimedStreams => self >= Self::V2025_11_25,
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Revision {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || Self::ALL.map(Self::name).join(", ");
        Self::ALL
            .into_iter()
            .find(|revision| revision.name() == name)
            .ok_or_else(|| format!("the revisions are {}", known()))
    }
}

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Revision> for &str {
    fn from(revision: Revision) -> Self {
        revision.name()
    }
}

impl Role {
    /// The other side.
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
        }
    }
}
