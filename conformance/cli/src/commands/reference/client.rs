//! `mcpassay reference client`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Error, Result};
use clap::Args;
use mcpassay_peer::revision::Revision;
use mcpassay_reference::client::{Address, Client, Failure, Fault};
use mcpassay_reports::text::printable;

use crate::output;

#[derive(Args)]
pub struct ClientArgs {
    /// The URL of a server on loopback, or the executable of a stdio server
    #[arg(value_name = "SERVER", required_unless_present = "list_faults")]
    server: Option<String>,
    /// How to reach the server [default: stdio for an executable, sse for a URL that ends in /sse, else http]
    #[arg(long, value_enum)]
    transport: Option<super::Transport>,
    /// Speak only this revision; may be repeated [default: all]
    #[arg(long = "revision", value_name = "R")]
    revisions: Vec<Revision>,
    /// How many seconds to wait for a response
    #[arg(long, value_name = "N", default_value = "5")]
    timeout: u32,
    /// Switch on a fault, or with NAME@KEY=VALUE only while that holds; may be repeated
    #[arg(long = "fault", value_name = "NAME")]
    faults: Vec<String>,
    /// End with the status 1 when a request fails, and do not make the next
    #[arg(long)]
    stop_on_error: bool,
    /// Do no work of its own: pass messages between an application on the standard streams and a stdio server
    #[arg(long, conflicts_with_all = ["transport", "revisions", "faults", "stop_on_error"])]
    gateway: bool,
    /// List the faults and exit
    #[arg(long)]
    list_faults: bool,
}

impl ClientArgs {
    pub fn run(self) -> Result<ExitCode> {
        let Some(server) = self.server.filter(|_| !self.list_faults) else {
            return Ok(super::list_faults(Fault::ALL));
        };
        let client = Client {
            revisions: if self.revisions.is_empty() { Revision::ALL.into() } else { self.revisions },
            faults: self.faults.iter().map(|text| text.parse().map_err(Error::msg)).collect::<Result<_>>()?,
            stops_on_error: self.stop_on_error,
            timeout: Duration::from_secs(self.timeout.into()),
        };
        let report = |failure: &Failure| output::note(&printable(&failure.to_string()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let status =
            |worked: Result<(), Failure>| worked.inspect_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        if self.gateway {
            let worked = runtime.block_on(client.run_as_gateway(server));
            // A read of standard input cannot be cancelled.
            runtime.shutdown_background();
            return Ok(status(worked));
        }
        let address = match self.transport {
            Some(super::Transport::Stdio) => Address::Stdio(server),
            Some(super::Transport::Sse) => Address::Sse(server),
            None if !server.contains("://") => Address::Stdio(server),
            None if server.ends_with("/sse") => Address::Sse(server),
            _ => Address::Http(server),
        };
        Ok(status(runtime.block_on(client.run(&address, &report))))
    }
}
