//! Reads a server's entry from a host's MCP configuration, a `server.json` or a bundle.
//!
//! Any value in such a file may be a credential, so errors quote names and never values.

mod all;
mod bundle;
mod entry;
mod env_file;
mod node;
mod product;
mod registry;
mod servers;
mod source;
mod switches;
mod syntax;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fmt};

pub use all::{Listed, read_all};
use source::Source;

/// How to reach one server, with every variable replaced.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Entry {
    /// Its name in the file.
    pub name: String,
    /// The program and its arguments. Empty for a remote entry.
    pub command: Vec<String>,
    /// What to add to the program's environment, each name once.
    pub env: Vec<(String, String)>,
    /// Where to start the program.
    pub cwd: Option<PathBuf>,
    /// The address of a remote entry, or of a package of the registry that serves HTTP once it is started.
    pub url: Option<String>,
    /// What to send with every HTTP request.
    pub headers: Vec<(String, String)>,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Why a file gave no entry, with the line at fault if there is one.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ConfigError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

/// Reads the entry named `server`, or the only one. One that is switched off is an error.
///
/// Where several projects of a `.claude.json` use one name, `NAME@PROJECT` picks among them.
pub fn read(path: &Path, server: Option<&str>) -> Result<Entry, ConfigError> {
    read_in(path, server, &Surroundings::of_this_process())
}

fn read_in(path: &Path, server: Option<&str>, surroundings: &Surroundings) -> Result<Entry, ConfigError> {
    entry_of(&Source::open(path, surroundings)?, server, surroundings)
}

/// Reads `bytes` as if they were the file at `path`, and `env_file` as if it were any file that they name.
pub(crate) fn read_bytes(path: &Path, bytes: &[u8], env_file: &[u8]) -> Result<Entry, ConfigError> {
    let surroundings = Surroundings {
        variables: [("SET".into(), "value".into()), ("EMPTY".into(), String::new())].into(),
        folder: "/nonexistent/project".into(),
        home: Some("/nonexistent".into()),
        env_file: Some(env_file.to_vec()),
    };
    entry_of(&Source::decode(path, bytes.to_vec())?, None, &surroundings)
}

fn entry_of(source: &Source, server: Option<&str>, surroundings: &Surroundings) -> Result<Entry, ConfigError> {
    let root = source.parse()?;
    let chosen = servers::choose(source, servers::all(source, &root, surroundings)?, server, &surroundings.folder)?;
    entry::build(source, &root, &chosen, surroundings)
}

/// What the meaning of a file depends on besides its text.
struct Surroundings {
    variables: BTreeMap<String, String>,
    folder: PathBuf,
    home: Option<PathBuf>,
    /// Stands in for whatever file an entry names.
    env_file: Option<Vec<u8>>,
}

impl Surroundings {
    fn of_this_process() -> Self {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self {
            variables: variables.collect(),
            folder: env::current_dir().unwrap_or_else(|_| ".".into()),
            home: env::home_dir(),
            env_file: None,
        }
    }

    fn named_file(&self, path: &Path) -> Result<Source, ConfigError> {
        self.env_file.clone().map_or_else(|| Source::read(path), |bytes| Source::decode(path, bytes))
    }
}

impl From<Entry> for crate::Target {
    fn from(Entry { command, env, cwd, url, headers, .. }: Entry) -> Self {
        Self { url, headers, ..crate::Program { command, env, cwd }.into() }
    }
}
