//! Someone else's implementation, behind the line protocol.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use mcpassay_reports::text::{printable, shortened};
use mcpassay_vectors::Case;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::output;

/// Far above the longest expected output, which is a few KiB.
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_LOG_BYTES: u64 = 256 << 10;
const TIME_TO_EXIT: Duration = Duration::from_secs(1);

pub enum Answer {
    Output(Value),
    Unsupported,
    /// It ended, or wrote something that is no answer.
    Broken(String),
    Silence,
}

/// The program, which is started again after any case that it did not answer.
pub struct Adapter {
    command: Vec<String>,
    patience: Duration,
    process: Option<Process>,
}

impl Adapter {
    pub fn new(command: Vec<String>, patience: Duration) -> Self {
        Self { command, patience, process: None }
    }

    /// An error means that the program cannot be started.
    pub async fn ask(&mut self, case: &Case) -> Result<Answer> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start(&self.command)?,
        };
        let answer = timeout(self.patience, process.ask(case)).await.unwrap_or(Answer::Silence);
        match answer {
            Answer::Output(_) | Answer::Unsupported => self.process = Some(process),
            Answer::Broken(_) | Answer::Silence => process.end(Duration::ZERO).await,
        }
        Ok(answer)
    }

    /// Ends its input, and lets it finish.
    pub async fn close(self) {
        if let Some(process) = self.process {
            process.end(TIME_TO_EXIT).await;
        }
    }
}

struct Process {
    child: Child,
    group: Group,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    log: JoinHandle<()>,
}

/// Takes the program's own children with it.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

impl Process {
    fn start(command: &[String]) -> Result<Self> {
        let (program, arguments) = command.split_first().context("there is no command")?;
        let mut command = Command::new(program);
        command.args(arguments).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let group = Group(Pid::from_raw(child.id().context("the program has no id")?.try_into()?));
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), log) = pipes.context("the program has no pipes")?;
        Ok(Self { child, group, input, output: BufReader::new(output), log: tokio::spawn(show_log(log)) })
    }

    async fn ask(&mut self, case: &Case) -> Answer {
        let question = format!("{}\n", json!({"id": case.id, "kind": case.kind, "input": case.input}));
        let mut line = Vec::new();
        // A failed write shows as the end of its output.
        let _ = self.input.write_all(question.as_bytes()).await;
        let _ = (&mut self.output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await;
        if line.is_empty() {
            return Answer::Broken(match timeout(TIME_TO_EXIT, self.child.wait()).await {
                Ok(Ok(status)) => format!("it ended without an answer ({status})"),
                _ => "it closed its output without an answer".to_owned(),
            });
        }
        read_answer(&line, &case.id).unwrap_or_else(|fault| {
            // The line could hold anything of the user's, so it stays out of the report.
            output::note(&format!("stdout: {}", printable(&shortened(String::from_utf8_lossy(&line).trim_end(), 200))));
            Answer::Broken(fault.to_owned())
        })
    }

    async fn end(mut self, grace: Duration) {
        drop(self.input);
        let _ = timeout(grace, self.child.wait()).await;
        drop(self.group);
        let _ = self.child.kill().await;
        let _ = timeout(TIME_TO_EXIT, self.log).await;
    }
}

fn read_answer(line: &[u8], id: &str) -> Result<Answer, &'static str> {
    let mut answer: Value =
        serde_json::from_slice(line).map_err(|_| "its line is not JSON of at most 1 MiB; log to standard error")?;
    if answer["id"] != id {
        return Err("its line does not have the id of the case");
    }
    if answer["unsupported"] == true {
        return Ok(Answer::Unsupported);
    }
    answer.get_mut("output").map(|output| Answer::Output(output.take())).ok_or("its line has no output")
}

async fn show_log(log: ChildStderr) {
    let mut shown = BufReader::new(log.take(MAX_LOG_BYTES));
    let mut line = Vec::new();
    while shown.read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
        output::note(&format!("stderr: {}", printable(String::from_utf8_lossy(&line).trim_end())));
        line.clear();
    }
    // The rest is read too, or the program would block.
    let _ = tokio::io::copy(&mut shown.into_inner().into_inner(), &mut tokio::io::sink()).await;
}
