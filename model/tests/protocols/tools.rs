//! Traces, `diff`, `ablate` and the export.

use mcpassay_model::Budget;
use mcpassay_model::protocol::{Protocol, ablate, diff, report};
use mcpassay_reports::{Report, Verdict, terminal};

use super::{checked, read};

fn built_in(name: &str) -> Protocol {
    Protocol::built_in(name).unwrap()
}

fn compared(old: &Protocol, new: &Protocol) -> Report {
    diff(old, new, &[old.properties(), new.properties()].concat(), &Budget::default()).report()
}

#[test]
fn attacks_in_words() {
    let checks =
        ["needham-schroeder", "oauth-code", "counter-token", "wide-mouthed-frog"].map(|name| checked(&built_in(name)));
    let mut report = report(&checks);
    report.results.retain(|outcome| outcome.verdict == Verdict::Fail);
    report.results.iter_mut().for_each(|outcome| outcome.search = None);
    insta::assert_snapshot!(terminal::render(&report, terminal::Options::default()));
}

#[test]
fn a_diff_fails_for_a_regression_and_doubts_a_fix_that_only_looks_away() {
    let (before, after) = (built_in("iso-9798-2"), built_in("iso-9798-2-named"));
    assert_eq!(
        [compared(&before, &after), compared(&after, &before), compared(&before, &before)].map(|it| it.exit_code()),
        [0, 1, 0]
    );
    for change in [
        "bounds Peer.prove 1; set names-verifier = true",
        "drop property prover-is-there",
        "secret prover-is-there: sk(a) when Accepted(a, _, _) where honest(a)",
    ] {
        let report = compared(&before, &read(&format!("design d extends iso-9798-2; {change}")));
        assert_eq!((report.results[0].verdict, report.exit_code()), (Verdict::Inconclusive, 3), "{change}");
    }
}

#[test]
fn ablation_names_the_check_or_field_that_each_property_needs() {
    let lines = ["sep-2322-single-use", "denning-sacco-named"].map(built_in).map(|protocol| {
        let report = ablate(&protocol, &protocol.properties(), None, &Budget::default()).report();
        report.results.iter().map(|outcome| format!("{}: {}\n", outcome.id, outcome.observed)).collect::<String>()
    });
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn the_export_has_a_query_for_each_property_or_says_why_not() {
    let export = built_in("denning-sacco").to_proverif().unwrap();
    assert_eq!(export.queries, ["key", "meant-for-responder"]);
    insta::assert_snapshot!(export.model);
    let refusal = built_in("sep-2322-single-use").to_proverif().unwrap_err().to_string();
    assert!(
        refusal.contains("Server.finish depends on a row being absent")
            && refusal.contains("Server.ask reads the clock")
    );
}
