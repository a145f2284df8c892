//! `mcpassay vectors`.

mod adapter;
mod run;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::{files, output};

#[derive(Subcommand)]
pub enum Vectors {
    /// Run the vectors on the built-in library, or on CMD over the line protocol of docs/vectors.md
    #[command(after_help = "Examples:
  mcpassay vectors run -- python adapter.py")]
    Run(run::Run),
    /// Write the files of cases and their JSON Schema
    #[command(after_help = "Examples:
  mcpassay vectors export vectors")]
    Export {
        /// The folder, which is made if need be
        dir: PathBuf,
    },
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
