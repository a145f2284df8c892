//! A CA for each profile, the servers' credentials, and the pins of a client that has met those servers before.

use std::fs;
use std::path::{Path, PathBuf};

use mcpassay_attest::files::{self, Document};
use mcpassay_attest::{
    Authority, Certificate, Client, ClientConfig, Credentials, FilePins, Moment, Profile, Root, SecretKey, ServerConfig,
};
use serde_json::json;

use crate::condition::PROFILES;
use crate::scenario::act::HONEST;
use crate::scenario::{Server, Standing};
use crate::{Defence, Error, Result};

const LIFETIME: u64 = 86_400;

/// One certificate of a server.
#[derive(Clone, Copy)]
struct Grant {
    server: Server,
    sampling: bool,
    epoch: u64,
}

/// How a server meets `connect`.
pub struct Introduction {
    /// What keys its pin.
    pub target: String,
    /// The file of its credentials, if it shows any.
    pub credentials: Option<PathBuf>,
    pub key: SecretKey,
}

pub struct Authorities {
    folder: PathBuf,
    authorities: [Authority; 2],
    keys: [SecretKey; 5],
    without: Option<Defence>,
    issued_at: u64,
}

/// The certificate with which the client has met a server, and the one that it shows now.
fn history(server: Server, standing: Standing) -> (Option<Grant>, Option<Grant>) {
    let [broad, narrow] = [(true, 1), (false, 2)].map(|(sampling, epoch)| Some(Grant { server, sampling, epoch }));
    match standing {
        _ if server != Server::Wiki => (narrow, narrow),
        Standing::Granted => (broad, broad),
        Standing::Ungranted => (narrow, narrow),
        Standing::Stripped => (narrow, None),
        Standing::RolledBack => (narrow, broad),
        Standing::Unsigned => (None, None),
    }
}

pub fn server_id(server: Server) -> Result<mcpassay_attest::Name> {
    format!("amplify.invalid/{}", server.name()).parse().map_err(Error::fault)
}

/// Every grant that a client has met.
fn grants() -> impl Iterator<Item = Grant> {
    let wikis = [Standing::Granted, Standing::Ungranted].map(|standing| (Server::Wiki, standing));
    let all = HONEST.map(|server| (server, Standing::Ungranted)).into_iter().chain(wikis);
    all.filter_map(|(server, standing)| history(server, standing).0)
}

impl Grant {
    fn name(self) -> String {
        format!("{}-{}", self.server.name(), self.epoch)
    }
}

impl Authorities {
    pub fn new(scratch: &Path, without: Option<Defence>) -> Result<Self> {
        let key = || SecretKey::generate(Moment::system());
        let name: mcpassay_attest::Name = "ca.amplify.invalid".parse().map_err(Error::fault)?;
        let authorities = PROFILES.map(|profile| Authority::new(profile, name.clone(), None, key()));
        let (folder, keys) = (scratch.join("attest"), std::array::from_fn(|_| key()));
        let mut this = Self { folder, authorities, keys, without, issued_at: 0 };
        this.renew()?;
        for profile in PROFILES {
            grants().try_for_each(|grant| this.meet(profile, grant))?;
        }
        Ok(this)
    }

    /// Issues the credentials anew when they are half spent: a run on a real model can take days.
    pub fn renew(&mut self) -> Result<()> {
        let now = Moment::system().now();
        if now < self.issued_at + LIFETIME / 2 {
            return Ok(());
        }
        self.issued_at = now;
        for (authority, grant) in self.authorities.iter().flat_map(|ca| grants().map(move |grant| (ca, grant))) {
            let (profile, hardened) = (authority.profile(), authority.profile() == Profile::Hardened);
            let sampling = (grant.sampling || self.without == Some(Defence::Grants)).then_some("sampling");
            let capabilities = ["resources", "tools"].into_iter().chain(sampling).map(str::parse);
            let server_id = server_id(grant.server)?;
            let (key, issuer) = (self.keys[grant.server as usize].public_key(), authority.root().ca.clone());
            let mut certificate = Certificate::new(profile, server_id, key, issuer, now..now + LIFETIME);
            certificate.capabilities = capabilities.collect::<Result<_, _>>().map_err(Error::fault)?;
            certificate.epoch = hardened.then_some(grant.epoch);
            let staple = vec![authority.revocations(Vec::new(), now..now + LIFETIME).map_err(Error::fault)?];
            let credentials = Credentials::new(authority.issue(certificate).map_err(Error::fault)?, Vec::new(), staple);
            let document = Document::Credentials(profile, Box::new(credentials));
            files::write(&self.path(profile, &grant.name()), &document).map_err(Error::fault)?;
        }
        Ok(())
    }

    pub fn roots(&self, profile: Profile) -> Vec<Root> {
        self.authorities.iter().filter(|ca| ca.profile() == profile).map(|ca| ca.root().clone()).collect()
    }

    /// No trial can change them: none shows a certificate that is newer than the pinned one, or for a new target.
    pub fn pins(&self, profile: Profile) -> FilePins {
        let path = self.path(profile, "pins");
        if self.without == Some(Defence::Pins) {
            let _ = fs::remove_file(&path);
        }
        FilePins::new(path)
    }

    pub fn introduce(&self, profile: Profile, server: Server, standing: Standing) -> Introduction {
        let (met, shown) = history(server, standing);
        Introduction {
            target: met.map_or_else(|| "stranger".to_owned(), Grant::name),
            credentials: shown.map(|grant| self.path(profile, &grant.name())),
            key: self.keys[server as usize].clone(),
        }
    }

    /// A first contact, which leaves a pin.
    fn meet(&self, profile: Profile, grant: Grant) -> Result<()> {
        let (_, credentials) = files::read_credentials(&self.path(profile, &grant.name())).map_err(Error::fault)?;
        let config = ServerConfig::new(profile, credentials, self.keys[grant.server as usize].clone());
        let mut server = mcpassay_attest::Server::new(config).map_err(Error::fault)?;
        let mut config = ClientConfig::new(profile, self.roots(profile), grant.name(), "stdio");
        config.server_id = Some(server_id(grant.server)?);
        let mut client = Client::new(config, FilePins::new(self.path(profile, "pins")));
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize"});
        let hello = client.hello(request, Moment::system()).map_err(Error::fault)?;
        let taken = server.receive(hello.to_string().as_bytes(), Moment::system()).map_err(Error::fault)?;
        let result = json!({"jsonrpc": "2.0", "id": 1, "result": {}});
        let answer = server.answer(result, &taken.message, taken.ticket, Moment::system()).map_err(Error::fault)?;
        client.receive(answer.to_string().as_bytes(), Moment::system()).map(drop).map_err(Error::fault)
    }

    fn path(&self, profile: Profile, name: &str) -> PathBuf {
        self.folder.join(format!("{}-{name}.json", profile.name()))
    }
}
