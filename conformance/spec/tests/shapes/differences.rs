//! Every place where the table departs from the generated `schema.json`, with the reason.
//!
//! Each is an edit to the official schema, which is then the oracle. An edit that finds nothing to change fails.

use std::ops::RangeInclusive;

use mcpassay_spec::Revision::{self, V2024_11_05, V2025_06_18, V2025_11_25, V2026_07_28};
use serde_json::{Value, json};

const ALL: RangeInclusive<Revision> = V2024_11_05..=Revision::NEWEST;
const SINCE_ELICITATION: RangeInclusive<Revision> = V2025_06_18..=Revision::NEWEST;
const SINCE_NAMED_PARAMS: RangeInclusive<Revision> = V2025_11_25..=Revision::NEWEST;
const TASKS: RangeInclusive<Revision> = V2025_11_25..=V2025_11_25;
const STATELESS: RangeInclusive<Revision> = V2026_07_28..=Revision::NEWEST;

/// `number` in `schema.ts`, which the generator turns into `integer` unless it is told otherwise.
/// An error's `code` is not here: JSON-RPC and the prose both make it an integer.
const ANY_NUMBER: &[(RangeInclusive<Revision>, &str)] = &[
    (ALL, "ProgressToken"),
    (ALL, "RequestId"),
    (ALL, "Resource/properties/size"),
    (ALL, "CompleteResult/properties/completion/properties/total"),
    (V2024_11_05..=V2025_06_18, "CreateMessageRequest/properties/params/properties/maxTokens"),
    (SINCE_NAMED_PARAMS, "CreateMessageRequestParams/properties/maxTokens"),
    (SINCE_ELICITATION, "ResourceLink/properties/size"),
    (SINCE_ELICITATION, "StringSchema/properties/minLength"),
    (SINCE_ELICITATION, "StringSchema/properties/maxLength"),
    (V2025_06_18..=V2025_06_18, "ElicitResult/properties/content/additionalProperties"),
    (SINCE_NAMED_PARAMS, "ElicitResult/properties/content/additionalProperties/anyOf/1"),
    (SINCE_NAMED_PARAMS, "TitledMultiSelectEnumSchema/properties/minItems"),
    (SINCE_NAMED_PARAMS, "TitledMultiSelectEnumSchema/properties/maxItems"),
    (SINCE_NAMED_PARAMS, "UntitledMultiSelectEnumSchema/properties/minItems"),
    (SINCE_NAMED_PARAMS, "UntitledMultiSelectEnumSchema/properties/maxItems"),
    (TASKS, "Task/properties/ttl"),
    (TASKS, "Task/properties/pollInterval"),
    (TASKS, "TaskMetadata/properties/ttl"),
    (STATELESS, "JSONValue/anyOf/2"),
    (STATELESS, "DiscoverResult/properties/ttlMs"),
    (STATELESS, "ListPromptsResult/properties/ttlMs"),
    (STATELESS, "ListResourcesResult/properties/ttlMs"),
    (STATELESS, "ListResourceTemplatesResult/properties/ttlMs"),
    (STATELESS, "ListToolsResult/properties/ttlMs"),
    (STATELESS, "ReadResourceResult/properties/ttlMs"),
];

/// Official examples that break a rule, with the exact places. This one lacks the caching hints that its own type
/// requires. `schema.json` lets it through because any result fits the `InputRequiredResult` side of the union.
pub const FAULTY_EXAMPLES: &[(&str, &[&str])] =
    &[("ReadResourceResultResponse/read-resource-result-response.json", &["/ttlMs", "/cacheScope"])];

pub fn apply(revision: Revision, definitions: &mut Value) {
    let mut edit = |pointer: &str, keyword: &str, change: &dyn Fn(&Value) -> Value| {
        let schema = definitions.pointer_mut(&format!("/{pointer}")).unwrap_or_else(|| panic!("{revision} {pointer}"));
        let changed = change(&schema[keyword]);
        assert_ne!(changed, schema[keyword], "{revision} {pointer} is no longer a difference");
        schema[keyword] = changed;
    };
    let widen = |name: &Value| if name == "integer" { json!("number") } else { name.clone() };
    for (_, pointer) in ANY_NUMBER.iter().filter(|(revisions, _)| revisions.contains(&revision)) {
        edit(pointer, "type", &|old| old.as_array().map_or_else(|| widen(old), |all| all.iter().map(widen).collect()));
    }
    if STATELESS.contains(&revision) {
        // `schema.ts` has `null` in this union, and the generator drops it.
        edit("JSONValue/anyOf/2", "type", &|_| json!(["string", "number", "boolean", "null"]));
    } else {
        // `schema.ts` states this limit in a comment, which became a keyword only in 2026-07-28.
        edit("CompleteResult/properties/completion/properties/values", "maxItems", &|_| json!(100));
    }
}
