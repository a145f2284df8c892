//! What a configuration says of one server, ready to be used.

use std::fmt;
use std::path::PathBuf;

use crate::tool_switches::ToolSwitches;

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
    /// The tools that the user has switched off.
    pub tool_switches: ToolSwitches,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("name", &self.name).finish_non_exhaustive()
    }
}

impl From<Entry> for crate::Target {
    fn from(Entry { command, env, cwd, url, headers, tool_switches, .. }: Entry) -> Self {
        Self { url, headers, tool_switches, ..crate::Program { command, env, cwd }.into() }
    }
}
