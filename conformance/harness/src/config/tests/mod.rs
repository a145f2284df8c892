//! The syntax, the variables and the errors of configuration files.

mod products;
mod switches;

use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;

/// A scratch home with a project in it. The user works in `work`.
struct Home {
    root: PathBuf,
    _keep: TempDir,
}

impl Home {
    fn new() -> Self {
        let keep = TempDir::new().unwrap();
        let home = Self { root: keep.path().canonicalize().unwrap(), _keep: keep };
        for folder in ["work", "project/sub"] {
            fs::create_dir_all(home.root.join(folder)).unwrap();
        }
        home
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn read(&self, name: &str, contents: impl AsRef<[u8]>, server: Option<&str>) -> Result<Entry, String> {
        let surroundings = Surroundings {
            variables: pairs(&[
                ("TOKEN", "s3cret"),
                ("EMPTY", ""),
                ("NESTED", "${TOKEN}"),
                ("MCPASSAY_INPUT_KEY", "s3cret"),
            ])
            .into_iter()
            .collect(),
            folder: self.root.join("work"),
            home: Some(self.root.clone()),
            env_file: None,
        };
        read_in(&self.write(name, contents), server, &surroundings).map_err(|error| error.to_string())
    }

    fn path(&self, name: &str) -> String {
        self.root.join(name).display().to_string()
    }
}

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn only(settings: &str) -> String {
    format!("{{\"mcpServers\": {{\"a\":\n{settings}}}}}")
}

#[test]
fn claude_desktop_replaces_no_variable() {
    let file = only(r#"{"command": "npx", "args": ["${TOKEN}", 8080], "env": {"B": 1.50, "A": true, "C": null}}"#);
    let entry = Home::new().read("claude_desktop_config.json", file, None).unwrap();
    assert_eq!(entry.name, "a");
    assert_eq!(entry.command, ["npx", "${TOKEN}", "8080"]);
    assert_eq!(entry.env, pairs(&[("A", "true"), ("B", "1.50")]));
    assert_eq!((entry.cwd, entry.url), (None, None));
}

#[test]
fn claude_code_variables() {
    let home = Home::new();
    let file = only(
        r#"{"command": "${BIN:-node}", "env": {"OWN": "${TOKEN}"}, "args": ["${TOKEN:-x}/${EMPTY:-http://y}/${EMPTY}",
            "${CLAUDE_PROJECT_DIR}", "${NESTED}", "${OWN}", "${1} ${f%.c} $TOKEN ${"]}"#,
    );
    let entry = home.read("project/.mcp.json", file, None).unwrap();
    let project = home.path("project");
    assert_eq!(entry.command, ["node", "s3cret/http://y/", &project, "${TOKEN}", "${OWN}", "${1} ${f%.c} $TOKEN ${"]);
    assert_eq!(entry.env, pairs(&[("OWN", "s3cret")]));
    assert_eq!(entry.cwd, Some(project.into()));
}

#[test]
fn vs_code_workspace() {
    let home = Home::new();
    home.write("project/.env", "A=from file\nB=from file\n");
    let file = r#"{ // comment
        "inputs": [],
        "servers": {
            "other": {"command": "${input:never-read}"},
            /* the one */ "a": {"type": "stdio", "command": "~/bin/x", "cwd": "sub", "envFile": "${workspaceFolder}/.env",
                "env": {"B": "${env:TOKEN}",}, "args": ["${userHome}${/}${workspaceFolderBasename}", "${TOKEN}",],},
        },
    }"#;
    let entry = home.read("project/.vscode/mcp.json", file, Some("a")).unwrap();
    assert_eq!(entry.command, [&home.path("bin/x"), &home.path("project"), "${TOKEN}"]);
    assert_eq!(entry.env, pairs(&[("A", "from file"), ("B", "s3cret")]));
    assert_eq!(entry.cwd, Some(home.root.join("project/sub")));
}

#[test]
fn every_place_for_the_table() {
    for file in [
        r#"{"editor.tabSize": 2, "mcp": {"servers": TABLE}}"#,
        r#"{"mcp.servers": TABLE}"#,
        r#"{"folders": [], "settings": {"mcp": {"servers": TABLE}}}"#,
        r#"{"customizations": {"vscode": {"mcp": {"servers": TABLE}}}}"#,
        r#"{"mcpServers": {"a": {"command": "hidden"}}, "mcpServers": TABLE}"#,
        "TABLE",
    ] {
        let entry = Home::new().read("settings.json", file.replace("TABLE", r#"{"a": {"command": "x"}}"#), None);
        assert_eq!(entry.unwrap().command, ["x"], "{file}");
    }
}

#[test]
fn the_workspace_of_a_users_own_file_is_the_current_folder() {
    let home = Home::new();
    let entry =
        home.read(".cursor/mcp.json", only(r#"{"command": "x", "args": ["${workspaceFolder}"]}"#), None).unwrap();
    assert_eq!((&entry.command[1], entry.cwd), (&home.path("work"), None));
}

#[test]
fn a_command_line_is_split_but_a_path_is_not() {
    let home = Home::new();
    let command =
        |text: &str| home.read("mcp.json", only(&format!(r#"{{"command": "{text}"}}"#)), None).unwrap().command;
    assert_eq!(command("npx -y 'a b'"), ["npx", "-y", "a b"]);
    let program = home.write("My Tools/server", "").display().to_string();
    assert_eq!(command(&program), [program]);
}

#[test]
fn remote_entries() {
    let file = only(
        r#"{"type": "streamable-http", "command": "unused", "url": "https://mcp.invalid/${env:TOKEN}",
            "headers": {"Authorization": "Bearer ${TOKEN}"}}"#,
    );
    let entry = Home::new().read("mcp.json", file, None).unwrap();
    assert!(entry.command.is_empty());
    assert_eq!(entry.url.as_deref(), Some("https://mcp.invalid/s3cret"));
    assert_eq!(entry.headers, pairs(&[("Authorization", "Bearer s3cret")]));
    assert!(!format!("{entry:?}").contains("s3cret"));
}

#[test]
fn projects_of_claude_json() {
    let home = Home::new();
    let file = r#"{"mcpServers": {"a": {"command": "user"}, "b": {"command": "user"}}, "projects": {
        "WORK": {"mcpServers": {"a": {"command": "here"}}},
        "/one": {"mcpServers": {"b": {"command": "one"}, "c": {"command": "one"}, "d": {"command": "one"}}},
        "/two": {"history": [], "mcpServers": {"c": {"command": "two"}}}}}"#
        .replace("WORK", &home.path("work"));
    let read = |name| home.read(".claude.json", &file, Some(name));
    for (name, program) in [("a", "here"), ("b", "user"), ("b@/one", "one"), ("c@/two", "two"), ("d", "one")] {
        assert_eq!(read(name).unwrap().command, [program], "{name}");
    }
    assert_eq!(read("a").unwrap().cwd, Some(home.root.join("work")));
    assert!(read("c").unwrap_err().ends_with(r#"--server: "c@/one", "c@/two""#));
}

#[test]
fn choosing_among_several() {
    let home = Home::new();
    let file = r#"{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y", "disabled": false}}}"#;
    assert!(home.read("mcp.json", file, None).unwrap_err().ends_with(r#"choose one with --server: "a", "b""#));
    assert!(home.read("mcp.json", file, Some("c")).unwrap_err().ends_with(r#"no server named "c"; it has "a", "b""#));
    let file = file.replace("false", "true");
    assert_eq!(home.read("mcp.json", &file, None).unwrap().name, "a");
}

#[test]
fn encodings_and_line_ends() {
    let text = format!("// note\n{}", only(r#"{"command": "é😀"}"#));
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for text in [text.clone(), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
        let marked = format!("\u{feff}{text}");
        for bytes in [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes), marked.into(), text.into()] {
            assert_eq!(Home::new().read("mcp.json", bytes, None).unwrap().command, ["é😀"]);
        }
    }
    for unmarked in [utf16(&text, u16::to_le_bytes), utf16(&only("{}"), u16::to_be_bytes)] {
        assert!(Home::new().read("mcp.json", unmarked, None).unwrap_err().contains("UTF-16 with a byte order mark"));
    }
    assert!(Home::new().read("mcp.json", b"{\n\"\xe9\": 1}", None).unwrap_err().contains("line 2: is not UTF-8"));
}

#[test]
fn env_files() {
    let home = Home::new();
    let read = |text: &str| {
        home.write("work/.env", text);
        home.read("mcp.json", only(r#"{"command": "x", "envFile": ".env"}"#), None).map(|entry| entry.env)
    };
    let text =
        "\u{feff}# note\r\nexport A = p$ss#1 # note\r\n\r\nB=\"x\\n\\\"y\r\nz\" # note\r\nC='\\n'\r\nD=\r\nE=a=b";
    let expected = [("A", "p$ss#1"), ("B", "x\n\"y\nz"), ("C", "\\n"), ("D", ""), ("E", "a=b")];
    assert_eq!(read(text).unwrap(), pairs(&expected));
    assert!(read("A=1\ns3cret\nB=2").unwrap_err().ends_with(".env, line 2: expected NAME=value"));
    assert!(read("A=1\n\nB='s3cret").unwrap_err().ends_with(".env, line 3: the quote is never closed"));
}

#[test]
fn errors_name_the_cause_and_line_but_no_value() {
    for (settings, cause) in [
        (r#""s3cret""#, "must be an object"),
        (r#"{"args": ["s3cret"]}"#, r#"needs "command" or "url""#),
        (r#"{"command": "s3cret", "url": "s3cret"}"#, "has both"),
        (r#"{"command": ["s3cret"]}"#, r#""command" must be a string"#),
        (r#"{"command": "${EMPTY}"}"#, r#""command" is empty"#),
        (r#"{"command": "x", "args": "s3cret"}"#, r#""args" must be an array"#),
        (r#"{"command": "x", "args": ["s3cret\u0000"]}"#, "no NUL"),
        (r#"{"command": "x", "env": ["A=s3cret"]}"#, r#""env" must be an object"#),
        (r#"{"command": "x", "env": {"A=s3cret": ""}}"#, r#"a name in "env""#),
        (r#"{"command": "x", "env": {"A": "s3cret${A}"}}"#, "variable A is not set"),
        (r#"{"command": "x", "env": {"A": "s3cret${input:pin}"}}"#, "${input:pin} is a value that the editor asks for"),
        (r#"{"command": "${config:python.path}"}"#, "only the editor knows"),
        (r#"{"command": "x", "cwd": "gone"}"#, r#""cwd" is not a folder"#),
        (r#"{"command": "x", "envFile": "gone"}"#, "gone: cannot be read"),
        (r#"{"type": "ws", "url": "s3cret"}"#, r#""type" must be"#),
        (r#"{"type": "sse", "command": "s3cret"}"#, r#"needs "url""#),
        (r#"{"url": "localhost:1/s3cret"}"#, "must start with http"),
        (r#"{"url": "http://a.invalid:s3cret"}"#, "invalid port"),
        (r#"{"url": "http://a.invalid", "headers": {"Key: s3cret": ""}}"#, "not a valid header name"),
        (r#"{"url": "http://a.invalid", "headers": {"Key": "s3cret\n"}}"#, "Key may hold only printable ASCII"),
        (r#"{"url": "http://a.invalid", "headers": {"Key": "s3cret\u00a0"}}"#, "Key may hold only printable ASCII"),
        (r#"{"command": "x" "env": "s3cret"}"#, "not valid JSON at column"),
        (r#"{"command": s3cret}"#, "not valid JSON"),
        (r#"{"command": “s3cret”}"#, "typographic quote"),
        (r#"{"command": "C:\s3cret"}"#, "each backslash"),
    ] {
        let error = Home::new().read("mcp.json", only(settings), None).unwrap_err();
        assert!(error.contains("mcp.json, line 2: ") && error.contains(cause), "{settings}: {error}");
        assert!(!error.contains("s3cret"), "{error}");
    }
}

#[test]
fn files_without_servers() {
    let deep = "[".repeat(100_000);
    for (file, cause) in [
        (" \n", "is empty"),
        ("```json\n{}\n```", "Markdown fence"),
        ("[]", "expected an object"),
        (r#"{"mcpServers": {}}"#, "defines no MCP server"),
        (r#"{"mcpServers": []}"#, "a member for each server"),
        (&deep, "not valid JSON"),
    ] {
        let error = Home::new().read("mcp.json", file, None).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_never_leaks_a_value(at in 0..70usize, cut in 0..4usize, insert in r#"[\\"{}\[\]:,$é\n/*u]{0,3}"#) {
        let mut file = only(r#"{"command": "x", "args": ["${TOKEN}"], "env": {"KEY": "s3cret"}}"#);
        file.replace_range(at..at + cut, &insert);
        let outcome = Home::new().read("mcp.json", file, None);
        prop_assert!(!outcome.err().unwrap_or_default().contains("s3cret"));
    }
}
