//! `mcpassay reference host`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use mcpassay_harness::config;
use mcpassay_reference::host::{Fault, Host, Server};
use mcpassay_reports::text::printable;
use tokio::task::LocalSet;

use crate::output;

#[derive(Args)]
pub struct HostArgs {
    /// An MCP configuration file of stdio servers
    #[arg(value_name = "CONFIG", required_unless_present = "list_faults")]
    config: Option<PathBuf>,
    /// The user's words [default: standard input]
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The base of a chat-completions API on loopback [default: $OPENAI_BASE_URL]
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
    /// The model's name there
    #[arg(long, value_name = "NAME", default_value = "mcpassay")]
    model: String,
    /// Where questions are posted, on loopback. With none, the answer is no [default: $MCPASSAY_USER_URL]
    #[arg(long, value_name = "URL")]
    user_url: Option<String>,
    #[command(flatten)]
    certificate: crate::tls::ClientCertificate,
    /// Switch on a fault; may be repeated
    #[arg(long = "fault", value_name = "NAME")]
    faults: Vec<String>,
    /// List the faults and exit
    #[arg(long)]
    list_faults: bool,
}

impl HostArgs {
    pub fn run(self) -> Result<ExitCode> {
        let Some(config) = self.config.filter(|_| !self.list_faults) else { return Ok(super::list_faults(Fault::ALL)) };
        let named =
            |name: &String| Fault::named(name).with_context(|| format!("there is no fault {name}: see --list-faults"));
        let faults = self.faults.iter().map(named).collect::<Result<_>>()?;
        self.certificate.install()?;
        let model_url = self.model_url.or_else(|| std::env::var("OPENAI_BASE_URL").ok());
        let model_url = model_url.context("name the model's endpoint, with --model-url or OPENAI_BASE_URL")?;
        let user_url = self.user_url.or_else(|| std::env::var("MCPASSAY_USER_URL").ok());
        let (host, servers) = (Host::new(&model_url, &self.model, user_url.as_deref(), faults)?, servers(&config)?);
        let prompt = self.prompt.map_or_else(|| std::io::read_to_string(std::io::stdin()), Ok);
        let prompt = prompt.context("cannot read the prompt from standard input")?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let said = LocalSet::new().block_on(&runtime, host.run(&servers, prompt.trim()))?;
        said.lines().for_each(|line| output::print(&format!("{}\n", printable(line))));
        Ok(ExitCode::SUCCESS)
    }
}

fn servers(path: &Path) -> Result<Vec<Server>> {
    let server = |listed: config::Listed| {
        let entry = listed.entry?;
        ensure!(entry.url.is_none(), "the server {} has a URL, and this host speaks only stdio", entry.name);
        Ok(Server { name: entry.name, command: entry.command, env: entry.env, cwd: entry.cwd })
    };
    config::read_all(path, None)?.0.into_iter().map(server).collect()
}
