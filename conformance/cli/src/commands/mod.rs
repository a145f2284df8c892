//! One module for each command.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    /// An error means that the command could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
