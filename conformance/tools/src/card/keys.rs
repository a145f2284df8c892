//! The public keys that a user trusts, as a JWK, a JWK set or PEM.

use base64::prelude::*;
use ring::signature::{self, RsaParameters, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;

use super::{Rejected, decoded};
use crate::Invalid;

/// DER has one spelling, so a `SubjectPublicKeyInfo` of each curve begins with the same bytes, and then has the point.
const CURVES: [(&str, &[u8]); 3] = [
    (
        "P-256",
        b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00",
    ),
    ("P-384", b"\x30\x76\x30\x10\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x05\x2b\x81\x04\x00\x22\x03\x62\x00"),
    ("Ed25519", b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"),
];
/// What follows the outer length for RSA. Two bytes of length and a zero then come before the key.
const RSA: &[u8] = b"\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00\x03\x82";
const SUPPORTED: &str = "a public key for signatures, of P-256, P-384, Ed25519, or RSA with 2048 bits or more";

/// One or more public keys.
#[derive(Debug)]
pub struct Keys(Vec<Key>);

#[derive(Debug)]
struct Key {
    id: Option<String>,
    algorithm: Option<String>,
    material: Material,
}

#[derive(Debug)]
enum Material {
    Point(&'static str, Vec<u8>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    RsaDer(Vec<u8>),
}

#[derive(Clone, Copy)]
enum Scheme {
    Curve(&'static str, &'static dyn VerificationAlgorithm),
    Rsa(&'static RsaParameters),
}

fn scheme(algorithm: &str) -> Option<Scheme> {
    Some(match algorithm {
        "ES256" => Scheme::Curve("P-256", &signature::ECDSA_P256_SHA256_FIXED),
        "ES384" => Scheme::Curve("P-384", &signature::ECDSA_P384_SHA384_FIXED),
        "EdDSA" | "Ed25519" => Scheme::Curve("Ed25519", &signature::ED25519),
        "RS256" => Scheme::Rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
        "RS384" => Scheme::Rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
        "RS512" => Scheme::Rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
        "PS256" => Scheme::Rsa(&signature::RSA_PSS_2048_8192_SHA256),
        "PS384" => Scheme::Rsa(&signature::RSA_PSS_2048_8192_SHA384),
        "PS512" => Scheme::Rsa(&signature::RSA_PSS_2048_8192_SHA512),
        _ => return None,
    })
}

impl Keys {
    /// Reads a JWK, a JWK set, or a PEM `PUBLIC KEY`. Keys of a set that cannot verify are passed over.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let keys: Vec<_> = if text.contains("-----BEGIN") {
            text.split("-----BEGIN PUBLIC KEY-----").skip(1).filter_map(from_pem).collect()
        } else {
            let value = crate::parse(text)?;
            value["keys"]
                .as_array()
                .map_or(std::slice::from_ref(&value), Vec::as_slice)
                .iter()
                .filter_map(from_jwk)
                .collect()
        };
        if keys.is_empty() {
            return Err(Invalid(format!("it must hold {SUPPORTED}, as a JWK, a JWK set or a PEM \"PUBLIC KEY\"")));
        }
        Ok(Self(keys))
    }

    /// Whether a key that fits the header signed one of `inputs`. A key with no id fits any `key_id`.
    pub(super) fn verify(
        &self,
        algorithm: &str,
        key_id: &str,
        inputs: &[String],
        signature: &[u8],
    ) -> Result<(), Rejected> {
        let scheme = scheme(algorithm).ok_or(Rejected::Algorithm)?;
        let fits = |key: &&Key| {
            key.id.as_ref().is_none_or(|id| id == key_id) && key.algorithm.as_ref().is_none_or(|own| own == algorithm)
        };
        let tries = self.0.iter().filter(fits).flat_map(|key| inputs.iter().map(move |input| (key, input.as_bytes())));
        let outcomes = tries.filter_map(|(key, input)| match (&key.material, scheme) {
            (Material::Point(own, point), Scheme::Curve(curve, how)) if *own == curve => {
                Some(UnparsedPublicKey::new(how, point).verify(input, signature))
            }
            (Material::Rsa(key), Scheme::Rsa(how)) => Some(key.verify(how, input, signature)),
            (Material::RsaDer(key), Scheme::Rsa(how)) => {
                Some(UnparsedPublicKey::new(how, key).verify(input, signature))
            }
            _ => None,
        });
        match outcomes.map(|outcome| outcome.is_ok()).max() {
            Some(true) => Ok(()),
            Some(false) => Err(Rejected::Mismatch),
            None => Err(Rejected::NoKey),
        }
    }
}

fn from_jwk(jwk: &Value) -> Option<Key> {
    let verifies = jwk["key_ops"].as_array().is_none_or(|uses| uses.iter().any(|allowed| allowed == "verify"));
    (verifies && jwk.get("use").is_none_or(|purpose| purpose == "sig")).then_some(())?;
    let curve = CURVES.iter().map(|(name, _)| *name).find(|name| jwk["crv"] == *name);
    let material = match jwk["kty"].as_str()? {
        "EC" => Material::Point(curve?, [vec![4], decoded(&jwk["x"])?, decoded(&jwk["y"])?].concat()),
        "OKP" => Material::Point(curve?, decoded(&jwk["x"])?),
        "RSA" => {
            // Some libraries write the sign byte of a big integer.
            let number =
                |name: &str| Some(decoded(&jwk[name])?.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>());
            Material::Rsa(RsaPublicKeyComponents { n: number("n").filter(|n| n.len() >= 256)?, e: number("e")? })
        }
        _ => return None,
    };
    let text = |name: &str| jwk[name].as_str().map(str::to_owned);
    Some(Key { id: text("kid"), algorithm: text("alg"), material })
}

fn from_pem(block: &str) -> Option<Key> {
    let der = BASE64_STANDARD.decode(block.split("-----").next()?.split_whitespace().collect::<String>()).ok()?;
    let point =
        CURVES.iter().find_map(|(curve, start)| Some(Material::Point(curve, der.strip_prefix(*start)?.to_vec())));
    let material = point.or_else(|| Some(Material::RsaDer(der.get(4..)?.strip_prefix(RSA)?.get(3..)?.to_vec())))?;
    Some(Key { id: None, algorithm: None, material })
}
