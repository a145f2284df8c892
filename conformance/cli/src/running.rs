//! Runs a command's work under a progress bar, until it ends or the user stops it.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use mcpassay_harness::run::Progress;
use mcpassay_reports::Report;
use tokio::signal::unix::{SignalKind, signal};

/// Completes when the user asks us to stop.
pub type Stop<'a> = std::pin::Pin<&'a mut dyn Future<Output = ()>>;

/// Runs `run` under a progress bar, unless there is no `first_step` to show in it.
pub fn watched(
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
pub async fn until_signal<T>(run: impl AsyncFnOnce(Stop) -> Result<T, mcpassay_harness::Error>) -> Result<T> {
    Ok(run(std::pin::pin!(signalled()?)).await?)
}

/// Completes on SIGINT, SIGTERM, SIGHUP or SIGQUIT, none of which ends the process from now on. It needs a runtime.
pub fn signalled() -> std::io::Result<impl Future<Output = ()>> {
    let [interrupt, terminate, hangup, quit] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()].map(signal);
    let [mut interrupt, mut terminate, mut hangup, mut quit] = [interrupt?, terminate?, hangup?, quit?];
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    })
}

/// The command that runs this very executable with `words`.
pub fn ourselves(words: &[&str]) -> Result<Vec<String>> {
    let executable = std::env::current_exe().context("cannot find our own executable")?.display().to_string();
    Ok([executable].into_iter().chain(words.iter().map(|&word| word.into())).collect())
}

/// The command that a client or a host starts as its stdio server.
pub fn relay() -> Result<Vec<String>> {
    ourselves(&["certify", "relay"])
}
