//! `certify host` is quiet on the clean reference host, and each requirement on hosts is tripped by a fault.

mod command;

use std::collections::BTreeSet;

use mcpassay_reference::host::Fault;
use mcpassay_reports::Verdict;
use mcpassay_spec::catalogue;

use crate::program::{Folder, MCPASSAY, Run, check_each};

const HOST: [&str; 3] = [MCPASSAY, "reference", "host"];
const ERAS: [&str; 2] = ["2025-11-25", "2026-07-28"];
const BOTH_ERAS: [&str; 4] = ["--revision", ERAS[0], "--revision", ERAS[1]];

/// A line of the table.
struct Row {
    fault: &'static str,
    requirements: &'static str,
    verdicts: &'static str,
    reason: String,
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| match &line.split_whitespace().collect::<Vec<_>>()[..] {
        [fault, requirements, verdicts, reason @ ..] => Row { fault, requirements, verdicts, reason: reason.join(" ") },
        _ => panic!("not a row: {line}"),
    };
    include_str!("table.txt").lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

/// Runs `mcpassay certify host` with more variables.
fn certify(options: &[&str], command: &[&str], variables: &[(&'static str, &str)]) -> Run {
    let folder = variables.iter().fold(Folder::new(), |folder, (name, value)| folder.with(name, value));
    folder.judge_words(&[&["certify", "host"], options, &["--"], command].concat())
}

#[test]
fn the_clean_host_passes_every_rule_in_every_revision() {
    let run = certify(&[], &HOST, &[]);
    let report = run.report();
    assert_eq!(Vec::from_iter(report.results.iter().filter(|it| it.verdict != Verdict::Pass)), [&report.results[0]; 0]);
    assert_eq!(report.results.len(), catalogue::of_hosts().map(|row| row.revisions().count()).sum::<usize>());
    assert_eq!(run.code, Some(0));
}

#[test]
fn each_fault_gets_its_verdict_in_both_eras() {
    check_each(&rows(), 2, |row| {
        let mut mistakes = Vec::new();
        let faults = row.fault.split('+').flat_map(|fault| ["--fault", fault]);
        let options = [&BOTH_ERAS[..], &["--only", row.requirements]].concat();
        let report = certify(&options, &HOST.into_iter().chain(faults).collect::<Vec<_>>(), &[]).report();
        assert!(report.results.len() >= ERAS.len());
        let (older, newer) = row.verdicts.split_once('/').unwrap_or((row.verdicts, row.verdicts));
        for outcome in &report.results {
            let verdict = if outcome.revision == ERAS[0] { older } else { newer };
            let reason = format!("{} {}", outcome.observed, outcome.advice);
            if outcome.verdict.name() != verdict || !reason.contains(&row.reason) {
                mistakes
                    .push(format!("{} {} {}: {}, {reason}", row.fault, outcome.id, outcome.revision, outcome.verdict));
            }
        }
        mistakes
    });
}

#[test]
fn the_table_trips_every_rule_and_has_every_fault() {
    let tripped = rows()
        .into_iter()
        .filter(|row| row.verdicts.contains("warn") || row.verdicts == "fail")
        .map(|row| row.requirements);
    assert_eq!(BTreeSet::from_iter(tripped), catalogue::of_hosts().map(|row| row.id).collect());
    let faults = rows().into_iter().flat_map(|row| row.fault.split('+'));
    assert_eq!(BTreeSet::from_iter(faults), Fault::ALL.iter().map(|(_, name, _)| *name).collect());
}
