//! `tools pin`: makes a lock, and decides what becomes of the one before it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use mcpassay_attest::{Bytes, SecretKey};
use mcpassay_reports::text::listed;
use mcpassay_reports::{Report, Verdict};
use mcpassay_tools::lock::{Lock, Pinned, Signed, Standing};
use mcpassay_tools::{Kind, rules};

use super::drift::LockFile;
use super::inspected::{InspectedServer, UNNAMED};
use super::results::Results;
use super::scan::{note_changes, scan, screen};
use crate::Error;
use crate::secrets::Secrets;

const MAX_LISTED: usize = 20;

/// What the user asked of `tools pin`.
pub struct Pinning<'a> {
    /// The path of the lock.
    pub file: &'a str,
    /// The definitions to let in though the screen flags them.
    pub approve: &'a [String],
    pub key: Option<&'a SecretKey>,
    /// Whether the servers at hand are only some of those that the lock is for.
    pub partial: bool,
    /// Whether a signature, or the pins of what looks like another server, may be lost.
    pub replace: bool,
}

/// A lock that is ready to be written.
pub struct NewLock {
    pub text: String,
    /// What became of all that the earlier one held, as sentences.
    pub changes: Vec<String>,
}

impl Pinning<'_> {
    /// Refuses a lock whose signature is broken, or would be lost unasked.
    pub fn check(&self, earlier: &Lock) -> Result<(), Error> {
        let file = self.file;
        if earlier.signed() == Signed::Broken {
            return Err(Error::new(format!("{file} was changed after it was signed: remove it to start afresh")));
        }
        match self.other_signer(earlier).filter(|_| !self.replace) {
            Some(signer) => Err(Error::new(format!(
                "{file} is signed with the key {signer}: give that --key, or --replace to drop its signature and approvals"
            ))),
            None => Ok(()),
        }
    }

    /// Pins `servers` in the `earlier` lock, which was `at_start` before they were read. Nothing is made if the screen fails.
    pub fn update(
        &self,
        servers: &[InspectedServer],
        at_start: Option<&Lock>,
        earlier: Option<&Lock>,
    ) -> (Report, Result<Option<NewLock>, Error>) {
        if let Some(Err(refusal)) =
            earlier.map(|lock| self.check(lock).and_then(|()| self.check_unnamed(lock, servers)))
        {
            return (scan(servers), Err(refusal));
        }
        // The approvals in a lock that someone else signed are not the user's.
        let (publisher, outgoing) = (earlier.and_then(|lock| self.other_signer(lock)), self.outgoing(at_start));
        let mut kept = earlier.map(|lock| lock.servers().clone()).unwrap_or_default();
        kept.retain(|name, _| !outgoing.contains(name));
        kept.values_mut().filter(|_| publisher.is_some()).for_each(|pinned| pinned.withdraw_approvals());
        let earlier = earlier.map(|lock| LockFile { lock, file: self.file, publisher, partial: self.partial });
        let (report, made) = pin(servers, self.approve, earlier.as_ref(), kept, self.key);
        let checked = made.map(|lock| {
            let (text, file) = (lock.to_text(), self.file);
            let unreadable =
                |why| Error::new(format!("did not write {file}, as mcpassay could not read it back: {why}"));
            Lock::parse(&text).map_err(unreadable)?;
            Ok(NewLock { text, changes: earlier.map(|it| changes(&it, &lock, servers)).unwrap_or_default() })
        });
        (report, checked.transpose())
    }

    fn other_signer(&self, lock: &Lock) -> Option<Bytes<32>> {
        match lock.signed() {
            Signed::By(signer) if self.key.is_none_or(|key| key.public_key() != signer) => Some(signer),
            _ => None,
        }
    }

    /// A whole set of servers takes the place of those that were pinned at the start, but not of any pinned since.
    fn outgoing<'l>(&self, at_start: Option<&'l Lock>) -> BTreeSet<&'l String> {
        let mut names = BTreeSet::from_iter(at_start.into_iter().flat_map(|lock| lock.servers().keys()));
        // A lock's only server stands for any, so one that was pinned by its command would linger in place of the new.
        let is_alone = names.len() == 1;
        names.retain(|name| !self.partial && (is_alone || *name != UNNAMED));
        names
    }

    /// Every command and URL is pinned under one name, so only its definitions tell a new version from another server.
    fn check_unnamed(&self, earlier: &Lock, servers: &[InspectedServer]) -> Result<(), Error> {
        let is_unnamed =
            |server: &&InspectedServer| server.name == UNNAMED && server.file.is_empty() && server.gap.is_none();
        let (Some(pinned), Some(server)) = (earlier.servers().get(UNNAMED), servers.iter().find(is_unnamed)) else {
            return Ok(());
        };
        let (lost, new) = (missing(pinned, server), added(pinned, server));
        let count = missing(pinned, &InspectedServer::default()).len();
        let (sign, names) = match count - lost.len() {
            _ if self.replace || count == 0 => return Ok(()),
            shared if shared <= lost.len() => ("with", lost),
            shared if shared < new.len() => ("without", new),
            _ => return Ok(()),
        };
        Err(Error::new(format!(
            "{} seems to pin another server, {sign} {}: give this one a --lock of its own, or add --replace",
            self.file,
            listed(&names, MAX_LISTED)
        )))
    }
}

/// The tools, prompts and templates that are `pinned`, and that `server` does not have.
fn missing(pinned: &Pinned, server: &InspectedServer) -> Vec<String> {
    let named = pinned.missing(&server.listing.definitions).into_iter().filter(|(kind, _)| *kind != Kind::Instructions);
    named.map(|(kind, name)| format!("the {kind} {name}")).collect()
}

/// Those that `server` has, and that are not `pinned`.
fn added(pinned: &Pinned, server: &InspectedServer) -> Vec<String> {
    let named = server.listing.definitions.iter().filter(|it| it.kind != Kind::Instructions);
    let new = named.filter(|it| pinned.standing(it) == Standing::Added);
    BTreeSet::from_iter(new.map(|it| format!("the {} {}", it.kind, it.name))).into_iter().collect()
}

fn changes(earlier: &LockFile, lock: &Lock, servers: &[InspectedServer]) -> Vec<String> {
    let names = earlier.lock.servers().keys().cloned();
    let (stayed, removed): (Vec<_>, Vec<_>) = names.partition(|name| lock.servers().contains_key(name));
    let (replaced, kept) = stayed.into_iter().partition(|name| servers.iter().any(|new| new.name == *name));
    let lost = servers.iter().filter_map(|server| Some(missing(earlier.lock.servers().get(&server.name)?, server)));
    let lists = [
        ("Pinned anew", replaced),
        ("Kept", kept),
        ("Removed, as they were not among those given", removed),
        ("No longer pinned", lost.flatten().collect()),
    ];
    let lists = lists.iter().filter(|(_, names)| !names.is_empty());
    let signature = earlier.publisher.map(|key| format!("The signature of {key} is gone, and the approvals under it."));
    lists.map(|(what, names)| format!("{what}: {}.", listed(names, MAX_LISTED))).chain(signature).collect()
}

/// Screens `servers`, and makes their lock unless something fails or was not seen. Flagged definitions are let in if they
/// are named in `approve`, or were approved in the `earlier` lock just as they are. The lock also has those of `kept`
/// that are not pinned anew.
fn pin(
    servers: &[InspectedServer],
    approve: &[String],
    earlier: Option<&LockFile>,
    kept: BTreeMap<String, Pinned>,
    key: Option<&SecretKey>,
) -> (Report, Option<Lock>) {
    let secrets = Secrets::joined(servers.iter().map(|server| &server.secrets));
    let (mut results, mut approved) = (Results::new("tools pin", servers, &secrets), HashSet::new());
    screen(&mut results, servers, |server, definition| {
        let yes = approve.contains(&definition.name)
            || earlier.is_some_and(|lock| lock.approves(server, servers, definition));
        approved.extend(yes.then_some(definition.digest));
        yes
    });
    servers.iter().for_each(|server| note_changes(&mut results, server, Verdict::Fail));
    let unchecked = (Verdict::Inconclusive, "not part of pinning: see `tools check`".to_owned());
    if !results.is_clean() {
        let unwritten = (Verdict::Warn, "no lock file was written".to_owned());
        return (results.summarised([unwritten.clone(), unchecked, unwritten]), None);
    }
    let (mut all, mut count) = (kept, 0);
    for server in servers {
        let mut pinned = Pinned::covering(server.listing.whole.iter().copied());
        for definition in server.listing.definitions.iter().filter(|definition| definition.kind.is_pinned()) {
            pinned.add(definition, server.secrets.hide_in(&definition.value), approved.contains(&definition.digest));
            results.add(server, rules::PINNED, &definition.name, Verdict::Pass, &definition.digest.to_string());
        }
        count += pinned.count();
        all.insert(server.name.clone(), pinned);
    }
    let mut lock = Lock::new(all);
    key.into_iter().for_each(|key| lock.sign(key));
    let signing = match key {
        Some(key) => (Verdict::Pass, format!("signed with the key {}", key.public_key())),
        None => (Verdict::Warn, "the lock is not signed: see --key".to_owned()),
    };
    (results.summarised([(Verdict::Pass, format!("definitions pinned: {count}")), unchecked, signing]), Some(lock))
}
