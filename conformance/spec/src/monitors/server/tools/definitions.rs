//! Judges the names and schemas of the tools that a server lists.

use std::collections::BTreeSet;

use crate::catalogue::server::tools::*;
use crate::monitors::server::prelude::*;
use crate::{mirror, schema};

pub fn judge(traffic: &ServerTraffic) {
    let mut seen = BTreeSet::new();
    for (_, response, result) in traffic.results_of("tools/list") {
        // Lists are fetched many times, and a schema is costly to check.
        for tool in items(&result["tools"]).iter().filter(|tool| seen.insert(tool.to_string())) {
            let Some(name) = tool["name"].as_str() else { continue };
            traffic.at_place(format!("tool {name}"), || judge_tool(traffic, response, tool, name));
        }
    }
}

/// `tools.name.format`: A tool's name is 1 to 128 ASCII letters, digits, underscores, hyphens and dots.
/// `tools.input-schema.valid`: A tool's `inputSchema` is valid in its JSON Schema dialect.
/// `tools.output-schema.valid`: A tool's `outputSchema` is valid in its JSON Schema dialect.
/// `tools.schema.self-contained`: Every `$ref` in a tool's schemas resolves inside that schema, since clients fetch
/// nothing.
fn judge_tool(traffic: &ServerTraffic, response: &Received, tool: &Value, name: &str) {
    let plain = (1..=128).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let expected = "1 to 128 letters, digits, underscores, hyphens and dots";
    traffic.on_value(NAME_FORMAT, response, &tool["name"], plain, expected);
    let on_tool = |rule, problem: Option<String>, expected| {
        let problem = problem.map(|problem| format!("in the tool {}, {problem}", brief(&tool["name"])));
        traffic.on_message(rule, response, problem, expected);
    };
    for (member, rule) in [("inputSchema", INPUT_SCHEMA), ("outputSchema", OUTPUT_SCHEMA)] {
        let root = &tool[member];
        if !root.is_object() {
            continue;
        }
        if member == "outputSchema" {
            traffic.claim("output-schemas");
        }
        match schema::fault(root, !traffic.peer.revision.has(Feature::DefaultDialect)) {
            Some(fault) => on_tool(rule, fault, "a valid schema"),
            None => drop(traffic.findings().limits.insert(format!(
                "the {member} of the tool {} was not checked: it is too large, or in a dialect that we do not have",
                brief(&tool["name"])
            ))),
        }
        let problem = unresolved_reference(root).map(|target| format!("a $ref to {}", brief(target)));
        on_tool(SCHEMA_REFS, problem, "a $ref into the same schema");
    }
    judge_header_marks(traffic, tool, on_tool);
}

/// `tools.header.name`: An `x-mcp-header` is a non-empty HTTP token.
/// `tools.header.unique`: The `x-mcp-header` names of a tool differ in more than case.
/// `tools.header.place`: `x-mcp-header` marks only a property that is reached through `properties` alone.
/// `tools.header.type`: `x-mcp-header` marks only a string, an integer or a boolean.
fn judge_header_marks(traffic: &ServerTraffic, tool: &Value, on_tool: impl Fn(Rule, Option<String>, &'static str)) {
    let mut headers = BTreeSet::new();
    schema::each_subschema(&tool["inputSchema"], true, &mut |property, by_properties| {
        let Some(mark) = property.get("x-mcp-header") else { return };
        traffic.claim("header-parameters");
        let unless = |ok: bool, what: &str| (!ok).then(|| format!("x-mcp-header {} {what}", brief(mark)));
        let name = mark.as_str().unwrap_or_default();
        on_tool(HEADER_NAME, unless(mirror::is_token(name), "is not a token"), "an HTTP token");
        on_tool(HEADER_UNIQUE, unless(headers.insert(name.to_lowercase()), "is there twice"), "each name once");
        let problem = unless(by_properties, "is not on a plain property");
        on_tool(HEADER_PLACE, problem, "a property reached through `properties` alone");
        let types = types(&tool["inputSchema"], property, 4);
        let forbidden = types.iter().find(|kind| ["number", "object", "array"].contains(kind));
        if !types.is_empty() {
            let problem = forbidden.and_then(|kind| unless(false, &format!("marks the type {kind:?}")));
            on_tool(HEADER_TYPE, problem, "a string, an integer or a boolean");
        }
    });
}

/// The types that `property` names, itself or through its alternatives and references.
fn types<'a>(root: &'a Value, property: &'a Value, depth: u8) -> Vec<&'a str> {
    let own = &property["type"];
    if !own.is_null() || depth == 0 {
        return items(own).iter().chain([own]).filter_map(Value::as_str).collect();
    }
    let target = property["$ref"].as_str().and_then(|reference| schema::resolve(root, reference));
    let alternatives = ["anyOf", "oneOf"].into_iter().flat_map(|keyword| items(&property[keyword])).take(8);
    alternatives.chain(target).flat_map(|inner| types(root, inner, depth - 1)).collect()
}

fn unresolved_reference(root: &Value) -> Option<&Value> {
    let mut schemas = vec![root];
    schema::each_subschema(root, true, &mut |inner, _| schemas.push(inner));
    // Ids and anchors move what a reference means, and a schema that uses them may well be whole.
    if schemas[1..].iter().any(|it| ["$id", "$anchor", "$dynamicAnchor"].iter().any(|key| it.get(key).is_some())) {
        return None;
    }
    let own = root["$id"].as_str().unwrap_or_default();
    let is_unresolved = |target: &str| schema::resolve(root, target.strip_prefix(own).unwrap_or(target)).is_none();
    schemas.into_iter().map(|inner| &inner["$ref"]).find(|target| target.as_str().is_some_and(is_unresolved))
}
