//! `mcpassay model`: checking, comparing and exploring designs.
//!
//! `loading` reads a design of either kind, and `designs` and `protocols` each run the commands on one kind, under the
//! `SearchOptions`. `tables` and `Outputs` show the results.

mod designs;
mod explore;
mod export;
mod loading;
mod options;
mod outputs;
mod protocols;
pub(super) mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;
use mcpassay_model::{BUILT_IN, protocol};
use mcpassay_reports::text::printable;

use crate::output;
use loading::{Designs, Loaded, load, load_all};
use options::SearchOptions;
use outputs::Outputs;

#[derive(Subcommand)]
pub enum Model {
    /// Judge every property of each design, and show the shortest counterexample of each failure
    #[command(after_help = "Examples:
  mcpassay model check mcp attestmcp
  mcpassay model check sep-2468 mine.protocol
  mcpassay model check mine.toml --set bounds.messages=4 --html model.html")]
    Check {
        /// A file, or a name from `model list` [default: every built-in TOML design]
        #[arg(value_name = "DESIGN")]
        designs: Vec<String>,
        /// Check every built-in protocol
        #[arg(long, conflicts_with = "designs")]
        library: bool,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        outputs: Outputs,
        /// Write the counterexamples as JSON, with typed steps
        #[arg(long, value_name = "FILE")]
        traces: Option<PathBuf>,
        /// Write a scenario for `mcpassay replay` for each kind of attack that is possible
        #[arg(long, value_name = "DIR")]
        export: Option<PathBuf>,
    },
    /// List the built-in designs and protocols
    #[command(after_help = "Examples:
  mcpassay model list")]
    List,
    /// Print a protocol, or a TOML design with every setting explained, as a file to start from
    #[command(after_help = "Examples:
  mcpassay model show attestmcp > mine.toml")]
    Show {
        /// A file, or a name from `model list`
        design: String,
    },
    /// Show what a change fixes and what it breaks. Exits 1 if it makes a new kind of attack possible
    #[command(after_help = "Examples:
  mcpassay model diff attestmcp mine.toml")]
    Diff {
        /// The design before
        old: String,
        /// The design after
        new: String,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Remove one mechanism at a time, and show which properties fall
    #[command(after_help = "Examples:
  mcpassay model ablate attestmcp-hardened")]
    Ablate {
        /// A file, or a name from `model list`
        design: String,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Print a protocol as a model for another verifier, or name what cannot be carried over
    #[command(after_help = "Examples:
  mcpassay model export --proverif sep-2468 > sep-2468.pv")]
    Export {
        /// A file in the protocol language, or a name from `model list`
        design: String,
        /// Write it for ProVerif
        #[arg(long, required = true)]
        proverif: bool,
        /// Change an option first
        #[arg(long = "set", value_name = "KEY=VALUE")]
        settings: Vec<String>,
    },
    /// Step through a counterexample in Stateright's Explorer, served on loopback
    #[command(after_help = "Examples:
  mcpassay model explore attestmcp --property replay-resistance")]
    Explore(explore::Explore),
}

impl Model {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check { mut designs, library, search, outputs, traces, export } => {
                if library {
                    designs.extend(protocol::library().map(|entry| entry.name.into()));
                } else if designs.is_empty() {
                    designs.extend(BUILT_IN.iter().map(|&name| name.into()));
                }
                let distinct = designs.iter().enumerate().filter(|(index, name)| !designs[..*index].contains(name));
                let (names, traces) = (distinct.map(|(_, name)| name).collect::<Vec<_>>(), traces.as_deref());
                outputs.check_paths(&names, traces)?;
                export.as_deref().map(crate::files::check_folder).transpose()?;
                match load_all(&names)? {
                    Designs::Settings(all) => {
                        designs::Job::new(all, &search, &outputs)?.check(traces, export.as_deref())
                    }
                    Designs::Protocols(_) if export.is_some() => {
                        bail!(
                            "--export writes scenarios for TOML designs only: a protocol's messages have no form on the wire"
                        )
                    }
                    Designs::Protocols(all) => protocols::Job::new(all, &search, &outputs, traces)?.check(traces),
                }
            }
            Self::List => Ok(protocols::list()),
            Self::Show { design } => {
                output::print(&match load(&design)? {
                    Loaded::Settings(design) => design.to_toml(),
                    Loaded::Protocol(protocol) => {
                        let lines = protocol.sources()[0].text.lines();
                        lines.map(|line| printable(&line.replace('\t', "  ")) + "\n").collect()
                    }
                });
                Ok(ExitCode::SUCCESS)
            }
            Self::Diff { old, new, search, outputs } => {
                outputs.check_paths(&[&old, &new], None)?;
                match load_all(&[&old, &new])? {
                    Designs::Settings(both) => designs::Job::new(both, &search, &outputs)?.diff(),
                    Designs::Protocols(both) => protocols::Job::new(both, &search, &outputs, None)?.diff(),
                }
            }
            Self::Ablate { design, search, outputs } => {
                outputs.check_paths(&[&design], None)?;
                match load(&design)? {
                    Loaded::Settings(design) => designs::Job::new(vec![design], &search, &outputs)?.ablate(),
                    Loaded::Protocol(protocol) => {
                        protocols::Job::new(vec![protocol], &search, &outputs, None)?.ablate()
                    }
                }
            }
            Self::Export { design, proverif: _, settings } => protocols::export(&design, &settings),
            Self::Explore(command) => command.run(),
        }
    }
}
