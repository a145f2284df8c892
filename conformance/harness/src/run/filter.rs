//! `--only`: the ids that a run reports.

use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::Error;

pub struct Filter(Option<GlobSet>);

pub fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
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
}
