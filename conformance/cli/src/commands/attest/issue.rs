//! `attest issue`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use mcpassay_attest::files::{self, Document, Lock};
use mcpassay_attest::{Bytes, Certificate, Credentials, Moment, Name, Profile, SecretKey, json, tool_digest};

use super::authority::{Ca, KEY_FILE, LIST_HOURS};
use super::{DAY, endpoint, say, staple};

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
        value_parser = PossibleValuesParser::new(Certificate::CAPABILITIES).try_map(|name| name.parse::<Name>())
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
    /// Hardened: stdio, or a URL at which clients reach the server; repeat for several [default: stdio]
    #[arg(long = "endpoint", value_name = "ENDPOINT", value_parser = endpoint)]
    endpoints: Vec<String>,
    /// Hardened: raise it so that pinned clients refuse older certificates [default: that of the one replaced, or 1]
    #[arg(long)]
    epoch: Option<u64>,
    /// Hardened: allow only the tools in this saved tools/list result, exactly as they are
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
}

impl Issue {
    pub fn run(self) -> Result<ExitCode> {
        let ca = Ca::open(&self.ca)?;
        let (profile, root) = (ca.authority.profile(), ca.authority.root());
        let hardened = profile == Profile::Hardened;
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
        let old_epoch = replaced.as_ref().and_then(|old| old.capability_cert.epoch);
        let endpoints = Some(self.endpoints).filter(|endpoints| !endpoints.is_empty());
        let certificate = ca.authority.issue(Certificate {
            server_id: self.server_id,
            capabilities: self.capabilities,
            issued_by: root.ca.clone(),
            issued_at: now,
            expires_at: now + self.days * DAY,
            public_key,
            epoch: self.epoch.or(hardened.then(|| old_epoch.unwrap_or(1))),
            endpoints: endpoints.or_else(|| hardened.then(|| vec!["stdio".to_owned()])),
            tools: self.tools.as_deref().map(read_tools).transpose()?,
        })?;
        let fingerprint = certificate.fingerprint(profile);
        ensure!(!ca.revoked.contains(&fingerprint), "this very certificate has been revoked: raise --epoch");

        // What was stapled for the same CA still leads from it to other roots.
        let (chain, revocations) = replaced
            .filter(|old| old.capability_cert.verifies(profile, &root.public_key))
            .map(|old| (old.chain, old.revocations))
            .unwrap_or_default();
        let server_id = certificate.server_id.clone();
        let mut credentials = Credentials { capability_cert: certificate, chain, revocations };
        staple::add_list(&mut credentials, ca.publish(LIST_HOURS)?)?;
        if let Some(key) = &new_key {
            files::write(&key_path, &Document::Key(key.clone()))?;
        }
        Lock::acquire(&path)?.replace(&Document::Credentials(profile, Box::new(credentials)))?;

        say(format!("Issued {} to {server_id}, for {} days.", path.display(), self.days));
        say(format!("Its fingerprint is {fingerprint}"));
        if self.public_key.is_none() {
            let state = if new_key.is_some() { "new" } else { "unchanged" };
            say(format!("Its key, {}, is {state}.", key_path.display()));
        }
        say(format!("Its revocation list lasts {LIST_HOURS} hours: run `mcpassay attest renew` before then."));
        Ok(ExitCode::SUCCESS)
    }
}

/// Takes a `tools/list` response, its result, or the bare array.
fn read_tools(path: &Path) -> Result<BTreeMap<String, Bytes<32>>> {
    let shown = path.display();
    let saved =
        json::parse(crate::files::read_text(path)?.as_bytes()).with_context(|| format!("{shown} is not valid JSON"))?;
    let result = saved.get("result").unwrap_or(&saved);
    let tools = result.get("tools").unwrap_or(result).as_array();
    ensure!(!result["nextCursor"].is_string(), "{shown} is one page of several: put all the tools in one array");
    let mut digests = BTreeMap::new();
    for tool in tools.with_context(|| format!("{shown} is not a tools/list result"))? {
        let name = tool["name"].as_str().with_context(|| format!("a tool in {shown} has no name"))?;
        ensure!(digests.insert(name.to_owned(), tool_digest(tool)).is_none(), "two tools in {shown} are named {name}");
    }
    Ok(digests)
}
