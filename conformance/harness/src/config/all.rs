//! Every server of a file, and where its settings hold credentials.

use std::path::Path;

use jsonc_parser::ast::Value;
use mcpassay_tools::advice::plain_secrets;

use super::source::Source;
use super::{ConfigError, Entry, Surroundings, entry, servers};

/// One server of a file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listed {
    /// Its name, as `--server` takes it.
    pub name: String,
    /// How to reach it, or what is wrong with its settings.
    pub entry: Result<Entry, ConfigError>,
    /// The fields of its settings that hold a credential in plain text.
    pub plain_secrets: Vec<String>,
}

/// Reads the entry named `server`, or else every entry that is not disabled.
pub fn read_all(path: &Path, server: Option<&str>) -> Result<Vec<Listed>, ConfigError> {
    let (source, surroundings) = (Source::read(path)?, Surroundings::of_this_process());
    let root = source.parse()?;
    let mut chosen = servers::enabled(&source, &root)?;
    if server.is_some() || chosen.is_empty() {
        chosen = vec![servers::choose(&source, &root, server, &surroundings.folder)?];
    }
    let listed = chosen.iter().map(|server| Listed {
        name: server.full_name(),
        entry: entry::build(&source, server, &surroundings),
        plain_secrets: plain_secrets(&texts(server.settings)),
    });
    Ok(listed.collect())
}

/// The strings of `value`, in their places.
fn texts(value: &Value) -> serde_json::Value {
    match value {
        Value::StringLit(text) => text.value.as_ref().into(),
        Value::Array(array) => array.elements.iter().map(texts).collect(),
        Value::Object(object) => {
            object.properties.iter().map(|member| (member.name.as_str(), texts(&member.value))).collect()
        }
        _ => serde_json::Value::Null,
    }
}
