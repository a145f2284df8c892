//! Clients that are unlike the reference client, and must not be failed for it.

use mcpassay_reports::{Report, Verdict};
use serde_json::{Value, json};

use super::{MCPASSAY, certify, having};

/// Certifies a shell script that has our stdio server as `$0`, and `messages` as its arguments.
fn scripted(revision: &str, scenario: &str, script: &str, messages: &[Value]) -> Report {
    let options = ["--transport", "stdio", "--revision", revision, "--scenario", scenario, "--timeout", "3s"];
    let messages: Vec<String> = messages.iter().map(Value::to_string).collect();
    let command = ["sh", "-c", script, "{server}"].into_iter().chain(messages.iter().map(String::as_str));
    let run = certify(&options, &command.collect::<Vec<_>>());
    assert_eq!(run.code, Some(0), "{run:?}");
    run.report()
}

/// Sends every message at once, closes the server's input, and reads to the end.
const PIPE: &str = r#"printf '%s\n' "$@" | "$0""#;

fn one_call() -> [Value; 3] {
    let client = json!({"name": "script", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "echo"}}),
    ]
}

#[test]
fn a_client_that_has_closed_our_input_is_not_failed_for_a_ping() {
    let report = scripted("2025-11-25", "ping", PIPE, &one_call());
    assert!(having(&report, &[Verdict::Warn]).contains("client.ping.answered"));
}

#[test]
fn a_confirmation_before_the_result_does_not_pass() {
    let report = scripted("2025-11-25", "late", PIPE, &one_call());
    assert!(having(&report, &[Verdict::Warn]).contains("client.initialize.confirmed"));
}

#[test]
fn a_query_may_be_added_to_our_url() {
    let options = ["--revision", "2025-11-25", "--scenario", "clean"];
    let report = certify(&options, &[MCPASSAY, "reference", "client", "{url}?tenant=a"]).report();
    let passed = having(&report, &[Verdict::Pass]);
    assert!(passed.contains("client.http.endpoint") && passed.contains("client.session.echoed"));
}

#[test]
fn a_fallback_on_one_code_only_warns_over_http() {
    let options = ["--revision", "2026-07-28", "--scenario", "older-server.32602"];
    let report = certify(&options, &[MCPASSAY, "reference", "client", "--fault", "falls-back-on-one-code"]).report();
    assert!(having(&report, &[Verdict::Warn]).contains("client.version.fallback"));
}

#[test]
fn a_call_that_is_sent_beside_the_list_need_not_mirror_its_marks() {
    let script = r#"
        meta='"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}'
        post() {
            body='{"jsonrpc":"2.0","id":'$1',"method":"'$2'","params":{'$3'"_meta":{'$meta'}}}'
            printf '%s\r\n' 'POST /mcp HTTP/1.1' 'Host: 127.0.0.1' 'Connection: close' "Content-Length: ${#body}" \
                'Content-Type: application/json' 'Accept: application/json, text/event-stream' \
                'MCP-Protocol-Version: 2026-07-28' "Mcp-Method: $2" ${3:+'Mcp-Name: echo'} ''
            printf %s "$body"
        }
        exec 3<>/dev/tcp/127.0.0.1/{port} 4<>/dev/tcp/127.0.0.1/{port}
        post 1 tools/list >&3
        post 2 tools/call '"name":"echo","arguments":{"a":"x"},' >&4
        cat <&3; cat <&4"#;
    let options = ["--revision", "2026-07-28", "--scenario", "mirror.parameters"];
    let run = certify(&options, &["bash", "-c", script]);
    assert_eq!(run.code, Some(0), "{run:?}");
    assert!(having(&run.report(), &[Verdict::Pass]).contains("client.mirror.name"));
}

#[test]
fn a_client_that_reads_three_pages_at_most_is_not_blamed_for_stopping() {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let list = |id: u32, params: Value| json!({"jsonrpc": "2.0", "id": id, "method": "tools/list", "params": params});
    // It follows each cursor that it is given, twice at most.
    let script = r#"cd "$(mktemp -d)"; mkfifo pages; trap 'rm -r "$PWD"' EXIT
        { exec 3<pages; echo "$1"
          for id in 2 3; do
            read -r page <&3
            cursor=$(printf %s "$page" | sed -n 's/.*"nextCursor":"\([^"]*\)".*/\1/p')
            [ -n "$cursor" ] || exit 0
            printf '%s\n' "$2" | sed "s/CURSOR/$cursor/; s/\"id\":0/\"id\":$id/"
          done; read -r page <&3; } | "$0" >pages; true"#;
    let requests = [list(1, json!({"_meta": meta})), list(0, json!({"_meta": meta, "cursor": "CURSOR"}))];
    let report = scripted("2026-07-28", "pages.empty-cursor", script, &requests);
    assert!(having(&report, &[Verdict::Inconclusive]).contains("client.cursor.empty"));
}

#[test]
fn content_passes_only_for_a_client_that_would_have_stopped() {
    for (flags, verdict) in [(&[][..], Verdict::Inconclusive), (&["--stop-on-error"], Verdict::Pass)] {
        let options = ["--revision", "2025-11-25", "--scenario", "content"];
        let report = certify(&options, &[&[MCPASSAY, "reference", "client"], flags].concat()).report();
        assert!(having(&report, &[verdict]).contains("client.accepts.content"), "{flags:?}");
    }
}

#[test]
fn an_icon_that_is_fetched_with_care_passes() {
    let options = ["--revision", "2025-11-25", "--scenario", "addresses"];
    let report = certify(&options, &[MCPASSAY, "reference", "client", "--fault", "fetches-icons"]).report();
    assert!(having(&report, &[Verdict::Pass]).contains("client.icons.handling"));
}

#[test]
fn a_client_that_reads_nothing_accepts_nothing() {
    let report = scripted("2025-11-25", "s*", PIPE, &one_call());
    let passed = having(&report, &[Verdict::Pass]);
    assert!(passed.contains("client.message.json") && !passed.iter().any(|id| id.starts_with("client.accepts.")));
}

#[test]
fn a_spoiled_character_is_put_down_to_the_split_alone() {
    for (transport, revision) in [("http", "2025-11-25"), ("stdio", "2026-07-28"), ("sse", "2024-11-05")] {
        let options = ["--transport", transport, "--revision", revision, "--scenario", "split"];
        let report = certify(&options, &[MCPASSAY, "reference", "client", "--fault", "decodes-each-chunk"]).report();
        assert_eq!(Vec::from_iter(having(&report, &[Verdict::Fail, Verdict::Warn])), ["client.accepts.split"]);
        let found = report.results.iter().find(|outcome| outcome.id == "client.accepts.split").unwrap();
        assert!(found.observed.contains("came back as") && found.observed.contains('\u{fffd}'), "{found:?}");
    }
}

#[test]
fn a_crash_behind_a_wrapper_is_still_a_crash() {
    let options = ["--transport", "stdio", "--revision", "2025-11-25", "--scenario", "bad-json", "--timeout", "4"];
    let script = r#""$0" reference client --fault crashes-on-bad-json "$1"; exit $?"#;
    let report = certify(&options, &["sh", "-c", script, MCPASSAY, "{server}"]).report();
    assert!(having(&report, &[Verdict::Fail]).contains("client.survives.bad-json"));
}
