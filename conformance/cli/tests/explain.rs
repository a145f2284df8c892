//! `mcpassay explain`, run as a user runs it.

use mcpassay_spec::catalogue;

use crate::program::Folder;

/// Standard output, or standard error if the command could not run.
fn explain(arguments: &[&str]) -> Result<String, String> {
    let folder = Folder::new();
    let run = folder.finish(folder.command([&["explain"], arguments].concat()).spawn().unwrap());
    match run.code {
        Some(0) => Ok(run.stdout),
        Some(2) => Err(run.stderr),
        other => panic!("exit code {other:?}"),
    }
}

fn listed(patterns: &[&str]) -> Vec<String> {
    let text = explain(&[&["--list"], patterns].concat()).unwrap();
    text.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_checked_row_shows_its_levels_mend_and_sources() {
    let text = explain(&["resources.missing.code"]).unwrap();
    for part in [
        "SHOULD (2024-11-05 to 2025-11-25)",
        "MUST (2026-07-28)",
        "fail where it is a plain MUST",
        catalogue::find("resources.missing.code").unwrap().mend,
        "/2024-11-05/server/resources#error-handling",
        "/2026-07-28/server/resources#error-handling",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn an_excused_row_shows_its_reason() {
    let text = explain(&["tasks.id"]).unwrap();
    assert!(text.contains("Excused  Not checked yet") && !text.contains("Mend"), "{text}");
}

#[test]
fn globs_and_families_select_each_row_once() {
    assert_eq!(listed(&["ping.*"]), ["ping.answered", "ping.empty"]);
    assert_eq!(listed(&["Ping.Empty", "ping"]), ["ping.empty", "ping.answered"]);
    assert_eq!(listed(&["tasks.id"]), ["tasks.id"]);
}

#[test]
fn every_kind_of_report_has_its_ids_explained_and_none_is_shared() {
    for (typed, id) in [
        ("AT-503", "AT-503"),
        ("at-50?", "AT-503"),
        ("replay-resistance", "replay-resistance"),
        ("repeated-at-host", "repeated-at-host"),
        ("poisoning", "poisoning.secrecy"),
    ] {
        assert!(explain(&[typed]).unwrap().contains(&format!("{id} (mcpassay ")), "{typed}");
    }
    let all = listed(&[]);
    assert!(catalogue::all().all(|row| all.iter().any(|id| id == row.id)));
    assert_eq!(all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len());
}

#[test]
fn a_mistyped_id_gets_suggestions() {
    for typed in ["jsonrpc.respnose.same_id", "same-id"] {
        let error = explain(&[typed]).unwrap_err();
        assert!(error.contains("Did you mean:\n  jsonrpc.response.same-id"), "{error}");
    }
    assert!(explain(&["zzz"]).unwrap_err().contains("--list"));
    assert!(explain(&["ping.["]).unwrap_err().contains("not an id or a glob"));
}

#[test]
fn the_coverage_page_is_fresh() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/coverage.md")).unwrap();
    let is_fresh = page.lines().eq(explain(&["--coverage"]).unwrap().lines());
    assert!(is_fresh, "run `cargo run -p mcpassay -- explain --coverage > docs/coverage.md`");
}
