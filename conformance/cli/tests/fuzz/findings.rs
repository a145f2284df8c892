//! What becomes of a finding: it is confirmed, shrunk, saved and replayed, or else known.

use mcpassay_reports::Verdict;
use serde_json::{Value, json};

use super::{HTTP, LEGACY, STDIO, scratch};
use crate::certify::support::Running;

const CRASH: &str = "mcpassay-findings/survives.bad-json.2025-11-25.json";

#[test]
fn a_crash_becomes_one_step_that_replays_and_the_search_goes_on() {
    for server in [STDIO, HTTP] {
        let (folder, faulty) = (scratch(), format!("{server} --fault crashes-on-bad-json"));
        let run = folder.judge(&format!("{LEGACY} --cases 80 {faulty}"));
        assert_eq!((run.code, run.report().cases), (Some(1), Some(80)), "{}{}", run.stdout, run.stderr);
        assert_eq!(run.alarms(), ["survives.bad-json"], "{}", run.stdout);
        assert!(run.stdout.contains("[1 step; confirmed: 3 of 3 replays]"), "{}", run.stdout);

        let again = run.report().results.into_iter().find(|outcome| outcome.verdict == Verdict::Fail).unwrap();
        let replayed = folder.judge(again.reproduce.strip_prefix("mcpassay ").unwrap());
        assert_eq!((replayed.code, replayed.alarms()), (Some(1), run.alarms()), "{}", replayed.stderr);
        let mended = folder.judge(&format!("replay mcpassay-findings {server}"));
        assert_eq!((mended.code, mended.verdict("survives.bad-json")), (Some(0), Verdict::Pass));
        let offline = folder.judge(&format!("replay {}", CRASH.replace('/', "/transcripts/")));
        assert_eq!((offline.code, offline.alarms()), (Some(1), run.alarms()), "{}", offline.stderr);
        folder.assert_nothing_is_left();
    }
}

#[test]
fn a_server_that_we_did_not_start_is_lost_with_its_finding_kept() {
    let (folder, server) = (scratch(), Running::start(&["--fault", "crashes-on-bad-json"]));
    let run = folder.judge(&format!("{LEGACY} --cases 2000 --url {}", server.url));
    assert_eq!((run.code, run.alarms()), (Some(1), vec!["survives.bad-json".into()]), "{}", run.stdout);
    assert!(run.report().cut_short.unwrap().contains("restarted") && folder.file(CRASH).exists());
}

#[test]
fn a_known_finding_neither_fails_nor_ends_the_search() {
    let folder = scratch();
    let known = json!({"format": 1, "accepted": [{"id": "survives.bad-json"}]});
    std::fs::write(folder.file("known.json"), known.to_string()).unwrap();
    let flags = "--cases 80 --max-findings 1 --baseline known.json";
    let run = folder.judge(&format!("{LEGACY} {flags} {STDIO} --fault crashes-on-bad-json"));
    assert_eq!((run.code, run.report().cases), (Some(0), Some(80)), "{}", run.stdout);
    assert_eq!(run.verdict("survives.bad-json"), Verdict::Fail);
    assert!(!folder.file("mcpassay-findings").exists());
}

#[test]
fn a_saved_transcript_holds_no_secret() {
    let folder = scratch();
    // The result that holds the environment is sent twice, so it is the evidence.
    let twice = "mcpassay reference server --fault shows-secrets | while IFS= read -r it; do printf \"%s\\n\" \"$it\"; case $it in *SERVICE_TOKEN*) printf \"%s\\n\" \"$it\";; esac; done";
    let flags = "--cases 200 --jobs 1 --max-findings 1 --only jsonrpc.response.once --tools show_environment";
    let run = folder.judge(&format!("{LEGACY} {flags} -- sh -c '{twice}'"));
    let transcript = folder.read("mcpassay-findings/transcripts/jsonrpc.response.once.2025-11-25.json");
    assert!(transcript.contains("SERVICE_TOKEN=[redacted]"));
    assert!(![transcript, run.stdout, run.json].concat().contains("hunter2"));
}

#[test]
fn a_file_is_refused_with_its_cause() {
    let folder = scratch();
    let call = json!({"method": "tools/call", "id": "fresh", "params": {"name": "write_mark"}, "edits": []});
    let case = |steps: Value| json!({"revision": "2025-11-25", "start": "shared", "capabilities": {}, "times": 1, "steps": steps});
    let file = |case: Value| json!({"format": 1, "fuzz": "server", "case": case});
    for (file, server, cause) in [
        (file(case(json!([{"ask": call}]))), STDIO, "--tools"),
        (file(case(json!([{"pause": 86_400_000}]))), STDIO, "a minute"),
        (file(case(json!(["dance"]))), STDIO, "dance"),
        (file(case(json!([]))), "", "name the server"),
        (json!({"format": 2, "fuzz": "server"}), STDIO, "format 2"),
        (json!({"format": 1, "fuzz": "transcript", "case": {}}), "", "damaged"),
    ] {
        std::fs::write(folder.file("file.json"), file.to_string()).unwrap();
        folder.judge(&format!("replay file.json {server}")).could_not_run(&[cause]);
    }
}

#[test]
fn a_folder_with_a_damaged_file_does_not_pass() {
    let folder = scratch();
    let case = json!({"revision": "2025-11-25", "start": "shared", "capabilities": {}, "times": 1, "steps": []});
    let text = json!({"format": 1, "fuzz": "server", "case": case}).to_string();
    std::fs::create_dir(folder.file("saved")).unwrap();
    std::fs::write(folder.file("saved/whole.json"), &text).unwrap();
    std::fs::write(folder.file("saved/cut.json"), &text[..40]).unwrap();
    folder.judge(&format!("replay saved {STDIO}")).could_not_run(&["cut.json", "damaged"]);
}

#[test]
fn a_crash_after_a_result_is_not_blamed_on_the_next_case_under_only() {
    // It answers a call and then ends, which a search sees only in the next case.
    let server = r#"while read -r line; do
      id=$(echo "$line" | sed -nE 's/^\{"id":([0-9]+),"jsonrpc":"2.0","method":"[a-z/]*"[,}].*/\1/p')
      case "$line" in
        *'"tools/call"'*'"once"'*) [ -z "$id" ] || { echo '{"jsonrpc":"2.0","id":'$id',"result":{"content":[]}}'; exit 9; } ;;
        *'"tools/list"'*) result='"tools":[{"name":"once","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]' ;;
        *'"initialize"'*) result='"protocolVersion":"2025-11-25","capabilities":{"tools":{}}' ;;
        *) result= ;;
      esac
      [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":{'$result'}}'
    done"#;
    let folder = scratch();
    std::fs::write(folder.file("server.sh"), server).unwrap();
    let only = "--only survives.bad-json";
    let run = folder.judge(&format!("{LEGACY} --cases 400 --jobs 1 --timeout 1 {only} -- sh server.sh"));
    assert!(run.alarms().is_empty() && run.report().cases == Some(400), "{:?}", run.alarms());
}

#[test]
fn a_stray_response_that_ends_the_server_is_still_one_when_shrunk() {
    let only = "--only survives.stray-message --max-findings 1";
    let run = scratch().judge(&format!("{LEGACY} --cases 1500 --timeout 2 {only} {STDIO} --fault crashes-on-response"));
    assert_eq!(run.alarms().len(), 1, "{:?}", run.alarms());
}
