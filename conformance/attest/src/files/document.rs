//! The contents of the files.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use zeroize::{Zeroize, Zeroizing};

use crate::members::to_value;
use crate::{
    Bytes, Credentials, CrossCertificate, Invalid, Pin, Profile, RevocationList, Root, SecretKey, Signed, json,
};

const FORMAT: u64 = 1;

/// What a file of section 10 holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Document {
    /// The CAs that a client trusts.
    Roots(Vec<Root>),
    /// What a server shows.
    Credentials(Profile, Box<Credentials>),
    /// The key of a CA, a server or an enrolled client.
    Key(SecretKey),
    /// A revocation list.
    Revocations(Profile, Signed<RevocationList>),
    /// One CA's word for another.
    CrossCertificate(Profile, Signed<CrossCertificate>),
    /// A client's pins, by target.
    Pins(BTreeMap<String, Pin>),
}

impl Document {
    /// The `kind` in its file.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Roots(_) => "roots",
            Self::Credentials(..) => "credentials",
            Self::Key(_) => "key",
            Self::Revocations(..) => "revocations",
            Self::CrossCertificate(..) => "cross-certificate",
            Self::Pins(_) => "pins",
        }
    }

    /// Reads the text of a file, in UTF-8 unless a byte order mark says UTF-16.
    pub fn parse(text: &[u8]) -> Result<Self, Invalid> {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(text);
        if is_malformed {
            return Err(Invalid::new(format_args!("it is not valid JSON: it is not {}", encoding.name())));
        }
        let value = json::parse(text.as_bytes())
            .map_err(|cause| Invalid::new(format_args!("it is not valid JSON: {cause}")))?;
        let Value::Object(members) = value else { return Err(Invalid::new("it is not a JSON object")) };
        let mut members = Members(members);
        let format: u64 = members.take("format")?;
        if format != FORMAT {
            return Err(Invalid::new(format_args!("it has format {format}, and this version reads format {FORMAT}")));
        }
        let document = match members.take::<String>("kind")?.as_str() {
            "roots" => Self::Roots(distinct(members.take("roots")?)?),
            "credentials" => members.credentials()?,
            "key" => Self::Key(members.key()?),
            "revocations" => Self::Revocations(members.take("profile")?, members.take("list")?),
            "cross-certificate" => Self::CrossCertificate(members.take("profile")?, members.take("certificate")?),
            "pins" => Self::Pins(members.take("pins")?),
            other => return Err(Invalid::new(format_args!("its kind, {other:?}, is not one of AttestMCP"))),
        };
        match members.0.keys().next() {
            Some(name) => Err(Invalid::new(format_args!("it has an unknown member {name:?}"))),
            None => Ok(document),
        }
    }

    pub(super) fn to_text(&self) -> Zeroizing<Vec<u8>> {
        let mut object = match self {
            Self::Roots(roots) => json!({"roots": roots}),
            Self::Credentials(profile, credentials) => {
                let mut object = to_value(credentials);
                object["profile"] = profile.name().into();
                object
            }
            Self::Key(key) => {
                let mut object = json!({"public_key": key.public_key()});
                object["secret_key"] = Value::String(STANDARD.encode(key.seed()));
                object
            }
            Self::Revocations(profile, list) => json!({"profile": profile, "list": list}),
            Self::CrossCertificate(profile, certificate) => json!({"profile": profile, "certificate": certificate}),
            Self::Pins(pins) => json!({"pins": pins}),
        };
        object["format"] = FORMAT.into();
        object["kind"] = self.kind().into();
        // Room for a key file, so that growing leaves no copy of the secret behind.
        let mut text = Zeroizing::new(Vec::with_capacity(512));
        serde_json::to_writer_pretty(&mut *text, &object).expect("writing to memory cannot fail");
        text.push(b'\n');
        if let Some(Value::String(secret)) = object.get_mut("secret_key") {
            secret.zeroize();
        }
        text
    }
}

struct Members(Map<String, Value>);

impl Members {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Invalid> {
        let value = self.0.remove(name).ok_or_else(|| Invalid::new(format_args!("it has no member \"{name}\"")))?;
        T::deserialize(value).map_err(|cause| Invalid::new(format_args!("in \"{name}\": {cause}")))
    }

    fn credentials(&mut self) -> Result<Document, Invalid> {
        let profile = self.take("profile")?;
        let credentials = Credentials {
            capability_cert: self.take("capability_cert")?,
            chain: self.take("chain")?,
            revocations: self.take("revocations")?,
        };
        if !credentials.capability_cert.fits(profile) {
            return Err(Invalid::new(format_args!("its certificate is not one of the {profile} profile")));
        }
        if !credentials.is_well_formed(profile) {
            return Err(Invalid::new("it has more than 8 cross certificates or revocation lists"));
        }
        Ok(Document::Credentials(profile, Box::new(credentials)))
    }

    /// serde's errors quote what they were given, so the secret does not go through it.
    fn key(&mut self) -> Result<SecretKey, Invalid> {
        let text = match self.0.remove("secret_key") {
            Some(Value::String(text)) => Zeroizing::new(text),
            _ => return Err(Invalid::new("it has no string \"secret_key\"")),
        };
        let mut seed = Zeroizing::new([0; 32]);
        if STANDARD.decode_slice(text.as_bytes(), seed.as_mut()) != Ok(32) {
            return Err(Invalid::new("in \"secret_key\": expected 32 bytes in padded base64"));
        }
        let key = SecretKey::from_seed(&seed);
        if self.take::<Bytes<32>>("public_key")? != key.public_key() {
            return Err(Invalid::new("its public key does not belong to its secret key"));
        }
        Ok(key)
    }
}

fn distinct(roots: Vec<Root>) -> Result<Vec<Root>, Invalid> {
    let mut names = BTreeSet::new();
    match roots.iter().find(|root| !names.insert(&root.ca)) {
        Some(root) => Err(Invalid::new(format_args!("two roots are named {}", root.ca))),
        None => Ok(roots),
    }
}
