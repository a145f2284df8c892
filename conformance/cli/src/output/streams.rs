//! Standard output and standard error.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use anyhow::{Result, bail};

/// The first write to standard output that failed. The command goes on, so that it still writes its files.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Whether standard output takes colour.
pub fn colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes to standard output. [`all_printed`] tells whether that worked.
pub fn print(text: &str) {
    // `Stdout` takes a descriptor that is not open for writing as a success.
    record(io::stdout().as_fd().try_clone_to_owned().and_then(|stdout| File::from(stdout).write_all(text.as_bytes())));
}

/// Notes how a write to standard output went. A reader that has left, as `head` does, has all that it wanted.
pub fn record(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        FAILURE.get_or_init(|| error);
    }
}

pub fn all_printed() -> Result<()> {
    match FAILURE.get() {
        Some(error) => bail!("cannot write to standard output: {error}"),
        None => Ok(()),
    }
}

/// Writes one line to standard error.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
