//! The command line: programs that are no clients, placeholders, and a run by hand.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use mcpassay_reports::{Report, Verdict};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{MCPASSAY, certify, having};

const ONE_RUN: [&str; 4] = ["--revision", "2025-11-25", "--scenario", "clean"];

#[test]
fn what_cannot_be_certified_exits_2_and_says_why() {
    for (options, command, cause) in [
        (&[][..], &["true"][..], "sent our http server no message: it ended (exit status: 0)"),
        (&["--transport", "stdio"], &["sh", "-c", "echo no luck >&2"], "no luck"),
        (&["--timeout", "100ms"], &["sh", "-c", "sleep 60"], "still running"),
        (&[], &["mcpassay-no-such-program"], "command not found"),
        (&[], &["true", "{server}"], "add --transport stdio"),
        (&["--transport", "stdio"], &["true", "{url}"], "use {server}"),
        (&["--only", "tools.*"], &["true"], "matches no checked requirement"),
        (&["--scenario", "unheard-of"], &[MCPASSAY, "reference", "client"], "no scenario of that name"),
    ] {
        let run = certify(options, command);
        run.could_not_run(&[cause]);
        assert_eq!(run.json, "");
    }
}

#[test]
fn a_client_gets_the_port_and_the_official_variables() {
    let script = r#"test "$MCP_CONFORMANCE_SCENARIO" = tools_call &&
        exec "$0" reference client --revision "$MCP_CONFORMANCE_PROTOCOL_VERSION" http://127.0.0.1:{port}/mcp"#;
    let run = certify(&ONE_RUN, &["sh", "-c", script, MCPASSAY]);
    assert_eq!(run.code, Some(0), "{run:?}");
    assert!(having(&run.report(), &[Verdict::Pass]).contains("client.session.echoed"));
}

#[test]
fn only_the_revisions_that_a_client_speaks_are_judged() {
    for faults in [&[][..], &["--fault", "takes-any-version"]] {
        let command = [&[MCPASSAY, "reference", "client", "--revision", "2025-06-18"], faults].concat();
        let report = certify(&["--scenario", "clean"], &command).report();
        assert!(report.results.iter().all(|outcome| outcome.revision == "2025-06-18"));
        assert!(report.count(Verdict::Pass) > 10);
    }
}

#[test]
fn a_failing_status_is_a_clean_refusal() {
    let options = ["--revision", "2025-11-25", "--scenario", "bad-json.opening"];
    let report = certify(&options, &[MCPASSAY, "reference", "client"]).report();
    assert!(having(&report, &[Verdict::Pass]).contains("client.survives.bad-json"));
}

#[test]
fn a_run_by_hand_reports_when_it_is_interrupted() {
    for transport in ["http", "stdio"] {
        let json = tempfile::NamedTempFile::new().unwrap();
        let mut run = Command::new(MCPASSAY);
        run.args(["certify", "client", "--by-hand", "--transport", transport, "--timeout", "500ms", "--json"]);
        let mut run = run.arg(json.path()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut told = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = told.next().unwrap().rsplit(' ').next().unwrap().to_owned();
        for next in ["Scenario 1 of", "Scenario 2 of"] {
            let host = ["reference", "client", "--fault", "never-confirms", "--revision", "2025-06-18", &address];
            assert!(Command::new(MCPASSAY).args(host).status().unwrap().success());
            assert!(told.any(|line| line.starts_with(next)));
        }
        kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(1));
        let report = Report::from_json(&std::fs::read_to_string(json.path()).unwrap()).unwrap();
        assert_eq!(Vec::from_iter(having(&report, &[Verdict::Fail])), ["client.initialize.confirmed"]);
        assert!(having(&report, &[Verdict::Pass]).contains("client.response.sent"));
        assert_eq!(report.cut_short.unwrap(), "the run was interrupted");
    }
}
