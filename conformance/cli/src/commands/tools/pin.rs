//! `mcpassay tools pin`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use mcpassay_harness::tools::{self, InspectedServer, NewLock, Pinning};
use mcpassay_reports::Report;
use mcpassay_reports::text::printable;
use mcpassay_tools::lock::Lock;

use super::reading::{LOCK, read_lock};
use super::sources::Scan;
use crate::{files, output};

#[derive(Args)]
pub struct Pin {
    /// The lock file to write. With --server, a command or a URL, the other servers in it stay
    #[arg(long, value_name = "FILE", default_value = LOCK)]
    lock: PathBuf,
    /// Sign it with this key, from `attest key`
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Pin this definition though the screen flags it; may be repeated
    #[arg(long, value_name = "NAME")]
    approve: Vec<String>,
    /// Go ahead though the lock would lose its signature, or the pins of what seems to be another server
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    scan: Scan,
}

impl Pin {
    pub fn run(self) -> Result<ExitCode> {
        let Scan { sources, output } = &self.scan;
        output.check_beside(&[("--lock", &self.lock)])?;
        let key = self.key.as_deref().map(mcpassay_attest::files::read_key).transpose()?;
        let (file, partial) = (self.lock.display().to_string(), sources.is_partial());
        let pinning =
            Pinning { file: &file, approve: &self.approve, key: key.as_ref(), partial, replace: self.replace };
        let at_start = self.stored()?;
        at_start.iter().try_for_each(|lock| pinning.check(lock))?;
        let mut written = Ok(None);
        let report = sources.judge(|servers| {
            let report;
            (report, written) = self.update(&pinning, servers, at_start.as_ref());
            report
        })?;
        let code = output.finish(&report);
        let Some(news) = written? else {
            output::note(&printable(&format!("Did not write {}.", self.lock.display())));
            // A baseline may accept a finding, but the lock is still missing.
            return code.map(|code| if code == ExitCode::SUCCESS { ExitCode::FAILURE } else { code });
        };
        output::note(&printable(&news));
        code
    }

    /// Pins `servers` in the lock as it is now. If it was written, the second part tells what changed.
    fn update(
        &self,
        pinning: &Pinning,
        servers: &[InspectedServer],
        at_start: Option<&Lock>,
    ) -> (Report, Result<Option<String>>) {
        let (_held, earlier) = match files::hold(&self.lock).and_then(|held| Ok((held, self.stored()?))) {
            Ok(found) => found,
            Err(error) => return (tools::scan(servers), Err(error)),
        };
        let (report, made) = pinning.update(servers, at_start, earlier.as_ref());
        let write = |NewLock { text, changes }| {
            files::write(&self.lock, text.as_bytes())?;
            Ok([vec![format!("Wrote {}.", pinning.file)], changes].concat().join(" "))
        };
        (report, made.map_err(Into::into).and_then(|made| made.map(write).transpose()))
    }

    fn stored(&self) -> Result<Option<Lock>> {
        if !files::is_stored(&self.lock) || self.lock.metadata()?.len() == 0 {
            return Ok(None);
        }
        read_lock(&self.lock).context("not replaced; remove it to start afresh").map(Some)
    }
}
