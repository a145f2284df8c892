//! Servers that a policy or an editor's database switches off, and single tools.

use serde_json::{Value, json};

use super::{Home, only};

const TWO: &str = r#"{"a": {"command": "x"}, "b": {"command": "y"}}"#;

fn store(home: &Home, folder: &str, key: &str, value: &Value) {
    let path = home.write(&format!("{folder}/state.vscdb"), "");
    let database = rusqlite::Connection::open(path).unwrap();
    database.execute("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)", []).unwrap();
    database.execute("INSERT INTO ItemTable VALUES (?1, ?2)", (key, value.to_string().into_bytes())).unwrap();
}

fn opened(home: &Home, storage: &str, member: &str, path: &str) {
    home.write(
        &format!("{storage}/workspace.json"),
        json!({member: format!("file://{}", home.path(path))}).to_string(),
    );
}

/// Which of the servers `a` and `b` of `file` may be started.
fn on(home: &Home, file: &str, table: &str) -> String {
    let is_on = |name: &&str| match home.read(file, format!("{{{table:?}: {TWO}}}"), Some(name)) {
        Ok(_) => true,
        Err(error) if error.contains("the editor's toggle in") => false,
        Err(error) => panic!("{error}"),
    };
    ["a", "b"].into_iter().filter(is_on).collect()
}

#[test]
fn toggles_of_vs_code() {
    let (home, key, storage) = (Home::new(), "mcp.enablement", ".config/Code/User/workspaceStorage/1");
    let of_user = json!([["mcp.config.usrlocal.b", false], ["mcp.config.ws0.a", false]]);
    store(&home, ".config/Code/User/globalStorage", key, &of_user);
    assert_eq!(on(&home, ".config/Code/User/mcp.json", "servers"), "a");
    assert_eq!(on(&home, "project/.vscode/mcp.json", "servers"), "b");
    assert_eq!(on(&home, "copy.json", "servers"), "ab");

    opened(&home, storage, "folder", "project");
    store(&home, storage, key, &json!([["mcp.config.ws0.a", true], ["mcp.config.ws0.b", false]]));
    assert_eq!(on(&home, "project/.vscode/mcp.json", "servers"), "a");
    assert_eq!(on(&home, "other/.vscode/mcp.json", "servers"), "b");

    home.write("all.code-workspace", r#"{"folders": [{"path": "work"}, {"path": "other"}]}"#);
    opened(&home, storage, "workspace", "all.code-workspace");
    store(&home, storage, key, &json!([["mcp.config.ws1.b", false]]));
    assert_eq!(on(&home, "other/.vscode/mcp.json", "servers"), "a");
}

#[test]
fn toggles_of_cursor() {
    let (home, storage) = (Home::new(), ".config/Cursor/User/workspaceStorage/1");
    store(&home, ".config/Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", &json!(["user-a"]));
    opened(&home, storage, "folder", "project");
    store(&home, storage, "cursor/disabledMcpServers", &json!(["project-0-project-b", "user-b"]));
    assert_eq!(on(&home, ".cursor/mcp.json", "mcpServers"), "b");
    assert_eq!(on(&home, "project/.cursor/mcp.json", "mcpServers"), "a");

    home.write(&format!("{storage}/state.vscdb"), "no database");
    let error = home.read("project/.cursor/mcp.json", only(r#"{"command": "x"}"#), None).unwrap_err();
    assert!(error.contains("toggles cannot be read"), "{error}");
}

#[test]
fn policies_of_claude_code() {
    let (local, remote) = (r#"{"command": "x", "args": ["s3cret"]}"#, r#"{"url": "https://mcp.a.invalid:8443/v1"}"#);
    for (entry, list, rules, is_on) in [
        (local, "denied", json!([{"serverCommand": ["x", "${TOKEN}"]}]), false),
        (local, "denied", json!([{"serverCommand": ["x"]}, {"serverUrl": "*"}]), true),
        (remote, "denied", json!([{"serverUrl": "*://*.A.invalid./*"}]), false),
        (remote, "denied", json!([{"serverUrl": "https://mcp.a.invalid:8443"}]), false),
        (remote, "denied", json!([{"serverUrl": "https://mcp.a.invalid/*"}, {"serverUrl": "https://*/V1"}]), true),
        (local, "allowed", json!([]), false),
        (local, "allowed", json!([{"serverName": "a"}, {"serverUrl": "*"}]), true),
        (local, "allowed", json!([{"serverName": "a"}, {"serverCommand": ["y"]}]), false),
    ] {
        let (home, list) = (Home::new(), format!("{list}McpServers"));
        home.write(".claude/settings.json", json!({&list: rules}).to_string());
        let refusal = home.read("project/.mcp.json", only(entry), None).err();
        assert_eq!(refusal.map(|error| error.contains(&list)), (!is_on).then_some(true), "{rules}");
    }
}

#[test]
fn lists_of_tools() {
    let off = |file: &str, text: String| {
        let switches = Home::new().read(file, text, None).unwrap().tool_switches;
        ["get", "put"].into_iter().filter(|tool| switches.is_off(tool)).collect::<Vec<_>>().join(" ")
    };
    for (members, expected) in [
        (r#""disabledTools": ["put"]"#, "put"),
        (r#""disabled_tools": "p*""#, "put"),
        (r#""includeTools": ["get(a)", "put"], "excludeTools": ["put"]"#, "put"),
        (r#""enabled_tools": []"#, "get put"),
        (r#""available_tools": [], "tools": ["*"]"#, ""),
        (r#""available_tools": ["put"], "tools": {"put": {}}"#, "get"),
    ] {
        assert_eq!(off("mcp.json", only(&format!(r#"{{"command": "x", {members}}}"#))), expected, "{members}");
    }
    let claude = |rule| json!({"mcpServers": {"a": {"command": "x"}}, "permissions": {"deny": [rule]}}).to_string();
    let rules = ["mcp__a__put", "mcp__a", "mcp__b__*"];
    assert_eq!(rules.map(|rule| off(".mcp.json", claude(rule))), ["put", "get put", ""]);
    let opencode = json!({"mcp": {"a": {"command": ["x"]}}, "tools": {"a_g*": false, "a_put": true}});
    assert_eq!(off("opencode.json", opencode.to_string()), "get");
}

#[test]
fn a_rule_may_have_the_name_that_the_model_sees() {
    let claude = |rule| json!({"mcpServers": {"my.s": {"command": "x"}}, "permissions": {"deny": [rule]}});
    let opencode = json!({"mcp": {"my.s": {"command": ["x"]}}, "tools": {"my_s_files_read": false}});
    let rules = ["mcp__my_s__files_read", "mcp__my_s__files_r*", "mcp__my.s__files.read"];
    for (file, text) in rules.map(|rule| (".mcp.json", claude(rule))).into_iter().chain([("opencode.json", opencode)]) {
        let switches = Home::new().read(file, text.to_string(), None).unwrap().tool_switches;
        let off = ["files.read", "files/read", "files-read", "files.write"].map(|tool| switches.is_off(tool));
        assert_eq!(off, [true, true, false, false], "{text}");
    }
}
