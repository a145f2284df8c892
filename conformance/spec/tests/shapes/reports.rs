//! What a mismatch says, and that a hostile message costs little.

use mcpassay_spec::Revision::{self, V2024_11_05, V2025_11_25, V2026_07_28};
use mcpassay_spec::Role;
use mcpassay_spec::shapes::{MAX_MISMATCHES, Shapes};
use serde_json::{Value, json};

fn said(revision: Revision, method: &str, result: &Value) -> Vec<String> {
    let found = Shapes::Table.result(revision, method, result).unwrap();
    found.iter().map(|mismatch| format!("{} {mismatch}", mismatch.within)).collect()
}

#[test]
fn the_discriminator_selects_the_alternative_that_is_reported() {
    let result = json!({"content": [{"type": "image", "text": "", "data": 7}]});
    assert_eq!(
        said(V2025_11_25, "tools/call", &result),
        [
            "ImageContent /content/0/data: expected a string, found 7",
            "ImageContent /content/0/mimeType: missing; expected a string"
        ]
    );
}

#[test]
fn an_unknown_discriminator_lists_those_of_the_revision() {
    let result = json!({"content": [{"type": "audio", "data": "", "mimeType": ""}]});
    assert_eq!(
        said(V2024_11_05, "tools/call", &result),
        [r#"ContentBlock /content/0/type: expected "text" or "image" or "resource", found "audio""#]
    );
    assert!(said(V2025_11_25, "tools/call", &result).is_empty());
}

#[test]
fn a_request_inside_a_result_is_checked() {
    let asked = json!({"a/b": {"method": "elicitation/create", "params": {"mode": "url", "message": ""}}});
    assert_eq!(
        said(V2026_07_28, "prompts/get", &json!({"resultType": "input_required", "inputRequests": asked})),
        ["ElicitRequestURLParams /inputRequests/a~1b/params/url: missing; expected a string"]
    );
}

#[test]
fn a_wrong_result_type_is_the_only_mismatch() {
    for (method, result) in
        [("tools/list", json!({"resultType": "input_required"})), ("tools/call", json!({"content": []}))]
    {
        let found = Shapes::Table.result(V2026_07_28, method, &result).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|mismatch| mismatch.path.as_str())), ["/resultType"], "{method}");
    }
}

#[test]
fn a_method_belongs_to_a_sender_and_a_revision() {
    assert_eq!(Shapes::Table.request(V2025_11_25, Role::Server, "ping", None), Some(Vec::new()));
    assert_eq!(Shapes::Table.request(V2026_07_28, Role::Client, "ping", None), None);
    assert_eq!(Shapes::Table.request(V2025_11_25, Role::Server, "tools/list", None), None);
    assert_eq!(Shapes::Table.request(V2026_07_28, Role::Client, "tools/list", None).unwrap().len(), 1);
}

#[test]
fn a_hostile_message_gets_a_few_short_mismatches() {
    let long = "é".repeat(100_000);
    let arguments = Value::from_iter((0..50).map(|index| (format!("{long}{index}"), json!([long]))));
    let params = json!({"name": "prompt", "arguments": arguments});
    let found = Shapes::Table.request(V2025_11_25, Role::Client, "prompts/get", Some(&params)).unwrap();
    assert_eq!(found.len(), MAX_MISMATCHES);
    assert!(found.iter().all(|mismatch| mismatch.to_string().len() < 400));
}
