//! One server as its file defines it, before any variable is replaced.

use std::path::Path;

use super::node::Node;
use super::product::Product;
use crate::tool_switches::ToolSwitches;

/// The others are the spellings of Gemini CLI, Windsurf and Goose.
pub(super) const URL_KEYS: [&str; 4] = ["httpUrl", "url", "serverUrl", "uri"];

pub(super) struct ServerSettings<'a> {
    pub(super) name: String,
    pub(super) settings: &'a Node,
    pub(super) product: Product,
    /// The folder of the `.claude.json` project that it belongs to.
    pub(super) project: Option<&'a str>,
    /// What has switched it off.
    pub(super) off: Option<String>,
    pub(super) tool_switches: ToolSwitches,
}

impl<'a> ServerSettings<'a> {
    pub(super) fn new(name: &str, settings: &'a Node, product: Product) -> Self {
        Self {
            name: name.to_owned(),
            settings,
            product,
            project: None,
            off: None,
            tool_switches: ToolSwitches::default(),
        }
    }

    pub(super) fn full_name(&self) -> String {
        self.project.map_or_else(|| self.name.clone(), |project| format!("{}@{project}", self.name))
    }

    /// How closely it belongs to someone working in `folder`. Claude Code lets a project's entry hide the user's.
    pub(super) fn nearness(&self, folder: &Path) -> Option<usize> {
        self.project.map_or(Some(0), |project| folder.starts_with(project).then_some(project.len()))
    }
}
