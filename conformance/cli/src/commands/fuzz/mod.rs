//! `mcpassay fuzz`: a module for each role, and the `SearchArgs` that run any search and store what it leaves.

mod client;
mod live;
mod search;
mod server;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Fuzz {
    /// Play generated conversations with a server, and save each finding as a small scenario
    #[command(after_help = "Examples:
  mcpassay fuzz server -- python server.py
  mcpassay fuzz server --seed 1 --cases 50000 --baseline known.json -- python server.py
  mcpassay fuzz server --time 10m --corpus corpus.json --url 'http://127.0.0.1:{port}/mcp' -- node server.js {port}")]
    Server(server::FuzzServer),
    /// Play a generated server for a client, and save each finding as a small scenario
    #[command(after_help = "Examples:
  mcpassay fuzz client -- node client.js {url}
  mcpassay fuzz client --transport stdio --seed 1 --cases 500 -- python client.py {server}")]
    Client(client::FuzzClient),
}

impl Fuzz {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Server(server) => server.run(),
            Self::Client(client) => client.run(),
        }
    }
}
