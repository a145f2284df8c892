//! The approval of tools: AT-804.

use std::collections::HashMap;

use serde_json::Value;

use crate::{Bytes, Reason, tool_digest};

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
