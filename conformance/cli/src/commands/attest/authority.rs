//! A CA's folder, and the commands that make keys and vouch for them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use mcpassay_attest::files::{self, Document};
use mcpassay_attest::internal::Lock;
use mcpassay_attest::{Authority, Bytes, Moment, Name, Profile, RevocationList, SecretKey, Signed};

use super::{DAY, HOUR, say};

pub const KEY_FILE: &str = "key.json";
const ROOTS_FILE: &str = "roots.json";
const LIST_FILE: &str = "revocations.json";
/// The longest that AT-209 advises.
pub const LIST_HOURS: u64 = 24;

/// An open CA. It holds the lock on its list, so that two commands at once cannot lose a revocation.
pub struct Ca {
    pub authority: Authority,
    pub revoked: Vec<Bytes<32>>,
    pub list_path: PathBuf,
    lock: Lock,
}

impl Ca {
    pub fn open(folder: &Path) -> Result<Self> {
        let key = files::read_key(&folder.join(KEY_FILE))?;
        let roots_path = folder.join(ROOTS_FILE);
        let root = files::read_roots(&roots_path)?.into_iter().find(|root| root.public_key == key.public_key());
        let root = root.with_context(|| format!("no root in {} has the key of this CA", roots_path.display()))?;
        let list_path = folder.join(LIST_FILE);
        let lock = Lock::acquire(&list_path)?;
        let (profile, list) = files::read_revocations(&list_path)?;
        ensure!(list.verifies(profile, &root.public_key), "{} is not as this CA signed it", list_path.display());
        let authority = Authority::new(profile, root.ca, root.namespace.parse().ok(), key);
        Ok(Self { authority, revoked: list.revoked.clone(), list_path, lock })
    }

    /// Signs and stores a list that lasts `hours` from now.
    pub fn publish(&self, hours: u64) -> Result<Signed<RevocationList>> {
        let now = Moment::system().now();
        let list = self.authority.revocations(self.revoked.clone(), now..now + hours * HOUR)?;
        self.lock.replace(&Document::Revocations(self.authority.profile(), list.clone()))?;
        Ok(list)
    }
}

#[derive(Args)]
pub struct NewCa {
    /// The CA's name, such as ca.example.com
    name: Name,
    /// The folder for its key, its root and its revocation list
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Limit it to this name and the names below it, such as example.com
    #[arg(long)]
    namespace: Option<Name>,
    /// paper or hardened
    #[arg(long, default_value = "hardened")]
    profile: Profile,
}

impl NewCa {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.namespace.is_none() || self.profile == Profile::Hardened,
            "clients of the paper profile ignore namespaces: leave out --namespace"
        );
        let [key_path, roots_path, list_path] = [KEY_FILE, ROOTS_FILE, LIST_FILE].map(|name| self.out.join(name));
        if let Some(taken) = [&key_path, &roots_path, &list_path].into_iter().find(|path| path.exists()) {
            bail!("{} already exists: choose another folder", taken.display());
        }
        let key = SecretKey::generate(Moment::system());
        files::write(&key_path, &Document::Key(key.clone()))?;
        let authority = Authority::new(self.profile, self.name, self.namespace, key);
        files::write(&roots_path, &Document::Roots(vec![authority.root().clone()]))?;
        let ca = Ca { authority, revoked: Vec::new(), lock: Lock::acquire(&list_path)?, list_path };
        ca.publish(LIST_HOURS)?;
        say(format!("Made the CA {} for the {} profile.", ca.authority.root().ca, self.profile));
        say(format!("Give {} to clients, and keep {} secret.", roots_path.display(), key_path.display()));
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct NewKey {
    /// The new file; the public key is printed
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl NewKey {
    pub fn run(self) -> Result<ExitCode> {
        let key = SecretKey::generate(Moment::system());
        files::write(&self.out, &Document::Key(key.clone()))?;
        say(key.public_key().to_string());
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct CrossSign {
    /// The roots.json of the CA to vouch for
    roots: PathBuf,
    /// The folder of the CA that vouches
    #[arg(long, value_name = "DIR")]
    ca: PathBuf,
    /// The file for the cross certificate
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Vouch only for this name and the names below it [default: the other CA's own namespace]
    #[arg(long)]
    namespace: Option<Name>,
    /// How long it is valid
    #[arg(long, default_value_t = 365, value_parser = value_parser!(u64).range(1..=36_500))]
    days: u64,
}

impl CrossSign {
    pub fn run(self) -> Result<ExitCode> {
        let Ok([mut other]) = <[_; 1]>::try_from(files::read_roots(&self.roots)?) else {
            bail!("{} must hold exactly one root", self.roots.display());
        };
        let Ca { authority, .. } = Ca::open(&self.ca)?;
        if let Some(namespace) = self.namespace {
            ensure!(
                authority.profile() == Profile::Hardened,
                "clients of the paper profile ignore namespaces: leave out --namespace"
            );
            other.namespace = namespace.to_string();
        }
        if self.out.exists() && !matches!(files::read(&self.out), Ok(Document::CrossCertificate(..))) {
            bail!("{} exists and is not a cross certificate: choose another file", self.out.display());
        }
        let now = Moment::system().now();
        let cross = authority.cross_sign(&other, now..now + self.days * DAY)?;
        let fingerprint = cross.fingerprint(authority.profile());
        files::write(&self.out, &Document::CrossCertificate(authority.profile(), cross))?;
        say(format!("{} vouches for {} in {}.", authority.root().ca, other.ca, self.out.display()));
        say(format!("Its fingerprint is {fingerprint}"));
        Ok(ExitCode::SUCCESS)
    }
}
