//! The attacker's messages. They are written from `docs/attestmcp.md`, because the library's server keeps to rules that
//! an attacker does not.

use std::cell::OnceCell;

use ed25519_dalek::{Signer, SigningKey};
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use mcpassay_model::internal::Party;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use x25519_dalek::{PublicKey, StaticSecret};

use super::Fallible;
use super::issuers::server_seed;
use super::plain::{START, unique};
use crate::attest::json::canonical;
use crate::attest::{Bytes, Credentials, Name, Profile};

const HELLO: &str = "mcpassay.attest/hello";
const ENVELOPE: &str = "mcpassay.attest/envelope";
const SHARE_SECRET: [u8; 32] = [9; 32];

thread_local! {
    static SHARE: Bytes<32> = Bytes(PublicKey::from(&StaticSecret::from(SHARE_SECRET)).to_bytes());
    static KEYS: [SigningKey; 2] = [Party::A, Party::B].map(|server| SigningKey::from_bytes(&server_seed(server)));
}

fn carrier(message: &mut Value) -> &mut Value {
    match ["params", "result"].into_iter().find(|body| message.get(body).is_some()) {
        Some(body) => &mut message[body]["_meta"],
        None => &mut message["error"]["data"],
    }
}

/// Where the envelope is, or goes.
pub fn envelope(profile: Profile, message: &mut Value) -> &mut Value {
    if profile == Profile::Paper { &mut message["mcpsec"] } else { &mut carrier(message)[ENVELOPE] }
}

/// `message` in a well-formed envelope: that of `donor`, or one for a channel that nobody has.
pub fn forge(profile: Profile, mut message: Value, donor: Option<&Value>) -> Value {
    let (channel, hmac) = (Bytes([0; 16]), Bytes([0; 32]));
    let mut forged = match (donor, profile) {
        (Some(donor), _) => envelope(profile, &mut donor.clone()).take(),
        (None, Profile::Paper) => {
            json!({"server_id": "a.example", "timestamp": START, "nonce": hmac, "channel": channel, "hmac": hmac})
        }
        (None, _) => json!({"channel": channel, "seq": 1, "hmac": hmac}),
    };
    if let (Profile::Hardened, Some(members)) = (profile, forged.as_object_mut()) {
        let request = members.remove("request").unwrap_or(1.into());
        members.extend(message.get("result").map(|_| ("request".to_owned(), request)));
    }
    *envelope(profile, &mut message) = forged;
    message
}

/// A server's end of one channel, which seals whatever it is given.
pub struct Impostor {
    profile: Profile,
    server_id: Name,
    exchange: Vec<u8>,
    host_share: Bytes<32>,
    /// Worked out late, as most of its answers are refused.
    keys: OnceCell<[u8; 80]>,
    sent: u64,
}

impl Impostor {
    /// Signs `response` to `hello` with the key of `signer`.
    pub fn answer(
        profile: Profile,
        hello: &Value,
        mut response: Value,
        credentials: &Credentials,
        signer: Party,
    ) -> Fallible<(Value, Self)> {
        let mut own = serde_json::to_value(credentials)?;
        own["profile"] = hello["params"]["_meta"][HELLO]["profile"].clone();
        own["share"] = SHARE.with(|share| *share).into();
        carrier(&mut response)[HELLO] = own;
        let digest = Sha256::digest(canonical(hello)).to_vec();
        let exchange = [label(profile, "server-hello"), digest, canonical(&response)].concat();
        let signature = KEYS.with(|keys| keys[usize::from(signer == Party::B)].sign(&exchange));
        carrier(&mut response)[HELLO]["signature"] = Bytes(signature.to_bytes()).into();
        let host_share = hello["params"]["_meta"][HELLO]["share"].as_str().ok_or("the hello has no share")?.parse()?;
        let server_id = credentials.capability_cert.server_id.clone();
        Ok((response, Self { profile, server_id, exchange, host_share, keys: OnceCell::new(), sent: 0 }))
    }

    /// A response names the request that it is `answering`, or else the host's first.
    pub fn seal(&mut self, mut message: Value, answering: Option<Value>, now: u64) -> Value {
        self.sent += 1;
        let keys = self.keys.get_or_init(|| {
            let shared = StaticSecret::from(SHARE_SECRET).diffie_hellman(&PublicKey::from(self.host_share.0));
            let (hkdf, mut keys) =
                (Hkdf::<Sha256>::new(Some(&Sha256::digest(&self.exchange)), shared.as_bytes()), [0; 80]);
            hkdf.expand(&label(self.profile, "keys"), &mut keys).expect("HKDF gives up to 8,160 bytes");
            keys
        });
        let channel = Bytes::<16>(std::array::from_fn(|index| keys[64 + index]));
        *envelope(self.profile, &mut message) = match self.profile {
            Profile::Paper => {
                json!({"server_id": self.server_id, "timestamp": now, "nonce": Bytes(unique()), "channel": channel})
            }
            _ if message.get("result").is_some() => {
                let request = answering.map_or(1.into(), |mut sent| envelope(self.profile, &mut sent)["seq"].take());
                json!({"channel": channel, "seq": self.sent, "request": request})
            }
            _ => json!({"channel": channel, "seq": self.sent}),
        };
        let mac = Hmac::<Sha256>::new_from_slice(&keys[32..64]).expect("HMAC takes a key of any length");
        let hmac = Bytes::<32>(mac.chain_update(canonical(&message)).finalize().into_bytes().into());
        envelope(self.profile, &mut message)["hmac"] = hmac.into();
        message
    }
}

fn label(profile: Profile, purpose: &str) -> Vec<u8> {
    format!("attestmcp/1 {profile} {purpose}\n").into_bytes()
}
