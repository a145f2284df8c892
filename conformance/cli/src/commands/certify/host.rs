//! `mcpassay certify host`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use mcpassay_harness::host;
use mcpassay_harness::run::Options;
use mcpassay_spec::Revision;

use crate::arguments::{apply_timeout, duration, program};
use crate::output::Output;
use crate::running::{self, watched};

#[derive(Args)]
pub struct CertifyHost {
    /// The command that starts the host for one prompt. {config} stands for an MCP configuration file, and is appended
    /// if it is missing. {prompt} stands for the user's words, which otherwise come on standard input. {model-url} is
    /// our model, as OPENAI_BASE_URL is too. A question that is posted to {user-url} is answered with yes or no
    #[arg(last = true, value_name = "CMD", required = true, help_heading = "Target")]
    command: Vec<String>,
    /// Test this revision; may be repeated [default: all that the host speaks]
    #[arg(long, value_name = "DATE", help_heading = "Scope")]
    revision: Vec<Revision>,
    /// Check only the requirements that match, such as 'host.sampling.*'; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Scope")]
    only: Vec<String>,
    /// How long to wait for a silent host, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Scope")]
    timeout: Option<Duration>,
    /// How many copies of the host run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256), help_heading = "Scope")]
    jobs: Option<u16>,
    #[command(flatten)]
    output: Output,
}

impl CertifyHost {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = Options::default();
        (options.revisions, options.only, options.jobs) = (self.revision, self.only, self.jobs.map(usize::from));
        apply_timeout(self.timeout, &mut options);
        options.command_line.extend(["--".into()].into_iter().chain(self.command.iter().cloned()));
        let (program, relay) = (program(self.command), running::relay()?);
        let report = watched("finding out what the host does", async |progress, stop| {
            host::certify(&program, &relay, &options, progress, stop).await
        })?;
        self.output.finish(&report)
    }
}
