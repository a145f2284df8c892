//! `mcpassay certify`: a module for each role, and the `Scope` that two of them share.

mod client;
mod host;
mod scope;
pub(super) mod server;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Certify {
    /// Check that a server follows the specification
    #[command(after_help = "Examples:
  mcpassay certify server -- python server.py
  mcpassay certify server --url http://127.0.0.1:3000/mcp --header 'Authorization: Bearer TOKEN'
  mcpassay certify server --url 'http://127.0.0.1:{port}/mcp' -- node server.js {port}
  mcpassay certify server --config .mcp.json --server git")]
    Server(Box<server::CertifyServer>),
    /// Check that a client follows the specification, against a hostile server
    #[command(after_help = "Examples:
  mcpassay certify client -- node client.js {url}
  mcpassay certify client --transport stdio -- python client.py {server}
  mcpassay certify client --by-hand --port 3000")]
    Client(client::CertifyClient),
    /// Check what an agent lets one server do to its model, its user and its other servers
    #[command(after_help = "Examples:
  mcpassay certify host -- python agent.py {config} {prompt}
  mcpassay certify host --revision 2025-11-25 -- my-agent --mcp-config {config} --base-url {model-url} {prompt}
  mcpassay certify host -- mcpassay reference host")]
    Host(host::CertifyHost),
    /// Be a stdio server of a run of `certify client` or `certify host`
    #[command(hide = true)]
    Relay { socket: PathBuf },
}

impl Certify {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Server(command) => command.run(),
            Self::Client(command) => command.run(),
            Self::Host(command) => command.run(),
            Self::Relay { socket } => client::relay(&socket),
        }
    }
}
