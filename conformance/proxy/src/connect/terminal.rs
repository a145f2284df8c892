//! Asks on the controlling terminal. The standard streams belong to the host.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::{Mutex, PoisonError};

use nix::sys::termios::{FlushArg, LocalFlags, tcflush, tcgetattr};
use nix::unistd::{getpgrp, tcgetpgrp};

/// Whether the user says yes, or `None` if there is no terminal of ours to ask on.
pub async fn ask(question: String) -> Option<bool> {
    tokio::task::spawn_blocking(move || {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let mut terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
        // Reading in the background would stop the process, and a full-screen host is reading the keys itself.
        let ours = tcgetpgrp(&terminal).ok()? == getpgrp();
        (ours && tcgetattr(&terminal).ok()?.local_flags.contains(LocalFlags::ICANON)).then_some(())?;
        // What was typed before the question is no answer to it.
        tcflush(&terminal, FlushArg::TCIFLUSH).ok()?;
        write!(terminal, "\nmcpassay: {question}\nAllow? [y/N] ").ok()?;
        let mut answer = String::new();
        BufReader::new(terminal.take(4096)).read_line(&mut answer).ok()?;
        Some(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
    })
    .await
    .ok()?
}
