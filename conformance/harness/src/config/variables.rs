//! Replaces the `${...}` variables of each product.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::Surroundings;

/// Which variables the product that owns a file replaces. The rest reach the program as they stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Claude Desktop replaces none.
    Literal,
    /// `${env:NAME}`, `${workspaceFolder}` and their kind.
    VsCode,
    /// Those, which Cursor shares, and Claude Code's `${NAME}` and `${NAME:-default}`.
    Any,
}

pub(super) struct Variables<'a> {
    pub(super) syntax: Syntax,
    pub(super) workspace: &'a Path,
    pub(super) surroundings: &'a Surroundings,
}

impl Variables<'_> {
    /// A bare `${NAME}` that `own` defines is left for the program, as users of `mcp-remote` and `sh -c` intend.
    pub(super) fn expand(&self, text: &str, own: &[(String, String)]) -> Result<String, String> {
        if self.syntax == Syntax::Literal {
            return Ok(text.to_owned());
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, inside, after)) = next_variable(rest) {
            expanded.push_str(before);
            expanded.push_str(&self.value(inside, own)?.unwrap_or_else(|| format!("${{{inside}}}")));
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// `path` with a leading `~` replaced, and a relative one taken from the workspace.
    pub(super) fn locate(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), &self.surroundings.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.workspace.join(path),
        }
    }

    fn value(&self, variable: &str, own: &[(String, String)]) -> Result<Option<String>, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (variable, default) = variable.split_once(":-").map_or((variable, None), |(name, or)| (name, Some(or)));
        Ok(Some(match variable.split_once(':') {
            Some(("env" | "localEnv", name)) if is_name(name) => self.environment(name, default)?,
            Some(("input", id)) => {
                return Err(format!(
                    "${{input:{id}}} is a value that the editor asks for and keeps; \
                     write ${{env:NAME}} in its place and set NAME"
                ));
            }
            Some((kind @ ("command" | "config" | "workspaceFolder"), name)) => {
                return Err(format!("only the editor knows ${{{kind}:{name}}}; write the value in its place"));
            }
            Some(_) => return Ok(None),
            None => match variable {
                "workspaceFolder" | "workspaceRoot" | "cwd" => text(self.workspace),
                "workspaceFolderBasename" => text(self.workspace.file_name().unwrap_or_default().as_ref()),
                "userHome" => text(self.surroundings.home.as_ref().ok_or("${userHome} is unknown: set HOME")?),
                "pathSeparator" | "/" => MAIN_SEPARATOR_STR.to_owned(),
                name if self.syntax == Syntax::VsCode || !is_name(name) => return Ok(None),
                name if self.surroundings.variables.contains_key(name) => self.environment(name, default)?,
                "CLAUDE_PROJECT_DIR" | "CLAUDE_PLUGIN_ROOT" => text(self.workspace),
                name if default.is_none() && own.iter().any(|(defined, _)| defined == name) => return Ok(None),
                name => self.environment(name, default)?,
            },
        }))
    }

    fn environment(&self, name: &str, default: Option<&str>) -> Result<String, String> {
        match (self.surroundings.variables.get(name), default) {
            (Some(value), None) => Ok(value.clone()),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value.clone()),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) => Err(format!("the environment variable {name} is not set (it may be set to nothing)")),
        }
    }
}

/// The text before, inside and after the first `${...}`.
fn next_variable(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (inside, after) = rest.split_once('}')?;
    Some((before, inside, after))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}
