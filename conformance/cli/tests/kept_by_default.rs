//! With default settings, a user's files lose nothing and a tool that is switched off is not called.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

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

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("server.sh"), SERVER).unwrap();
    folder
}

/// The exit code, and all that was printed.
fn run(folder: &TempDir, line: &str) -> (i32, String) {
    let program = env!("CARGO_BIN_EXE_mcpassay");
    let words = line.split(' ').map(|word| if word == "mcpassay" { program } else { word });
    let output = Command::new(program).args(words).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn says(folder: &TempDir, line: &str, code: i32, words: &str) {
    let (ended, said) = run(folder, line);
    assert!(ended == code && said.contains(words), "{ended}: {said}");
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn an_update_for_another_server_leaves_the_baseline_alone() {
    let folder = folder();
    let scan = "tools scan --fail-on warn --baseline known.json";
    says(&folder, &format!("{scan} --update-baseline -- sh server.sh notes a"), 0, "Entries: 1");
    let known = read(&folder, "known.json");
    says(&folder, &format!("{scan} -- sh server.sh mail a"), 1, "schema.open-object");
    says(
        &folder,
        &format!("{scan} --update-baseline -- sh server.sh mail b"),
        0,
        "Entries: 2. Kept those of other targets: notes",
    );
    says(&folder, &format!("{scan} --update-baseline -- sh ./server.sh notes-3fa9 c"), 0, "Entries: 2. Removed");
    assert!(known.contains(r#""subject": "a""#) && !read(&folder, "known.json").contains(r#""subject": "a""#));

    let certify = format!("certify server {REVISION} --scenario lists --only tools.name.format --fail-on warn");
    says(
        &folder,
        &format!("{certify} --baseline other.json --update-baseline -- sh server.sh notes a!"),
        0,
        "Entries: 1",
    );
    says(&folder, &format!("{certify} --baseline other.json -- sh server.sh mail a!"), 1, "tools.name.format");
}

#[test]
fn a_lock_loses_neither_another_server_nor_its_signature_unasked() {
    let (folder, pin) = (folder(), format!("tools pin {REVISION}"));
    says(&folder, "attest key --out key.json", 0, "");
    says(&folder, &format!("{pin} --key key.json -- sh server.sh notes a b c"), 0, "Wrote");
    let lock = read(&folder, "mcpassay-tools.lock");
    says(&folder, &format!("{pin} -- sh server.sh notes a b c"), 2, "is signed with the key");
    says(&folder, &format!("{pin} --key key.json -- sh server.sh mail a x"), 2, "another server, with the tool b");
    assert_eq!(read(&folder, "mcpassay-tools.lock"), lock);
    says(&folder, &format!("{pin} --key key.json -- sh server.sh notes a b d"), 0, "No longer pinned: the tool c.");
    says(&folder, &format!("{pin} --replace -- sh server.sh mail x"), 0, "is gone, and the approvals");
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
        says(&folder, &fuzz, 1, &format!("mcpassay replay out/{name}.json"));
        assert_ne!(read(&folder, &format!("out/{name}.json")), earlier);
        assert_eq!(read(&folder, &format!("out/{name}.earlier-1.json")), earlier);
        assert_eq!(read(&folder, &format!("out/transcripts/{name}.earlier-1.json")), "its transcript");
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
        run(&folder, &format!("{command} --config mcp.json"));
        ["\"kept\"", "\"barred\""].map(|tool| read(&folder, "calls").contains(tool))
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
        says(&folder, "tools scan --file list.json", code, words);
    }
}
