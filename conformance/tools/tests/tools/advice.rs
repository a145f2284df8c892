//! Advice on loose schemas and on credentials in a configuration.

use mcpassay_tools::advice::{plain_secrets, weak_schema};
use serde_json::{Value, json};

#[test]
fn weak_schemas() {
    let weaknesses = |field: Value| {
        let tool =
            json!({"inputSchema": {"type": "object", "additionalProperties": false, "properties": {"a": field}}});
        weak_schema(&tool).iter().map(|(rule, fields)| format!("{} {}", rule.id, fields.join(" "))).collect::<String>()
    };
    assert_eq!(weaknesses(json!({"items": {"type": "object"}})), "schema.open-object /inputSchema/properties/a/items");
    assert_eq!(weaknesses(json!({"type": ["string", "null"]})), "schema.unbounded-string /inputSchema/properties/a");
    for pattern in ["[a-z]", "^a|b$", r"^a\$"] {
        assert!(weaknesses(json!({"pattern": pattern})).starts_with("schema.unanchored-pattern"), "{pattern}");
    }
    for pattern in ["^(a|b)$", "^a$|^b$", "^[|+]{1,3}$"] {
        assert_eq!(weaknesses(json!({"type": "string", "pattern": pattern})), "", "{pattern}");
    }
}

#[test]
fn credentials_but_not_references_to_them() {
    let settings = json!({
        "args": ["--api-key", "placeholder", "--token=placeholder", "db://u:placeholder@db.invalid", "--key-file", "key.pem", "Authorization: Bearer placeholder"],
        "env": {"A_TOKEN": "placeholder", "B_TOKEN": "${env:B}", "C_KEY": "/run/key", "D_KEY": "<your key>", "MAX_TOKENS": "100000", "MODE": "production"},
        "headers": {"Authorization": "Bearer ${TOKEN}", "X-Api-Key": "placeholder"},
        "url": "https://api.invalid/mcp?v=2&token=placeholder",
    });
    assert_eq!(
        plain_secrets(&settings),
        ["/args/1", "/args/2", "/args/3", "/args/6", "/env/A_TOKEN", "/headers/X-Api-Key", "/url"]
    );
}
