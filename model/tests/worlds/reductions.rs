//! Reductions change no verdict, and lengthen no counterexample.

use mcpassay_model::internal::judge_alone;
use mcpassay_model::{Breach, Budget, Choice, Conclusion, Design, Set};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::design;

const SMALL: &str = "replay.window = 1\nreplay.validity = 0\n\
    bounds = { servers = 2, messages = 2, calls = 2, connections = 2, restarts = 1, ticks = 2, skew = 0, \
    certificate-lifetime = 1, revocation-grace = 1 }";
/// Each has a bearing on a reduction.
const CHANGES: [&str; 22] = [
    "replay.policy = 'nonces'",
    "replay = { policy = 'nonces', when-full = 'refuse' }",
    "replay = { policy = 'nonces', verify-first = false }",
    "replay.policy = 'timestamp'",
    "replay.kept-by = ['client']",
    "replay.kept-by = ['server']",
    "replay.floor = false",
    "replay.on-restart = 'forgets'",
    "replay.on-restart = 'remembers'",
    "replay.window = 2\nbounds.ticks = 0",
    "mac.keys = 'server'",
    "mac.covers = ['content', 'id']",
    "mac.required = false",
    "attacker.network = false",
    "bounds = { servers = 3, messages = 1, ticks = 0, skew = 0 }",
    "bounds = { skew = 1, messages = 1 }",
    "client.signed-fallback = false",
    "pins.persist = false",
    "pins.on-mismatch = 'warn'",
    "revocation.ends-cache = false",
    "revocation.ends-channel = false",
    "certificate.proves-key = false",
];

/// For each breach, the length of its shortest counterexample. Then the same for the two repeats asked together.
fn lengths(design: &Design, reductions: bool) -> Vec<Option<usize>> {
    let mut budget = Budget::default();
    budget.reductions = reductions;
    let length = |conclusion| match conclusion {
        Conclusion::Holds => None,
        Conclusion::Broken(counterexample) => Some(counterexample.steps.len()),
        other => panic!("{other:?}"),
    };
    let each: Vec<_> = Breach::ALL.iter().copied().map(Set::of).collect();
    let asked =
        [&each[..], &[Set::of(Breach::HostRepeated)], &[Set::of(Breach::ServerRepeated).with(Breach::HostRepeated)]];
    asked
        .iter()
        .flat_map(|questions| judge_alone(design, questions, &budget))
        .map(|judgement| length(judgement.conclusion))
        .collect()
}

fn changed(changes: &[&str]) -> Design {
    changes.iter().fold(design("attestmcp-hardened", SMALL), |design, change| design.changed(change).unwrap())
}

#[test]
fn after_any_one_change() {
    for change in CHANGES {
        assert_eq!(lengths(&changed(&[change]), true), lengths(&changed(&[change]), false), "{change}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn after_several(changes in proptest::sample::subsequence(&CHANGES, 2..5)) {
        prop_assert_eq!(lengths(&changed(&changes), true), lengths(&changed(&changes), false));
    }
}
