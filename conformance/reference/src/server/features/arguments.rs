//! A tool's parameters, from which both its input schema and the check of its arguments follow.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    Number,
    /// An integer from zero to this bound.
    UpTo(u32),
}

pub struct Parameter {
    pub name: &'static str,
    description: &'static str,
    kind: Kind,
    required: bool,
    /// Its `x-mcp-header` name.
    pub header: Option<&'static str>,
}

impl Parameter {
    pub const fn required(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, description, kind, required: true, header: None }
    }

    pub const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { required: false, ..Self::required(name, kind, description) }
    }

    pub const fn mirrored(self, header: &'static str) -> Self {
        Self { header: Some(header), ..self }
    }

    fn schema(&self) -> Value {
        match self.kind {
            Kind::Text => json!({"type": "string"}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Number => json!({"type": "number"}),
            Kind::UpTo(most) => json!({"type": "integer", "minimum": 0, "maximum": most}),
        }
    }

    fn wanted(&self) -> String {
        match self.kind {
            Kind::Text => "a string".into(),
            Kind::Flag => "true or false".into(),
            Kind::Number => "a number".into(),
            Kind::UpTo(most) => format!("an integer from 0 to {most}"),
        }
    }

    fn admits(&self, value: &Value) -> bool {
        match self.kind {
            Kind::Text => value.is_string(),
            Kind::Flag => value.is_boolean(),
            Kind::Number => value.is_number(),
            Kind::UpTo(most) => value.as_f64().is_some_and(|n| n.fract() == 0.0 && (0.0..=most.into()).contains(&n)),
        }
    }
}

pub fn schema(parameters: &[Parameter], with_headers: bool) -> Value {
    let mut properties = Map::new();
    for parameter in parameters {
        let mut schema = parameter.schema();
        schema["description"] = parameter.description.into();
        if let Some(header) = parameter.header.filter(|_| with_headers) {
            schema["x-mcp-header"] = header.into();
        }
        properties.insert(parameter.name.to_owned(), schema);
    }
    let required: Value =
        parameters.iter().filter(|parameter| parameter.required).map(|parameter| parameter.name).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// What is wrong with `arguments`, if anything.
pub fn complaint(parameters: &[Parameter], arguments: &Value) -> Option<String> {
    let mut names = arguments.as_object().into_iter().flat_map(Map::keys);
    if let Some(name) = names.find(|name| parameters.iter().all(|parameter| parameter.name != *name)) {
        return Some(format!("there is no parameter {name}"));
    }
    parameters.iter().find_map(|parameter| match arguments.get(parameter.name) {
        None if parameter.required => Some(format!("{} is required", parameter.name)),
        Some(value) if !parameter.admits(value) => Some(format!("{} must be {}", parameter.name, parameter.wanted())),
        _ => None,
    })
}
