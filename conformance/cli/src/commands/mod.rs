//! One module for each command.

mod reference;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run a built-in peer
    #[command(subcommand)]
    Reference(reference::Reference),
}

impl Command {
    /// An error means that the command could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Reference(command) => command.run(),
        }
    }
}
