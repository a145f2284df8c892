//! `certify client` is quiet on the clean reference client, and each checked requirement is tripped by a fault.

mod command;
mod confirming;
mod fuzzing;
mod narrowed;
mod unusual;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use mcpassay_reference::client::Fault;
use mcpassay_reports::{Outcome, Rate, Report, Verdict};
use mcpassay_spec::catalogue::{self, Level};
use mcpassay_spec::{Revision, Role};

use crate::program::{Folder, MCPASSAY, Run, check_each};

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
    fn certify(&self, scenario: &str, fault: &str) -> Run {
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

fn certify(options: &[&str], command: &[&str]) -> Run {
    Folder::new().judge_words(&[&["certify", "client"], options, &["--"], command].concat())
}

fn having(report: &Report, verdicts: &[Verdict]) -> BTreeSet<String> {
    report
        .results
        .iter()
        .filter(|outcome| verdicts.contains(&outcome.verdict))
        .map(|outcome| outcome.id.clone())
        .collect()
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
        let run = certify(&["--transport", transport], &[MCPASSAY, "reference", "client"]);
        let report = run.report();
        let passes = || report.results.iter().filter(|outcome| outcome.verdict == Verdict::Pass);
        let passed =
            |row: &Row| passes().any(|outcome| outcome.id == row.requirement && outcome.revision == row.revision);
        let rows = rows().into_iter().filter(|row| row.transport == transport && !APART.contains(&row.requirement));
        let unexercised: Vec<_> = rows.filter(|row| !passed(row)).map(|row| row.requirement).collect();
        let spoken = passes().map(|outcome| &outcome.revision).collect::<BTreeSet<_>>().len();
        let quiet = run.code == Some(0) && run.alarms().is_empty();
        (!quiet || !unexercised.is_empty() || spoken != revisions)
            .then(|| format!("{transport}: {spoken} revisions, no pass for {unexercised:?}\n{run:?}"))
    });
}

#[test]
fn each_fault_trips_its_requirement() {
    check_each(&rows(), 8, |row| {
        let revision: Revision = row.revision.parse().unwrap();
        let is_must = catalogue::find(row.requirement).unwrap().level(revision) == Level::Must;
        let expected = if is_must && !row.fault.starts_with("hangs-") { Verdict::Fail } else { Verdict::Warn };
        let run = row.certify(row.scenario, row.fault);
        let is_tripped = !run.json.is_empty() && run.verdict(row.requirement) == expected;
        (!is_tripped).then(|| format!("{}: {run:?}", row.fault))
    });
}
