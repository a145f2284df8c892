//! The flags that `certify server` and `certify client` share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use mcpassay_harness::run::Options;
use mcpassay_spec::Revision;
use mcpassay_spec::shapes::Shapes;

use crate::arguments::{apply_timeout, duration};
use crate::files;
use crate::output::Sharding;

/// What is checked, and how patiently.
#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub struct Scope {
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

impl Scope {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.revisions.clone_from(&self.revision);
        options.only.clone_from(&self.only);
        options.scenario.clone_from(&self.scenario);
        options.shard = self.sharding.shard;
        options.jobs = self.jobs.map(usize::from);
        apply_timeout(self.timeout, &mut options);
        if let Some(path) = &self.schema {
            let schema = serde_json::from_str(&files::read_text(path)?)
                .with_context(|| format!("{} is not JSON", path.display()))?;
            options.shapes = Shapes::draft(schema).map_err(|why| anyhow!("{}: {why}", path.display()))?;
            options.command_line.extend(["--schema".into(), path.display().to_string()]);
        }
        Ok(options)
    }
}
