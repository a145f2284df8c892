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
        let namespace = namespace.map(|name| name.to_string()).unwrap_or_default();
        Self { profile, root: Root { ca, public_key: key.public_key(), namespace }, key }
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
        let cross = CrossCertificate {
            ca: other.ca.clone(),
            public_key: other.public_key,
            namespace: other.namespace.clone(),
            issued_by: self.root.ca.clone(),
            issued_at: period.start,
            expires_at: period.end,
        };
        Ok(Signed::new(cross, self.profile, &self.key))
    }

    /// Signs the list of all the fingerprints that it has withdrawn, to be current during `period`.
    pub fn revocations(&self, revoked: Vec<Bytes<32>>, period: Range<u64>) -> Result<Signed<RevocationList>, Invalid> {
        check_period(&period)?;
        let issued_by = self.root.ca.clone();
        let list = RevocationList { issued_by, issued_at: period.start, expires_at: period.end, revoked };
        Ok(Signed::new(list, self.profile, &self.key))
    }
}

fn check_period(period: &Range<u64>) -> Result<(), Invalid> {
    if period.is_empty() || period.end > MAX_INTEGER {
        return Err(Invalid::new("a period must end after it starts, and before the time 2^53"));
    }
    Ok(())
}
