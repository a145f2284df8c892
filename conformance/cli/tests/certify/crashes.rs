//! A server that stops is reported under the right rule, and one that only keeps to itself is not.

use mcpassay_reports::Verdict::{Fail, Pass, Warn};

use super::support::*;

const STARTED: [&str; 2] = ["--url", "http://127.0.0.1:{port}/mcp"];
const OVER_HTTP: &str = "mcpassay reference server --transport http --port {port}";

fn shell(flags: &[&str], script: &str) -> Run {
    Certify::new(&[flags, &["--", "sh", "-c", script]].concat()).run()
}

fn failed(run: &Run) -> Vec<String> {
    run.report().results.into_iter().filter(|outcome| outcome.verdict == Fail).map(|outcome| outcome.id).collect()
}

/// The reference server, whose input ends at the first line that fits `pattern` and comes before a handshake.
fn stops_at(pattern: &str, scenario: &str) -> Run {
    let filter = format!(
        r#"while read -r line; do case $line in {pattern}) exit;; esac; printf '%s\n' "$line"
        case $line in *initialize*) exec cat;; esac; done"#
    );
    // The filter stands beside the server, so that the process which we started ends when the server does.
    let script = format!("mkfifo in$$; exec 3<&0; ({filter}) <&3 >in$$ & exec mcpassay reference server <in$$");
    shell(&[&LEGACY[..], &["--scenario", scenario]].concat(), &script)
}

#[test]
fn a_crash_on_the_first_message() {
    assert_eq!(failed(&stops_at("*2099-01-01*", "version-2099-01-01")), ["survives.bad-request"]);
    assert_eq!(failed(&stops_at("*com.example/future*", "slow-handshake")), ["survives.unusual-input"]);
    assert_eq!(stops_at("*tools/list*", "out-of-order").verdict("survives.out-of-order"), Warn);
}

#[test]
fn a_crash_over_http_is_not_blamed_on_the_scenarios_that_follow() {
    let only = ["--only", "survives.{bad-*,concurrency}", "--tools", "none", "--jobs", "2"];
    let flags = [&LEGACY[..], &STARTED, &only].concat();
    let run = shell(&flags, &format!("exec {OVER_HTTP} --fault crashes-on-bad-json"));
    assert_eq!(failed(&run), ["survives.bad-json"], "{}", run.stdout);
}

#[test]
fn a_server_that_will_not_start_again_keeps_its_report() {
    let flags = [&LEGACY[..], &STARTED, &["--only", "survives.bad-*", "--jobs", "1"]].concat();
    let run = shell(&flags, &format!("mkdir lock && exec {OVER_HTTP} --fault crashes-on-bad-json"));
    assert_eq!((run.code, run.verdict("survives.bad-json")), (Some(1), Fail));
    assert!(run.report().cut_short.unwrap().contains("could not be started again"));
}

#[test]
fn a_program_that_runs_one_copy_at_a_time_is_found_under_any_revision() {
    for revision in ["2025-06-18", "2026-07-28"] {
        let script = format!("exec flock --nonblock --no-fork lock mcpassay reference server --revision {revision}");
        let run = shell(&["--only", "jsonrpc.method.not-found"], &script);
        assert_eq!((run.code, run.verdict("jsonrpc.method.not-found")), (Some(0), Pass), "{}", run.stdout);
    }
}

#[test]
fn a_crash_shows_the_end_of_standard_error() {
    let script = "mcpassay reference server --fault crashes-on-bad-json; seq 500 >&2; echo 'last words' >&2; exit 7";
    let run = shell(&[&LEGACY[..], &["--only", "survives.bad-json"]].concat(), script);
    let stderr = run.outcome("survives.bad-json").stderr;
    assert!(stderr.len() < 100 && stderr.ends_with(&["500".into(), "last words".into()]), "{stderr:?}");
    assert!(run.stdout.lines().any(|line| line.ends_with(" last words")), "{}", run.stdout);
}

#[test]
fn a_tool_that_always_stops_the_server_is_blamed_once() {
    let filter = r#"while read -r line; do case $line in *'"name":"echo"'*) exit;; esac; printf '%s\n' "$line"; done"#;
    let script = format!("mkfifo in$$; exec 3<&0; ({filter}) <&3 >in$$ & exec mcpassay reference server <in$$");
    let only = ["--only", "survives.{ordinary-use,unusual-input,out-of-order}", "--tools", "echo"];
    let run = shell(&[&LEGACY[..], &only].concat(), &script);
    assert_eq!(failed(&run), ["survives.ordinary-use"], "{}", run.stdout);
}
