//! `attest staple`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::Lock;
use mcpassay_harness::issuing;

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
pub fn update(path: &Path, documents: Vec<Document>) -> Result<()> {
    // Locking would make the folder of a mistyped path.
    files::read_credentials(path)?;
    let lock = Lock::acquire(path)?;
    let (profile, mut credentials) = files::read_credentials(path)?;
    issuing::staple(&mut credentials, profile, documents)
        .with_context(|| format!("cannot staple to {}", path.display()))?;
    lock.replace(&Document::Credentials(profile, Box::new(credentials)))?;
    say(format!("Stapled to {}.", path.display()));
    Ok(())
}
