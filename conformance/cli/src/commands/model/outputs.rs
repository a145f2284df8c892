//! Where the results of a `model` command go.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use mcpassay_reports::{Report, mermaid};

use crate::files;
use crate::output::{Output, Sharding};

#[derive(Args)]
pub struct Outputs {
    #[command(flatten)]
    pub(super) output: Output,
    /// Write the counterexamples as Mermaid sequence diagrams, in Markdown
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
    #[command(flatten)]
    pub(super) sharding: Sharding,
}

impl Outputs {
    /// This shard's part of `properties`, which come after `first` others.
    pub(super) fn dealt<T, All: FromIterator<T>>(&self, first: usize, properties: impl IntoIterator<Item = T>) -> All {
        let pieces = (first as u64..).zip(properties);
        let ours = pieces.filter(|(index, _)| self.sharding.shard.is_none_or(|shard| shard.takes(*index)));
        ours.map(|(_, property)| property).collect()
    }

    /// A design's name does not show whether two shards read the same file, so a shard has its `contents`.
    pub(super) fn noted(&self, mut report: Report, contents: impl Iterator<Item = (String, String)>) -> Report {
        report.shard = self.sharding.shard;
        report.plan.extend(contents.filter(|_| self.sharding.shard.is_some()));
        report
    }

    /// Refuses, before a long search, a file of ours that would replace another or one of `designs`.
    pub(super) fn check_paths(&self, designs: &[&String], traces: Option<&Path>) -> Result<()> {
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

    pub(super) fn draw(&self, report: &Report) -> Result<()> {
        self.mermaid.as_ref().map_or(Ok(()), |path| files::write(path, mermaid::render(report).as_bytes()))
    }

    /// Writes every file that it can, for a command that has shown its results in a form of its own.
    pub(super) fn store(&self, report: &Report) -> Result<ExitCode> {
        let code = self.output.store(report);
        self.draw(report).and(code)
    }
}
