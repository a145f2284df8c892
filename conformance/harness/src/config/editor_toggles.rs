//! The toggles of VS Code and Cursor, which each keeps in SQLite databases: one for the user and one for each workspace.
//!
//! VS Code has pairs of a server's id and whether it is on, and those of a workspace override the user's. Cursor has
//! lists of the ids that are off. An id is a prefix that stands for the file, and then the server's name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;
use url::Url;

use super::error::ConfigError;
use super::node::Node;
use super::product::{Product, project_of};
use super::surroundings::Surroundings;
use super::syntax::read_if_there;

const DATABASE: &str = "state.vscdb";
const QUERY: &str = "SELECT CAST(value AS TEXT) FROM ItemTable \
    WHERE key IN ('mcp.enablement', 'cursor/disabledMcpServers', 'cursor/disabledGlobalMcpServers')";
const BUILDS_OF_VS_CODE: [&str; 4] = ["Code", "Code - Insiders", "Code - OSS", "VSCodium"];

/// The servers of one file that are off, each with the database that says so.
#[derive(Default)]
pub(super) struct EditorToggles(HashMap<String, PathBuf>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Toggle {
    Set(String, bool),
    Off(String),
}

/// A folder or a workspace file that the editor has had open.
struct Workspace {
    database: Option<PathBuf>,
    /// The place of the project among its folders.
    index: usize,
}

impl EditorToggles {
    pub(super) fn of(file: &Path, product: Product, around: &Surroundings) -> Result<Self, ConfigError> {
        let project = project_of(file, around);
        let is_workspace_file = file.extension().is_some_and(|ending| ending == "code-workspace");
        let own_folder = file.ancestors().skip(1).take(3).find(|folder| folder.ends_with("User"));
        let user_folders = match (product, &project) {
            (Product::Cursor, _) => user_folders(&["Cursor"], around),
            (Product::VsCode, None) => Vec::from_iter(own_folder.map(Path::to_owned)),
            // VS Code reads a project's `.mcp.json` too.
            (Product::VsCode | Product::ClaudeCode, Some(_)) => user_folders(&BUILDS_OF_VS_CODE, around),
            _ => Vec::new(),
        };
        let prefix = |index: usize| match (product, &project) {
            (Product::Cursor, None) => "user-".to_owned(),
            (Product::Cursor, Some(project)) => {
                format!("project-{index}-{}-", project.file_name().unwrap_or_default().display())
            }
            (_, None) => "mcp.config.usrlocal.".to_owned(),
            _ if is_workspace_file => "mcp.config.workspace.".to_owned(),
            _ if file.ends_with(".mcp.json") => format!("workspace-dot-mcp.{index}."),
            _ => format!("mcp.config.ws{index}."),
        };
        let is_ours = |opened: &Path| match &project {
            Some(_) if is_workspace_file => file.canonicalize().is_ok_and(|file| file == opened),
            Some(project) => project == opened,
            None => around.folder.starts_with(opened),
        };
        let mut off = HashMap::new();
        for user in user_folders {
            // A profile of VS Code may have a database beside its own file.
            let profile = file.parent().filter(|folder| folder.starts_with(user.join("profiles")));
            let mut of_user = Vec::new();
            for folder in [&*user].into_iter().chain(profile) {
                of_user.extend(read(&folder.join("globalStorage").join(DATABASE))?);
            }
            for Workspace { database, index } in workspaces(&user, &is_ours) {
                let of_workspace = database.as_deref().map(read).transpose()?.unwrap_or_default();
                let (prefix, mut toggles) = (prefix(index), HashMap::new());
                toggles.extend(of_user.iter().chain(&of_workspace).map(|(id, off_in)| (id, off_in)));
                let named = |(id, off_in): (&String, &Option<PathBuf>)| {
                    Some((id.strip_prefix(&prefix)?.to_owned(), off_in.clone()?))
                };
                off.extend(toggles.into_iter().filter_map(named));
            }
        }
        Ok(Self(off))
    }

    /// What has switched the server `name` off, if anything has.
    pub(super) fn against(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|database| format!("the editor's toggle in {}", database.display()))
    }
}

/// The `User` folders of `editors`, on Linux and on macOS.
fn user_folders(editors: &[&str], around: &Surroundings) -> Vec<PathBuf> {
    let in_home = |name| around.home.as_ref().map(|home| home.join(name));
    let config = around.variables.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let bases = config.or_else(|| in_home(".config")).into_iter().chain(in_home("Library/Application Support"));
    bases.flat_map(|base| editors.iter().map(move |editor| base.join(editor).join("User"))).collect()
}

/// Those with a folder or a file that `is_ours`. If there is none, the one that opening the project would make.
fn workspaces(user: &Path, is_ours: &dyn Fn(&Path) -> bool) -> Vec<Workspace> {
    let is_ours = |path: &Path| path.canonicalize().is_ok_and(|path| is_ours(&path));
    let workspace = |storage: PathBuf| {
        let about = read_if_there(&storage.join("workspace.json")).ok()??;
        let uri = about.scalar_of("folder").or(about.scalar_of("workspace"))?;
        let opened = Url::parse(uri).ok().filter(|uri| uri.scheme() == "file")?.to_file_path().ok()?;
        let among_folders = || {
            let root = read_if_there(&opened).ok()??;
            let path = |folder: &Node| Some(opened.parent()?.join(folder.scalar_of("path")?));
            root.get("folders")?.items().iter().position(|folder| path(folder).is_some_and(|path| is_ours(&path)))
        };
        let index = if is_ours(&opened) { 0 } else { among_folders()? };
        Some(Workspace { database: Some(storage.join(DATABASE)), index })
    };
    let stored = user.join("workspaceStorage").read_dir().into_iter().flatten().flatten();
    let found: Vec<_> = stored.filter_map(|entry| workspace(entry.path())).collect();
    if found.is_empty() { vec![Workspace { database: None, index: 0 }] } else { found }
}

/// Each id in `database`, with that path if it is off. A damaged database is an error, since it may hold a toggle.
fn read(database: &Path) -> Result<Vec<(String, Option<PathBuf>)>, ConfigError> {
    if !database.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
        return Ok(Vec::new());
    }
    let error = |cause: &dyn std::fmt::Display| ConfigError {
        path: database.to_owned(),
        line: None,
        cause: format!("the editor's toggles cannot be read ({cause}): copy the server's entry to a file of its own"),
    };
    let query = || -> rusqlite::Result<Vec<String>> {
        let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.prepare(QUERY)?.query_map([], |row| row.get(0))?.collect()
    };
    let mut toggles = Vec::new();
    for value in query().map_err(|cause| error(&cause))? {
        toggles.extend(serde_json::from_str::<Vec<Toggle>>(&value).map_err(|_| error(&"their form is not known"))?);
    }
    let state = |toggle| match toggle {
        Toggle::Set(id, true) => (id, None),
        Toggle::Set(id, false) | Toggle::Off(id) => (id, Some(database.to_owned())),
    };
    Ok(toggles.into_iter().map(state).collect())
}
