//! Every server of a file, and where its settings hold credentials.

use std::path::Path;

use mcpassay_tools::advice::plain_secrets;

use super::entry::Entry;
use super::error::ConfigError;
use super::node::{Node, Value};
use super::settings::ServerSettings;
use super::source::Source;
use super::surroundings::Surroundings;
use super::{resolve, servers};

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

/// Reads the entry named `server`, or else every entry that is on. With them come the names of those passed over.
pub fn read_all(path: &Path, server: Option<&str>) -> Result<(Vec<Listed>, Vec<String>), ConfigError> {
    let surroundings = Surroundings::of_this_process();
    let source = Source::open(path, &surroundings)?;
    let root = source.parse()?;
    let all = servers::all(&source, &root, &surroundings)?;
    let (chosen, off) = match server.is_some() || all.iter().all(|server| server.off.is_some()) {
        true => (vec![servers::choose(&source, all, server, &surroundings.folder)?], Vec::new()),
        false => all.into_iter().partition(|server| server.off.is_none()),
    };
    let listed = chosen.iter().map(|server| Listed {
        name: server.full_name(),
        entry: resolve::entry(&source, &root, server, &surroundings),
        plain_secrets: plain_secrets(&texts(server.settings)),
    });
    Ok((listed.collect(), off.iter().map(ServerSettings::full_name).collect()))
}

/// The strings of `node` that could be credentials, in their places.
fn texts(node: &Node) -> serde_json::Value {
    const NAMING_VARIABLES: [&str; 4] = ["bearer_token_env_var", "env_http_headers", "env_keys", "env_vars"];
    let is_variable = |text: &str| {
        let last = text.rsplit([' ', '=']).next().unwrap_or_default();
        last.starts_with('{') && last.ends_with('}') && !last.contains('"')
    };
    match (&node.value, node.scalar_of("name").zip(node.get("value"))) {
        (Value::Text(text), _) if !is_variable(text) => text.as_str().into(),
        (Value::List(items), _) => items.iter().map(texts).collect(),
        (Value::Map(_), Some((name, value))) => serde_json::json!({name: texts(value)}),
        (Value::Map(members), None) => {
            let members = members.iter().filter(|(name, _)| !NAMING_VARIABLES.contains(&name.as_str()));
            members.map(|(name, member)| (name.as_str(), texts(member))).collect()
        }
        _ => serde_json::Value::Null,
    }
}
