//! `report sign` and `report verify`.

use serde_json::Value;

use crate::program::Folder;

const PASSING: &str = r#"{"format": 1, "mcpassay": "0.1.0", "command": "certify server",
    "subjects": [{"name": "python server.py", "facts": {"server": "files 1.2"}}],
    "results": [
        {"id": "a", "subject": "python server.py", "revision": "2025-11-25", "verdict": "pass"},
        {"id": "b", "subject": "python server.py", "revision": "2026-07-28", "verdict": "inconclusive"}]}"#;

fn new_key(folder: &Folder, name: &str) -> String {
    let said = folder.exits(&format!("attest key --out {name}"), 0);
    said.split_whitespace().find(|word| word.len() == 44 && word.ends_with('=')).unwrap().to_owned()
}

/// Signs `report.json`, and gives the command that verifies it.
fn signed(folder: &Folder, flags: &str) -> String {
    let _ = std::fs::remove_file(folder.file("key"));
    let key = new_key(folder, "key");
    folder.exits(&format!("report sign report.json --key key --out certificate --badge badge.svg {flags}"), 0);
    format!("report verify certificate --public-key {key}")
}

#[test]
fn a_certificate_is_bound_to_its_signer_report_and_artifact() {
    let folder = Folder::new();
    folder.write("report.json", PASSING);
    folder.write("server.tgz", "abc");
    let verify = signed(&folder, "--artifact server.tgz");
    folder.write("report.json", PASSING.replace('\n', "\r\n"));
    let said = folder.exits(&format!("{verify} --report report.json --artifact server.tgz"), 0);
    for words in [
        "passed, in a full run",
        "files 1.2",
        "mcpassay 0.1.0",
        "revisions     2025-11-25\n",
        "not exercised b\n",
        "ba7816bf8f01cfea",
    ] {
        assert!(said.contains(words), "{words:?} is not in {said}");
    }
    assert!(folder.read("badge.svg").contains("MCP server: passed"));

    folder.write("other.json", PASSING.replace("inconclusive", "pass"));
    folder.says(&format!("{verify} --report other.json"), 1, "another report");
    folder.says(&format!("{verify} --artifact other.json"), 1, "not about that artifact");
    folder.says(&format!("report verify certificate --public-key {}", new_key(&folder, "other")), 1, "another key");
    folder.says("report verify certificate --public-key key", 2, "32 bytes in Base64");
    folder.says("report sign report.json --key key --out ./key", 2, "would be replaced");
}

#[test]
fn no_member_can_be_changed_dropped_or_added() {
    let folder = Folder::new();
    folder.write("report.json", PASSING);
    let verify = signed(&folder, "");
    let genuine: Value = serde_json::from_str(&folder.read("certificate")).unwrap();
    let members = genuine["statement"].as_object().unwrap().keys().map(String::as_str);
    for member in members.chain(["endorsed_by"]) {
        let mut forged = genuine.clone();
        let statement = forged["statement"].as_object_mut().unwrap();
        if statement.remove(member).is_none() {
            statement.insert(member.into(), "us".into());
        }
        folder.write("certificate", &forged);
        folder.says(&verify, 1, "does not match");
    }
    folder.write("certificate", genuine.to_string().replace("files 1.2", "files 1.3"));
    folder.says(&verify, 1, "does not match");
}

#[test]
fn a_lesser_run_cannot_pass_for_a_full_one() {
    let folder = Folder::new();
    folder
        .write("servers.json", r#"{"mcpServers": {"one": {"command": "mcpassay", "args": ["reference", "server"]}}}"#);
    folder.write("shallow.toml", "extends = 'attestmcp-hardened'\nbounds.connections = 2");
    let lesser = [
        ("model check attestmcp-hardened --property least-privilege", 3, "partial"),
        ("model check attestmcp-hardened --shard 1/8", 3, "partial"),
        ("model check attestmcp-hardened --time 1ms", 3, "incomplete"),
        ("model check shallow.toml", 3, "partial"),
        ("model check mcp --baseline known.json --update-baseline", 3, "baselined"),
        ("model check mcp", 1, "failed"),
        ("replay attestmcp/stripped --attest hardened", 3, "partial"),
        ("tools scan --tools none -- mcpassay reference server", 3, "partial"),
        ("tools scan --config servers.json --server one", 3, "partial"),
    ];
    for (line, code, standing) in lesser {
        let (line, target) = line.split_at(line.find(" -- ").unwrap_or(line.len()));
        folder.run(&format!("{line} --json report.json --junit junit.xml{target}"));
        assert!(standing == "failed" || folder.read("junit.xml").contains("the run is complete"), "{line}");
        let said = folder.exits(&signed(&folder, ""), code).to_lowercase();
        assert!(said.contains(&format!("result        {standing}")), "{line}\n{said}");
        let badge = folder.read("badge.svg");
        assert!(badge.contains(standing) && !badge.contains("passed"), "{line}");
    }
}

#[test]
fn nor_can_a_sample_or_a_failure_that_is_merely_marked_as_accepted() {
    let folder = Folder::new();
    folder.write("report.json", PASSING.replacen('{', r#"{"cases": 7,"#, 1));
    folder.says(&signed(&folder, ""), 3, "the fuzzer played 7 ");
    assert!(!folder.read("badge.svg").contains("passed"));
    folder.write("report.json", PASSING.replace(r#""inconclusive""#, r#""fail", "baselined": true"#));
    folder.says(&signed(&folder, ""), 1, "FAILED");
}

#[test]
fn a_run_in_which_tools_never_worked_is_not_signed_as_passed() {
    let folder = Folder::new();
    let run = "certify server --revision 2025-11-25 --only tools.works --json report.json";
    folder.exits(&format!("{run} -- mcpassay reference server --fault tools-all-fail"), 3);
    folder.says(&signed(&folder, ""), 3, "Never worked: tools");
    folder.exits(&format!("{run} --only ping.answered --tools none -- mcpassay reference server"), 0);
    folder.says(&signed(&folder, ""), 3, "Not tried: tools");
}
