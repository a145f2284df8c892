//! Where the report of a judging command goes.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use mcpassay_reports::{Report, terminal};

use crate::files;

/// The flags that every judging command shares.
#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// List every result, not only those that need attention
    #[arg(short, long)]
    pub verbose: bool,
}

impl Output {
    /// Shows and stores `report`, and gives the exit code that follows from it.
    pub fn finish(&self, report: &Report) -> Result<ExitCode> {
        print(&terminal::render(report, terminal::Options { colour: colour(), verbose: self.verbose }));
        self.store(report)
    }

    /// As [`Self::finish`], for a command that has shown its results in a form of its own.
    pub fn store(&self, report: &Report) -> Result<ExitCode> {
        if let Some(path) = &self.json {
            files::write(path, report.to_json().as_bytes())?;
        }
        Ok(ExitCode::from(report.exit_code()))
    }
}

/// Whether standard output takes colour.
pub fn colour() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes to standard output. Unlike `print!`, it survives a reader that has gone, as `head` does.
pub fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Writes one line to standard error.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
