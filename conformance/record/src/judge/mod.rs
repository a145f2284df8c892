//! Judges both ends of every session in a recording, in one pass and in bounded memory.
//!
//! - `stream` and `http` sort the events of one run into sessions.
//! - A [`Session`](session::Session) knows what its peers have declared and listed, and holds a
//!   [`Window`](window::Window) of its latest events. When that is full it is judged, and only the opening and what is
//!   still open stay.
//! - `names` are what ties one message to another. Of a message about something outside the window, only the
//!   form is judged.
//! - `soundness` keeps the findings that watching alone can prove, and [`Results`](results::Results) weighs them.

mod entry;
mod http;
mod lists;
mod names;
mod results;
mod session;
mod soundness;
mod stream;
mod terms;
mod tokens;
mod window;

use std::collections::HashMap;
use std::path::Path;

use mcpassay_harness::Error;
use mcpassay_harness::run::Options;
use mcpassay_harness::secrets::Secrets;
use mcpassay_reports::Report;
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::{Role, Transport};

use crate::file::{self, Line, Record};
use entry::Entry;
use results::Results;

/// How many runs are followed at once. One that was killed never says that it is over.
const MAX_RUNS: usize = 1024;

/// The report on the recordings at `paths`.
pub fn judge(paths: &[&Path]) -> Result<Report, Error> {
    let (mut options, secrets) = (Options::default(), Secrets::default());
    options.tools = mcpassay_harness::run::Tools::All;
    let filter = options.filter(Role::Server)?;
    let mut results = Results::new(&options, &filter, &secrets);
    for path in paths {
        let mut runs = Runs::default();
        file::read(path, |number, line| runs.take(number, line, &mut results))?;
        let mut unended: Vec<Run> = runs.0.into_values().collect();
        unended.sort_by_key(|run| run.last_line);
        unended.into_iter().for_each(|run| run.finish(false, &mut results));
    }
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    Ok(results.report(&names))
}

#[derive(Default)]
struct Runs(HashMap<String, Run>);

/// What one `mcpassay record` wrote.
struct Run {
    next: u64,
    last_line: u64,
    stdio: stream::Stream,
    http: http::Sessions,
}

impl Runs {
    fn take(&mut self, number: u64, line: Line, results: &mut Results) {
        match line {
            Line::Unfinished => results.count("lines of the file that were never finished"),
            // The numbers of the next lines show which runs have lost something.
            Line::Zeros => results.note_gap("the file has zeros in place of lines"),
            Line::Header(header) => {
                let idlest = self.0.iter().min_by_key(|(_, run)| run.last_line).filter(|_| self.0.len() >= MAX_RUNS);
                if let Some(run) = idlest.map(|(id, _)| id.clone()).and_then(|id| self.0.remove(&id)) {
                    run.finish(false, results);
                }
                let stdio = stream::Stream::new(Transport::Stdio, &header.server, results);
                let run = Run { next: 0, last_line: number, stdio, http: http::Sessions::new(header.server) };
                self.0.insert(header.run, run).into_iter().for_each(|earlier| earlier.finish(false, results));
            }
            Line::Record(Record { run: id, n, redacted, event }) => {
                let Some(run) = self.0.get_mut(&id).filter(|run| n >= run.next) else {
                    return results.leave_out("lines that are out of order, or lack the header of their run");
                };
                if n > run.next {
                    run.gap("lines are missing from the file", results);
                }
                (run.next, run.last_line) = (n.saturating_add(1), number);
                match event {
                    Some(event) => run.take(Entry::new(event, number, redacted), results),
                    None => self.0.remove(&id).into_iter().for_each(|run| run.finish(true, results)),
                }
            }
        }
    }
}

impl Run {
    fn take(&mut self, mut entry: Entry, results: &mut Results) {
        match &entry.event.kind {
            EventKind::Gap { cause } => self.gap(cause, results),
            _ if entry.is_beyond_reading => self.gap("a message was beyond our JSON parser", results),
            EventKind::Line { .. } => self.stdio.take(entry, results),
            EventKind::Exit { status } if status != "exit status: 0" => results.note_exit(status),
            _ if entry.exchange().is_some() => {
                // The network may have broken it, so it counts as given up.
                if let EventKind::End { by, error: Some(_), .. } = &mut entry.event.kind {
                    *by = Role::Client;
                }
                self.http.take(entry, results);
            }
            _ => {}
        }
    }

    fn gap(&mut self, cause: &str, results: &mut Results) {
        results.note_gap(cause);
        self.stdio.gap(results);
        self.http.gap(results);
    }

    fn finish(self, has_ended: bool, results: &mut Results) {
        if !has_ended {
            results.count("runs of record that were killed, could not write their end, or are still going");
        }
        self.stdio.finish(results);
        self.http.finish(results);
    }
}
