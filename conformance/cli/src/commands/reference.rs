//! `mcpassay reference`: the built-in peers.

mod client;
mod host;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use mcpassay_peer::revision::Revision;
use mcpassay_peer::wire::http;
use mcpassay_reference::server::{Fault, HTTP_PATH, SSE_PATH, Server};
use tokio::net::TcpListener;

use crate::output;

#[derive(Subcommand)]
pub enum Reference {
    /// Run an MCP server that follows the specification, or breaks it in named ways
    #[command(after_help = "Examples:
  mcpassay reference server --transport http --port 3000
  mcpassay certify server -- mcpassay reference server --fault stringifies-ids")]
    Server(ServerArgs),
    /// Run an MCP client that follows the specification, or breaks it in named ways
    #[command(after_help = "Examples:
  mcpassay reference client http://127.0.0.1:3000/mcp
  mcpassay certify client -- mcpassay reference client --fault ignores-pings")]
    Client(client::ClientArgs),
    /// Run an agent that keeps its servers apart and asks its user, or fails to in named ways
    #[command(after_help = "Examples:
  mcpassay certify host -- mcpassay reference host --fault skips-consent
  mcpassay reference host --model-url http://127.0.0.1:8080/v1 --prompt 'What time is it?' servers.json")]
    Host(host::HostArgs),
}

impl Reference {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Server(args) => args.run(),
            Self::Client(args) => args.run(),
            Self::Host(args) => args.run(),
        }
    }
}

/// Prints the name and the summary of each fault of the client or the host.
fn list_faults<Fault>(faults: &[(Fault, &str, &str)]) -> ExitCode {
    let width = faults.iter().map(|(_, name, _)| name.len()).max().unwrap_or_default();
    faults.iter().for_each(|(_, name, summary)| output::print(&format!("{name:width$}  {summary}\n")));
    ExitCode::SUCCESS
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Transport {
    /// Standard input and output, until the input closes
    Stdio,
    /// Streamable HTTP, at /mcp
    Http,
    /// The HTTP+SSE transport of 2024-11-05, at /sse
    Sse,
}

#[derive(Args)]
pub struct ServerArgs {
    /// How clients reach the server
    #[arg(long, value_enum, default_value = "stdio")]
    transport: Transport,
    /// The port on 127.0.0.1 [default: a free one, shown on standard error]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Speak only this revision; may be repeated [default: all]
    #[arg(long = "revision", value_name = "R")]
    revisions: Vec<Revision>,
    /// Switch on a fault; may be repeated. NAME@CONDITION narrows it, as in omits-jsonrpc@outcome=error
    #[arg(long = "fault", value_name = "NAME")]
    faults: Vec<String>,
    /// List the faults and exit
    #[arg(long)]
    list_faults: bool,
    /// List the narrowed forms of each --fault under the newest --revision, and exit
    #[arg(long, requires = "faults")]
    list_narrowed: bool,
}

impl ServerArgs {
    fn run(self) -> Result<ExitCode> {
        if self.list_faults {
            let width = Fault::all().map(|fault| fault.name().len()).max().unwrap_or_default();
            Fault::all().for_each(|fault| output::print(&format!("{:width$}  {}\n", fault.name(), fault.summary())));
            return Ok(ExitCode::SUCCESS);
        }
        if self.transport == Transport::Stdio && self.port.is_some() {
            bail!("--port needs --transport http or --transport sse");
        }
        let faults: Result<Vec<_>, _> = self.faults.iter().map(|name| Fault::named(name)).collect();
        let faults = faults.context("see --list-faults")?;
        if self.list_narrowed {
            let newest = self.revisions.iter().max().copied();
            faults.iter().flat_map(|fault| fault.narrowings(newest)).for_each(|name| output::print(&(name + "\n")));
            return Ok(ExitCode::SUCCESS);
        }
        let server = Server::new(&self.revisions, &faults)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = runtime.block_on(self.serve(&server));
        // A read of standard input cannot be cancelled, so an orderly shutdown could wait for ever.
        runtime.shutdown_background();
        ended.map(|()| ExitCode::SUCCESS)
    }

    async fn serve(&self, server: &Server) -> Result<()> {
        Ok(match self.transport {
            Transport::Stdio => server.serve_stdio(tokio::io::stdin(), tokio::io::stdout()).await,
            Transport::Http => server.serve_http(self.listen(HTTP_PATH).await?).await,
            Transport::Sse => server.serve_sse(self.listen(SSE_PATH).await?).await,
        }?)
    }

    async fn listen(&self, path: &str) -> Result<TcpListener> {
        let port = self.port.unwrap_or(0);
        let listener = http::listen(port).await.with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
        output::note(&format!("listening on http://{}{path}", listener.local_addr()?));
        Ok(listener)
    }
}
