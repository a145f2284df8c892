//! `fuzz client` is quiet on the clean reference client, and what it finds in a faulty one can be replayed.

use super::*;

/// Runs mcpassay in `folder`, on the reference client with these faults.
fn run(folder: &Folder, words: &str, faults: &[&str]) -> Run {
    let faults: String = faults.iter().flat_map(|fault| [" --fault ", fault]).collect();
    folder.judge(&format!("{words} -- mcpassay reference client{faults}"))
}

#[test]
fn the_clean_client_gives_no_finding() {
    check_each(&["stdio", "http", "sse"], 3, |transport| {
        let folder = Folder::new();
        let words = format!("fuzz client --transport {transport} --seed 1 --cases 40 --timeout 5");
        let run = run(&folder, &words, &[]);
        let is_exercised = run.report().cases == Some(40) && run.having(Verdict::Pass).len() > 30;
        (run.code != Some(0) || !run.alarms().is_empty() || !is_exercised).then(|| format!("{transport}: {run:?}"))
    });
}

#[test]
fn a_finding_is_blamed_on_its_own_rule_and_shown_again_by_its_file() {
    let faults = [
        ("crashes-on-bad-json", "client.survives.bad-json", Verdict::Fail),
        ("stops-at-empty-page", "client.page.empty", Verdict::Warn),
    ];
    check_each(&faults, 2, |&(fault, rule, verdict)| {
        let folder = Folder::new();
        let search = "fuzz client --transport stdio --revision 2025-11-25 --seed 1 --cases 2000 --timeout 5 --max-findings 1 --fail-on warn";
        let searched = run(&folder, search, &[fault]);
        assert_eq!(searched.alarms(), [rule]);
        let found = searched.outcome(rule);
        assert!(found.verdict <= verdict && found.observed.contains("confirmed"), "{found:?}");

        let replay = format!("replay mcpassay-findings/{rule}.2025-11-25.json");
        assert!(found.reproduce.starts_with(&format!("mcpassay {replay} ")), "{}", found.reproduce);
        assert_eq!(run(&folder, &replay, &[fault]).alarms(), [rule]);
        let mended = run(&folder, &replay, &[]);
        (mended.code != Some(0) || !mended.alarms().is_empty()).then(|| format!("{mended:?}"))
    });
}

#[test]
fn a_finding_that_would_exhaust_us_is_refused() {
    let folder = Folder::new();
    let step = r#"{"theme": "large", "on": "*", "do": {"large": 99999999999}}"#;
    let case = format!(r#"{{"transport": "stdio", "revision": "2025-11-25", "steps": [{step}]}}"#);
    folder.write("a.json", format!(r#"{{"format": 1, "fuzz": "client", "case": {case}}}"#));
    run(&folder, "replay a.json", &[]).could_not_run(&["a.json: step 1 has a size"]);
}
