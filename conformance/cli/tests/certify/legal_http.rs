//! A server that uses what HTTP allows, and few do, gets the verdicts of one that does not.

use std::collections::BTreeMap;
use std::sync::Mutex;

use mcpassay_reports::Verdict::Pass;
use serde_json::{Value, json};

use super::mock::{Request, empty, serve};
use super::support::*;

/// The responses that are not yet given, by the id of their stream, and how many more polls each is put off for.
type Pending = BTreeMap<String, (Value, u32)>;

/// Redirects to its own `Host`, compresses unless told not to, and answers only when polled, under ids that are not ASCII.
fn respond(Request { verb, path, headers, message }: &Request, pending: &mut Pending) -> String {
    let (host, polled) = (&headers["host"], headers.get("last-event-id"));
    let stream = |event: String| format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{event}\n\n");
    if !path.contains("/mcp/") {
        let status = if verb == "GET" { "302 Found" } else { "307 Temporary Redirect" };
        return empty(&format!("{status}\r\nlocation: http://{host}/mcp/"));
    } else if !host.starts_with("127.0.0.1:") {
        return empty("403 Forbidden");
    } else if headers.get("accept-encoding").is_none_or(|coding| coding != "identity") {
        return "200 OK\r\ncontent-type: application/json\r\ncontent-encoding: gzip\r\n\r\n\x1f".into();
    }
    if let Some((id, (response, polls))) = polled.and_then(|id| Some((id, pending.get_mut(id)?))) {
        *polls = polls.saturating_sub(1);
        return stream(if *polls == 0 { format!("data: {response}") } else { format!("id: {id}\ndata:") });
    } else if message["id"].is_null() {
        return empty(if verb == "POST" { "202 Accepted" } else { "405 Method Not Allowed" });
    }
    let agreed =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}});
    let (member, value, polls) = match message["method"].as_str() {
        Some("initialize") => ("result", agreed, 1),
        Some("ping") => ("result", json!({}), 1),
        Some("mcpassay/no-such-method") => ("error", json!({"code": -32601, "message": "No."}), 40),
        _ => ("error", json!({"code": -32601, "message": "No."}), 1),
    };
    let id = format!("é{}", pending.len());
    pending.insert(id.clone(), (json!({"jsonrpc": "2.0", "id": message["id"], member: value}), polls));
    stream(format!("id: {id}\nretry: 1\ndata:"))
}

#[test]
fn a_server_may_redirect_compress_and_have_us_poll() {
    let pending = Mutex::new(Pending::new());
    let url = serve(move |request| respond(request, &mut pending.lock().unwrap()));
    let rules = ["jsonrpc.method.not-found", "http.host.validated", "http.get.stream-or-405"];
    let only = rules.map(|rule| ["--only", rule]).concat();
    let run = Certify::new(&[&LEGACY[..], &only, &["--timeout", "60", "--url", &url]].concat()).run();
    assert_eq!(rules.map(|rule| run.verdict(rule)), [Pass; 3], "{}", run.stdout);
}
