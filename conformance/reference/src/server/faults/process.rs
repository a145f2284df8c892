//! Faults of the server's process as a whole.

use std::io::{self, Write};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::active::Faults;
use super::quirk::Quirk;

/// How long a process that refuses to exit stays, so that a forgotten one is not there for ever.
const LINGER: Duration = Duration::from_secs(300);

/// Runs a transport until it ends or a fault crashes the server.
pub async fn run(faults: &Faults, transport: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    if faults.has(Quirk::FloodsStderr) {
        let noise = "reference: still here, and with nothing to report\n".repeat(1024);
        std::thread::spawn(move || while io::stderr().write_all(noise.as_bytes()).is_ok() {});
    }
    let stubborn = faults.has(Quirk::RefusesToExit);
    if stubborn {
        ignore_sigterm()?;
    }
    if stubborn || faults.has(Quirk::LeavesChild) {
        start_child()?;
    }
    let ended = tokio::select! {
        biased;
        () = faults.crashed() => Err(io::Error::other("the reference server crashed, as its fault told it to")),
        ended = transport => ended,
    };
    if stubborn || faults.has(Quirk::OutlivesInput) {
        tokio::time::sleep(LINGER).await;
    }
    ended
}

fn ignore_sigterm() -> io::Result<()> {
    // Tokio's handler stays in place after the stream is dropped.
    signal(SignalKind::terminate()).map(drop)
}

fn start_child() -> io::Result<()> {
    let script = format!("trap '' TERM; exec sleep {}", LINGER.as_secs());
    tokio::process::Command::new("sh").args(["-c", &script]).stdin(std::process::Stdio::null()).spawn().map(drop)
}
