//! The fixed scenarios that certify a server, one file for each kind of traffic.

pub(crate) mod features;
mod headers;
mod lifecycle;
mod malformed;
mod races;
mod tools;
mod unusual;

use std::path::Path;
use std::time::Duration;

use mcpassay_spec::{Profile, Transport};
use serde_json::{Value, json};

use crate::arguments::Generator;
use crate::scenario::{Message, Scenario};

/// What every file of scenarios uses.
mod prelude {
    pub(super) use mcpassay_spec::wire::*;
    pub(super) use mcpassay_spec::{Feature, Transport};
    pub(super) use serde_json::{Value, json};

    pub(super) use super::{Plan, call};
    pub(super) use crate::scenario::Step::*;
    pub(super) use crate::scenario::{Edit, Id, Message, Phase, Scenario, Start, Twist};
}

/// What a server offers, and what we may do with it.
pub(crate) struct Plan<'a> {
    pub profile: &'a Profile,
    /// The tools that may be called.
    pub tools: Vec<&'a Value>,
    pub resources: &'a [Value],
    pub templates: &'a [Value],
    pub scratch: &'a Path,
    /// How long a response is waited for.
    pub timeout: Duration,
}

/// Every scenario that applies. Those that wait come first, so that their waits overlap the rest.
pub(crate) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let kinds = [
        races::scenarios,
        lifecycle::scenarios,
        unusual::scenarios,
        races::floods,
        features::scenarios,
        headers::scenarios,
        malformed::scenarios,
        tools::scenarios,
    ];
    kinds.iter().flat_map(|kind| kind(plan)).filter(|scenario| !scenario.steps.is_empty()).collect()
}

fn call(tool: &Value, arguments: Value) -> Message {
    Message::request("tools/call").params(json!({"name": tool["name"], "arguments": arguments}))
}

impl<'a> Plan<'a> {
    fn probe(&self) -> Message {
        Message::request(self.profile.probe())
    }

    fn over(&self, transport: Transport) -> bool {
        self.profile.transport == transport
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
        let delays = self.tools.iter().find(|tool| self.arguments(tool).slow(0).is_some());
        delays.or(self.tools.first()).map(|tool| call(tool, self.arguments(tool).least()))
    }
}
