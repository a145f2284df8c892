//! The `mcpassay` command: arguments, wiring and printing.
//!
//! `commands` has a module for each command, and `arguments` the flags that several take. A command calls a library
//! through `running` or `attacking`, and hands its report to an `output::Output`. `files` does all the writing.

mod arguments;
mod attacking;
mod commands;
mod files;
mod help;
mod output;
mod running;
mod tls;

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
    let matches = match command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => help::with_tip(error).exit(),
        Err(help) => {
            output::record(help.print());
            return Ok(ExitCode::SUCCESS);
        }
    };
    output::spare_inputs(&matches)?;
    let cli = Cli::from_arg_matches(&matches);
    cli.map_err(|error| anyhow::anyhow!("{}", error.to_string().trim_start_matches("error: ")))?.command.run()
}

fn main() -> ExitCode {
    run().and_then(|code| output::all_printed().map(|()| code)).unwrap_or_else(|error| {
        let message: Vec<_> = format!("{error:#}").lines().map(printable).collect();
        output::note(&format!("mcpassay: {}", message.join("\n")));
        if mcpassay_net::lacked_certificate() && !message.iter().any(|line| line.contains("--client-cert")) {
            output::note("The server asked for a client certificate, which --client-cert gives.");
        }
        ExitCode::from(COULD_NOT_RUN)
    })
}
