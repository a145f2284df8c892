//! What must never happen, and what must be able to.

use crate::choice::{Choice, Set, choices};

choices! {
    /// A security property. It holds when none of its [`Breach`]es can happen.
    #[non_exhaustive]
    Property {
        /// A server does only what it was granted.
        LeastPrivilege = "least-privilege",
        /// A message is attributed to whoever sent it.
        OriginAuthenticity = "origin-authenticity",
        /// What was sent once takes effect once.
        ReplayResistance = "replay-resistance",
        /// A later connection is never weaker than an earlier one.
        DowngradePinning = "downgrade-pinning",
        /// A message arrives as it was sent.
        MessageIntegrity = "message-integrity",
        /// One server does not steer another.
        Isolation = "isolation",
        /// The tool that is called is the one that was approved.
        ToolIntegrity = "tool-integrity",
        /// A withdrawal takes effect.
        Revocation = "revocation",
    }
    /// One way for a property to be broken.
    #[allow(missing_docs, reason = "`Breach::sentence` describes each")]
    #[non_exhaustive]
    Breach {
        Ungranted = "ungranted",
        Unoffered = "unoffered",
        Impostor = "impostor",
        Misattributed = "misattributed",
        Reflected = "reflected",
        HostRepeated = "repeated-at-host",
        ServerRepeated = "repeated-at-server",
        RanTwice = "ran-twice",
        StateReused = "state-reused",
        StateMoved = "state-moved",
        Stripped = "stripped",
        Substituted = "substituted",
        RolledBack = "rolled-back",
        OlderEra = "older-era",
        Altered = "altered",
        WrongAnswer = "wrong-answer",
        UnapprovedFlow = "unapproved-flow",
        RugPull = "rug-pull",
        Shadowed = "shadowed",
        StaleList = "stale-list",
        Withdrawn = "withdrawn",
        Expired = "expired",
        WithdrawnCache = "withdrawn-cache",
    }
    /// Honest work that a design must let finish, so that refusing everything is no way to pass.
    #[allow(missing_docs, reason = "`Witness::sentence` describes each")]
    #[non_exhaustive]
    Witness {
        HandshakeSampling = "handshake-sampling",
        StatelessSampling = "stateless-sampling",
        Federated = "federated",
        Reconnected = "reconnected",
        Answered = "answered",
        Sampled = "sampled",
        Exchanged = "exchanged",
        Resumed = "resumed",
        Called = "called",
        Flowed = "flowed",
        Updated = "updated",
    }
}

impl Property {
    /// The property in one line.
    pub fn rule(self) -> &'static str {
        match self {
            Self::LeastPrivilege => {
                "The host acts on a server's request only if that server was granted the capability."
            }
            Self::OriginAuthenticity => {
                "Whatever the host or a server accepts is attributed to the party that sent it."
            }
            Self::ReplayResistance => {
                "A message, a call and a requestState each take effect at most once, where meant."
            }
            Self::DowngradePinning => {
                "A later connection to a server has the same peer, and credentials and an era that are no weaker."
            }
            Self::MessageIntegrity => {
                "An accepted message is the one that was sent, and an answer is to the call it ends."
            }
            Self::Isolation => "Text from one server bears on a call to another only if the user agreed to that call.",
            Self::ToolIntegrity => {
                "A call goes to the tool that was meant, as the user approved it and as last announced."
            }
            Self::Revocation => {
                "Once a server is withdrawn or expired, the host stops relying on it within the grace period."
            }
        }
    }

    /// The breaches that its worlds take to be impossible, and leave to other worlds.
    pub fn assumptions(self) -> Set<Breach> {
        let assumed: &[Breach] = match self {
            Self::ReplayResistance => &[Breach::Altered, Breach::Reflected],
            Self::MessageIntegrity => &[Breach::HostRepeated, Breach::ServerRepeated],
            Self::Isolation => &[Breach::Impostor],
            Self::ToolIntegrity => &[Breach::Impostor, Breach::HostRepeated],
            Self::LeastPrivilege | Self::OriginAuthenticity | Self::DowngradePinning | Self::Revocation => &[],
        };
        assumed.iter().copied().collect()
    }

    /// The ways in which it can be broken.
    pub fn breaches(self) -> Set<Breach> {
        Breach::ALL.iter().copied().filter(|breach| breach.property() == self).collect()
    }
}

impl Breach {
    /// The property that it breaks.
    pub fn property(self) -> Property {
        match self {
            Self::Ungranted | Self::Unoffered => Property::LeastPrivilege,
            Self::Impostor | Self::Misattributed | Self::Reflected => Property::OriginAuthenticity,
            Self::HostRepeated | Self::ServerRepeated | Self::RanTwice | Self::StateReused | Self::StateMoved => {
                Property::ReplayResistance
            }
            Self::Stripped | Self::Substituted | Self::RolledBack | Self::OlderEra => Property::DowngradePinning,
            Self::Altered | Self::WrongAnswer => Property::MessageIntegrity,
            Self::UnapprovedFlow => Property::Isolation,
            Self::RugPull | Self::Shadowed | Self::StaleList => Property::ToolIntegrity,
            Self::Withdrawn | Self::Expired | Self::WithdrawnCache => Property::Revocation,
        }
    }

    /// What has happened, in words.
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Ungranted => "The host ran sampling for a party that was not granted it.",
            Self::Unoffered => "The host ran sampling for a request on which it had not offered any.",
            Self::Impostor => "A message was accepted as coming from a party that did not send it.",
            Self::Misattributed => "A server's message was shown under a name that is not its own.",
            Self::Reflected => "A party accepted its own message as its peer's.",
            Self::HostRepeated => "The host accepted twice a message that was sent once.",
            Self::ServerRepeated => "A server accepted twice a message that was sent once.",
            Self::RanTwice => "A call that was asked for once ran twice, though no message was repeated.",
            Self::StateReused => "One requestState completed two calls.",
            Self::StateMoved => "A requestState completed a call other than the one for which it was issued.",
            Self::Stripped => "A server that had shown credentials was admitted without any.",
            Self::Substituted => "A later connection to the same server was opened with another peer or identity.",
            Self::RolledBack => "An older certificate was accepted after a newer one.",
            Self::OlderEra => "A later connection used the handshake era, though both ends speak 2026-07-28.",
            Self::Altered => "A message was accepted that its sender never sent in that form.",
            Self::WrongAnswer => "The host took the answer to one call as the answer to another.",
            Self::UnapprovedFlow => {
                "A server was called under another party's influence, and the user had not agreed to that call."
            }
            Self::RugPull => "The host called a tool whose definition the user had not approved.",
            Self::Shadowed => "A call meant for one server's tool went to another server.",
            Self::StaleList => {
                "The host called a tool from an outdated list, after accepting a message sent since the change."
            }
            Self::Withdrawn => "The host accepted a message from a withdrawn server after the grace period.",
            Self::Expired => {
                "The host accepted a message from a server whose grant had expired, after the grace period."
            }
            Self::WithdrawnCache => {
                "The host used a list cached from a withdrawn or expired server after the grace period."
            }
        }
    }
}

impl Witness {
    /// The work, in words.
    pub fn sentence(self) -> &'static str {
        match self {
            Self::HandshakeSampling => "an honest server samples in the handshake era",
            Self::StatelessSampling => "an honest server samples under 2026-07-28",
            Self::Federated => "a server certified by a cross-signed CA is heard",
            Self::Reconnected => "the host connects to an honest server again after a restart",
            Self::Answered => "every call gets its own answer",
            Self::Sampled => "an honest server's sampling reaches the language model",
            Self::Exchanged => "the host and a server each accept a message from the other",
            Self::Resumed => "a multi round-trip request completes",
            Self::Called => "a tool is called",
            Self::Flowed => "one server's result is used in a call to another",
            Self::Updated => "a tool is called in its changed form, once approved",
        }
    }
}
