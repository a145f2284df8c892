//! Stands in for a stdio server. Each direction has a thread that only reads and writes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use futures_util::future::select_all;
use mcpassay_harness::{Error, shown_word};
use mcpassay_process::{Group, Signal, Signal::*};
use mcpassay_spec::Role;
use nix::unistd::Pid;
use tokio::signal::unix::{self, SignalKind, signal};

use crate::Writer;
use crate::writer::{Piece, Queue};

/// The signals that end a server and all that it started, and those that are for the server alone.
const FOR_THE_GROUP: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const FOR_THE_SERVER: [Signal; 2] = [SIGUSR1, SIGUSR2];
/// How long more output is waited for once the server has ended. Something that it started may hold the stream open.
const LAST_OUTPUT: Duration = Duration::from_millis(300);
/// The most that a pipe holds, so that one read empties it.
const PIPE_BYTES: usize = 1 << 20;

/// Runs `command` on our standard streams until it ends.
pub async fn run(command: &[String], writer: &Writer) -> Result<ExitStatus, Error> {
    let (executable, arguments) = command.split_first().ok_or_else(|| Error::new("the command is empty"))?;
    let failed = |error: io::Error| Error::new(format!("cannot start {}: {error}", shown_word(executable)));
    let listen = |name: &Signal| Ok((*name, signal(SignalKind::from_raw(*name as i32))?));
    // Listening would undo `nohup`, for us and for the server.
    let ignored = ignored_signals();
    let heeded = FOR_THE_GROUP.iter().chain(&FOR_THE_SERVER).filter(|name| ignored & (1 << (**name as i32 - 1)) == 0);
    let signals: io::Result<Vec<_>> = heeded.map(listen).collect();
    let mut signals = signals.map_err(failed)?;

    let ((server_input, to_server), (from_server, server_output)) =
        (io::pipe().map_err(failed)?, io::pipe().map_err(failed)?);
    let (group, mut server) = Group::start(
        tokio::process::Command::new(executable).args(arguments).stdin(server_input).stdout(server_output),
    )
    .map_err(failed)?;
    let (from_client, to_client) = (take(io::stdin(), 0).map_err(failed)?, take(io::stdout(), 1).map_err(failed)?);
    Pump::start(Role::Client, from_client, OwnedFd::from(to_server).into(), writer.queue());
    let output = Pump::start(Role::Server, OwnedFd::from(from_server).into(), to_client, writer.queue());

    let status = loop {
        tokio::select! {
            status = server.wait() => break status.map_err(failed)?,
            name = next_signal(&mut signals) => match server.id().filter(|_| FOR_THE_SERVER.contains(&name)) {
                // It may have ended just now.
                Some(id) => nix::sys::signal::kill(Pid::from_raw(id.cast_signed()), name).unwrap_or_default(),
                None if FOR_THE_GROUP.contains(&name) => group.signal(name),
                None => {}
            },
        }
    };
    // A client that reads no more must still be able to end us.
    signals.retain(|(name, _)| FOR_THE_GROUP.contains(name));
    tokio::select! {
        () = output.drained(status.signal().is_some()) => {}
        _ = next_signal(&mut signals) => {}
    }
    writer.queue().push(Piece::Exit(status.to_string()));
    Ok(status)
}

/// A bit for each signal that this process ignores, from signal 1 up. Only Linux shows them without unsafe code.
fn ignored_signals() -> u128 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or_default()
}

async fn next_signal(signals: &mut [(Signal, unix::Signal)]) -> Signal {
    if signals.is_empty() {
        return std::future::pending().await;
    }
    let ((name, _), ..) =
        select_all(signals.iter_mut().map(|(name, stream)| Box::pin(async { (*name, stream.recv().await) }))).await;
    name
}

/// Ends this process as the server ended, or gives the code with which to do so.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // Only a new program is rid of our handlers.
        let script = format!("ulimit -c 0; kill -{signal} $$; exit {}", 128 + signal);
        let _ = std::process::Command::new("/bin/sh").args(["-c", &script]).stderr(Stdio::null()).exec();
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Takes the standard stream `number` away from the process, so that the client sees it close when the file is dropped.
fn take(stream: impl AsFd, number: RawFd) -> io::Result<File> {
    let taken = stream.as_fd().try_clone_to_owned()?;
    nix::unistd::close(number)?;
    // This gets the number that is free now, and keeps it.
    let _ = File::options().read(true).write(true).open("/dev/null")?.into_raw_fd();
    Ok(taken.into())
}

/// Copies one direction until either end closes, and then closes both.
struct Pump {
    thread: JoinHandle<()>,
    /// How often it has begun or finished a write, and so odd during one.
    steps: Arc<AtomicU64>,
}

impl Pump {
    fn start(from: Role, mut input: File, mut output: File, queue: Arc<Queue>) -> Self {
        let steps = Arc::new(AtomicU64::new(0));
        let counted = steps.clone();
        let thread = thread::spawn(move || {
            let mut buffer = vec![0; PIPE_BYTES];
            while let Ok(count @ 1..) = retried(|| input.read(&mut buffer)) {
                counted.fetch_add(1, Relaxed);
                queue.push(Piece::Stdio(from, buffer[..count].to_vec()));
                let mut rest = &buffer[..count];
                while !rest.is_empty() {
                    let Ok(written @ 1..) = retried(|| output.write(rest)) else { return };
                    rest = &rest[written..];
                }
                counted.fetch_add(1, Relaxed);
            }
            queue.push(Piece::Closed(from));
        });
        Self { thread, steps }
    }

    /// Completes when all that the ended server wrote has been passed on. With `is_killed`, a client that does not read is not
    /// waited for.
    async fn drained(&self, is_killed: bool) {
        let (mut steps, mut since) = (self.steps.load(Relaxed), Instant::now());
        // The read or write that is under way, and then one whole round, pass on all that the pipe held at the end.
        let (ended, emptied) = (since, steps - steps % 2 + 4);
        while !self.thread.is_finished() && (if steps >= emptied { ended } else { since }).elapsed() < LAST_OUTPUT {
            tokio::time::sleep(Duration::from_millis(1)).await;
            let before = std::mem::replace(&mut steps, self.steps.load(Relaxed));
            if steps != before || (steps % 2 == 1 && !is_killed) {
                since = Instant::now();
            }
        }
    }
}

/// A client may hand us streams that do not block.
fn retried(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(1)),
            done => return done,
        }
    }
}
