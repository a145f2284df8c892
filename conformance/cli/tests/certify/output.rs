//! What a user reads.

use std::process::Command;

use mcpassay_reports::{Report, Verdict};

use super::support::*;

#[test]
fn a_clean_server() {
    let run = Certify::reference(&["--revision", "2026-07-28", "--only", "tools.*", "--verbose"], &[]).run();
    assert_eq!(run.code, Some(0));
    // How often a tool is called depends on how busy the machine is.
    insta::assert_snapshot!(Vec::from_iter(run.stdout.lines().filter(|line| !line.contains(" calls, "))).join("\n"));
}

#[test]
fn a_failure_and_the_command_that_repeats_it() {
    let mut certify = Certify::reference(
        &[&LEGACY[..], &["--only", "survives.bad-json"]].concat(),
        &["--fault", "crashes-on-bad-json"],
    );
    let run = certify.run();
    assert_eq!(run.code, Some(1));
    // The crash may be seen before the next ping is sent, or after.
    let ended = "    ← (the process ended: exit status: 2)\n";
    let ping = "    → {\"id\":103,\"jsonrpc\":\"2.0\",\"method\":\"ping\"}\n";
    insta::assert_snapshot!(run.stdout.replace(&[ended, ping].concat(), &[ping, ended].concat()));

    let mut again = Command::new("sh");
    again
        .args(["-c", &run.report().results[0].reproduce])
        .envs(certify.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let again = again.output().unwrap();
    assert_eq!(again.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&again.stdout).contains("FAIL survives.bad-json"));
}

#[test]
fn a_revision_that_is_not_spoken_passes_nothing() {
    let run = Certify::reference(&["--revision", "2026-07-28"], &LEGACY).run();
    assert_eq!(run.code, Some(3));
    assert_eq!(run.report().count(Verdict::NotApplicable), run.report().results.len());
}

#[test]
fn the_demo_goes_as_expected() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(MCPASSAY).args(["demo", "--out"]).arg(folder.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{}", String::from_utf8_lossy(&output.stdout));
    let kept = |name| Report::from_json(&std::fs::read_to_string(folder.path().join(name)).unwrap()).unwrap();
    assert!(kept("model.json").count(Verdict::Fail) > 0);
    assert!(kept("reference-server.json").count(Verdict::Pass) > 500);
}
