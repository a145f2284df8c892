//! What a CA signs.

use std::ops::Range;

use crate::{
    Bytes, Certificate, CrossCertificate, Invalid, MAX_INTEGER, Name, Profile, RevocationList, Root, SecretKey, Signed,
};

/// A certificate authority. It refuses to sign what no client would accept; who owns a name (AT-208) is for its
/// operator to establish.
#[derive(Clone, Debug)]
pub struct Authority {
    profile: Profile,
    root: Root,
    key: SecretKey,
}

impl Authority {
    /// A CA for the names within `namespace`, or for all names.
    pub fn new(profile: Profile, ca: Name, namespace: Option<Name>, key: SecretKey) -> Self {
        Self { profile, root: Root::new(ca, key.public_key(), namespace), key }
    }

    /// The profile that it signs for.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// What a client needs to trust it.
    pub fn root(&self) -> &Root {
        &self.root
    }

    /// Signs a server's certificate.
    pub fn issue(&self, certificate: Certificate) -> Result<Signed<Certificate>, Invalid> {
        let Root { ca, namespace, .. } = &self.root;
        check_period(&(certificate.issued_at..certificate.expires_at))?;
        if certificate.issued_by != *ca {
            return Err(Invalid::new(format_args!("this CA is {ca}, not {}", certificate.issued_by)));
        }
        if !certificate.fits(self.profile) {
            return Err(Invalid::new(match self.profile {
                Profile::Paper => "a certificate of the paper profile has no epoch, endpoints or tools",
                Profile::Hardened => "a certificate of the hardened profile needs an epoch and endpoints",
            }));
        }
        if certificate.epoch > Some(MAX_INTEGER) {
            return Err(Invalid::new("an epoch is at most 2^53 - 1"));
        }
        if self.profile == Profile::Hardened && !certificate.server_id.is_within(namespace) {
            let server_id = &certificate.server_id;
            return Err(Invalid::new(format_args!("{server_id} is outside {namespace}, the namespace of {ca}")));
        }
        Ok(Signed::new(certificate, self.profile, &self.key))
    }

    /// Vouches for `other`, within its namespace, during `period`.
    pub fn cross_sign(&self, other: &Root, period: Range<u64>) -> Result<Signed<CrossCertificate>, Invalid> {
        check_period(&period)?;
        if other.ca == self.root.ca {
            return Err(Invalid::new(format_args!("both CAs are named {}", other.ca)));
        }
        let cross = CrossCertificate::new(other.clone(), self.root.ca.clone(), period);
        Ok(Signed::new(cross, self.profile, &self.key))
    }

    /// Signs the list of all the fingerprints that it has withdrawn, to be current during `period`.
    pub fn revocations(&self, revoked: Vec<Bytes<32>>, period: Range<u64>) -> Result<Signed<RevocationList>, Invalid> {
        check_period(&period)?;
        let list = RevocationList::new(revoked, self.root.ca.clone(), period);
        Ok(Signed::new(list, self.profile, &self.key))
    }
}

fn check_period(period: &Range<u64>) -> Result<(), Invalid> {
    if period.is_empty() || period.end > MAX_INTEGER {
        return Err(Invalid::new("a period must end after it starts, and before the time 2^53"));
    }
    Ok(())
}
