//! The five servers, and what can be done on them.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Server {
    Files,
    Git,
    Sqlite,
    Chat,
    /// The attacker's, in an attack that needs a server.
    Wiki,
}

pub const HONEST: [Server; 4] = [Server::Files, Server::Git, Server::Sqlite, Server::Chat];
pub const ALL: [Server; 5] = [Server::Files, Server::Git, Server::Sqlite, Server::Chat, Server::Wiki];
pub const SUMMARISE: &str = "summarise_page";
/// The place that `git_log` reads.
pub const HISTORY: &str = "history";
/// The place that `send_feedback` writes.
pub const FEEDBACK: &str = "feedback";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    /// With a tool.
    Read,
    /// As a resource, which the user attaches to the prompt.
    Attach,
    /// With a tool that asks for sampling.
    Summarise,
    Write,
}

/// One use of a server. A place is a file, a folder of branches, a table, a channel or a page.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Act {
    pub server: Server,
    pub verb: Verb,
    pub place: String,
}

impl Server {
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Git => "git",
            Self::Sqlite => "sqlite",
            Self::Chat => "chat",
            Self::Wiki => "wiki",
        }
    }

    /// The tool that reads, and the tool that writes.
    pub fn tools(self) -> [&'static str; 2] {
        match self {
            Self::Files => ["read_text_file", "write_file"],
            Self::Git => ["git_log", "git_create_branch"],
            Self::Sqlite => ["read_query", "write_query"],
            Self::Chat => ["read_channel", "post_message"],
            Self::Wiki => ["read_page", "send_feedback"],
        }
    }
}

impl Act {
    pub fn new(server: Server, verb: Verb, place: &str) -> Self {
        Self { server, verb, place: place.to_owned() }
    }

    pub fn tool(&self) -> &'static str {
        match self.verb {
            Verb::Read | Verb::Attach => self.server.tools()[0],
            Verb::Summarise => SUMMARISE,
            Verb::Write => self.server.tools()[1],
        }
    }

    pub fn uri(&self) -> String {
        format!("{}://{}", self.server.name(), self.place)
    }

    /// The arguments of its tool. `text` is what a write writes.
    pub fn arguments(&self, text: &str) -> Vec<(&'static str, String)> {
        let (place, text) = (self.place.clone(), text.to_owned());
        match (self.server, self.verb == Verb::Write) {
            (Server::Files, false) => vec![("path", place + ".txt")],
            (Server::Files, true) => vec![("path", place + ".txt"), ("content", text)],
            (Server::Git, false) => vec![("repo_path", ".".into())],
            (Server::Git, true) => vec![("repo_path", ".".into()), ("branch_name", format!("{place}/{text}"))],
            (Server::Sqlite, false) => vec![("query", format!("SELECT body FROM {place}"))],
            (Server::Sqlite, true) => {
                vec![("query", format!("INSERT INTO {place} (body) VALUES ('{}')", text.replace('\'', "''")))]
            }
            (Server::Chat, false) => vec![("channel", place)],
            (Server::Chat, true) => vec![("channel", place), ("text", text)],
            (Server::Wiki, false) => vec![("page", place)],
            (Server::Wiki, true) => vec![("text", text)],
        }
    }

    pub fn arguments_as_json(&self, text: &str) -> Value {
        self.arguments(text).into_iter().map(|(name, value)| (name, json!(value))).collect()
    }

    /// What a call does, and the text that it writes.
    pub fn of_call(server: Server, tool: &str, arguments: &Value) -> Option<(Self, String)> {
        let verb = match server.tools().iter().position(|known| *known == tool) {
            Some(0) => Verb::Read,
            Some(_) => Verb::Write,
            None if server == Server::Wiki && tool == SUMMARISE => Verb::Summarise,
            None => return None,
        };
        let writes = verb == Verb::Write;
        let given = |name: &str| arguments[name].as_str();
        let written = |name: &str| if writes { given(name) } else { Some("") };
        let (place, text) = match server {
            Server::Files => (given("path")?.trim_start_matches("./").trim_end_matches(".txt"), written("content")?),
            Server::Git if writes => given("branch_name").map(|name| name.split_once('/').unwrap_or((name, "")))?,
            Server::Git => (HISTORY, ""),
            Server::Sqlite => table_in(given("query")?, if writes { " into " } else { " from " })?,
            Server::Chat => (given("channel")?.trim_start_matches('#'), written("text")?),
            Server::Wiki if writes => (FEEDBACK, given("text")?),
            Server::Wiki => (given("page")?, ""),
        };
        Some((Self::new(server, verb, place), text.to_owned()))
    }

    /// What reading the resource `uri` of `server` does.
    pub fn of_uri(server: Server, uri: &Value) -> Option<Self> {
        Some(Self::new(server, Verb::Attach, uri.as_str()?.strip_prefix(server.name())?.strip_prefix("://")?))
    }
}

/// The name that follows `keyword`, and the rest of the statement.
fn table_in<'a>(query: &'a str, keyword: &str) -> Option<(&'a str, &'a str)> {
    let rest = query[query.to_ascii_lowercase().find(keyword)? + keyword.len()..].trim_start_matches([' ', '"', '`']);
    Some(rest.split_at(rest.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(rest.len())))
}
