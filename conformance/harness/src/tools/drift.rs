//! `tools check`: holds servers to a lock.

use mcpassay_attest::Bytes;
use mcpassay_reports::{Report, Verdict};
use mcpassay_tools::lock::{Lock, Pinned, Signed, Standing};
use mcpassay_tools::{Definition, Kind, diff, rules};

use super::inspected::{InspectedServer, UNNAMED};
use super::results::Results;
use super::scan::{note_changes, screen};
use crate::secrets::Secrets;

/// A lock file, and how servers are held to it.
pub struct LockFile<'a> {
    /// Its content.
    pub lock: &'a Lock,
    /// Its path.
    pub file: &'a str,
    /// The key that must have signed it.
    pub publisher: Option<Bytes<32>>,
    /// Whether the servers at hand are only some of those that it is for.
    pub partial: bool,
}

impl LockFile<'_> {
    fn pins(&self, server: &InspectedServer, servers: &[InspectedServer]) -> Option<&Pinned> {
        // An entry of a configuration is known by its name, and a command or a file is not.
        self.lock.server(&server.name, servers.len() == 1 && !(self.partial && server.plain_secrets.is_some()))
    }

    /// A publisher cannot approve its own text on the user's behalf.
    pub(super) fn approves(
        &self,
        server: &InspectedServer,
        servers: &[InspectedServer],
        definition: &Definition,
    ) -> bool {
        let standing = self.pins(server, servers).map(|pinned| pinned.standing(definition));
        self.publisher.is_none() && standing == Some(Standing::Same { approved: true })
    }
}

/// Holds `servers` to a lock, and screens them.
pub fn check(servers: &[InspectedServer], against: &LockFile) -> Report {
    let secrets = Secrets::joined(servers.iter().map(|server| &server.secrets));
    let mut results = Results::new("tools check", servers, &secrets);
    let file =
        InspectedServer { name: against.file.to_owned(), file: against.file.to_owned(), ..InspectedServer::default() };
    let (verdict, observed) = signature(against);
    results.add(&file, rules::SIGNATURE, against.file, verdict, &observed);
    let mut count = 0;
    for server in servers {
        match against.pins(server, servers) {
            Some(pinned) => {
                compare(&mut results, server, pinned);
                count += pinned.count();
            }
            None => {
                let names = Vec::from_iter(against.lock.servers().keys().map(String::as_str)).join(", ");
                let observed =
                    format!("the lock has no server of this name, but {names}: name servers as when they were pinned");
                results.add(server, rules::ADDED, &server.name, Verdict::Fail, &observed)
            }
        }
        note_changes(&mut results, server, Verdict::Fail);
    }
    let is_renamed = servers.len() == 1 && against.lock.servers().len() == 1;
    // What was pinned by its command or URL is no part of a configuration.
    for name in against.lock.servers().keys().filter(|name| !against.partial && !is_renamed && *name != UNNAMED) {
        if servers.iter().all(|server| server.name != *name) {
            results.add(
                &file,
                rules::REMOVED,
                name,
                Verdict::Fail,
                "this server is pinned, and was not among those given",
            );
        }
    }
    screen(&mut results, servers, |server, definition| against.approves(server, servers, definition));
    let drift = match results.count(&["drift."], Verdict::Fail) {
        0 if servers.iter().any(|server| server.gap.is_some()) => {
            (Verdict::Inconclusive, "not every definition was read".into())
        }
        0 if results.count(&["drift."], Verdict::Inconclusive) > 0 => {
            (Verdict::Inconclusive, "not every definition could be compared".into())
        }
        0 => (Verdict::Pass, "nothing has changed".into()),
        changed => (Verdict::Warn, format!("definitions that changed, came or went: {changed}")),
    };
    let hashing = (if count > 0 { Verdict::Pass } else { Verdict::Warn }, format!("definitions pinned: {count}"));
    let signing = if matches!(verdict, Verdict::Fail | Verdict::NotApplicable) { Verdict::Warn } else { verdict };
    results.summarised([hashing, drift, (signing, observed)])
}

fn signature(against: &LockFile) -> (Verdict, String) {
    match (against.lock.signed(), against.publisher) {
        (Signed::Broken, _) => (Verdict::Fail, "the lock was changed after it was signed".into()),
        (Signed::No, None) => (Verdict::NotApplicable, "the lock is not signed".into()),
        (Signed::No, Some(_)) => (Verdict::Fail, "the lock is not signed".into()),
        (Signed::By(key), None) => {
            (Verdict::Inconclusive, format!("signed with the key {key}: give the publisher's with --publisher"))
        }
        (Signed::By(key), Some(publisher)) if key == publisher => {
            (Verdict::Pass, format!("signed by the publisher, {key}"))
        }
        (Signed::By(key), Some(_)) => (Verdict::Fail, format!("signed with another key, {key}")),
    }
}

fn compare(results: &mut Results, server: &InspectedServer, pinned: &Pinned) {
    for definition in &server.listing.definitions {
        let shown = || server.secrets.hide_in(&definition.value);
        let (rule, verdict, observed) = match pinned.standing(definition) {
            Standing::Same { .. } => (rules::CHANGED, Verdict::Pass, String::new()),
            Standing::Changed(old) => {
                let lines = diff(old, &shown());
                (
                    rules::CHANGED,
                    Verdict::Fail,
                    if lines.is_empty() { "a credential in it changed".into() } else { lines.join("; ") },
                )
            }
            Standing::Added => {
                let shown = mcpassay_reports::text::shortened(&shown().to_string(), 400);
                (
                    rules::ADDED,
                    Verdict::Fail,
                    format!("a new {}: {}", definition.kind, mcpassay_tools::internal::visible(&shown)),
                )
            }
            Standing::Uncovered if definition.kind.is_pinned() => {
                results.cut_short(server, "it offers a kind of definition that the lock says nothing of: pin it again");
                let why = "the lock was made from a saved list, which had none of its kind";
                (rules::CHANGED, Verdict::Inconclusive, why.into())
            }
            Standing::Uncovered => continue,
        };
        results.add_about(server, rule, definition, verdict, &observed);
    }
    for (kind, name) in pinned.missing(&server.listing.definitions) {
        if kind == Kind::Tool && !server.listing.whole.contains(&kind) {
            results.cut_short(server, "tools are pinned, and no list of them was given");
        }
        match server.listing.whole.contains(&kind) {
            true => results.add(server, rules::REMOVED, name, Verdict::Fail, &format!("the {kind} is gone")),
            false => results.add(
                server,
                rules::REMOVED,
                name,
                Verdict::Inconclusive,
                &format!("no whole list of its kind, {kind}, was seen"),
            ),
        }
    }
}
