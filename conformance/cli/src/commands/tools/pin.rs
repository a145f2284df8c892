//! `mcpassay tools pin`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use mcpassay_attest::SecretKey;
use mcpassay_harness::tools::{self, Against, Server, UNNAMED};
use mcpassay_reports::Report;
use mcpassay_reports::text::{listed, printable};
use mcpassay_tools::lock::{Lock, Signed};

use super::{LOCK, Scan, read_lock};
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
    #[command(flatten)]
    scan: Scan,
}

impl Pin {
    pub fn run(self) -> Result<ExitCode> {
        let Scan { sources, output } = &self.scan;
        output.check_beside(&[("--lock", &self.lock)])?;
        let key = self.key.as_deref().map(mcpassay_attest::files::read_key).transpose()?;
        // A whole set of servers takes the place of those that are pinned now, but not of any pinned while it is read.
        let mut outgoing = BTreeSet::from_iter(self.earlier()?.iter().flat_map(|lock| lock.servers().keys().cloned()));
        // A lock's only server stands for any, so one that was pinned by its command would linger in place of the new.
        let is_alone = outgoing.len() == 1;
        outgoing.retain(|name| !sources.is_partial() && (is_alone || name != UNNAMED));
        let mut written = Ok(None);
        let report = sources.judge(|servers| {
            let report;
            (report, written) = self.update(servers, &outgoing, key.as_ref());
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
        servers: &[Server],
        outgoing: &BTreeSet<String>,
        key: Option<&SecretKey>,
    ) -> (Report, Result<Option<String>>) {
        let (_held, earlier) = match files::hold(&self.lock).and_then(|held| Ok((held, self.earlier()?))) {
            Ok(found) => found,
            Err(error) => return (tools::scan(servers), Err(error)),
        };
        // The approvals in a lock that someone else signed are not the user's.
        let publisher = earlier.as_ref().and_then(|lock| match lock.signed() {
            Signed::By(signer) if key.is_none_or(|key| key.public_key() != signer) => Some(signer),
            _ => None,
        });
        let mut kept = earlier.as_ref().map(|lock| lock.servers().clone()).unwrap_or_default();
        kept.retain(|name, _| !outgoing.contains(name));
        kept.values_mut().filter(|_| publisher.is_some()).for_each(|pinned| pinned.withdraw_approvals());
        let (file, partial) = (self.lock.display().to_string(), self.scan.sources.is_partial());
        let against = earlier.as_ref().map(|lock| Against { lock, file: &file, publisher, partial });
        let (report, made) = tools::pin(servers, &self.approve, against.as_ref(), kept, key);
        let written = made.map(|lock| {
            let text = lock.to_text();
            Lock::parse(&text).with_context(|| format!("did not write {file}, as mcpassay could not read it back"))?;
            files::write(&self.lock, text.as_bytes())?;
            Ok(format!("Wrote {file}.{}", against.map(|it| losses(&it, &lock, servers)).unwrap_or_default()))
        });
        (report, written.transpose())
    }

    fn earlier(&self) -> Result<Option<Lock>> {
        if !files::is_stored(&self.lock) || self.lock.metadata()?.len() == 0 {
            return Ok(None);
        }
        let lock = read_lock(&self.lock).context("not replaced; remove it to start afresh")?;
        if lock.signed() == Signed::Broken {
            bail!("{} was changed after it was signed: remove it to start afresh", self.lock.display());
        }
        Ok(Some(lock))
    }
}

/// What `earlier` held and `lock` no longer does.
fn losses(earlier: &Against, lock: &Lock, pinned: &[Server]) -> String {
    let names = earlier.lock.servers().keys().cloned();
    let (stayed, removed): (Vec<_>, Vec<_>) = names.partition(|name| lock.servers().contains_key(name));
    let (replaced, kept): (Vec<_>, Vec<_>) =
        stayed.into_iter().partition(|it| pinned.iter().any(|new| new.name() == it));
    let lists = [("Pinned anew", replaced), ("Kept", kept), ("Removed, as they were not among those given", removed)];
    let lists = lists.iter().filter(|(_, names)| !names.is_empty());
    let mut text: String = lists.map(|(what, names)| format!(" {what}: {}.", listed(names, 20))).collect();
    text.extend(earlier.publisher.map(|key| format!(" The signature of {key} is gone, and the approvals under it.")));
    text
}
