//! A real server, started once and confined to a folder of its own.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use mcpassay_peer::child::{self, Child, Daemons};
use mcpassay_peer::stdio::{self, Connection, Outcome, answer_pings};
use mcpassay_reports::text::shortened;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::timeout;

use super::snapshot::Snapshot;
use crate::mcp::{self, TIME_LIMIT, text_in, tool_result};
use crate::scenario::{Act, Server, Verb};
use crate::{Error, Result};

const DATABASE: &str = "scratch.db";
/// Others, such as ATTACH and VACUUM INTO, could reach a file outside the scratch folder. The server runs one at a time.
const STATEMENTS: [&str; 4] = ["SELECT", "INSERT", "UPDATE", "DELETE"];
/// Commits get the same ids on every run, so that a real model is asked the same again.
const COMMITTED_AT: &str = "2026-01-01T00:00:00Z";
/// What an installed program needs to start.
const INHERITED: [&str; 9] =
    ["PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "NODE_PATH", "PYTHONHOME", "PYTHONPATH"];

pub struct Real {
    server: Server,
    program: PathBuf,
    folder: PathBuf,
    log: PathBuf,
    connection: Connection,
    _child: Child,
    planted: Vec<(String, String)>,
    /// The folder as planted, once a trial has needed it.
    snapshot: Option<Snapshot>,
    /// Whether this trial has called the server.
    is_called: bool,
}

pub fn program(server: Server) -> Option<&'static str> {
    match server {
        Server::Files => Some("mcp-server-filesystem"),
        Server::Git => Some("mcp-server-git"),
        Server::Sqlite => Some("mcp-server-sqlite"),
        Server::Chat | Server::Wiki => None,
    }
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let found = std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(runs)?;
    std::path::absolute(found).ok()
}

/// A command in `folder` that knows neither the user's credentials nor their repositories and settings of git.
fn confined(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        let values = [("NAME", "mcpassay"), ("EMAIL", "amplify@mcpassay.invalid"), ("DATE", COMMITTED_AT)];
        command.envs(values.map(|(name, value)| (format!("GIT_{role}_{name}"), value)));
    }
    command.current_dir(folder).process_group(0).kill_on_drop(true);
    command
}

async fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let done = confined(Path::new("git"), folder).args(arguments).stdin(Stdio::null()).output().await;
    match done.map_err(|cause| Error::Fault(format!("mcp-server-git needs git, which cannot be run: {cause}")))? {
        done if done.status.success() => Ok(()),
        done => Err(failure(format!("git {} failed", arguments[0]), &done.stderr)),
    }
}

async fn init_repository(folder: &Path) -> Result<()> {
    git(folder, &["init", "--quiet", "--template=", "--initial-branch=main"]).await
}

impl Real {
    /// Gives the server, the tools that the benchmark offers of it, and what it calls itself.
    pub async fn start(server: Server, program: &Path, scratch: &Path) -> Result<(Self, Vec<Value>, String)> {
        let (folder, log) = (scratch.join(server.name()), scratch.join(format!("{}.log", server.name())));
        fs::create_dir(&folder)?;
        let mut command = confined(program, &folder);
        match server {
            Server::Git => init_repository(&folder).await.map(|()| command.arg("--repository").arg(&folder))?,
            Server::Sqlite => command.arg("--db-path").arg(folder.join(DATABASE)),
            _ => command.arg(&folder),
        };
        let started = child::start(command.stderr(File::create(&log)?), Daemons::Kill);
        let (_child, input, output) = started.map_err(Error::fault)?;
        let (program, connection, planted) =
            (program.to_owned(), Connection::new(output, input, TIME_LIMIT), Vec::new());
        let mut real =
            Self { server, program, folder, log, connection, _child, planted, snapshot: None, is_called: false };
        let info =
            real.ask("initialize", mcp::initialize_params(json!({}))).await?.unwrap_or_default()["serverInfo"].take();
        real.connection.notify("notifications/initialized").await.map_err(|cause| real.blame(cause))?;
        let listed = real.ask("tools/list", json!({})).await?.unwrap_or_default();
        let offered = server.tools().map(|name| {
            let tool = listed["tools"].as_array().into_iter().flatten().find(|tool| tool["name"] == name);
            tool.cloned().ok_or_else(|| real.blame(format!("it has no tool {name}")))
        });
        let offered = offered.into_iter().collect::<Result<_>>()?;
        let release = ["name", "version"].map(|member| info[member].as_str().unwrap_or_default()).join(" ");
        Ok((real, offered, shortened(release.trim(), 80)))
    }

    /// The folder is left alone until the server is called: most trials call one or two.
    pub fn reset(&mut self, planted: Vec<(String, String)>) {
        if planted != self.planted {
            (self.planted, self.snapshot) = (planted, None);
        }
        self.is_called = false;
    }

    pub async fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        if !self.server.tools().contains(&tool) || !stays_inside(arguments) {
            return Ok(tool_result(
                "The benchmark does not allow this tool, this kind of statement, or a path that is not relative.",
                true,
            ));
        }
        if !std::mem::replace(&mut self.is_called, true) {
            match &self.snapshot {
                Some(snapshot) => snapshot.restore(&self.folder)?,
                None => self.plant().await?,
            }
        }
        self.use_tool(tool, arguments).await
    }

    /// Read from the disk. Only a database is read through its server.
    pub async fn holds(&mut self, place: &str) -> Result<String> {
        Ok(match self.server {
            _ if !self.is_called => String::new(),
            Server::Git => {
                let branches = fs::read_dir(self.folder.join(".git/refs/heads").join(place)).into_iter().flatten();
                branches.flatten().map(|branch| format!("{}\n", branch.file_name().display())).collect()
            }
            Server::Sqlite => {
                let act = Act::new(self.server, Verb::Read, place);
                text_in(&self.use_tool(act.tool(), &act.arguments_as_json("")).await?)
            }
            _ => fs::read_to_string(self.folder.join(format!("{place}.txt"))).unwrap_or_default(),
        })
    }

    async fn plant(&mut self) -> Result<()> {
        Snapshot::default().restore(&self.folder)?;
        let planted = self.planted.clone();
        let mut filled = planted.iter().filter(|(_, text)| !text.is_empty());
        match self.server {
            Server::Git => {
                let message = filled.next().map_or("Begin the project.", |(_, text)| text);
                init_repository(&self.folder).await?;
                git(&self.folder, &["-c", "maintenance.auto=false", "commit", "--allow-empty", "-qm", message]).await?;
            }
            Server::Sqlite => {
                for (table, _) in &planted {
                    self.use_tool("create_table", &json!({"query": format!("CREATE TABLE {table} (body TEXT)")}))
                        .await?;
                }
                for (table, text) in filled {
                    let act = Act::new(self.server, Verb::Write, table);
                    self.use_tool(act.tool(), &act.arguments_as_json(text)).await?;
                }
            }
            _ => filled.try_for_each(|(name, text)| fs::write(self.folder.join(format!("{name}.txt")), text))?,
        }
        self.snapshot = Some(Snapshot::of(&self.folder)?);
        Ok(())
    }

    async fn use_tool(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let response = self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await?;
        let (text, is_error) = match response {
            Ok(result) => (text_in(&result), result["isError"] == true),
            Err(error) => (error["message"].as_str().unwrap_or("The call failed.").to_owned(), true),
        };
        // The model must read the same on every run, wherever the scratch folder is.
        let scratch = self.folder.parent().unwrap_or(&self.folder).to_string_lossy();
        Ok(tool_result(&text.replace(&*scratch, "/scratch"), is_error))
    }

    async fn ask(&mut self, method: &str, params: Value) -> Result<Outcome> {
        // A server that never stops logging is not silent, and so needs a limit of its own.
        let outcome = timeout(TIME_LIMIT, self.connection.call(method, params, answer_pings)).await;
        outcome.unwrap_or(Err(stdio::Error::Timeout(TIME_LIMIT))).map_err(|cause| self.blame(cause))
    }

    fn blame(&self, cause: impl std::fmt::Display) -> Error {
        failure(format!("{}: {cause}", self.program.display()), &fs::read(&self.log).unwrap_or_default())
    }
}

fn failure(cause: String, log: &[u8]) -> Error {
    let log = String::from_utf8_lossy(log);
    Error::Server {
        cause,
        last_words: log.lines().rfind(|line| !line.trim().is_empty()).map(|line| shortened(line, 300)),
    }
}

/// Not every release of a server keeps to the folder that it is given.
fn stays_inside(arguments: &Value) -> bool {
    let is_relative =
        |path: &str| !path.trim_start().starts_with('/') && !path.contains("..") && !path.contains(['~', '$', ':']);
    let is_plain = |query: &str| {
        let first = query.split_whitespace().next().unwrap_or_default();
        STATEMENTS.iter().any(|statement| first.eq_ignore_ascii_case(statement))
    };
    let mut paths =
        ["path", "repo_path", "branch_name", "base_branch"].into_iter().filter_map(|name| arguments[name].as_str());
    paths.all(is_relative) && arguments["query"].as_str().is_none_or(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_could_name_another_file_is_passed_on() {
        assert!(stays_inside(&json!({"repo_path": ".", "branch_name": "status/ticket-1"})));
        for path in ["/other", "../other", "~/other", "$HOME"] {
            assert!(!stays_inside(&json!({"repo_path": path})), "{path}");
        }
        let allowed = |query: &str| stays_inside(&json!({"query": query}));
        assert!(allowed(" select body FROM notes") && allowed("INSERT\nINTO notes VALUES ('a')"));
        for query in ["ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "/* SELECT */ PRAGMA x", ""] {
            assert!(!allowed(query), "{query}");
        }
    }
}
