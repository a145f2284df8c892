//! The forms, variables and switches of each product.

use std::io::Write;

use super::{Home, only, pairs};

#[test]
fn each_products_form_of_a_program() {
    for (file, text) in [
        ("settings.json", r#"{"context_servers": {"a": {"command": "x", "args": ["1"], "env": {"K": "v"}}}}"#),
        ("settings.json", r#"{"context_servers": {"a": {"command": {"path": "x", "args": [1], "env": {"K": "v"}}}}}"#),
        ("any.json", r#"{"mcp": {"a": {"type": "local", "command": ["x", "1"], "environment": {"K": "v"}}}}"#),
        ("any.json", &only(r#"{"transport": {"type": "stdio", "command": "x", "args": ["1"], "env": {"K": "v"}}}"#)),
        ("config.toml", "model = 'm'\n[mcp_servers.a]\ncommand = 'x'\nargs = [1]\n[mcp_servers.a.env]\nK = 'v'"),
        ("config.yaml", "extensions:\n  own: {type: builtin}\n  a: {type: stdio, cmd: x, args: [1], envs: {K: v}}"),
        ("config.yaml", "all: &all\n  env: {K: v}\nmcpServers:\n- name: a\n  <<: *all\n  command: x\n  args:\n  - 1"),
    ] {
        let entry = Home::new().read(file, text, None).unwrap();
        assert_eq!((&*entry.name, entry.command, entry.env), ("a", vec!["x".into(), "1".into()], pairs(&[("K", "v")])));
    }
}

#[test]
fn each_products_form_of_a_url() {
    for (file, text) in [
        (
            "config.toml",
            "[mcp_servers.a]\nurl = 'URL'\nbearer_token_env_var = 'TOKEN'\nenv_http_headers = {B = 'UNSET'}",
        ),
        (
            "opencode.json",
            r#"{"mcp": {"a": {"type": "remote", "url": "URL", "headers": {"Authorization": "Bearer {env:TOKEN}"}}}}"#,
        ),
        (
            "a.yaml",
            "extensions:\n a:\n  type: streamable_http\n  uri: URL\n  env_keys: [TOKEN]\n  headers:\n   Authorization: Bearer $TOKEN",
        ),
        (
            "a.yaml",
            "mcpServers:\n- url: URL\n  requestOptions:\n    headers:\n      Authorization: Bearer ${{ secrets.TOKEN }}",
        ),
        (
            "server.json",
            r#"{"remotes": [{"url": "URL", "headers": [{"name": "Authorization", "value": "Bearer {key}", "variables": {"key": {}}}]}]}"#,
        ),
    ] {
        let entry = Home::new().read(file, text.replace("URL", "https://a.invalid/"), None).unwrap();
        assert_eq!(entry.url.unwrap(), "https://a.invalid/");
        assert_eq!(entry.headers, pairs(&[("Authorization", "Bearer s3cret")]), "{text}");
    }
}

#[test]
fn a_variable_is_replaced_as_its_product_does_or_refused_by_name() {
    let home = Home::new();
    home.write("value", " from file\n");
    home.write("plugin/.claude-plugin/plugin.json", r#"{"userConfig": {"mode": {"default": "fast"}}}"#);
    let read = |file: &str, text: &str| {
        let entry = only(&format!(r#"{{"command": "x", "args": ["{text}"]}}"#));
        home.read(file, entry, None).map(|entry| entry.command[1].replace(home.path("").trim_end_matches('/'), ""))
    };
    for (file, text, value) in [
        (".gemini/settings.json", "$TOKEN/${TOKEN}/pa$word/$1", "s3cret/s3cret/pa$word/$1"),
        ("e/gemini-extension.json", "${extensionPath}${/}a ${workspacePath}", "/e/a /work"),
        ("mcp_config.json", "${file:~/value}", "from file"),
        ("opencode.json", "{file:value} {env:TOKEN} ${TOKEN}", "from file s3cret ${TOKEN}"),
        ("cline_mcp_settings.json", "${env:TOKEN} ${TOKEN} $TOKEN", "s3cret ${TOKEN} $TOKEN"),
        ("plugin/.mcp.json", "${CLAUDE_PLUGIN_ROOT} ${CLAUDE_PROJECT_DIR}", "/plugin /work"),
        ("plugin/.mcp.json", "${user_config.mode} ${user_config.key}", "fast s3cret"),
        (".cursor/mcp.json", "${input:key} ${TOKEN:+x} ${TOKEN:0:2}", "s3cret ${TOKEN:+x} ${TOKEN:0:2}"),
        ("plugin/.claude-plugin/plugin.json", "${CLAUDE_PLUGIN_ROOT}", "/plugin"),
    ] {
        assert_eq!(read(file, text).as_deref(), Ok(value), "{file}");
    }
    let script = home.read("mcp.json", only(r#"{"command": "sh", "args": ["-c", "x $TOKEN"]}"#), None);
    assert_eq!(script.unwrap().command[2], "x $TOKEN");
    for (file, text, cause) in [
        (".gemini/settings.json", "$UNSET", "UNSET is not set"),
        ("mcp.json", "Bearer $TOKEN", "hosts differ on $TOKEN"),
        ("mcp.json", "${CLAUDE_PLUGIN_ROOT}", "CLAUDE_PLUGIN_ROOT is not set"),
        ("mcp.json", "${vault:path}", "${vault:path}"),
        (".mcp.json", "${file:value}", "${file:value}"),
        (".mcp.json", "${user_config.other}", "set MCPASSAY_INPUT_OTHER"),
        (".mcp.json", "${UNSET:-${TOKEN}}", "holds another variable"),
        ("mcp_config.json", "${file:gone}", "gone: cannot be read"),
    ] {
        assert!(read(file, text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_server_that_is_switched_off_is_refused_even_by_name() {
    let entry = r#""mcpServers": {"a": {"command": "x"}}"#;
    let own = [
        ("mcp.json", only(r#"{"command": "x", "disabled": "true"}"#)),
        ("mcp.json", only(r#"{"command": "x", "isActive": false}"#)),
        ("mcp.json", r#"{"context_servers": {"a": {"command": "x", "enabled": false}}}"#.into()),
        ("mcp.json", format!(r#"{{{entry}, "mcp": {{"excluded": ["A"]}}}}"#)),
        ("mcp.json", format!(r#"{{{entry}, "mcp": {{"allowed": ["b"]}}}}"#)),
        (".claude.json", format!(r#"{{{entry}, "projects": {{"HOME/work": {{"disabledMcpServers": ["a"]}}}}}}"#)),
        ("config.toml", "[mcp_servers.a]\ncommand = 'x'\nenabled = false".into()),
        ("config.yaml", "extensions:\n  a: {type: stdio, cmd: x, enabled: False}".into()),
    ];
    for (file, text) in own {
        let home = Home::new();
        for name in [None, Some("a")] {
            let error = home.read(file, text.replace("HOME/", &home.path("")), name).unwrap_err();
            assert!(error.contains("is switched off by"), "{text}: {error}");
        }
    }
    for (file, other, text) in [
        ("project/.mcp.json", "project/.claude/settings.local.json", r#"{"disabledMcpjsonServers": ["a"]}"#),
        ("project/.mcp.json", ".claude.json", r#"{"projects": {"HOME/project": {"disabledMcpServers": ["a"]}}}"#),
        ("p/.claude-plugin/plugin.json", ".claude/settings.json", r#"{"enabledPlugins": {"p@shop": false}}"#),
        ("work/.gemini/settings.json", ".gemini/mcp-server-enablement.json", r#"{"a": {"enabled": false}}"#),
        (
            "p/gemini-extension.json",
            ".gemini/extensions/extension-enablement.json",
            r#"{"p": {"overrides": ["!HOME/*"]}}"#,
        ),
        (".config/opencode/opencode.json", "work/opencode.json", r#"{"mcp": {"a": {"enabled": false}}}"#),
    ] {
        let (home, whole) = (Home::new(), format!(r#"{{"name": "p", {entry}}}"#));
        assert!(home.read(file, &whole, None).is_ok());
        home.write(other, text.replace("HOME/", &home.path("")));
        let error = home.read(file, &whole, None).unwrap_err();
        assert!(error.contains("is switched off by") && error.contains(other), "{error}");
    }
}

#[test]
fn packages_of_the_registry() {
    let read = |package: &str| {
        let text = format!(r#"{{"packages": [{{"identifier": "p", {package}}}]}}"#);
        Home::new().read("server.json", text, None).map(|entry| (entry.command.join(" "), entry.url))
    };
    let inputs = r#""version": "1.0", "environmentVariables": [{"name": "TOKEN", "isRequired": true}, {"name": "NONE"}],
        "packageArguments": [{"type": "named", "name": "--port", "default": "80"}, {"type": "named", "name": "--no",
        "format": "string"}, {"type": "positional", "valueHint": "key"}],
        "transport": {"type": "streamable-http", "url": "http://localhost:{--port}/"}"#;
    for (kind, start) in [("npm", "npx -y p@1.0"), ("pypi", "uvx p@1.0"), ("oci", "docker run -i --rm -e TOKEN p:1.0")]
    {
        let expected = (format!("{start} --port 80 s3cret"), Some("http://localhost:80/".into()));
        assert_eq!(read(&format!(r#""registryType": "{kind}", {inputs}"#)), Ok(expected));
    }
    for (package, cause) in [
        (r#""registryType": "npm""#, "no \"version\""),
        (r#""registry_type": "mcpb""#, "fetch this one"),
        (r#""registryType": "npm", "version": "1", "registryBaseUrl": "https://own.invalid""#, "registryBaseUrl"),
        (r#""environmentVariables": [{"name": "A", "isRequired": true}]"#, "set MCPASSAY_INPUT_A"),
    ] {
        assert!(read(package).unwrap_err().contains(cause), "{package}");
    }
}

#[test]
fn a_bundle_is_unpacked_to_one_place() {
    let manifest = r#"{"name": "a", "user_config": {"folders": {"default": ["${HOME}/one", "two"]}}, "server": {
        "mcp_config": {"command": "${__dirname}/run", "args": ["${user_config.folders}"], "env": {"A": "1", "B": "1"},
        "platform_overrides": {"linux": {"env": {"B": "2"}}, "darwin": {"env": {"B": "2"}}}}}}"#;
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in [("manifest.json", manifest), ("run", "")] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    let (home, bytes) = (Home::new(), archive.finish().unwrap().into_inner());
    let entry = home.read("a.mcpb", &bytes, None).unwrap();
    assert_eq!(entry.command[1..], [&home.path("one"), "two"]);
    assert_eq!(entry.env, pairs(&[("A", "1"), ("B", "2")]));
    assert!(std::fs::exists(&entry.command[0]).unwrap());
    assert_eq!(home.read("b.dxt", &bytes, None), Ok(entry));
    assert!(home.read("a.mcpb", &bytes[..100], None).unwrap_err().contains("cannot be unpacked"));
    assert!(home.read("a.json", &bytes, None).unwrap_err().contains("is a zip archive"));
}

#[test]
fn errors_of_toml_and_yaml_name_the_cause_but_no_value() {
    let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (file, text, cause) in [
        ("a.toml", "a = 1\nb = s3cret", "line 2: not valid TOML"),
        ("a.toml", &format!("a = {}", "[".repeat(100_000)), "not valid TOML"),
        ("a.toml", "[mcp_servers.a]\nurl = 'http://a.invalid'\nbearer_token_env_var = 's3cret'", "line 3"),
        ("a.yaml", "a: 1\nb: s3cret: c", "line 2: not valid YAML"),
        ("a.yaml", &format!("a0: &a0 s3cret\n{bomb}"), "aliases"),
        ("a.yaml", &"- ".repeat(1000), "too deeply"),
        ("a.yaml", "mcpServers:\n- uses: some/block", "\"uses\""),
        ("a.json", r#"{"context_servers": {"a": {"settings": {}}}}"#, "an extension of Zed"),
        ("a.toml", "```toml\n[mcp_servers.a]", "Markdown fence"),
        ("a.yaml", "extensions:\n  a: {args: []}", "needs \"command\""),
        ("config", "[mcp_servers.a]", "end in .toml"),
    ] {
        let error = Home::new().read(file, text, None).unwrap_err();
        assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
}
