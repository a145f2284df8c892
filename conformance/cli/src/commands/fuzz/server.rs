//! `mcpassay fuzz server`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::search::SearchArgs;
use crate::arguments::{Safety, ServerTarget};
use crate::attacking::no_peers;
use crate::output::Output;

#[derive(Args)]
pub struct FuzzServer {
    #[command(flatten)]
    target: ServerTarget,
    #[command(flatten)]
    safety: Safety,
    /// Fuzz its AttestMCP instead, as paper or hardened. {credentials} and {key} in CMD stand for test files
    #[arg(long, value_name = "PROFILE", conflicts_with_all = ["revision", "tools"], help_heading = "Target")]
    attest: Option<mcpassay_attest::Profile>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: Output,
}

impl FuzzServer {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = self.search.options(&self.output)?;
        self.safety.apply(&mut options.certify)?;
        options.certify.command_line.extend(self.target.words());
        let target = self.target.resolve()?;
        if self.attest.is_some() {
            let mut setup = no_peers(self.attest)?;
            setup.server = Some(target);
            return self.search.attack(&setup, &options, &self.output);
        }
        self.search.run(&self.output, async |progress, stop| {
            mcpassay_harness::server::fuzz::search(&target, &options, progress, stop).await
        })
    }
}
