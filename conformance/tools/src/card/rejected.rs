//! Why a card's signature is not accepted.

/// Why no signature of a card holds. Of several, the one that came nearest is given, which is the later here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Rejected {
    /// The card has no signature.
    #[error("the card has no \"signatures\"")]
    Unsigned,
    /// The signature is not a JWS as A2A lays it out.
    #[error(
        "the signature is not a JWS with \"protected\" and \"signature\" in base64url, and \"alg\" and \"kid\" protected"
    )]
    Malformed,
    /// Its header demands an extension of JWS.
    #[error("its header has \"crit\", and no extension of JWS is understood")]
    Critical,
    /// Its algorithm is unknown, symmetric or `none`.
    #[error("its algorithm is not one of ES256, ES384, EdDSA, Ed25519, RS256 to RS512 and PS256 to PS512")]
    Algorithm,
    /// None of the keys could have made it.
    #[error("no given key has the signature's \"kid\" and suits its algorithm")]
    NoKey,
    /// A key fits its header, and did not sign this card.
    #[error("the signature does not match: the card was changed, or another key signed it")]
    Mismatch,
    /// The key signed the card, but in the wrong form.
    #[error("the signature is over the card with its default values left in, which A2A says to remove first")]
    DefaultsSigned,
    /// The key signed the card as A2A's SDK for Python does, which leaves out [some parts](super::Card::unsigned_parts).
    #[error("the signature is over the card without its empty values and the fields of version 0.3")]
    PartlySigned,
}

impl Rejected {
    /// Its name in the vectors.
    pub fn code(self) -> &'static str {
        match self {
            Self::Unsigned => "unsigned",
            Self::Malformed => "malformed",
            Self::Critical => "critical",
            Self::Algorithm => "algorithm",
            Self::NoKey => "no-key",
            Self::Mismatch => "mismatch",
            Self::DefaultsSigned => "defaults-signed",
            Self::PartlySigned => "partly-signed",
        }
    }
}
