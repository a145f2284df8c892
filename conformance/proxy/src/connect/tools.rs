//! The tools of one server, as first seen and as they are now: AT-804 to AT-806.

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;

use mcpassay_attest::tool_digest;
use mcpassay_tools::Screen;
use serde_json::Value;

use super::integrity::{CHANGED, Judgement};
use crate::rpc::{self, Key};
use crate::{excerpt, note};

/// Tools beyond these could change unseen, so they are not offered.
const MAX_TOOLS: usize = 10_000;
const MAX_NAME: usize = 128;
const MAX_SCHEMA: usize = 16 << 10;
const MAX_SHOWN: usize = 4000;

#[derive(Default)]
pub struct Tools {
    seen: RefCell<HashMap<Key, Seen>>,
    screen: RefCell<Screen>,
    /// Counts the reasons to think that the list has changed.
    staleness: Cell<u64>,
    /// That count when the last whole list was asked for.
    listed_at: Cell<u64>,
    /// Whether a whole list has come in this run, or we have asked for one.
    pub was_listed: Cell<bool>,
    /// The tool for whose call the list is being fetched. That call asks the user about it.
    pub called: Cell<Option<Key>>,
}

#[derive(Default)]
struct Seen {
    approved: Option<Key>,
    schema: Value,
    change: Option<Change>,
}

/// A definition that the user has not approved.
#[derive(Clone)]
pub struct Change {
    pub name: Key,
    pub digest: Key,
    /// The code of the refusal.
    pub reason: &'static str,
    /// The name, fit for the log.
    pub label: String,
    pub shown: String,
}

impl Tools {
    pub fn mark_stale(&self) {
        self.staleness.update(|count| count + 1);
    }

    pub fn staleness(&self) -> u64 {
        self.staleness.get()
    }

    /// Records that a whole list came, which was asked for at that count of [`Self::staleness`].
    pub fn listed(&self, asked_at: u64) {
        self.listed_at.update(|count| count.max(asked_at));
        self.was_listed.set(true);
    }

    /// Whether the definition that we hold of a tool may be out of date.
    pub fn is_stale(&self, name: &Value) -> bool {
        self.listed_at.get() != self.staleness.get() && self.seen.borrow().contains_key(&rpc::key(name))
    }

    pub fn knows(&self, name: &Value) -> bool {
        self.seen.borrow().contains_key(&rpc::key(name))
    }

    /// The screen for this server's texts.
    pub fn screen(&self) -> Ref<'_, Screen> {
        self.screen.borrow()
    }

    /// The input schema of a tool as it was last listed, which is the approved one unless it has a [`Self::change`].
    pub fn schema(&self, name: &Value) -> Option<Value> {
        Some(self.seen.borrow().get(&rpc::key(name))?.schema.clone())
    }

    /// Takes the tools that need approval out of one page of a list, and gives those that are new. A first sight
    /// approves, unless `judge` objects.
    pub fn review(
        &self,
        response: &mut Value,
        keep_schemas: bool,
        judge: impl Fn(&Screen, &Value) -> Judgement,
    ) -> Vec<Change> {
        let (mut seen, mut changes) = (self.seen.borrow_mut(), Vec::new());
        let Some(tools) = response.pointer_mut("/result/tools").and_then(Value::as_array_mut) else { return changes };
        let names = tools.iter().filter_map(|tool| tool["name"].as_str()).filter(|name| name.len() <= MAX_NAME);
        self.screen.borrow_mut().learn(names.take(MAX_TOOLS - seen.len()).map(str::to_owned));
        tools.retain(|tool| {
            let (name, digest) = (rpc::key(&tool["name"]), tool_digest(tool));
            if seen.len() == MAX_TOOLS && !seen.contains_key(&name) {
                note("a server's tools beyond the first 10,000 are not offered");
                return false;
            }
            let seen = seen.entry(name).or_default();
            if seen.approved != Some(digest) && seen.change.as_ref().is_none_or(|change| change.digest != digest) {
                let objection = match judge(&self.screen(), tool) {
                    Judgement::Withheld(reason, evidence) => Some((reason, excerpt(&evidence, MAX_SHOWN) + "\n")),
                    Judgement::Unopposed if seen.approved.is_some() => Some((CHANGED, String::new())),
                    Judgement::Unopposed | Judgement::Pinned => None,
                };
                seen.approved = if objection.is_none() { Some(digest) } else { seen.approved };
                seen.change = objection.map(|(reason, evidence)| {
                    let (label, whole) =
                        (excerpt(&rpc::shown(&tool["name"]), 64), excerpt(&rpc::shown(tool), MAX_SHOWN));
                    Change { name, digest, reason, label, shown: evidence + &whole }
                });
                changes.extend(seen.change.clone());
            }
            seen.change.take_if(|_| seen.approved == Some(digest));
            if keep_schemas {
                // What the lock does not hold is not kept at any size.
                let is_kept = seen.change.is_none() || tool["inputSchema"].to_string().len() <= MAX_SCHEMA;
                seen.schema = if is_kept { tool["inputSchema"].clone() } else { false.into() };
            }
            seen.change.is_none()
        });
        changes
    }

    pub fn approved(&self, name: &Value) -> Option<Key> {
        self.seen.borrow().get(&rpc::key(name))?.approved
    }

    pub fn change(&self, name: &Value) -> Option<Change> {
        self.seen.borrow().get(&rpc::key(name))?.change.clone()
    }

    pub fn approve(&self, change: &Change) {
        if let Some(seen) = self.seen.borrow_mut().get_mut(&change.name) {
            seen.approved = Some(change.digest);
            seen.change.take_if(|latest| latest.digest == change.digest);
        }
    }
}
