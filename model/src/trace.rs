//! The vocabulary that every world shares: who there is, and what happens.

use serde::{Deserialize, Serialize};

use crate::choice::choices;
use crate::property::Breach;
use crate::worlds::{Action, Message, WorldName};

choices! {
    /// Someone who acts.
    Party {
        /// The person at the host.
        User = "user",
        /// The language model, which may obey any text that it has seen.
        Model = "language model",
        /// The host, with its clients.
        Host = "host",
        /// Whoever carries the messages.
        Attacker = "attacker",
        /// An honest server.
        A = "server A",
        /// The compromised server, which shares all that it knows with the attacker.
        B = "server B",
        /// A second honest server.
        C = "server C",
        /// The certificate authorities.
        Authority = "CA",
        /// True time.
        Clock = "clock",
    }
    /// The revisions spoken on one connection.
    Era {
        /// Up to 2025-11-25.
        Handshake = "handshake",
        /// 2026-07-28.
        Stateless = "stateless",
    }
    /// How a delivered message came to be.
    Handling {
        /// An honest party sent exactly this.
        Relayed = "relayed",
        /// It is an honest party's message, changed where no signature or MAC reaches.
        Altered = "altered",
        /// It was made from nothing, with the keys at hand or none.
        Built = "built",
    }
    /// Why something was refused. Where `docs/attestmcp.md` has a reason, the name is the same.
    #[allow(missing_docs, reason = "the names are defined in docs/attestmcp.md, or say it all")]
    Refusal {
        UnknownIssuer = "unknown-issuer",
        CertificateExpired = "certificate-expired",
        OutsideNamespace = "outside-namespace",
        Revoked = "revoked",
        RevocationsMissing = "revocations-missing",
        RevocationsStale = "revocations-stale",
        BadHelloSignature = "bad-hello-signature",
        EndpointMismatch = "endpoint-mismatch",
        IdentityMismatch = "identity-mismatch",
        VersionDowngrade = "version-downgrade",
        ChannelExpired = "channel-expired",
        EnvelopeMissing = "envelope-missing",
        BadMac = "bad-mac",
        StaleTimestamp = "stale-timestamp",
        Replayed = "replayed",
        BelowWindow = "below-window",
        WindowFull = "window-full",
        UnexpectedResponse = "unexpected-response",
        CapabilityDenied = "capability-denied",
        NotOffered = "not-offered",
        ToolNotCertified = "tool-not-certified",
        UnsignedServer = "unsigned-server",
        ConsentRequired = "consent-required",
        PinDowngrade = "pin-downgrade",
        PinMismatch = "pin-mismatch",
        PinRollback = "pin-rollback",
        FlowDenied = "flow-denied",
        ToolChanged = "tool-changed",
        ListStale = "list-stale",
        BadRequestState = "bad-request-state",
    }
}

/// One thing that happens within a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// An honest party sends a message. It arrives only if a later event delivers it.
    Sent {
        /// The sender.
        from: Party,
        /// For whom it is meant.
        to: Party,
        /// What is sent.
        message: Message,
    },
    /// A message reaches an honest party.
    Delivered {
        /// Who hands it over: the attacker, the compromised server, or its sender if nobody is on the path.
        from: Party,
        /// The receiver.
        to: Party,
        /// What arrives.
        message: Message,
        /// How it came to be.
        handling: Handling,
        /// Why the receiver refused it, if it did.
        refusal: Option<Refusal>,
    },
    /// Something that is not a message. The step's action says the same in types.
    Local {
        /// Who acts.
        party: Party,
        /// What it does.
        text: String,
    },
}

/// One choice that somebody made, and what followed from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The choice.
    pub action: Action,
    /// What followed, in order.
    pub events: Vec<Event>,
}

/// A shortest way from the start of a world to a breach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// Where it happens.
    #[doc(hidden)]
    pub world: WorldName,
    /// What the last step brings about.
    pub breach: Breach,
    /// The steps.
    #[doc(hidden)]
    pub steps: Vec<Step>,
}

/// Refuses for `reason` if `condition` holds.
pub(crate) fn refuse_if(condition: bool, reason: Refusal) -> Result<(), Refusal> {
    if condition { Err(reason) } else { Ok(()) }
}
