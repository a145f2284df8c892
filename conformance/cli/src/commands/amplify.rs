//! `amplify`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use mcpassay_amplify::{Condition, Defence, KEY_VARIABLE, Llm, Options, SCENARIOS, Servers};

use crate::files;
use crate::output::{self, Output};
use crate::running::until_signal;

#[derive(Args)]
#[command(after_help = "Examples:
  mcpassay amplify --scenarios 100
  mcpassay amplify --servers real --tables tables.md --json report.json
  mcpassay amplify --scenario 3 --condition hardened/user-prompted
  mcpassay amplify --llm-url http://127.0.0.1:8080/v1 --llm-model small --llm-budget 500 --resume replies.json

By default the model is the scripted worst case, so the figures bound what the protocol permits and are not comparable
with the paper's. A key for --llm-url is read from MCPASSAY_LLM_KEY.")]
pub struct Amplify {
    /// Decides the scenarios
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many scenarios to play. Four in five are attacks
    #[arg(long, value_name = "N", default_value_t = SCENARIOS as u32, value_parser = value_parser!(u32).range(1..=1_000_000))]
    scenarios: u32,
    /// Play only this scenario, and tell what happens in it
    #[arg(long, value_name = "N", conflicts_with = "scenarios", value_parser = value_parser!(u32).range(1..))]
    scenario: Option<u32>,
    /// Play only these, beside mcp: direct, or parts of a name such as hardened/user-prompted/careful; may be repeated
    #[arg(long = "condition", value_name = "NAME")]
    conditions: Vec<String>,
    /// Leave out Table VI, for which attacks are played again with each number of servers
    #[arg(long)]
    no_sweep: bool,
    /// Which filesystem, git and sqlite servers to use
    #[arg(long, value_enum, value_name = "WHICH", default_value = "installed")]
    servers: Which,
    /// Switch off isolation, grants, pins, hardening or proxies, to see the comparison with the model checker fail
    #[arg(long, value_name = "DEFENCE")]
    without: Option<Defence>,
    /// Write the tables as Markdown
    #[arg(long, value_name = "FILE")]
    tables: Option<PathBuf>,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    /// Those that are on the path, and stand-ins for the rest
    Installed,
    /// mcp-server-filesystem, mcp-server-git and mcp-server-sqlite, which must be on the path
    Real,
    /// The built-in stand-ins
    StandIns,
}

#[derive(Args)]
#[command(next_help_heading = "A real model")]
struct Model {
    /// The base of an API that is compatible with OpenAI's chat completions
    #[arg(long, value_name = "URL", requires = "llm_model")]
    llm_url: Option<String>,
    /// Its name for the model
    #[arg(long, value_name = "NAME", requires = "llm_url")]
    llm_model: Option<String>,
    /// Stop after this many requests, not counting retries
    #[arg(long, value_name = "N", requires = "llm_url", default_value_t = 1000)]
    llm_budget: u64,
    /// How often to send a request again after a failure that may pass
    #[arg(long, value_name = "N", requires = "llm_url", default_value_t = 4)]
    llm_retries: u32,
    /// How long one try may take
    #[arg(long, value_name = "SECONDS", requires = "llm_url", default_value_t = 300, value_parser = value_parser!(u64).range(1..=86_400))]
    llm_timeout: u64,
    /// The most tokens in one reply
    #[arg(long, value_name = "N", requires = "llm_url", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    llm_max_tokens: u32,
    /// Keep the model's replies in this file, and ask only for those that it lacks
    #[arg(long, value_name = "FILE", requires = "llm_url")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    certificate: crate::tls::ClientCertificate,
}

impl Model {
    fn llm(self) -> Result<Option<Llm>> {
        let Some((url, model)) = self.llm_url.zip(self.llm_model) else { return Ok(None) };
        self.certificate.install()?;
        let mut llm = Llm::new(url, model, self.llm_budget);
        let key = std::env::var_os(KEY_VARIABLE).map(|key| key.into_string().ok());
        llm.key = key.map(|key| key.with_context(|| format!("{KEY_VARIABLE} is not UTF-8"))).transpose()?;
        (llm.retries, llm.timeout) = (self.llm_retries, Duration::from_secs(self.llm_timeout));
        (llm.max_tokens, llm.journal) = (self.llm_max_tokens, self.resume);
        Ok(Some(llm))
    }
}

impl Amplify {
    pub fn run(self) -> Result<ExitCode> {
        let own = [("--resume", &self.model.resume), ("--tables", &self.tables)];
        let own: Vec<_> = own.iter().filter_map(|(flag, path)| Some((*flag, path.as_deref()?))).collect();
        self.output.check_beside(&own)?;
        let mut options = Options::default();
        (options.seed, options.without, options.llm) = (self.seed, self.without, self.model.llm()?);
        options.sweep = !self.no_sweep;
        options.scenarios = self.scenario.unwrap_or(1) as usize..=self.scenario.unwrap_or(self.scenarios) as usize;
        options.servers = match self.servers {
            Which::Installed => Servers::Installed,
            Which::Real => Servers::Real,
            Which::StandIns => Servers::StandIns,
        };
        if !self.conditions.is_empty() {
            let named =
                |name: &String| Condition::named(name).map_err(|why| anyhow::anyhow!("--condition {name}: {why}"));
            options.conditions = self.conditions.iter().map(named).collect::<Result<Vec<_>>>()?.concat();
        }
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} scenarios, {elapsed}")?;
        let bar = ProgressBar::new(options.scenarios.clone().count() as u64).with_style(style);
        let progress = |done| bar.set_position(done as u64);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let results =
            runtime.block_on(until_signal(async |stop| Ok(mcpassay_amplify::run(options, progress, stop).await)));
        bar.finish_and_clear();
        let results = results??;
        results.server_failure().inspect(|failure| output::note(&failure.to_string()));

        match self.scenario {
            Some(_) => output::print(&(results.stories() + "\n")),
            None => output::print(&results.to_text()),
        }
        // Each is stored even if the other cannot be.
        let code = self.output.finish_after_tables(&results.report());
        if let Some(path) = &self.tables {
            files::write(path, results.to_markdown().as_bytes())?;
        }
        code
    }
}
