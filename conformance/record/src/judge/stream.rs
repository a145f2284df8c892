//! The sessions of a connection that has one stream each way: stdio, or HTTP+SSE.
//!
//! A client may try a revision that has no handshake, and then one that has. Each era is a session of its own.

use mcpassay_spec::wire::META_VERSION;
use mcpassay_spec::{Feature, Revision, Role, Transport};

use super::entry::Entry;
use super::results::Results;
use super::session::Session;

/// How many lines of the server's wait for an era.
const MAX_EARLY: usize = 64;
pub const UNKNOWN_REVISION: &str = "messages under a revision that mcpassay does not know";

pub struct Stream {
    handshake: Session,
    /// Only stdio carries that era.
    stateless: Option<Session>,
    /// What the server wrote unasked before it had shown its era, as a banner is.
    early: Vec<Entry>,
    has_probed: bool,
}

/// The revision of a request that needs no handshake, if we know it.
pub fn stateless_revision(request: &Entry) -> Option<Revision> {
    match request.message()["params"]["_meta"][META_VERSION].as_str() {
        Some(name) => name.parse().ok().filter(|revision: &Revision| revision.has(Feature::Stateless)),
        None => Some(Revision::NEWEST),
    }
}

impl Stream {
    pub fn new(transport: Transport, server: &str, results: &mut Results) -> Self {
        let carries = transport.carries(Revision::NEWEST);
        let stateless = carries.then(|| Session::new(transport, Some(Revision::NEWEST), server, results));
        Self {
            handshake: Session::new(transport, None, server, results),
            stateless,
            early: Vec::new(),
            has_probed: false,
        }
    }

    pub fn take(&mut self, entry: Entry, results: &mut Results) {
        let Self { handshake, stateless: Some(stateless), early, has_probed } = self else {
            return self.handshake.take(entry, results);
        };
        let has_handshake = handshake.terms.asked.is_some() && !handshake.terms.is_refused;
        let is_modern = stateless.terms.agreed.is_some() && !has_handshake;
        let is_response = entry.method().is_empty() && entry.message().get("id").is_some();
        let is_for_stateless = match entry.from() {
            _ if entry.is_stateless() => {
                // An error with no id may yet come for it.
                (*has_probed, handshake.has_past) = (true, true);
                if stateless_revision(&entry) != stateless.terms.stateless {
                    return stateless.leave_out(&entry, UNKNOWN_REVISION, results);
                }
                true
            }
            Role::Client if entry.method() == "initialize" => false,
            _ if !*has_probed && has_handshake => false,
            // A probe that was given up may have the id that `initialize` has.
            Role::Server if handshake.awaits(&entry) => {
                stateless.awaits(&entry) && entry.message()["result"].get("protocolVersion").is_none()
            }
            _ if handshake.knows(&entry, results) != stateless.knows(&entry, results) => {
                stateless.knows(&entry, results)
            }
            Role::Server if stateless.awaits(&entry) => true,
            Role::Server if is_response => *has_probed && !has_handshake,
            Role::Server if !is_modern && !has_handshake => {
                return match early.len() < MAX_EARLY {
                    true => early.push(entry),
                    false => results.leave_out("lines that came before the server had shown its revision"),
                };
            }
            _ => is_modern,
        };
        let session = if is_for_stateless { stateless } else { handshake };
        session.take(entry, results);
        if session.terms.agreed.is_some() {
            // A server with both eras may begin by announcing things in the old way.
            let belongs = |entry: &Entry| !is_for_stateless || entry.method().is_empty();
            early.drain(..).filter(belongs).for_each(|entry| session.take(entry, results));
        }
    }

    pub fn gap(&mut self, results: &mut Results) {
        self.stateless.iter_mut().chain([&mut self.handshake]).for_each(|session| session.gap(results));
    }

    pub fn finish(mut self, results: &mut Results) {
        let is_only_probed = self.has_probed && self.handshake.terms.asked.is_none();
        let session = self.stateless.as_mut().filter(|_| is_only_probed).unwrap_or(&mut self.handshake);
        self.early.into_iter().for_each(|entry| session.take(entry, results));
        self.stateless.into_iter().chain([self.handshake]).for_each(|session| session.finish(results));
    }
}
