//! Reads a server's entry from a host's MCP configuration, a `server.json` or a bundle.
//!
//! A `Source` is a file's text, which `syntax` parses into a `Node`. `servers` finds the `ServerSettings` in it, each of
//! a `Product`. `Switches` says which servers and tools the user has switched off. `resolve` turns settings into an
//! [`Entry`], with the `Variables` that the product would replace in these `Surroundings`.
//!
//! Any value in such a file may be a credential, so errors quote names and never values.

mod all;
mod bundle;
mod editor_toggles;
mod entry;
mod env_file;
mod error;
mod node;
mod policy;
mod product;
mod reader;
mod registry;
mod resolve;
mod servers;
mod settings;
mod source;
mod surroundings;
mod switches;
mod syntax;
#[cfg(test)]
mod tests;
mod tool_lists;
mod variables;

use std::path::Path;

pub use all::{Listed, read_all};
pub use entry::Entry;
pub use error::ConfigError;
use source::Source;
use surroundings::Surroundings;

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
    entry_of(&Source::decode(path, bytes)?, None, &surroundings)
}

fn entry_of(source: &Source, server: Option<&str>, surroundings: &Surroundings) -> Result<Entry, ConfigError> {
    let root = source.parse()?;
    let chosen = servers::choose(source, servers::all(source, &root, surroundings)?, server, &surroundings.folder)?;
    resolve::entry(source, &root, &chosen, surroundings)
}
