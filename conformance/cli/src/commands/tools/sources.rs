//! Where `mcpassay tools` gets definitions from.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use mcpassay_harness::config;
use mcpassay_harness::run::Options;
use mcpassay_harness::tools::{InspectedServer, UNNAMED};
use mcpassay_reports::Report;
use mcpassay_reports::text::{listed, printable};
use mcpassay_spec::Revision;
use mcpassay_tools::Listing;

use super::reading::read;
use crate::arguments::{ServerTarget, allowed_tools, duration};
use crate::output::{Output, note};
use crate::running::watched;

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Sources {
    #[command(flatten)]
    target: ServerTarget,
    /// A saved tools/list result, in place of a server; may be repeated, once for each server
    #[arg(long, value_name = "FILE", help_heading = "Target", conflicts_with_all = ["url", "config", "command", "header"])]
    file: Vec<PathBuf>,
    /// The tools that may be called: all, names such as echo,test_*, or none, which also reads no prompt or resource
    /// [default: those marked readOnlyHint]
    #[arg(long, value_name = "WHICH", help_heading = "Safety")]
    tools: Option<String>,
    /// Allow a URL that is not loopback
    #[arg(long, help_heading = "Safety")]
    allow_remote: bool,
    /// List under this revision; may be repeated [default: all that the server speaks]
    #[arg(long, value_name = "DATE", help_heading = "Scope")]
    revision: Vec<Revision>,
    /// How long to wait for a response, such as 30, 2.5s or 500ms [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Scope")]
    timeout: Option<Duration>,
}

impl Sources {
    /// Whether it is one server, of which a lock may have more, and not a whole configuration or a set of files.
    pub fn is_partial(&self) -> bool {
        let is_configuration = self.target.config.is_some() && self.target.header.is_empty();
        self.file.is_empty() && (self.target.server.is_some() || !is_configuration)
    }

    /// Reads the servers, and gives the report that `judge` makes of them.
    pub fn judge(&self, judge: impl FnOnce(&[InspectedServer]) -> Report) -> Result<Report> {
        if !self.file.is_empty() {
            return Ok(judge(&self.saved()?));
        }
        let options = self.options()?;
        let mut report = match &self.target.config {
            Some(path) if self.target.header.is_empty() => {
                self.target.certificate.install()?;
                let ((entries, off), file) =
                    (config::read_all(path, self.target.server.as_deref())?, path.display().to_string());
                if !off.is_empty() {
                    note(&printable(&format!("Switched off, and so not started: {}", listed(&off, 20))));
                }
                watched("listing", async |_, stop| {
                    Ok(judge(&InspectedServer::all_configured(entries, &file, &options, stop).await))
                })?
            }
            _ => {
                let (target, name) = (self.target.resolve()?, self.target.server.as_deref().unwrap_or(UNNAMED));
                watched("listing", async |_, stop| {
                    let server = tokio::select! {
                        server = InspectedServer::live(name, &target, &options) => server?,
                        () = stop => InspectedServer::interrupted(name),
                    };
                    Ok(judge(&[server]))
                })?
            }
        };
        report.filters.extend(self.revision.iter().map(|revision| format!("--revision {revision}")));
        report.filters.extend(self.target.server.iter().map(|name| format!("--server {name}")));
        report.filters.extend(options.tools.filter());
        Ok(report)
    }

    /// A file's server is called by the file's stem, or by its whole path if another has that stem.
    fn saved(&self) -> Result<Vec<InspectedServer>> {
        let each = self.file.iter().map(|path| {
            let is_unique = self.file.iter().filter(|other| other.file_stem() == path.file_stem()).count() == 1;
            let name = path.file_stem().filter(|_| is_unique).unwrap_or(path.as_os_str()).to_string_lossy();
            Ok(InspectedServer::saved(&name, &path.display().to_string(), read(path, Listing::parse)?))
        });
        each.collect()
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.revisions.clone_from(&self.revision);
        (options.allow_remote, options.timeout) = (self.allow_remote, self.timeout.unwrap_or(options.timeout));
        if let Some(tools) = &self.tools {
            options.tools = allowed_tools(tools)?;
        }
        Ok(options)
    }
}
