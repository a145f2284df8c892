//! `mcpassay vectors`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use mcpassay_attacks::vectors;
use mcpassay_attest::Profile;
use mcpassay_harness::run::Options;

use crate::arguments::{duration, program};
use crate::files;
use crate::output::{self, Output};
use crate::running::watched;

#[derive(Subcommand)]
pub enum Vectors {
    /// Run the vectors on the built-in library, or on CMD over the line protocol of docs/vectors.md
    #[command(after_help = "Examples:
  mcpassay vectors run -- python adapter.py")]
    Run(Run),
    /// Write the files of cases and their JSON Schema
    #[command(after_help = "Examples:
  mcpassay vectors export vectors")]
    Export {
        /// The folder, which is made if need be
        dir: PathBuf,
    },
}

#[derive(Args)]
pub struct Run {
    /// Only the cases whose id matches, such as 'replay.*'; repeat for several
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the cases of the other profile: paper or hardened
    #[arg(long)]
    profile: Option<Profile>,
    /// How long CMD may take for one case, its start included, such as 30, 2.5s or 500ms
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    timeout: Duration,
    /// The program to test [default: the built-in library]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Run {
    fn run(self) -> Result<ExitCode> {
        let mut options = Options::default();
        (options.only, options.timeout) = (self.only, self.timeout);
        let adapter = Some(self.command).filter(|command| !command.is_empty()).map(program);
        let report = watched("", async |_, stop| {
            vectors::run(adapter.as_ref(), self.profile, &options, output::note, stop).await
        })?;
        self.output.finish(&report)
    }
}

impl Vectors {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Export { dir } => {
                files::write(&dir.join("schema.json"), mcpassay_vectors::SCHEMA.as_bytes())?;
                files::write(&dir.join("agent-cards.json"), mcpassay_vectors::AGENT_CARDS.as_bytes())?;
                for (name, text) in mcpassay_vectors::FILES {
                    files::write(&dir.join("cases").join(name), text.as_bytes())?;
                }
                output::print(&format!("Wrote {} cases to {}.\n", mcpassay_vectors::cases().len(), dir.display()));
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
