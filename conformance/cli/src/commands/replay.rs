//! `mcpassay replay`: the model's attacks, on real programs.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use mcpassay_attacks::{Findings, Setup, loading};
use mcpassay_attest::Profile;
use mcpassay_reports::text::printable;
use mcpassay_reports::{Report, Verdict};

use crate::arguments::{ServerTarget, allowed_tools, duration, program};
use crate::attacking::{built_in_peers, no_peers, play, roots};
use crate::output::{self, Output};
use crate::running::{self, watched};

#[derive(Args)]
#[command(after_help = "With no program named, the built-in peers of the profile are attacked.

Examples:
  mcpassay replay attestmcp --attest paper
  mcpassay replay attestmcp --attest hardened
  mcpassay replay mcp -- python server.py
  mcpassay replay mcp --url http://127.0.0.1:3000/mcp
  mcpassay replay attacks/ --client 'node client.js {server}'")]
pub struct Replay {
    /// A recording, a file or folder from `model check --export`, a built-in design, or one of its attacks, as attestmcp/stripped
    #[arg(value_name = "SCENARIO", required = true)]
    scenarios: Vec<String>,
    /// The profile of AttestMCP that the programs speak: paper or hardened [default: plain MCP]
    #[arg(long, value_name = "PROFILE", help_heading = "Target")]
    attest: Option<Profile>,
    /// A client's command, as one word, in which {server} stands for its stdio server, or {url} for one over HTTP
    #[arg(long, value_name = "CMD", help_heading = "Target")]
    client: Option<String>,
    /// The client passes on the plain MCP of its own standard streams, so mcpassay can be its application
    #[arg(long, requires = "client", help_heading = "Target")]
    gateway: bool,
    /// With --attest, for a server that has credentials of its own: the CAs to trust
    #[arg(long, value_name = "FILE", requires = "attest", help_heading = "Target")]
    roots: Option<PathBuf>,
    /// Allow a URL that is not loopback. The traffic is hostile: test only what is yours to test
    #[arg(long, help_heading = "Target")]
    allow_remote: bool,
    /// The tools that may be called: all, none, or names such as echo,test_* [default: those marked readOnlyHint]
    #[arg(long, value_name = "WHICH")]
    tools: Option<String>,
    /// How long to wait for a program, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    server: ServerTarget,
    #[command(flatten)]
    output: Output,
}

impl Replay {
    pub fn run(self) -> Result<ExitCode> {
        let mut setup = self.named_peers()?;
        let names_a_program = setup.client.is_some() || setup.server.is_some() || self.attest.is_some();
        if let Some(report) = super::record::judge(&self.scenarios, names_a_program)? {
            return self.output.finish(&report);
        }
        if let Some(findings) = Findings::load(&self.scenarios)? {
            if setup.client.is_some() || self.attest.is_some() {
                bail!(
                    "a finding of the fuzzer says what it is played on: give the command after --, with no --client or --attest"
                );
            }
            let mut options = mcpassay_harness::run::Options::default();
            if let Some(tools) = &self.tools {
                options.tools = allowed_tools(tools)?;
            }
            options.timeout = self.timeout.unwrap_or(options.timeout);
            options.allow_remote = self.allow_remote;
            let relay = running::relay()?;
            let report =
                watched("replaying", async |_, stop| findings.replay(setup.server, options, relay, stop).await)?;
            return self.output.finish(&report);
        }
        if setup.client.is_none() && setup.server.is_none() {
            setup = built_in_peers(self.attest)?;
        }
        if let Some(tools) = &self.tools {
            setup.tools = allowed_tools(tools)?;
        }
        setup.timeout = self.timeout.unwrap_or(setup.timeout);
        let scenarios = self.scenarios.iter().map(|name| loading::load(name)).collect::<Result<Vec<_>, _>>()?.concat();
        let mut report = play(&scenarios, &setup)?;
        report.filters.extend(loading::filter(&self.scenarios));
        report.filters.extend(self.tools.and_then(|_| setup.tools.filter()));
        let code = self.output.finish(&report)?;
        output::print(&format!("\n{}", table(&report)));
        Ok(code)
    }

    fn named_peers(&self) -> Result<Setup> {
        let words = |line: &String| {
            shlex::split(line)
                .filter(|words| !words.is_empty())
                .context("--client needs a command, with its quotes closed")
        };
        let mut setup = no_peers(self.attest)?;
        if let Some(line) = &self.client {
            setup.set_client(program(words(line)?));
        }
        let server = self.server.resolve()?;
        let is_named = server.program.is_some() || server.url.is_some() || !server.headers.is_empty();
        (setup.gateway, setup.server) = (self.gateway, is_named.then_some(server));
        (setup.roots, setup.allow_remote) = (roots(self.roots.as_deref())?, self.allow_remote);
        Ok(setup)
    }
}

/// One line for each attack.
pub(super) fn table(report: &Report) -> String {
    let width = report.results.iter().map(|outcome| outcome.id.chars().count()).max().unwrap_or_default();
    let line = |outcome: &mcpassay_reports::Outcome| {
        let fate = match outcome.verdict {
            Verdict::Fail => "SUCCEEDED".into(),
            Verdict::Pass => outcome.observed.replacen("Stopped", "stopped", 1),
            verdict => format!("{verdict}: {}", outcome.observed),
        };
        printable(&format!("{:width$}  {fate}", outcome.id)) + "\n"
    };
    report.results.iter().map(line).collect()
}
