//! With default settings, a user's files lose nothing and a tool that is switched off is not called.

use std::fs;

use serde_json::json;

use crate::program::Folder;

/// A server of 2025-11-25 whose arguments are its name and its read-only tools. It logs each call.
const SERVER: &str = r#"
name=$1; shift
for tool; do
  tools="$tools${tools:+,}"'{"name":"'$tool'","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}'
done
while read -r line; do
  case $line in '{"id":'*) id=${line#*:}; id=${id%%,*} ;; *) continue ;; esac
  case $line in
    *'"initialize"'*) result='"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"'$name'","version":"1"}' ;;
    *'"tools/list"'*) result='"tools":['$tools']' ;;
    *'"tools/call"'*) printf '%s\n' "$line" >> calls; result='"content":[]' ;;
    *) result= ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":{'"$result"'}}'
done
"#;
const REVISION: &str = "--revision 2025-11-25";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("server.sh", SERVER);
    folder
}

#[test]
fn an_update_for_another_server_leaves_the_baseline_alone() {
    let folder = folder();
    let scan = "tools scan --fail-on warn --baseline known.json";
    folder.says(&format!("{scan} --update-baseline -- sh server.sh notes a"), 0, "Entries: 1");
    let known = folder.read("known.json");
    folder.says(&format!("{scan} -- sh server.sh mail a"), 1, "schema.open-object");
    folder.says(
        &format!("{scan} --update-baseline -- sh server.sh mail b"),
        0,
        "Entries: 2. Kept those of other targets: notes",
    );
    folder.says(&format!("{scan} --update-baseline -- sh ./server.sh notes-3fa9 c"), 0, "Entries: 2. Removed");
    assert!(known.contains(r#""subject": "a""#) && !folder.read("known.json").contains(r#""subject": "a""#));

    let certify = format!("certify server {REVISION} --scenario lists --only tools.name.format --fail-on warn");
    folder.says(
        &format!("{certify} --baseline other.json --update-baseline -- sh server.sh notes a!"),
        0,
        "Entries: 1",
    );
    folder.says(&format!("{certify} --baseline other.json -- sh server.sh mail a!"), 1, "tools.name.format");
}

#[test]
fn a_baseline_knows_its_program_in_any_environment_and_no_other() {
    let (folder, scan) = (folder(), format!("tools scan {REVISION} --fail-on warn --baseline known.json"));
    let written = |password: &str| {
        let mut command = folder.command(format!("{scan} --update-baseline -- sh named.sh").split(' '));
        assert!(command.env("DB_PASSWORD", password).output().unwrap().status.success());
        folder.read("known.json")
    };
    folder.write("named.sh", "exec sh server.sh billing-gateway-812 a");
    let known = written("billing-gateway");
    assert!(!known.contains("billing") && known == written(""), "{known}");
    for (name, code) in
        [("billing-gateway-4411", 0), ("billing-gateway-v1.2.4", 0), ("billing", 1), ("FastMCP-ab12", 1)]
    {
        folder.exits(&format!("{scan} -- sh server.sh {name} a"), code);
    }
}

#[test]
fn a_lock_loses_neither_another_server_nor_its_signature_unasked() {
    let (folder, pin) = (folder(), format!("tools pin {REVISION}"));
    folder.says("attest key --out key.json", 0, "");
    folder.says(&format!("{pin} --key key.json -- sh server.sh notes a b c"), 0, "Wrote");
    let lock = folder.read("mcpassay-tools.lock");
    folder.says(&format!("{pin} -- sh server.sh notes a b c"), 2, "is signed with the key");
    folder.says(&format!("{pin} --key key.json -- sh server.sh mail a x"), 2, "another server, with the tool b");
    let wider = format!("{pin} --key key.json -- sh server.sh mail a b c w x y z");
    folder.says(&wider, 2, "another server, without the tool w");
    assert_eq!(folder.read("mcpassay-tools.lock"), lock);
    folder.says(&format!("{pin} --key key.json -- sh server.sh notes a b d"), 0, "No longer pinned: the tool c.");
    folder.says(&format!("{pin} --replace -- sh server.sh mail x"), 0, "is gone, and the approvals");
}

#[test]
fn an_earlier_finding_is_kept_with_its_transcript() {
    let (folder, name) = (folder(), "survives.bad-json.2025-11-25");
    let server = "mcpassay reference server --fault crashes-on-bad-json";
    let fuzz = format!("fuzz server {REVISION} --seed 1 --cases 400 --jobs 1 --max-findings 1 --out out -- {server}");
    let earlier = json!({"format": 1, "fuzz": "server", "case": {"steps": []}}).to_string();
    fs::create_dir_all(folder.path().join("out/transcripts")).unwrap();
    for _ in 0..2 {
        fs::write(folder.path().join(format!("out/{name}.json")), &earlier).unwrap();
        fs::write(folder.path().join(format!("out/transcripts/{name}.json")), "its transcript").unwrap();
        folder.says(&fuzz, 1, &format!("mcpassay replay out/{name}.json"));
        assert_ne!(folder.read(&format!("out/{name}.json")), earlier);
        assert_eq!(folder.read(&format!("out/{name}.earlier-1.json")), earlier);
        assert_eq!(folder.read(&format!("out/transcripts/{name}.earlier-1.json")), "its transcript");
    }
    assert!(!folder.path().join(format!("out/{name}.earlier-2.json")).exists());
}

#[test]
fn a_tool_that_is_switched_off_is_called_only_by_name() {
    let folder = folder();
    let entry = json!({"command": "sh", "args": ["server.sh", "notes", "kept", "barred"], "disabledTools": ["barred"]});
    fs::write(folder.path().join("mcp.json"), json!({"mcpServers": {"notes": entry}}).to_string()).unwrap();
    let called = |command: &str| {
        fs::write(folder.path().join("calls"), "").unwrap();
        folder.run(&format!("{command} --config mcp.json"));
        ["\"kept\"", "\"barred\""].map(|tool| folder.read("calls").contains(tool))
    };
    let certify = format!("certify server {REVISION} --only tools.works --only tools.call.* --timeout 2");
    let (scan, fuzz) = (format!("tools scan {REVISION}"), format!("fuzz server {REVISION} --seed 1 --time 4"));
    for command in [&certify, &scan, &format!("{scan} --tools all"), &fuzz, "replay mcp/repeated-at-server --timeout 2"]
    {
        assert_eq!(called(command), [true, false], "{command}");
    }
    assert_eq!(called(&format!("{scan} --tools barred")), [false, true]);
}

#[test]
fn utf_16_opens_with_its_mark_and_not_without() {
    let folder = folder();
    for (mark, code, words) in [("\u{feff}", 0, "pass"), ("", 2, "byte order mark")] {
        let text = format!(r#"{mark}[{{"name": "add"}}]"#);
        fs::write(folder.path().join("list.json"), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)))
            .unwrap();
        folder.says("tools scan --file list.json", code, words);
    }
}
