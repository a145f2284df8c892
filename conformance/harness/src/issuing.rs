//! The rules of `mcpassay attest`: what a reissued certificate keeps, and what may be stapled or revoked.

use std::collections::BTreeMap;
use std::path::Path;

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::json::exact;
use mcpassay_attest::{Authority, Bytes, Certificate, Credentials, Profile, RevocationList, Signed};
use mcpassay_tools::{Kind, Listing};

use crate::Error;

/// The digest of each tool, by its name.
pub type ToolDigests = BTreeMap<String, Bytes<32>>;

/// The limits that the user asked for. What is left out stays as it was.
pub struct Limits {
    pub endpoints: Vec<String>,
    pub tools: Option<ToolDigests>,
    /// Whether an earlier limit on tools is lifted.
    pub any_tools: bool,
    pub epoch: Option<u64>,
}

impl Limits {
    /// Sets them on `certificate`, which takes the place of `replaced`.
    pub fn apply(self, certificate: &mut Certificate, profile: Profile, replaced: Option<&Certificate>) {
        // A routine reissue must not lift a limit.
        if let Some(old) = replaced.filter(|_| profile == Profile::Hardened) {
            certificate.epoch = old.epoch.or(certificate.epoch);
            certificate.endpoints = old.endpoints.clone().or(certificate.endpoints.take());
            certificate.tools = old.tools.clone().filter(|_| !self.any_tools);
        }
        if !self.endpoints.is_empty() {
            certificate.endpoints = Some(self.endpoints);
        }
        certificate.tools = self.tools.or(certificate.tools.take());
        let is_narrowed = replaced.is_some_and(|old| takes_away(certificate, old));
        certificate.epoch = self.epoch.or(certificate.epoch.map(|epoch| epoch + u64::from(is_narrowed)));
    }
}

/// Whether `old` allows a capability or a tool that `new` does not. In one epoch, clients would go on taking either.
fn takes_away(new: &Certificate, old: &Certificate) -> bool {
    let keeps = |tools: &BTreeMap<_, _>| {
        old.tools.as_ref().is_some_and(|old| old.iter().all(|(name, digest)| tools.get(name) == Some(digest)))
    };
    !(old.capabilities.iter().all(|name| new.grants(name.as_str())) && new.tools.as_ref().is_none_or(keeps))
}

/// The tools of a saved `tools/list` result.
pub fn tool_digests(text: &str) -> Result<ToolDigests, Error> {
    // Clients see the tools in the escaped form.
    let escaped = exact::read(text.as_bytes()).map_err(|cause| Error::new(format!("it is not valid JSON: {cause}")))?;
    let listing = Listing::parse(&escaped.to_string()).map_err(|cause| Error::new(cause.to_string()))?;
    if !listing.whole.contains(&Kind::Tool) {
        return refuse("it has no \"tools\", or is one page of several: put all the tools in one array");
    }
    let mut digests = BTreeMap::new();
    for tool in listing.tools() {
        if digests.insert(tool.name.clone(), tool.digest).is_some() {
            return refuse(format!("two tools are named {}", tool.name));
        }
    }
    Ok(digests)
}

/// Adds cross certificates and revocation lists to `credentials`, each in place of its issuer's earlier one.
pub fn staple(credentials: &mut Credentials, profile: Profile, mut documents: Vec<Document>) -> Result<(), Error> {
    // A list belongs only once the cross certificate of its CA is there.
    documents.sort_by_key(|document| matches!(document, Document::Revocations(..)));
    for document in documents {
        match document {
            Document::Revocations(other, _) | Document::CrossCertificate(other, _) if other != profile => {
                return refuse(format!("they are of the {profile} profile, not {other}"));
            }
            Document::Revocations(_, list) => staple_list(credentials, list)?,
            Document::CrossCertificate(_, cross) => {
                credentials.chain.retain(|old| (&old.ca, &old.issued_by) != (&cross.ca, &cross.issued_by));
                credentials.chain.push(cross);
            }
            other => {
                return refuse(format!(
                    "a file of the kind \"{}\" is neither a cross certificate nor a list",
                    other.kind()
                ));
            }
        }
    }
    if credentials.is_well_formed(profile) {
        Ok(())
    } else {
        refuse("credentials hold at most 8 cross certificates and 8 lists")
    }
}

pub fn staple_list(credentials: &mut Credentials, list: Signed<RevocationList>) -> Result<(), Error> {
    let ca = &list.issued_by;
    if credentials.capability_cert.issued_by != *ca && credentials.chain.iter().all(|cross| cross.issued_by != *ca) {
        return refuse(format!("{ca} issued none of their certificates"));
    } else if credentials.revocations.iter().any(|old| old.issued_by == *ca && old.issued_at > list.issued_at) {
        return refuse(format!("they already have a newer list of {ca}"));
    }
    credentials.revocations.retain(|old| old.issued_by != *ca);
    credentials.revocations.push(list);
    Ok(())
}

/// What `authority` must list to revoke `argument`: a fingerprint, or a file with a certificate that it issued.
pub fn fingerprint(argument: &str, authority: &Authority) -> Result<Bytes<32>, Error> {
    if let Ok(fingerprint) = argument.parse() {
        return Ok(fingerprint);
    }
    let (profile, root) = (authority.profile(), authority.root());
    let (is_ours, fingerprint) = match files::read(Path::new(argument))
        .map_err(|cause| Error::new(cause.to_string()))?
    {
        Document::Credentials(_, credentials) => {
            let certificate = credentials.capability_cert;
            (certificate.verifies(profile, &root.public_key), certificate.fingerprint(profile))
        }
        Document::CrossCertificate(_, cross) => (cross.verifies(profile, &root.public_key), cross.fingerprint(profile)),
        other => return refuse(format!("{argument} is of the kind \"{}\", which holds no certificate", other.kind())),
    };
    if !is_ours {
        return refuse(format!("{} did not issue {argument}, so clients would ignore its revocation", root.ca));
    }
    Ok(fingerprint)
}

fn refuse<T>(why: impl Into<String>) -> Result<T, Error> {
    Err(Error::new(why))
}
