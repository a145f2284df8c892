//! A hostile server gets a verdict, and is gone afterwards.

use mcpassay_reports::Verdict::{self, Fail, Pass, Warn};

use super::support::*;

/// A flood must have the time to reach a limit, on a busy machine too.
fn timeout(fault: &str) -> &'static str {
    if ["floods-notifications", "never-ends-line"].contains(&fault) { "60" } else { "2" }
}

fn over_stdio(fault: &str, id: &str, verdict: Verdict) {
    in_scenario("lists", fault, id, verdict);
}

fn in_scenario(scenario: &str, fault: &str, id: &str, verdict: Verdict) {
    let mut certify = Certify::reference(
        &[&LEGACY[..], &["--timeout", timeout(fault), "--scenario", scenario]].concat(),
        &["--fault", fault],
    );
    let run = certify.run();
    assert_eq!(run.verdict(id), verdict, "{}", run.stdout);
    certify.folder.assert_nothing_is_left();
}

fn over_http(fault: &str, id: &str, verdict: Verdict) {
    let flags =
        [&LEGACY[..], &["--timeout", timeout(fault), "--scenario", "lists", "--url", "http://127.0.0.1:{port}/mcp"]]
            .concat();
    let mut certify = Certify::reference(&flags, &["--transport", "http", "--port", "{port}", "--fault", fault]);
    let run = certify.run();
    assert_eq!(run.verdict(id), verdict, "{}", run.stdout);
    certify.folder.assert_nothing_is_left();
}

fn over_both(fault: &str, id: &str, verdict: Verdict) {
    over_stdio(fault, id, verdict);
    over_http(fault, id, verdict);
}

#[test]
fn a_flood() {
    over_both("floods-notifications", "survives.bounded-output", Warn);
}

#[test]
fn a_flood_on_standard_error() {
    over_stdio("floods-stderr", "tools.list.result", Pass);
}

#[test]
fn a_line_that_never_ends() {
    over_both("never-ends-line", "survives.bounded-output", Warn);
}

#[test]
fn a_stall() {
    over_both("stalls", "jsonrpc.request.answered", Fail);
}

#[test]
fn a_crash() {
    over_both("crashes", "survives.ordinary-use", Fail);
}

#[test]
fn pages_without_end() {
    over_both("pages-for-ever", "pagination.ends", Warn);
}

#[test]
fn a_server_that_ignores_sigterm() {
    in_scenario("close-input", "refuses-to-exit", "stdio.shutdown.exits", Warn);
    over_http("refuses-to-exit", "tools.list.result", Pass);
    in_scenario("close-input", "leaves-child", "stdio.shutdown.exits", Pass);
}

#[test]
fn a_very_large_image_is_legal() {
    let flags = [&LEGACY[..], &["--timeout", "60", "--scenario", "plain-client/show_media"]].concat();
    let run = Certify::reference(&flags, &["--fault", "sends-huge-image"]).run();
    assert_eq!([run.verdict("content.media.base64"), run.verdict("survives.bounded-output")], [Pass, Pass]);
    assert!(run.json.len() < 1 << 20);
}

#[test]
fn a_call_is_cancelled_while_the_server_waits_for_our_answer() {
    let flags = [&LEGACY[..], &["--scenario", "full-client/ask_model"]].concat();
    for (faults, verdict) in [(&[][..], Pass), (&["--fault", "crashes-on-cancellation"], Fail)] {
        assert_eq!(Certify::reference(&flags, faults).run().verdict("survives.cancellation"), verdict);
    }
}
