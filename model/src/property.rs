//! What must never happen, and what must be able to. Each is declared once, in the tables at the end of this file.

use crate::choice::{Choice, Set, choices};
use crate::design::Design;
use crate::vocabulary::WorldName;

/// A property has a name, a rule and at least one breach. A breach has a name, at least one world whose record
/// raises it, and a sentence.
macro_rules! properties {
    ($($property:ident = $name:literal: $rule:literal {
        $($breach:ident = $breach_name:literal in [$($world:ident),+]: $sentence:literal,)+
    })+) => {
        choices! {
            /// A security property. It holds when none of its [`Breach`]es can happen.
            #[non_exhaustive]
            Property { $(#[doc = $rule] $property = $name,)+ }
            /// One way for a property to be broken.
            #[non_exhaustive]
            Breach { $($(#[doc = $sentence] $breach = $breach_name,)+)+ }
        }

        impl Property {
            /// The property in one line.
            pub fn rule(self) -> &'static str {
                match self { $(Self::$property => $rule,)+ }
            }
        }

        impl Breach {
            /// The property that it breaks.
            pub fn property(self) -> Property {
                match self { $($(Self::$breach => Property::$property,)+)+ }
            }

            /// What has happened, in words.
            pub fn sentence(self) -> &'static str {
                match self { $($(Self::$breach => $sentence,)+)+ }
            }

            /// The worlds that can show it.
            pub(crate) fn worlds(self) -> &'static [WorldName] {
                match self { $($(Self::$breach => &[$(WorldName::$world),+],)+)+ }
            }
        }
    };
}

macro_rules! witnesses {
    ($($witness:ident = $name:literal: $sentence:literal,)+) => {
        choices! {
            /// Honest work that a design must let finish, so that refusing everything is no way to pass.
            #[non_exhaustive]
            Witness { $(#[doc = $sentence] $witness = $name,)+ }
        }

        impl Witness {
            /// The work, in words.
            pub fn sentence(self) -> &'static str {
                match self { $(Self::$witness => $sentence,)+ }
            }
        }
    };
}

impl Property {
    /// The ways in which it can be broken.
    pub fn breaches(self) -> Set<Breach> {
        Breach::ALL.iter().copied().filter(|breach| breach.property() == self).collect()
    }
}

impl Breach {
    /// The breaches that the search for this one takes to be impossible in `design`, and those that their own
    /// searches do, to any depth. It is ruled out only if they all are.
    pub fn assumptions(self, design: &Design) -> Set<Self> {
        let directly =
            |breach: Self| breach.worlds().iter().flat_map(move |world| world.assumes(design, breach).iter());
        let mut assumed: Set<Self> = directly(self).collect();
        loop {
            let deeper = assumed.iter().chain(assumed.iter().flat_map(directly)).collect();
            if deeper == assumed {
                return assumed;
            }
            assumed = deeper;
        }
    }
}

properties! {
    LeastPrivilege = "least-privilege":
    "The host acts on a server's request only if that server was granted the capability." {
        Ungranted = "ungranted" in [Admission]: "The host ran sampling for a party that was not granted it.",
        Unoffered = "unoffered" in [Admission]: "The host ran sampling for a request on which it had not offered any.",
    }
    OriginAuthenticity = "origin-authenticity":
    "Whatever the host or a server accepts is attributed to the party that sent it." {
        Impostor = "impostor" in [Admission, Envelope]:
            "A message was accepted as coming from a party that did not send it.",
        Misattributed = "misattributed" in [Admission, Envelope]:
            "A server's message was shown under a name that is not its own.",
        Reflected = "reflected" in [Envelope]: "A party accepted its own message as its peer's.",
    }
    ReplayResistance = "replay-resistance":
    "A message, a call and a requestState each take effect at most once, where meant." {
        HostRepeated = "repeated-at-host" in [Replay]: "The host accepted twice a message that was sent once.",
        ServerRepeated = "repeated-at-server" in [Replay]: "A server accepted twice a message that was sent once.",
        RanTwice = "ran-twice" in [Rounds]:
            "A call that was asked for once ran twice, though no message was repeated.",
        StateReused = "state-reused" in [Rounds]: "One requestState completed two calls.",
        StateMoved = "state-moved" in [Rounds]:
            "A requestState completed a call other than the one for which it was issued.",
    }
    DowngradePinning = "downgrade-pinning":
    "A later connection to a server has the same peer, and credentials and an era that are no weaker." {
        Stripped = "stripped" in [Admission]: "A server that had shown credentials was admitted without any.",
        Substituted = "substituted" in [Admission]:
            "A later connection to the same server was opened with another peer or identity.",
        RolledBack = "rolled-back" in [Admission]: "An older certificate was accepted after a newer one.",
        OlderEra = "older-era" in [Admission]:
            "A later connection used the handshake era, though both ends speak 2026-07-28.",
    }
    MessageIntegrity = "message-integrity":
    "An accepted message is the one that was sent, and an answer is to the call it ends." {
        Altered = "altered" in [Envelope]: "A message was accepted that its sender never sent in that form.",
        WrongAnswer = "wrong-answer" in [Envelope]: "The host took the answer to one call as the answer to another.",
    }
    Isolation = "isolation": "Text from one server bears on a call to another only if the user agreed to that call." {
        UnapprovedFlow = "unapproved-flow" in [Flow]:
            "A server was called under another party's influence, and the user had not agreed to that call.",
    }
    ToolIntegrity = "tool-integrity":
    "A call goes to the tool that was meant, as the user approved it and as last announced." {
        RugPull = "rug-pull" in [Tools]: "The host called a tool whose definition the user had not approved.",
        Shadowed = "shadowed" in [Tools]: "A call meant for one server's tool went to another server.",
        StaleList = "stale-list" in [Tools]:
            "The host called a tool from an outdated list, after accepting a message sent since the change.",
    }
    Revocation = "revocation":
    "Once a server is withdrawn or expired, the host stops relying on it within the grace period." {
        Withdrawn = "withdrawn" in [Admission]:
            "The host accepted a message from a withdrawn server after the grace period.",
        Expired = "expired" in [Admission]:
            "The host accepted a message from a server whose grant had expired, after the grace period.",
        WithdrawnCache = "withdrawn-cache" in [Admission]:
            "The host used a list cached from a withdrawn or expired server after the grace period.",
    }
}

witnesses! {
    HandshakeSampling = "handshake-sampling": "an honest server samples in the handshake era",
    StatelessSampling = "stateless-sampling": "an honest server samples under 2026-07-28",
    Federated = "federated": "a server certified by a cross-signed CA is heard",
    Reconnected = "reconnected": "the host connects to an honest server again after a restart",
    Answered = "answered": "every call gets its own answer",
    Sampled = "sampled": "an honest server's sampling reaches the language model",
    Exchanged = "exchanged": "the host and a server each accept a message from the other",
    Resumed = "resumed": "a multi round-trip request completes",
    Called = "called": "a tool is called",
    Flowed = "flowed": "one server's result is used in a call to another",
    Updated = "updated": "a tool is called in its changed form, once approved",
}
