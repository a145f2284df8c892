//! What counts as a regression.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mcpassay_model::{Breach, Budget, Diff, Property, Set, diff};
use mcpassay_reports::Verdict;

use super::design;

fn changing(base: &str, changes: &str, properties: &[Property]) -> Diff {
    diff(&design(base, ""), &design(base, changes), properties.iter().copied().collect(), &Budget::default())
}

#[test]
fn the_attacks_that_a_change_closes_are_named_with_what_that_assumes() {
    let changes = "replay = { kept-by = ['client', 'server'], when-full = 'refuse' }";
    let compared = changing("attestmcp", changes, &[Property::ReplayResistance, Property::Isolation]);
    assert_eq!(compared.changes[0].closed, Set::of(Breach::HostRepeated).with(Breach::ServerRepeated));
    let report = compared.report();
    let words = "No longer found: `repeated-at-host`, `repeated-at-server`. That assumes no `impostor`.";
    assert!(report.results[0].observed.ends_with(words), "{}", report.results[0].observed);
    let verdicts: Vec<_> = report.results.iter().map(|outcome| outcome.verdict).collect();
    assert_eq!((verdicts, report.exit_code()), (vec![Verdict::Warn, Verdict::Inconclusive], 0));
}

#[test]
fn a_new_attack_on_a_property_that_already_failed_is_one() {
    let report = changing("attestmcp", "mac.key-per-direction = false", &[Property::OriginAuthenticity]).report();
    let outcome = &report.results[0];
    assert_eq!((outcome.verdict, report.exit_code()), (Verdict::Fail, 1));
    assert!(outcome.observed.ends_with("Newly possible: `reflected`."), "{}", outcome.observed);
    assert!(outcome.trace.last().unwrap().text.contains("notifications/cancelled"));
}

#[test]
fn having_credentials_that_can_be_stripped_is_no_worse_than_having_none() {
    let (plain, paper) = (design("mcp", ""), design("attestmcp", ""));
    assert_eq!(diff(&plain, &paper, Set::all(), &Budget::default()).report().exit_code(), 0);
    let back = diff(&paper, &plain, Set::of(Property::DowngradePinning), &Budget::default());
    assert_eq!(back.changes[0].closed, Set::EMPTY);
}

#[test]
fn a_proof_that_is_lost_leaves_the_run_incomplete() {
    let asked = [Property::MessageIntegrity, Property::Isolation];
    let report = changing("attestmcp-hardened", "replay.floor = false", &asked).report();
    assert_eq!((report.count(Verdict::Pass), report.exit_code(), report.cut_short), (1, 3, None));
}

#[test]
fn so_does_an_interrupt_while_the_attacks_are_compared() {
    let mut budget = Budget::default();
    let interrupt = Arc::clone(&budget.interrupt);
    // Only the comparison finds a breach that holds in the new design, and so searches for what it assumes.
    budget.progress =
        Some(Arc::new(move |about, _| _ = interrupt.fetch_or(!about.ends_with("tools"), Ordering::Relaxed)));
    let paper = design("attestmcp", "");
    let report = diff(&paper, &paper, Set::of(Property::ToolIntegrity), &budget).report();
    assert!(report.results[0].observed.starts_with("fail → fail"));
    assert_eq!((report.results[0].verdict, report.exit_code()), (Verdict::Inconclusive, 3));
    assert_eq!(report.cut_short.as_deref(), Some("the search was interrupted"));
}

#[test]
fn a_diff_says_when_the_change_only_outgrows_the_bounds() {
    let old = design("attestmcp", "");
    for (change, word) in [("replay.window = 4", "flooded"), ("replay.validity = 8", "grows old")] {
        let report = diff(&old, &old.changed(change).unwrap(), Set::EMPTY, &Budget::default()).report();
        assert!(report.subjects[0].facts["caution"].contains(word), "{change}");
    }
}
