//! From a server's credentials to a root: AT-201 to AT-207.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Certificate, CrossCertificate, Name, Profile, Reason, RevocationList, Root, Signed};

const MAX_STAPLED: usize = 8;
const MAX_CROSS_CERTIFICATES: usize = 3;
const CLOCK_SKEW: u64 = 30;

/// What a server shows in its hello.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Credentials {
    /// Its certificate.
    pub capability_cert: Signed<Certificate>,
    /// Cross certificates that may lead to a client's root.
    pub chain: Vec<Signed<CrossCertificate>>,
    /// A current revocation list of each issuer.
    pub revocations: Vec<Signed<RevocationList>>,
}

/// Credentials that a client has found valid.
#[derive(Clone, Debug)]
pub struct Validated {
    profile: Profile,
    certificate: Certificate,
    path: Vec<PathEntry>,
    lapses_at: u64,
    revoked: bool,
}

/// One certificate on a path, and who must have signed it.
#[derive(Clone, Debug)]
struct PathEntry {
    issuer: Root,
    fingerprint: Bytes<32>,
    issued_at: u64,
    expires_at: u64,
}

impl PathEntry {
    fn is_issuer_of(&self, list: &Signed<RevocationList>, profile: Profile) -> bool {
        list.issued_by == self.issuer.ca && list.verifies(profile, &self.issuer.public_key)
    }
}

impl Credentials {
    /// Credentials that staple `revocations`. `chain` is empty if clients trust the certificate's CA itself.
    pub fn new(
        capability_cert: Signed<Certificate>,
        chain: Vec<Signed<CrossCertificate>>,
        revocations: Vec<Signed<RevocationList>>,
    ) -> Self {
        Self { capability_cert, chain, revocations }
    }

    /// Whether they have the members of `profile`, and at most 8 cross certificates and 8 lists (AT-201).
    pub fn is_well_formed(&self, profile: Profile) -> bool {
        self.capability_cert.fits(profile) && self.chain.len() <= MAX_STAPLED && self.revocations.len() <= MAX_STAPLED
    }

    /// Validates them at the time `now`. `known` are revocation lists that the client obtained in another way.
    pub fn validate(
        &self,
        profile: Profile,
        roots: &[Root],
        known: &[Signed<RevocationList>],
        now: u64,
    ) -> Result<Validated, Reason> {
        Reason::MalformedCredentials.unless(self.is_well_formed(profile))?;
        let path = self.verified_path(profile, roots)?;
        let is_early = |issued_at| issued_at > now.saturating_add(CLOCK_SKEW);
        for entry in &path {
            Reason::NotYetValid.unless(!is_early(entry.issued_at))?;
            Reason::CertificateExpired.unless(now < entry.expires_at)?;
        }
        let certificate = Certificate::clone(&self.capability_cert);
        let covered = path.iter().all(|entry| certificate.server_id.is_within(&entry.issuer.namespace));
        Reason::OutsideNamespace.unless(covered || profile == Profile::Paper)?;

        let mut validated = Validated { profile, certificate, path, lapses_at: u64::MAX, revoked: false };
        self.revocations.iter().chain(known).for_each(|list| validated.learn(list));
        Reason::Revoked.unless(!validated.revoked)?;
        for entry in &validated.path {
            let lists: Vec<_> = self.revocations.iter().filter(|list| entry.is_issuer_of(list, profile)).collect();
            Reason::RevocationsMissing.unless(!lists.is_empty())?;
            let fresh_until = lists.iter().filter(|list| !is_early(list.issued_at)).map(|list| list.expires_at).max();
            let fresh_until = fresh_until.filter(|&until| now < until).ok_or(Reason::RevocationsStale)?;
            validated.lapses_at = validated.lapses_at.min(entry.expires_at).min(fresh_until);
        }
        Ok(validated)
    }

    /// AT-202 and AT-203.
    fn verified_path(&self, profile: Profile, roots: &[Root]) -> Result<Vec<PathEntry>, Reason> {
        let root_named = |name: &Name| roots.iter().find(|root| root.ca == *name);
        let leaf = &self.capability_cert;
        let mut unused: Vec<_> = self.chain.iter().collect();
        let mut crosses = Vec::new();
        let mut wanted = &leaf.issued_by;
        let root = loop {
            if let Some(root) = root_named(wanted) {
                break root;
            }
            Reason::UnknownIssuer.unless(crosses.len() < MAX_CROSS_CERTIFICATES)?;
            let index = unused
                .iter()
                .position(|cross| cross.ca == *wanted && root_named(&cross.issued_by).is_some())
                .or_else(|| unused.iter().position(|cross| cross.ca == *wanted))
                .ok_or(Reason::UnknownIssuer)?;
            let cross = unused.remove(index);
            wanted = &cross.issued_by;
            crosses.push(cross);
        };

        let mut issuer = root.clone();
        let mut path = Vec::new();
        for cross in crosses.into_iter().rev() {
            Reason::BadCertificateSignature.unless(cross.verifies(profile, &issuer.public_key))?;
            let fingerprint = cross.fingerprint(profile);
            path.push(PathEntry { issuer, fingerprint, issued_at: cross.issued_at, expires_at: cross.expires_at });
            issuer = Root { ca: cross.ca.clone(), public_key: cross.public_key, namespace: cross.namespace.clone() };
        }
        Reason::BadCertificateSignature.unless(leaf.verifies(profile, &issuer.public_key))?;
        let fingerprint = leaf.fingerprint(profile);
        path.push(PathEntry { issuer, fingerprint, issued_at: leaf.issued_at, expires_at: leaf.expires_at });
        path.reverse();
        Ok(path)
    }
}

impl Validated {
    /// The server's certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The issuers on the path, from that of the certificate to the root.
    pub fn issuers(&self) -> impl Iterator<Item = &Root> {
        self.path.iter().map(|entry| &entry.issuer)
    }

    /// The first second at which they are no longer valid. A client should have a new channel by then.
    pub fn lapses_at(&self) -> u64 {
        self.lapses_at
    }

    /// Whether they are still valid (AT-412). This is all that a message costs once a channel is open.
    pub fn check(&self, now: u64) -> Result<(), Reason> {
        Reason::Revoked.unless(!self.revoked)?;
        Reason::ChannelExpired.unless(now < self.lapses_at)
    }

    pub(crate) fn issuer_key(&self) -> Bytes<32> {
        self.path[0].issuer.public_key
    }

    pub(crate) fn learn(&mut self, list: &Signed<RevocationList>) {
        let revokes =
            |entry: &PathEntry| list.revoked.contains(&entry.fingerprint) && entry.is_issuer_of(list, self.profile);
        self.revoked |= self.path.iter().any(revokes);
    }
}
