//! Replaces the variables of each product as that product does. One whose value we cannot know is an error.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::node::Node;
use super::product::{PLUGIN_MANIFEST, Product, plugin_of};
use super::source::Source;
use super::surroundings::Surroundings;
use super::syntax::read_if_there;

/// How the variables of VS Code begin that depend on its windows or its container.
const OF_THE_EDITOR: [&str; 8] =
    ["file", "relativeFile", "lineNumber", "columnNumber", "selectedText", "execPath", "container", "localWorkspace"];

type Own<'a> = &'a [(String, String)];
/// A variable's value, or `None` for text that the product leaves as it is.
type Expansion = Result<Option<String>, String>;

pub(super) struct Variables<'a> {
    pub(super) product: Product,
    /// The file's whole path, and what it holds.
    pub(super) file: &'a Path,
    pub(super) root: &'a Node,
    pub(super) workspace: &'a Path,
    pub(super) surroundings: &'a Surroundings,
}

impl Variables<'_> {
    /// A bare `${NAME}` that `own` defines is left for the program, as users of `mcp-remote` and `sh -c` intend.
    pub(super) fn expand(&self, text: &str, own: Own) -> Result<String, String> {
        if matches!(self.product, Product::ClaudeDesktop | Product::Codex | Product::Zed) {
            return Ok(text.to_owned());
        }
        let (mut expanded, mut rest) = (String::new(), text);
        // Without this, each of many openings would search all the rest for its end.
        let tail = text.len() - text.rfind('}').map_or(0, |last| last + 1);
        while let Some(start) = rest.find(['$', '{']) {
            expanded.push_str(&rest[..start]);
            rest = &rest[start..];
            let is_apart = !expanded.ends_with(char::is_alphanumeric);
            let (length, value) = self.first(rest, rest.len() > tail, is_apart, own)?;
            expanded.push_str(value.as_deref().unwrap_or(&rest[..length]));
            rest = &rest[length..];
        }
        Ok(expanded + rest)
    }

    /// `path` with a leading `~` replaced, and a relative one taken from the workspace.
    pub(super) fn locate(&self, path: &str) -> PathBuf {
        self.locate_in(self.workspace, path)
    }

    fn locate_in(&self, folder: &Path, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), &self.surroundings.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        }
    }

    /// The length and value of the variable with which `text` begins.
    fn first(&self, text: &str, closes: bool, is_apart: bool, own: Own) -> Result<(usize, Option<String>), String> {
        let between = |open: &str| Some(text.strip_prefix(open).filter(|_| closes)?.split_once('}')?.0);
        if self.product == Product::Opencode || (self.product == Product::Unknown && text.starts_with('{')) {
            return Ok(match (between("{env:"), between("{file:")) {
                (Some(name), _) => (name.len() + 6, Some(self.environment(name, None)?)),
                (_, Some(path)) => (path.len() + 7, Some(self.contents(path)?)),
                _ => (1, None),
            });
        }
        if let Some(inside) = between("${{").filter(|inside| text[inside.len() + 3..].starts_with("}}")) {
            return Ok((inside.len() + 5, self.template(inside.trim())?));
        }
        if let Some(inside) = between("${") {
            return Ok((inside.len() + 3, self.braced(inside, own)?));
        }
        let name =
            text.strip_prefix('$').and_then(|rest| rest.split(|it| !is_of_a_name(it)).next()).unwrap_or_default();
        Ok((name.len() + 1, if is_name(name) { self.bare(name, is_apart, own)? } else { None }))
    }

    /// `$NAME`. It may as well be part of a password, so an error names it only if it looks like a variable.
    fn bare(&self, name: &str, is_apart: bool, own: Own) -> Expansion {
        let is_set = self.surroundings.variables.contains_key(name);
        let is_meant = is_apart && name.len() > 1 && name == name.to_uppercase() && defined(own, name).is_none();
        match self.product {
            Product::Goose => Ok(defined(own, name)),
            Product::Gemini if is_set || is_meant => self.environment(name, None).map(Some),
            Product::Unknown if is_meant => Err(format!(
                "hosts differ on ${name}, and this file's name does not tell its host: write ${{{name}}} for the value"
            )),
            _ => Ok(None),
        }
    }

    /// Continue's `${{ secrets.NAME }}`.
    fn template(&self, inside: &str) -> Expansion {
        match inside.split_once('.').filter(|(_, name)| is_name(name)) {
            Some(("secrets", name)) => self.environment(name, None).map(Some),
            Some(("inputs", name)) => self.asked(inside, name, None).map(Some),
            _ if self.product == Product::Continue => Err("only Continue can fill this ${{ ... }}".into()),
            _ => Ok(None),
        }
    }

    fn braced(&self, inside: &str, own: Own) -> Expansion {
        let (variable, default) = inside.split_once(":-").map_or((inside, None), |(name, or)| (name, Some(or)));
        match self.product {
            Product::Goose if is_name(inside.trim()) => {
                return defined(own, inside.trim()).map(Some).ok_or_else(|| {
                    format!("Goose replaces ${{{inside}}} only if \"envs\" or \"env_keys\" has that name")
                });
            }
            Product::Goose | Product::Continue => return Ok(None),
            _ if is_name(variable) && default.is_some_and(|default| default.contains("${")) => {
                return Err(format!(
                    "the default of ${{{variable}}} holds another variable, which hosts do not replace"
                ));
            }
            _ => {}
        }
        if let Some(key) = variable.strip_prefix("user_config.") {
            return self.setting(key).map(Some);
        }
        let is_kind =
            |kind: &str, name: &str| is_name(kind) && name.starts_with(|it: char| !"0123456789+=? ".contains(it));
        match variable.split_once([':', '.']).filter(|(kind, name)| is_kind(kind, name)) {
            Some(("env" | "localEnv", name)) => {
                let (name, default) = name.split_once(':').map_or((name, default), |(name, or)| (name, Some(or)));
                self.environment(name, default).map(Some)
            }
            Some(("input", id)) => self.asked(variable, id, None).map(Some),
            Some(("file", path)) if matches!(self.product, Product::Windsurf | Product::Unknown) => {
                self.contents(path).map(Some)
            }
            Some(_) => Err(only_the_editor(variable)),
            None => self.named(variable, default, own),
        }
    }

    fn named(&self, name: &str, default: Option<&str>, own: Own) -> Expansion {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let home = || self.surroundings.home.as_ref().ok_or_else(|| format!("${{{name}}} is unknown: set HOME"));
        let (plugin, is_set) = (plugin_of(self.file), self.surroundings.variables.contains_key(name));
        Ok(Some(match (self.product, name) {
            (_, "pathSeparator" | "/") => MAIN_SEPARATOR_STR.to_owned(),
            (Product::Bundle, "__dirname") | (Product::Gemini, "extensionPath") => text(self.folder()),
            (Product::Bundle, "HOME") | (_, "userHome") => text(home()?),
            (Product::Bundle, "DESKTOP" | "DOCUMENTS" | "DOWNLOADS") => {
                text(&home()?.join(format!("D{}", name[1..].to_lowercase())))
            }
            (_, name) if !is_name(name) => return Ok(None),
            (Product::Bundle, name) if defined(own, name).is_some() => return Ok(None),
            (Product::Bundle, name) => return Err(format!("${{{name}}} is not a variable of a bundle")),
            (_, "workspaceFolder" | "workspaceRoot" | "workspacePath" | "cwd") => text(self.workspace),
            (_, "workspaceFolderBasename") => text(self.workspace.file_name().unwrap_or_default().as_ref()),
            (Product::VsCode, name) if OF_THE_EDITOR.iter().any(|start| name.starts_with(start)) => {
                return Err(only_the_editor(name));
            }
            (Product::VsCode | Product::Cline, _) => return Ok(None),
            (_, "CLAUDE_PLUGIN_ROOT") if plugin.is_some() || (!is_set && self.file.ends_with(".mcp.json")) => {
                text(plugin.unwrap_or(self.folder()))
            }
            (_, "CLAUDE_PROJECT_DIR") if !is_set => {
                text(if plugin.is_some() { &self.surroundings.folder } else { self.workspace })
            }
            (_, name) if !is_set && default.is_none() && defined(own, name).is_some() => return Ok(None),
            (_, name) => self.environment(name, default)?,
        }))
    }

    /// The value of `${user_config.KEY}`, which a bundle's or a plugin's manifest declares.
    fn setting(&self, key: &str) -> Result<String, String> {
        let variable = format!("user_config.{key}");
        match &self.settings(key)?[..] {
            [only] => Ok(only.clone()),
            _ => Err(format!("${{{variable}}} is a list, so it must be a whole argument")),
        }
    }

    /// The same where it may be a list.
    pub(super) fn settings(&self, key: &str) -> Result<Vec<String>, String> {
        let manifest = plugin_of(self.file).filter(|_| self.product != Product::Bundle);
        let manifest = manifest.map(|plugin| read_if_there(&plugin.join(PLUGIN_MANIFEST)));
        let manifest = manifest.transpose().map_err(|error| error.to_string())?.flatten();
        let root = manifest.as_ref().unwrap_or(self.root);
        let declared = root.at(&["user_config", key]).or(root.at(&["userConfig", key]));
        let (given, default) =
            (self.asked(&format!("user_config.{key}"), key, None), declared.and_then(|it| it.get("default")));
        let (Err(_), Some(default)) = (&given, default) else { return given.map(|value| vec![value]) };
        let values: Vec<_> = default.items().iter().chain([default]).filter_map(Node::scalar).collect();
        if values.iter().any(|value| value.contains("${user_config.")) {
            return Err(format!("the default of ${{user_config.{key}}} holds another setting"));
        }
        values.into_iter().map(|value| self.expand(value, &[])).collect()
    }

    /// A value that the product would ask its user for.
    pub(super) fn asked(&self, variable: &str, id: &str, default: Option<&str>) -> Result<String, String> {
        let name = format!("MCPASSAY_INPUT_{}", id.to_uppercase().replace(|it| !is_of_a_name(it), "_"));
        let value = self.surroundings.variables.get(&name).map(String::as_str).or(default);
        value.map(str::to_owned).ok_or_else(|| {
            let shown = if self.product == Product::Registry { variable.into() } else { format!("${{{variable}}}") };
            format!("{shown} is a value that the editor asks for and keeps: set {name} to it")
        })
    }

    pub(super) fn environment(&self, name: &str, default: Option<&str>) -> Result<String, String> {
        match (self.surroundings.variables.get(name), default) {
            (Some(value), None) => Ok(value.clone()),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value.clone()),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) => Err(format!("the environment variable {name} is not set (it may be set to nothing)")),
        }
    }

    fn contents(&self, path: &str) -> Result<String, String> {
        let file = Source::named(&self.locate_in(self.folder(), path), self.surroundings);
        Ok(file.map_err(|error| format!("{{file:...}} {error}"))?.text.trim().to_owned())
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(self.file)
    }
}

fn only_the_editor(variable: &str) -> String {
    format!("only the editor knows ${{{variable}}}; write the value in its place")
}

fn defined(own: Own, name: &str) -> Option<String> {
    own.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_of_a_name)
}

fn is_of_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
