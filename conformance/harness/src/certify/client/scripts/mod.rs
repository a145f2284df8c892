//! The scenarios for a client. Each places its fault on a request that the client made in its clean run.

pub(super) mod generate;
mod hostile;
mod http;
mod patterns;
mod requests;
mod unusual;

use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::wire::METHOD_NOT_FOUND;
use mcpassay_spec::{Profile, Transport};
use serde_json::{Value, json};

use super::script::{ANSWER, ANY, Act, Script, refusal, set};
use crate::Error;
use crate::certify::Options;
use crate::certify::options::matches_name;

/// The scenario in which the server only gives plain answers.
pub(super) const CLEAN: &str = "clean";
/// The one in which it gives nothing but errors.
pub(super) const ONLY_ERRORS: &str = "only-errors";

/// What every file of scripts uses.
mod prelude {
    pub(super) use mcpassay_spec::provocation::{BAIT_PATH, PATIENCE, Provocation};
    pub(super) use mcpassay_spec::wire::*;
    pub(super) use mcpassay_spec::{Feature, Transport};
    pub(super) use serde_json::{Value, json};

    pub(super) use super::super::plain;
    pub(super) use super::super::script::Act::*;
    pub(super) use super::super::script::*;
    pub(super) use super::{Plan, error, log, notification, request};
    pub(super) use crate::scenario::Edit;
}

/// The scripts for one client and revision, as they are gathered.
struct Plan<'a> {
    profile: &'a Profile,
    /// The client's first request.
    opening: &'a str,
    /// The request that takes most faults: a tool call if there is one, and if possible not the last request.
    work: &'a str,
    scripts: Vec<Script>,
}

impl<'a> Plan<'a> {
    fn new(profile: &'a Profile) -> Self {
        let routine = &profile.routine;
        let is_opening = |method: &&str| ["initialize", "server/discover"].contains(method);
        let work: Vec<&str> = routine.methods.iter().map(String::as_str).filter(|method| !is_opening(method)).collect();
        let followed = &work[..work.len().saturating_sub(1)];
        let work = followed.iter().find(|method| **method == "tools/call").or(work.first()).copied();
        Self { profile, opening: &routine.opening, work: work.unwrap_or(&routine.opening), scripts: Vec::new() }
    }

    fn add(&mut self, script: Script) {
        self.scripts.push(script);
    }

    fn on(&self, transport: Transport) -> bool {
        self.profile.transport == transport
    }

    fn sends(&self, method: &str) -> bool {
        self.profile.routine.methods.iter().any(|sent| sent == method)
    }

    /// A provocation in place of the answer to the client's work.
    fn provoke(&mut self, name: &str, kind: Provocation, acts: impl IntoIterator<Item = Act>) {
        self.add(Script::new(name).once(self.work, [Act::Note(kind)].into_iter().chain(acts)));
    }

    /// The same, and again in place of the answer to its opening, which other code is likely to handle.
    fn provoke_twice(&mut self, name: &str, kind: Provocation, acts: impl IntoIterator<Item = Act> + Clone) {
        self.provoke(name, kind, acts.clone());
        if self.work != self.opening {
            self.add(
                Script::new(format!("{name}.opening")).once(self.opening, [Act::Note(kind)].into_iter().chain(acts)),
            );
        }
    }
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    let mut request = notification(method, params);
    request["id"] = id.into();
    request
}

fn notification(method: &str, params: Value) -> Value {
    match params {
        Value::Null => json!({"jsonrpc": "2.0", "method": method}),
        params => json!({"jsonrpc": "2.0", "method": method, "params": params}),
    }
}

/// What follows an answer that cannot be read.
///
/// On a channel that stays open, a client is right to wait on, so the true answer comes there. A Streamable HTTP
/// response ends instead, which says that none will come.
pub(super) fn true_answer(transport: Transport) -> Vec<Act> {
    if transport.has_one_stream() { vec![Act::Pause(50), ANSWER] } else { Vec::new() }
}

pub(super) fn log() -> Value {
    notification("notifications/message", json!({"level": "info", "data": "working"}))
}

fn error(code: i64) -> Act {
    refusal(json!({"code": code, "message": "Refused by mcpassay"}))
}

pub(super) fn unknown_version() -> Script {
    Script::new("unknown-version")
        .always("initialize", [Act::Answer(vec![set("result.protocolVersion", "1999-01-01")])])
}

/// The scenarios that show how the client takes ordinary errors and pages, with which others are compared.
pub(super) fn controls(profile: &Profile) -> Vec<Script> {
    let mut plan = Plan::new(profile);
    plan.provoke("error", Provocation::Error, [error(-32603)]);
    if profile.stateless() {
        plan.add(patterns::older_server(&plan, METHOD_NOT_FOUND));
        // With a handshake, a client cannot go on unless it has read the first answer.
        plan.add(Script::new(ONLY_ERRORS).always(ANY, [Act::Note(Provocation::Error), error(-32603)]));
    }
    patterns::ordinary_pages(&mut plan);
    plan.scripts
}

fn all(profile: &Profile) -> Vec<Script> {
    let mut plan = Plan::new(profile);
    if !plan.opening.is_empty() {
        [requests::add, patterns::add, http::add, hostile::add, unusual::add]
            .into_iter()
            .for_each(|add| add(&mut plan));
    }
    plan.scripts
}

/// The scenarios that `options` ask for, with the profile that each is played under.
pub(super) fn chosen<'a>(profiles: &'a [Profile], options: &Options) -> Result<Vec<(&'a Profile, Script)>, Error> {
    let mut jobs: Vec<_> =
        profiles.iter().flat_map(|profile| all(profile).into_iter().map(move |it| (profile, it))).collect();
    let Some(name) = &options.scenario else { return Ok(jobs) };
    jobs.retain(|(_, script)| matches_name(name, &script.name));
    let always_played = name == CLEAN || profiles.iter().flat_map(controls).any(|script| script.name == *name);
    if jobs.is_empty() && !always_played && !profiles.is_empty() {
        return Err(Error::new(format!("--scenario {name}: no scenario of that name applies to this client")));
    }
    Ok(jobs)
}
