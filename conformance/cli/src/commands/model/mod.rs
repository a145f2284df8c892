//! `mcpassay model`: checking, comparing and exploring designs.

mod explore;
mod export;
mod options;
pub(super) mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use mcpassay_model::{BUILT_IN, Checked, Design, Property, Set, ablate, check, diff, report};
use mcpassay_reports::{Report, mermaid};
use serde_json::json;

use crate::files;
use crate::output::{self, Output, Sharding};
use options::{SearchOptions, with_progress};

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

    /// Refuses, before a long search, a file of ours that would replace another or one of `designs`.
    fn check_paths(&self, designs: &[&String], traces: Option<&Path>) -> Result<()> {
        let own = [("--mermaid", self.mermaid.as_deref()), ("--traces", traces)];
        let own: Vec<_> = own.into_iter().filter_map(|(flag, path)| Some((flag, path?))).collect();
        self.output.check_beside(&own)?;
        for design in designs.iter().map(Path::new).filter(|design| design.is_file()) {
            if let Some((flag, _)) = own.iter().find(|(_, path)| files::are_one(path, design)) {
                bail!("{flag} would replace the design {}", design.display());
            }
        }
        Ok(())
    }

    fn draw(&self, report: &Report) -> Result<()> {
        self.mermaid.as_ref().map_or(Ok(()), |path| files::write(path, mermaid::render(report).as_bytes()))
    }

    /// Writes every file that it can, for a command that has shown its results in a form of its own.
    fn store(&self, report: &Report) -> Result<ExitCode> {
        let code = self.output.store(report);
        self.draw(report).and(code)
    }
}

impl Model {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check { designs, search, outputs, traces, export } => {
                let names =
                    if designs.is_empty() { BUILT_IN.iter().map(|&name| name.into()).collect() } else { designs };
                let distinct = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
                let names: Vec<_> = distinct.map(|(_, name)| name).collect();
                outputs.check_paths(&names, traces.as_deref())?;
                let designs = names.iter().map(|name| search.design(name)).collect::<Result<Vec<_>>>()?;
                let budget = search.interruptible_budget()?;
                let checks: Vec<_> = with_progress(&budget, |budget| {
                    let checked = |(at, design)| check(design, outputs.dealt(search.properties(), at), budget);
                    designs.iter().enumerate().map(checked).collect()
                });
                let report = outputs.noted(search.noted(report(&checks)), &designs);
                let code = outputs.output.finish(&report);
                if checks.len() > 1 && report.shard.is_none() {
                    output::print(&format!("\n{}", tables::matrix(&checks)));
                }
                // Each is tried, so that one bad path does not cost a long search the other files.
                let drawn = outputs.draw(&report);
                let typed = traces.map_or(Ok(()), |path| files::write(&path, typed_traces(&checks).as_bytes()));
                let exported = export.map_or(Ok(()), |folder| export::write(&folder, &checks, &budget));
                drawn.and(typed).and(exported).and(code)
            }
            Self::Show { design } => {
                output::print(&load(&design)?.to_toml());
                Ok(ExitCode::SUCCESS)
            }
            Self::Diff { old, new, search, outputs } => {
                outputs.check_paths(&[&old, &new], None)?;
                let (old, new) = (search.design(&old)?, search.design(&new)?);
                let properties = outputs.dealt(search.properties(), 0);
                let diff =
                    with_progress(&search.interruptible_budget()?, |budget| diff(&old, &new, properties, budget));
                let report = outputs.noted(search.noted(diff.report()), [&old, &new]);
                output::print(&tables::diff(&diff, &report));
                outputs.store(&report)
            }
            Self::Ablate { design, search, outputs } => {
                outputs.check_paths(&[&design], None)?;
                let design = search.design(&design)?;
                let ablated = with_progress(&search.interruptible_budget()?, |budget| {
                    ablate(&design, search.properties(), outputs.sharding.shard, budget)
                });
                let report = outputs.noted(search.noted(ablated.report()), [&design]);
                output::print(&tables::ablation(&ablated, &report, outputs.output.verbose));
                outputs.store(&report)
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
