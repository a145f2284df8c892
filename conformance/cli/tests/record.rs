//! `mcpassay record`, and `mcpassay replay` on what it writes.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::program::MCPASSAY;

const TOKEN: &str = "k7Qw9ZpX2vLm4RtY8sNb";

struct Recording(tempfile::TempDir);

/// A child that ends as its user would end it.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            kill(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGTERM).unwrap();
            self.0.wait().unwrap();
        }
    }
}

fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn first_line(stream: impl Read) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

fn feed(command: &mut Command, input: Vec<u8>) -> Output {
    let mut child = start(command);
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap()
}

impl Recording {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("session.jsonl")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.path()).unwrap()
    }

    fn record(&self, words: &[&str]) -> Command {
        let mut command = Command::new(MCPASSAY);
        command.env_clear().env("PATH", "/usr/bin:/bin").args(["record", "--out"]).arg(self.path()).args(words);
        command
    }

    /// A recorder in front of `url`, and its own URL.
    fn listen(&self, url: &str) -> (Running, String) {
        let mut recorder = start(&mut self.record(&["--url", url]));
        let own = first_line(recorder.stdout.take().unwrap());
        (Running(recorder), own)
    }

    /// Adds a session of the reference peers, each with these flags.
    fn session(&self, transport: &str, client: &str, server: &str) {
        let run_client = |address: &str| {
            let words = ["reference", "client", "--timeout", "30", address];
            Command::new(MCPASSAY).args(words).args(client.split_whitespace()).output().unwrap()
        };
        if transport == "stdio" {
            let link = self.0.path().join("server");
            // A script that this process had written could still be open in a child of another test.
            let script = format!(
                "#!/bin/sh\nexec {MCPASSAY} record --out {} -- {MCPASSAY} reference server {server}\n",
                self.path().display()
            );
            feed(Command::new("sh").args(["-c", "cat > $0; chmod +x $0"]).arg(&link), script.into());
            run_client(link.to_str().unwrap());
        } else {
            let words = ["reference", "server", "--transport", transport];
            let mut server = Running(start(Command::new(MCPASSAY).args(words).args(server.split_whitespace())));
            let announced = first_line(server.0.stderr.as_mut().unwrap());
            let (_recorder, url) = self.listen(announced.rsplit(' ').next().unwrap());
            run_client(&url);
        }
    }

    /// Writes a stdio session that opens as usual. `>` marks a client's message, `<` a server's and `!` a gap.
    fn written(lines: impl IntoIterator<Item = (char, Value)>) -> Self {
        Self::written_whole(opening().into_iter().chain(lines))
    }

    /// The same with no opening. A string is a line as it stands.
    fn written_whole(lines: impl IntoIterator<Item = (char, Value)>) -> Self {
        let mut text =
            json!({"kind": "recording", "format": 1, "run": "a", "mcpassay": "0.1.0", "server": "test"}).to_string();
        for (n, (mark, message)) in lines.into_iter().enumerate().filter(|(_, line)| line.0 != '!') {
            let from = if mark == '>' { "client" } else { "server" };
            let event =
                json!({"ms": n * 1000, "client": 0, "what": "line", "from": from, "bytes": wire(message), "pieces": 1});
            text += &format!("\n{}", json!({"run": "a", "n": n, "event": event}));
        }
        let recording = Self::new();
        fs::write(recording.path(), text).unwrap();
        recording
    }

    /// Records HTTP exchanges. Each is a request's method and path, its other headers and its body, and the response.
    fn exchanged(steps: impl IntoIterator<Item = (String, Value, String)>) -> Self {
        let (server, recording) = (TcpListener::bind("127.0.0.1:0").unwrap(), Self::new());
        let (_recorder, url) = recording.listen(&format!("http://{}/mcp", server.local_addr().unwrap()));
        let ours = url.trim_start_matches("http://").trim_end_matches("/mcp");
        for (head, body, response) in steps {
            let ((line, headers), body) = (head.split_once('\n').unwrap_or((&head, "")), wire(body));
            let headers: String = headers.lines().map(|header| format!("{header}\r\n")).collect();
            let usual =
                "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\nConnection: close";
            let mut client = TcpStream::connect(ours).unwrap();
            let length = body.len();
            let request = format!(
                "{line} HTTP/1.1\r\nHost: {ours}\r\n{headers}{usual}\r\nContent-Length: {length}\r\n\r\n{body}"
            );
            client.write_all(request.as_bytes()).unwrap();
            let mut upstream = BufReader::new(server.accept().unwrap().0);
            (&mut upstream).lines().map(Result::unwrap).find(String::is_empty);
            upstream.read_exact(&mut vec![0; length]).unwrap();
            upstream.into_inner().write_all(response.as_bytes()).unwrap();
            client.read_to_end(&mut Vec::new()).unwrap();
        }
        recording
    }

    fn exit_code(&self) -> Option<i32> {
        Command::new(MCPASSAY).arg("replay").arg(self.path()).output().unwrap().status.code()
    }

    fn report(&self) -> Value {
        let report = self.0.path().join("report.json");
        let output = Command::new(MCPASSAY).arg("replay").arg(self.path()).arg("--json").arg(&report).output().unwrap();
        let report: Value = serde_json::from_slice(&fs::read(report).unwrap_or_else(|_| panic!("{output:?}"))).unwrap();
        assert_eq!(output.status.code() == Some(1), !having(&report, &["fail"]).is_empty(), "{output:?}");
        report
    }

    /// The ids of its failures and warnings.
    fn findings(&self) -> Vec<String> {
        having(&self.report(), &["fail", "warn"])
    }
}

fn having(report: &Value, verdicts: &[&str]) -> Vec<String> {
    let results = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| verdicts.iter().any(|verdict| it["verdict"] == *verdict));
    results.map(|it| it["id"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn wire(mut message: Value) -> String {
    if let Value::String(line) = message {
        return line;
    }
    message["jsonrpc"] = "2.0".into();
    message.to_string()
}

fn opening() -> [(char, Value); 3] {
    let (version, info) = ("2025-11-25", json!({"name": "test", "version": "1"}));
    let capabilities = json!({"tools": {"listChanged": true}});
    [
        (
            '>',
            json!({"id": 0, "method": "initialize", "params": {"protocolVersion": version, "capabilities": {}, "clientInfo": info}}),
        ),
        (
            '<',
            json!({"id": 0, "result": {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}}),
        ),
        ('>', json!({"method": "notifications/initialized"})),
    ]
}

/// A request of the revision that has no handshake.
fn stateless(id: u64, method: &str, mut params: Value) -> (char, Value) {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    ('>', json!({"id": id, "method": method, "params": params}))
}

fn refused_probe() -> [(char, Value); 2] {
    [stateless(0, "server/discover", json!({})), ('<', json!({"id": 0, "error": {"code": -32601, "message": "no"}}))]
}

fn json_response(headers: &str, message: Value) -> String {
    format!("HTTP/1.1 200 OK\r\n{headers}Content-Type: application/json\r\n\r\n{}", wire(message))
}

/// The head of a request that follows the handshake.
fn later(line: &str, headers: &str) -> String {
    format!("{line}\nMCP-Protocol-Version: 2025-11-25\n{headers}")
}

/// The handshake on HTTP. `session` is a header with its line's end, or nothing.
fn http_opening(path: &str, session: &str, capabilities: Value) -> Vec<(String, Value, String)> {
    let [(_, request), (_, mut response), (_, confirmation)] = opening();
    response["result"]["capabilities"] = capabilities;
    vec![
        (format!("POST {path}"), request, json_response(session, response)),
        (later(&format!("POST {path}"), session), confirmation, "HTTP/1.1 202 Accepted\r\n\r\n".into()),
    ]
}

fn call(id: u64) -> (char, Value) {
    ('>', json!({"id": id, "method": "tools/call", "params": {"name": "t", "_meta": {"progressToken": id}}}))
}

fn answer(id: u64) -> (char, Value) {
    ('<', json!({"id": id, "result": {"content": []}}))
}

fn progress(id: u64) -> (char, Value) {
    ('<', json!({"method": "notifications/progress", "params": {"progressToken": id, "progress": 1}}))
}

fn listing(id: u64) -> [(char, Value); 2] {
    let tool = json!({"name": "t", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}});
    [('>', json!({"id": id, "method": "tools/list"})), ('<', json!({"id": id, "result": {"tools": [tool]}}))]
}

fn pings(ids: std::ops::Range<u64>) -> impl Iterator<Item = (char, Value)> {
    ids.flat_map(|id| [('>', json!({"id": id, "method": "ping"})), ('<', json!({"id": id, "result": {}}))])
}

#[test]
fn any_bytes_standard_error_and_the_exit_code_pass_through() {
    let input = [b"\xff\xfe\n\n", &vec![b'x'; 33 << 20][..], b"\n{\"after\":1}\nno newline"].concat();
    let recording = Recording::new();
    let output = feed(&mut recording.record(&["--", "sh", "-c", "cat; echo bye >&2; exit 7"]), input.clone());
    assert!(output.stdout == input && output.status.code() == Some(7) && output.stderr.starts_with(b"bye\n"));
    assert!(recording.text().contains(r#""what":"gap""#) && recording.text().len() < 1 << 20);
    assert_eq!(recording.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn signals_pass_both_ways() {
    let recording = Recording::new();
    let mut child = start(&mut recording.record(&["--", "sh", "-c", "trap 'exit 9' TERM; echo up; read _"]));
    let _input = child.stdin.take();
    first_line(child.stdout.as_mut().unwrap());
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
    let killed = feed(&mut recording.record(&["--", "sh", "-c", "kill -TERM $$"]), Vec::new());
    assert_eq!(killed.status.signal(), Some(Signal::SIGTERM as i32));
}

#[test]
fn trouble_with_the_file_leaves_the_session_alone() {
    let recording = Recording::new();
    fs::write(recording.path(), "my notes\n").unwrap();
    let folder = recording.0.path();
    // Nobody reads the pipe, so a write to it never ends.
    for out in ["/dev/full", "/dev/stdout", "missing/file", "session.jsonl", "pipe", "limited"] {
        let script = format!("rm -f pipe; mkfifo pipe; ulimit -f 1; exec {MCPASSAY} record --out {out} -- cat");
        let input = "{}\n".repeat(100).into_bytes();
        let output = feed(Command::new("sh").args(["-c", &script]).current_dir(folder), input.clone());
        assert!(output.stdout == input && output.status.success(), "{out}: {output:?}");
        assert!(output.stderr.starts_with(b"mcpassay record: "), "{out}: {output:?}");
    }
    assert_eq!(recording.text(), "my notes\n");
}

#[test]
fn sound_peers_are_clean_in_each_era_and_across_a_fallback() {
    for transport in ["stdio", "http", "sse"] {
        for server in ["", "--revision 2025-06-18"] {
            let recording = Recording::new();
            recording.session(transport, "", server);
            let report = recording.report();
            assert_eq!(having(&report, &["fail", "warn"]), [""; 0], "{transport} {server}");
            let passes = having(&report, &["pass"]);
            for rule in ["tools.list.result", "jsonrpc.response.same-id", "client.request.params"] {
                assert!(passes.iter().any(|id| id == rule), "{transport} {server}: {rule}");
            }
        }
    }
}

#[test]
fn a_fault_is_found_at_its_own_end_among_other_sessions() {
    for transport in ["stdio", "http"] {
        for (client, server, rule) in [
            ("--fault bad-meta-key", "", "client.meta.keys"),
            ("--fault reuses-ids --revision 2025-11-25", "", "client.request.unique-id"),
            ("", "--fault tool-description-null", "tools.list.result"),
        ] {
            let recording = Recording::new();
            recording.session(transport, client, server);
            recording.session(transport, "", "");
            assert_eq!(recording.findings(), [rule], "{transport}");
        }
    }
}

#[test]
fn runs_at_once_lose_nothing_even_after_half_a_line() {
    let recording = Recording::written([]);
    fs::write(recording.path(), recording.text() + "\n{\"run\":\"a\",\"n\":3,\"eve").unwrap();
    let input = format!("{}\n", json!({"pad": "x".repeat(5000)})).repeat(50);
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| feed(&mut recording.record(&["--", "cat"]), input.clone().into()))));
    });
    let whole = recording
        .text()
        .lines()
        .filter(|line| line.len() > 5000 && serde_json::from_str::<Value>(line).is_ok())
        .count();
    assert_eq!(whole, 4 * 2 * 50);
    assert!(recording.report()["notes"].to_string().contains("never finished: 1"));
}

#[test]
fn a_long_session_keeps_its_lists_and_its_open_requests() {
    let session = |last: Vec<(char, Value)>| {
        let cancel = ('>', json!({"method": "notifications/cancelled", "params": {"requestId": 3}}));
        let start = listing(1).into_iter().chain([call(2), call(3), cancel]);
        Recording::written(start.chain(pings(10..400)).chain(last)).findings()
    };
    assert_eq!(session(vec![progress(2), progress(3), call(4)]), [""; 0]);
    assert_eq!(session(vec![answer(2)]), ["tools.structured.present"]);
    assert_eq!(session(vec![progress(999)]), ["progress.token"]);
    let changed = ('<', json!({"method": "notifications/tools/list_changed"}));
    assert_eq!(session(vec![changed, call(4), answer(4), answer(2)]), [""; 0]);
}

#[test]
fn every_request_of_a_flood_is_judged() {
    let report = Recording::written((1..=600).map(call).chain((1..=600).map(answer))).report();
    assert!(having(&report, &["fail", "warn"]).is_empty() && report["limits"].is_null(), "{}", report["limits"]);
    let spoilt = ('<', json!({"id": 1, "result": {"content": 1}}));
    assert_eq!(Recording::written((1..=600).map(call).chain([spoilt])).findings(), ["tools.call.result"]);
}

#[test]
fn nothing_is_blamed_across_a_gap() {
    let after = || [progress(7), answer(7), ('>', json!({"id": 8, "method": "tools/list", "params": {"cursor": "c"}}))];
    let whole = ["client.cursor.unchanged", "jsonrpc.response.same-id", "progress.token"];
    assert_eq!(Recording::written(after()).findings(), whole);
    let report = Recording::written([('!', Value::Null)].into_iter().chain(after())).report();
    assert!(having(&report, &["fail", "warn"]).is_empty() && report["limits"].to_string().contains("a gap"));
    let spoilt = [('!', Value::Null), call(9), ('<', json!({"id": 9, "result": {"content": 1}}))];
    assert_eq!(Recording::written(spoilt).findings(), ["tools.call.result"]);
}

#[test]
fn a_client_is_not_blamed_for_answering_an_id_that_the_server_reused() {
    let ping = [('<', json!({"id": 5, "method": "ping"})), ('>', json!({"id": 5, "result": {}}))];
    assert_eq!(Recording::written([ping.clone(), ping].concat()).findings(), ["jsonrpc.request.unique-id"]);
}

#[test]
fn a_server_may_refuse_an_id_that_is_beyond_a_double() {
    let refusal = json!({"id": 1_u64 << 53, "error": {"code": -32600, "message": "Bad Request"}});
    let lines = [('>', json!({"id": (1_u64 << 53) + 1, "method": "ping"})), ('<', refusal)];
    assert_eq!(Recording::written(lines).findings(), [""; 0]);
}

#[test]
fn a_rule_that_needs_a_provocation_names_certify() {
    let report = Recording::written([]).report();
    for id in ["jsonrpc.method.not-found", "client.survives.bad-json"] {
        let outcome = report["results"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap();
        let advice = outcome["advice"].as_str().unwrap();
        assert!(outcome["verdict"] == "inconclusive" && advice.contains("provocation") && advice.contains("certify"));
    }
}

#[test]
fn a_secret_of_the_environment_is_hidden_and_causes_no_finding() {
    let opened = r#"{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}"#;
    let image =
        r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"image","mimeType":"image/png","data":"%s"}]}}"#;
    let script = format!("read _; echo '{opened}'; read _; read _; printf '{image}\\n' $API_TOKEN");
    let recording = Recording::new();
    fs::write(recording.0.path().join("server.sh"), script).unwrap();
    let mut child =
        start(recording.record(&["--", "sh", "server.sh"]).env("API_TOKEN", TOKEN).current_dir(recording.0.path()));
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})).unwrap();
    output.next();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "t"}})).unwrap();
    assert!(output.next().unwrap().unwrap().contains(TOKEN) && child.wait().unwrap().success());
    assert!(recording.text().contains("image/png") && !recording.text().contains(TOKEN));
    assert_eq!(recording.findings(), [""; 0]);
}

#[test]
fn a_stream_passes_at_once_with_our_address_and_its_credentials_are_hidden() {
    let (server, recording) = (TcpListener::bind("127.0.0.1:0").unwrap(), Recording::new());
    let theirs = server.local_addr().unwrap().to_string();
    let (recorder, url) = recording.listen(&format!("http://{theirs}/sse"));
    let ours = url.trim_start_matches("http://").trim_end_matches("/sse");
    let secrets = [TOKEN, "Hb3xT9cQ7wKe5ZaV", "p4Rn8YdL2mXs6GjC", "9f8e7d6c5b4a39281706f5e4"];
    let [token, key, query, session] = secrets;
    let mut client = TcpStream::connect(ours).unwrap();
    let head = format!("Host: {ours}\r\nOrigin: http://{ours}\r\nAuthorization: Bearer {token}\r\nX-Api-Key: {key}");
    write!(client, "GET /sse?key={query} HTTP/1.1\r\n{head}\r\n\r\n").unwrap();

    let mut upstream = server.accept().unwrap().0;
    let came: Vec<String> =
        BufReader::new(&upstream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(came.join("\r\n"), format!("GET /sse?key={query} HTTP/1.1\r\n{}", head.replace(ours, &theirs)));
    let events = format!(
        "event: endpoint\ndata: http://{theirs}/post?session={session}\n\ndata: echo {token} {key} {query}\n\n"
    );
    write!(upstream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n{events}").unwrap();
    let data: Vec<String> =
        BufReader::new(&client).lines().map(Result::unwrap).filter(|line| line.starts_with("data")).take(2).collect();
    assert_eq!(
        data,
        [format!("data: http://{ours}/post?session={session}"), format!("data: echo {token} {key} {query}")]
    );

    drop(recorder);
    let text = recording.text();
    assert!(
        text.contains("Bearer #1") && text.contains("echo ") && !secrets.iter().any(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn the_stored_recording_opens_and_a_spoilt_one_says_why() {
    let stored =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1/recording.jsonl")).unwrap();
    let recording = Recording::new();
    for text in [
        stored.clone(),
        format!("\u{feff}{}", stored.trim_end().replace('\n', "\r\n")),
        stored[..stored.len() - 9].into(),
    ] {
        fs::write(recording.path(), text).unwrap();
        assert_eq!(recording.findings(), ["client.meta.keys"]);
    }
    for (old, new, cause) in [("\"format\":1", "\"format\":99", "format 99"), ("\"n\":2,", "\"n\"2,", "line 4")] {
        fs::write(recording.path(), stored.replacen(old, new, 1)).unwrap();
        let output = Command::new(MCPASSAY).arg("replay").arg(recording.path()).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn a_server_that_shows_no_revision_is_judged_by_its_form_and_never_passes() {
    let [probe, refusal] = refused_probe();
    assert_eq!(
        Recording::written_whole([probe.clone(), ('<', "Traceback".into())]).findings(),
        ["stdio.stdout.only-messages"]
    );
    let list = stateless(1, "tools/list", json!({}));
    let bare = ('<', r#"{"id":1,"result":{}}"#.into());
    assert_eq!(Recording::written_whole([list.clone(), bare]).findings(), ["jsonrpc.message.version"]);
    let misshapen = ('<', json!({"id": 0, "result": {"supportedVersions": "2026-07-28", "capabilities": {}}}));
    assert_eq!(Recording::written_whole([probe.clone(), misshapen]).exit_code(), Some(1));

    // The exit codes by itself, and beside a sound session of the same server.
    let served = vec![list, ('<', json!({"id": 1, "result": {"tools": "x"}}))];
    for (lines, codes) in [(served, [3, 3]), (vec![probe, refusal], [3, 0]), (opening()[..1].to_vec(), [3, 0])] {
        let recording = Recording::written_whole(lines);
        let alone = recording.exit_code();
        fs::write(recording.path(), recording.text() + "\n" + &Recording::written([]).text()).unwrap();
        assert_eq!([alone, recording.exit_code()], codes.map(Some));
    }
}

#[test]
fn a_session_id_in_the_ids_of_events_hides_no_finding_and_causes_none() {
    let session = format!("Mcp-Session-Id: {TOKEN}\r\n");
    let events = |id: u64, data: String| {
        format!("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\nid: {TOKEN}_{id}\ndata: {data}\n\n")
    };
    let resume = later("GET /mcp", &format!("{session}Last-Event-Id: {TOKEN}_2"));
    let recording = Recording::exchanged(http_opening("/mcp", &session, json!({"tools": {}})).into_iter().chain([
        (later("POST /mcp", &session), call(1).1, events(1, wire(answer(1).1))),
        (later("POST /mcp", &session), call(2).1, events(2, String::new())),
        (resume, "".into(), events(3, wire(json!({"id": 2, "result": {"content": 1}})))),
    ]));
    assert!(!recording.text().contains(TOKEN));
    assert_eq!(having(&recording.report(), &["fail"]), ["tools.call.result"]);
}

#[test]
fn an_error_without_an_id_is_judged_though_its_request_is_unknown() {
    for (code, findings) in [(json!("x"), vec!["jsonrpc.error.code"]), (json!(-32700), vec![])] {
        let last = [call(1), ('<', json!({"error": {"code": code, "message": "no"}}))];
        assert_eq!(Recording::written(pings(10..70).chain(last.clone())).findings(), findings);
        let probed = refused_probe().into_iter().chain(opening()).chain(last);
        assert_eq!(Recording::written_whole(probed).findings(), findings);
    }
}

#[test]
fn a_definition_binds_only_while_it_cannot_have_changed_unseen() {
    let expected = |binds: bool| Vec::from_iter(binds.then_some("tools.structured.present"));
    let [ask, page] = listing(1);
    let changed = ('<', json!({"method": "notifications/tools/list_changed"}));
    for (start, binds) in [([ask.clone(), changed.clone()], false), ([changed, ask.clone()], true)] {
        let report = Recording::written(start.into_iter().chain([page.clone(), call(2), answer(2)])).report();
        assert_eq!(having(&report, &["fail", "warn"]), expected(binds));
        assert_eq!(report["limits"].to_string().contains("may have changed"), !binds);
    }

    let session = format!("Mcp-Session-Id: {TOKEN}\r\n");
    for (announces, stays_open) in [(true, false), (false, false), (true, true)] {
        let post = |request, response| (later("POST /mcp", &session), request, json_response("", response));
        let opening = http_opening("/mcp", &session, json!({"tools": {"listChanged": announces}}));
        let stream = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n".into();
        let get = (later("GET /mcp", &session), "".into(), stream);
        let steps = [get, post(ask.1.clone(), page.1.clone()), post(call(2).1, answer(2).1)];
        let recording = Recording::exchanged(opening.into_iter().chain(steps));
        if stays_open {
            // An event that says nothing on HTTP takes the place of the stream's end.
            fs::write(recording.path(), recording.text().replace(r#""end","exchange":2,"#, r#""closed","#)).unwrap();
        }
        assert_eq!(recording.findings(), expected(stays_open || !announces));
    }

    for (ttl, listens, binds) in [(0, false, false), (1500, false, false), (60_000, false, true), (0, true, true)] {
        let result = |id: u64, mut result: Value| {
            (result["resultType"], result["ttlMs"], result["cacheScope"]) =
                ("complete".into(), ttl.into(), "private".into());
            ('<', json!({"id": id, "result": result}))
        };
        let found = json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}});
        let mut lines = vec![stateless(0, "server/discover", json!({})), result(0, found)];
        let filter = json!({"notifications": {"toolsListChanged": true}});
        lines.extend(listens.then(|| stateless(9, "subscriptions/listen", filter)));
        lines.extend([stateless(1, "tools/list", json!({})), result(1, page.1["result"].clone())]);
        lines.extend([stateless(2, "tools/call", json!({"name": "t"})), result(2, json!({"content": []}))]);
        assert_eq!(having(&Recording::written_whole(lines).report(), &["fail"]), expected(binds), "{ttl} {listens}");
    }
}

#[test]
fn a_fault_that_is_sent_back_is_held_against_its_first_sender_alone() {
    let ([mut asks, mut reports], token) = ([call(1), progress(1)], json!({"a": 1}));
    (asks.1["params"]["_meta"]["progressToken"], reports.1["params"]["progressToken"]) = (token.clone(), token);
    assert_eq!(Recording::written([asks, reports, answer(1)]).findings(), ["client.progress.token"]);

    let pages = |cursor: u64| {
        let first = ('<', json!({"id": 1, "result": {"tools": [], "nextCursor": 5}}));
        let next = ('>', json!({"id": 2, "method": "tools/list", "params": {"cursor": cursor}}));
        Recording::written([listing(1)[0].clone(), first, next]).findings()
    };
    assert_eq!(pages(5), ["tools.list.result"]);
    assert!(pages(6).contains(&"client.request.params".into()));

    let mut lines = opening();
    lines[1].1["result"].as_object_mut().unwrap().remove("capabilities");
    assert_eq!(
        Recording::written_whole(lines.into_iter().chain(listing(1))).findings(),
        ["lifecycle.initialize.result"]
    );

    let mut lines = opening();
    lines[0].1["params"]["capabilities"] = json!(["roots"]);
    let roots = [call(1), ('<', json!({"id": 1, "method": "roots/list"}))];
    assert_eq!(Recording::written_whole(lines.into_iter().chain(roots)).findings(), ["client.initialize.params"]);
}

#[test]
fn the_bodies_of_oauth_are_left_out_whatever_it_accepts() {
    let granted = || json_response("", format!(r#"{{"access_token":"{TOKEN}"}}"#).into());
    let text = Recording::exchanged([
        ("POST /token".into(), format!("refresh_token={TOKEN}").into(), granted()),
        ("GET /token".into(), "".into(), granted()),
        ("POST /other".into(), call(1).1, json_response("", answer(1).1)),
    ])
    .text();
    assert!(!text.contains(TOKEN) && text.contains("tools/call"), "{text}");
}

#[test]
fn urls_and_plain_cookies_push_no_credential_out() {
    let step =
        |head: String, text: &str| (head, call(1).1, json_response("", json!({"id": 1, "result": {"echo": text}})));
    let first = step(format!("POST /mcp\nAuthorization: Bearer {TOKEN}"), "");
    let others = (0..520).map(|n| step(format!("POST /mcp?n={n}\nCookie: n={n}"), ""));
    let text = Recording::exchanged([first].into_iter().chain(others).chain([step("POST /mcp".into(), TOKEN)])).text();
    assert!(!text.contains(TOKEN) && text.contains(r#"echo\":\"[redacted]"#));
}

#[test]
fn a_deleted_file_is_begun_anew() {
    let recording = Recording::new();
    // The first write makes the file. The server waits for that, since nothing else tells of it.
    let script =
        r#"echo first; until grep -qs 'bytes":"first' "$FILE"; do sleep 0.01; done; rm "$FILE"; echo $((40 + 2))"#;
    feed(recording.record(&["--", "sh", "-c", script]).env("FILE", recording.path()), Vec::new());
    assert!(recording.text().starts_with(r#"{"kind":"recording""#) && recording.text().contains(r#""bytes":"42""#));
}

#[test]
fn zeros_in_the_file_are_a_gap() {
    let recording = Recording::written(pings(1..3).chain([call(9), ('<', json!({"id": 9, "result": {"content": 1}}))]));
    let (text, zeros) = (recording.text(), "\0".repeat(200));
    let middle = text.find("ping").unwrap();
    let overwritten = format!("{}{zeros}{}", &text[..middle], &text[middle + zeros.len()..]);
    for spoilt in [overwritten, format!("{zeros}{text}"), format!("{text}\n{zeros}\n")] {
        fs::write(recording.path(), spoilt).unwrap();
        let report = recording.report();
        assert!(
            having(&report, &["fail", "warn"]) == ["tools.call.result"]
                && report["limits"].to_string().contains("zeros")
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_was_ignored_stays_so() {
    for ignored in ["HUP", "HUP INT QUIT TERM USR1 USR2"] {
        let recording = Recording::new();
        let server = "kill -HUP $PPID $$; echo alive";
        let script = format!("trap '' {ignored}; exec {MCPASSAY} record --out $0 -- sh -c '{server}'");
        let output = feed(Command::new("sh").args(["-c", &script]).arg(recording.path()), Vec::new());
        assert!(output.status.success() && output.stdout == b"alive\n", "{output:?}");
    }
}

#[test]
fn a_child_that_keeps_printing_is_not_waited_for_but_the_servers_output_is() {
    let script = "(while echo; do sleep 0.02; done) & head -c 300000 /dev/zero; exit 4";
    let output = feed(&mut Recording::new().record(&["--", "sh", "-c", script]), Vec::new());
    assert_eq!((output.status.code(), output.stdout.iter().filter(|byte| **byte == 0).count()), (Some(4), 300_000));
}

#[test]
fn late_progress_of_a_cancelled_request_is_not_held_against_the_next() {
    let mut again = call(2);
    again.1["params"]["_meta"]["progressToken"] = 1.into();
    let cancel = ('>', json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    let session = |end: Vec<(char, Value)>| {
        Recording::written([vec![call(1)], end, vec![again.clone(), progress(1), progress(1), answer(2)]].concat())
            .findings()
    };
    assert_eq!(session(vec![cancel.clone()]), [""; 0]);
    assert_eq!(session(vec![answer(1), cancel.clone()]), ["progress.increases"]);
    assert_eq!(session(vec![cancel, answer(1)]), ["progress.increases"]);
}

#[test]
fn two_endpoints_without_session_ids_are_kept_apart() {
    let findings = |path: &str| {
        let openings =
            [http_opening("/mcp", "", json!({"tools": {}})), http_opening("/other", "", json!({"prompts": {}}))];
        let last = (later(&format!("POST {path}"), ""), call(1).1, json_response("", answer(1).1));
        Recording::exchanged(openings.concat().into_iter().chain([last])).findings()
    };
    assert_eq!(findings("/mcp"), [""; 0]);
    assert_eq!(findings("/other"), ["client.capabilities.respected"]);
}
