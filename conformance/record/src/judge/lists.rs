//! The tools or the prompts that a server has listed, and the definition under which each was used.
//!
//! A list may change at any time. A definition that may not have been in force is not given to the monitors.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use mcpassay_harness::secrets::MASK;
use mcpassay_spec::wire::{OVERTAKING_MS, items};
use serde_json::Value;

const MAX_ITEMS: usize = 10_000;
/// How long a list is trusted at the least, where it says how long it stays fresh.
const LEAST_TTL_MS: u64 = 60_000;

#[derive(Default)]
pub struct List {
    /// Each definition by its name, and until when it holds.
    listed: BTreeMap<String, (Rc<Value>, u64)>,
    /// For each name that the window uses, its one definition, and when it was last used.
    used: HashMap<String, (Option<Rc<Value>>, u64)>,
}

impl List {
    /// Takes the page that `result` has under `member`.
    pub fn add_page(&mut self, result: &Value, member: &str, ms: u64) {
        let until = result["ttlMs"].as_u64().map_or(u64::MAX, |ttl| ms.saturating_add(ttl.max(LEAST_TTL_MS)));
        for (name, item) in items(&result[member]).iter().filter_map(|item| Some((item["name"].as_str()?, item))) {
            if let Some((definition, _)) = self.used.get_mut(name) {
                definition.take_if(|definition| **definition != *item);
            }
            self.listed.remove(name);
            if self.listed.len() < MAX_ITEMS && !item["outputSchema"].to_string().contains(MASK) {
                self.listed.insert(name.into(), (Rc::new(item.clone()), until));
            }
        }
    }

    /// Notes a request for `name`, or its response.
    pub fn note_use(&mut self, name: &str, ms: u64) {
        let current = self.listed.get(name).filter(|(_, until)| ms <= *until).map(|(item, _)| item.clone());
        let (definition, last) = self.used.entry(name.into()).or_insert((current.clone(), ms));
        definition.take_if(|definition| current.as_ref() != Some(definition));
        *last = ms;
    }

    /// The list has changed, perhaps a moment before `ms`.
    pub fn invalidate(&mut self, ms: u64) {
        self.listed.clear();
        let recent = self.used.values_mut().filter(|(_, last)| last.saturating_add(OVERTAKING_MS) >= ms);
        recent.for_each(|(definition, _)| *definition = None);
    }

    /// Forgets the uses of all names but those that are still `open`.
    pub fn turn_over(&mut self, open: &[&str]) {
        self.used.retain(|name, _| open.contains(&name.as_str()));
    }

    pub fn in_use(&self) -> Vec<Value> {
        self.used.values().filter_map(|(definition, _)| definition.as_deref().cloned()).collect()
    }
}
