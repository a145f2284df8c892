//! `mcpassay certify server`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use mcpassay_harness::Target;
use mcpassay_harness::run::Options;
use mcpassay_harness::server::{self, known_failures};
use mcpassay_reports::Report;

use super::scope::Scope;
use crate::arguments::{Safety, ServerTarget};
use crate::attacking;
use crate::output::Output;
use crate::running::watched;

#[derive(Args)]
pub struct CertifyServer {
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

impl CertifyServer {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = self.scope.options()?;
        options.replays = self.output.replays();
        self.safety.apply(&mut options)?;
        if let Some(calls) = self.max_calls {
            options.max_calls = calls as usize;
            options.command_line.extend(["--max-calls".into(), calls.to_string()]);
        }
        options.command_line.extend(self.target.words());
        let target = self.target.resolve()?;
        let mut setup = attacking::no_peers(self.attest)?.certifying_server(&target, &options);
        if self.attest.is_some() {
            setup.roots = attacking::roots(self.roots.as_deref())?;
            let roots = self.roots.map(|path| path.display().to_string());
            return self.output.finish(&attacking::certify(&setup, &options, roots.as_deref())?);
        }
        let mut report = certify_server(&target, &options)?;
        known_failures::point_out(&mut report);
        self.output.finish(&attacking::with_properties(report, &setup)?)
    }
}

/// Certifies `target`, showing progress on a terminal and stopping cleanly on a signal.
pub fn certify_server(target: &Target, options: &Options) -> Result<Report> {
    watched("finding out what the server speaks", async |progress, stop| {
        server::certify(target, options, progress, stop).await
    })
}
