//! What is known of a peer before its traffic is judged.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::provocation::Routine;
use crate::{Feature, Revision, Role, Transport};

/// The terms under which a peer is judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeerInfo {
    /// The side that the peer plays.
    pub role: Role,
    /// The revision under test.
    pub revision: Revision,
    /// How its bytes travel.
    pub transport: Transport,
    /// Whether it is reached at a loopback address.
    pub loopback: bool,
    /// Every revision that it agreed to.
    pub spoken: Vec<Revision>,
    /// The capabilities that it declared.
    pub capabilities: Value,
    /// The tools that it listed.
    pub tools: Vec<Value>,
    /// The prompts that it listed.
    pub prompts: Vec<Value>,
    /// The credentials that it was given. They are never stored.
    #[serde(skip)]
    pub credentials: Vec<Credential>,
    /// What a client does with a plain server.
    #[serde(default)]
    pub routine: Routine,
    /// Where each of many tools is in the list.
    #[serde(skip)]
    positions: OnceLock<HashMap<String, usize>>,
}

/// A value that the user gave as a secret, and that the peer should not send to anyone.
#[derive(Clone, Debug)]
pub struct Credential {
    /// Where it was given, such as the name of a variable.
    pub source: String,
    /// The ways in which it may be written.
    pub spellings: Vec<String>,
}

impl PeerInfo {
    /// A peer of which nothing is known yet.
    pub fn new(role: Role, revision: Revision, transport: Transport) -> Self {
        Self {
            role,
            revision,
            transport,
            loopback: true,
            spoken: Vec::new(),
            capabilities: Value::Null,
            tools: Vec::new(),
            prompts: Vec::new(),
            credentials: Vec::new(),
            routine: Routine::default(),
            positions: OnceLock::new(),
        }
    }

    /// Whether the revision has no handshake.
    pub fn stateless(&self) -> bool {
        self.revision.has(Feature::Stateless)
    }

    /// Whether the peer declared the capability at a dotted `path`, such as `resources.subscribe`.
    pub fn declares(&self, path: &str) -> bool {
        declared(&self.capabilities, path)
    }

    /// Whether the peer also speaks a newer revision of the same era, whose code this one mostly runs.
    pub fn has_newer_in_era(&self) -> bool {
        self.spoken.iter().any(|other| *other > self.revision && other.has(Feature::Stateless) == self.stateless())
    }

    /// Whether the peer also speaks a revision that has a handshake.
    pub fn has_handshake(&self) -> bool {
        self.spoken.iter().any(|revision| revision.has(Feature::Handshake))
    }

    /// The request that every healthy server answers, and that changes nothing.
    pub fn health_method(&self) -> &'static str {
        if self.stateless() { "server/discover" } else { "ping" }
    }

    /// The listed tool of this name.
    pub fn tool(&self, name: &Value) -> Option<&Value> {
        let name = name.as_str()?;
        let names =
            || self.tools.iter().enumerate().rev().filter_map(|(at, it)| Some((it["name"].as_str()?.into(), at)));
        match self.tools.len() {
            ..=64 => self.tools.iter().find(|tool| tool["name"] == name),
            _ => self.tools.get(*self.positions.get_or_init(|| names().collect()).get(name)?),
        }
    }
}

/// Whether `capabilities` has something other than null or false at a dotted `path`.
pub(crate) fn declared(capabilities: &Value, path: &str) -> bool {
    !matches!(path.split('.').fold(capabilities, |value, key| &value[key]), Value::Null | Value::Bool(false))
}
