//! The test CAs of one scenario, and the clock by which their credentials expire.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mcpassay_attest::{
    Bytes, Certificate, Credentials, CrossCertificate, Moment, Name, Profile, RevocationList, Root, SecretKey, Signed,
};
use serde_json::Value;

use crate::scenario::{Identity, Issuer, Revoked};

pub const STDIO: &str = "stdio";
/// The label of the key that is the neutral point. Unless it is refused, anyone can sign anything with it.
pub const WEAK_KEY: &str = "of small order";
pub const OTHER_TOOL: &str = "another_tool";
const OTHER_ENDPOINT: &str = "https://elsewhere.invalid/mcp";
const PARTNER_NAMESPACE: &str = "partner.example";
const HOUR: u64 = 3600;

/// A scenario's clock runs only as far as it must: up to the expiry of what is in use.
pub struct Clock {
    now: i64,
    /// Real seconds for each of the scenario's.
    pace: u64,
    /// When the first credentials that expire were issued, on both clocks.
    origin: Option<(i64, u64)>,
    /// The expiries still to come, on both clocks.
    expiries: Vec<(i64, u64)>,
}

fn real_now() -> u64 {
    Moment::system().now()
}

impl Clock {
    pub fn new(pace: u64) -> Self {
        Self { now: 0, pace, origin: None, expiries: Vec::new() }
    }

    /// Nothing that has been issued is in use any more.
    pub fn release(&mut self) {
        (self.origin, self.expiries) = (None, Vec::new());
    }

    fn expiry(&mut self, at: Option<i64>) -> u64 {
        match at {
            None => real_now() + 12 * HOUR,
            Some(at) if at <= self.now => real_now() - 60,
            Some(at) => {
                let (then, real_then) = *self.origin.get_or_insert((self.now, real_now() + 1));
                let real = real_then + at.abs_diff(then) * self.pace;
                self.expiries.push((at, real));
                real
            }
        }
    }

    pub async fn advance(&mut self, until: i64) {
        self.now = until;
        let due = self.expiries.extract_if(.., |(at, _)| *at <= until).map(|(_, real)| real).max();
        while due.is_some_and(|due| real_now() < due) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Whether something has really expired that the scenario still takes to be valid.
    pub fn is_overtaken(&self) -> bool {
        self.expiries.iter().any(|&(_, real)| real <= real_now())
    }
}

#[derive(Default)]
pub struct Issuers {
    /// By label, and new for each scenario, so that no test root is ever worth trusting again.
    keys: BTreeMap<String, SecretKey>,
    /// Every address at which the scenario's clients reach a server.
    pub endpoints: BTreeSet<String>,
}

/// The digest that a certificate of this epoch lists for [`OTHER_TOOL`].
pub fn other_digest(epoch: u64) -> Bytes<32> {
    mcpassay_attest::tool_digest(&epoch.into())
}

/// The neutral point as a key; or, followed by zero, the signature of every message under that key.
pub fn neutral<const N: usize>() -> Bytes<N> {
    Bytes(std::array::from_fn(|index| u8::from(index == 0)))
}

/// Another spelling of `signature`, which verifies wherever `S` is not checked against the order of the group.
pub fn unreduced(signature: &Value) -> Option<Value> {
    // The order is 2^252 and this (RFC 8032, section 5.1).
    const REST_OF_ORDER: u128 = 0x14de_f9de_a2f7_9cd6_5812_631a_5cf5_d3ed;
    let Bytes::<64>(mut bytes) = signature.as_str()?.parse().ok()?;
    let [_, _, low, high] = bytes.as_chunks_mut::<16>().0 else { return None };
    let (sum, carry) = u128::from_le_bytes(*low).overflowing_add(REST_OF_ORDER);
    *low = sum.to_le_bytes();
    *high = u128::from_le_bytes(*high).checked_add((1 << 124) + u128::from(carry))?.to_le_bytes();
    Some(Bytes(bytes).into())
}

fn name(text: &str) -> Result<Name, String> {
    text.parse().map_err(|cause| format!("{text:?} is no name: {cause}"))
}

fn ca_name(issuer: Issuer) -> &'static str {
    match issuer {
        Issuer::Root => "root.example",
        Issuer::Partner => "ca.partner.example",
        Issuer::Rogue => "rogue.example",
    }
}

impl Issuers {
    pub fn key(&mut self, label: &str) -> SecretKey {
        self.keys.entry(label.into()).or_insert_with(|| SecretKey::generate(Moment::system())).clone()
    }

    fn ca(&mut self, issuer: Issuer) -> (Name, SecretKey) {
        (name(ca_name(issuer)).expect("the test CAs have valid names"), self.key(&format!("CA {}", ca_name(issuer))))
    }

    pub fn roots(&mut self) -> Vec<Root> {
        let (ca, key) = self.ca(Issuer::Root);
        vec![Root::new(ca, key.public_key(), None)]
    }

    /// Signs whatever `identity` says, as no `Authority` would.
    pub fn issue(&mut self, profile: Profile, identity: &Identity, clock: &mut Clock) -> Result<Credentials, String> {
        let issued_at = real_now() - HOUR;
        let ((issued_by, issuer_key), (root, root_key)) = (self.ca(identity.issuer), self.ca(Issuer::Root));
        let start = if identity.not_yet_valid { real_now() + HOUR } else { issued_at };
        let period = start..clock.expiry(identity.expires);
        let key = if identity.key == WEAK_KEY { neutral() } else { self.key(&identity.key).public_key() };
        let mut certificate = Certificate::new(profile, name(&identity.server_id)?, key, issued_by.clone(), period);
        certificate.capabilities =
            identity.capabilities.iter().map(|capability| name(capability)).collect::<Result<_, _>>()?;
        if profile == Profile::Hardened {
            certificate.epoch = Some(identity.epoch);
            certificate.endpoints = Some(match identity.elsewhere {
                true => vec![OTHER_ENDPOINT.into()],
                false => self.endpoints.iter().cloned().collect(),
            });
            certificate.tools =
                identity.other_tools.then(|| [(OTHER_TOOL.into(), other_digest(identity.epoch))].into());
        }
        let signer = if identity.forged { self.key("forger") } else { issuer_key.clone() };
        let capability_cert = Signed::new(certificate, profile, &signer);
        let cross = (identity.issuer == Issuer::Partner).then(|| {
            let mut partner = Root::new(issued_by.clone(), issuer_key.public_key(), None);
            partner.namespace = PARTNER_NAMESPACE.into();
            let cross = CrossCertificate::new(partner, root.clone(), issued_at..clock.expiry(None));
            Signed::new(cross, profile, &root_key)
        });
        let mut revocations = Vec::new();
        if let Some(staple) = identity.staple {
            let expires_at = clock.expiry(staple.expires);
            let mut list = |issued_by, key: &SecretKey, subject, fingerprint| {
                let revoked = (staple.revokes == Some(subject)).then_some(fingerprint).into_iter().collect();
                revocations.push(Signed::new(
                    RevocationList::new(revoked, issued_by, issued_at..expires_at),
                    profile,
                    key,
                ));
            };
            list(issued_by, &issuer_key, Revoked::Certificate, capability_cert.fingerprint(profile));
            if let Some(cross) = &cross {
                list(root, &root_key, Revoked::CrossCertificate, cross.fingerprint(profile));
            }
        }
        Ok(Credentials::new(capability_cert, cross.into_iter().collect(), revocations))
    }
}
