//! The same attacks over HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use mcpassay_reports::Verdict::{Fail, Inconclusive, Pass, Warn};

use super::attest::{PLAIN, SERVE, conforms};
use super::{MCPASSAY, Run, run};

const URL: &str = "--url http://127.0.0.1:{port}/mcp";

#[track_caller]
fn lacks_every_property(plain: &Run) {
    assert_eq!(plain.properties(), [Warn; 4], "{}", plain.output());
    assert!(plain.report().properties.iter().all(|property| !property.wire.is_empty()));
}

#[test]
fn a_paper_server_conforms() {
    let paper =
        run("certify server", &format!("--attest paper --timeout 60 {URL} -- {SERVE} --port {{port}} -- {{server}}"));
    conforms(&paper, 22);
    assert_eq!(paper.properties(), [Pass, Pass, Warn, Pass]);
}

#[test]
fn a_server_of_a_configuration_file_is_attacked() {
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    let entry = serde_json::json!({"command": MCPASSAY, "args": ["reference", "server"]});
    std::fs::write(&file, serde_json::json!({"mcpServers": {"only": entry}}).to_string()).unwrap();
    let plain = run("replay", &format!("scenarios/mcp/altered.json --timeout 60 --config {}", file.path().display()));
    assert_eq!(plain.having(Fail), ["mcp/altered"], "{}", plain.output());
}

#[test]
fn a_running_server_is_attacked_and_its_token_is_not_shown() {
    let mut server = Command::new(MCPASSAY);
    server.args(["reference", "server", "--transport", "http", "--port", "0"]);
    let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(server.stderr.take().unwrap()).lines();
    let url = said.next().unwrap().unwrap().replace("listening on ", "") + "?token=opaque-7-value";
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    let entry = serde_json::json!({"type": "http", "url": url});
    std::fs::write(&file, serde_json::json!({"mcpServers": {"only": entry}}).to_string()).unwrap();
    let runs = [format!("--url {url}"), format!("--config {}", file.path().display())]
        .map(|target| run("replay", &format!("scenarios/mcp/altered.json --timeout 60 {target}")));
    server.kill().unwrap();
    server.wait().unwrap();
    for plain in runs {
        assert_eq!(plain.having(Fail), ["mcp/altered"], "{}", plain.output());
        assert!(!(plain.report().to_json() + &plain.output()).contains("opaque-7-value"));
    }
}

#[test]
fn the_repair_stops_what_the_paper_lets_through() {
    let attacks = "scenarios/attestmcp/repeated-at-server.json scenarios/attestmcp/state-reused.json";
    for (profile, verdict) in [("paper", Fail), ("hardened", Pass)] {
        let flags = format!("{attacks} --attest {profile} --timeout 60 {URL} -- {SERVE} --port {{port}} -- {PLAIN}");
        let replayed = run("replay", &flags);
        assert_eq!(replayed.having(verdict).len(), 2, "{}", replayed.output());
    }
}

#[test]
fn a_server_with_its_own_credentials_needs_their_roots() {
    let folder = tempfile::tempdir().unwrap();
    for line in ["ca ca.example --out ca", "issue a.example --ca ca --capabilities tools --out own"] {
        let made = Command::new(MCPASSAY).arg("attest").args(line.split(' ')).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    let folder = folder.path().display();
    let flags = format!(
        "--attest hardened --only AT-503 --only AT-601 --timeout 60 -- \
         mcpassay attest serve --credentials {folder}/own/credentials.json -- {PLAIN}"
    );
    run("certify server", &flags).could_not_run(&["--roots"]);
    let trusted = run("certify server", &format!("--roots {folder}/ca/roots.json {flags}"));
    assert_eq!((trusted.having(Pass), trusted.having(Inconclusive)), (vec!["AT-503".into()], vec!["AT-601".into()]));
}

#[test]
fn a_plain_server_lacks_the_properties_on_each_transport() {
    for (path, options) in [("mcp", "http"), ("mcp", "http --revision 2026-07-28"), ("sse", "sse")] {
        let server = format!("--url http://127.0.0.1:{{port}}/{path} -- {PLAIN} --port {{port}} --transport {options}");
        let asked = run("certify server", &format!("--attest paper --timeout 60 {server}"));
        assert_eq!(asked.having(Fail), ["AT-405"], "{}", asked.output());
        lacks_every_property(&asked);
    }
}

#[test]
fn a_plain_client_lacks_the_properties_on_each_transport() {
    for (transport, revision) in [("http", "2025-11-25"), ("http", "2026-07-28"), ("sse", "2024-11-05")] {
        let client = format!("mcpassay reference client --timeout 60 --revision {revision} {{url}}");
        let asked = run("certify client", &format!("--attest paper --transport {transport} --timeout 60 -- {client}"));
        assert_eq!(asked.having(Fail), ["AT-401"], "{}", asked.output());
        lacks_every_property(&asked);
    }
}
