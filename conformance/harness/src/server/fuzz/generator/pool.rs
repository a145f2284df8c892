//! What a server offers under one revision, worked out once into harmless requests.

use std::path::Path;
use std::rc::Rc;

use mcpassay_spec::PeerInfo;

use super::prelude::*;
use crate::mcp::dialect::{all_capabilities, modest_capabilities};
use crate::mcp::instances;
use crate::server::fuzz::case::SCRATCH;
use crate::server::scenarios::Plan;
use crate::server::scenarios::features::{argument_text, completions};
use crate::server::survey::Offer;

const MAX_TOOLS: usize = 200;
/// How many kinds of client there are.
pub(crate) const CLIENTS: usize = 3;
/// How long a call is kept in flight, so that something can be done beside it, and so that it can be cancelled in time.
pub(super) const BRIEF_MS: u64 = 30;
pub(super) const SLOW_MS: u64 = 450;

pub(crate) struct RequestPool {
    pub peer: Rc<PeerInfo>,
    /// Those that may be called.
    pub(super) tools: Vec<Tool>,
    pub(super) uris: Vec<Value>,
    /// The name of each prompt, and the arguments that it needs.
    pub(super) prompts: Vec<(Value, Value)>,
    pub(super) completions: Vec<Message>,
}

pub(super) struct Tool {
    pub name: Value,
    pub schema: Value,
    pub least: Value,
    pub most: Value,
    pub invalid: Vec<Value>,
    /// The arguments that make it take `BRIEF_MS` and `SLOW_MS`, if it can be told to.
    pub brief: Option<Value>,
    pub slow: Option<Value>,
}

impl Tool {
    fn new(tool: &Value) -> Self {
        let schema = &tool["inputSchema"];
        let arguments = || instances::Generator::new(schema, Path::new(SCRATCH));
        let slow = arguments().slow(SLOW_MS);
        Self {
            name: tool["name"].clone(),
            schema: schema.clone(),
            least: arguments().least(),
            most: arguments().most(),
            invalid: arguments().invalid(),
            // A delay in whole seconds is never brief.
            brief: arguments().slow(BRIEF_MS).filter(|brief| Some(brief) != slow.as_ref()),
            slow,
        }
    }

    pub fn call(&self, arguments: &Value) -> Message {
        Message::request("tools/call").params(json!({"name": self.name, "arguments": arguments}))
    }
}

impl RequestPool {
    pub fn new(offer: Offer, may_call: impl Fn(&Value) -> bool) -> Self {
        let Offer { peer, resources, templates } = offer;
        let (scratch, timeout) = (Path::new(SCRATCH), std::time::Duration::ZERO);
        let (resources, templates) = (&resources, &templates);
        let plan = Plan {
            max_calls: usize::MAX,
            peer: &peer,
            tools: Vec::new(),
            resources,
            templates,
            scratch,
            timeout,
            candidates: Default::default(),
        };
        let prompt = |prompt: &Value| {
            let required = items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
            let named =
                |argument: &Value| Some((argument["name"].as_str()?.to_owned(), argument_text(&plan, argument)));
            (prompt["name"].clone(), Value::Object(required.filter_map(named).collect()))
        };
        Self {
            tools: peer.tools.iter().filter(|tool| may_call(tool)).take(MAX_TOOLS).map(Tool::new).collect(),
            uris: resources.iter().map(|resource| resource["uri"].clone()).filter(Value::is_string).collect(),
            prompts: peer.prompts.iter().filter(|prompt| prompt["name"].is_string()).map(prompt).collect(),
            completions: completions(&plan, 12),
            peer: Rc::new(peer),
        }
    }

    /// What the client of this number declares: everything, nothing, or a little.
    pub fn client(&self, number: usize) -> Value {
        match number % CLIENTS {
            0 => all_capabilities(self.peer.revision),
            1 => json!({}),
            _ => modest_capabilities(self.peer.revision),
        }
    }
}
