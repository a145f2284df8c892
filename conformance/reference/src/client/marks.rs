//! The `x-mcp-header` marks of a tool: whether they are valid, and the arguments that they mirror.

use serde_json::Value;

use super::{Client, Fault};

const MARK: &str = "x-mcp-header";

/// Whether a tool with this schema of arguments may stay in the list.
pub(super) fn are_valid(client: &Client, schema: &Value) -> bool {
    let (mut names, mut open) = (Vec::new(), vec![(schema, true)]);
    while let Some((schema, is_reachable)) = open.pop() {
        if let Some(name) = schema.get(MARK).map(|mark| mark.as_str().unwrap_or_default()) {
            let folded = if client.has(Fault::KeepsRepeatedMarks) { name.into() } else { name.to_lowercase() };
            let is_valid = (hyper::header::HeaderName::try_from(name).is_ok() || client.has(Fault::KeepsBadTools))
                && !names.contains(&folded)
                && match schema["type"].as_str() {
                    Some("number") => client.has(Fault::KeepsMarkedNumbers),
                    kind => !matches!(kind, Some("object" | "array")),
                }
                && (is_reachable || client.has(Fault::KeepsMisplacedMarks));
            if !is_valid {
                return false;
            }
            names.push(folded);
        }
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), inner) {
                ("properties", Value::Object(all)) => open.extend(all.values().map(|it| (it, is_reachable))),
                ("const" | "default" | "enum" | "examples", _) => {}
                (_, Value::Array(all)) => open.extend(all.iter().map(|it| (it, false))),
                _ => open.push((inner, false)),
            }
        }
    }
    true
}

/// Each header that `schema` asks for, with the text of its value in `arguments`.
pub(super) fn mirrored(client: &Client, schema: &Value, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[key] {
            Value::String(text) => Some(text.clone()),
            plain @ (Value::Number(_) | Value::Bool(_)) => Some(plain.to_string()),
            _ => None,
        };
        headers.extend(property[MARK].as_str().map(|name| format!("mcp-param-{name}")).zip(text));
        if !client.has(Fault::MirrorsTopLevel) {
            headers.extend(mirrored(client, property, &arguments[key]));
        }
    }
    headers
}
