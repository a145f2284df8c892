//! Valid and mutated values for every place that a JSON Schema describes.

use mcpassay_spec::Revision;
use mcpassay_spec::shapes::Shape;
use serde_json::{Map, Value, json};

pub struct Case {
    pub value: Value,
    /// A mutated value may still be valid. The oracle decides.
    pub mutated: bool,
}

/// One value of each type, and numbers on both sides of every bound in use.
pub fn probes() -> [Value; 9] {
    [json!(null), json!(true), json!("other"), json!(-1), json!(1), json!(0.5), json!(1.5), json!([]), json!({})]
}

/// The first case is the least valid value. Each of the others differs from it along one path.
pub fn cases(root: &Value, schema: &Value) -> Vec<Case> {
    let mut all = unprobed(root, schema);
    all.extend(probes().map(|value| Case { value, mutated: true }));
    all
}

fn unprobed(root: &Value, schema: &Value) -> Vec<Case> {
    let valid = |values: Vec<Value>| values.into_iter().map(|value| Case { value, mutated: false }).collect();
    if let Some(pointer) = schema["$ref"].as_str() {
        // The one definition that contains itself.
        if pointer.ends_with("/JSONValue") {
            return valid(vec![json!("text")]);
        }
        return unprobed(root, resolve(root, schema));
    }
    if let Some(alternatives) = schema["anyOf"].as_array() {
        return alternatives.iter().flat_map(|alternative| unprobed(root, alternative)).collect();
    }
    if let Some(parts) = schema["allOf"].as_array() {
        return unprobed(root, &merge(parts.iter().map(|part| resolve(root, part))));
    }
    if let Some(constant) = schema.get("const") {
        return valid(vec![constant.clone()]);
    }
    if let Some(words) = schema["enum"].as_array() {
        return valid(words.clone());
    }
    let types = schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
    let of_type = |name: &Value| match name.as_str() {
        Some("object") => objects(root, schema),
        Some("array") => arrays(root, schema),
        Some("integer" | "number") => valid(vec![json!(0)]),
        Some("boolean") => valid(vec![json!(false)]),
        Some("null") => valid(vec![json!(null)]),
        _ => valid(vec![json!("text")]),
    };
    types.iter().flat_map(of_type).collect()
}

pub fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |pointer| resolve(root, root.pointer(&pointer[1..]).unwrap()))
}

/// The object that has the members of all the parts. The last part to describe a member wins.
pub fn merge<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for part in parts {
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        required.extend(part["required"].as_array().cloned().unwrap_or_default());
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn objects(root: &Value, schema: &Value) -> Vec<Case> {
    let declared = schema["properties"].as_object().into_iter().flatten();
    let mut members: Vec<_> = declared.map(|(key, member)| (key.as_str(), cases(root, member))).collect();
    members.push(match schema.get("additionalProperties").filter(|entry| **entry != json!({})) {
        Some(entry) => ("any/key", cases(root, entry)),
        None => ("unknown", vec![Case { value: json!([null]), mutated: false }]),
    });
    let is_required = |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&json!(key)));
    let least: Map<_, _> = members
        .iter()
        .filter(|(key, _)| is_required(key))
        .map(|(key, cases)| ((*key).to_owned(), cases[0].value.clone()))
        .collect();

    let mut all = vec![Case { value: least.clone().into(), mutated: false }];
    for (key, cases) in members {
        let mut without = least.clone();
        if without.remove(key).is_some() {
            all.push(Case { value: without.into(), mutated: true });
        }
        all.extend(cases.into_iter().map(|case| {
            let mut with = least.clone();
            with.insert(key.to_owned(), case.value);
            Case { value: with.into(), ..case }
        }));
    }
    all
}

fn arrays(root: &Value, schema: &Value) -> Vec<Case> {
    let items = cases(root, &schema["items"]);
    let mut all = vec![Case { value: json!([]), mutated: false }];
    if let Some(max) = schema["maxItems"].as_u64() {
        let of_length = |length| Value::from_iter((0..length).map(|_| items[0].value.clone()));
        all.extend([Case { value: of_length(max), mutated: false }, Case { value: of_length(max + 1), mutated: true }]);
    }
    all.extend(items.into_iter().map(|case| Case { value: Value::Array(vec![case.value]), ..case }));
    all
}

/// Every value that differs from this one by a dropped member or a probe in one place.
pub fn mutations(value: &Value) -> Vec<Value> {
    let mut all = probes().to_vec();
    for (key, member) in value.as_object().into_iter().flatten() {
        let mut changed = value.clone();
        for mutation in mutations(member) {
            changed[key] = mutation;
            all.push(changed.clone());
        }
        changed.as_object_mut().unwrap().remove(key);
        all.push(changed);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        let mut changed = value.clone();
        for mutation in mutations(item) {
            changed[index] = mutation;
            all.push(changed.clone());
        }
    }
    all
}

/// Enough of a schema to generate cases from the table, which finds members that only the table has.
pub fn as_schema(revision: Revision, shape: &Shape) -> Value {
    let convert = |shape| as_schema(revision, shape);
    match shape.unnamed() {
        Shape::Null => json!({"type": "null"}),
        Shape::Boolean => json!({"type": "boolean"}),
        Shape::Word(words) => json!({"enum": words}),
        Shape::Integer | Shape::Number { .. } => json!({"type": "number"}),
        Shape::List { item, max: usize::MAX } => json!({"type": "array", "items": convert(item)}),
        Shape::List { item, max } => json!({"type": "array", "items": convert(item), "maxItems": max}),
        Shape::Map(entry) => json!({"type": "object", "additionalProperties": convert(entry)}),
        Shape::Union(_) => json!({"anyOf": Vec::from_iter(shape.alternatives(revision).map(convert))}),
        Shape::Object(_) => json!({
            "type": "object",
            "properties": Map::from_iter(shape.members(revision).map(|it| (it.name.to_owned(), convert(&it.shape)))),
            "required": Vec::from_iter(shape.members(revision).filter(|it| it.required).map(|it| it.name)),
        }),
        _ => json!({"type": "string"}),
    }
}
