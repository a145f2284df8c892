//! The faults that are switched on, and the points at which the server lets them act.

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;

use hyper::StatusCode;
use hyper::http::request::Parts;
use mcpassay_peer::wire::http::Response;
use serde_json::Value;
use tokio::sync::watch;

use super::condition::Traffic;
use super::effect::{Effect, Fault};
use super::quirk::Quirk;
use crate::server::refusal::{Cause, Refusal};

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
        if each!(self, CrashesOn(crashes)).any(|crashes| crashes(text, message)) {
            self.crash();
        }
        each!(self, Misreads(misread)).for_each(|misread| misread(message));
    }

    pub fn refuses(&self, text: &str, message: &Value) -> bool {
        each!(self, Refuses(refuses)).any(|refuses| refuses(text, message))
    }

    pub fn admit(&self, head: &Parts) -> Result<(), Cause> {
        each!(self, RefusesHttp(cause, refuses))
            .find(|(_, refuses)| refuses(head))
            .map_or(Ok(()), |(cause, _)| Err(cause))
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
