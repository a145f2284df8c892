//! Validation against the JSON Schemas that a peer supplies, offline and at a bounded cost.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;

/// How many pairs of a subschema and a value one validation may visit.
const FUEL: u32 = 500_000;
const MAX_DEPTH: u32 = 200;
const MAX_VALIDATORS: usize = 512;
const MAX_SCHEMA_BYTES: usize = 1 << 20;
const MAX_PATTERNS: usize = 1000;
/// How often one match may go back, and what that counts for in fuel.
const BACKTRACKS: usize = 10_000;
const PATTERN_FUEL: u32 = 50;

/// Keywords whose subschemas apply to the value itself, and those whose subschemas apply to its parts.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const ON_PARTS: [&str; 7] = [
    "items",
    "prefixItems",
    "additionalItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
];
const MAPS: [&str; 6] = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/// The dialect that `schema` names: `None` if it names none, and `Draft::Unknown` if we do not have it.
fn named_dialect(schema: &Value) -> Option<Draft> {
    let address = schema["$schema"].as_str()?.trim_end_matches('#');
    Some(match address.split_once("://json-schema.org/").map(|(_, path)| path) {
        Some("draft/2020-12/schema") => Draft::Draft202012,
        Some("draft/2019-09/schema") => Draft::Draft201909,
        Some("draft-07/schema") => Draft::Draft7,
        Some("draft-06/schema") => Draft::Draft6,
        Some("draft-04/schema") => Draft::Draft4,
        _ => Draft::Unknown,
    })
}

fn describe(error: &ValidationError) -> String {
    let path = error.instance_path().to_string();
    format!("at {}: {}", if path.is_empty() { "the top" } else { &path }, error.masked_with("the value"))
}

fn is_only_format(error: &ValidationError) -> bool {
    match error.kind() {
        ValidationErrorKind::Format { .. } => true,
        ValidationErrorKind::PropertyNames { error } => is_only_format(error),
        ValidationErrorKind::AnyOf { context } => context.iter().any(|branch| branch.iter().all(is_only_format)),
        _ => false,
    }
}

/// An error holds a copy of the schema for each level that it passes, and a validator compiles every pattern.
fn is_huge(schema: &Value) -> bool {
    let text = schema.to_string();
    text.len() > MAX_SCHEMA_BYTES || text.matches("\"pattern").count() > MAX_PATTERNS
}

/// What makes `schema` invalid, if anything. The outer `None` means that its dialect is unknown, or that it is huge.
///
/// A schema that names no dialect is read as 2020-12, or as any common dialect if `any_dialect` is set.
pub(crate) fn fault(schema: &Value, any_dialect: bool) -> Option<Option<String>> {
    let under = |draft| {
        let validator = match draft {
            Draft::Draft4 => jsonschema::draft4::meta::validator(),
            Draft::Draft6 => jsonschema::draft6::meta::validator(),
            Draft::Draft7 => jsonschema::draft7::meta::validator(),
            Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
            _ => jsonschema::draft202012::meta::validator(),
        };
        // Formats are annotations, and regular expressions differ between engines.
        let mut errors = validator.iter_errors(schema);
        errors.find(|error| !is_only_format(error)).map(|error| describe(&error))
    };
    match named_dialect(schema) {
        _ if is_huge(schema) => None,
        Some(Draft::Unknown) => None,
        Some(draft) => Some(under(draft)),
        None => {
            let older_fits =
                || any_dialect && [Draft::Draft7, Draft::Draft4].into_iter().any(|old| under(old).is_none());
            Some(under(Draft::Draft202012).filter(|_| !older_fits()))
        }
    }
}

/// Why `value` does not fit `schema`, if it does not. The outer `None` means that we cannot tell.
pub fn misfit(schema: &Value, value: &Value) -> Option<Option<String>> {
    let draft = named_dialect(schema).unwrap_or(Draft::Draft202012);
    if draft == Draft::Unknown {
        return None;
    }
    afford(schema, schema, value, 0, &mut { FUEL })?;
    match validator(schema, draft)?.validate(value) {
        Ok(()) => Some(None),
        Err(error) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => None,
        Err(error) => Some(Some(describe(&error))),
    }
}

/// Building a validator costs a hundred times what using it does, and a search uses few schemas very often.
fn validator(schema: &Value, draft: Draft) -> Option<Rc<Validator>> {
    thread_local! {
        static BUILT: RefCell<HashMap<Value, Option<Rc<Validator>>>> = RefCell::default();
    }
    BUILT.with_borrow_mut(|built| {
        if let Some(known) = built.get(schema) {
            return known.clone();
        }
        if built.len() >= MAX_VALIDATORS {
            built.clear();
        }
        built.entry(schema.clone()).or_insert(build(schema, draft).map(Rc::new)).clone()
    })
}

/// Formats, encodings and media types are annotations, though some drafts let a validator insist on them.
fn build(schema: &Value, draft: Draft) -> Option<Validator> {
    let options = jsonschema::options().offline().with_draft(draft).should_validate_formats(false);
    let options = ["base64", "base64url", "base32", "base32hex", "base16"]
        .into_iter()
        .fold(options, |options, encoding| options.without_content_encoding_support(encoding))
        .without_content_media_type_support("application/json")
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(BACKTRACKS));
    (!is_huge(schema)).then(|| options.build(schema).ok())?
}

/// Visits at least what a validator would, and gives up where that would take too long or cannot be foreseen.
fn afford(root: &Value, schema: &Value, value: &Value, depth: u32, fuel: &mut u32) -> Option<()> {
    let matches = usize::from(schema.get("pattern").is_some())
        + members(&schema["patternProperties"]).count() * members(value).count();
    *fuel = fuel.checked_sub(u32::try_from(matches).ok()?.checked_mul(PATTERN_FUEL)?)?;
    *fuel = fuel.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
    if schema.get("$dynamicRef").or(schema.get("$recursiveRef")).is_some() {
        return None;
    }
    let mut visit = |schema, value| afford(root, schema, value, depth + 1, fuel);
    if let Some(reference) = schema["$ref"].as_str() {
        visit(resolve(root, reference)?, value)?;
    }
    let dependent = members(&schema["dependentSchemas"]).chain(members(&schema["dependencies"]));
    for inner in IN_PLACE.iter().flat_map(|keyword| one_or_many(&schema[keyword])).chain(dependent) {
        visit(inner, value)?;
    }
    for inner in
        ON_PARTS.iter().flat_map(|keyword| one_or_many(&schema[keyword])).chain(members(&schema["patternProperties"]))
    {
        for part in members(value).chain(crate::wire::items(value)) {
            visit(inner, part)?;
        }
    }
    for (key, part) in value.as_object().into_iter().flatten() {
        if let Some(inner) = schema["properties"].get(key) {
            visit(inner, part)?;
        }
        if let Some(inner) = schema.get("propertyNames") {
            visit(inner, &Value::Null)?;
        }
    }
    Some(())
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|object| object.values())
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(many) => many,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// The target of a `$ref` that is a JSON pointer into `root`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = reference.strip_prefix('#')?;
    root.pointer(pointer).or_else(|| root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?))
}

/// Calls `visit` on every subschema, saying whether it is reached through `properties` alone.
pub(crate) fn each_subschema<'a>(schema: &'a Value, by_properties: bool, visit: &mut impl FnMut(&'a Value, bool)) {
    for keyword in MAPS {
        for inner in members(&schema[keyword]) {
            let by_properties = by_properties && keyword == "properties";
            visit(inner, by_properties);
            each_subschema(inner, by_properties, visit);
        }
    }
    for inner in IN_PLACE.iter().chain(&ON_PARTS).flat_map(|keyword| one_or_many(&schema[keyword])) {
        visit(inner, false);
        each_subschema(inner, false, visit);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tells_a_fit_from_a_misfit() {
        let schema = json!({"properties": {"a": {"$ref": "#/$defs/a%20b"}}, "$defs": {"a b": {"type": "string"}}});
        assert_eq!(misfit(&schema, &json!({"a": "x"})), Some(None));
        assert!(misfit(&schema, &json!({"a": 1})).unwrap().unwrap().starts_with("at /a"));
    }

    #[test]
    fn costly_and_remote_schemas_are_not_run() {
        let mut definitions = json!({"d40": {}});
        for level in 0..40 {
            let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
            definitions[format!("d{level}")] = json!({"allOf": [next, next]});
        }
        let doubling = json!({"$ref": "#/$defs/d0", "$defs": definitions});
        for schema in [doubling, json!({"$ref": "#"}), json!({"$ref": "https://schemas.invalid/a"})] {
            assert_eq!(misfit(&schema, &json!({})), None);
        }
    }

    #[test]
    fn formats_and_encodings_are_annotations_at_any_depth() {
        let draft = "http://json-schema.org/draft-07/schema#";
        for part in [json!({"pattern": "(?i)a"}), json!({"patternProperties": {"(?P<n>a)": {}}})] {
            assert_eq!(fault(&json!({"$schema": draft, "items": part}), false), Some(None));
        }
        assert!(fault(&json!({"$schema": draft, "items": {"pattern": "(?i)a", "type": 3}}), false).unwrap().is_some());
        for (keyword, name) in [("contentEncoding", "base64"), ("contentMediaType", "application/json")] {
            assert_eq!(misfit(&json!({"$schema": draft, keyword: name}), &json!("not that!")), Some(None));
        }
    }

    #[test]
    fn patterns_and_sheer_size_count_as_cost() {
        let (schema, texts) = (json!({"items": {"pattern": "b"}}), |count| json!(vec!["a"; count]));
        assert!(misfit(&schema, &texts(100)).unwrap().is_some());
        assert_eq!(misfit(&schema, &texts(20_000)), None);
        assert_eq!(fault(&json!({"type": 3, "description": "a".repeat(MAX_SCHEMA_BYTES)}), false), None);
    }

    #[test]
    fn an_unnamed_dialect_may_be_an_older_one() {
        let tuple = json!({"items": [{"type": "string"}]});
        assert_eq!(fault(&tuple, true), Some(None));
        assert!(fault(&tuple, false).unwrap().is_some());
        assert_eq!(fault(&json!({"$schema": "https://dialects.invalid/1", "type": 3}), false), None);
    }
}
