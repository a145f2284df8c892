//! Isolation between servers, and the approval of tools: section 8.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::str::FromStr;

use serde_json::{Value, json};

use crate::{Bytes, Invalid, Reason, crypto, json, tool_digest};

const MAX_UNUSED_CONSENTS: usize = 1024;

/// Whether content may flow from one server to another (AT-801).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Isolation {
    /// Always.
    None,
    /// When the user agrees, each time.
    #[default]
    UserPrompted,
    /// Never.
    Strict,
}

impl FromStr for Isolation {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "none" => Ok(Self::None),
            "user-prompted" => Ok(Self::UserPrompted),
            "strict" => Ok(Self::Strict),
            _ => Err(Invalid::new("the isolation levels are none, user-prompted and strict")),
        }
    }
}

/// What one model has seen. Servers are called by the host's own names for them, never by what they claim.
#[derive(Clone, Debug)]
pub struct Context {
    isolation: Isolation,
    tainted_by: BTreeSet<String>,
    consents: VecDeque<Bytes<32>>,
}

impl Context {
    /// A context that no server's text has entered.
    pub fn new(isolation: Isolation) -> Self {
        Self { isolation, tainted_by: BTreeSet::new(), consents: VecDeque::new() }
    }

    /// Records that text of `server` has entered it, a description or instructions too.
    pub fn taint(&mut self, server: &str) {
        if !self.tainted_by.contains(server) {
            self.tainted_by.insert(server.to_owned());
        }
    }

    /// The other servers whose text a message to `destination` could carry.
    pub fn sources(&self, destination: &str) -> Vec<&str> {
        self.tainted_by.iter().map(String::as_str).filter(|&source| source != destination).collect()
    }

    /// Decides on a message to `destination`, and uses up the consent that lets it pass. Of responses, pass only the
    /// answers to sampling.
    pub fn authorise(&mut self, destination: &str, message: &Value) -> Result<(), Reason> {
        if !has_content(message) || self.sources(destination).is_empty() {
            return Ok(());
        }
        match self.isolation {
            Isolation::None => Ok(()),
            Isolation::Strict => Err(Reason::FlowDenied),
            Isolation::UserPrompted => {
                let flow = self.flow(destination, message);
                let index = self.consents.iter().position(|consent| *consent == flow).ok_or(Reason::ConsentRequired)?;
                self.consents.remove(index);
                Ok(())
            }
        }
    }

    /// Records that the user agrees to this message, once, from the present [sources](Self::sources) (AT-802).
    pub fn consent(&mut self, destination: &str, message: &Value) {
        if self.consents.len() == MAX_UNUSED_CONSENTS {
            self.consents.pop_front();
        }
        self.consents.push_back(self.flow(destination, message));
    }

    fn flow(&self, destination: &str, message: &Value) -> Bytes<32> {
        let mut content = message.get("result").or(message.get("params")).cloned().unwrap_or_else(|| json!({}));
        if let Some(members) = content.as_object_mut() {
            members.remove("_meta");
        }
        crypto::sha256(&json::canonical(&json!([self.sources(destination), destination, message["method"], content])))
    }
}

fn has_content(message: &Value) -> bool {
    match message["method"].as_str() {
        Some(method) => matches!(method, "tools/call" | "resources/read" | "prompts/get" | "completion/complete"),
        None => message.get("result").is_some(),
    }
}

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
