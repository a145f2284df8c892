//! The environment and the folders in which a file is read.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

/// What the meaning of a file depends on besides its text.
pub(super) struct Surroundings {
    pub(super) variables: BTreeMap<String, String>,
    pub(super) folder: PathBuf,
    pub(super) home: Option<PathBuf>,
    /// Stands in for whatever file an entry names.
    pub(super) env_file: Option<Vec<u8>>,
}

impl Surroundings {
    pub(super) fn of_this_process() -> Self {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self {
            variables: variables.collect(),
            folder: env::current_dir().unwrap_or_else(|_| ".".into()),
            home: env::home_dir(),
            env_file: None,
        }
    }
}
