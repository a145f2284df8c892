//! Reads the lists with which each product switches single tools off.

use super::node::Node;
use super::product::Product;
use super::settings::ServerSettings;
use crate::tool_switches::{ToolSwitches, normalised};

/// The spellings of Roo Code and Kiro, of Gemini CLI, and of Codex.
const OFF: [&str; 3] = ["disabledTools", "excludeTools", "disabled_tools"];
/// Lists of the only tools that are on: those of Gemini CLI, of Codex, of Deep Agents and of Copilot.
const ONLY: [&str; 4] = ["includeTools", "enabled_tools", "allowedTools", "tools"];
/// The same for Goose, where an empty list means all.
const AVAILABLE: &str = "available_tools";

pub(super) fn in_entry(entry: &Node, switches: &mut ToolSwitches) {
    OFF.iter().filter_map(|key| entry.get(key)).for_each(|list| switches.switch_off("", names(list)));
    // Under `tools`, some hosts keep a tool's settings or its description.
    let is_names = |list: &&Node| !list.is_map() && list.items().iter().all(|item| item.scalar().is_some());
    let available = entry.get(AVAILABLE).filter(|list| !names(list).is_empty());
    for list in ONLY.iter().filter_map(|key| entry.get(key)).filter(is_names).chain(available) {
        switches.keep_only(names(list));
    }
}

/// The rules outside an entry, which have the server's name before the tool's.
pub(super) fn in_settings(root: &Node, server: &ServerSettings, plugin: Option<&str>, switches: &mut ToolSwitches) {
    let name = plugin.map_or_else(|| server.name.clone(), |plugin| format!("plugin_{plugin}_{}", server.name));
    match server.product {
        Product::ClaudeCode => {
            let whole = format!("mcp__{name}");
            let denied = root.at(&["permissions", "deny"]).into_iter().flat_map(Node::items).filter_map(Node::scalar);
            let patterns =
                denied.map(|rule| if normalised(rule) == normalised(&whole) { "*" } else { rule }.to_owned());
            switches.switch_off(&format!("{whole}__"), patterns.collect());
        }
        Product::Opencode => {
            let rules = ["tools", "permission"].into_iter().filter_map(|key| root.get(key)).flat_map(Node::members);
            let off = rules.filter(|(_, rule)| matches!(rule.scalar(), Some("false" | "deny")));
            switches.switch_off(&format!("{name}_"), off.map(|(pattern, _)| pattern.clone()).collect());
        }
        Product::Gemini => {
            let lists = [root.get("excludeTools"), root.at(&["tools", "exclude"])];
            let patterns: Vec<_> = lists.into_iter().flatten().flat_map(names).collect();
            switches.switch_off(&format!("{name}__"), patterns.clone());
            switches.switch_off("", patterns);
        }
        _ => {}
    }
}

/// A lone name counts as a list of one. Gemini CLI lets arguments follow a name, in parentheses.
fn names(list: &Node) -> Vec<String> {
    let texts = list.items().iter().chain([list]).filter_map(Node::scalar);
    texts.map(|text| text.split('(').next().unwrap_or(text).trim().to_owned()).collect()
}
