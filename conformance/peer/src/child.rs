//! Starts a stdio server as a child process, which ends when we do.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use mcpassay_process::{Group, Signal};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

/// A stdio server, as an entry of a configuration file gives it.
#[derive(Clone)]
pub struct Program {
    pub executable: String,
    pub arguments: Vec<String>,
    /// Added to our own environment.
    pub env: Vec<(String, String)>,
    /// Where it runs, if not here.
    pub cwd: Option<PathBuf>,
}

impl Program {
    /// `words` are the executable and its arguments.
    pub fn new(words: &[String], env: Vec<(String, String)>, cwd: Option<PathBuf>) -> Result<Self, StartError> {
        let (executable, arguments) = words.split_first().ok_or_else(|| StartError("the command is empty".into()))?;
        Ok(Self { executable: executable.clone(), arguments: arguments.into(), env, cwd })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(&self.arguments).envs(self.env.iter().cloned());
        if let Some(folder) = &self.cwd {
            command.current_dir(folder);
        }
        command
    }
}

/// What becomes of a process that leaves the child's group, when we end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Daemons {
    Keep,
    Kill,
}

/// Why a child did not start. It never quotes an argument or a variable.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

/// A running child. Dropping it kills its process group.
pub struct Child {
    group: Group,
    process: tokio::process::Child,
}

/// Starts `command` in a process group of its own, with pipes for its input and output.
pub fn start(command: &mut Command, daemons: Daemons) -> Result<(Child, ChildStdin, ChildStdout), StartError> {
    let name = printable_name(Path::new(command.as_std().get_program()));
    let failed = |why: &str| StartError(format!("cannot start {name}: {why}"));
    if let Some(folder) = command.as_std().get_current_dir().filter(|folder| !folder.is_dir()) {
        return Err(failed(&format!("the folder {} does not exist", folder.display())));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let started = if daemons == Daemons::Kill { Group::start_marked(command) } else { Group::start(command) };
    let (group, mut process) = started.map_err(|error| match error.kind() {
        ErrorKind::NotFound => failed("command not found"),
        _ => failed(&error.to_string()),
    })?;
    let streams = process.stdin.take().zip(process.stdout.take());
    let (input, output) = streams.ok_or_else(|| failed("it has no standard streams"))?;
    Ok((Child { group, process }, input, output))
}

/// A whole command, a variable or a URL in the place of the program may hold a secret, and hosts keep our log.
fn printable_name(program: &Path) -> String {
    let name = program.to_string_lossy();
    let is_name = program.is_file() || !name.contains(|it: char| it.is_whitespace() || "=:@".contains(it));
    if is_name { name.into() } else { "the server, whose first word must name a program".into() }
}

impl Child {
    /// Waits until it ends by itself.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait().await
    }

    /// Sends its group `SIGTERM`, and `SIGKILL` once it has ended or `grace` is over.
    pub async fn terminate(mut self, grace: Duration) -> io::Result<ExitStatus> {
        self.group.signal(Signal::SIGTERM);
        let _ = timeout(grace, self.process.wait()).await;
        self.kill().await
    }

    /// Sends its group `SIGKILL`, and waits for it.
    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.group.signal(Signal::SIGKILL);
        // It may have moved to another group.
        let _ = self.process.start_kill();
        self.process.wait().await
    }
}
