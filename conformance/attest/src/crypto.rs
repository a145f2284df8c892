//! The only place that calls the cryptographic crates.

use std::fmt;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use x25519_dalek::{PublicKey, SharedSecret, StaticSecret};
use zeroize::Zeroizing;

use crate::{Bytes, Moment, Reason};

/// An Ed25519 key. It is wiped when dropped, and only its public half is ever printed.
#[derive(Clone)]
pub struct SecretKey(Box<SigningKey>);

impl SecretKey {
    /// The key with this 32-byte seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Box::new(SigningKey::from_bytes(seed)))
    }

    /// A new key.
    pub fn generate(moment: Moment) -> Self {
        Self::from_seed(&moment.random)
    }

    /// The public half.
    pub fn public_key(&self) -> Bytes<32> {
        Bytes(self.0.verifying_key().to_bytes())
    }

    /// The secret itself, for a key store of your own.
    pub fn seed(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Bytes<64> {
        Bytes(self.0.sign(message).to_bytes())
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("public_key", &self.public_key()).finish_non_exhaustive()
    }
}

/// AT-103. The crate also takes encodings that RFC 8032 does not, and those do not come out as they went in.
pub(crate) fn decode_key(key: &Bytes<32>) -> Option<VerifyingKey> {
    VerifyingKey::from_bytes(&key.0).ok().filter(|point| point.to_edwards().compress().0 == key.0 && !point.is_weak())
}

/// AT-103.
pub(crate) fn verifies(key: &Bytes<32>, message: &[u8], signature: &Bytes<64>) -> bool {
    decode_key(key).is_some_and(|key| key.verify_strict(message, &Signature::from_bytes(&signature.0)).is_ok())
}

pub(crate) fn sha256(bytes: &[u8]) -> Bytes<32> {
    Bytes(Sha256::digest(bytes).into())
}

/// An HMAC-SHA256 key, with its padding already hashed. Boxed, so that moving it leaves no copy behind.
pub(crate) struct MacKey(Box<Hmac<Sha256>>);

impl MacKey {
    pub fn new(key: &[u8]) -> Self {
        Self(Box::new(Hmac::new_from_slice(key).expect("HMAC takes a key of any length")))
    }

    pub fn mac(&self, message: &[u8]) -> Bytes<32> {
        Bytes((*self.0).clone().chain_update(message).finalize().into_bytes().into())
    }

    /// Compares in constant time (AT-104).
    pub fn verifies(&self, message: &[u8], mac: &Bytes<32>) -> bool {
        (*self.0).clone().chain_update(message).verify_slice(&mac.0).is_ok()
    }
}

/// HKDF-SHA256, or nothing if `length` is beyond it.
pub(crate) fn hkdf(salt: &[u8], secret: &[u8], info: &[u8], length: u16) -> Option<Zeroizing<Vec<u8>>> {
    let mut output = Zeroizing::new(vec![0; length.into()]);
    Hkdf::<Sha256>::new(Some(salt), secret).expand(info, &mut output).ok()?;
    Some(output)
}

/// The secret behind one X25519 share.
pub(crate) struct ShareSecret(Box<StaticSecret>);

impl ShareSecret {
    pub fn new(random: &[u8; 32]) -> Self {
        Self(Box::new(StaticSecret::from(*random)))
    }

    pub fn share(&self) -> Bytes<32> {
        Bytes(PublicKey::from(&*self.0).to_bytes())
    }

    pub fn agree(&self, share: &Bytes<32>) -> Result<SharedSecret, Reason> {
        let shared = self.0.diffie_hellman(&PublicKey::from(share.0));
        Reason::WeakShare.unless(shared.was_contributory())?;
        Ok(shared)
    }
}

/// Every X25519 secret is a multiple of the cofactor, so any one of them shows whether a share is weak.
pub(crate) fn check_share(share: &Bytes<32>) -> Result<(), Reason> {
    ShareSecret::new(&[1; 32]).agree(share).map(drop)
}
