//! Finds the servers that a file defines, and picks one.

use std::collections::BTreeMap;
use std::path::Path;

use mcpassay_reports::text::listed;

use super::error::ConfigError;
use super::node::Node;
use super::product::Product;
use super::registry;
use super::settings::{ServerSettings, URL_KEYS};
use super::source::Source;
use super::surroundings::Surroundings;
use super::switches::Switches;
use super::syntax::Syntax;

/// Where products keep their servers. VS Code has `mcp.json`, `settings.json`, a workspace file and a dev container.
const TABLES: [(&[&str], Product); 10] = [
    (&["mcpServers"], Product::Unknown),
    (&["amp.mcpServers"], Product::Unknown),
    (&["mcp_servers"], Product::Unknown),
    (&["context_servers"], Product::Zed),
    (&["servers"], Product::VsCode),
    (&["mcp", "servers"], Product::VsCode),
    (&["mcp.servers"], Product::VsCode),
    (&["settings", "mcp", "servers"], Product::VsCode),
    (&["settings", "mcp.servers"], Product::VsCode),
    (&["customizations", "vscode", "mcp", "servers"], Product::VsCode),
];

const MAX_LISTED: usize = 40;

/// The server named `wanted`, or the only one that is on.
pub(super) fn choose<'a>(
    source: &Source,
    mut servers: Vec<ServerSettings<'a>>,
    wanted: Option<&str>,
    folder: &Path,
) -> Result<ServerSettings<'a>, ConfigError> {
    let everything = list(&servers);
    match wanted {
        Some(wanted) => servers.retain(|server| server.name == wanted || server.full_name() == wanted),
        None if servers.iter().any(|server| server.off.is_none()) => servers.retain(|server| server.off.is_none()),
        None if servers.len() > 1 => {
            return Err(source.error(format!("all its servers are switched off: {everything}")));
        }
        None => {}
    }
    if servers.iter().all(|server| server.name == servers[0].name) {
        let nearest = servers.iter().map(|server| server.nearness(folder)).max().flatten();
        servers.retain(|server| server.nearness(folder) == nearest);
    }
    if servers.len() > 1 {
        return Err(source.error(format!("has several servers; choose one with --server: {}", list(&servers))));
    }
    match servers.pop() {
        Some(ServerSettings { name, settings, off: Some(switch), .. }) => {
            Err(source.error_at(settings, format!("server {name:?} is switched off by {switch}, so it is not started")))
        }
        Some(server) => Ok(server),
        None => Err(source.error(format!("has no server named {:?}; it has {everything}", wanted.unwrap_or_default()))),
    }
}

/// Every server, in the order of their names. Of two with one name, the later counts.
pub(super) fn all<'a>(
    source: &Source,
    root: &'a Node,
    around: &Surroundings,
) -> Result<Vec<ServerSettings<'a>>, ConfigError> {
    let file = around.folder.join(&source.path);
    let named = find(source, root, Product::owning(&file))?.into_iter().map(|server| (server.full_name(), server));
    let mut servers: Vec<_> = named.collect::<BTreeMap<_, _>>().into_values().collect();
    let Some(first) = servers.first() else {
        return Err(source.error("defines no MCP server under \"mcpServers\" or any other name that a host uses"));
    };
    let switches = Switches::of(&file, root, first.product, around)?;
    for server in &mut servers {
        server.off = switches.against(server).or_else(|| switches.policy_against(source, server));
        server.tool_switches = switches.of_tools(server);
    }
    Ok(servers)
}

fn find<'a>(source: &Source, root: &'a Node, owner: Product) -> Result<Vec<ServerSettings<'a>>, ConfigError> {
    if let Some(server) = root.get("server").filter(|it| it.get("mcp_config").or(it.get("entry_point")).is_some()) {
        return Ok(vec![ServerSettings::new(root.scalar_of("name").unwrap_or("server"), server, Product::Bundle)]);
    }
    let entries =
        |table: &'a Node, product| table.members().iter().map(move |(name, it)| ServerSettings::new(name, it, product));
    let owner = match source.syntax() {
        Syntax::Toml => Product::Codex,
        _ if root.at(&["mcp", "excluded"]).or(root.at(&["mcp", "allowed"])).is_some() => Product::Gemini,
        _ => owner,
    };
    let mut servers = registry::servers(root);
    for (keys, product) in TABLES {
        let Some(table) = root.at(keys) else { continue };
        let is_owners = product == Product::Unknown || matches!(owner, Product::Codex | Product::Opencode);
        if table.is_map() {
            servers.extend(entries(table, if is_owners { owner } else { product }));
        } else if table.is_list() && source.syntax() == Syntax::Yaml {
            let name = |entry: &'a Node| entry.scalar_of("name").or(entry.scalar_of("uses")).unwrap_or("server");
            servers
                .extend(table.items().iter().map(|entry| ServerSettings::new(name(entry), entry, Product::Continue)));
        } else {
            let name = keys.join(".");
            let remedy = if table.scalar().is_some() { ": if it names a file, give that file" } else { "" };
            let cause = format!("{name:?} must be an object with a member for each server{remedy}");
            return Err(source.error_at(table, cause));
        }
    }
    // Under `mcp`, some products have servers and others settings.
    for mut server in root.get("mcp").into_iter().flat_map(|table| entries(table, owner)) {
        let (kind, command) = (server.settings.scalar_of("type"), server.settings.get("command"));
        if matches!(kind, Some("local" | "remote")) || command.is_some_and(Node::is_list) {
            server.product = Product::Opencode;
        }
        if kind.is_some() || command.is_some() || is_entry(server.settings) {
            servers.push(server);
        }
    }
    let extensions = root.get("extensions").filter(|_| source.syntax() == Syntax::Yaml);
    let is_built_in =
        |it: &ServerSettings| matches!(it.settings.scalar_of("type"), Some("builtin" | "platform" | "frontend"));
    servers.extend(extensions.into_iter().flat_map(|it| entries(it, Product::Goose)).filter(|it| !is_built_in(it)));
    for (project, settings) in root.get("projects").into_iter().flat_map(Node::members) {
        let own = settings.get("mcpServers").into_iter().flat_map(|table| entries(table, Product::ClaudeCode));
        servers.extend(own.map(|server| ServerSettings { project: Some(project), ..server }));
    }
    // The `.mcp.json` of a Claude Code plugin may be the bare table.
    if root.members().iter().all(|(_, settings)| is_entry(settings)) {
        servers.extend(entries(root, owner));
    }
    Ok(servers)
}

fn is_entry(settings: &Node) -> bool {
    URL_KEYS.into_iter().chain(["command"]).any(|key| settings.scalar_of(key).is_some())
}

fn list(servers: &[ServerSettings]) -> String {
    listed(&Vec::from_iter(servers.iter().map(|server| format!("{:?}", server.full_name()))), MAX_LISTED)
}
