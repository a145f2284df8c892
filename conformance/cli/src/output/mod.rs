//! Where the report of a judging command goes, and what makes it fail.
//!
//! An [`Output`] holds those flags and the baseline. `Formats` writes the files, and `streams` the terminal.

mod formats;
mod streams;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use mcpassay_reports::text::{listed, printable};
use mcpassay_reports::{Baseline, Report, Shard, terminal};

use crate::files;
use formats::Formats;
pub use formats::spare_inputs;
pub use streams::{all_printed, colour, note, print, record};

/// The flags that every judging command shares. Its baseline is read with the arguments, and so before a long run.
#[derive(Default)]
pub struct Output {
    pub verbose: bool,
    flags: Box<Flags>,
    baseline: Option<Baseline>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
struct Flags {
    #[command(flatten)]
    formats: Formats,
    /// List every result, not only those that need attention
    #[arg(short, long)]
    verbose: bool,
    /// Accept the known failures in this file. An entry that no longer fails is a failure
    #[arg(long, value_name = "FILE", help_heading = "CI")]
    baseline: Option<PathBuf>,
    /// Write the baseline anew, with the failures of this run
    #[arg(long, requires = "baseline", help_heading = "CI")]
    update_baseline: bool,
    /// The mildest verdict that fails the run [default: fail]
    #[arg(long, value_name = "VERDICT", help_heading = "CI")]
    fail_on: Option<FailOn>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FailOn {
    Fail,
    Warn,
}

// The flag of the commands whose work can be split.
#[derive(Args, Clone, Copy, Default)]
pub struct Sharding {
    /// Do only part K of N, counted from 1. `mcpassay report merge` joins the parts
    #[arg(long, value_name = "K/N", conflicts_with = "update_baseline", help_heading = "CI")]
    pub shard: Option<Shard>,
}

impl Output {
    /// Shows and stores `report`, and gives the exit code that follows from it.
    pub fn finish(&self, report: &Report) -> Result<ExitCode> {
        self.conclude(report, |report| terminal::render(report, self.style()))
    }

    /// As [`Self::finish`], but the terminal only counts the warnings whose ids begin with `family`, unless they matter.
    pub fn finish_without(&self, report: &Report, family: &str) -> Result<ExitCode> {
        self.conclude(report, |report| {
            let mut rest = report.clone();
            rest.results.retain(|outcome| self.verbose || report.fail_on_warn || !outcome.id.starts_with(family));
            let shown = terminal::render(&rest, self.style());
            match report.results.len() - rest.results.len() {
                0 => shown,
                left => format!("{shown}Not counted above: {left} warn under {family}*, which -v lists\n"),
            }
        })
    }

    /// As [`Self::finish`], but the terminal has the facts of the first subject only: tables have shown the rest.
    pub fn finish_after_tables(&self, report: &Report) -> Result<ExitCode> {
        self.conclude(report, |report| {
            let mut rest = report.clone();
            rest.subjects.truncate(1);
            terminal::render(&rest, self.style())
        })
    }

    /// As [`Self::finish`], for a command that has shown its results in a form of its own.
    pub fn store(&self, report: &Report) -> Result<ExitCode> {
        self.conclude(report, |report| terminal::gate(report, self.style()))
    }

    pub fn fails_on_warnings(&self) -> bool {
        self.flags.fail_on == Some(FailOn::Warn)
    }

    /// How often a failure is played again, at the least. A baseline has to know which ones are intermittent.
    pub fn replays(&self) -> usize {
        if self.flags.update_baseline { 4 } else { 1 }
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    /// Shows and stores several reports side by side.
    pub fn compare(&self, reports: &[Report]) -> Result<()> {
        if self.is_gate() || self.flags.formats.need_one() {
            bail!(
                "--json, --badge, --baseline and --fail-on take one report; `report merge` joins the shards of a run"
            );
        }
        print(&terminal::compare(reports, self.style()));
        self.flags.formats.write(reports)
    }

    /// Whether a flag says what should fail.
    pub fn is_gate(&self) -> bool {
        self.baseline.is_some() || self.flags.fail_on.is_some()
    }

    /// Refuses to write a rendering over the stored report at `source`.
    pub fn spare(&self, source: &Path) -> Result<()> {
        self.flags.formats.spare(source)
    }

    /// Refuses a command's own files, given by their flags, where they would replace each other or one of ours.
    pub fn check_beside(&self, own: &[(&str, &Path)]) -> Result<()> {
        self.flags.formats.check(self.flags.baseline.as_deref(), own)
    }

    fn style(&self) -> terminal::Options {
        terminal::Options::default().colour(colour()).verbose(self.verbose)
    }

    fn conclude(&self, report: &Report, show: impl Fn(&Report) -> String) -> Result<ExitCode> {
        let mut report = report.clone();
        report.fail_on_warn = self.flags.fail_on.map_or(report.fail_on_warn, |verdict| verdict == FailOn::Warn);
        let mut updated = Ok(None);
        if let (Some(mut baseline), Some(path)) = (self.baseline.clone(), &self.flags.baseline) {
            if self.flags.update_baseline {
                updated = update_baseline(path, &mut baseline, &report).map(Some);
            }
            baseline.apply(&mut report);
        }
        print(&show(&report));
        let written = self.flags.formats.write(std::slice::from_ref(&report));
        updated?.inspect(|news| note(&printable(news)));
        written.map(|()| ExitCode::from(report.exit_code()))
    }
}

impl Flags {
    fn baseline(&self) -> Result<Option<Baseline>> {
        let Some(path) = &self.baseline else { return Ok(None) };
        if self.update_baseline {
            files::check_writable(path)?;
            return stored_baseline(path).map(Some);
        } else if !path.exists() {
            bail!("there is no baseline {}: add --update-baseline to write it", path.display());
        }
        read_baseline(path).map(Some)
    }
}

/// Updates `baseline` and its file, which keeps what another command has changed meanwhile. Gives what to say of that.
fn update_baseline(path: &Path, baseline: &mut Baseline, report: &Report) -> Result<String> {
    let (start, mut before) = (baseline.clone(), report.clone());
    baseline.update(report);
    let _held = files::hold(path)?;
    let merged = baseline.merged(&start, &stored_baseline(path)?);
    files::write(path, merged.to_json().as_bytes())?;
    let mut news = format!("Wrote the baseline {}. Entries: {}", path.display(), merged.accepted().len());
    start.apply(&mut before);
    let stale: Vec<_> = before.baseline.iter().flat_map(|applied| &applied.stale).map(|it| it.name()).collect();
    if !stale.is_empty() {
        news += &format!(". Removed, as they no longer fail: {}", listed(&stale, 20));
    }
    let others = merged.other_targets(report);
    if !others.is_empty() {
        news += &format!(". Kept those of other targets: {}", listed(&others, 20));
    }
    Ok(news)
}

/// The baseline that an update of `path` starts from.
fn stored_baseline(path: &Path) -> Result<Baseline> {
    if files::is_stored(path) { read_baseline(path) } else { Ok(Baseline::default()) }
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    Baseline::from_json(&files::read_stored(path)?).with_context(|| path.display().to_string())
}

impl FromArgMatches for Output {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Box::new(Flags::from_arg_matches(matches)?);
        let refusal =
            |error: anyhow::Error| clap::Error::raw(clap::error::ErrorKind::Io, printable(&format!("{error:#}")));
        flags.formats.check(flags.baseline.as_deref(), &[]).map_err(refusal)?;
        Ok(Self { verbose: flags.verbose, baseline: flags.baseline().map_err(refusal)?, flags })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|output| *self = output)
    }
}

impl Args for Output {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
