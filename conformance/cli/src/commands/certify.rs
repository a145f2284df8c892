//! `mcpassay certify`.

mod attested;
mod client;
mod host;
mod known;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Args, Subcommand};
use mcpassay_harness::Target;
use mcpassay_harness::run::Options;
use mcpassay_harness::server;
use mcpassay_reports::Report;
use mcpassay_spec::Revision;
use mcpassay_spec::shapes::Shapes;

use crate::arguments::{Safety, ServerTarget, apply_timeout, duration};
use crate::files;
use crate::output::{Output, Sharding};
use crate::running::watched;

#[derive(Subcommand)]
pub enum Certify {
    /// Check that a server follows the specification
    #[command(after_help = "Examples:
  mcpassay certify server -- python server.py
  mcpassay certify server --url http://127.0.0.1:3000/mcp --header 'Authorization: Bearer TOKEN'
  mcpassay certify server --url 'http://127.0.0.1:{port}/mcp' -- node server.js {port}
  mcpassay certify server --config .mcp.json --server git")]
    Server(Box<Server>),
    /// Check that a client follows the specification, against a hostile server
    #[command(after_help = "Examples:
  mcpassay certify client -- node client.js {url}
  mcpassay certify client --transport stdio -- python client.py {server}
  mcpassay certify client --by-hand --port 3000")]
    Client(client::Client),
    /// Check what an agent lets one server do to its model, its user and its other servers
    #[command(after_help = "Examples:
  mcpassay certify host -- python agent.py {config} {prompt}
  mcpassay certify host --revision 2025-11-25 -- my-agent --mcp-config {config} --base-url {model-url} {prompt}
  mcpassay certify host -- mcpassay reference host")]
    Host(host::Host),
    /// Be a stdio server of a run of `certify client` or `certify host`
    #[command(hide = true)]
    Relay { socket: PathBuf },
}

#[derive(Args)]
pub struct Server {
    #[command(flatten)]
    target: ServerTarget,
    #[command(flatten)]
    safety: Safety,
    /// The most calls of each tool in the whole run [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Safety")]
    max_calls: Option<u32>,
    /// Certify its AttestMCP instead, as paper or hardened. {credentials} and {key} in CMD stand for test files
    #[arg(long, value_name = "PROFILE", help_heading = "Scope")]
    attest: Option<mcpassay_attest::Profile>,
    /// With --attest, for a server that has credentials of its own: the CAs to trust
    #[arg(long, value_name = "FILE", requires = "attest", help_heading = "Scope")]
    roots: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

/// What is checked, and how patiently.
#[derive(Args)]
#[command(next_help_heading = "Scope")]
struct Scope {
    /// Test this revision; may be repeated [default: all that the peer speaks]
    #[arg(long, value_name = "DATE")]
    revision: Vec<Revision>,
    /// Report only the requirements that match, such as 'tools.*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Play only this scenario, as the command in a failure's report does
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// Hold messages to this JSON Schema of a draft revision, in place of the built-in shapes
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// How long to wait for a response, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// How many scenarios run at once [default: 4 for a server on stdio, 12 on HTTP, 24 for a client]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    #[command(flatten)]
    sharding: Sharding,
}

impl Certify {
    pub fn run(self) -> Result<ExitCode> {
        let server = match self {
            Self::Server(server) => *server,
            Self::Client(client) => return client.run(),
            Self::Host(host) => return host.run(),
            Self::Relay { socket } => return client::relay(&socket),
        };
        let mut options = server.scope.options()?;
        options.replays = server.output.replays();
        server.safety.apply(&mut options)?;
        if let Some(calls) = server.max_calls {
            options.max_calls = calls as usize;
            options.command_line.extend(["--max-calls".into(), calls.to_string()]);
        }
        options.command_line.extend(server.target.words());
        let target = server.target.resolve()?;
        let mut setup = attested::server(&target, server.attest, &options)?;
        if let Some(profile) = server.attest {
            setup.roots = super::replay::roots(server.roots.as_deref())?;
            let roots = server.roots.map(|path| path.display().to_string());
            let mut flags = vec!["--attest", profile.name()];
            flags.extend(roots.iter().flat_map(|path| ["--roots", path]));
            return server.output.finish(&attested::report(setup, &options, &flags)?);
        }
        let mut report = certify_server(&target, &options)?;
        known::point_out(&mut report);
        attested::lead_with_properties(&mut report, setup);
        server.output.finish(&report)
    }
}

/// Certifies `target`, showing progress on a terminal and stopping cleanly on a signal.
pub(super) fn certify_server(target: &Target, options: &Options) -> Result<Report> {
    watched("finding out what the server speaks", async |progress, stop| {
        server::certify(target, options, progress, stop).await
    })
}

impl Scope {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.revisions.clone_from(&self.revision);
        options.only.clone_from(&self.only);
        options.scenario.clone_from(&self.scenario);
        options.shard = self.sharding.shard;
        options.jobs = self.jobs.map(usize::from);
        apply_timeout(self.timeout, &mut options);
        if let Some(path) = &self.schema {
            let schema = serde_json::from_str(&files::read_text(path)?)
                .with_context(|| format!("{} is not JSON", path.display()))?;
            options.shapes = Shapes::draft(schema).map_err(|why| anyhow!("{}: {why}", path.display()))?;
            options.command_line.extend(["--schema".into(), path.display().to_string()]);
        }
        Ok(options)
    }
}
