//! The scenarios for a client. Each places its fault on a request that the client made in its clean run.

mod echoing;
pub(super) mod generate;
mod hostile;
mod http;
mod ids;
mod lists;
mod patterns;
mod placing;
mod requests;
mod unusual;

pub(super) use echoing::list_values;
use mcpassay_spec::echo::Slot;
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND};
use mcpassay_spec::{Profile, Transport};
use serde_json::{Value, json};

use super::script::{ANSWER, Act, Script, refusal, set};
use crate::Error;
use crate::certify::Options;
use crate::certify::options::matches_name;

/// The scenario in which the server only gives plain answers.
pub(super) const CLEAN: &str = "clean";
/// The one in which it refuses the handshake.
const REFUSED: &str = "refused";
/// Under an older revision, for every so many scenarios that try something new, one may try the same in another place.
const SHARE_OF_MORE: usize = 4;

/// What every file of scripts uses.
mod prelude {
    pub(super) use mcpassay_spec::echo::Slot;
    pub(super) use mcpassay_spec::provocation::{BAIT_PATH, FIRST_TOOL, PATIENCE, Provocation};
    pub(super) use mcpassay_spec::wire::*;
    pub(super) use mcpassay_spec::{Feature, Revision, Transport};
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
    /// Its requests after the opening, in order.
    later: Vec<&'a str>,
    scripts: Vec<Script>,
    /// Those that only complete a covering array, each with its rank. The lowest come first.
    more: Vec<(usize, Script)>,
}

impl<'a> Plan<'a> {
    fn new(profile: &'a Profile) -> Self {
        let routine = &profile.routine;
        let is_opening = |method: &&str| ["initialize", "server/discover"].contains(method);
        let later: Vec<&str> =
            routine.methods.iter().map(String::as_str).filter(|method| !is_opening(method)).collect();
        let followed = &later[..later.len().saturating_sub(1)];
        let work = followed
            .iter()
            .find(|method| **method == "tools/call")
            .or(later.first())
            .copied()
            .unwrap_or(&routine.opening);
        Self { profile, opening: &routine.opening, work, later, scripts: Vec::new(), more: Vec::new() }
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

    /// Whether the client does all the rest after an error for `method`.
    fn shrugs_off(&self, method: &str) -> bool {
        let routine = &self.profile.routine;
        routine.outlives.contains(method) && !routine.depends_on.contains(method)
    }

    /// The work, and the other requests whose failure does not keep the client from it.
    fn around_work(&self) -> Vec<&'a str> {
        let work = self.later.iter().position(|method| *method == self.work).unwrap_or_default();
        let kept = self.later.iter().enumerate().filter(|(index, method)| *index >= work || self.shrugs_off(method));
        kept.map(|(_, method)| *method).collect()
    }

    /// A script in which `acts` come before the answer to each request after the opening, and to a second page.
    /// They are told the method, and whether it is that page.
    fn before_each(&self, name: &str, mut acts: impl FnMut(&str, bool) -> Vec<Act>) -> Script {
        let mut script = Script::new(name);
        for &method in &self.later {
            let pages =
                LISTS.iter().find(|it| it.method == method && self.profile.routine.pages_through.contains(method));
            let first_page = pages.map(|list| lists::page(list, &["first"], "2"));
            for (index, answer) in first_page.into_iter().chain([[ANSWER]]).enumerate() {
                let mut acts = acts(method, index == 1);
                // The status of a response that has begun cannot be 404, so the request is made again for the rest.
                if matches!(acts.first(), Some(Act::Expire)) {
                    script = script.once(method, [acts.remove(0)]);
                }
                script = script.once(method, acts.into_iter().chain(answer));
            }
        }
        script
    }

    /// Whether the client sends back the value that it is given at `place`.
    fn echoes(&self, slot: Slot, place: &str) -> bool {
        self.profile.routine.echoes.contains(&slot.value(place))
    }

    /// A provocation in place of the answer to the client's work.
    fn provoke(&mut self, name: &str, kind: Provocation, acts: impl IntoIterator<Item = Act>) {
        self.add(Script::new(name).once(self.work, [Act::Note(kind)].into_iter().chain(acts)));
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
    let refused = |script: Script, method: &&str| script.always(method, [Act::Note(Provocation::Error), error(-32603)]);
    plan.add(plan.later.iter().fold(Script::new("only-errors"), refused));
    if profile.stateless() {
        plan.add(patterns::older_server(&plan, METHOD_NOT_FOUND));
    } else {
        plan.add(Script::new(REFUSED).always("initialize", [Act::Note(Provocation::Error), error(-32602)]));
    }
    lists::ordinary_pages(&mut plan);
    plan.scripts
}

/// The controls that only these scenarios need, and no generated one.
pub(super) fn later_controls(profile: &Profile) -> Vec<Script> {
    let mut plan = Plan::new(profile);
    if let Some(last) = plan.later.last().filter(|last| **last != plan.work && !plan.shrugs_off(plan.work)) {
        plan.add(Script::new("error.last").once(last, [Act::Note(Provocation::Error), error(-32603)]));
    }
    http::expiry(&mut plan);
    plan.scripts
}

/// The control in which the client is given values to send back: all of them, or only those that it has sent back.
pub(super) fn echoes(profile: &Profile, all: bool) -> Script {
    echoing::control(&Plan::new(profile), all)
}

/// The control in which those values come on plain event streams, where a server has that choice.
pub(super) fn stream(profile: &Profile) -> Option<Script> {
    (profile.transport == Transport::Http).then(|| unusual::stream(&Plan::new(profile)))
}

/// The scenarios, and those that only complete the covering arrays and are played under the newest revision of an era.
fn all(profile: &Profile) -> [Vec<Script>; 2] {
    let mut plan = Plan::new(profile);
    if !plan.opening.is_empty() {
        let families = [requests::add, patterns::add, lists::add, http::add, hostile::add, unusual::add];
        families.into_iter().for_each(|add| add(&mut plan));
    }
    if profile.routine.by_hand && !plan.opening.is_empty() {
        // No controls are played, but these try a rule of their own.
        plan.scripts
            .extend(controls(profile).into_iter().filter(|script| script.name == REFUSED).chain(stream(profile)));
        http::expiry(&mut plan);
    }
    plan.more.sort_by_key(|(rank, _)| *rank);
    let mut more = plan.more.into_iter().map(|(_, script)| script);
    plan.scripts.extend(more.by_ref().take(plan.scripts.len() / SHARE_OF_MORE));
    [plan.scripts, more.collect()]
}

/// A client's older revisions mostly run the code of the newest one of their era, and starting it is the cost.
fn is_older(profile: &Profile, profiles: &[Profile]) -> bool {
    profiles.iter().any(|other| other.revision > profile.revision && other.stateless() == profile.stateless())
}

/// How many scenarios are not played unless their revision is tested alone.
pub(super) fn left_out(profiles: &[Profile]) -> usize {
    profiles.iter().filter(|profile| is_older(profile, profiles)).map(|profile| all(profile)[1].len()).sum()
}

/// The scenarios that `options` ask for, with the profile that each is played under.
pub(super) fn chosen<'a>(profiles: &'a [Profile], options: &Options) -> Result<Vec<(&'a Profile, Script)>, Error> {
    let scripts = |profile| {
        let parts = if is_older(profile, profiles) && options.scenario.is_none() { 1 } else { 2 };
        all(profile).into_iter().take(parts).flatten().map(move |script| (profile, script))
    };
    let mut jobs: Vec<_> = profiles.iter().flat_map(scripts).collect();
    let Some(name) = &options.scenario else { return Ok(jobs) };
    jobs.retain(|(_, script)| matches_name(name, &script.name));
    let mut controls =
        profiles.iter().flat_map(|it| controls(it).into_iter().chain(later_controls(it)).chain(stream(it)));
    let always_played = [CLEAN, echoing::CONTROL].iter().any(|it| matches_name(name, it))
        || controls.any(|it| matches_name(name, &it.name));
    if jobs.is_empty() && !always_played && !profiles.is_empty() {
        return Err(Error::new(format!("--scenario {name}: no scenario of that name applies to this client")));
    }
    Ok(jobs)
}

#[cfg(test)]
mod tests;
