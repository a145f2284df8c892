//! Which product a file is for, and which project it belongs to.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::surroundings::Surroundings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Product {
    /// An MCP bundle, or its `manifest.json`.
    Bundle,
    ClaudeCode,
    ClaudeDesktop,
    /// Also Roo Code and Kilo Code, which descend from it.
    Cline,
    Codex,
    Continue,
    Cursor,
    Gemini,
    Goose,
    Opencode,
    /// A `server.json` of the MCP registry.
    Registry,
    VsCode,
    Windsurf,
    Zed,
    /// Many products share the form of `mcpServers`.
    Unknown,
}

impl Product {
    /// The product that keeps a file of this name in this folder.
    pub(super) fn owning(file: &Path) -> Self {
        fn name(path: &Path) -> &str {
            path.file_name().and_then(OsStr::to_str).unwrap_or_default()
        }
        match (file.parent().map(name).unwrap_or_default(), name(file)) {
            (_, "claude_desktop_config.json") => Self::ClaudeDesktop,
            (".claude" | ".claude-plugin", _) | (_, ".mcp.json" | ".claude.json") => Self::ClaudeCode,
            (".cursor", _) => Self::Cursor,
            (".gemini" | ".qwen" | "gemini-cli", _) | (_, "gemini-extension.json") => Self::Gemini,
            (".cline" | ".roo" | ".kilocode", _) | (_, "cline_mcp_settings.json" | "mcp_settings.json") => Self::Cline,
            (_, "mcp_config.json") => Self::Windsurf,
            (_, "opencode.json" | "opencode.jsonc") => Self::Opencode,
            _ => Self::Unknown,
        }
    }
}

/// The project that `file` belongs to, in which its servers start. A user's own file has none.
pub(super) fn project_of(file: &Path, surroundings: &Surroundings) -> Option<PathBuf> {
    const OF_A_PROJECT: [&str; 9] =
        [".vscode", ".cursor", ".devcontainer", ".gemini", ".qwen", ".zed", ".codex", ".roo", ".opencode"];
    let folder = file.parent()?.canonicalize().ok()?;
    if OF_A_PROJECT.into_iter().any(|name| folder.ends_with(name)) {
        let home = surroundings.home.as_ref().and_then(|home| home.canonicalize().ok());
        return folder.parent().map(Path::to_owned).filter(|project| Some(project) != home.as_ref());
    }
    let is_opencodes = Product::owning(file) == Product::Opencode && !folder.ends_with(".config/opencode");
    (is_opencodes || file.ends_with(".mcp.json") || file.extension()? == "code-workspace").then_some(folder)
}

/// Where a plugin of Claude Code has its manifest.
pub(super) const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";

/// The root of the plugin that `file` is part of.
pub(super) fn plugin_of(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|folder| folder.join(PLUGIN_MANIFEST).is_file())
}
