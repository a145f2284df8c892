//! How far a search has come: one line that changes on a terminal, and a new one now and then in a log.

use std::cell::Cell;
use std::time::Duration;

use indicatif::ProgressBar;
use mcpassay_harness::search::Progress;
use mcpassay_reports::text::grouped;

use crate::output;

const ON_TERMINAL: Duration = Duration::from_millis(100);
const IN_LOG: Duration = Duration::from_secs(5);

pub(super) struct Line {
    bar: ProgressBar,
    shown: Cell<Progress>,
}

fn words(progress: Progress) -> String {
    let Progress { cases, messages, findings, elapsed, .. } = progress;
    let rate = |count: u64| grouped((count as f64 / elapsed.as_secs_f64().max(0.001)) as u64);
    format!(
        "{:.1} s: {} cases ({}/s), {} messages ({}/s), {findings} finding{}",
        elapsed.as_secs_f64(),
        grouped(cases),
        rate(cases),
        grouped(messages),
        rate(messages),
        if findings == 1 { "" } else { "s" }
    )
}

impl Line {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner().with_message("finding out what the peer speaks");
        if !bar.is_hidden() {
            bar.enable_steady_tick(ON_TERMINAL);
        }
        Self { bar, shown: Cell::default() }
    }

    pub fn show(&self, progress: Progress) {
        let (shown, in_log) = (self.shown.get(), self.bar.is_hidden());
        let is_due = progress.elapsed >= shown.elapsed + if in_log { IN_LOG } else { ON_TERMINAL };
        if is_due || progress.findings != shown.findings {
            self.shown.set(progress);
            if in_log { output::note(&words(progress)) } else { self.bar.set_message(words(progress)) }
        }
    }

    pub fn finish(self, totals: Option<Progress>) {
        self.bar.finish_and_clear();
        totals.into_iter().for_each(|totals| output::note(&words(totals)));
    }
}
