//! Finds the methods, results and errors in a schema, by the naming conventions of the official one.

use serde_json::{Map, Value, json};

use crate::revision::Role;
use crate::shapes::Kind;

/// How far `$ref`s and combinators are followed, since they may form a cycle.
const MAX_HOPS: usize = 6;

/// The unions that list the methods.
pub const UNIONS: [(&str, Kind, Role); 5] = [
    ("ClientRequest", Kind::Request, Role::Client),
    ("ServerRequest", Kind::Request, Role::Server),
    ("ClientNotification", Kind::Notification, Role::Client),
    ("ServerNotification", Kind::Notification, Role::Server),
    ("InputRequest", Kind::Input, Role::Server),
];

pub struct Definitions<'a> {
    /// `$defs`, or `definitions` in the older dialect.
    pub keyword: &'static str,
    pub all: &'a Map<String, Value>,
}

impl<'a> Definitions<'a> {
    pub fn of(schema: &'a Value) -> Result<Self, String> {
        ["$defs", "definitions"]
            .into_iter()
            .find_map(|keyword| Some(Self { keyword, all: schema.get(keyword)?.as_object()? }))
            .ok_or_else(|| "it has no `$defs` or `definitions` object, as the protocol's schema.json has".to_owned())
    }

    /// A schema that refers to the definition, if there is one.
    pub fn reference(&self, name: &str) -> Option<Value> {
        self.all.contains_key(name).then(|| json!({ "$ref": format!("#/{}/{name}", self.keyword) }))
    }

    fn target(&self, schema: &Value) -> Option<(&'a str, &'a Value)> {
        let name = schema.get("$ref")?.as_str()?.strip_prefix("#/")?.strip_prefix(self.keyword)?.strip_prefix('/')?;
        self.all.get_key_value(name).map(|(name, definition)| (name.as_str(), definition))
    }

    /// The schemas of a member, wherever `$ref`s and combinators put them.
    pub fn member(&self, schema: &'a Value, name: &str) -> Vec<&'a Value> {
        let mut found = Vec::new();
        let mut level = vec![schema];
        for _ in 0..MAX_HOPS {
            found.extend(level.iter().filter_map(|schema| schema["properties"].get(name)));
            level = level
                .into_iter()
                .flat_map(|schema| {
                    let combined = ["allOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
                    combined.chain(self.target(schema).map(|(_, definition)| definition))
                })
                .collect();
            level.sort_by_key(|schema| std::ptr::from_ref(*schema));
            level.dedup_by_key(|schema| std::ptr::from_ref(*schema));
        }
        found
    }

    /// The definitions in a union, each with its name and its method. A union of one is written in place.
    pub fn methods(&self, union: &'a str) -> Result<Vec<(&'a str, &'a Value, &'a str)>, String> {
        let Some(definition) = self.all.get(union) else { return Ok(Vec::new()) };
        let entries = definition["anyOf"].as_array().map_or(std::slice::from_ref(definition), Vec::as_slice);
        entries
            .iter()
            .map(|entry| {
                let (name, message) = self.target(entry).unwrap_or((union, entry));
                let method = message["properties"]["method"]["const"].as_str();
                Ok((name, message, method.ok_or_else(|| format!("`{name}` in `{union}` has no constant `method`"))?))
            })
            .collect()
    }

    /// The name of the result that answers the request with this name.
    pub fn result_name(&self, request: &str) -> String {
        let own = format!("{}Result", request.trim_end_matches("Request"));
        if self.all.contains_key(&own) { own } else { "Result".to_owned() }
    }

    /// Whether the response that carries this result may ask for input instead.
    pub fn may_need_input(&self, result: &str) -> bool {
        let response = self.all.get(&format!("{result}Response"));
        let mut choices = response.and_then(|it| it["properties"]["result"]["anyOf"].as_array()).into_iter().flatten();
        choices.any(|choice| self.target(choice).is_some_and(|(name, _)| name == "InputRequiredResult"))
    }

    /// The schema of any error object.
    pub fn error(&self) -> Option<&'a Value> {
        self.all.get("Error").or_else(|| self.all.get("JSONRPCError")?["properties"].get("error"))
    }

    /// The schemas of the error objects that have a code of their own.
    pub fn coded_errors(&self) -> impl Iterator<Item = (f64, &'a Value)> {
        self.all.iter().filter(|(name, _)| name.ends_with("Error")).filter_map(|(_, definition)| {
            let error = definition["properties"].get("error").unwrap_or(definition);
            Some((self.member(error, "code").iter().find_map(|code| code["const"].as_f64())?, error))
        })
    }
}
