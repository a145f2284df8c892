//! The stable codes of refusals and warnings.

use std::fmt;

macro_rules! reasons {
    ($($variant:ident $code:literal $meaning:literal,)*) => {
        /// Why a message was refused. It is displayed as its code.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $meaning] $variant,)*
        }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The code on the wire, which never changes.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)*
                }
            }

            /// What it means, for a person.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

reasons! {
    MalformedJson "malformed-json" "the text is not JSON that the profile can carry unchanged",
    MalformedMessage "malformed-message" "the value is not a well-formed message",
    MalformedCredentials "malformed-credentials" "the server's credentials are malformed",
    UnknownIssuer "unknown-issuer" "no trusted root vouches for the certificate",
    BadCertificateSignature "bad-certificate-signature" "a certificate's signature does not verify",
    NotYetValid "not-yet-valid" "a certificate is not yet valid",
    CertificateExpired "certificate-expired" "a certificate has expired",
    OutsideNamespace "outside-namespace" "an issuer may not vouch for this name",
    Revoked "revoked" "a certificate has been revoked",
    RevocationsMissing "revocations-missing" "an issuer's revocation list is not stapled",
    RevocationsStale "revocations-stale" "an issuer's stapled revocation list is out of date",
    NoChannel "no-channel" "no channel is open",
    MalformedHello "malformed-hello" "the hello is malformed",
    ProfileMismatch "profile-mismatch" "the two ends have different profiles, or different versions of one",
    WeakShare "weak-share" "the key share has small order",
    EndpointMismatch "endpoint-mismatch" "the certificate does not list this endpoint",
    BadHelloSignature "bad-hello-signature" "the hello's signature does not verify",
    UnknownClient "unknown-client" "the client is not enrolled",
    IdentityMismatch "identity-mismatch" "the server is not the one expected",
    NameRequired "name-required" "any server could be certified for this endpoint, so the client must be told which name to expect",
    VersionDowngrade "version-downgrade" "the server never confirmed the fall back to the handshake",
    ChannelExpired "channel-expired" "the channel's credentials have lapsed",
    EnvelopeMissing "envelope-missing" "the message is not authenticated",
    MalformedEnvelope "malformed-envelope" "the envelope is malformed",
    UnknownChannel "unknown-channel" "the envelope names an unknown channel",
    BadMac "bad-mac" "the message was changed or forged",
    StaleTimestamp "stale-timestamp" "the timestamp is more than 30 seconds off",
    Replayed "replayed" "the message was seen before",
    BelowWindow "below-window" "the message is too old to be told from a replay",
    UnexpectedResponse "unexpected-response" "the response answers no open request",
    CapabilityDenied "capability-denied" "the certificate lacks the capability for this",
    ToolNotCertified "tool-not-certified" "the certificate does not list this tool",
    BadRequestState "bad-request-state" "the requestState was not given to this client for this request, or is used up",
    UnsignedServer "unsigned-server" "the server shows no credentials",
    ConsentRequired "consent-required" "the user has not agreed to this",
    PinDowngrade "pin-downgrade" "a server that once showed credentials now shows none",
    PinMismatch "pin-mismatch" "the server's name or issuer differs from its pin",
    PinRollback "pin-rollback" "the certificate is older than the pinned one",
    PinStoreFailed "pin-store-failed" "the pins cannot be read or written",
    FlowDenied "flow-denied" "content may not flow between servers",
    ToolChanged "tool-changed" "the tool has changed since it was approved",
    PeerRefused "peer-refused" "the peer says that it refused a message",
}

impl Reason {
    /// The reason with this code.
    pub fn from_code(code: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.code() == code)
    }

    /// Refuses for this reason unless `condition` holds.
    pub(crate) fn unless(self, condition: bool) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

impl std::error::Error for Reason {}

/// What the application must be told about a message that was accepted. It is displayed as its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Warning {
    /// An earlier message has not arrived, or may not have, so lists from this peer may be stale (AT-507, AT-511).
    Gap,
    /// The server was admitted without credentials (AT-701).
    UnsignedServer,
    /// The server that was admitted had shown credentials before (AT-701).
    PinDowngrade,
    /// A list had tools that differ from the approved ones, which were taken out of it (AT-609).
    ToolChanged,
}

impl Warning {
    /// The code, which never changes.
    pub fn code(self) -> &'static str {
        match self {
            Self::Gap => "gap",
            Self::UnsignedServer => "unsigned-server",
            Self::PinDowngrade => "pin-downgrade",
            Self::ToolChanged => "tool-changed",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}
