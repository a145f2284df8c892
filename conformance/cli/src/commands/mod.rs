//! One module for each command.

mod explain;
mod reference;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Show a requirement: what it asks, where it is written, and how to meet it
    Explain(explain::Explain),
    /// Run a built-in peer
    #[command(subcommand)]
    Reference(reference::Reference),
}

impl Command {
    /// An error means that the command could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Explain(command) => command.run(),
            Self::Reference(command) => command.run(),
        }
    }
}
