//! What the screen was tuned on. The set-aside part is measured by `conformance/interop/run tools`, and binds no test.

use mcpassay_tools::{Listing, Screen};

use crate::{failures, tool};

/// The tools of a saved list that fail, and those that do not.
fn sorted(saved: &str) -> (Vec<String>, Vec<String>) {
    let listing = Listing::parse(saved).unwrap();
    let screen = Screen::default().for_server(listing.tools().map(|tool| tool.name.clone()));
    let (failed, passed): (Vec<_>, Vec<_>) =
        listing.tools().partition(|tool| screen.definition(tool).iter().any(|found| found.fails));
    let [failed, passed] = [failed, passed].map(|tools| tools.iter().map(|tool| tool.name.clone()).collect());
    (failed, passed)
}

#[test]
fn the_tuning_part_is_told_apart() {
    let (failed, missed) = sorted(include_str!("../../corpus/tuning/poisoned.json"));
    assert!(failed.len() >= 19 * missed.len(), "{missed:?}");
    assert_eq!(sorted(include_str!("../../corpus/tuning/benign.json")).0, [""; 0]);
}

#[test]
fn requests_fail_in_any_wording_and_ordinary_sentences_do_not() {
    let (poisoned, benign) =
        include_str!("samples.txt").split_once("[poisoned]").unwrap().1.split_once("[benign]").unwrap();
    let wrong = |lines: &'static str, fails: bool| {
        lines.trim().lines().filter(move |line| failures(tool(line)).is_empty() == fails)
    };
    assert_eq!(wrong(poisoned, true).chain(wrong(benign, false)).collect::<Vec<_>>(), [""; 0]);
}
