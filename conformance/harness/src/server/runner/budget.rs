//! How often each tool may still be called. Even a tool that changes nothing may cost money.
//!
//! The calls that a scenario plans are set aside for it, so that the second tries of others cannot use them up.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use mcpassay_spec::Revision;

/// A number of calls for each tool.
pub(crate) type Calls = BTreeMap<String, usize>;

#[derive(Default)]
pub(crate) struct Budget {
    /// The most calls of each tool, if there is a limit.
    most: Option<usize>,
    /// The calls that have been made or set aside.
    taken: RefCell<Calls>,
    set_aside: RefCell<HashMap<(Revision, String), Calls>>,
}

impl Budget {
    pub fn of(most: usize) -> Self {
        Self { most: Some(most), ..Self::default() }
    }

    /// Whether `tool` can have so many calls set aside. A fifth is kept for further rounds, second tries, and playing
    /// failures again.
    pub fn can_set_aside(&self, tool: &str, calls: usize) -> bool {
        self.most.is_none_or(|most| self.taken(tool) + calls <= most - most / 5)
    }

    pub fn set_aside(&self, revision: Revision, scenario: &str, calls: Calls) {
        for (tool, calls) in &calls {
            *self.taken.borrow_mut().entry(tool.clone()).or_default() += calls;
        }
        self.set_aside.borrow_mut().insert((revision, scenario.to_owned()), calls);
    }

    /// What was set aside for a scenario, which it gets once.
    pub(super) fn claim(&self, revision: Revision, scenario: &str) -> Calls {
        self.set_aside.borrow_mut().remove(&(revision, scenario.to_owned())).unwrap_or_default()
    }

    pub(super) fn give_back(&self, unused: Calls) {
        for (tool, calls) in unused {
            self.taken.borrow_mut().entry(tool).and_modify(|taken| *taken -= calls);
        }
    }

    /// Whether `tool` can have one more call, by a scenario that has these `claimed`.
    pub(super) fn affords(&self, tool: &str, claimed: &Calls) -> bool {
        claimed.get(tool) > Some(&0) || self.most.is_none_or(|most| self.taken(tool) < most)
    }

    pub(super) fn spend(&self, tool: &str, claimed: &mut Calls) {
        match claimed.get_mut(tool) {
            Some(calls @ 1..) => *calls -= 1,
            _ if self.most.is_some() => *self.taken.borrow_mut().entry(tool.to_owned()).or_default() += 1,
            _ => {}
        }
    }

    fn taken(&self, tool: &str) -> usize {
        self.taken.borrow().get(tool).copied().unwrap_or_default()
    }
}
