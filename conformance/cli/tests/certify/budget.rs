//! Which tools are called, and how often.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use mcpassay_reports::Verdict;
use serde_json::{Value, json};

use super::mock::{self, Request};
use super::support::{Certify, Run};

type Counts = BTreeMap<String, usize>;

/// Certifies a server that agrees to every revision with a handshake, and counts the calls that name each tool.
fn counted(
    tools: &[&str],
    flags: &[&str],
    instead: impl Fn(&Request) -> Option<String> + Send + Sync + 'static,
) -> (Run, Counts) {
    let counts = Arc::new(Mutex::new(Counts::new()));
    let counting = counts.clone();
    let url = mock::with_tools(tools, move |request| {
        request.tool().into_iter().for_each(|tool| *counting.lock().unwrap().entry(tool.into()).or_default() += 1);
        let version = &request.message["params"]["protocolVersion"];
        let info = json!({"name": "a", "version": "1"});
        match request.method() {
            "initialize" if version.as_str().is_some_and(|it| ("2025-03-26"..="2025-11-25").contains(&it)) => Some(
                request.result(json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info})),
            ),
            _ => instead(request),
        }
    });
    let run = Certify::new(&[flags, &["--url", &url]].concat()).run();
    let mut counts = counts.lock().unwrap().clone();
    counts.retain(|name, _| tools.contains(&name.as_str()));
    (run, counts)
}

#[test]
fn a_tool_is_called_at_most_a_hundred_times_even_when_its_failures_are_played_again() {
    let broken = |request: &Request| {
        let is_odd = request.tool() == Some("search") && request.message["id"].is_string();
        is_odd.then(|| request.error(-32600))
    };
    let (run, counts) = counted(&["search"], &[], broken);
    assert!((50..=100).contains(&counts["search"]), "{counts:?}");
    assert!(run.stdout.contains("--max-calls"), "{}", run.stdout);
    let results = run.report().results;
    assert!(results.iter().any(|it| it.id == "jsonrpc.id.string" && it.verdict == Verdict::Fail));
    assert_eq!(results.iter().filter(|it| it.id == "tools.works" && it.verdict == Verdict::Pass).count(), 3);
}

#[test]
fn the_budget_can_be_set_and_is_spread_over_the_tools() {
    let (run, counts) = counted(&["a", "b", "c"], &["--max-calls", "30", "--only", "jsonrpc.id.*"], |_| None);
    assert!(counts.len() == 3 && counts.values().all(|calls| (10..=30).contains(calls)), "{counts:?}");
    assert!(run.report().filters.contains(&"--max-calls 30".into()));
}

#[test]
fn a_tool_whose_marks_disagree_is_not_called() {
    let tool =
        |name: &str, marks: Value| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": marks});
    let tools = json!([
        tool("safe", json!({"readOnlyHint": true, "destructiveHint": false})),
        tool("both", json!({"readOnlyHint": true, "destructiveHint": true})),
        tool("text", json!({"readOnlyHint": true, "destructiveHint": "true"})),
        tool("snake", json!({"readOnlyHint": true, "read_only_hint": false})),
        tool("twice", json!({"readOnlyHint": true})),
        tool("twice", json!({"readOnlyHint": false})),
    ]);
    let listing = move |it: &Request| (it.method() == "tools/list").then(|| it.result(json!({"tools": tools})));
    let (run, counts) = counted(&["safe", "both", "text", "snake", "twice"], &["--only", "tools.*"], listing);
    assert!(counts.keys().eq(["safe"]), "{counts:?}");
    assert!(run.report().notes.iter().any(|note| note.contains("both, snake, text") && note.contains("twice")));
}
