//! `mcpassay report`: what can be done with a stored report.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Subcommand;
use mcpassay_reports::{Report, merge};

use crate::files;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Reports {
    /// Join the shards of a run. A missing shard is an error
    #[command(after_help = "Examples:
  mcpassay report merge shard-1.json shard-2.json --json report.json")]
    Merge {
        /// The JSON report of every shard
        #[arg(value_name = "REPORT", required = true)]
        shards: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
}

impl Reports {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Merge { shards, output } => {
                let reports = shards.iter().map(|path| read(path)).collect::<Result<_>>()?;
                output.finish(&merge(reports).map_err(|error| match error.position() {
                    Some(position) => anyhow!("{}: {error}", shards[position].display()),
                    None => error.into(),
                })?)
            }
        }
    }
}

fn read(path: &Path) -> Result<Report> {
    Report::from_json(&files::read_text(path)?).with_context(|| path.display().to_string())
}
