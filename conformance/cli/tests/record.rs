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
        let (version, info) = ("2025-11-25", json!({"name": "test", "version": "1"}));
        let opening = [
            (
                '>',
                json!({"id": 0, "method": "initialize", "params": {"protocolVersion": version, "capabilities": {}, "clientInfo": info}}),
            ),
            (
                '<',
                json!({"id": 0, "result": {"protocolVersion": version, "capabilities": {"tools": {"listChanged": true}}, "serverInfo": info}}),
            ),
            ('>', json!({"method": "notifications/initialized"})),
        ];
        let mut text =
            json!({"kind": "recording", "format": 1, "run": "a", "mcpassay": "0.1.0", "server": "test"}).to_string();
        for (n, (mark, mut message)) in opening.into_iter().chain(lines).enumerate().filter(|(_, line)| line.0 != '!') {
            message["jsonrpc"] = "2.0".into();
            let from = if mark == '>' { "client" } else { "server" };
            let event = json!({"ms": n * 1000, "client": 0, "what": "line", "from": from, "bytes": message.to_string(), "pieces": 1});
            text += &format!("\n{}", json!({"run": "a", "n": n, "event": event}));
        }
        let recording = Self::new();
        fs::write(recording.path(), text).unwrap();
        recording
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
    let killed = feed(&mut recording.record(&["--", "sh", "-c", "kill -INT $$"]), Vec::new());
    assert_eq!(killed.status.signal(), Some(Signal::SIGINT as i32));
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
