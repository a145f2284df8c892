//! `attest issue`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::Lock;
use mcpassay_attest::json::exact;
use mcpassay_attest::{Bytes, Certificate, Credentials, Moment, Name, Profile, SecretKey};
use mcpassay_tools::{Kind, Listing};

use super::authority::{Ca, KEY_FILE, LIST_HOURS};
use super::{DAY, endpoint, inspect, say, staple};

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
        // A routine reissue must not lift a limit.
        if let Some(old) = replaced.as_ref().map(|old| &old.capability_cert).filter(|_| profile == Profile::Hardened) {
            certificate.epoch = old.epoch.or(certificate.epoch);
            certificate.endpoints = old.endpoints.clone().or(certificate.endpoints);
            certificate.tools = old.tools.clone().filter(|_| !self.any_tools);
        }
        if !self.endpoints.is_empty() {
            certificate.endpoints = Some(self.endpoints);
        }
        if let Some(path) = &self.tools {
            certificate.tools = Some(read_tools(path).with_context(|| format!("cannot use {}", path.display()))?);
        }
        let is_narrowed = replaced.as_ref().is_some_and(|old| takes_away(&certificate, &old.capability_cert));
        certificate.epoch = self.epoch.or(certificate.epoch.map(|epoch| epoch + u64::from(is_narrowed)));
        let certificate = ca.authority.issue(certificate)?;
        let fingerprint = certificate.fingerprint(profile);
        ensure!(!ca.revoked.contains(&fingerprint), "this very certificate has been revoked: raise --epoch");

        // What was stapled for the same CA still leads from it to other roots.
        let (chain, revocations) = replaced
            .filter(|old| old.capability_cert.verifies(profile, &root.public_key))
            .map(|old| (old.chain, old.revocations))
            .unwrap_or_default();
        let mut credentials = Credentials::new(certificate.clone(), chain, revocations);
        staple::add_list(&mut credentials, ca.publish(LIST_HOURS)?)?;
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

/// Whether `old` allows a capability or a tool that `new` does not. In one epoch, clients would go on taking either.
fn takes_away(new: &Certificate, old: &Certificate) -> bool {
    let keeps = |tools: &BTreeMap<_, _>| {
        old.tools.as_ref().is_some_and(|old| old.iter().all(|(name, digest)| tools.get(name) == Some(digest)))
    };
    !(old.capabilities.iter().all(|name| new.grants(name.as_str())) && new.tools.as_ref().is_none_or(keeps))
}

fn read_tools(path: &Path) -> Result<BTreeMap<String, Bytes<32>>> {
    // Clients see the tools in the escaped form.
    let text = crate::files::read_text(path)?;
    let escaped = exact::read(text.as_bytes()).context("it is not valid JSON")?;
    let listing = Listing::parse(&escaped.to_string())?;
    let is_whole = listing.whole.contains(&Kind::Tool);
    ensure!(is_whole, "it has no \"tools\", or is one page of several: put all the tools in one array");
    let mut digests = BTreeMap::new();
    for tool in listing.tools() {
        let name = &tool.name;
        ensure!(digests.insert(name.clone(), tool.digest).is_none(), "two tools are named {name}");
    }
    Ok(digests)
}
