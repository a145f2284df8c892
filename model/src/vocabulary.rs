//! The vocabulary that every world shares: who there is, how messages come to be, and why they are refused.

use crate::choice::choices;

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
    /// One of the worlds.
    WorldName {
        /// Certificates, pins, modes, revocation and the choice of era.
        Admission = "admission",
        /// Keys, what the MAC covers, and origin tags.
        Envelope = "envelope",
        /// Windows, clocks and restarts.
        Replay = "replay",
        /// Multi round-trip requests and retries.
        Rounds = "rounds",
        /// The language model's context, and consent.
        Flow = "flow",
        /// Lists of tools, approval and caching.
        Tools = "tools",
    }
}

/// Refuses for `reason` if `condition` holds.
pub(crate) fn refuse_if(condition: bool, reason: Refusal) -> Result<(), Refusal> {
    if condition { Err(reason) } else { Ok(()) }
}
