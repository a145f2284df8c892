//! The revisions of MCP, and the one table of what differs between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A dated revision of the protocol, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[allow(missing_docs)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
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

/// How bytes travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    /// Lines on a child's standard streams.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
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
    /// The `completions` capability.
    CompletionsCapability,
    /// The `MCP-Protocol-Version` header.
    VersionHeader,
    /// Output schemas and structured content.
    StructuredContent,
    /// Elicitation.
    Elicitation,
    /// Elicitation by URL, and sampling with tools.
    CapabilityDetails,
    /// A schema without `$schema` is JSON Schema 2020-12.
    DefaultDialect,
}

impl Revision {
    /// Every revision, oldest first.
    pub const ALL: [Self; 5] =
        [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];

    /// The version string on the wire.
    pub const fn name(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// Whether this revision has `feature`.
    pub fn has(self, feature: Feature) -> bool {
        match feature {
            Feature::Handshake => self <= Self::V2025_11_25,
            Feature::Stateless => self >= Self::V2026_07_28,
            Feature::Batches => self == Self::V2025_03_26,
            Feature::CompletionsCapability => self >= Self::V2025_03_26,
            Feature::VersionHeader | Feature::StructuredContent | Feature::Elicitation => self >= Self::V2025_06_18,
            Feature::CapabilityDetails | Feature::DefaultDialect => self >= Self::V2025_11_25,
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
    pub fn peer(self) -> Self {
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

impl Transport {
    /// The name used on the command line and in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        }
    }
}
