//! `mcpassay fuzz client`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use mcpassay_harness::client;
use mcpassay_harness::client::Approach;
use mcpassay_spec::Transport;

use super::search::SearchArgs;
use crate::arguments::{program, transport};
use crate::attacking::no_peers;
use crate::output::Output;
use crate::running;

#[derive(Args)]
pub struct FuzzClient {
    /// How the client reaches our server
    #[arg(long, value_parser = transport(), default_value = "http", conflicts_with = "attest", help_heading = "Target")]
    transport: Transport,
    /// Fuzz its AttestMCP instead, as paper or hardened. {roots}, {pins}, {mode} and {server_id} in CMD are its settings. It is
    /// on stdio, unless CMD has {url} or {port}
    #[arg(long, value_name = "PROFILE", conflicts_with = "revision", help_heading = "Target")]
    attest: Option<mcpassay_attest::Profile>,
    /// With --attest: it passes on the plain MCP of its own standard streams, so mcpassay can be its application
    #[arg(long, requires = "attest", help_heading = "Target")]
    gateway: bool,
    /// The command that starts the client. {url} and {port} stand for our HTTP server, and {server} for our stdio
    /// server; with none of them, the URL or the executable is appended
    #[arg(last = true, value_name = "CMD", required = true, help_heading = "Target")]
    command: Vec<String>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: Output,
}

impl FuzzClient {
    pub fn run(self) -> Result<ExitCode> {
        let approach = Approach { transport: self.transport, relay: running::relay()? };
        let mut options = self.search.options(&self.output)?;
        options.certify.command_line.extend(["--".into()].into_iter().chain(self.command.iter().cloned()));
        let program = program(self.command);
        if self.attest.is_some() {
            let mut setup = no_peers(self.attest)?;
            setup.set_client(program);
            setup.gateway = self.gateway;
            return self.search.attack(&setup, &options, &self.output);
        }
        self.search
            .run(&self.output, async |progress, stop| client::fuzz(&program, &approach, &options, progress, stop).await)
    }
}
