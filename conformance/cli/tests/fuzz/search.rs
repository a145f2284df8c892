//! A search is quiet on a correct server, repeats itself, and keeps to its limits.

use super::{HTTP, LEGACY, SSE, STDIO, scratch};

#[test]
fn the_clean_server_gives_no_finding() {
    for (server, cases) in [(STDIO, 1200), (HTTP, 600), (SSE, 200)] {
        let folder = scratch();
        let run = folder.judge(&format!("fuzz server --seed 1 --cases {cases} {server}"));
        assert_eq!((run.code, run.alarms(), run.report().cases), (Some(0), vec![], Some(cases)), "{}", run.stdout);
        assert!(run.stderr.ends_with("0 findings\n"), "{}", run.stderr);
        assert!(!folder.file("mcpassay-findings").exists());
        folder.assert_nothing_is_left();
    }
}

#[test]
fn a_seed_decides_the_traffic() {
    let folder = scratch();
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let scope = "--revision 2025-11-25 --tools echo,add,count_roots";
        let flags = format!("--seed {seed} --cases 120 --jobs 1 {scope} --timeout 600m");
        // Only what the last process was sent is left. The survey's come before it.
        let run = folder.judge(&format!("fuzz server {flags} -- sh -c 'tee sent | mcpassay reference server'"));
        assert_eq!(run.code, Some(0), "{}{}", run.stdout, run.stderr);
        std::fs::read(folder.file("sent")).unwrap()
    });
    assert!(first.len() > 10_000 && first == again && first != other);
    assert!(String::from_utf8_lossy(&first).contains("/mcpassay-seed-1"), "the scratch folder was never named");
}

/// With a timeout for each silence, this would take days.
#[test]
fn silence_costs_no_timeout() {
    let faults = "--fault ignores-bad-json --fault ignores-bad-params";
    let run = scratch().judge(&format!("{LEGACY} --cases 200 --timeout 600m {STDIO} {faults}"));
    assert_eq!(run.alarms(), ["jsonrpc.parse-error.answered", "jsonrpc.params.answered"]);
}

#[test]
fn the_time_ends_a_run_that_gets_nowhere() {
    let folder = scratch();
    let run = folder.judge("fuzz server --time 200ms --timeout 600m -- sleep 36000");
    assert_eq!((run.code, run.report().cases), (Some(3), Some(0)), "{}", run.stderr);
    folder.assert_nothing_is_left();
}

#[test]
fn the_corpus_is_kept_and_a_damaged_one_is_left_alone() {
    let folder = scratch();
    let fuzz = |cases| folder.judge(&format!("{LEGACY} --cases {cases} --jobs 1 --corpus corpus.json {STDIO}"));
    let inputs = || serde_json::from_str::<serde_json::Value>(&folder.read("corpus.json")).unwrap()["corpus"].take();
    fuzz(100);
    let kept = inputs().as_array().unwrap().clone();
    fuzz(2);
    let still = inputs().as_array().unwrap().iter().filter(|input| kept.contains(input)).count();
    assert!(kept.len() > 10 && still + 2 >= kept.len(), "{still} of {}", kept.len());
    for (text, cause) in [("{\"format\": 1, \"corp", "damaged"), ("{\"format\": 9}", "format 9")] {
        std::fs::write(folder.file("corpus.json"), text).unwrap();
        fuzz(2).could_not_run(&["corpus.json", cause]);
        assert_eq!(folder.read("corpus.json"), text);
    }
}

#[test]
fn merged_shards_give_the_verdicts_of_a_whole_run() {
    let folder = scratch();
    let flags = format!("{LEGACY} --cases 120 --only 'jsonrpc.*-*.*' --only 'accepts.*'");
    let server = format!("{STDIO} --fault bad-json-is-internal");
    let verdicts = |run: crate::program::Run| {
        let report = run.report();
        let verdicts = report.results.into_iter().map(|outcome| (outcome.id, outcome.verdict));
        (report.cases, verdicts.collect::<std::collections::BTreeMap<_, _>>())
    };
    let whole = verdicts(folder.judge(&format!("{flags} {server}")));
    for shard in 1..=2 {
        let run = folder.judge(&format!("{flags} --shard {shard}/2 {server}"));
        std::fs::write(folder.file(&format!("{shard}.json")), run.json).unwrap();
    }
    assert_eq!(verdicts(folder.judge("report merge 1.json 2.json")), whole);
    folder.judge(&format!("{flags} --shard 1/5 {server}")).could_not_run(&["--jobs 5"]);
}

#[test]
fn a_remote_address_is_refused() {
    scratch().judge("fuzz server --url http://server.invalid/mcp").could_not_run(&["--allow-remote"]);
}
