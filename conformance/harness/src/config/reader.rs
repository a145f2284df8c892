//! Reads the members of a host's entry: command, environment, URL and headers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hyper::header::{HeaderName, HeaderValue};
use url::Url;

use super::entry::Entry;
use super::env_file;
use super::error::ConfigError;
use super::node::{Node, Value};
use super::product::Product;
use super::settings::URL_KEYS;
use super::source::Source;
use super::variables::Variables;

pub(super) type Pairs = Vec<(String, String)>;

/// Whether the next word is what a shell runs, as after `bash -lc`.
fn is_before_script(command: &[String]) -> bool {
    let is_shell = |word: &String| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh"));
    command.last().is_some_and(|flag| flag.starts_with('-') && flag.ends_with('c')) && command.iter().any(is_shell)
}

enum Access<'a> {
    Command(&'a Node),
    Url(&'a Node),
}

pub(super) struct Reader<'a> {
    pub(super) source: &'a Source,
    pub(super) name: &'a str,
    pub(super) settings: &'a Node,
    pub(super) variables: Variables<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn entry(&self, project: Option<&Path>) -> Result<Entry, ConfigError> {
        let entry = Entry { name: self.name.to_owned(), ..Entry::default() };
        match self.access()? {
            Access::Url(url) => {
                let own = if self.variables.product == Product::Goose { self.env()? } else { Vec::new() };
                let url = self.url(url, &self.text(url, "\"url\"", &own)?)?;
                Ok(Entry { url: Some(url), headers: self.headers(&own)?, ..entry })
            }
            Access::Command(program) => {
                let env = self.env()?;
                let cwd = self.cwd()?.or_else(|| project.filter(|project| project.is_dir()).map(Path::to_owned));
                Ok(Entry { command: self.command(program, &env, cwd.as_deref())?, env, cwd, ..entry })
            }
        }
    }

    fn access(&self) -> Result<Access<'a>, ConfigError> {
        // Settings dialogs write an empty string for the field that is not in use.
        let filled = |key| self.get(key).filter(|value| value.scalar() != Some(""));
        let command = filled("command").or(filled("cmd")).map(|it| Access::Command(it.get("path").unwrap_or(it)));
        let url = URL_KEYS.into_iter().find_map(filled).map(Access::Url);
        let Some(kind) = filled("type") else {
            return match (command, url) {
                (Some(only), None) | (None, Some(only)) => Ok(only),
                (None, None) => Err(self.error(self.settings, self.lack())),
                _ => Err(self.error(self.settings, "it has both \"command\" and \"url\": remove one, or set \"type\"")),
            };
        };
        match self.text(kind, "\"type\"", &[])?.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => command.ok_or_else(|| self.error(kind, "this \"type\" needs \"command\"")),
            "http" | "streamablehttp" | "sse" | "remote" => {
                url.ok_or_else(|| self.error(kind, "this \"type\" needs \"url\""))
            }
            _ => Err(self.error(kind, "\"type\" must be \"stdio\", \"http\" or \"sse\"")),
        }
    }

    /// Why there is neither a command nor a URL.
    fn lack(&self) -> &'static str {
        match self.variables.product {
            Product::Zed if self.get("args").is_none() => "its command is in an extension of Zed, and not in this file",
            Product::Continue if self.get("uses").is_some() => "its command is in the block that \"uses\" names",
            Product::Bundle => "the manifest has no \"mcp_config\" with a \"command\"",
            _ => "it needs \"command\" or \"url\"",
        }
    }

    fn command(&self, value: &Node, env: &Pairs, cwd: Option<&Path>) -> Result<Vec<String>, ConfigError> {
        let (first, arguments) = match (value.items(), self.get("args")) {
            ([first, rest @ ..], _) if self.variables.product == Product::Opencode => (first, rest),
            (_, Some(other)) if !other.is_list() => {
                return Err(self.error(other, "\"args\" must be an array of strings"));
            }
            (_, arguments) => (value, arguments.map(Node::items).unwrap_or_default()),
        };
        if !matches!(first.value, Value::Text(_)) {
            return Err(self.error(value, "\"command\" must be a string"));
        }
        let program = self.word(first, "\"command\"", env)?;
        if program.trim().is_empty() {
            return Err(self.error(value, "\"command\" is empty"));
        }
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
            let setting = argument.scalar().and_then(|text| text.strip_prefix("${user_config.")?.strip_suffix('}'));
            match setting.filter(|key| self.variables.product == Product::Bundle && !key.contains('}')) {
                Some(key) => command.extend(self.variables.settings(key).map_err(|cause| self.error(argument, cause))?),
                None if self.variables.product == Product::Unknown && is_before_script(&command) => {
                    // Whether the host or the shell replaces `$NAME`, it comes to the same.
                    let variables = Variables { product: Product::ClaudeCode, ..self.variables };
                    command.push(Reader { variables, ..*self }.text(argument, "each of \"args\"", env)?);
                }
                None => command.push(self.word(argument, "each of \"args\"", env)?),
            }
        }
        Ok(command)
    }

    /// `env` overrides `envFile`.
    fn env(&self) -> Result<Pairs, ConfigError> {
        let mut env = BTreeMap::new();
        if let Some(value) = self.get("envFile") {
            let path = self.variables.locate(&self.text(value, "\"envFile\"", &[])?);
            let file = Source::named(&path, self.variables.surroundings);
            let file = file.map_err(|error| self.error(value, format!("\"envFile\" {error}")))?;
            env.extend(env_file::parse(&file)?);
        }
        for key in ["env", "envs", "environment"] {
            for (name, value) in self.members(key)? {
                if name.is_empty() || name.contains(['=', '\0']) {
                    return Err(self.error(value, format!("a name in {key:?} is empty or holds \"=\"")));
                }
                env.insert(name.to_owned(), self.word(value, &format!("each value in {key:?}"), &[])?);
            }
        }
        // Goose takes these from the environment, or else from its keyring.
        for key in self.get("env_keys").into_iter().flat_map(Node::items) {
            let name = key.scalar().unwrap_or_default();
            if !env.contains_key(name) {
                let value = self.variables.environment(&name.to_uppercase(), None);
                env.insert(name.to_owned(), value.map_err(|cause| self.error(key, cause))?);
            }
        }
        Ok(env.into_iter().collect())
    }

    fn cwd(&self) -> Result<Option<PathBuf>, ConfigError> {
        let Some(value) = self.get("cwd") else { return Ok(None) };
        let folder = self.variables.locate(&self.word(value, "\"cwd\"", &[])?);
        match folder.is_dir() {
            true => Ok(Some(folder)),
            false => Err(self.error(value, format!("\"cwd\" is not a folder: {}", folder.display()))),
        }
    }

    pub(super) fn url(&self, node: &Node, text: &str) -> Result<String, ConfigError> {
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.trim().to_owned()),
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                Err(self.error(node, "\"url\" must start with http:// or https://"))
            }
            Err(cause) => Err(self.error(node, format!("\"url\" is not valid: {cause}"))),
        }
    }

    fn headers(&self, own: &Pairs) -> Result<Pairs, ConfigError> {
        let key = if self.variables.product == Product::Codex { "http_headers" } else { "headers" };
        let mut headers = Vec::new();
        for (name, value) in self.members(key)? {
            headers.push(self.header(value, name, self.text(value, &format!("each value in {key:?}"), own)?)?);
        }
        // The members of Codex that name a variable. It leaves out a header whose variable is not set.
        let environment = |node: &Node| self.variables.environment(node.scalar().unwrap_or_default(), None);
        for (name, variable) in self.members("env_http_headers")? {
            if let Some(value) = environment(variable).ok().filter(|value| !value.trim().is_empty()) {
                headers.push(self.header(variable, name, value)?);
            }
        }
        if let Some(variable) = self.get("bearer_token_env_var") {
            // A token that was pasted in place of the name must not be quoted.
            let unset = |_| self.error(variable, "the variable that \"bearer_token_env_var\" names is not set");
            let token = environment(variable).map_err(unset)?;
            headers.push(self.header(variable, "Authorization", format!("Bearer {token}"))?);
        }
        Ok(headers)
    }

    pub(super) fn header(&self, node: &Node, name: &str, value: String) -> Result<(String, String), ConfigError> {
        if HeaderName::try_from(name).is_err() {
            return Err(self.error(node, "a name in \"headers\" is not a valid header name"));
        } else if !value.is_ascii() || HeaderValue::try_from(&value).is_err() {
            return Err(self.error(node, format!("the header {name} may hold only printable ASCII")));
        }
        Ok((name.to_owned(), value))
    }

    /// The members of the object `key` that are not null, in the order of their names.
    fn members(&self, key: &str) -> Result<BTreeMap<&'a str, &'a Node>, ConfigError> {
        let object = self.get(key);
        if let Some(other) = object.filter(|object| !object.is_map()) {
            return Err(self.error(other, format!("{key:?} must be an object of names and values")));
        }
        let members = object.into_iter().flat_map(Node::members).map(|(name, value)| (name.as_str(), value));
        let mut members: BTreeMap<_, _> = members.collect();
        members.retain(|_, member| !matches!(member.value, Value::Null));
        Ok(members)
    }

    /// As [`Self::text`], for what goes to a program. Goose replaces variables only in what goes to a URL.
    fn word(&self, value: &Node, what: &str, own: &[(String, String)]) -> Result<String, ConfigError> {
        match self.variables.product {
            Product::Goose => self.scalar(value, what).map(str::to_owned),
            _ => self.text(value, what, own),
        }
    }

    fn text(&self, value: &Node, what: &str, own: &[(String, String)]) -> Result<String, ConfigError> {
        self.variables.expand(self.scalar(value, what)?, own).map_err(|cause| self.error(value, cause))
    }

    fn scalar<'n>(&self, value: &'n Node, what: &str) -> Result<&'n str, ConfigError> {
        value.scalar().ok_or_else(|| self.error(value, format!("{what} must be a string")))
    }

    /// Cline, Zed and Continue put some members one level down.
    fn get(&self, key: &str) -> Option<&'a Node> {
        let below = ["transport", "command", "requestOptions"].into_iter().filter_map(|name| self.settings.get(name));
        [self.settings].into_iter().chain(below).find_map(|settings| settings.get(key))
    }

    pub(super) fn error(&self, node: &Node, cause: impl AsRef<str>) -> ConfigError {
        self.source.error_at(node, format!("server {:?}: {}", self.name, cause.as_ref()))
    }
}
