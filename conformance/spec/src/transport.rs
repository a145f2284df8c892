//! The transports of MCP, and the one table of what differs between them.

use serde::{Deserialize, Serialize};

use crate::{Feature, Revision};

macro_rules! transports {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)+) => {
        /// How bytes travel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Transport {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)+
        }

        impl Transport {
            /// Every transport.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The name used on the command line and in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

transports! {
    /// Lines on a child's standard streams.
    Stdio = "stdio",
    /// Streamable HTTP.
    Http = "http",
    /// The HTTP+SSE transport of 2024-11-05.
    Sse = "sse",
}

// Other code asks these, or names the one transport that it is for. It never takes "not stdio" to mean HTTP.
impl Transport {
    /// Whether messages travel in HTTP requests and responses.
    pub fn is_http(self) -> bool {
        match self {
            Self::Stdio => false,
            Self::Http | Self::Sse => true,
        }
    }

    /// Whether the server's messages all come on one stream, which lasts as long as the connection.
    pub fn has_one_stream(self) -> bool {
        match self {
            Self::Http => false,
            Self::Stdio | Self::Sse => true,
        }
    }

    /// Whether one server process takes every connection, so that one client can harm another.
    pub fn shares_server(self) -> bool {
        match self {
            Self::Stdio => false,
            Self::Http | Self::Sse => true,
        }
    }

    /// Whether `revision` can be spoken over it.
    pub fn carries(self, revision: Revision) -> bool {
        match self {
            Self::Stdio | Self::Http => true,
            Self::Sse => revision.has(Feature::Handshake),
        }
    }
}
