//! `mcpassay report`: what can be done with a stored report.

mod certificates;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Subcommand;
use mcpassay_reports::{Report, merge};

use crate::files;
use crate::output::{self, Output};

#[derive(Subcommand)]
pub enum Reports {
    /// Show a stored report or write it in other formats. Several make a matrix
    #[command(after_help = "It exits with 0 whatever the verdicts, unless --baseline or --fail-on is given.

Examples:
  mcpassay report render report.json --html report.html --junit junit.xml
  mcpassay report render ours.json theirs.json --html matrix.html")]
    Render {
        /// A JSON report
        #[arg(value_name = "REPORT", required = true)]
        reports: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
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
    /// Sign what a run found and what it left out, as a certificate
    Sign(certificates::Sign),
    /// Check a certificate, and show what it says
    Verify(certificates::Verify),
    /// Print the JSON Schema of a report
    #[command(after_help = "Examples:
  mcpassay report schema > report.schema.json")]
    Schema,
}

impl Reports {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Render { reports, output } => match &read(&reports, &output)?[..] {
                [only] => output.finish(only).map(|code| if output.is_gate() { code } else { ExitCode::SUCCESS }),
                several => output.compare(several).map(|()| ExitCode::SUCCESS),
            },
            Self::Sign(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Schema => {
                output::print(mcpassay_reports::SCHEMA);
                Ok(ExitCode::SUCCESS)
            }
            Self::Merge { shards, output } => {
                let reports = read(&shards, &output)?;
                output.finish(&merge(reports).map_err(|error| match error.position() {
                    Some(position) => anyhow!("{}: {error}", shards[position].display()),
                    None => error.into(),
                })?)
            }
        }
    }
}

fn read(paths: &[PathBuf], output: &Output) -> Result<Vec<Report>> {
    let read = |path: &PathBuf| {
        output.spare(path)?;
        Report::from_json(&files::read_stored(path)?).with_context(|| path.display().to_string())
    };
    paths.iter().map(read).collect()
}
