//! `--baseline`, `--update-baseline` and `--fail-on`.

use crate::support::Desk;

const RUN: &str = "certify server --revision 2025-11-25 --only survives.bad-json --baseline known.json";
const CLEAN: &str = "-- mcpassay reference server";
const BROKEN: &str = "-- mcpassay reference server --fault crashes-on-bad-json";

#[test]
fn a_known_failure_is_accepted_until_it_is_mended() {
    let desk = Desk::new();
    desk.says(&format!("{RUN} {BROKEN}"), 2, "there is no baseline known.json");
    desk.says(&format!("{RUN} --update-baseline {BROKEN}"), 0, "Wrote the baseline known.json. Entries: 1");
    desk.says(&format!("{RUN} {BROKEN}"), 0, "accepted by the baseline");
    desk.says(&format!("{RUN} {CLEAN}"), 1, "STALE survives.bad-json (2025-11-25, connection)");
    desk.run(&format!("{RUN} --update-baseline {CLEAN}"), 0);
    desk.run(&format!("{RUN} {CLEAN}"), 0);
    desk.run(&format!("{RUN} {BROKEN}"), 1);
}

#[test]
fn an_entry_is_for_one_design_and_outlives_a_run_that_leaves_it_out() {
    let desk = Desk::new();
    desk.run("model check attestmcp --baseline known.json --update-baseline", 0);
    let noted =
        desk.read("known.json").replace("\"model check\"", "\"model check\",\n      \"reason\": \"as published\"");
    desk.write("known.json", &noted);
    desk.run("model check mcp --property replay-resistance --baseline known.json", 1);
    desk.run("model check attestmcp --property replay-resistance --baseline known.json --update-baseline", 0);
    let changed = "--property revocation --set client.mode=strict --baseline known.json --update-baseline";
    desk.says(&format!("model check attestmcp {changed}"), 0, "PASS revocation");
    assert_eq!(desk.read("known.json"), noted);
}

#[test]
fn only_the_merged_shards_find_a_stale_entry() {
    let desk = Desk::new();
    desk.run("model check mcp --baseline known.json --update-baseline", 0);
    desk.write("known.json", &desk.read("known.json").replacen('[', r#"[{"id": "replay-*"},"#, 1));
    for number in [1, 2] {
        desk.run(&format!("model check mcp --baseline known.json --shard {number}/2 --json {number}"), 0);
    }
    desk.says("report merge 1 2", 1, "STALE replay-*");
}

#[test]
fn warnings_fail_only_when_asked_to() {
    let (desk, run) = (Desk::new(), "model diff mcp mcp --property replay-resistance");
    desk.run(run, 0);
    desk.says(&format!("{run} --fail-on warn"), 1, "Warnings fail this run");
    desk.run(&format!("{run} --fail-on warn --baseline known.json --update-baseline"), 0);
    desk.run(&format!("{run} --fail-on warn --baseline known.json"), 0);
}

#[test]
fn a_damaged_baseline_is_an_error_and_is_left_alone() {
    let desk = Desk::new();
    for text in ["", "{", r#"{"format": 1}"#, r#"{"format": 1, "accepted": [{"id": "a", "revison": "b"}]}"#] {
        desk.write("known.json", text);
        desk.says("model check mcp --baseline known.json --update-baseline", 2, "not an mcpassay baseline");
        assert_eq!(desk.read("known.json"), text);
    }
}

#[test]
fn a_rule_whose_scenario_never_ran_in_time_keeps_its_entry() {
    let desk = Desk::new();
    let report = r#"{"format": 1, "results": [{"id": "a", "subject": "s", "verdict": "pass"},
        {"id": "b", "subject": "s", "verdict": "not-applicable", "withheld": true}]}"#;
    desk.write("late.json", report);
    desk.write("gone.json", &report.replace("true", "false"));
    desk.write("known.json", r#"{"format": 1, "accepted": [{"id": "b"}]}"#);
    desk.run("report render late.json --baseline known.json --update-baseline", 0);
    desk.says("report render gone.json --baseline known.json", 1, "STALE b");
}
