//! A server that uses what HTTP allows, and few do, gets the verdicts of one that does not.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use mcpassay_reports::Verdict::Pass;
use serde_json::{Value, json};

use crate::support::*;

/// The responses that are not yet given, by the id of their stream, and how many more polls each is put off for.
type Pending = BTreeMap<String, (Value, u32)>;

/// Redirects to its own `Host`, compresses unless told not to, and answers only when polled, under ids that are not ASCII.
fn respond(start: &str, headers: &BTreeMap<String, String>, message: &Value, pending: &mut Pending) -> String {
    let (host, polled) = (&headers["host"], headers.get("last-event-id"));
    let empty = |status: &str| format!("{status}\r\ncontent-length: 0\r\n\r\n");
    let stream = |event: String| format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{event}\n\n");
    if !start.contains("/mcp/") {
        let status = if start.starts_with("GET") { "302 Found" } else { "307 Temporary Redirect" };
        return empty(&format!("{status}\r\nlocation: http://{host}/mcp/"));
    } else if !host.starts_with("127.0.0.1") {
        return empty("403 Forbidden");
    } else if headers.get("accept-encoding").is_none_or(|coding| coding != "identity") {
        return "200 OK\r\ncontent-type: application/json\r\ncontent-encoding: gzip\r\n\r\n\x1f".into();
    }
    if let Some((id, (response, polls))) = polled.and_then(|id| Some((id, pending.get_mut(id)?))) {
        *polls = polls.saturating_sub(1);
        return stream(if *polls == 0 { format!("data: {response}") } else { format!("id: {id}\ndata:") });
    } else if message["id"].is_null() {
        return empty(if start.starts_with("POST") { "202 Accepted" } else { "405 Method Not Allowed" });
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

fn serve(mut socket: &TcpStream, pending: &mut Pending) -> Option<()> {
    let mut reader = BufReader::new(socket);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok().filter(|()| headers.contains_key("host"))?;
    let response = respond(&head[0], &headers, &serde_json::from_slice(&body).unwrap_or_default(), pending);
    write!(socket, "HTTP/1.1 {}", response.replacen("\r\n", "\r\nconnection: close\r\n", 1)).ok()
}

#[test]
fn a_server_may_redirect_compress_and_have_us_poll() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut pending = Pending::new();
        listener.incoming().flatten().for_each(|socket| serve(&socket, &mut pending).unwrap_or_default());
    });
    let rules = ["jsonrpc.method.not-found", "http.host.validated", "http.get.stream-or-405"];
    let only = rules.map(|rule| ["--only", rule]).concat();
    let run = Certify::new(&[&LEGACY[..], &only, &["--timeout", "60", "--url", &url]].concat()).run();
    assert_eq!(rules.map(|rule| run.verdict(rule)), [Pass; 3], "{}", run.stdout);
}
