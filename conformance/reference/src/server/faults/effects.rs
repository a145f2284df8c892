//! What a fault can do, and the points at which the server lets it.

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;

use hyper::StatusCode;
use hyper::http::request::Parts;
use serde_json::Value;
use tokio::sync::watch;

use super::condition::Condition;
use super::rewrite::{Change, On};
use super::{Fault, Quirk, Traffic};
use crate::server::refusal::{Cause, Refusal};
use mcpassay_peer::wire::http::Response;

pub enum Effect {
    Quirk(Quirk),
    /// Carries on where it should refuse.
    Overlooks(&'static [Cause]),
    /// Refuses with the wrong HTTP status.
    Status(Cause, u16),
    /// Changes the bytes of one read from a pipe or socket, and says how many to keep.
    Reads(fn(&mut [u8]) -> usize),
    /// Changes the bytes of a message that comes in.
    Garbles(fn(&[u8]) -> Vec<u8>),
    /// Changes a message that comes in, which is always an object.
    Misreads(fn(&mut Value)),
    /// Refuses a sound request, by its text or its value.
    Balks(fn(&str, &Value) -> bool),
    /// Crashes on a message, by its text or its value.
    Chokes(fn(&str, &Value) -> bool),
    /// Refuses a sound HTTP request.
    Bars(Cause, fn(&Parts) -> bool),
    /// Changes the HTTP response to a request.
    Responds(fn(&Parts, Response) -> Response),
    /// Makes a session id from a sound one and the number of sessions before it.
    NamesSessions(fn(&str, usize) -> String),
    /// Changes a message that goes out.
    Rewrites(On, Change),
    /// Another effect, under a condition.
    Only(Condition, &'static Effect),
}

/// The faults that are switched on.
pub struct Faults {
    effects: Vec<&'static Effect>,
    /// How many messages have been rewritten.
    pub(super) rewritten: AtomicUsize,
    /// A crash ends the server and not the process, which may be a test's.
    crash: watch::Sender<bool>,
}

/// The contents of each effect of one kind.
macro_rules! each {
    ($faults:expr, $kind:ident($($part:ident),*)) => {
        $faults.in_force(None).filter_map(|(effect, _)| match effect {
            Effect::$kind($($part),*) => Some(($(*$part),*)),
            _ => None,
        })
    };
}

impl Faults {
    pub fn new(faults: &[&'static Fault]) -> Self {
        let effects = faults.iter().map(|fault| &fault.effect).collect();
        Self { effects, rewritten: AtomicUsize::new(0), crash: watch::Sender::new(false) }
    }

    /// The effects whose conditions hold, each with whether it has one.
    pub(super) fn in_force(&self, response: Option<&Value>) -> impl Iterator<Item = (&'static Effect, bool)> {
        self.effects.iter().filter_map(move |&effect| match effect {
            Effect::Only(condition, effect) => condition.holds(response).then_some((*effect, true)),
            effect => Some((effect, false)),
        })
    }

    /// What a condition would see of a message. It is read a second time only if a fault has one.
    pub fn traffic(&self, verb: &str, bytes: &[u8]) -> Traffic {
        let is_needed = self.effects.iter().any(|effect| matches!(effect, Effect::Only(..)));
        if is_needed { Traffic::new(verb, bytes) } else { Traffic::default() }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        each!(self, Quirk(on)).any(|on| on == quirk)
    }

    pub fn overlooks(&self, cause: Cause) -> bool {
        each!(self, Overlooks(causes)).any(|causes| causes.contains(&cause))
    }

    /// Refuses, unless a fault overlooks the cause.
    pub fn object(&self, refusal: Refusal) -> Result<(), Refusal> {
        if self.overlooks(refusal.cause) { Ok(()) } else { Err(refusal) }
    }

    /// Refuses unless `condition` holds, or a fault overlooks the cause.
    pub fn require(&self, condition: bool, cause: Cause) -> Result<(), Refusal> {
        if condition { Ok(()) } else { self.object(cause.into()) }
    }

    pub fn status(&self, cause: Cause) -> StatusCode {
        let status = each!(self, Status(on, status)).find(|(on, _)| *on == cause).map_or(cause.status(), |row| row.1);
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub(super) fn keep_of_read(&self, bytes: &mut [u8]) -> usize {
        each!(self, Reads(read)).fold(bytes.len(), |kept, read| read(&mut bytes[..kept]))
    }

    pub fn garble<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        each!(self, Garbles(garble)).fold(bytes.into(), |bytes, garble| garble(&bytes).into())
    }

    pub fn misread(&self, text: &str, message: &mut Value) {
        if each!(self, Chokes(chokes)).any(|chokes| chokes(text, message)) {
            self.crash();
        }
        each!(self, Misreads(misread)).for_each(|misread| misread(message));
    }

    pub fn balks_at(&self, text: &str, message: &Value) -> bool {
        each!(self, Balks(balks)).any(|balks| balks(text, message))
    }

    pub fn admit(&self, head: &Parts) -> Result<(), Cause> {
        each!(self, Bars(cause, bars)).find(|(_, bars)| bars(head)).map_or(Ok(()), |(cause, _)| Err(cause))
    }

    pub fn respond(&self, head: &Parts, response: Response) -> Response {
        each!(self, Responds(change)).fold(response, |response, change| change(head, response))
    }

    pub fn name_session(&self, id: String, earlier: usize) -> String {
        each!(self, NamesSessions(name)).fold(id, |id, name| name(&id, earlier))
    }

    pub fn crash(&self) {
        self.crash.send_replace(true);
    }

    pub fn has_crashed(&self) -> bool {
        *self.crash.borrow()
    }

    /// Waits until a fault crashes the server.
    pub async fn crashed(&self) {
        let _ = self.crash.subscribe().wait_for(|crashed| *crashed).await;
    }
}
