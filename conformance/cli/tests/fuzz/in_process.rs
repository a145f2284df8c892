//! The same generator under proptest, on a server in this process.

use mcpassay_harness::fuzz::{InProcess, Options};
use mcpassay_reference::server::{Fault, Server};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};

/// The smallest input for which the reference server with `faults` raises an alarm, and the rule.
fn smallest_alarm(faults: &[&'static Fault]) -> Option<(Vec<u8>, String)> {
    let reference = Server::new(&[], faults).unwrap();
    let serve = move |stream| {
        let (reference, (input, output)) = (reference.clone(), tokio::io::split(stream));
        async move { drop(reference.serve_stdio(input, output).await) }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let server = runtime.block_on(InProcess::start(serve, Options::default())).unwrap();
    let config = ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(8),
        max_shrink_iters: 40,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), 0..80), |input| {
        match runtime.block_on(server.check(&input)).unwrap().first() {
            Some(alarm) => Err(TestCaseError::fail(alarm.id.clone())),
            None => Ok(()),
        }
    });
    match outcome.err()? {
        TestError::Fail(rule, input) => Some((input, rule.to_string())),
        TestError::Abort(why) => panic!("{why}"),
    }
}

#[test]
fn no_input_raises_an_alarm_on_the_clean_server() {
    assert_eq!(smallest_alarm(&[]), None);
}

#[test]
fn some_input_shows_a_fault() {
    let (_, rule) = smallest_alarm(&[Fault::named("bad-json-is-internal").unwrap()]).unwrap();
    assert_eq!(rule, "jsonrpc.parse-error.code");
}
