//! The tools of one server, as first seen and as they are now: AT-804 to AT-806.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use mcpassay_attest::tool_digest;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::proxy::excerpt;
use crate::proxy::rpc::{self, Key};

/// Tools beyond these could change unseen, so they are not offered.
const MAX_TOOLS: usize = 10_000;
const MAX_SHOWN: usize = 4000;

#[derive(Default)]
pub struct Tools {
    seen: RefCell<HashMap<Key, Seen>>,
    /// Counts the reasons to think that the list has changed.
    doubts: Cell<u64>,
    /// That count when the last whole list was asked for.
    listed_at: Cell<u64>,
    pub refreshing: Mutex<()>,
}

struct Seen {
    approved: Key,
    change: Option<Change>,
}

/// A definition that the user has not approved.
#[derive(Clone)]
pub struct Change {
    name: Key,
    pub digest: Key,
    pub shown: String,
}

impl Tools {
    pub fn doubt(&self) {
        self.doubts.update(|count| count + 1);
    }

    pub fn doubts(&self) -> u64 {
        self.doubts.get()
    }

    /// Records that a whole list came, which was asked for at that count of [`Self::doubts`].
    pub fn listed(&self, asked_at: u64) {
        self.listed_at.update(|count| count.max(asked_at));
    }

    /// Whether the definition that we hold of a tool may be out of date.
    pub fn is_stale(&self, name: &Value) -> bool {
        self.listed_at.get() != self.doubts.get() && self.seen.borrow().contains_key(&rpc::key(name))
    }

    /// Takes the changed tools out of one page of a list, and gives the changes that are new. A first sight approves.
    pub fn review(&self, response: &mut Value) -> Vec<Change> {
        let (mut seen, mut changes) = (self.seen.borrow_mut(), Vec::new());
        let Some(tools) = response.pointer_mut("/result/tools").and_then(Value::as_array_mut) else { return changes };
        tools.retain(|tool| {
            let (name, digest) = (rpc::key(&tool["name"]), tool_digest(tool));
            if seen.len() == MAX_TOOLS && !seen.contains_key(&name) {
                return false;
            }
            let seen = seen.entry(name).or_insert(Seen { approved: digest, change: None });
            if seen.approved == digest {
                seen.change = None;
            } else if seen.change.as_ref().is_none_or(|change| change.digest != digest) {
                seen.change = Some(Change { name, digest, shown: excerpt(&tool.to_string(), MAX_SHOWN) });
                changes.extend(seen.change.clone());
            }
            seen.change.is_none()
        });
        changes
    }

    pub fn change(&self, name: &Value) -> Option<Change> {
        self.seen.borrow().get(&rpc::key(name))?.change.clone()
    }

    pub fn approve(&self, change: &Change) {
        if let Some(seen) = self.seen.borrow_mut().get_mut(&change.name) {
            seen.approved = change.digest;
            seen.change.take_if(|latest| latest.digest == change.digest);
        }
    }
}
