//! The signed objects of section 2.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::members::{integer, namespace, present, present_integer, to_value};
use crate::{Bytes, Name, Profile, SecretKey, crypto, json};

/// What a server is and may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Certificate {
    /// Who the server is.
    pub server_id: Name,
    /// What it may serve and ask for.
    pub capabilities: Vec<Name>,
    /// The CA that signed.
    pub issued_by: Name,
    /// When it starts to be valid.
    #[serde(deserialize_with = "integer")]
    pub issued_at: u64,
    /// The first second at which it is no longer valid.
    #[serde(deserialize_with = "integer")]
    pub expires_at: u64,
    /// The server's Ed25519 key.
    pub public_key: Bytes<32>,
    /// Raised when older certificates should no longer do. Present exactly in `hardened`.
    #[serde(default, deserialize_with = "present_integer", skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u64>,
    /// Where the server may be reached. Present exactly in `hardened`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub endpoints: Option<Vec<String>>,
    /// The [digest](tool_digest) of each tool that it may offer. Optional, and only in `hardened`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub tools: Option<BTreeMap<String, Bytes<32>>>,
}

impl Certificate {
    /// The capabilities that mean something in section 6.
    pub const CAPABILITIES: &[&str] = &[
        "tools",
        "resources",
        "prompts",
        "tasks",
        "sampling",
        "elicitation",
        "roots",
        "completions",
        "logging",
        "extensions",
    ];

    /// A certificate that is valid during `period` and grants nothing yet. In `hardened` its epoch is 1, its one
    /// endpoint is `stdio`, and it does not limit tools.
    pub fn new(profile: Profile, server_id: Name, public_key: Bytes<32>, issued_by: Name, period: Range<u64>) -> Self {
        let hardened = profile == Profile::Hardened;
        Self {
            server_id,
            capabilities: Vec::new(),
            issued_by,
            issued_at: period.start,
            expires_at: period.end,
            public_key,
            epoch: hardened.then_some(1),
            endpoints: hardened.then(|| vec!["stdio".to_owned()]),
            tools: None,
        }
    }

    /// Whether it lists `capability`.
    pub fn grants(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|name| name.as_str() == capability)
    }

    /// Whether it has the members of `profile`, and no others.
    pub(crate) fn fits(&self, profile: Profile) -> bool {
        match profile {
            Profile::Paper => self.epoch.is_none() && self.endpoints.is_none() && self.tools.is_none(),
            Profile::Hardened => self.epoch.is_some() && self.endpoints.is_some(),
        }
    }

    /// A certificate of `paper` has no endpoints, and is good at any.
    pub(crate) fn is_good_at(&self, endpoint: &str) -> bool {
        self.endpoints.as_ref().is_none_or(|endpoints| endpoints.iter().any(|listed| listed == endpoint))
    }
}

/// The digest of a tool as `tools/list` gives it. For a certificate or an approval, give it in the
/// [escaped form](json::exact).
pub fn tool_digest(tool: &Value) -> Bytes<32> {
    json::digest(tool)
}

/// One CA's word for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CrossCertificate {
    /// The CA vouched for.
    pub ca: Name,
    /// Its key.
    pub public_key: Bytes<32>,
    /// The names that it may certify; empty for all.
    #[serde(deserialize_with = "namespace")]
    pub namespace: String,
    /// The CA that signed.
    pub issued_by: Name,
    /// When it starts to be valid.
    #[serde(deserialize_with = "integer")]
    pub issued_at: u64,
    /// The first second at which it is no longer valid.
    #[serde(deserialize_with = "integer")]
    pub expires_at: u64,
}

impl CrossCertificate {
    /// The word of `issued_by` for `other`, during `period`.
    pub fn new(other: Root, issued_by: Name, period: Range<u64>) -> Self {
        let Root { ca, public_key, namespace } = other;
        Self { ca, public_key, namespace, issued_by, issued_at: period.start, expires_at: period.end }
    }
}

/// The certificates that a CA has withdrawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RevocationList {
    /// The CA that signed.
    pub issued_by: Name,
    /// When it was made.
    #[serde(deserialize_with = "integer")]
    pub issued_at: u64,
    /// The first second at which it is stale.
    #[serde(deserialize_with = "integer")]
    pub expires_at: u64,
    /// Their fingerprints.
    pub revoked: Vec<Bytes<32>>,
}

impl RevocationList {
    /// A list that is current during `period`.
    pub fn new(revoked: Vec<Bytes<32>>, issued_by: Name, period: Range<u64>) -> Self {
        Self { issued_by, issued_at: period.start, expires_at: period.end, revoked }
    }
}

/// A CA that a client trusts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Root {
    /// Its name, different for each root.
    pub ca: Name,
    /// Its key.
    pub public_key: Bytes<32>,
    /// The names that it may certify in `hardened`; empty for all.
    #[serde(deserialize_with = "namespace")]
    pub namespace: String,
}

impl Root {
    /// A CA for the names within `namespace`, or for all names.
    pub fn new(ca: Name, public_key: Bytes<32>, namespace: Option<Name>) -> Self {
        Self { ca, public_key, namespace: namespace.map(|name| name.to_string()).unwrap_or_default() }
    }
}

/// The body of a signed object. No other crate can add one, and so have a key sign for a purpose of its choosing.
pub trait Signable: Serialize + DeserializeOwned + sealed::Purpose {}

impl<T: Serialize + DeserializeOwned + sealed::Purpose> Signable for T {}

mod sealed {
    pub trait Purpose {
        /// The purpose in the label of its signed bytes.
        const PURPOSE: &str;
    }

    impl Purpose for super::Certificate {
        const PURPOSE: &str = "certificate";
    }

    impl Purpose for super::CrossCertificate {
        const PURPOSE: &str = "cross-certificate";
    }

    impl Purpose for super::RevocationList {
        const PURPOSE: &str = "revocations";
    }
}

/// An object with a signature, which may or may not verify.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed<T> {
    body: T,
    signature: Bytes<64>,
}

impl<T: Signable> Signed<T> {
    /// Signs `body` as it is. An [`Authority`](crate::Authority) also checks that it makes sense.
    pub fn new(body: T, profile: Profile, key: &SecretKey) -> Self {
        Self { signature: key.sign(&signed_bytes(&body, profile)), body }
    }

    /// What a revocation list calls it.
    pub fn fingerprint(&self, profile: Profile) -> Bytes<32> {
        crypto::sha256(&signed_bytes(&self.body, profile))
    }

    /// Whether `public_key` signed it.
    pub fn verifies(&self, profile: Profile, public_key: &Bytes<32>) -> bool {
        crypto::verifies(public_key, &signed_bytes(&self.body, profile), &self.signature)
    }
}

/// Bodies have no unknown members and one spelling for each value, so writing one gives back what was signed.
fn signed_bytes<T: Signable>(body: &T, profile: Profile) -> Vec<u8> {
    let mut bytes = profile.label(T::PURPOSE);
    json::write_canonical(&to_value(body), &mut bytes);
    bytes
}

impl<T> Deref for Signed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

impl<T: Signable> Serialize for Signed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = to_value(&self.body);
        object["signature"] = self.signature.into();
        object.serialize(serializer)
    }
}

impl<'de, T: Signable> Deserialize<'de> for Signed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Value::Object(mut members) = json::value(deserializer)? else {
            return Err(D::Error::custom("expected a signed object"));
        };
        let signature = members.remove("signature").ok_or_else(|| D::Error::missing_field("signature"))?;
        Ok(Self {
            signature: Bytes::deserialize(signature).map_err(D::Error::custom)?,
            body: T::deserialize(Value::Object(members)).map_err(D::Error::custom)?,
        })
    }
}
