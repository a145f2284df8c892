//! The fixed scenarios that certify a server, in files named after the areas of the catalogue.
//!
//! Each file has a function `scenarios`, which takes a [`Plan`] (what the server offers) and gives a [`Scenario`] for
//! each thing to try.

pub(crate) mod features;
mod http;
mod input;
mod lifecycle;
mod survival;
mod tools;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use mcpassay_spec::wire::LISTS;
use mcpassay_spec::{PeerInfo, Transport};
use serde_json::{Value, json};

use super::scenario::{Scenario, Step};
use crate::mcp::instances::Generator;
use crate::mcp::message::Message;

/// How many tools, resources or prompts are tried in search of one that works.
const CANDIDATES: usize = 12;

/// What every file of scenarios uses.
mod prelude {
    pub(super) use mcpassay_spec::wire::*;
    pub(super) use mcpassay_spec::{Feature, Transport};
    pub(super) use serde_json::{Value, json};

    pub(super) use super::{Plan, call};
    pub(super) use crate::mcp::edit::Edit;
    pub(super) use crate::mcp::message::{Id, Message};
    pub(super) use crate::server::scenario::Step::*;
    pub(super) use crate::server::scenario::{Phase, RoundFlaw, Scenario, Start};
}

/// What a server offers, and what we may do with it.
pub(crate) struct Plan<'a> {
    pub peer: &'a PeerInfo,
    /// The tools that may be called.
    pub tools: Vec<&'a Value>,
    pub resources: &'a [Value],
    pub templates: &'a [Value],
    pub scratch: &'a Path,
    /// How long a response is waited for.
    pub timeout: Duration,
    /// How often a tool may be called in the whole run.
    pub max_calls: usize,
    /// Made when they are first needed.
    pub candidates: OnceCell<BTreeMap<String, Vec<Message>>>,
}

/// Every scenario that applies. Those that wait come first, so that their waits overlap the rest.
pub(crate) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let kinds = [
        survival::scenarios,
        lifecycle::scenarios,
        input::unusual::scenarios,
        survival::floods,
        features::scenarios,
        http::scenarios,
        input::malformed::scenarios,
        tools::scenarios,
        input::combinations::scenarios,
    ];
    kinds.iter().flat_map(|kind| kind(plan)).filter(|scenario| !scenario.steps.is_empty()).collect()
}

fn call(tool: &Value, arguments: Value) -> Message {
    Message::request("tools/call").params(json!({"name": tool["name"], "arguments": arguments}))
}

impl<'a> Plan<'a> {
    /// The same with only a few tools, and not the `count` that scenarios take first.
    pub fn sparing(&self, count: usize) -> Self {
        let tools = self.preferred().into_iter().skip(count).take(CANDIDATES).collect();
        Self { tools, candidates: OnceCell::new(), ..*self }
    }

    /// A tool that takes a delay is made for testing, and one that needs nothing has nothing to refuse.
    fn preferred(&self) -> Vec<&'a Value> {
        let mut tools = self.tools.clone();
        tools.sort_by_cached_key(|tool| {
            (self.arguments(tool).slow(0).is_none(), self.arguments(tool).least() != json!({}))
        });
        tools
    }

    fn probe(&self) -> Message {
        Message::request(self.peer.health_method())
    }

    fn over(&self, transport: Transport) -> bool {
        self.peer.transport == transport
    }

    fn arguments(&self, tool: &'a Value) -> Generator<'a> {
        Generator::new(&tool["inputSchema"], self.scratch)
    }

    /// A tool that takes a delay, and a call to it that stays in flight for `ms` milliseconds.
    fn slow_call(&self, ms: u64) -> Option<(&'a str, Message)> {
        self.tools.iter().find_map(|tool| Some((tool["name"].as_str()?, call(tool, self.arguments(tool).slow(ms)?))))
    }

    /// A request that is likely to be answered at once, and that a server runs in a task of its own.
    fn quick_call(&self) -> Option<Message> {
        self.candidates().get("tools/call")?.first().cloned()
    }

    fn candidates(&self) -> &BTreeMap<String, Vec<Message>> {
        self.candidates.get_or_init(|| candidates(self))
    }

    /// The first page of each list that the server declares.
    fn lists(&self) -> impl Iterator<Item = Message> {
        LISTS.iter().filter(|list| self.peer.declares(list.capability)).map(|list| Message::request(list.method))
    }

    /// For each method that the server offers, some requests of which one is likely to succeed.
    fn ordinary(&self) -> impl Iterator<Item = Vec<Message>> {
        self.candidates().values().cloned()
    }

    /// Shows that the server serves `method` at all, without which its refusals show nothing.
    fn control(&self, method: &str) -> Option<Step> {
        Some(Step::Control("control".into(), self.candidates().get(method)?.clone()))
    }

    /// What the scenarios leave out.
    pub fn limits(&self) -> Vec<String> {
        let counts = [("resources", self.resources.len()), ("prompts", self.peer.prompts.len())];
        let beyond = counts.into_iter().filter(|(_, count)| *count > features::MAX_FETCHED);
        beyond.map(|(kind, count)| format!("of {count} {kind}, all but the first {}", features::MAX_FETCHED)).collect()
    }
}

/// The ordinary requests of `plan`, by their method.
fn candidates(plan: &Plan) -> BTreeMap<String, Vec<Message>> {
    let calls = plan.preferred().into_iter().take(CANDIDATES).map(|tool| call(tool, plan.arguments(tool).least()));
    let mut by_method: BTreeMap<String, Vec<Message>> = BTreeMap::new();
    for message in plan.lists().chain(calls).chain(features::ordinary(plan, CANDIDATES)) {
        by_method.entry(message.method.clone()).or_default().push(message);
    }
    by_method
}
