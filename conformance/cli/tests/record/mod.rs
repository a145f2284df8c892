//! `mcpassay record`, and `mcpassay replay` on what it writes. This file makes the recordings that the tests use.

mod file;
mod relay;
mod secrets;
mod verdicts;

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
