//! The `mcpassay` command: arguments and wiring.

mod arguments;
mod commands;
mod files;
mod help;
mod output;
mod running;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use mcpassay_reports::text::printable;

/// The exit code of a command that could not run.
const COULD_NOT_RUN: u8 = 2;

/// Checks Model Context Protocol designs, and certifies the programs that implement them.
#[derive(Parser)]
#[command(
    name = "mcpassay",
    version,
    after_help = "Exit codes: 0 nothing failed; 1 something failed; 2 could not run; 3 cut short, or nothing was exercised."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn command() -> clap::Command {
    help::with_examples(Cli::command(), "mcpassay")
}

fn run() -> anyhow::Result<ExitCode> {
    let matches = command().try_get_matches().unwrap_or_else(|error| help::with_tip(error).exit());
    output::spare_inputs(&matches)?;
    let cli = Cli::from_arg_matches(&matches);
    cli.map_err(|error| anyhow::anyhow!("{}", error.to_string().trim_start_matches("error: ")))?.command.run()
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let message: Vec<_> = format!("{error:#}").lines().map(printable).collect();
        output::note(&format!("mcpassay: {}", message.join("\n")));
        ExitCode::from(COULD_NOT_RUN)
    })
}
