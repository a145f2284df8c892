//! `--only`: the ids that a run reports, and the scenarios that those need.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet, GlobSetBuilder};
use mcpassay_spec::{Revision, Role, catalogue};

use crate::Error;
use crate::scenario::{Phase, Scenario};

pub(crate) struct Filter(Option<GlobSet>);

pub(crate) fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(Glob::new(glob)?);
    }
    set.build()
}

impl Filter {
    /// No globs let every id through. One that matches none of `ids`, each of which is a `what`, is an error.
    pub fn new(globs: &[String], ids: impl Iterator<Item = impl AsRef<str>>, what: &str) -> Result<Self, Error> {
        let set = glob_set(globs).map_err(|error| Error::new(format!("--only: {error}")))?;
        let used: Vec<usize> = ids.flat_map(|id| set.matches(id.as_ref())).collect();
        match globs.iter().enumerate().find(|(place, _)| !used.contains(place)) {
            Some((_, glob)) => Err(Error::new(format!("--only {glob} matches no {what}"))),
            None => Ok(Self((!globs.is_empty()).then_some(set))),
        }
    }

    pub fn is_open(&self) -> bool {
        self.0.is_none()
    }

    pub fn reports(&self, id: &str) -> bool {
        self.0.as_ref().is_none_or(|set| set.is_match(id))
    }

    /// Drops the scenarios that no reported requirement needs.
    pub fn narrow(&self, revision: Revision, scenarios: &mut Vec<Scenario>) {
        if self.is_open() {
            return;
        }
        let wanted: Vec<&str> = catalogue::checked()
            .filter(|row| row.role == Role::Server && self.reports(row.id) && row.exists_in(revision))
            .map(|row| row.id)
            .collect();
        // Thousands of tools have scenarios with the same aims.
        let mut hits: BTreeMap<Vec<String>, Vec<&str>> = BTreeMap::new();
        for scenario in scenarios.iter() {
            if !hits.contains_key(&scenario.aims) {
                let aims = glob_set(&scenario.aims).unwrap_or_default();
                hits.insert(scenario.aims.clone(), wanted.iter().copied().filter(|id| aims.is_match(id)).collect());
            }
        }
        if wanted.iter().all(|id| hits.values().any(|hit| hit.contains(id))) {
            // The first phase also decides how the others can be run.
            scenarios.retain(|scenario| !hits[&scenario.aims].is_empty() || scenario.phase == Phase::First);
        }
    }
}
