//! The approval of tools: AT-804 for a host, and AT-609 for a client.

use std::collections::HashMap;

use serde_json::Value;

use crate::message::Message;
use crate::{Bytes, Certificate, Reason, tool_digest};

/// The tools that the user has approved (AT-804).
#[derive(Clone, Debug, Default)]
pub struct ToolApprovals {
    digests: HashMap<(String, String), Bytes<32>>,
}

impl ToolApprovals {
    /// Records that the user approves `tool`, as `tools/list` gave it, in place of any of that name.
    pub fn approve(&mut self, server: &str, tool: &Value) {
        self.digests.insert(Self::key(server, tool), tool_digest(tool));
    }

    /// Whether some tool of this name was approved.
    pub fn knows(&self, server: &str, tool: &Value) -> bool {
        self.digests.contains_key(&Self::key(server, tool))
    }

    /// Refuses a tool that differs from the approved one. One that was never approved has not changed.
    pub fn check(&self, server: &str, tool: &Value) -> Result<(), Reason> {
        let approved = self.digests.get(&Self::key(server, tool));
        Reason::ToolChanged.unless(approved.is_none_or(|digest| *digest == tool_digest(tool)))
    }

    fn key(server: &str, tool: &Value) -> (String, String) {
        (server.to_owned(), tool["name"].as_str().unwrap_or_default().to_owned())
    }
}

/// The digest that each tool of one server is held to: the one that the user approved, or else the first certified.
#[derive(Default)]
pub(crate) struct HeldTools(HashMap<String, Bytes<32>>);

impl HeldTools {
    pub fn approve(&mut self, name: &str, digest: Bytes<32>) {
        self.0.insert(name.to_owned(), digest);
    }

    /// A later certificate adds tools, and changes none.
    pub fn learn(&mut self, certificate: &Certificate) {
        for (name, digest) in certificate.tools.iter().flatten() {
            self.0.entry(name.clone()).or_insert(*digest);
        }
    }

    /// The digest for the envelope of `message`, if that calls a tool which is held.
    pub fn bind(&self, message: &Message, certificate: &Certificate) -> Result<Option<Bytes<32>>, Reason> {
        let name = message.value["params"]["name"].as_str().filter(|_| message.is_call());
        let Some((name, held)) = name.and_then(|name| self.0.get_key_value(name)) else { return Ok(None) };
        let certified = certificate.tools.as_ref().and_then(|tools| tools.get(name));
        Reason::ToolChanged.unless(certified.is_none_or(|certified| certified == held)).map(|()| Some(*held))
    }

    /// Takes the tools that have changed out of a result.
    pub fn withhold(&self, message: &mut Value) -> Vec<Value> {
        let has_changed = |tool: &mut Value| {
            tool["name"].as_str().and_then(|name| self.0.get(name)).is_some_and(|held| *held != tool_digest(tool))
        };
        let tools = message.get_mut("result").and_then(|result| result.get_mut("tools")?.as_array_mut());
        tools.map(|tools| tools.extract_if(.., has_changed).collect()).unwrap_or_default()
    }
}
