//! The flags of any search, and the run that stores its findings and its corpus.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use mcpassay_attacks::Setup;
use mcpassay_attacks::fuzz as attested;
use mcpassay_harness::search::{Corpus, Options, Progress, Run, earlier_findings};
use mcpassay_reports::text::printable;
use mcpassay_spec::Revision;

use super::live;
use crate::arguments::{apply_timeout, duration};
use crate::files;
use crate::output::{Output, Sharding, note};
use crate::running::{Stop, until_signal};

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// The same seed and --cases give the same traffic [default: a random one, which is shown]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How long the whole run takes, such as 30, 90s or 10m [default: 60s, unless --cases is given]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time: Option<Duration>,
    /// How many cases are played, by all shards together
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Stop once this many requirements fail, beside those of the baseline. A warning counts with --fail-on warn, or
    /// if --only gives its id
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_findings: Option<u16>,
    /// The folder in which findings are saved
    #[arg(long, value_name = "DIR", default_value = "mcpassay-findings")]
    out: PathBuf,
    /// Start from the inputs in this file, if it exists, and keep in it those that brought something new
    #[arg(long, value_name = "FILE")]
    corpus: Option<PathBuf>,
    /// Fuzz this revision; may be repeated [default: all that the peer speaks]
    #[arg(long, value_name = "DATE")]
    revision: Vec<Revision>,
    /// Report only the requirements that match, such as 'survives.*'; may be repeated. The traffic stays the same
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// How long to wait for a response, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// How many lanes play side by side. Each has cases of its own [default: 4; 1 for a server that we did not start;
    /// 24 for a client]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    #[command(flatten)]
    sharding: Sharding,
}

impl SearchArgs {
    /// The options of a search. Their `command_line` has the flags that a replay needs.
    pub fn options(&self, output: &Output) -> Result<Options> {
        let mut options = Options::default();
        options.certify.revisions.clone_from(&self.revision);
        options.certify.only.clone_from(&self.only);
        options.certify.jobs = self.jobs.map(usize::from);
        options.certify.shard = self.sharding.shard;
        apply_timeout(self.timeout, &mut options.certify);
        anyhow::ensure!(self.seed.is_some() || self.sharding.shard.is_none(), "give every shard the same --seed");
        anyhow::ensure!(self.out.is_dir() || !self.out.exists(), "--out: {} is not a folder", self.out.display());
        files::check_folder(&self.out).context("--out")?;
        output.check_beside(&Vec::from_iter(self.corpus.as_deref().map(|path| ("--corpus", path))))?;
        options.seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
        options.time = self.time.or(options.time.filter(|_| self.cases.is_none()));
        options.cases = self.cases;
        options.max_findings = self.max_findings.map(usize::from);
        options.warnings_fail = output.fails_on_warnings();
        options.out.clone_from(&self.out);
        options.baseline = output.baseline().cloned().unwrap_or_default();
        if let Some(path) = &self.corpus {
            options.corpus = stored_corpus(path)?;
        }
        Ok(options)
    }

    pub fn attack(&self, setup: &Setup, options: &Options, output: &Output) -> Result<ExitCode> {
        self.run(output, async |progress, stop| attested::search(setup, options, progress, stop).await)
    }

    /// Runs `search` under the live line, and stores all that it leaves.
    pub fn run(
        &self,
        output: &Output,
        search: impl AsyncFnOnce(&dyn Fn(Progress), Stop) -> Result<Run, mcpassay_harness::Error>,
    ) -> Result<ExitCode> {
        let line = live::Line::start();
        // Handing each message to another thread would cost more than reading it.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let run = runtime.block_on(until_signal(async |stop| search(&|progress| line.show(progress), stop).await));
        line.finish(run.as_ref().ok().map(|run| run.progress));
        let mut run = run?;
        if self.sharding.shard.is_some() {
            // These decide which cases are a shard's.
            let flags = [("--cases", self.cases), ("--jobs", self.jobs.map(u64::from))];
            let given = flags.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?.to_string())));
            run.report.plan.extend(given);
        }
        // The verdicts are shown even if their files cannot be written.
        let stored = store_findings(&run.files);
        let stored = stored.and(self.corpus.as_deref().map_or(Ok(()), |path| add_to_corpus(path, run.corpus)));
        let code = output.finish(&run.report)?;
        stored.map(|()| code)
    }
}

fn store_findings(findings: &[(PathBuf, String)]) -> Result<()> {
    // Shards may share the folder.
    let _held = findings.first().map(|(path, _)| files::hold(path)).transpose()?;
    for (path, kept) in earlier_findings::move_aside(findings)? {
        note(&printable(&format!("Kept the earlier finding in {} as {}.", path.display(), kept.display())));
    }
    findings.iter().try_for_each(|(path, text)| files::write(path, text.as_bytes()))
}

fn stored_corpus(path: &Path) -> Result<Corpus> {
    if !files::is_stored(path) {
        return Ok(Corpus::default());
    }
    Corpus::from_json(&files::read_stored(path)?).with_context(|| path.display().to_string())
}

/// Another run may have added to the file since this one read it.
fn add_to_corpus(path: &Path, corpus: Corpus) -> Result<()> {
    let _held = files::hold(path)?;
    files::write(path, corpus.with(stored_corpus(path)?).to_json().as_bytes())
}
