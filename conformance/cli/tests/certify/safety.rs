//! The safety rules.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::support::*;

fn marks(flags: &[&str]) -> bool {
    let mut certify = Certify::reference(&[&LEGACY, flags].concat(), &[]);
    let mark = certify.folder.path().join("mark");
    certify.command.env("MCPASSAY_REFERENCE_MARK", &mark);
    assert_eq!(certify.run().code, Some(0));
    mark.exists()
}

#[test]
fn only_read_only_tools_are_called_unless_the_user_says_so() {
    assert!(!marks(&[]));
    assert!(marks(&["--tools", "all", "--only", "tools.call.result"]));
    assert!(marks(&["--tools", "write_*", "--only", "tools.call.result"]));
    assert!(!marks(&["--tools", "echo", "--only", "tools.call.result"]));
}

#[test]
fn no_tool_is_called_with_none() {
    let run =
        Certify::reference(&[&LEGACY[..], &["--tools", "none", "--only", "tools.arguments.*"]].concat(), &[]).run();
    assert_eq!(run.code, Some(3), "{}", run.stdout);
}

/// A server that puts its secrets in every message, and breaks a rule so that the messages are shown.
const LEAKY: &str = r#"echo "$INHERITED $CONFIGURED" >&2; while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"id":\([0-9]*\),.*/\1/p')
  [ -n "$id" ] && printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"%s","version":"%s"}}}\n' "$id" "$INHERITED" "$CONFIGURED"
done"#;

#[test]
fn secrets_that_a_server_echoes_are_hidden() {
    for script in [LEAKY, r#"echo "$INHERITED $CONFIGURED" >&2"#] {
        let mut certify = Certify::new(&["--config", "mcp.json", "--scenario", "opening"]);
        let entry =
            serde_json::json!({"command": "sh", "args": ["-c", script], "env": {"CONFIGURED": "c0nfigured-Value"}});
        std::fs::write(
            certify.folder.path().join("mcp.json"),
            serde_json::json!({"mcpServers": {"leaky": entry}}).to_string(),
        )
        .unwrap();
        certify.command.env("INHERITED", "1nherited-Value");
        let run = certify.run();
        let all = [run.stdout, run.stderr, run.json].concat();
        assert!(all.contains("[redacted] [redacted]"), "{all}");
        assert!(!all.contains("nherited-Value") && !all.contains("nfigured-Value"), "{all}");
    }
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let body = r#"{"jsonrpc":"2.0","id":100,"error":{"code":1,"message":"t0ken-in-header and t0ken-in-url"}}"#;
    let (url, heads) = canned(format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    ));
    let run = Certify::new(&[
        "--url",
        &format!("{url}?key=t0ken-in-url"),
        "--header",
        "Authorization: Bearer t0ken-in-header",
    ])
    .run();
    run.could_not_run(&["[redacted] and [redacted]"]);
    let head = heads.recv().unwrap();
    assert!(head.contains("?key=t0ken-in-url") && head.contains("Authorization: Bearer t0ken-in-header"), "{head}");
}

#[test]
fn a_redirect_to_another_origin_is_not_followed() {
    let (elsewhere, visits) = canned("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n".into());
    let (url, _) = canned(format!("HTTP/1.1 307 Moved\r\nLocation: {elsewhere}\r\nContent-Length: 0\r\n\r\n"));
    Certify::new(&["--url", &url]).run().could_not_run(&["redirects"]);
    assert!(visits.try_recv().is_err());
}

#[test]
fn an_endpoint_on_another_origin_is_not_posted_to() {
    let (elsewhere, visits) = canned("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n".into());
    let event = format!("event: endpoint\ndata: {elsewhere}\n\n");
    let (url, heads) = canned(format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {}\r\n\r\n{event}",
        event.len()
    ));
    assert_eq!(Certify::new(&["--url", &url]).run().code, Some(2));
    assert!(heads.try_iter().any(|head| head.starts_with("GET")));
    assert!(visits.try_recv().is_err());
}

#[test]
fn an_interrupted_run_writes_its_report_and_leaves_nothing() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGQUIT] {
        let mut certify =
            Certify::reference(&["--timeout", "600"], &["--fault", "stalls", "--fault", "refuses-to-exit"]);
        let child = certify.command.spawn().unwrap();
        assert!(eventually(|| certify.folder.processes().len() >= 3));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let run = certify.folder.finish(child);
        assert_eq!(run.code, Some(3), "{}", run.stderr);
        assert!(run.report().cut_short.unwrap().contains("interrupted"));
        certify.folder.assert_nothing_is_left();
    }
}

#[test]
fn children_end_even_if_we_are_killed() {
    // One of them leaves its process group, and none heeds a polite signal or the end of its input.
    let script = "trap '' TERM HUP; sleep 601 & setsid sleep 602 & sleep 603";
    let mut certify = Certify::new(&["--timeout", "600", "--", "sh", "-c", script]);
    let child = certify.command.spawn().unwrap();
    assert!(eventually(|| certify.folder.processes().iter().filter(|it| it.starts_with("sleep")).count() >= 3));
    kill(Pid::from_raw(child.id() as i32), Signal::SIGKILL).unwrap();
    certify.folder.finish(child);
    certify.folder.assert_nothing_is_left();
}
