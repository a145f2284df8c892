//! What is known of a server before it is attacked: its transport, and the tools that scenarios may call.

use mcpassay_spec::Transport;
use mcpassay_spec::wire::ABSENT;
use serde_json::Value;
use tempfile::TempDir;

use crate::connection::Known;
use crate::ending::Stop;
use crate::script::{ASKING_TOOLS, PLAIN_TOOL};
use crate::{Setup, plain};

/// The server's tools that stand for those of a scenario, each with its arguments.
#[derive(Default)]
pub struct Survey {
    pub known: Known,
    pub plain_tool: Option<(Value, Value)>,
    pub asking_tools: Vec<(Value, Value)>,
    /// Whether the server's tools are still being tried, by calls that are chosen among the allowed ones.
    pub is_under_way: bool,
    /// Whether the server has, or may have on a page that we did not read, a barred tool of the name that we make up.
    pub bars_our_tool: bool,
    /// The folders that the tools' arguments name.
    pub scratch: Vec<TempDir>,
}

impl Survey {
    pub fn gives_states(&self) -> bool {
        !self.asking_tools.is_empty()
    }

    /// A URL does not say which of the two transports is behind it.
    pub fn transport(&self, setup: &Setup) -> Transport {
        if self.known.old_transport { Transport::Sse } else { setup.transport() }
    }

    /// Replaces the placeholder for a tool in a call.
    pub fn name_tool(&self, message: &mut Value) -> Result<(), Stop> {
        let (tool, kind) = match message["params"]["name"].as_str() {
            Some(PLAIN_TOOL) => (self.plain_tool.as_ref(), "a tool that answers generated arguments"),
            name => match ASKING_TOOLS.iter().position(|&asking| Some(asking) == name) {
                Some(0) => (self.asking_tools.first(), "a tool that gives a requestState"),
                Some(index) => (self.asking_tools.get(index), "two tools that give a requestState"),
                None => return Ok(()),
            },
        };
        let missing = || Stop::Stuck(format!("it needs {kind}, among those that --tools allows"));
        (message["params"]["name"], message["params"]["arguments"]) = tool.ok_or_else(missing)?.clone();
        Ok(())
    }

    /// Refuses a message for a real server, if it calls a tool that `--tools` does not allow.
    pub fn admit(&self, message: &Value) -> Result<(), Stop> {
        let is_allowed = |name: &str| {
            self.is_under_way
                || self.known.tools.iter().any(|tool| tool["name"] == name)
                || name.contains(ABSENT)
                || (name == plain::TOOL && !self.bars_our_tool)
        };
        let members = message.as_array().map_or(std::slice::from_ref(message), Vec::as_slice);
        let calls = members.iter().filter(|member| plain::method(member) == "tools/call");
        match calls
            .map(|call| &call["params"]["name"])
            .find(|name| !name.is_null() && !name.as_str().is_some_and(is_allowed))
        {
            Some(name) => {
                Err(Stop::Stuck(format!("it calls the tool {name}, which is not among those that --tools allows")))
            }
            None => Ok(()),
        }
    }
}
