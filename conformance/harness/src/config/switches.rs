//! The ways in which a user switches a server off. Several products keep the switch in another file than the entry.

use std::path::{Path, PathBuf};

use super::editor_toggles::EditorToggles;
use super::error::ConfigError;
use super::node::Node;
use super::product::{PLUGIN_MANIFEST, Product, plugin_of, project_of};
use super::settings::ServerSettings;
use super::source::Source;
use super::surroundings::Surroundings;
use super::syntax::read_if_there;
use super::variables::Variables;
use super::{policy, resolve, tool_lists};
use crate::tool_switches::ToolSwitches;

/// Lists of the servers that are off, and of the only ones that are on: those of Gemini CLI and of Claude Code.
const EXCLUDED: [&[&str]; 5] = [
    &["mcp", "excluded"],
    &["excludeMCPServers"],
    &["disabledMcpServers"],
    &["disabledMcpjsonServers"],
    &["deniedMcpServers"],
];
const ALLOWED: [&[&str]; 2] = [&["mcp", "allowed"], &["allowMCPServers"]];
/// Settings that switch every server off, at this value.
const MAIN_SWITCHES: [(&[&str], &str); 5] = [
    (&["admin", "mcp", "enabled"], "false"),
    (&["chat.mcp.enabled"], "false"),
    (&["chat.mcp.access"], "none"),
    (&["disable_ai"], "true"),
    (&["isEnabled"], "false"),
];

pub(super) struct Switches<'a> {
    root: &'a Node,
    /// The product's other files that exist.
    others: Vec<(PathBuf, Node)>,
    /// The project in which the user works.
    project: PathBuf,
    /// The name of the plugin or extension that the file is part of.
    plugin: Option<String>,
    toggles: EditorToggles,
    around: &'a Surroundings,
}

impl<'a> Switches<'a> {
    pub(super) fn of(
        file: &Path,
        root: &'a Node,
        product: Product,
        around: &'a Surroundings,
    ) -> Result<Self, ConfigError> {
        let project = project_of(file, around).unwrap_or_else(|| around.folder.clone());
        let mut others = Vec::new();
        for path in companions(file, product, &project, around).into_iter().filter(|path| path != file) {
            others.extend(read_if_there(&path)?.map(|root| (path, root)));
        }
        let manifest = match plugin_of(file).filter(|_| product == Product::ClaudeCode) {
            Some(plugin) => read_if_there(&plugin.join(PLUGIN_MANIFEST))?,
            None => None,
        };
        let manifest = manifest.as_ref().or(Some(root).filter(|_| file.ends_with("gemini-extension.json")));
        let plugin = manifest.and_then(|manifest| manifest.scalar_of("name")).map(str::to_owned);
        Ok(Self { root, others, project, plugin, toggles: EditorToggles::of(file, product, around)?, around })
    }

    /// What has switched `server` off, if anything has.
    pub(super) fn against(&self, server: &ServerSettings) -> Option<String> {
        let elsewhere = |(path, root): &(PathBuf, Node)| {
            let own = entries_named(root, &server.name).find_map(own_switch);
            Some(format!("{} in {}", own.or_else(|| self.in_file(root, server))?, path.display()))
        };
        own_switch(server.settings)
            .or_else(|| self.in_file(self.root, server))
            .or_else(|| self.others.iter().find_map(elsewhere))
            .or_else(|| self.toggles.against(&server.name))
    }

    /// The list of Claude Code that blocks `server` for its command or URL, if one does.
    pub(super) fn policy_against(&self, source: &Source, server: &ServerSettings) -> Option<String> {
        let settings = Vec::from_iter(self.files());
        if !settings.iter().any(|root| policy::is_in(root)) {
            return None;
        }
        // An entry that cannot be resolved is not started either, and says why.
        let entry = resolve::entry(source, self.root, server, self.around).ok()?;
        let (file, root, workspace, surroundings) = (&*source.path, self.root, &*self.project, self.around);
        let variables = Variables { product: Product::ClaudeCode, file, root, workspace, surroundings };
        policy::against(&settings, &entry, &variables).map(|list| format!("{list:?}"))
    }

    /// The tools of `server` that are switched off, in its entry or in the product's settings.
    pub(super) fn of_tools(&self, server: &ServerSettings) -> ToolSwitches {
        let mut switches = ToolSwitches::default();
        let elsewhere = self.others.iter().flat_map(|(_, root)| entries_named(root, &server.name));
        [server.settings].into_iter().chain(elsewhere).for_each(|entry| tool_lists::in_entry(entry, &mut switches));
        self.files().for_each(|root| tool_lists::in_settings(root, server, self.plugin.as_deref(), &mut switches));
        switches
    }

    fn files(&self) -> impl Iterator<Item = &Node> {
        [self.root].into_iter().chain(self.others.iter().map(|(_, root)| root))
    }

    fn in_file(&self, root: &Node, server: &ServerSettings) -> Option<String> {
        let folder = server.project.map_or(self.project.as_path(), Path::new);
        let projects = root.get("projects").into_iter().flat_map(Node::members);
        let project = projects.filter(|(path, _)| folder.starts_with(path)).max_by_key(|(path, _)| path.len());
        let main = MAIN_SWITCHES.into_iter().find(|(keys, off)| root.at(keys).and_then(Node::scalar) == Some(off));
        let keys = main
            .map(|(keys, _)| keys)
            .or_else(|| self.in_lists(root, server))
            .or_else(|| self.in_lists(&project?.1, server))
            .or_else(|| self.of_plugin(root));
        keys.map(|keys| format!("{:?}", keys.join(".")))
    }

    fn in_lists(&self, settings: &Node, server: &ServerSettings) -> Option<&'static [&'static str]> {
        let of_plugin = self.plugin.as_ref().map(|plugin| format!("plugin:{plugin}:{}", server.name));
        let has_it = |list: &Node| {
            let mut names = list.items().iter().filter_map(|item| item.scalar().or(item.scalar_of("serverName")));
            names.any(|name| is_same(name, &server.name) || Some(name) == of_plugin.as_deref())
        };
        let lacks_it = |list: &Node| !list.items().is_empty() && !has_it(list);
        let excluded = EXCLUDED.into_iter().find(|keys| settings.at(keys).is_some_and(has_it));
        excluded.or_else(|| ALLOWED.into_iter().find(|keys| settings.at(keys).is_some_and(lacks_it)))
    }

    fn of_plugin(&self, settings: &Node) -> Option<&'static [&'static str]> {
        let plugin = self.plugin.as_deref()?;
        let mut plugins = settings.get("enabledPlugins").into_iter().flat_map(Node::members);
        if plugins.any(|(name, on)| name.split('@').next() == Some(plugin) && on.flag() == Some(false)) {
            return Some(&["enabledPlugins"]);
        }
        // Gemini CLI lists folders, with `!` for off and `*` for those below. The last that fits counts.
        let fits = |rule: &&str| match rule.trim_start_matches('!').strip_suffix('*') {
            Some(top) => self.project.starts_with(top),
            None => self.project == Path::new(rule.trim_start_matches('!')),
        };
        let rule = settings.at(&[plugin, "overrides"])?.items().iter().filter_map(Node::scalar).rfind(fits)?;
        rule.starts_with('!').then_some(&["overrides"])
    }
}

/// The entries with which another file of the product overrides the server `name`.
fn entries_named<'n>(root: &'n Node, name: &str) -> impl Iterator<Item = &'n Node> {
    let tables = [&[][..], &["mcp"], &["mcp_servers"], &["context_servers"]];
    let entries = tables.into_iter().filter_map(|keys| root.at(keys)).flat_map(Node::members);
    entries.filter(move |(other, _)| is_same(other, name)).map(|(_, entry)| entry)
}

/// A switch that is neither plainly on nor off counts as off.
fn own_switch(entry: &Node) -> Option<String> {
    let switches = [("disabled", false), ("enabled", true), ("active", true), ("isActive", true)];
    let off = switches.into_iter().find(|&(name, on)| entry.get(name).is_some_and(|it| it.flag() != Some(on)));
    off.map(|(name, _)| format!("{name:?}"))
}

/// Gemini CLI ignores case and padding in its switches.
fn is_same(name: &str, other: &str) -> bool {
    name.trim().eq_ignore_ascii_case(other.trim())
}

/// The other files in which `product` may keep a switch.
fn companions(file: &Path, product: Product, project: &Path, around: &Surroundings) -> Vec<PathBuf> {
    let (of_project, of_user): (&[_], &[_]) = match product {
        Product::ClaudeCode => {
            (&[".claude/settings.json", ".claude/settings.local.json"], &[".claude/settings.json", ".claude.json"])
        }
        Product::Gemini => (
            &[".gemini/settings.json"],
            &[
                ".gemini/settings.json",
                ".gemini/mcp-server-enablement.json",
                ".gemini/extensions/extension-enablement.json",
            ],
        ),
        Product::Codex => (&[".codex/config.toml"], &[]),
        Product::Opencode => (&["opencode.json", "opencode.jsonc"], &[]),
        Product::Zed => (&[".zed/settings.json"], &[]),
        Product::VsCode => (&[".vscode/settings.json"], &[]),
        _ => (&[], &[]),
    };
    let beside = match product {
        Product::Gemini => Some(file.with_file_name("mcp-server-enablement.json")),
        Product::ClaudeCode => Some(policy::MANAGED_SETTINGS.into()),
        Product::Bundle => file.parent().and_then(|bundle| {
            let installed = bundle.parent().filter(|all| all.ends_with("Claude Extensions"))?;
            let settings = installed.with_file_name("Claude Extensions Settings");
            Some(settings.join(bundle.file_name()?).with_added_extension("json"))
        }),
        _ => None,
    };
    let of_user = around.home.iter().flat_map(|home| of_user.iter().map(|name| home.join(name)));
    of_project.iter().map(|name| project.join(name)).chain(of_user).chain(beside).collect()
}
