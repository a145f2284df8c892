//! `attest issue`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::Lock;
use mcpassay_attest::{Bytes, Certificate, Credentials, Moment, Name, SecretKey};
use mcpassay_harness::issuing::{self, Limits, ToolDigests};

use super::authority::{Ca, KEY_FILE, LIST_HOURS};
use super::{DAY, endpoint, inspect, say};

const CREDENTIALS_FILE: &str = "credentials.json";

#[derive(Args)]
pub struct Issue {
    /// The server's name, such as example.com/files
    server_id: Name,
    /// The folder of the CA
    #[arg(long, value_name = "DIR")]
    ca: PathBuf,
    /// What the server may serve and ask for, separated by commas
    #[arg(
        long,
        required = true,
        value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Certificate::CAPABILITIES.iter().copied()).try_map(|name| name.parse::<Name>())
    )]
    capabilities: Vec<Name>,
    /// The folder for credentials.json and key.json; a key that is already there is kept
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Certify this key, which the server's owner holds, and write no key.json
    #[arg(long, value_name = "BASE64")]
    public_key: Option<Bytes<32>>,
    /// How long it is valid
    #[arg(long, default_value_t = 90, value_parser = value_parser!(u64).range(1..=36_500))]
    days: u64,
    /// Hardened: stdio, or a URL at which clients reach the server; repeat for several [default: those of the
    /// certificate replaced, or stdio]
    #[arg(long = "endpoint", value_name = "ENDPOINT", value_parser = endpoint)]
    endpoints: Vec<String>,
    /// Hardened: raise it so that pinned clients refuse older certificates [default: that of the one replaced, one
    /// more if a capability or a tool is taken away, or 1]
    #[arg(long)]
    epoch: Option<u64>,
    /// Hardened: allow only the tools in this saved tools/list result, exactly as they are [default: those of the
    /// certificate replaced, or any]
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// Hardened: allow any tool, though the certificate replaced has a list
    #[arg(long, conflicts_with = "tools")]
    any_tools: bool,
}

impl Issue {
    pub fn run(self) -> Result<ExitCode> {
        let ca = Ca::open(&self.ca)?;
        let (profile, root) = (ca.authority.profile(), ca.authority.root());
        let (path, key_path) = (self.out.join(CREDENTIALS_FILE), self.out.join(KEY_FILE));
        let replaced = path.exists().then(|| files::read_credentials(&path)).transpose()?.map(|(_, old)| old);
        if let Some(other) = replaced.as_ref().map(|old| &old.capability_cert.server_id) {
            ensure!(*other == self.server_id, "{} belongs to {other}: choose another folder", path.display());
        }
        let (public_key, new_key) = match self.public_key {
            Some(public_key) => (public_key, None),
            None if key_path.exists() => (files::read_key(&key_path)?.public_key(), None),
            None => {
                let key = SecretKey::generate(Moment::system());
                (key.public_key(), Some(key))
            }
        };
        ensure!(public_key != root.public_key, "a server must not have its CA's key: choose another folder");

        let now = Moment::system().now();
        let period = now..now + self.days * DAY;
        let mut certificate = Certificate::new(profile, self.server_id, public_key, root.ca.clone(), period);
        certificate.capabilities = self.capabilities;
        let tools = self.tools.as_deref().map(read_tools).transpose()?;
        let limits = Limits { endpoints: self.endpoints, tools, any_tools: self.any_tools, epoch: self.epoch };
        limits.apply(&mut certificate, profile, replaced.as_ref().map(|old| &*old.capability_cert));
        let certificate = ca.authority.issue(certificate)?;
        let fingerprint = certificate.fingerprint(profile);
        ensure!(!ca.revoked.contains(&fingerprint), "this very certificate has been revoked: raise --epoch");

        // What was stapled for the same CA still leads from it to other roots.
        let (chain, revocations) = replaced
            .filter(|old| old.capability_cert.verifies(profile, &root.public_key))
            .map(|old| (old.chain, old.revocations))
            .unwrap_or_default();
        let mut credentials = Credentials::new(certificate.clone(), chain, revocations);
        issuing::staple_list(&mut credentials, ca.publish(LIST_HOURS)?)?;
        if let Some(key) = &new_key {
            files::write(&key_path, &Document::Key(key.clone()))?;
        }
        Lock::acquire(&path)?.replace(&Document::Credentials(profile, Box::new(credentials)))?;

        say(format!("Issued {} to {}, for {} days.", path.display(), certificate.server_id, self.days));
        inspect::show_certificate(&certificate, profile);
        if self.public_key.is_none() {
            let state = if new_key.is_some() { "new" } else { "unchanged" };
            say(format!("Its key, {}, is {state}.", key_path.display()));
        }
        say(format!("Its revocation list lasts {LIST_HOURS} hours: run `mcpassay attest renew` before then."));
        Ok(ExitCode::SUCCESS)
    }
}

fn read_tools(path: &Path) -> Result<ToolDigests> {
    let digests = crate::files::read_text(path).and_then(|text| issuing::tool_digests(&text));
    digests.with_context(|| format!("cannot use {}", path.display()))
}
