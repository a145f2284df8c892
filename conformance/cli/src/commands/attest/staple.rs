//! `attest staple`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::Lock;
use mcpassay_attest::{Credentials, Profile, RevocationList, Signed};

use super::say;

#[derive(Args)]
pub struct Staple {
    /// The server's credentials.json
    credentials: PathBuf,
    /// Cross certificates and revocation lists; each replaces its predecessor
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Staple {
    pub fn run(self) -> Result<ExitCode> {
        let documents = self.files.iter().map(|path| files::read(path)).collect::<Result<_, _>>()?;
        update(&self.credentials, documents)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Staples all of `documents` to the credentials at `path`, or none.
pub fn update(path: &Path, mut documents: Vec<Document>) -> Result<()> {
    // Locking would make the folder of a mistyped path.
    files::read_credentials(path)?;
    let lock = Lock::acquire(path)?;
    let (profile, mut credentials) = files::read_credentials(path)?;
    // A list belongs only once the cross certificate of its CA is there.
    documents.sort_by_key(|document| matches!(document, Document::Revocations(..)));
    for document in documents {
        add(&mut credentials, profile, document).with_context(|| format!("cannot staple to {}", path.display()))?;
    }
    ensure!(credentials.is_well_formed(profile), "credentials hold at most 8 cross certificates and 8 lists");
    lock.replace(&Document::Credentials(profile, Box::new(credentials)))?;
    say(format!("Stapled to {}.", path.display()));
    Ok(())
}

fn add(credentials: &mut Credentials, profile: Profile, document: Document) -> Result<()> {
    match document {
        Document::Revocations(other, _) | Document::CrossCertificate(other, _) if other != profile => {
            bail!("they are of the {profile} profile, not {other}")
        }
        Document::Revocations(_, list) => add_list(credentials, list),
        Document::CrossCertificate(_, cross) => {
            credentials.chain.retain(|old| (&old.ca, &old.issued_by) != (&cross.ca, &cross.issued_by));
            credentials.chain.push(cross);
            Ok(())
        }
        other => bail!("a file of the kind \"{}\" is neither a cross certificate nor a list", other.kind()),
    }
}

pub fn add_list(credentials: &mut Credentials, list: Signed<RevocationList>) -> Result<()> {
    let ca = &list.issued_by;
    let is_issuer =
        credentials.capability_cert.issued_by == *ca || credentials.chain.iter().any(|cross| cross.issued_by == *ca);
    ensure!(is_issuer, "{ca} issued none of their certificates");
    let is_outdated = credentials.revocations.iter().any(|old| old.issued_by == *ca && old.issued_at > list.issued_at);
    ensure!(!is_outdated, "they already have a newer list of {ca}");
    credentials.revocations.retain(|old| old.issued_by != *ca);
    credentials.revocations.push(list);
    Ok(())
}
