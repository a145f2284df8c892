//! `fuzz client` is quiet on the clean reference client, and what it finds in a faulty one can be replayed.

use std::path::Path;

use super::*;

/// Runs mcpassay in `folder`, on the reference client with these faults.
fn run(folder: &Path, words: &str, faults: &[&str]) -> (Output, Option<Report>) {
    let (mut run, json) = (Command::new(MCPASSAY), folder.join("report.json"));
    let _ = std::fs::remove_file(&json);
    run.current_dir(folder).args(words.split(' ')).args([
        "--json",
        "report.json",
        "--",
        MCPASSAY,
        "reference",
        "client",
    ]);
    run.args(faults.iter().flat_map(|fault| ["--fault", fault]));
    (run.output().unwrap(), std::fs::read_to_string(json).ok().map(|text| Report::from_json(&text).unwrap()))
}

fn alarms(report: &Option<Report>) -> Vec<String> {
    having(report.as_ref().expect("a report"), &[Verdict::Fail, Verdict::Warn]).into_iter().collect()
}

#[test]
fn the_clean_client_gives_no_finding() {
    check_each(&["stdio", "http", "sse"], 3, |transport| {
        let folder = tempfile::tempdir().unwrap();
        let words = format!("fuzz client --transport {transport} --seed 1 --cases 40 --timeout 5");
        let (output, report) = run(folder.path(), &words, &[]);
        let exercised = report.as_ref().map(|report| (report.cases, having(report, &[Verdict::Pass]).len() > 30));
        let quiet = output.status.success() && alarms(&report).is_empty() && exercised == Some((Some(40), true));
        (!quiet).then(|| format!("{transport}: {output:?}"))
    });
}

#[test]
fn a_finding_is_blamed_on_its_own_rule_and_shown_again_by_its_file() {
    let faults = [
        ("crashes-on-bad-json", "client.survives.bad-json", Verdict::Fail),
        ("stops-at-empty-page", "client.page.empty", Verdict::Warn),
    ];
    check_each(&faults, 2, |&(fault, rule, verdict)| {
        let folder = tempfile::tempdir().unwrap();
        let search = "fuzz client --transport stdio --revision 2025-11-25 --seed 1 --cases 2000 --timeout 5 --max-findings 1 --fail-on warn";
        let (_, report) = run(folder.path(), search, &[fault]);
        assert_eq!(alarms(&report), [rule]);
        let found = report.unwrap().results.into_iter().find(|outcome| outcome.id == rule).unwrap();
        assert!(found.verdict <= verdict && found.observed.contains("confirmed"), "{found:?}");

        let replay = format!("replay mcpassay-findings/{rule}.2025-11-25.json");
        assert!(found.reproduce.starts_with(&format!("mcpassay {replay} ")), "{}", found.reproduce);
        assert_eq!(alarms(&run(folder.path(), &replay, &[fault]).1), [rule]);
        let (output, mended) = run(folder.path(), &replay, &[]);
        (!output.status.success() || !alarms(&mended).is_empty()).then(|| format!("{output:?}"))
    });
}

#[test]
fn a_finding_that_would_exhaust_us_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let step = r#"{"theme": "large", "on": "*", "do": {"large": 99999999999}}"#;
    let case = format!(r#"{{"transport": "stdio", "revision": "2025-11-25", "steps": [{step}]}}"#);
    std::fs::write(folder.path().join("a.json"), format!(r#"{{"format": 1, "fuzz": "client", "case": {case}}}"#))
        .unwrap();
    let (output, _) = run(folder.path(), "replay a.json", &[]);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && said.contains("a.json: step 1 has a size"), "{said}");
}
