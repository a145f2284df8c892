//! Turns one server's settings into an [`Entry`].

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hyper::header::{HeaderName, HeaderValue};
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use url::Url;

use super::servers::Server;
use super::source::{Source, member};
use super::variables::{Syntax, Variables};
use super::{ConfigError, Entry, Surroundings, env_file};

/// The last two are the spellings of Windsurf and Gemini CLI.
pub(super) const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

type Pairs = Vec<(String, String)>;

pub(super) fn build(source: &Source, server: &Server, surroundings: &Surroundings) -> Result<Entry, ConfigError> {
    let Value::Object(settings) = server.settings else {
        return Err(source.error_at(server.settings, format!("server {:?} must be an object", server.name)));
    };
    let project = server.project.map(PathBuf::from).or_else(|| project_of(&source.path, surroundings));
    let syntax = match source.path.file_name().and_then(OsStr::to_str) {
        Some("claude_desktop_config.json") => Syntax::Literal,
        _ if server.of_vs_code => Syntax::VsCode,
        _ => Syntax::Any,
    };
    let variables = Variables { syntax, workspace: project.as_ref().unwrap_or(&surroundings.folder), surroundings };
    let reader = Reader { source, name: server.name, settings, variables };

    let entry = Entry { name: server.name.to_owned(), ..Entry::default() };
    match reader.way_in()? {
        WayIn::Url(url) => Ok(Entry { url: Some(reader.url(url)?), headers: reader.headers()?, ..entry }),
        WayIn::Command(program) => {
            let env = reader.env()?;
            let cwd = reader.cwd()?.or_else(|| project.clone().filter(|project| project.is_dir()));
            Ok(Entry { command: reader.command(program, &env, cwd.as_deref())?, env, cwd, ..entry })
        }
    }
}

/// The project that a file belongs to, in which its servers start. A user's own file has none.
fn project_of(file: &Path, surroundings: &Surroundings) -> Option<PathBuf> {
    let file = surroundings.folder.join(file);
    let folder = file.parent()?.canonicalize().ok()?;
    if [".vscode", ".cursor", ".devcontainer"].into_iter().any(|name| folder.ends_with(name)) {
        let home = surroundings.home.as_ref().and_then(|home| home.canonicalize().ok());
        return folder.parent().map(Path::to_owned).filter(|project| Some(project) != home.as_ref());
    }
    (file.ends_with(".mcp.json") || file.extension()? == "code-workspace").then_some(folder)
}

enum WayIn<'a> {
    Command(&'a Value<'a>),
    Url(&'a Value<'a>),
}

struct Reader<'a> {
    source: &'a Source,
    name: &'a str,
    settings: &'a Object<'a>,
    variables: Variables<'a>,
}

impl<'a> Reader<'a> {
    fn way_in(&self) -> Result<WayIn<'a>, ConfigError> {
        // Settings dialogs write an empty string for the field that is not in use.
        let filled =
            |key| self.get(key).filter(|value| value.as_string_lit().is_none_or(|text| !text.value.is_empty()));
        let command = filled("command").map(WayIn::Command);
        let url = URL_KEYS.into_iter().find_map(filled).map(WayIn::Url);
        let Some(kind) = filled("type") else {
            return match (command, url) {
                (Some(only), None) | (None, Some(only)) => Ok(only),
                (None, None) => Err(self.error(self.settings, "it needs \"command\" or \"url\"")),
                _ => Err(self.error(self.settings, "it has both \"command\" and \"url\": remove one, or set \"type\"")),
            };
        };
        match self.text(kind, "\"type\"", &[])?.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => command.ok_or_else(|| self.error(kind, "this \"type\" needs \"command\"")),
            "http" | "streamablehttp" | "sse" => url.ok_or_else(|| self.error(kind, "this \"type\" needs \"url\"")),
            _ => Err(self.error(kind, "\"type\" must be \"stdio\", \"http\" or \"sse\"")),
        }
    }

    fn command(&self, value: &Value, env: &Pairs, cwd: Option<&Path>) -> Result<Vec<String>, ConfigError> {
        let program = self.text(value, "\"command\"", env)?;
        if program.trim().is_empty() {
            return Err(self.error(value, "\"command\" is empty"));
        }
        let arguments = match self.get("args") {
            None => &[][..],
            Some(Value::Array(arguments)) => &arguments.elements,
            Some(other) => return Err(self.error(other, "\"args\" must be an array of strings")),
        };
        // Cursor takes a whole command line here. A path with a space in it is not one.
        let is_line = arguments.is_empty()
            && program.contains(' ')
            && !program.contains('\\')
            && !cwd.unwrap_or(&self.variables.surroundings.folder).join(&program).exists();
        let words = if is_line { shlex::split(&program).filter(|words| !words.is_empty()) } else { None };
        let mut command = words.unwrap_or_else(|| vec![program]);
        if command[0].starts_with("~/") {
            command[0] = self.variables.locate(&command[0]).to_string_lossy().into_owned();
        }
        for argument in arguments {
            command.push(self.scalar(argument, "each of \"args\"", env)?);
        }
        Ok(command)
    }

    /// `env` overrides `envFile`.
    fn env(&self) -> Result<Pairs, ConfigError> {
        let mut env = BTreeMap::new();
        if let Some(value) = self.get("envFile") {
            let path = self.variables.locate(&self.text(value, "\"envFile\"", &[])?);
            let file = self.variables.surroundings.env_file(&path);
            let file = file.map_err(|error| self.error(value, format!("\"envFile\" {error}")))?;
            env.extend(env_file::parse(&file)?);
        }
        env.extend(self.pairs("env", |name, _| match name.is_empty() || name.contains(['=', '\0']) {
            true => Err("a name in \"env\" is empty or holds \"=\"".to_owned()),
            false => Ok(()),
        })?);
        Ok(env.into_iter().collect())
    }

    fn cwd(&self) -> Result<Option<PathBuf>, ConfigError> {
        let Some(value) = self.get("cwd") else { return Ok(None) };
        let folder = self.variables.locate(&self.text(value, "\"cwd\"", &[])?);
        match folder.is_dir() {
            true => Ok(Some(folder)),
            false => Err(self.error(value, format!("\"cwd\" is not a folder: {}", folder.display()))),
        }
    }

    fn url(&self, value: &Value) -> Result<String, ConfigError> {
        let text = self.text(value, "\"url\"", &[])?;
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.trim().to_owned()),
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                Err(self.error(value, "\"url\" must start with http:// or https://"))
            }
            Err(cause) => Err(self.error(value, format!("\"url\" is not valid: {cause}"))),
        }
    }

    fn headers(&self) -> Result<Pairs, ConfigError> {
        self.pairs("headers", |name, value| {
            HeaderName::try_from(name).map_err(|_| "a name in \"headers\" is not a valid header name")?;
            HeaderValue::try_from(value).map_err(|_| format!("the header {name} may hold only printable ASCII"))?;
            Ok(())
        })
    }

    /// The members of the object `key` that are not null, in the order of their names.
    fn pairs(&self, key: &str, check: impl Fn(&str, &str) -> Result<(), String>) -> Result<Pairs, ConfigError> {
        let properties = match self.get(key) {
            None => &[][..],
            Some(Value::Object(object)) => &object.properties,
            Some(other) => return Err(self.error(other, format!("{key:?} must be an object of names and values"))),
        };
        let members: BTreeMap<_, _> = properties.iter().map(|member| (member.name.as_str(), &member.value)).collect();
        let mut pairs = Vec::new();
        for (name, value) in members.into_iter().filter(|(_, value)| value.as_null_keyword().is_none()) {
            let text = self.scalar(value, &format!("each value in {key:?}"), &[])?;
            check(name, &text).map_err(|cause| self.error(value, cause))?;
            pairs.push((name.to_owned(), text));
        }
        Ok(pairs)
    }

    /// A string, or a number or boolean as it is spelled.
    fn scalar(&self, value: &Value, what: &str, own: &[(String, String)]) -> Result<String, ConfigError> {
        match value {
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(boolean) => Ok(boolean.value.to_string()),
            _ => self.text(value, what, own),
        }
    }

    fn text(&self, value: &Value, what: &str, own: &[(String, String)]) -> Result<String, ConfigError> {
        match value.as_string_lit() {
            None => Err(self.error(value, format!("{what} must be a string"))),
            Some(text) if text.value.contains('\0') => Err(self.error(value, format!("{what} must hold no NUL"))),
            Some(text) => self.variables.expand(&text.value, own).map_err(|cause| self.error(value, cause)),
        }
    }

    fn get(&self, key: &str) -> Option<&'a Value<'a>> {
        member(self.settings, key)
    }

    fn error(&self, node: &impl Ranged, cause: impl AsRef<str>) -> ConfigError {
        self.source.error_at(node, format!("server {:?}: {}", self.name, cause.as_ref()))
    }
}
