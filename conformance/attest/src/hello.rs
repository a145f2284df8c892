//! The bytes of the hello, and the keys that follow from it: section 4.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::crypto::{self, MacKey, ShareSecret};
use crate::members::{present, to_value};
use crate::message::{HELLO, Message};
use crate::{Bytes, Credentials, Kind, Profile, Reason, SecretKey, json};

pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const PING: &str = "ping";
pub(crate) const DISCOVER: &str = "server/discover";

pub(crate) struct ChannelKeys {
    pub id: Bytes<16>,
    pub from_client: MacKey,
    pub from_server: MacKey,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClientHello {
    #[serde(rename = "profile")]
    _profile: String,
    pub share: Bytes<32>,
    #[serde(default, deserialize_with = "present")]
    pub endpoint: Option<String>,
    #[serde(default, deserialize_with = "present")]
    pub client_key: Option<Bytes<32>>,
    #[serde(default, deserialize_with = "present")]
    signature: Option<Bytes<64>>,
}

impl ClientHello {
    pub fn attach(
        request: &mut Message,
        profile: Profile,
        secret: &ShareSecret,
        endpoint: &str,
        key: Option<&SecretKey>,
    ) -> Result<(), Reason> {
        Reason::MalformedHello.unless(can_open(request))?;
        let mut hello = json!({"profile": profile.in_hello(), "share": secret.share()});
        if profile == Profile::Hardened {
            hello["endpoint"] = endpoint.into();
        }
        if let Some(key) = key {
            hello["client_key"] = key.public_key().into();
        }
        request.attach_hello(profile, hello)?;
        if let Some(key) = key {
            set_signature(request, Some(key.sign(&client_signed_bytes(request, profile))));
        }
        Ok(())
    }

    /// AT-402.
    pub fn read(request: &Message, profile: Profile) -> Result<Self, Reason> {
        Reason::MalformedHello.unless(can_open(request))?;
        let hello = Self::deserialize(members(request, profile)?).map_err(|_| Reason::MalformedHello)?;
        Reason::MalformedHello.unless(
            hello.endpoint.is_some() == (profile == Profile::Hardened)
                && hello.client_key.is_some() == hello.signature.is_some(),
        )?;
        crypto::check_share(&hello.share)?;
        Ok(hello)
    }

    /// Takes the signature, if there is one, out of `request` and verifies it (AT-404).
    pub fn verify(&self, request: &mut Message, profile: Profile) -> Result<(), Reason> {
        let Some((key, signature)) = self.client_key.zip(self.signature) else { return Ok(()) };
        set_signature(request, None);
        Reason::BadHelloSignature.unless(crypto::verifies(&key, &client_signed_bytes(request, profile), &signature))
    }
}

pub(crate) struct ServerHello {
    share: Bytes<32>,
    signature: Bytes<64>,
    pub credentials: Credentials,
}

/// What one end knows of a hello before its answer.
pub(crate) struct Opening<'a> {
    pub profile: Profile,
    pub request_digest: Bytes<32>,
    pub secret: &'a ShareSecret,
}

impl ServerHello {
    pub fn attach(
        response: &mut Message,
        opening: &Opening<'_>,
        client_share: &Bytes<32>,
        credentials: &Credentials,
        key: &SecretKey,
    ) -> Result<ChannelKeys, Reason> {
        let mut hello = to_value(credentials);
        hello["profile"] = opening.profile.in_hello().into();
        hello["share"] = opening.secret.share().into();
        response.attach_hello(opening.profile, hello)?;
        let exchange = opening.exchange(response);
        set_signature(response, Some(key.sign(&exchange)));
        opening.keys(&exchange, client_share)
    }

    /// The checks of form in AT-406.
    pub fn read(response: &Message, profile: Profile) -> Result<Self, Reason> {
        let hello = members(response, profile)?;
        let member = |name| hello.get(name).ok_or(Reason::MalformedHello);
        Reason::MalformedHello.unless(hello.len() == 6)?;
        let share = Bytes::from_value(member("share")?).ok_or(Reason::MalformedHello)?;
        let signature = Bytes::from_value(member("signature")?).ok_or(Reason::MalformedHello)?;
        let (certificate, chain, lists) = (member("capability_cert")?, member("chain")?, member("revocations")?);
        let malformed = |_| Reason::MalformedCredentials;
        let credentials = Credentials {
            capability_cert: Deserialize::deserialize(certificate).map_err(malformed)?,
            chain: Deserialize::deserialize(chain).map_err(malformed)?,
            revocations: Deserialize::deserialize(lists).map_err(malformed)?,
        };
        // Signatures are checked over what was read, so that must be exactly what came.
        let read = to_value(&credentials);
        Reason::MalformedCredentials.unless(
            read["capability_cert"] == *certificate && read["chain"] == *chain && read["revocations"] == *lists,
        )?;
        Ok(Self { share, signature, credentials })
    }

    /// Takes the signature out of `response` and verifies it: the end of AT-406.
    pub fn verify(&self, response: &mut Message, opening: &Opening<'_>) -> Result<ChannelKeys, Reason> {
        set_signature(response, None);
        let exchange = opening.exchange(response);
        let key = &self.credentials.capability_cert.public_key;
        Reason::BadHelloSignature.unless(crypto::verifies(key, &exchange, &self.signature))?;
        opening.keys(&exchange, &self.share)
    }
}

impl Opening<'_> {
    fn exchange(&self, unsigned_response: &Message) -> Vec<u8> {
        let mut exchange = self.profile.label("server-hello");
        exchange.extend_from_slice(&self.request_digest.0);
        json::write_canonical(&unsigned_response.value, &mut exchange);
        exchange
    }

    fn keys(&self, exchange: &[u8], peer_share: &Bytes<32>) -> Result<ChannelKeys, Reason> {
        let shared = self.secret.agree(peer_share)?;
        let output = crypto::hkdf(&crypto::sha256(exchange).0, shared.as_bytes(), &self.profile.label("keys"), 80)
            .expect("HKDF gives up to 8,160 bytes");
        Ok(ChannelKeys {
            from_client: MacKey::new(&output[..32]),
            from_server: MacKey::new(&output[32..64]),
            id: Bytes(std::array::from_fn(|index| output[64 + index])),
        })
    }
}

pub(crate) fn request_digest(request: &Message) -> Bytes<32> {
    crypto::sha256(&json::canonical(&request.value))
}

fn can_open(message: &Message) -> bool {
    message.kind == Kind::Request && matches!(message.method(), Some(INITIALIZE | DISCOVER | PING))
}

/// The profile is looked at first, so that an end with the other one is told so.
fn members(message: &Message, profile: Profile) -> Result<&Map<String, Value>, Reason> {
    let hello = message.carried(HELLO).and_then(Value::as_object).ok_or(Reason::MalformedHello)?;
    let named = hello.get("profile").and_then(Value::as_str).ok_or(Reason::MalformedHello)?;
    Reason::ProfileMismatch.unless(named == profile.in_hello())?;
    Ok(hello)
}

fn client_signed_bytes(unsigned_request: &Message, profile: Profile) -> Vec<u8> {
    let mut bytes = profile.label("client-hello");
    json::write_canonical(&unsigned_request.value, &mut bytes);
    bytes
}

fn set_signature(message: &mut Message, signature: Option<Bytes<64>>) {
    if let Some(hello) = message.carried_mut(HELLO) {
        match signature {
            Some(signature) => hello.insert("signature".into(), signature.into()),
            None => hello.remove("signature"),
        };
    }
}
