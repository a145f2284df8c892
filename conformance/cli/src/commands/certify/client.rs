//! `mcpassay certify client`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use mcpassay_attacks::Setup;
use mcpassay_harness::client;
use mcpassay_harness::client::Approach;
use mcpassay_spec::Transport;

use super::scope::Scope;
use crate::arguments::{program, transport};
use crate::attacking;
use crate::output::{self, Output};
use crate::running::{self, watched};

#[derive(Args)]
pub struct CertifyClient {
    /// How the client reaches our server [default: http; with --attest, stdio unless CMD has {url} or {port}]
    #[arg(long, value_parser = transport(), help_heading = "Target")]
    transport: Option<Transport>,
    /// Start no client: show where our server is, and wait for one that you connect
    #[arg(long, conflicts_with_all = ["command", "shard"], help_heading = "Target")]
    by_hand: bool,
    /// With --by-hand, the port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Target")]
    port: Option<u16>,
    /// The command that starts the client. {url} and {port} stand for our HTTP server, and {server} for our stdio
    /// server; with none of them, the URL or the executable is appended
    #[arg(last = true, value_name = "CMD", required_unless_present = "by_hand", help_heading = "Target")]
    command: Vec<String>,
    /// Certify its AttestMCP instead, as paper or hardened. {roots}, {pins}, {mode} and {server_id} in CMD are its settings
    #[arg(long, value_name = "PROFILE", conflicts_with = "by_hand", help_heading = "Scope")]
    attest: Option<mcpassay_attest::Profile>,
    /// With --attest: it passes on the plain MCP of its own standard streams, so mcpassay can be its application
    #[arg(long, requires = "attest", help_heading = "Target")]
    gateway: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

impl CertifyClient {
    pub fn run(self) -> Result<ExitCode> {
        let program = program(self.command);
        let usual = if self.attest.is_some() { Setup::transport_of(&program) } else { Transport::Http };
        let transport = self.transport.unwrap_or(usual);
        let approach = Approach { transport, relay: running::relay()? };
        let mut options = self.scope.options()?;
        options.replays = self.output.replays();
        let last = if self.by_hand { "--by-hand" } else { "--" };
        options.command_line.extend(["--transport", transport.name(), last].map(Into::into));
        options.command_line.extend(program.command.iter().cloned());
        let report = if self.by_hand {
            let port = self.port.unwrap_or(0);
            watched("", async |_, stop| client::certify_by_hand(port, &approach, &options, &output::note, stop).await)
        } else {
            let mut setup = attacking::no_peers(self.attest)?.certifying_client(&program, self.gateway, &options);
            setup.client_transport = transport;
            if self.attest.is_some() {
                return self.output.finish(&attacking::certify(&setup, &options, None)?);
            }
            let report = watched("finding out what the client does", async |progress, stop| {
                client::certify(&program, &approach, &options, progress, stop).await
            })?;
            attacking::with_properties(report, &setup)
        };
        self.output.finish(&report?)
    }
}

pub(super) fn relay(socket: &Path) -> Result<ExitCode> {
    mcpassay_harness::net::relay::relay(socket).context("the run of `certify` that made this server is over")?;
    Ok(ExitCode::SUCCESS)
}
