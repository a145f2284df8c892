//! `attest revoke` and `attest renew`: the two ways to a new revocation list.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, value_parser};
use mcpassay_attest::files::Document;
use mcpassay_harness::issuing::fingerprint;

use super::authority::{Ca, LIST_HOURS};
use super::{say, staple};

#[derive(Args)]
pub struct Revoke {
    /// A server's credentials.json, a cross certificate's file, or a fingerprint
    #[arg(required = true)]
    certificates: Vec<String>,
    /// The folder of the CA that issued them
    #[arg(long, value_name = "DIR")]
    ca: PathBuf,
}

impl Revoke {
    pub fn run(self) -> Result<ExitCode> {
        let mut ca = Ca::open(&self.ca)?;
        let named = self.certificates.iter().map(|certificate| fingerprint(certificate, &ca.authority));
        let fingerprints = named.collect::<Result<Vec<_>, _>>()?;
        ca.revoked.extend(&fingerprints);
        ca.revoked.sort_unstable();
        ca.revoked.dedup();
        ca.publish(LIST_HOURS)?;
        fingerprints.iter().for_each(|fingerprint| say(format!("Revoked {fingerprint}")));
        say(format!("Give {} to clients, or they learn of it only as older lists expire.", ca.list_path.display()));
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct Renew {
    /// Servers' credentials.json files to staple the new list to
    credentials: Vec<PathBuf>,
    /// The folder of the CA
    #[arg(long, value_name = "DIR")]
    ca: PathBuf,
    /// How long the list lasts, and so how long a stolen key may outlive its revocation
    #[arg(long, default_value_t = LIST_HOURS, value_parser = value_parser!(u64).range(1..=876_000))]
    hours: u64,
}

impl Renew {
    pub fn run(self) -> Result<ExitCode> {
        let ca = Ca::open(&self.ca)?;
        let list = ca.publish(self.hours)?;
        say(format!("Renewed {} for {} hours.", ca.list_path.display(), self.hours));
        for path in &self.credentials {
            staple::update(path, vec![Document::Revocations(ca.authority.profile(), list.clone())])?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
