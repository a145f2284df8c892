//! What is not the server's fault is not held against it, and a failure is reported as it repeats.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use mcpassay_reports::Verdict::{Fail, Pass};
use serde_json::json;

use super::mock::{certify, empty, with_tools};
use super::support::*;

const RULES: &str = "{tools.*,ping.*,jsonrpc.method.*}";

fn alarms(run: &Run) -> Vec<String> {
    run.report().results.into_iter().filter(|it| it.verdict.is_finding()).map(|it| it.id).collect()
}

#[test]
fn a_hiccup_of_a_gateway_is_tried_again_and_said() {
    let usual = alarms(&certify(&with_tools(&["a"], |_| None), RULES, &[]));
    for status in ["502 Bad Gateway", "503 Service Unavailable", "504 Gateway Timeout"] {
        let count = AtomicUsize::new(0);
        let url = with_tools(&["a"], move |_| (count.fetch_add(1, SeqCst) % 17 == 5).then(|| empty(status)));
        let run = certify(&url, RULES, &[]);
        assert_eq!((alarms(&run), run.verdict("ping.answered")), (usual.clone(), Pass), "{}", run.stdout);
        assert!(run.stdout.contains(&format!("status {} were tried again", &status[..3])), "{}", run.stdout);
    }
}

#[test]
fn a_rate_limit_is_waited_for() {
    let opens = Mutex::new(None);
    let url = with_tools(&["a"], move |request| {
        request.tool()?;
        let opens = *opens.lock().unwrap().get_or_insert(Instant::now() + Duration::from_secs(1));
        (Instant::now() < opens).then(|| empty("429 Too Many Requests\r\nretry-after: 1"))
    });
    let run = certify(&url, "tools.works", &[]);
    assert_eq!((run.code, run.verdict("tools.works")), (Some(0), Pass), "{}", run.stdout);
    assert!(run.stdout.contains("for the server's rate limit"), "{}", run.stdout);
}

#[test]
fn a_failure_that_does_not_repeat_has_its_rate() {
    for (times, is_intermittent) in [(1, true), (usize::MAX, false)] {
        let count = AtomicUsize::new(0);
        let url = with_tools(&["a"], move |request| {
            let is_wrong = request.method() == "mcpassay/no-such-method" && count.fetch_add(1, SeqCst) < times;
            is_wrong.then(|| request.result(json!({})))
        });
        let outcome = certify(&url, "jsonrpc.method.not-found", &[]).outcome("jsonrpc.method.not-found");
        assert!(outcome.verdict.is_finding());
        assert_eq!(outcome.intermittent.is_some_and(|rate| rate.seen < rate.runs), is_intermittent);
    }
}

#[test]
fn each_command_shows_its_failure_again() {
    let faults = ["omits-jsonrpc@page=later", "stringifies-ids@outcome=error", "crashes-on-bad-json"];
    let only = ["--only", "{jsonrpc.*,survives.bad-json}", "--timeout", "3"];
    let mut certify = Certify::reference(&[&LEGACY[..], &only].concat(), &faults.map(|it| ["--fault", it]).concat());
    let failures: Vec<_> = certify.run().report().results.into_iter().filter(|it| it.verdict == Fail).collect();
    assert!(failures.len() >= faults.len());
    for failure in failures {
        let mut again = Command::new("sh");
        again.args(["-c", &failure.reproduce]).envs(certify.command.get_envs().filter_map(|(k, v)| Some((k, v?))));
        let said = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(said.contains(&format!("FAIL {}", failure.id)), "{}\n{said}", failure.reproduce);
    }
}

#[test]
fn a_gateway_error_that_malformed_input_always_gets_is_no_hiccup() {
    let url = with_tools(&["a"], |it| (it.verb == "POST" && it.message.is_null()).then(|| empty("502 Bad Gateway")));
    assert!(
        certify(&url, "http.malformed.status", &["--scenario", "bad-json"])
            .verdict("http.malformed.status")
            .is_finding()
    );
}
