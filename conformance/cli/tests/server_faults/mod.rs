//! Every checked requirement on servers passes on the clean reference server, and is tripped by one of its faults.

mod run;
mod table;

use std::collections::BTreeSet;

use mcpassay_reference::server::Fault;
use mcpassay_reports::{Gap, Report, Verdict};
use mcpassay_spec::catalogue::{self, Level, Status};
use mcpassay_spec::{Feature, Revision, Role, Transport};
use run::{Setting, certify};

use crate::program::check_each;

/// A narrowed run mostly waits, so more of them fit than there are cores.
const AT_ONCE: usize = 8;
/// In seconds. Many faults are silences, and each costs this much.
const TIMEOUT: &str = "2";

fn verdict(report: &Report, requirement: &str) -> Option<Verdict> {
    report.results.iter().find(|outcome| outcome.id == requirement).map(|outcome| outcome.verdict)
}

fn alarms(report: &Report) -> Vec<&str> {
    let alarms = report.results.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Fail | Verdict::Warn));
    alarms.map(|outcome| outcome.id.as_str()).collect()
}

#[test]
fn the_table_covers_the_catalogue() {
    let rows = table::rows();
    for row in &rows {
        let requirement = catalogue::find(row.requirement).expect(row.requirement);
        assert_eq!(requirement.status, Status::Checked, "{}", row.requirement);
        assert!(requirement.exists_in(row.setting.revision), "{}", row.requirement);
        assert!(requirement.transports.contains(&row.setting.transport), "{}", row.requirement);
        Fault::named(row.fault).unwrap();
    }
    let checked = catalogue::all().filter(|row| row.role == Role::Server && row.status == Status::Checked);
    let missing: Vec<_> =
        checked.map(|row| row.id).filter(|id| rows.iter().all(|row| row.requirement != *id)).collect();
    assert!(missing.is_empty(), "give these a fault, and a line in table.txt: {missing:#?}");
}

#[test]
fn the_clean_server_passes_everywhere() {
    let rows = table::rows();
    let mut settings: BTreeSet<_> = rows.iter().map(|row| row.setting).collect();
    for revision in Revision::ALL {
        let old_sse = revision.has(Feature::Handshake).then_some(Transport::Sse);
        let transports = [Transport::Stdio, Transport::Http].into_iter().chain(old_sse);
        settings.extend(transports.map(|transport| Setting { revision, transport, alone: false }));
    }
    check_each(&Vec::from_iter(settings), 4, |&setting| {
        let report = match certify(setting, &[], None) {
            Ok(report) => report,
            Err(error) => return vec![format!("{setting}: {error}")],
        };
        let mut complaints: Vec<_> =
            alarms(&report).iter().map(|id| format!("{setting}: false alarm on {id}")).collect();
        if report.exit_code() != 0 {
            complaints.push(format!("{setting}: exit code {}", report.exit_code()));
        }
        for row in rows.iter().filter(|row| row.setting == setting) {
            let found = verdict(&report, row.requirement);
            if found != Some(Verdict::Pass) {
                complaints.push(format!("{setting}: {} is {found:?}", row.requirement));
            }
        }
        complaints
    });
}

/// These faults get in the way of other scenarios, or can be masked by them.
#[test]
fn in_a_full_run_a_fault_is_blamed_on_its_own_rule_alone() {
    let faults =
        ["refuses-unknown-meta", "refuses-unicode", "no-tools-list", "crashes-on-bad-headers", "shuffles-tools"];
    let rows: Vec<_> = table::rows().into_iter().filter(|row| faults.contains(&row.fault)).collect();
    assert_eq!(rows.len(), faults.len());
    check_each(&rows, 2, |row| match certify(row.setting, &[], Some(row.fault)).as_ref().map(alarms) {
        Ok(found) if found == [row.requirement] => Vec::new(),
        found => vec![format!("{} on {}: {found:?}", row.fault, row.setting)],
    });
}

#[test]
fn each_fault_trips_its_requirement() {
    check_each(&table::rows(), AT_ONCE, |row| {
        let level = catalogue::find(row.requirement).expect(row.requirement).level(row.setting.revision);
        let expected = if level == Level::Must { Verdict::Fail } else { Verdict::Warn };
        if row.requirement.ends_with(".works") {
            let code = certify(row.setting, &["--only", row.requirement], Some(row.fault));
            let found = code.map(|report| (report.results[0].gap, report.exit_code()));
            let is_wrong = found != Ok((Some(Gap::NeverWorked), 3));
            return Vec::from_iter(is_wrong.then(|| format!("{} with {}: {found:?}", row.requirement, row.fault)));
        }
        let run = |narrower: &[&str]| {
            let options = [&["--only", row.requirement, "--timeout", TIMEOUT], narrower].concat();
            certify(row.setting, &options, Some(row.fault)).map(|report| verdict(&report, row.requirement))
        };
        // Every run begins with the lists, so a fault with no shortcut may show there.
        let early = run(&["--scenario", table::shortcut(row.fault).unwrap_or("lists")]);
        match if early == Ok(Some(expected)) { early } else { run(&[]) } {
            Ok(Some(found)) if found == expected => Vec::new(),
            found => vec![format!("{} with {} on {}: {found:?}", row.requirement, row.fault, row.setting)],
        }
    });
}

#[test]
fn the_peers_and_the_judge_know_the_same_revisions() {
    let peers = mcpassay_reference::revision::Revision::ALL.map(|revision| revision.as_str());
    assert_eq!(peers[..], mcpassay_spec::Revision::ALL.map(|revision| revision.name()));
}
