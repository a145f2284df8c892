//! `mcpassay fuzz client`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use mcpassay_harness::Program;
use mcpassay_harness::certify::{self, client};

use super::SearchArgs;
use crate::commands::certify::client::Way;
use crate::output::Output;

#[derive(Args)]
pub struct Client {
    /// How the client reaches our server
    #[arg(long, value_enum, default_value = "http", help_heading = "Target")]
    transport: Way,
    /// The command that starts the client. {url} and {port} stand for our HTTP server, and {server} for our stdio
    /// server; with none of them, the URL or the executable is appended
    #[arg(last = true, value_name = "CMD", required = true, help_heading = "Target")]
    command: Vec<String>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: Output,
}

impl Client {
    pub fn run(self) -> Result<ExitCode> {
        let approach = self.transport.approach()?;
        let mut options = self.search.options(certify::Options::default(), &self.output)?;
        options.certify.command_line.extend(["--".into()].into_iter().chain(self.command.iter().cloned()));
        let program = Program { command: self.command, ..Program::default() };
        self.search
            .run(&self.output, async |progress, stop| client::fuzz(&program, &approach, &options, progress, stop).await)
    }
}
