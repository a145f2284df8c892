//! `--baseline`, `--update-baseline` and `--fail-on`.

use crate::program::Folder;

const RUN: &str = "certify server --revision 2025-11-25 --only survives.bad-json --baseline known.json";
const CLEAN: &str = "-- mcpassay reference server";
const BROKEN: &str = "-- mcpassay reference server --fault crashes-on-bad-json";

#[test]
fn a_known_failure_is_accepted_until_it_is_mended() {
    let folder = Folder::new();
    folder.says(&format!("{RUN} {BROKEN}"), 2, "there is no baseline known.json");
    folder.says(&format!("{RUN} --update-baseline {BROKEN}"), 0, "Wrote the baseline known.json. Entries: 1");
    folder.says(&format!("{RUN} {BROKEN}"), 0, "accepted by the baseline");
    folder.says(&format!("{RUN} {CLEAN}"), 1, "STALE survives.bad-json (2025-11-25, connection)");
    folder.exits(&format!("{RUN} --update-baseline {CLEAN}"), 0);
    folder.exits(&format!("{RUN} {CLEAN}"), 0);
    folder.exits(&format!("{RUN} {BROKEN}"), 1);
}

#[test]
fn an_entry_is_for_one_design_and_outlives_a_run_that_leaves_it_out() {
    let folder = Folder::new();
    folder.exits("model check attestmcp --baseline known.json --update-baseline", 0);
    let noted =
        folder.read("known.json").replace("\"model check\"", "\"model check\",\n      \"reason\": \"as published\"");
    folder.write("known.json", &noted);
    folder.exits("model check mcp --property replay-resistance --baseline known.json", 1);
    folder.exits("model check attestmcp --property replay-resistance --baseline known.json --update-baseline", 0);
    let changed = "--property revocation --set client.mode=strict --baseline known.json --update-baseline";
    folder.says(&format!("model check attestmcp {changed}"), 0, "PASS revocation");
    assert_eq!(folder.read("known.json"), noted);
}

#[test]
fn only_the_merged_shards_find_a_stale_entry() {
    let folder = Folder::new();
    folder.exits("model check mcp --baseline known.json --update-baseline", 0);
    folder.write("known.json", folder.read("known.json").replacen('[', r#"[{"id": "replay-*"},"#, 1));
    for number in [1, 2] {
        folder.exits(&format!("model check mcp --baseline known.json --shard {number}/2 --json {number}"), 0);
    }
    folder.says("report merge 1 2", 1, "STALE replay-*");
}

#[test]
fn warnings_fail_only_when_asked_to() {
    let (folder, run) = (Folder::new(), "model diff mcp mcp --property replay-resistance");
    folder.exits(run, 0);
    folder.says(&format!("{run} --fail-on warn"), 1, "Warnings fail this run");
    folder.exits(&format!("{run} --fail-on warn --baseline known.json --update-baseline"), 0);
    folder.exits(&format!("{run} --fail-on warn --baseline known.json"), 0);
}

#[test]
fn a_damaged_baseline_is_an_error_and_is_left_alone() {
    let folder = Folder::new();
    for text in ["", "{", r#"{"format": 1}"#, r#"{"format": 1, "accepted": [{"id": "a", "revison": "b"}]}"#] {
        folder.write("known.json", text);
        folder.says("model check mcp --baseline known.json --update-baseline", 2, "not an mcpassay baseline");
        assert_eq!(folder.read("known.json"), text);
    }
}

#[test]
fn a_rule_whose_scenario_never_ran_in_time_keeps_its_entry() {
    let folder = Folder::new();
    let report = r#"{"format": 1, "results": [{"id": "a", "subject": "s", "verdict": "pass"},
        {"id": "b", "subject": "s", "verdict": "not-applicable", "withheld": true}]}"#;
    folder.write("late.json", report);
    folder.write("gone.json", report.replace("true", "false"));
    folder.write("known.json", r#"{"format": 1, "accepted": [{"id": "b"}]}"#);
    folder.exits("report render late.json --baseline known.json --update-baseline", 0);
    folder.says("report render gone.json --baseline known.json", 1, "STALE b");
}
