//! `report render`, and the schema. `conformance/interop/run formats` reads the formats with other programs.

use serde_json::{Value, json};

use crate::program::Folder;

const FILES: [(&str, &str); 5] =
    [("html", "html"), ("markdown", "md"), ("junit", "xml"), ("sarif", "sarif"), ("badge", "svg")];
const BROKEN: &str = "-- mcpassay reference server --revision 2026-07-28 --fault crashes-on-bad-json";

fn every_format(stem: &str) -> String {
    FILES.map(|(flag, suffix)| format!("--{flag} {stem}.{suffix}")).join(" ")
}

/// Makes a member that the schema does not name an error.
fn close(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else { return };
    members.values_mut().for_each(close);
    if members.get("type") == Some(&json!("object")) {
        members.entry("additionalProperties").or_insert(false.into());
    }
}

#[test]
fn a_stored_report_renders_as_the_run_did_and_fits_the_schema() {
    let folder = Folder::new();
    folder.write(
        "known.json",
        r#"{"format": 1, "accepted": [{"id": "survives.bad-json", "reason": "r"}, {"id": "tools.gone"}]}"#,
    );
    let flags = format!("--baseline known.json --fail-on warn --json report.json {}", every_format("now"));
    let shown = folder.exits(&format!("certify server {flags} {BROKEN}"), 1);
    assert_eq!(folder.exits(&format!("report render report.json {}", every_format("later")), 0), shown);
    folder.exits("report render report.json --fail-on fail", 1);
    assert!(!shown.contains('\u{1b}'));
    for (_, suffix) in FILES {
        let text = folder.read(&format!("later.{suffix}"));
        assert_eq!(text, folder.read(&format!("now.{suffix}")));
        let words = ["survives.bad-json", "gone", "Baselined", "least-privilege", "downgrade-pinning"];
        let words = &words[usize::from(suffix == "sarif")..];
        assert!(suffix == "svg" || words.iter().all(|word| text.contains(word)), "{suffix}");
    }

    let mut schema: Value = serde_json::from_str(&folder.exits("report schema", 0)).unwrap();
    close(&mut schema);
    folder.exits("model check mcp --shard 1/2 --json model.json", 1);
    for name in ["report.json", "model.json"] {
        jsonschema::validate(&schema, &serde_json::from_str(&folder.read(name)).unwrap()).unwrap();
    }
}

#[test]
fn the_least_report_and_the_published_one_open() {
    let folder = Folder::new();
    folder.write("least.json", r#"{"format": 1, "results": [{"id": "a", "subject": "s", "verdict": "pass"}]}"#);
    folder.write("empty.json", r#"{"format": 1, "results": []}"#);
    folder.exits(&format!("report render least.json {}", every_format("least")), 0);
    folder.exits(&format!("report render empty.json {}", every_format("empty")), 0);
    assert!(folder.read("empty.html").contains("nothing was exercised") && folder.read("empty.xml").contains("<error"));
    let published = concat!(env!("CARGO_MANIFEST_DIR"), "/../../reports/published/model.json");
    folder.exits(&format!("report render '{published}' {}", every_format("model")), 0);
    assert!(folder.read("model.md").contains("| `revocation` | **fail** | **fail** | pass |"));
}

#[test]
fn markdown_and_a_comparison() {
    let folder = Folder::new();
    folder
        .exits(&format!("certify server --only survives.bad-json --json broken.json --markdown broken.md {BROKEN}"), 1);
    folder.exits("certify server --only survives.bad-json --json clean.json -- mcpassay reference server", 0);
    insta::assert_snapshot!(
        folder.read("broken.md") + &folder.exits("report render broken.json clean.json clean.json", 0)
    );
    folder.says("report render broken.json clean.json --json both.json", 2, "take one report");
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_left_out() {
    let folder = Folder::new();
    let result = |number| json!({"id": "poisoned", "subject": format!("tool-{number}"), "verdict": "fail"});
    folder.write("many.json", json!({"format": 1, "results": (0..3000).map(result).collect::<Vec<_>>()}));
    folder.exits("report render many.json --markdown many.md", 0);
    let page = folder.read("many.md");
    assert!(page.len() < 65_536 && page.contains("3000 rules are broken") && page.contains("do not fit"));
}

#[test]
fn no_file_is_lost_to_a_wrong_path() {
    let folder = Folder::new();
    folder.says("model check mcp --json a --html ./a", 2, "--html and --json both name");
    folder.says("model check mcp --html .", 2, "that is a folder");
    folder.write("file", "");
    for line in [
        "model check file --json ./file",
        "tools scan --file file --sarif file",
        "tools pin --key file --json file -- true",
        "tools pin --json mcpassay-tools.lock -- true",
        "fuzz server --corpus new --json new -- true",
        "certify server --html file -- sh file",
    ] {
        folder.says(line, 2, "would replace");
    }
    folder.says("model check mcp --json file/a --html a.html", 2, "cannot write file/a");
    folder.exits("model check mcp --json a --html a.html", 1);
    folder.says("report render a --html a", 2, "would replace the report");
    folder.says("report render a.html", 2, "not an mcpassay report");
}

#[test]
fn bash_completes_a_flag() {
    let folder = Folder::new();
    folder.write("script", folder.exits("completions bash", 0));
    let complete = "source ./script; COMP_WORDS=(mcpassay model check --sar); COMP_CWORD=3; \
                    _mcpassay mcpassay --sar check; echo $COMPREPLY";
    let output = std::process::Command::new("bash").args(["-c", complete]).current_dir(folder.path()).output().unwrap();
    assert_eq!(output.stdout, b"--sarif\n");
}

#[test]
fn a_report_says_what_its_run_left_out_and_nothing_else() {
    let (folder, server) =
        (Folder::new(), "--only ping.answered --json a.json -- mcpassay reference server --revision 2025-11-25");
    for (tools, is_filter) in [("'*'", false), ("echo", true)] {
        folder.exits(&format!("certify server --tools {tools} {server}"), 0);
        assert_eq!(folder.report("a.json").filters.iter().any(|filter| filter.starts_with("--tools")), is_filter);
    }
    folder.says(&format!("certify server --revision 2025-06-18 {server}"), 3, "speaks only 2025-11-25");
    folder.says("replay a.json", 2, "it is a report");
}
