//! Finds the servers that a file defines, and picks one.

use std::collections::BTreeMap;
use std::path::Path;

use jsonc_parser::ast::{Object, Value};

use super::ConfigError;
use super::entry::URL_KEYS;
use super::source::{Source, member};

/// Where VS Code keeps servers: `mcp.json`, `settings.json` (two spellings), a workspace file, a dev container.
const VS_CODE_TABLES: [&[&str]; 6] = [
    &["servers"],
    &["mcp", "servers"],
    &["mcp.servers"],
    &["settings", "mcp", "servers"],
    &["settings", "mcp.servers"],
    &["customizations", "vscode", "mcp", "servers"],
];

const MAX_LISTED: usize = 40;

pub(super) struct Server<'a> {
    pub(super) name: &'a str,
    pub(super) settings: &'a Value<'a>,
    /// The folder of the `.claude.json` project that it belongs to.
    pub(super) project: Option<&'a str>,
    pub(super) of_vs_code: bool,
}

impl Server<'_> {
    pub(super) fn full_name(&self) -> String {
        self.project.map_or_else(|| self.name.to_owned(), |project| format!("{}@{project}", self.name))
    }

    fn is_disabled(&self) -> bool {
        let flag = self.settings.as_object().and_then(|settings| member(settings, "disabled")?.as_boolean_lit());
        flag.is_some_and(|flag| flag.value)
    }

    /// How closely it belongs to someone working in `folder`. Claude Code lets a project's entry hide the user's.
    fn nearness(&self, folder: &Path) -> Option<usize> {
        self.project.map_or(Some(0), |project| folder.starts_with(project).then_some(project.len()))
    }
}

pub(super) fn choose<'a>(
    source: &Source,
    root: &'a Object<'a>,
    wanted: Option<&str>,
    folder: &Path,
) -> Result<Server<'a>, ConfigError> {
    let mut servers = find(source, root)?;
    if servers.is_empty() {
        return Err(source.error("defines no MCP server under \"mcpServers\", \"servers\" or \"mcp\""));
    }
    let everything = list(&servers);
    match wanted {
        Some(wanted) => {
            servers.retain(|server| server.name == wanted || server.full_name() == wanted);
            if servers.is_empty() {
                return Err(source.error(format!("has no server named {wanted:?}; it has {everything}")));
            }
        }
        None if servers.iter().all(Server::is_disabled) => {}
        None => servers.retain(|server| !server.is_disabled()),
    }
    if servers.iter().all(|server| server.name == servers[0].name) {
        let nearest = servers.iter().map(|server| server.nearness(folder)).max().flatten();
        servers.retain(|server| server.nearness(folder) == nearest);
        if servers.iter().all(|server| server.project == servers[0].project) {
            return Ok(servers.swap_remove(servers.len() - 1));
        }
    }
    Err(source.error(format!("has several servers; choose one with --server: {}", list(&servers))))
}

/// Every server that is not disabled. Of two with one name, the later counts.
pub(super) fn enabled<'a>(source: &Source, root: &'a Object<'a>) -> Result<Vec<Server<'a>>, ConfigError> {
    let named = find(source, root)?.into_iter().map(|server| (server.full_name(), server));
    Ok(named.collect::<BTreeMap<_, _>>().into_values().filter(|server| !server.is_disabled()).collect())
}

fn find<'a>(source: &Source, root: &'a Object<'a>) -> Result<Vec<Server<'a>>, ConfigError> {
    let mut servers = Vec::new();
    let mut add = |table: Option<&'a Object<'a>>, project, of_vs_code| {
        let properties = table.into_iter().flat_map(|table| &table.properties);
        servers.extend(properties.map(|property| Server {
            name: property.name.as_str(),
            settings: &property.value,
            project,
            of_vs_code,
        }));
    };
    add(table(source, root, &["mcpServers"])?, None, false);
    for keys in VS_CODE_TABLES {
        add(table(source, root, keys)?, None, true);
    }
    if let Some(Value::Object(projects)) = member(root, "projects") {
        for project in &projects.properties {
            if let Value::Object(settings) = &project.value {
                add(table(source, settings, &["mcpServers"])?, Some(project.name.as_str()), false);
            }
        }
    }
    // The `.mcp.json` of a Claude Code plugin may be the bare table.
    if root.properties.iter().all(|property| is_entry(&property.value)) {
        add(Some(root), None, false);
    }
    Ok(servers)
}

fn table<'a>(source: &Source, root: &'a Object<'a>, keys: &[&str]) -> Result<Option<&'a Object<'a>>, ConfigError> {
    let Some((last, parents)) = keys.split_last() else { return Ok(None) };
    let parent = parents.iter().try_fold(root, |object, key| member(object, key)?.as_object());
    match parent.and_then(|parent| member(parent, last)) {
        None => Ok(None),
        Some(Value::Object(table)) => Ok(Some(table)),
        Some(other) => Err(source.error_at(other, format!("{last:?} must be an object with a member for each server"))),
    }
}

fn is_entry(value: &Value) -> bool {
    let has_text = |settings, key| member(settings, key).is_some_and(|value| value.as_string_lit().is_some());
    value.as_object().is_some_and(|settings| URL_KEYS.into_iter().chain(["command"]).any(|key| has_text(settings, key)))
}

fn list(servers: &[Server]) -> String {
    let mut names: Vec<_> = servers.iter().take(MAX_LISTED).map(|server| format!("{:?}", server.full_name())).collect();
    if servers.len() > MAX_LISTED {
        names.push(format!("and {} more", servers.len() - MAX_LISTED));
    }
    names.join(", ")
}
