//! Signed Agent Cards, by section 8.4 of the A2A specification 1.0: a detached JWS over the card's RFC 8785 form.
//!
//! [`Card::verify`] takes the user's [`Keys`], and gives the signature that is [`Verified`], or why all are [`Rejected`].
//! `payload` makes the form that A2A signs, and `pruned` the one that its SDK for Python signs.
//!
//! Only the given keys are used. One that a card names or carries (`jku`, `jwk`, `x5c`) is never fetched or trusted.
//!
//! ```
//! use mcpassay_tools::card::{Card, Keys, Rejected};
//!
//! let keys = Keys::parse(r#"{"kty": "OKP", "crv": "Ed25519", "x": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}"#)?;
//! let card = Card::parse(r#"{"name": "Travel agent"}"#)?;
//! assert_eq!(card.verify(&keys), Err(Rejected::Unsigned));
//! # Ok::<(), mcpassay_tools::Invalid>(())
//! ```

mod keys;
mod payload;
mod pruned;
mod rejected;

use base64::prelude::*;
use mcpassay_attest::json;
use serde_json::Value;

pub use self::keys::Keys;
pub use self::rejected::Rejected;
use crate::input::{Invalid, parse_json};

/// Each costs a pass over the card for every key.
const MAX_SIGNATURES: usize = 32;

/// An Agent Card.
#[derive(Debug)]
pub struct Card(Value);

/// A signature that holds.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// The `alg` of its protected header.
    pub algorithm: String,
    /// The `kid`.
    pub key_id: String,
}

impl Card {
    /// Reads a card.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let card = parse_json(text)?;
        if !card["name"].is_string() {
            return Err(Invalid::new("it is not an agent card: it has no \"name\""));
        }
        Ok(Self(card))
    }

    /// The agent's name.
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    /// Its JSON.
    pub fn value(&self) -> &Value {
        &self.0
    }

    /// The first signature that one of `keys` made.
    pub fn verify(&self, keys: &Keys) -> Result<Verified, Rejected> {
        let signatures = match &self.0["signatures"] {
            Value::Array(signatures) => &signatures[..],
            Value::Null => &[],
            _ => return Err(Rejected::Malformed),
        };
        let encoded = |card: &Value| BASE64_URL_SAFE_NO_PAD.encode(json::canonical(card));
        let (payloads, as_it_is) =
            (payload::forms(&self.0).map(|form| encoded(&form)), encoded(&payload::unsigned(&self.0)));
        let others = [
            (self.pruned().map(|it| encoded(&it.payload)), Rejected::PartlySigned),
            (Some(as_it_is), Rejected::DefaultsSigned),
        ];
        let mut nearest = Rejected::Unsigned;
        for signature in signatures.iter().take(MAX_SIGNATURES) {
            match verify_one(signature, &payloads, keys) {
                Ok(verified) => return Ok(verified),
                Err(Rejected::Mismatch) => {
                    let signed = others.iter().find(|(form, _)| verify_one(signature, form.as_slice(), keys).is_ok());
                    nearest = nearest.max(signed.map_or(Rejected::Mismatch, |(_, why)| *why));
                }
                Err(why) => nearest = nearest.max(why),
            }
        }
        Err(nearest)
    }

    /// The JSON pointers of what a signature does not cover if it is [`Rejected::PartlySigned`].
    pub fn unsigned_parts(&self) -> Vec<String> {
        self.pruned().map(|pruned| pruned.unsigned).unwrap_or_default()
    }

    fn pruned(&self) -> Option<pruned::Pruned> {
        let [reduced, _] = payload::forms(&self.0);
        pruned::pruned(&reduced)
    }
}

fn base64url(text: &Value) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.as_str()?).ok()
}

fn verify_one(entry: &Value, payloads: &[String], keys: &Keys) -> Result<Verified, Rejected> {
    let header = base64url(&entry["protected"]).and_then(|bytes| json::parse(&bytes).ok()).unwrap_or_default();
    let (Some(protected), Some(signature), Some(algorithm), Some(key_id)) =
        (entry["protected"].as_str(), base64url(&entry["signature"]), header["alg"].as_str(), header["kid"].as_str())
    else {
        return Err(Rejected::Malformed);
    };
    // RFC 7515, 7.2.1: the two headers have no name in common.
    if entry["header"].as_object().is_some_and(|open| open.keys().any(|name| header.get(name).is_some())) {
        return Err(Rejected::Malformed);
    }
    if header.get("crit").or(entry["header"].get("crit")).is_some() {
        return Err(Rejected::Critical);
    }
    let inputs: Vec<_> = payloads.iter().map(|payload| format!("{protected}.{payload}")).collect();
    keys.verify(algorithm, key_id, &inputs, &signature)?;
    Ok(Verified { algorithm: algorithm.to_owned(), key_id: key_id.to_owned() })
}
