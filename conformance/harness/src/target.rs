//! The program under test, as a user names it.

use std::path::PathBuf;

use hyper::header::{HeaderName, HeaderValue};
use url::{Host, Url};

use crate::Error;
use crate::tool_switches::ToolSwitches;

/// Stands for a free port, in the URL and in the command.
pub const PORT: &str = "{port}";

/// A command that we start.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The executable and its arguments.
    pub command: Vec<String>,
    /// Variables to add to the environment that it inherits.
    pub env: Vec<(String, String)>,
    /// Where it runs, if not here.
    pub cwd: Option<PathBuf>,
}

/// A server: a program alone speaks stdio, a URL alone is already running, and with both we start it.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// What to start.
    pub program: Option<Program>,
    /// Where to connect.
    pub url: Option<String>,
    /// Headers for every request, such as credentials.
    pub headers: Vec<(String, String)>,
    /// The tools that its configuration switches off.
    pub tool_switches: ToolSwitches,
}

impl Program {
    /// Whether `placeholder` is in its command or its environment.
    pub fn names(&self, placeholder: &str) -> bool {
        self.command.iter().chain(self.env.iter().map(|(_, value)| value)).any(|word| word.contains(placeholder))
    }

    /// The same program with `placeholder` replaced, in its arguments and its environment.
    pub fn filled(&self, placeholder: &str, value: &str) -> Self {
        Self {
            command: self.command.iter().map(|word| word.replace(placeholder, value)).collect(),
            env: self.env.iter().map(|(name, text)| (name.clone(), text.replace(placeholder, value))).collect(),
            cwd: self.cwd.clone(),
        }
    }
}

impl From<Program> for Target {
    fn from(program: Program) -> Self {
        Self { program: Some(program).filter(|program| !program.command.is_empty()), ..Self::default() }
    }
}

impl Target {
    /// The URL with `port` filled in.
    pub fn address(&self, port: u16) -> Result<Option<Url>, Error> {
        let Some(text) = &self.url else { return Ok(None) };
        let url = Url::parse(&text.replace(PORT, &port.to_string()))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).ok_or_else(|| {
            Error::new("the URL must be a whole http: or https: address, such as http://127.0.0.1:3000/mcp")
        })
    }

    /// Refuses a target that cannot be run, or must not be without the user's word.
    pub fn check(&self, allow_remote: bool) -> Result<(), Error> {
        let starts = self.program.as_ref().is_some_and(|program| !program.command.is_empty());
        let refuse = |cause: &str| Err(Error::new(cause));
        for (name, value) in &self.headers {
            if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
                return refuse("a header has characters that HTTP does not allow: write it as 'Name: value'");
            }
        }
        match self.address(1)? {
            None if !starts => refuse("name a server: a command after --, --url or --config"),
            None if !self.headers.is_empty() => {
                refuse("headers need a URL: a stdio server takes credentials from its environment")
            }
            Some(_) if !starts && self.url.as_ref().is_some_and(|url| url.contains(PORT)) => {
                refuse("the URL has {port}, so name the command that starts the server, after --")
            }
            Some(url) if !is_loopback(&url) && !allow_remote => Err(Error::new(format!(
                "{} is not a loopback address, and this command sends hostile traffic: add --allow-remote if the server is yours to test",
                url.host_str().unwrap_or_default()
            ))),
            _ => Ok(()),
        }
    }
}

/// Whether `url` names this machine, by its text alone.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// `word` as a POSIX shell would need it.
pub fn quoted(word: &str) -> String {
    let plain =
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:=@%+,".contains(&byte));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(url: &str, allow_remote: bool) -> bool {
        Target { url: Some(url.into()), ..Target::default() }.check(allow_remote).is_ok()
    }

    #[test]
    fn only_loopback_is_allowed_unasked() {
        for url in [
            "http://127.0.0.1:1/",
            "http://127.9.9.9/",
            "https://LOCALHOST/",
            "http://[::1]/",
            "http://[::ffff:127.0.0.1]/",
        ] {
            assert!(allowed(url, false), "{url}");
        }
        for url in [
            "http://a.invalid/",
            "http://localhost.invalid/",
            "http://127.0.0.1@a.invalid/",
            "http://127.0.0.1.invalid/",
            "http://0.0.0.0/",
        ] {
            assert!(!allowed(url, false) && allowed(url, true), "{url}");
        }
        assert!(!allowed("localhost:3000", true));
    }
}
