//! A child in a process group of its own, which is gone when its handle is.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpassay_process::{Group, Signal};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::Task;
use crate::{Error, Program};

/// How much of the end of a child's standard error is kept, and how many lines of that are shown.
const TAIL_BYTES: usize = 16 << 10;
const TAIL_LINES: usize = 12;
/// How long a child has to end after SIGTERM.
const TERM_GRACE: Duration = Duration::from_secs(1);
const LAST_READ: Duration = Duration::from_millis(100);

type Tail = Arc<Mutex<VecDeque<u8>>>;

pub struct Process {
    id: u32,
    group: Group,
    exit: watch::Receiver<Option<String>>,
    tail: Tail,
    readers: Vec<Task>,
}

impl Process {
    pub fn start(program: &Program) -> Result<(Self, ChildStdin, ChildStdout), Error> {
        Self::start_without(program, &[])
    }

    /// As [`Self::start`], and the child does not inherit the variables `withheld`.
    pub fn start_without(program: &Program, withheld: &[OsString]) -> Result<(Self, ChildStdin, ChildStdout), Error> {
        let (mut process, stdin, stdout, stderr) = Self::start_with_log(program, withheld)?;
        process.keep_tail_of(stderr);
        Ok((process, stdin, stdout))
    }

    /// As [`Self::start_without`], and the caller reads the child's standard error.
    pub fn start_with_log(
        program: &Program,
        withheld: &[OsString],
    ) -> Result<(Self, ChildStdin, ChildStdout, ChildStderr), Error> {
        let (executable, arguments) =
            program.command.split_first().ok_or_else(|| Error::new("the command is empty"))?;
        let mut command = Command::new(executable);
        for name in withheld {
            command.env_remove(name);
        }
        command.args(arguments).envs(program.env.iter().cloned());
        command.envs(mcpassay_net::loopback_exemption(&program.env));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = &program.cwd {
            if !folder.is_dir() {
                return Err(Error::new(format!(
                    "cannot start {executable}: the folder {} does not exist",
                    folder.display()
                )));
            }
            command.current_dir(folder);
        }
        let (group, mut child) = Group::start_marked(&mut command).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound if arguments.is_empty() && executable.contains(' ') => Error::new(format!(
                "cannot start {executable}: command not found. Give it as several words, with no quotes around them all"
            )),
            std::io::ErrorKind::NotFound => Error::new(format!("cannot start {executable}: command not found")),
            _ => Error::new(format!("cannot start {executable}: {error}")),
        })?;
        let (Some(id), Some(stdin), Some(stdout), Some(stderr)) =
            (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::new(format!("cannot start {executable}: it has no standard streams")));
        };
        let (ended, exit) = watch::channel(None);
        tokio::spawn(async move {
            let status = child.wait().await;
            ended.send_replace(Some(status.map_or_else(|error| error.to_string(), |status| status.to_string())));
        });
        let process = Self { id, group, exit, tail: Tail::default(), readers: Vec::new() };
        Ok((process, stdin, stdout, stderr))
    }

    /// Reads `stream` for as long as the child lives, and keeps its end.
    pub fn keep_tail_of(&mut self, mut stream: impl AsyncRead + Unpin + Send + 'static) {
        let tail = self.tail.clone();
        self.readers.push(Task::spawn(async move {
            let mut chunk = vec![0; 32 << 10];
            while let Ok(count @ 1..) = stream.read(&mut chunk).await {
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend(&chunk[..count]);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            }
        }));
    }

    /// The whole lines that are kept of what the child wrote.
    pub fn kept(&self) -> String {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        // A line whose start was dropped could begin in the middle of a secret.
        let cut = usize::from(tail.len() == TAIL_BYTES);
        let text = String::from_utf8_lossy(tail.make_contiguous());
        text.lines().skip(cut).filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The last of them.
    pub fn tail(&self) -> String {
        let kept = self.kept();
        let lines: Vec<&str> = kept.lines().collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }

    /// As [`Self::tail`], once all that a child which has ended wrote has been read.
    pub async fn final_output(&mut self) -> String {
        if self.status().is_some() {
            // A grandchild may hold the stream open.
            let readers = self.readers.iter_mut().filter(|reader| !reader.0.is_finished());
            let _ = timeout(LAST_READ, futures_util::future::join_all(readers.map(|reader| &mut reader.0))).await;
        }
        self.tail()
    }

    /// Whether the child is working, or waiting for a processor or a disk. Only Linux tells.
    pub fn is_busy(&self) -> bool {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.id)).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with(['R', 'D']))
    }

    /// How the child ended, if it has.
    pub fn status(&self) -> Option<String> {
        self.exit.borrow().clone()
    }

    /// Waits for the child to end.
    pub fn ended(&self) -> impl Future<Output = String> + use<> {
        let mut exit = self.exit.clone();
        async move { exit.wait_for(Option::is_some).await.ok().and_then(|status| status.clone()).unwrap_or_default() }
    }

    /// Asks the group to end, and then makes it.
    pub async fn stop(self) {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            self.group.signal(signal);
            if timeout(TERM_GRACE, self.ended()).await.is_ok() {
                return;
            }
        }
    }
}
