//! `mcpassay certify`.

mod attested;
pub(super) mod client;
mod host;
mod known;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use mcpassay_harness::certify::{self, Options, Progress, Tools};
use mcpassay_harness::{Program, Target, config};
use mcpassay_reports::Report;
use mcpassay_spec::Revision;
use mcpassay_spec::shapes::Shapes;
use tokio::signal::unix::{SignalKind, signal};

use crate::files;
use crate::output::{Output, Sharding};

#[derive(Subcommand)]
pub enum Certify {
    /// Check that a server follows the specification
    #[command(after_help = "Examples:
  mcpassay certify server -- python server.py
  mcpassay certify server --url http://127.0.0.1:3000/mcp --header 'Authorization: Bearer TOKEN'
  mcpassay certify server --url 'http://127.0.0.1:{port}/mcp' -- node server.js {port}
  mcpassay certify server --config .mcp.json --server git")]
    Server(Server),
    /// Check that a client follows the specification, against a hostile server
    #[command(after_help = "Examples:
  mcpassay certify client -- node client.js {url}
  mcpassay certify client --transport stdio -- python client.py {server}
  mcpassay certify client --by-hand --port 3000")]
    Client(client::Client),
    /// Check what an agent lets one server do to its model, its user and its other servers
    #[command(after_help = "Examples:
  mcpassay certify host -- python agent.py {config} {prompt}
  mcpassay certify host --revision 2025-11-25 -- my-agent --mcp-config {config} --base-url {model-url} {prompt}
  mcpassay certify host -- mcpassay reference host")]
    Host(host::Host),
    /// Be a stdio server of a run of `certify client` or `certify host`
    #[command(hide = true)]
    Relay { socket: PathBuf },
}

#[derive(Args)]
pub struct Server {
    #[command(flatten)]
    target: ServerTarget,
    #[command(flatten)]
    safety: Safety,
    /// Certify its AttestMCP instead, as paper or hardened. {credentials} and {key} in CMD stand for test files
    #[arg(long, value_name = "PROFILE", help_heading = "Scope")]
    attest: Option<mcpassay_attest::Profile>,
    /// With --attest, for a server that has credentials of its own: the CAs to trust
    #[arg(long, value_name = "FILE", requires = "attest", help_heading = "Scope")]
    roots: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub(super) struct Safety {
    /// The tools that may be called: all, none, or names such as echo,test_* [default: those marked readOnlyHint]
    #[arg(long, value_name = "WHICH", help_heading = "Safety")]
    tools: Option<String>,
    /// Allow a URL that is not loopback. The traffic is hostile: test only what is yours to test
    #[arg(long, help_heading = "Safety")]
    allow_remote: bool,
}

impl Safety {
    /// Gives `options` these flags, and its `command_line` their words.
    pub(super) fn apply(&self, options: &mut Options) -> Result<()> {
        options.allow_remote = self.allow_remote;
        if let Some(tools) = &self.tools {
            options.tools = tools.parse::<Tools>().map_err(|why| anyhow!("--tools: {why}"))?;
            options.command_line.extend(["--tools".into(), tools.clone()]);
        }
        options.command_line.extend(self.allow_remote.then(|| "--allow-remote".into()));
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub(super) struct ServerTarget {
    /// The address of an HTTP server. With a command, {port} in both stands for a free port
    #[arg(long)]
    url: Option<String>,
    /// A header for every request, as 'Name: value'
    #[arg(long, value_name = "HEADER")]
    pub(super) header: Vec<String>,
    /// Take the server from an MCP configuration file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command"])]
    pub(super) config: Option<PathBuf>,
    /// The entry of that file, if it has several
    #[arg(long, value_name = "NAME", requires = "config")]
    pub(super) server: Option<String>,
    /// The command that starts the server
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

/// What is checked, and how patiently.
#[derive(Args)]
#[command(next_help_heading = "Scope")]
struct Scope {
    /// Test this revision; may be repeated [default: all that the peer speaks]
    #[arg(long, value_name = "DATE")]
    revision: Vec<Revision>,
    /// Report only the requirements that match, such as 'tools.*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Play only this scenario, as the command in a failure's report does
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// Hold messages to this JSON Schema of a draft revision, in place of the built-in shapes
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// How long to wait for a response, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// How many scenarios run at once [default: 4 for a server on stdio, 12 on HTTP, 24 for a client]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    #[command(flatten)]
    sharding: Sharding,
}

impl Certify {
    pub fn run(self) -> Result<ExitCode> {
        let server = match self {
            Self::Server(server) => server,
            Self::Client(client) => return client.run(),
            Self::Host(host) => return host.run(),
            Self::Relay { socket } => return client::relay(&socket),
        };
        let mut options = server.scope.options()?;
        server.safety.apply(&mut options)?;
        options.command_line.extend(server.target.words());
        let target = server.target.resolve()?;
        let mut setup = attested::server(&target, server.attest, &options)?;
        if let Some(profile) = server.attest {
            setup.roots = super::replay::roots(server.roots.as_deref())?;
            let roots = server.roots.map(|path| path.display().to_string());
            let mut flags = vec!["--attest", profile.name()];
            flags.extend(roots.iter().flat_map(|path| ["--roots", path]));
            return server.output.finish(&attested::report(setup, &options, &flags)?);
        }
        let mut report = certify_server(&target, &options)?;
        known::point_out(&mut report);
        attested::lead_with_properties(&mut report, setup);
        server.output.finish(&report)
    }
}

/// Certifies `target`, showing progress on a terminal and stopping cleanly on a signal.
pub(super) fn certify_server(target: &Target, options: &Options) -> Result<Report> {
    watched("finding out what the server speaks", async |progress, stop| {
        certify::server(target, options, progress, stop).await
    })
}

/// Completes when the user asks us to stop.
pub(super) type Stop<'a> = std::pin::Pin<&'a mut dyn Future<Output = ()>>;

/// Runs `run` under a progress bar, unless there is no `first_step` to show in it.
pub(super) fn watched(
    first_step: &'static str,
    run: impl AsyncFnOnce(&dyn Fn(Progress), Stop) -> Result<Report, mcpassay_harness::Error>,
) -> Result<Report> {
    // A thread of its own reads and times what comes while this one judges.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let bar =
        if first_step.is_empty() { ProgressBar::hidden() } else { ProgressBar::new_spinner().with_message(first_step) };
    bar.enable_steady_tick(Duration::from_millis(120));
    let counted = ProgressStyle::with_template("{bar:30} {pos}/{len} scenarios, {elapsed}")?;
    let progress = |progress: Progress| {
        bar.set_style(counted.clone());
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
    };
    let report = runtime.block_on(until_signal(async |stop| run(&progress, stop).await));
    bar.finish_and_clear();
    report
}

/// Runs `run`, and tells it when the user asks us to stop.
pub(super) async fn until_signal<T>(run: impl AsyncFnOnce(Stop) -> Result<T, mcpassay_harness::Error>) -> Result<T> {
    let mut signals =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    let [interrupt, terminate, hangup] = &mut signals;
    let stop = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    };
    Ok(run(std::pin::pin!(stop)).await?)
}

impl Scope {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.revisions.clone_from(&self.revision);
        options.only.clone_from(&self.only);
        options.scenario.clone_from(&self.scenario);
        options.shard = self.sharding.shard;
        options.jobs = self.jobs.map(usize::from);
        if let Some(timeout) = self.timeout {
            options.timeout = timeout;
            options.command_line.extend(["--timeout".into(), timeout.as_secs_f64().to_string()]);
        }
        if let Some(path) = &self.schema {
            let schema = serde_json::from_str(&files::read_text(path)?)
                .with_context(|| format!("{} is not JSON", path.display()))?;
            options.shapes = Shapes::draft(schema).map_err(|why| anyhow!("{}: {why}", path.display()))?;
            options.command_line.extend(["--schema".into(), path.display().to_string()]);
        }
        Ok(options)
    }
}

impl ServerTarget {
    pub(super) fn resolve(&self) -> Result<Target> {
        let (program, url, mut headers) = match &self.config {
            Some(path) => {
                let entry = config::read(path, self.server.as_deref())?;
                (Program { command: entry.command, env: entry.env, cwd: entry.cwd }, entry.url, entry.headers)
            }
            None => (Program { command: self.command.clone(), ..Program::default() }, self.url.clone(), Vec::new()),
        };
        for header in &self.header {
            let Some((name, value)) = header.split_once(':') else { bail!("--header needs the form 'Name: value'") };
            headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        Ok(Target { program: Some(program).filter(|program| !program.command.is_empty()), url, headers })
    }

    /// The same target as words of a command line.
    pub(super) fn words(&self) -> Vec<String> {
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let flags = [("--config", &config), ("--server", &self.server), ("--url", &self.url)];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let flags = flags.chain(self.header.iter().map(|header| ("--header", header)));
        let command = self.command.first().map(|_| "--".to_owned()).into_iter().chain(self.command.iter().cloned());
        flags.flat_map(|(flag, value)| [flag.to_owned(), value.clone()]).chain(command).collect()
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let (number, unit) =
        text.split_at(text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len()));
    let scale = match unit {
        "" | "s" => 1.0,
        "ms" => 0.001,
        "m" => 60.0,
        _ => return Err("the units are ms, s and m".into()),
    };
    match number.parse::<f64>().map(|number| number * scale) {
        Ok(seconds) if (0.001..=86_400.0).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a time between 1ms and a day".into()),
    }
}
