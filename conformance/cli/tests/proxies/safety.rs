//! Bad input, floods, and what is left when a proxy ends.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use mcpassay_attest::{Client, ClientConfig, MemoryPins, Moment, Profile};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::support::*;

/// Sends one POST to our own proxy.
fn begin_post(url: &str, headers: &str, body: &str) -> TcpStream {
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let mut socket = TcpStream::connect(address).unwrap();
    let head = format!("Host: {address}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    socket.write_all(format!("POST /mcp HTTP/1.1\r\n{head}\r\n{headers}\r\n{body}").as_bytes()).unwrap();
    socket
}

/// The status of one POST.
fn post(url: &str, headers: &str, body: &str) -> u16 {
    let mut line = String::new();
    BufReader::new(begin_post(url, headers, body)).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_bad_start_names_its_cause_and_no_secret() {
    let world = World::new("hardened");
    world.issue("two", "tools");
    fs::write(
        world.path("servers.json"),
        r#"{"mcpServers": {"a_b": {"command": "true"}, "a.b": {"command": "true"}}}"#,
    )
    .unwrap();
    for (line, cause) in [
        (world.connect(""), "name a server"),
        (world.connect("-- no-such-program s3cret"), "command not found"),
        (world.connect("--url http://me:s3cret@127.0.0.1/"), "not in the URL"),
        (world.connect("--url http://127.0.0.1/ --header s3cret"), "Name: value"),
        (world.connect("--config servers.json --server a_b --server a.b"), "both be called a-b"),
        (world.connect("--revocations ca/roots.json -- true"), "ca/roots.json"),
        (world.connect("-- true").replace("pins.json", "servers.json"), "servers.json"),
        (serve("none", "true"), "none/credentials.json"),
        (serve("all", "true").replace("serve ", "serve --key two/key.json "), "another key"),
    ] {
        let output = world.command(&line).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && message.contains(cause) && !message.contains("s3cret"),
            "{line}: {message}"
        );
    }
}

#[test]
fn a_changed_message_is_refused_in_either_direction() {
    for profile in PROFILES {
        let world = World::new(profile);
        let served = words(&serve("all", REFERENCE)).join(" ");
        let change = r#"while read -r line; do printf '%s\n' "$line" | sed 's/"hello"/"jello"/'; done"#;
        for script in [format!("{change} | {served}"), format!("{served} | {change}")] {
            fs::write(world.path("tamper.sh"), script).unwrap();
            let mut host = world.host(Era::Handshake, "-- sh tamper.sh").opened();
            assert_eq!(reason(&host.call("echo")), "bad-mac");
            assert!(host.request("ping", json!({}))["result"].is_object());
        }
    }
}

#[test]
fn a_flood_for_a_server_that_does_not_read_is_not_taken_in() {
    const FLOOD: usize = 30_000;
    let world = World::new("hardened");
    fs::write(world.path("server.sh"), r#"read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{}}'; exec sleep 600"#)
        .unwrap();
    let mut host = world.host(Era::Handshake, &format!("-- {}", serve("all", "sh server.sh"))).opened();
    let (mut input, (report, progress)) = (host.input.take().unwrap(), mpsc::channel());
    let line = format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"x": "x".repeat(999)}})
    );
    std::thread::spawn(move || (0..FLOOD).all(|_| input.write_all(line.as_bytes()).is_ok() && report.send(()).is_ok()));
    let taken = std::iter::from_fn(|| progress.recv_timeout(Duration::from_secs(3)).ok()).count();
    assert!(taken < FLOOD / 4, "{taken} messages were taken in");
}

#[test]
fn a_flood_of_hellos_starts_few_servers_and_pushes_out_no_client() {
    let world = World::new("hardened");
    fs::write(world.path("server.sh"), format!("echo >> starts; exec {PROGRAM} reference server")).unwrap();
    let (_proxy, url) = world.serve_http("--max-clients 3 -- sh server.sh");
    let mut host = world.host(Era::Handshake, &format!("--url {url}")).opened();
    host.call("echo");
    let mut client = Client::new(ClientConfig::new(Profile::Hardened, Vec::new(), "", &url), MemoryPins::default());
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "n", "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let hello = client.hello(request, Moment::system()).unwrap().to_string();
    let turned_away = (0..300).filter(|_| post(&url, "", &hello) == 503).count();
    let starts = fs::read_to_string(world.path("starts")).unwrap().len();
    assert!(turned_away > 250 && starts < 50, "{turned_away} turned away, {starts} started");
    assert_eq!(text(&host.call("echo")), "hello");
    assert_eq!(post(&url, "Origin: http://page.invalid\r\n", &hello), 403);
    assert_eq!(post(&url, "", "{"), 400);
}

#[test]
fn a_stripped_header_gets_no_signed_error_that_would_allow_the_handshake() {
    let world = World::new("hardened");
    let (_proxy, url) = world.serve_http(&format!("-- {REFERENCE}"));
    let mut client = Client::new(ClientConfig::new(Profile::Hardened, Vec::new(), "", &url), MemoryPins::default());
    let params = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": params});
    let hello = client.hello(request, Moment::system()).unwrap().to_string();
    let mut response = String::new();
    begin_post(&url, "Connection: close\r\n", &hello).read_to_string(&mut response).unwrap();
    assert!(response.contains("-32020") && !response.contains("signature"), "{response}");
}

#[test]
fn a_session_id_alone_joins_no_session() {
    let world = World::new("hardened");
    let (_proxy, url) = world.serve_http(&format!("-- {REFERENCE}"));
    let mut client = Client::new(ClientConfig::new(Profile::Hardened, Vec::new(), "", &url), MemoryPins::default());
    let mut post = |headers: &str, method: &str, params| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (hello, mut response) = (client.hello(request, Moment::system()).unwrap().to_string(), String::new());
        begin_post(&url, &format!("Connection: close\r\n{headers}"), &hello).read_to_string(&mut response).unwrap();
        response
    };
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "n", "version": "1"}});
    let opened = post("", "initialize", params);
    let session = opened.lines().find(|line| line.starts_with("mcp-session-id")).expect(&opened);
    assert!(post(&format!("{session}\r\n"), "server/discover", json!({})).contains("unknown-client"));
}

#[test]
fn a_client_that_leaves_gives_up_its_place() {
    let world = World::new("paper");
    let (_proxy, url) = world.serve_http(&format!("--max-clients 2 -- {REFERENCE}"));
    for era in ERAS.repeat(3) {
        let mut host = world.host(era, &format!("--url {url}")).opened();
        host.call("echo");
        host.input = None;
        assert!(host.process.0.wait().unwrap().success());
    }
}

#[test]
fn children_are_gone_when_the_proxies_are() {
    let world = World::new("hardened");
    fs::write(world.path("server.sh"), "trap '' TERM; sleep 600 & echo started >&2; wait").unwrap();
    for signal in [None, Some(Signal::SIGINT), Some(Signal::SIGTERM), Some(Signal::SIGKILL)] {
        let mut command = world.command(&world.connect(&format!("-- {}", serve("all", "sh server.sh"))));
        let mut proxy = Running(command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut errors = BufReader::new(proxy.0.stderr.take().unwrap());
        errors.read_line(&mut String::new()).unwrap();
        match signal {
            Some(signal) => kill(Pid::from_raw(proxy.0.id() as i32), signal).unwrap(),
            None => proxy.0.stdin = None,
        }
        // Every descendant holds standard error open.
        let (report, ended) = mpsc::channel();
        std::thread::spawn(move || report.send(errors.read_to_end(&mut Vec::new())));
        assert!(ended.recv_timeout(Duration::from_secs(60)).is_ok(), "{signal:?}");
    }
}

#[test]
fn when_the_server_ends_the_host_is_answered_and_the_proxy_fails() {
    let world = World::new("hardened");
    let server = serve("all", &format!("{REFERENCE} --fault crashes"));
    let mut host = world.host(Era::Handshake, &format!("-- {server}")).opened();
    let error = host.request("tools/list", json!({}))["error"].take();
    assert!(error["message"].as_str().unwrap().starts_with("the server ended"), "{error}");
    assert_eq!(host.process.0.wait().unwrap().code(), Some(2));
}
