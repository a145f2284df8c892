//! The tools or the prompts that a server has listed, and the definition under which each was used.
//!
//! A list may change at any time. A definition that may not have been in force is not given to the monitors. It is in
//! force while its page is fresh, or while a change would have been announced, and none was.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use mcpassay_harness::secrets::MASK;
use mcpassay_spec::wire::{OVERTAKING_MS, items};
use serde_json::Value;

use super::names::Name;

const MAX_ITEMS: usize = 10_000;

#[derive(Default)]
pub struct List {
    listed: BTreeMap<String, Listed>,
    /// For each name that the window uses, its one definition, and when it was last used.
    used: HashMap<String, (Option<Rc<Value>>, u64)>,
    /// The ids of the open requests for a page that were sent since the last change, each with its line.
    asked: HashMap<Name, u64>,
    /// The line since which a change would have been announced.
    watched_since: Option<u64>,
}

struct Listed {
    definition: Rc<Value>,
    /// The line of the request for its page.
    asked_at: u64,
    stale_at_ms: u64,
}

impl List {
    /// Notes whether a change at `line` would be announced.
    pub fn watch(&mut self, is_watched: bool, line: u64) {
        self.watched_since = self.watched_since.or(Some(line)).filter(|_| is_watched);
    }

    /// Notes a request for a page.
    pub fn ask(&mut self, id: Option<Name>, line: u64) {
        if self.asked.len() >= MAX_ITEMS {
            self.asked.clear();
        }
        self.asked.extend(id.map(|id| (id, line)));
    }

    /// Takes the page that the result for `id` has under `member`.
    pub fn add_page(&mut self, id: Option<Name>, result: &Value, member: &str, ms: u64) {
        let asked_at = id.and_then(|id| self.asked.remove(&id));
        let stale_at_ms = ms.saturating_add(result["ttlMs"].as_u64().unwrap_or_default());
        for (name, item) in items(&result[member]).iter().filter_map(|item| Some((item["name"].as_str()?, item))) {
            if let Some((definition, _)) = self.used.get_mut(name) {
                definition.take_if(|definition| **definition != *item);
            }
            self.listed.remove(name);
            if let Some(asked_at) = asked_at
                && self.listed.len() < MAX_ITEMS
                && !item["outputSchema"].to_string().contains(MASK)
            {
                self.listed.insert(name.into(), Listed { definition: Rc::new(item.clone()), asked_at, stale_at_ms });
            }
        }
    }

    /// Notes a request for `name`, or its response.
    pub fn note_use(&mut self, name: &str, ms: u64) {
        let holds = |it: &&Listed| ms < it.stale_at_ms || self.watched_since.is_some_and(|since| since <= it.asked_at);
        let current = self.listed.get(name).filter(holds).map(|it| it.definition.clone());
        let (definition, last) = self.used.entry(name.into()).or_insert((current.clone(), ms));
        definition.take_if(|definition| current.as_ref() != Some(definition));
        *last = ms;
    }

    /// The list has changed, perhaps a moment before `ms`.
    pub fn invalidate(&mut self, ms: u64) {
        self.listed.clear();
        self.asked.clear();
        let recent = self.used.values_mut().filter(|(_, last)| last.saturating_add(OVERTAKING_MS) >= ms);
        recent.for_each(|(definition, _)| *definition = None);
    }

    /// Forgets the uses of all names but those that are still `open`.
    pub fn turn_over(&mut self, open: &[&str]) {
        self.used.retain(|name, _| open.contains(&name.as_str()));
    }

    /// The names that were used under no sure definition.
    pub fn in_doubt(&self) -> impl Iterator<Item = &str> {
        self.used.iter().filter(|(_, (definition, _))| definition.is_none()).map(|(name, _)| name.as_str())
    }

    pub fn in_use(&self) -> Vec<Value> {
        self.used.values().filter_map(|(definition, _)| definition.as_deref().cloned()).collect()
    }
}
