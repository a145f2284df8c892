//! The fixed scenarios that certify a client, in files named after the areas of the catalogue.
//!
//! Each file has a function `add`, which gives a [`Plan`] one [`Script`] for each thing to try. A script places its fault
//! on a request that the client made in its clean run.

pub(super) mod features;
mod http;
mod jsonrpc;
pub(super) mod patterns;
pub(super) mod robustness;

use mcpassay_spec::echo::Slot;
use mcpassay_spec::provocation::Provocation;
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND};
use mcpassay_spec::{PeerInfo, Transport};
pub(super) use robustness::echoes::list_values;
use serde_json::{Value, json};

use super::script::{ANSWER, Act, Script, refusal, set};
use crate::Error;
use crate::run::Options;
use crate::run::allowed_tools::matches_name;

/// The scenario in which the server only gives plain answers.
pub(super) const CLEAN: &str = "clean";
/// The one in which it refuses the handshake.
const REFUSED: &str = "refused";
/// Under an older revision, for every so many scenarios that try something new, one may try the same in another place.
const SHARE_OF_MORE: usize = 4;

/// What every file of scripts uses.
pub(super) mod prelude {
    pub(crate) use mcpassay_spec::echo::Slot;
    pub(crate) use mcpassay_spec::provocation::{BAIT_PATH, FIRST_TOOL, PATIENCE, Provocation};
    pub(crate) use mcpassay_spec::wire::*;
    pub(crate) use mcpassay_spec::{Feature, Revision, Transport};
    pub(crate) use serde_json::{Value, json};

    pub(crate) use super::features::{declared_features, details, features};
    pub(crate) use super::{Plan, error, log, notification, request};
    pub(crate) use crate::client::script::Act::*;
    pub(crate) use crate::client::script::*;
    pub(crate) use crate::mcp::answers;
    pub(crate) use crate::mcp::edit::Edit;
}

/// The scripts for one client and revision, as they are gathered.
pub(crate) struct Plan<'a> {
    pub peer: &'a PeerInfo,
    /// The client's first request.
    pub opening: &'a str,
    /// The request that takes most faults: a tool call if there is one, and if possible not the last request.
    pub work: &'a str,
    /// Its requests after the opening, in order.
    pub later: Vec<&'a str>,
    scripts: Vec<Script>,
    /// Those that only complete a covering array, each with its rank. The lowest come first.
    more: Vec<(usize, Script)>,
}

impl<'a> Plan<'a> {
    pub fn new(peer: &'a PeerInfo) -> Self {
        let routine = &peer.routine;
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
        Self { peer, opening: &routine.opening, work, later, scripts: Vec::new(), more: Vec::new() }
    }

    fn add(&mut self, script: Script) {
        self.scripts.push(script);
    }

    pub fn on(&self, transport: Transport) -> bool {
        self.peer.transport == transport
    }

    pub fn sends(&self, method: &str) -> bool {
        self.peer.routine.methods.iter().any(|sent| sent == method)
    }

    /// Whether the client does all the rest after an error for `method`.
    fn survives_error(&self, method: &str) -> bool {
        let routine = &self.peer.routine;
        routine.outlives.contains(method) && !routine.depends_on.contains(method)
    }

    /// The work, and the other requests whose failure does not keep the client from it.
    fn around_work(&self) -> Vec<&'a str> {
        let work = self.later.iter().position(|method| *method == self.work).unwrap_or_default();
        let kept =
            self.later.iter().enumerate().filter(|(index, method)| *index >= work || self.survives_error(method));
        kept.map(|(_, method)| *method).collect()
    }

    /// A script in which `acts` come before the answer to each request after the opening, and to a second page.
    /// They are told the method, and whether it is that page.
    fn before_each(&self, name: &str, mut acts: impl FnMut(&str, bool) -> Vec<Act>) -> Script {
        let mut script = Script::new(name);
        for &method in &self.later {
            let pages = LISTS.iter().find(|it| it.method == method && self.peer.routine.pages_through.contains(method));
            let first_page = pages.map(|list| patterns::lists::page(list, &["first"], "2"));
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
        self.peer.routine.echoes.contains(&slot.value(place))
    }

    /// A provocation in place of the answer to the client's work.
    fn provoke(&mut self, name: &str, kind: Provocation, acts: impl IntoIterator<Item = Act>) {
        self.add(Script::new(name).once(self.work, [Act::Note(kind)].into_iter().chain(acts)));
    }
}

pub(crate) fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    let mut request = notification(method, params);
    request["id"] = id.into();
    request
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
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

pub(crate) fn log() -> Value {
    notification("notifications/message", json!({"level": "info", "data": "working"}))
}

pub(crate) fn error(code: i64) -> Act {
    refusal(json!({"code": code, "message": "Refused by mcpassay"}))
}

pub(super) fn unknown_version() -> Script {
    Script::new("unknown-version")
        .always("initialize", [Act::Answer(vec![set("result.protocolVersion", "1999-01-01")])])
}

/// The scenarios that show how the client takes ordinary errors and pages, with which others are compared.
pub(super) fn controls(peer: &PeerInfo) -> Vec<Script> {
    let mut plan = Plan::new(peer);
    plan.provoke("error", Provocation::Error, [error(-32603)]);
    let refused = |script: Script, method: &&str| script.always(method, [Act::Note(Provocation::Error), error(-32603)]);
    plan.add(plan.later.iter().fold(Script::new("only-errors"), refused));
    if peer.stateless() {
        plan.add(patterns::older_server(&plan, METHOD_NOT_FOUND));
    } else {
        plan.add(Script::new(REFUSED).always("initialize", [Act::Note(Provocation::Error), error(-32602)]));
    }
    patterns::lists::ordinary_pages(&mut plan);
    plan.scripts
}

/// The controls that only these scenarios need, and no generated one.
pub(super) fn later_controls(peer: &PeerInfo) -> Vec<Script> {
    let mut plan = Plan::new(peer);
    if let Some(last) = plan.later.last().filter(|last| **last != plan.work && !plan.survives_error(plan.work)) {
        plan.add(Script::new("error.last").once(last, [Act::Note(Provocation::Error), error(-32603)]));
    }
    http::expiry(&mut plan);
    plan.scripts
}

/// The control in which the client is given values to send back: all of them, or only those that it has sent back.
pub(super) fn echoes(peer: &PeerInfo, all: bool) -> Script {
    robustness::echoes::control(&Plan::new(peer), all)
}

/// The control in which those values come on plain event streams, where a server has that choice.
pub(super) fn stream(peer: &PeerInfo) -> Option<Script> {
    (peer.transport == Transport::Http).then(|| robustness::unusual::stream(&Plan::new(peer)))
}

/// The scenarios, and those that only complete the covering arrays and are played under the newest revision of an era.
fn all(peer: &PeerInfo) -> [Vec<Script>; 2] {
    let mut plan = Plan::new(peer);
    if !plan.opening.is_empty() {
        let families = [
            jsonrpc::requests::add,
            patterns::add,
            patterns::lists::add,
            http::add,
            robustness::hostile::add,
            robustness::unusual::add,
        ];
        families.into_iter().for_each(|add| add(&mut plan));
    }
    if peer.routine.by_hand && !plan.opening.is_empty() {
        // No controls are played, but these try a rule of their own.
        plan.scripts.extend(controls(peer).into_iter().filter(|script| script.name == REFUSED).chain(stream(peer)));
        http::expiry(&mut plan);
    }
    plan.more.sort_by_key(|(rank, _)| *rank);
    let mut more = plan.more.into_iter().map(|(_, script)| script);
    plan.scripts.extend(more.by_ref().take(plan.scripts.len() / SHARE_OF_MORE));
    [plan.scripts, more.collect()]
}

/// How many scenarios are not played unless their revision is tested alone.
pub(super) fn left_out(peers: &[PeerInfo]) -> usize {
    peers.iter().filter(|peer| peer.has_newer_in_era()).map(|peer| all(peer)[1].len()).sum()
}

/// The scenarios that `options` ask for, with what is known of the client under its revision.
pub(super) fn chosen<'a>(peers: &'a [PeerInfo], options: &Options) -> Result<Vec<(&'a PeerInfo, Script)>, Error> {
    let scripts = |peer: &'a PeerInfo| {
        let parts = if peer.has_newer_in_era() && options.scenario.is_none() { 1 } else { 2 };
        all(peer).into_iter().take(parts).flatten().map(move |script| (peer, script))
    };
    let mut jobs: Vec<_> = peers.iter().flat_map(scripts).collect();
    let Some(name) = &options.scenario else { return Ok(jobs) };
    jobs.retain(|(_, script)| matches_name(name, &script.name));
    let mut controls = peers.iter().flat_map(|it| controls(it).into_iter().chain(later_controls(it)).chain(stream(it)));
    let always_played = [CLEAN, robustness::echoes::CONTROL].iter().any(|it| matches_name(name, it))
        || controls.any(|it| matches_name(name, &it.name));
    if jobs.is_empty() && !always_played && !peers.is_empty() {
        return Err(Error::new(format!("--scenario {name}: no scenario of that name applies to this client")));
    }
    Ok(jobs)
}

#[cfg(test)]
mod tests;
