//! Schemas that a user supplies.

use mcpassay_spec::Revision::V2026_07_28;
use mcpassay_spec::Role;
use mcpassay_spec::shapes::Shapes;
use serde_json::{Value, json};

fn schema() -> Value {
    let tagged = |tag, member| json!({"properties": {"type": {"const": tag}}, "required": ["type", member]});
    json!({"$defs": {
        "ClientRequest": {"anyOf": [{"$ref": "#/$defs/WeighRequest"}]},
        "WeighRequest": {"properties": {"method": {"const": "weigh"}, "params": {"required": ["ore"]}}, "required": ["params"]},
        "WeighResult": {"properties": {"weight": {"anyOf": [tagged("exact", "grams"), tagged("rough", "about")]}}},
        "Error": {"required": ["code"]},
    }})
}

#[test]
fn a_draft_defines_its_own_methods() {
    let draft = Shapes::draft(schema()).unwrap();
    let request = |method, params| draft.request(V2026_07_28, Role::Client, method, params);
    let (good, bad) = (json!({"ore": 1}), json!({}));
    assert_eq!(request("weigh", Some(&good)), Some(Vec::new()));
    assert_eq!(request("weigh", Some(&bad)).unwrap()[0].to_string(), "/ore: missing");
    assert_eq!(request("weigh", None).unwrap()[0].to_string(), "the params are missing");
    assert_eq!(request("tools/list", None), None);
}

#[test]
fn a_draft_reports_the_alternative_that_the_discriminator_selects() {
    let found = Shapes::draft(schema()).unwrap().result(V2026_07_28, "weigh", &json!({"weight": {"type": "rough"}}));
    assert_eq!(found.unwrap()[0].to_string(), "/weight/about: missing");
}

#[test]
fn a_value_past_the_depth_limit_is_not_walked() {
    let deep = (0..200).fold(json!(0), |inner, _| Value::Array(vec![inner]));
    let found = Shapes::draft(schema()).unwrap().result(V2026_07_28, "weigh", &deep).unwrap();
    assert!(found[0].problem.contains("levels deep"));
}

#[test]
fn an_unusable_schema_is_a_clear_error() {
    let with = |name: &str, definition| {
        let mut schema = schema();
        schema["$defs"][name] = definition;
        schema
    };
    for (schema, cause) in [
        (json!([]), "no `$defs`"),
        (json!({"$defs": {}}), "no `ClientRequest`"),
        (with("WeighRequest", json!({"$ref": "#/$defs/WeighRequest"})), "no constant `method`"),
        (with("WeighResult", json!({"$ref": "https://schemas.invalid/result.json"})), "schemas.invalid"),
        (with("WeighResult", json!({"$ref": "#/$defs/Absent"})), "Absent"),
        (with("WeighResult", json!({"type": 7})), "not a valid"),
    ] {
        let error = Shapes::draft(schema).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
