//! `certify client` is quiet on the clean reference client, and each checked requirement is tripped by a fault.

mod command;
mod confirming;
mod fuzzing;
mod narrowed;
mod unusual;

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Output};
use std::sync::Mutex;

use mcpassay_reference::client::Fault;
use mcpassay_reports::{Outcome, Rate, Report, Verdict};
use mcpassay_spec::catalogue::{self, Level};
use mcpassay_spec::{Revision, Role};

const MCPASSAY: &str = env!("CARGO_BIN_EXE_mcpassay");

/// The rules that the clean client cannot show, and that have tests of their own.
const APART: [&str; 2] = ["client.accepts.content", "client.icons.handling"];

/// A line of the table.
#[derive(Clone, Copy)]
struct Row {
    fault: &'static str,
    requirement: &'static str,
    transport: &'static str,
    revision: &'static str,
    scenario: &'static str,
}

impl Row {
    /// Certifies the reference client with `fault`, in the row's revision and on its transport. With no `scenario`, in a whole run.
    fn certify(&self, scenario: &str, fault: &str) -> (Output, Option<Report>) {
        let timeout = if self.scenario.ends_with("endless") { "30" } else { "4" };
        let mut options = vec!["--transport", self.transport, "--revision", self.revision, "--timeout", timeout];
        // Each failure that is reported is played again, which takes time.
        options.extend(["--only", self.requirement].into_iter().filter(|_| fault == self.fault));
        options.extend(["--scenario", scenario].into_iter().filter(|_| !scenario.is_empty()));
        // The client gives up before we do only where that is what is tested.
        let gives_up = scenario.starts_with("no-answer");
        certify(
            &options,
            &[MCPASSAY, "reference", "client", "--timeout", if gives_up { "2" } else { "60" }, "--fault", fault],
        )
    }
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [fault, requirement, transport, revision, scenario] => {
            Row { fault, requirement, transport, revision, scenario }
        }
        _ => panic!("not a row: {line}"),
    };
    include_str!("table.txt").lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

/// Runs `mcpassay certify client`, and reads its report if it wrote one.
fn certify(options: &[&str], command: &[&str]) -> (Output, Option<Report>) {
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("report.json");
    let mut run = Command::new(MCPASSAY);
    // Some faults abort, and may leave a core file.
    run.current_dir(&folder).args(["certify", "client", "--json"]).arg(&json).args(options).arg("--").args(command);
    (run.output().unwrap(), std::fs::read_to_string(json).ok().map(|text| Report::from_json(&text).unwrap()))
}

fn having(report: &Report, verdicts: &[Verdict]) -> BTreeSet<String> {
    report
        .results
        .iter()
        .filter(|outcome| verdicts.contains(&outcome.verdict))
        .map(|outcome| outcome.id.clone())
        .collect()
}

/// Does the work for every item, several at a time, and fails with all the complaints at once.
fn check_each<T: Sync>(items: &[T], width: usize, work: impl Fn(&T) -> Option<String> + Sync) {
    let (queue, complaints) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..width {
            scope.spawn(|| {
                let found: Vec<String> = std::iter::from_fn(next).filter_map(&work).collect();
                complaints.lock().unwrap().extend(found);
            });
        }
    });
    let complaints = complaints.into_inner().unwrap();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

#[test]
fn the_table_has_every_checked_requirement_and_every_fault() {
    let checked: BTreeSet<_> = catalogue::checked().filter(|row| row.role == Role::Client).map(|row| row.id).collect();
    assert_eq!(rows().iter().map(|row| row.requirement).collect::<BTreeSet<_>>(), checked);
    let faults: BTreeSet<_> = Fault::ALL.iter().map(|(_, name, _)| *name).collect();
    assert_eq!(rows().iter().map(|row| row.fault).collect::<BTreeSet<_>>(), faults);
}

#[test]
fn the_clean_client_passes_everywhere() {
    check_each(&[("stdio", 5), ("http", 4), ("sse", 4)], 3, |&(transport, revisions)| {
        let (output, report) = certify(&["--transport", transport], &[MCPASSAY, "reference", "client"]);
        let report = report.unwrap_or_else(|| panic!("{output:?}"));
        let passes = || report.results.iter().filter(|outcome| outcome.verdict == Verdict::Pass);
        let passed =
            |row: &Row| passes().any(|outcome| outcome.id == row.requirement && outcome.revision == row.revision);
        let rows = rows().into_iter().filter(|row| row.transport == transport && !APART.contains(&row.requirement));
        let unexercised: Vec<_> = rows.filter(|row| !passed(row)).map(|row| row.requirement).collect();
        let spoken = passes().map(|outcome| &outcome.revision).collect::<BTreeSet<_>>().len();
        let quiet = output.status.success() && having(&report, &[Verdict::Fail, Verdict::Warn]).is_empty();
        let shown = String::from_utf8_lossy(&output.stdout);
        (!quiet || !unexercised.is_empty() || spoken != revisions)
            .then(|| format!("{transport}: {spoken} revisions, no pass for {unexercised:?}\n{shown}"))
    });
}

#[test]
fn each_fault_trips_its_requirement() {
    check_each(&rows(), 8, |row| {
        let revision: Revision = row.revision.parse().unwrap();
        let is_must = catalogue::find(row.requirement).unwrap().level(revision) == Level::Must;
        let expected = if is_must && !row.fault.starts_with("hangs-") { Verdict::Fail } else { Verdict::Warn };
        let (output, report) = row.certify(row.scenario, row.fault);
        let found = report.and_then(|report| report.results.into_iter().find(|outcome| outcome.id == row.requirement));
        let found = found.map(|outcome| outcome.verdict);
        (found != Some(expected))
            .then(|| format!("{}: {found:?} {}", row.fault, String::from_utf8_lossy(&output.stderr)))
    });
}
