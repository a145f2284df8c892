//! `mcpassay model`: checking, comparing and exploring designs.

mod explore;
mod export;
mod options;
pub(super) mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use mcpassay_model::{BUILT_IN, Checked, Design, Property, Set, ablate_shard, check, diff, report};
use mcpassay_reports::{Report, mermaid};
use serde_json::json;

use crate::files;
use crate::output::{self, Output, Sharding};
use options::SearchOptions;

#[derive(Subcommand)]
pub enum Model {
    /// Judge every property of each design, and show the shortest counterexample of each failure
    #[command(after_help = "Examples:
  mcpassay model check mcp attestmcp
  mcpassay model check mine.toml --set bounds.messages=4 --html model.html")]
    Check {
        /// mcp, attestmcp, attestmcp-hardened or a TOML file [default: every built-in design]
        #[arg(value_name = "DESIGN")]
        designs: Vec<String>,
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
    /// Print a design with every setting explained, as a file to start from
    #[command(after_help = "Examples:
  mcpassay model show attestmcp > mine.toml")]
    Show {
        /// mcp, attestmcp, attestmcp-hardened or a TOML file
        design: String,
    },
    /// Show what a change fixes and what it breaks. Exits 1 if a property that held now fails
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
        /// mcp, attestmcp, attestmcp-hardened or a TOML file
        design: String,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Step through a counterexample in Stateright's Explorer, served on loopback
    #[command(after_help = "Examples:
  mcpassay model explore attestmcp --property replay-resistance")]
    Explore(explore::Explore),
}

#[derive(Args)]
pub struct Outputs {
    #[command(flatten)]
    output: Output,
    /// Write the counterexamples as Mermaid sequence diagrams, in Markdown
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

impl Outputs {
    /// This shard's part of `properties`, for the design at `position`.
    fn dealt(&self, properties: Set<Property>, position: usize) -> Set<Property> {
        let pieces = ((position * properties.iter().count()) as u64..).zip(properties.iter());
        let ours = pieces.filter(|(index, _)| self.sharding.shard.is_none_or(|shard| shard.takes(*index)));
        ours.map(|(_, property)| property).collect()
    }

    /// A design's name does not show whether two shards read the same file, so a shard has its settings.
    fn noted<'a>(&self, mut report: Report, designs: impl IntoIterator<Item = &'a Design>) -> Report {
        report.shard = self.sharding.shard;
        for design in designs.into_iter().filter(|_| self.sharding.shard.is_some()) {
            let settings = design.values().into_iter();
            report.plan.extend(settings.map(|(key, value)| (format!("{key} of {}", design.name), value)));
        }
        report
    }

    fn draw(&self, report: &Report) -> Result<()> {
        self.mermaid.as_ref().map_or(Ok(()), |path| files::write(path, mermaid::render(report).as_bytes()))
    }
}

impl Model {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check { designs, search, outputs, traces, export } => {
                let names = if designs.is_empty() { BUILT_IN.map(String::from).to_vec() } else { designs };
                let distinct = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
                let designs = distinct.map(|(_, name)| search.design(name)).collect::<Result<Vec<_>>>()?;
                let checks: Vec<_> = search.run(|properties, budget| {
                    designs
                        .iter()
                        .enumerate()
                        .map(|(at, design)| check(design, outputs.dealt(properties, at), budget))
                        .collect()
                });
                let report = outputs.noted(search.noted(report(&checks)), &designs);
                let code = outputs.output.finish(&report)?;
                if checks.len() > 1 && report.shard.is_none() {
                    output::print(&format!("\n{}", tables::matrix(&checks)));
                }
                outputs.draw(&report)?;
                if let Some(path) = traces {
                    files::write(&path, typed_traces(&checks).as_bytes())?;
                }
                if let Some(folder) = export {
                    export::write(&folder, &checks, &search)?;
                }
                Ok(code)
            }
            Self::Show { design } => {
                output::print(&load(&design)?.to_toml());
                Ok(ExitCode::SUCCESS)
            }
            Self::Diff { old, new, search, outputs } => {
                let (old, new) = (search.design(&old)?, search.design(&new)?);
                let diff = search.run(|properties, budget| diff(&old, &new, outputs.dealt(properties, 0), budget));
                let report = outputs.noted(search.noted(diff.report()), [&old, &new]);
                output::print(&tables::diff(&diff, &report));
                outputs.draw(&report)?;
                outputs.output.store(&report)
            }
            Self::Ablate { design, search, outputs } => {
                let design = search.design(&design)?;
                let ablated =
                    search.run(|properties, budget| ablate_shard(&design, properties, outputs.sharding.shard, budget));
                let report = outputs.noted(search.noted(ablated.report()), [&design]);
                output::print(&tables::ablation(&ablated, &report, outputs.output.verbose));
                outputs.draw(&report)?;
                outputs.output.store(&report)
            }
            Self::Explore(command) => command.run(),
        }
    }
}

/// A built-in design, or else a file.
fn load(name: &str) -> Result<Design> {
    let path = Path::new(name);
    match Design::built_in(name) {
        Ok(design) => Ok(design),
        Err(unknown) if !path.exists() && !name.contains(['.', '/']) => bail!("{unknown} (nor is there such a file)"),
        Err(_) => Design::from_toml(name, &files::read_text(path)?).with_context(|| name.to_owned()),
    }
}

fn typed_traces(checks: &[Checked]) -> String {
    let mut traces = Vec::new();
    for Checked { design, judgements, .. } in checks {
        for (property, judgement) in judgements {
            traces.extend(judgement.counterexample().map(
                |counterexample| json!({"design": design.name, "property": property, "counterexample": counterexample}),
            ));
        }
    }
    format!("{:#}\n", json!({"format": 1, "traces": traces}))
}
