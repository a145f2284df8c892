//! The protocol revisions, as our own peers know them. The judge keeps a table of its own.

use std::fmt;
use std::str::FromStr;

/// Something that only some revisions have. The peers ask for these, and never compare dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// `initialize` and sessions. Without it, each request carries its own version and capabilities.
    Handshake,
    /// An error for a message whose id could not be read has a null id, and not none.
    NullIds,
    Batches,
    Audio,
    ProgressMessages,
    CompletionsCapability,
    StructuredContent,
    ResourceLinks,
    Elicitation,
    UrlElicitation,
    SamplingTools,
    Icons,
    /// Invalid arguments are a tool's execution error, so that the model can mend its call.
    ArgumentErrorsInResults,
    /// A stream may begin with an event that has an id and no data.
    PrimedStreams,
}

macro_rules! revisions {
    ($($variant:ident $date:literal adds [$($added:ident),*] drops [$($dropped:ident),*])+) => {
        /// A published revision of MCP. Later ones compare greater.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Revision {
            $($variant,)+
        }

        impl Revision {
            /// Every revision, oldest first.
            pub const ALL: [Self; [$($date),+].len()] = [$(Self::$variant),+];

            /// The date that names the revision on the wire.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $date,)+
                }
            }

            /// What it adds to the revision before it, and what it drops.
            fn changes(self) -> [&'static [Feature]; 2] {
                match self {
                    $(Self::$variant => [&[$(Feature::$added),*], &[$(Feature::$dropped),*]],)+
                }
            }
        }
    };
}

revisions! {
    V2024_11_05 "2024-11-05" adds [Handshake, NullIds] drops []
    V2025_03_26 "2025-03-26" adds [Batches, Audio, ProgressMessages, CompletionsCapability] drops []
    V2025_06_18 "2025-06-18" adds [StructuredContent, ResourceLinks, Elicitation] drops [Batches]
    V2025_11_25 "2025-11-25"
        adds [UrlElicitation, SamplingTools, Icons, ArgumentErrorsInResults, PrimedStreams] drops [NullIds]
    V2026_07_28 "2026-07-28" adds [] drops [Handshake]
}

impl Revision {
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    pub fn has(self, feature: Feature) -> bool {
        let changes = Self::ALL.into_iter().filter(|earlier| *earlier <= self).map(Self::changes);
        changes.fold(false, |had, [added, dropped]| (had || added.contains(&feature)) && !dropped.contains(&feature))
    }

    pub fn newest_with(feature: Feature) -> Self {
        Self::ALL.into_iter().rfind(|revision| revision.has(feature)).expect("some revision has each feature")
    }

    /// Whether it has no handshake.
    pub fn is_modern(self) -> bool {
        !self.has(Feature::Handshake)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// A text that names no revision.
#[derive(Debug, thiserror::Error)]
#[error("the known revisions are {}", Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevision;

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, UnknownRevision> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == text).ok_or(UnknownRevision)
    }
}
