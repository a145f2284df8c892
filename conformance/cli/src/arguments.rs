//! The flags and the kinds of value that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mcpassay_harness::run::{Options, Tools};
use mcpassay_harness::{Program, Target, config};
use mcpassay_spec::Transport;

use crate::tls::ClientCertificate;

#[derive(Args)]
pub struct Safety {
    /// The tools that may be called: all, none, or names such as echo,test_* [default: those marked readOnlyHint]
    #[arg(long, value_name = "WHICH", help_heading = "Safety")]
    tools: Option<String>,
    /// Allow a URL that is not loopback. The traffic is hostile: test only what is yours to test
    #[arg(long, help_heading = "Safety")]
    allow_remote: bool,
}

impl Safety {
    /// Gives `options` these flags, and its `command_line` their words.
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.allow_remote = self.allow_remote;
        if let Some(tools) = &self.tools {
            options.tools = allowed_tools(tools)?;
            options.command_line.extend(["--tools".into(), tools.clone()]);
        }
        options.command_line.extend(self.allow_remote.then(|| "--allow-remote".into()));
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub struct ServerTarget {
    /// The address of an HTTP server. With a command, {port} in both stands for a free port
    #[arg(long)]
    url: Option<String>,
    /// A header for every request, as 'Name: value'
    #[arg(long, value_name = "HEADER")]
    pub header: Vec<String>,
    #[command(flatten)]
    pub certificate: ClientCertificate,
    /// Take the server from an MCP configuration file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command"])]
    pub config: Option<PathBuf>,
    /// The entry of that file, if it has several
    #[arg(long, value_name = "NAME", requires = "config")]
    pub server: Option<String>,
    /// The command that starts the server
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl ServerTarget {
    pub fn resolve(&self) -> Result<Target> {
        self.certificate.install()?;
        let mut target = match &self.config {
            Some(path) => config::read(path, self.server.as_deref())?.into(),
            None => Target { url: self.url.clone(), ..program(self.command.clone()).into() },
        };
        for header in &self.header {
            let Some((name, value)) = header.split_once(':') else { bail!("--header needs the form 'Name: value'") };
            target.headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        Ok(target)
    }

    /// The same target as words of a command line.
    pub fn words(&self) -> Vec<String> {
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let flags = [("--config", &config), ("--server", &self.server), ("--url", &self.url)];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let flags = flags.chain(self.header.iter().map(|header| ("--header", header)));
        let command = self.command.first().map(|_| "--".to_owned()).into_iter().chain(self.command.iter().cloned());
        let flags = flags.flat_map(|(flag, value)| [flag.to_owned(), value.clone()]);
        flags.chain(self.certificate.words()).chain(command).collect()
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let (number, unit) =
        text.split_at(text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len()));
    let scale = match unit {
        "" | "s" => 1.0,
        "ms" => 0.001,
        "m" => 60.0,
        "h" => 3600.0,
        _ => return Err("the units are ms, s, m and h".into()),
    };
    match number.parse::<f64>().map(|number| number * scale) {
        Ok(seconds) if (0.001..=86_400.0).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a time between 1ms and a day".into()),
    }
}

/// Gives `options` the value of `--timeout`, and the start of its `command_line` that flag.
pub fn apply_timeout(timeout: Option<Duration>, options: &mut Options) {
    if let Some(timeout) = timeout {
        options.timeout = timeout;
        options.command_line.splice(..0, ["--timeout".into(), timeout.as_secs_f64().to_string()]);
    }
}

pub fn allowed_tools(which: &str) -> Result<Tools> {
    which.parse().map_err(|why| anyhow!("--tools: {why}"))
}

pub fn transport() -> impl TypedValueParser<Value = Transport> {
    let named = |name: String| Transport::ALL.into_iter().find(|it| it.name() == name).ok_or("no such transport");
    PossibleValuesParser::new(Transport::ALL.map(Transport::name)).try_map(named)
}

pub fn program(command: Vec<String>) -> Program {
    Program { command, ..Program::default() }
}
