//! The public keys that a user trusts, as a JWK, a JWK set or PEM.

use base64::prelude::*;
use ring::signature::{self, RsaParameters, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};
use serde::Deserialize;
use spki::der::Decode;
use spki::der::asn1::UintRef;
use spki::{ObjectIdentifier, SubjectPublicKeyInfoRef};

use super::rejected::Rejected;
use crate::input::{Invalid, parse_json};

// RFC 3279, 5480 and 8410.
const RSA_ENCRYPTION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const EC_PUBLIC_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const SECP256R1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const SECP384R1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.34");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
/// The first byte of a point that has both coordinates (SEC 1), which is the only form that `ring` reads.
const UNCOMPRESSED: u8 = 4;
const MIN_RSA_BYTES: usize = 256;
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
    Point(Curve, Vec<u8>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum Curve {
    #[serde(rename = "P-256")]
    P256,
    #[serde(rename = "P-384")]
    P384,
    Ed25519,
}

/// The members of RFC 7517 that bear on verifying.
#[derive(Deserialize)]
struct Jwk {
    kid: Option<String>,
    alg: Option<String>,
    r#use: Option<String>,
    key_ops: Option<Vec<String>>,
    #[serde(flatten)]
    parameters: JwkParameters,
}

#[derive(Deserialize)]
#[serde(tag = "kty", rename_all = "UPPERCASE")]
enum JwkParameters {
    Ec { crv: Curve, x: String, y: String },
    Okp { crv: Curve, x: String },
    Rsa { n: String, e: String },
}

#[derive(Clone, Copy)]
enum Scheme {
    Curve(Curve, &'static dyn VerificationAlgorithm),
    Rsa(&'static RsaParameters),
}

fn scheme(algorithm: &str) -> Option<Scheme> {
    Some(match algorithm {
        "ES256" => Scheme::Curve(Curve::P256, &signature::ECDSA_P256_SHA256_FIXED),
        "ES384" => Scheme::Curve(Curve::P384, &signature::ECDSA_P384_SHA384_FIXED),
        "EdDSA" | "Ed25519" => Scheme::Curve(Curve::Ed25519, &signature::ED25519),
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
            let blocks = pem::parse_many(text).map_err(|cause| Invalid(format!("it is not valid PEM: {cause}")))?;
            let public = blocks.iter().filter(|block| block.tag() == "PUBLIC KEY");
            public.filter_map(|block| from_spki(block.contents())).collect()
        } else {
            let value = parse_json(text)?;
            value["keys"]
                .as_array()
                .map_or(std::slice::from_ref(&value), Vec::as_slice)
                .iter()
                .filter_map(|jwk| from_jwk(Jwk::deserialize(jwk).ok()?))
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
            _ => None,
        });
        match outcomes.map(|outcome| outcome.is_ok()).max() {
            Some(true) => Ok(()),
            Some(false) => Err(Rejected::Mismatch),
            None => Err(Rejected::NoKey),
        }
    }
}

fn from_jwk(jwk: Jwk) -> Option<Key> {
    let may_verify = jwk.key_ops.is_none_or(|operations| operations.iter().any(|allowed| allowed == "verify"));
    if !may_verify || jwk.r#use.is_some_and(|purpose| purpose != "sig") {
        return None;
    }
    let bytes = |text: String| BASE64_URL_SAFE_NO_PAD.decode(text).ok();
    let material = match jwk.parameters {
        JwkParameters::Ec { crv, x, y } => Material::Point(crv, [vec![UNCOMPRESSED], bytes(x)?, bytes(y)?].concat()),
        JwkParameters::Okp { crv, x } => Material::Point(crv, bytes(x)?),
        // Some libraries write the sign byte of a big integer, which `UintRef` drops.
        JwkParameters::Rsa { n, e } => rsa(UintRef::new(&bytes(n)?).ok()?, UintRef::new(&bytes(e)?).ok()?)?,
    };
    Some(Key { id: jwk.kid, algorithm: jwk.alg, material })
}

fn from_spki(der: &[u8]) -> Option<Key> {
    let info = SubjectPublicKeyInfoRef::from_der(der).ok()?;
    let key = info.subject_public_key.as_bytes()?;
    let has_both_coordinates = key.first() == Some(&UNCOMPRESSED);
    let material = match info.algorithm.oids().ok()? {
        (EC_PUBLIC_KEY, Some(SECP256R1)) if has_both_coordinates => Material::Point(Curve::P256, key.to_vec()),
        (EC_PUBLIC_KEY, Some(SECP384R1)) if has_both_coordinates => Material::Point(Curve::P384, key.to_vec()),
        (ED25519, None) => Material::Point(Curve::Ed25519, key.to_vec()),
        (RSA_ENCRYPTION, None) => {
            let key = pkcs1::RsaPublicKeyRef::from_der(key).ok()?;
            rsa(key.modulus, key.public_exponent)?
        }
        _ => return None,
    };
    Some(Key { id: None, algorithm: None, material })
}

fn rsa(modulus: UintRef, exponent: UintRef) -> Option<Material> {
    let key = RsaPublicKeyComponents { n: modulus.as_bytes().to_vec(), e: exponent.as_bytes().to_vec() };
    (key.n.len() >= MIN_RSA_BYTES).then_some(Material::Rsa(key))
}
