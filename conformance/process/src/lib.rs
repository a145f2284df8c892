//! Child processes that end when we do, however we end.
//!
//! A [`Group`] is a child with all that it starts. Nothing of ours runs after SIGKILL, so a small shell waits on a pipe that
//! only we hold open, and kills the group when that closes.
//!
//! This crate serves the `mcpassay` program, and has no stable API.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Stdio};
use std::sync::LazyLock;
use std::time::SystemTime;

pub use nix::sys::signal::Signal;
use nix::sys::signal::killpg;
use nix::unistd::Pid;
use tokio::process::{Child, Command};

/// Leads a group. It is told the id of the child, which may go on to lead a group of its own.
const GROUP_WATCH: &str = r#"trap '' HUP INT QUIT TERM; read -r id; read -r _; kill -s KILL -- ${id:+"-$id"} 0"#;
/// Finds processes by a variable, which only Linux shows. One may start another while they are being killed.
const MARK_WATCH: &str = r#"trap '' HUP INT QUIT TERM; read -r _; for _ in 1 2 3 4 5; do
    found=$(grep -lszxF -- "$1" /proc/[0-9]*/environ); [ -n "$found" ] || exit
    for file in $found; do file=${file#/proc/}; kill -s KILL "${file%/*}"; done
done"#;
const MARK: &str = "MCPASSAY_RUN";

/// A child and what it starts. All of them are killed when this is dropped, or when we end.
pub struct Group {
    leaders: Vec<Pid>,
    /// Without a shell, as in a bare container, there is none.
    watch: Option<std::process::Child>,
}

impl Group {
    /// Starts `command` in a new process group.
    pub fn start(command: &mut Command) -> std::io::Result<(Self, Child)> {
        // The watch comes first, so that there is no moment at which the child could be left behind.
        let watch = watch(GROUP_WATCH, "");
        let mut group = Self { leaders: watch.iter().map(|watch| pid(watch.id())).collect(), watch };
        let child = command.process_group(group.leaders.first().map_or(0, |leader| leader.as_raw())).spawn()?;
        if let Some(id) = child.id() {
            group.leaders.push(pid(id));
            let told = group.watch.as_ref().and_then(|watch| watch.stdin.as_ref());
            told.into_iter().for_each(|mut input| drop(input.write_all(format!("{id}\n").as_bytes())));
        }
        Ok((group, child))
    }

    /// As [`Self::start`], for a program under test. What leaves the group, as a daemon does, is killed when we end.
    pub fn start_marked(command: &mut Command) -> std::io::Result<(Self, Child)> {
        static RUN: LazyLock<(String, Option<ChildStdin>)> = LazyLock::new(|| {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let run = format!("{}-{}", std::process::id(), now.subsec_nanos());
            let input = watch(MARK_WATCH, &format!("{MARK}={run}")).and_then(|watch| watch.stdin);
            (run, input)
        });
        Self::start(command.env(MARK, &RUN.0))
    }

    /// Sends `signal` to all of them.
    pub fn signal(&self, signal: Signal) {
        // A group may well be empty by now.
        self.leaders.iter().for_each(|&leader| killpg(leader, signal).unwrap_or_default());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        self.watch.iter_mut().for_each(|watch| drop(watch.wait()));
    }
}

fn watch(script: &str, argument: &str) -> Option<std::process::Child> {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", script, "mcpassay-watch", argument]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().ok()
}

fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed())
}
