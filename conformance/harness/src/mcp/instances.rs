//! Arguments made from a tool's schema. They name only `.invalid` hosts and paths in our scratch folder.
//!
//! A schema's defaults and examples are never used, since they may name real things. Of the values that it lists, only
//! plain words are.

use std::path::Path;

use mcpassay_spec::schema;
use mcpassay_spec::wire::items;
use serde_json::{Map, Value, json};

pub const HOST: &str = "mcpassay.invalid";
/// The most values that one set of arguments may hold, however its schema recurses.
const MAX_VALUES: usize = 200;
const PATH_WORDS: [&str; 12] =
    ["path", "file", "dir", "folder", "repo", "root", "cwd", "source", "dest", "target", "output", "workspace"];
/// A member whose name ends in one of these holds a place, even when that is a single word.
const PLACE_WORDS: [&str; 15] = [
    "host",
    "hostname",
    "server",
    "domain",
    "address",
    "ip",
    "endpoint",
    "url",
    "uri",
    "path",
    "file",
    "filename",
    "dir",
    "directory",
    "folder",
];

pub struct Generator<'a> {
    root: &'a Value,
    scratch: &'a Path,
    /// Whether optional members are filled in too.
    full: bool,
    values_left: usize,
}

impl<'a> Generator<'a> {
    pub fn new(root: &'a Value, scratch: &'a Path) -> Self {
        Self { root, scratch, full: false, values_left: MAX_VALUES }
    }

    /// The fewest arguments that the schema asks for.
    pub fn least(mut self) -> Value {
        self.object(self.root, 0)
    }

    /// Every argument that the schema has.
    pub fn most(mut self) -> Value {
        self.full = true;
        self.object(self.root, 0)
    }

    /// The schema that a value is made from: behind references, and the first branch that is not null.
    fn concrete(&self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..8 {
            let target = schema["$ref"].as_str().and_then(|reference| schema::resolve(self.root, reference));
            let mut branches = ["anyOf", "oneOf", "allOf"].iter().flat_map(|keyword| items(&schema[keyword]));
            let branch = branches.find(|branch| branch["type"] != "null").filter(|_| schema.get("type").is_none());
            let Some(next) = target.or(branch) else { break };
            schema = next;
        }
        schema
    }

    fn object(&mut self, schema: &'a Value, depth: u32) -> Value {
        let schema = self.concrete(schema);
        let required = items(&schema["required"]);
        let mut members = Map::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            // A delay that is left out may default to a long one.
            let wanted = (self.full && depth == 0)
                || required.iter().any(|key| key == name)
                || is_delay(name, self.concrete(property));
            if wanted && self.values_left > 0 {
                members.insert(name.clone(), self.value(name, property, depth + 1));
            }
        }
        Value::Object(members)
    }

    fn value(&mut self, name: &str, outer: &'a Value, depth: u32) -> Value {
        self.values_left = self.values_left.saturating_sub(1);
        let schema = self.concrete(outer);
        let harmless = |choice: &&Value| is_harmless(name, choice);
        if let Some(choice) = schema.get("const").into_iter().chain(items(&schema["enum"])).find(harmless) {
            return choice.clone();
        }
        match type_of(schema) {
            _ if depth > 8 || self.values_left == 0 => Value::Null,
            "object" => self.object(schema, depth),
            "array" => {
                let count = schema["minItems"].as_u64().unwrap_or(1).clamp(1, 16);
                (0..count).map(|_| self.value(name, &schema["items"], depth + 1)).collect()
            }
            "integer" | "number" => number(schema, if is_delay(name, schema) { 0.0 } else { 1.0 }),
            "boolean" => false.into(),
            "null" => Value::Null,
            _ => self.text(name, outer, schema).into(),
        }
    }

    fn text(&self, name: &str, outer: &Value, schema: &Value) -> String {
        let name = name.to_lowercase();
        let described = outer["description"].as_str().unwrap_or_default().to_lowercase();
        let text = match schema["format"].as_str().unwrap_or_default() {
            "date-time" => "2020-01-01T00:00:00Z".into(),
            "date" => "2020-01-01".into(),
            "time" => "00:00:00Z".into(),
            "uuid" => "00000000-0000-4000-8000-000000000000".into(),
            format if format == "email" || name.contains("mail") => format!("nobody@{HOST}"),
            format if [format, &name].iter().any(|word| word.contains("uri") || word.contains("url")) => {
                format!("https://{HOST}/")
            }
            _ if PATH_WORDS.iter().any(|word| name.contains(word)) || described.contains("path") => {
                let is_folder = ["dir", "folder", "repo", "root", "cwd"].iter().any(|word| name.contains(word));
                return if is_folder { self.scratch.into() } else { self.scratch.join("sample.txt") }
                    .to_string_lossy()
                    .into();
            }
            _ => HOST.into(),
        };
        let limit = |keyword| schema[keyword].as_u64().map(|length| length.min(4096) as usize);
        match (limit("minLength").unwrap_or(0), limit("maxLength").unwrap_or(usize::MAX)) {
            // Cutting the text could turn it into the name of a real host, and so could a short one of our own.
            (least, most) if most < text.len() => "_".repeat(least.max(1).min(most)),
            (least, _) if least > text.len() && text == HOST => format!("{text:x>least$}"),
            _ => text,
        }
    }

    /// Sets of arguments that each break the schema in one way.
    pub fn invalid(self) -> Vec<Value> {
        let root = self.root;
        let [least, most] = [false, true].map(|full| Generator { full, ..self }.object(root, 0));
        let mut candidates = Vec::new();
        if let Some(key) = items(&root["required"]).first().and_then(Value::as_str) {
            let mut lacking = least.clone();
            lacking.as_object_mut().map(|members| members.remove(key));
            candidates.push(lacking);
        }
        // No validator turns an object into a string, a number or a flag, as some do between those three.
        let scalar = |(_, value): &(&String, &Value)| !value.is_object() && !value.is_array() && !value.is_null();
        if let Some((key, _)) = least.as_object().into_iter().chain(most.as_object()).flatten().find(scalar) {
            let mut mistyped = least.clone();
            mistyped[key] = json!({"mcpassay": true});
            candidates.push(mistyped);
        }
        candidates.retain(|arguments| schema::misfit(root, arguments).flatten().is_some());
        candidates
    }

    /// Arguments that keep the call in flight for `ms` milliseconds, if the tool takes a delay.
    pub fn slow(self, ms: u64) -> Option<Value> {
        let (name, outer) = self.root["properties"]
            .as_object()?
            .iter()
            .find(|(name, property)| is_delay(name, self.concrete(property)))?;
        let schema = self.concrete(outer);
        let words = format!("{name} {}", outer["description"].as_str().unwrap_or_default()).to_lowercase();
        let in_milliseconds = name.to_lowercase().ends_with("ms") || words.contains("milli") || words.contains(" ms");
        let mut arguments = self.least();
        arguments[name] = number(schema, if in_milliseconds { ms as f64 } else { ms as f64 / 1000.0 });
        Some(arguments)
    }

    /// The least arguments, with `text` for one string that may be anything.
    pub fn with_text(self, text: &str) -> Option<Value> {
        self.changed(|value| (value == HOST).then(|| text.into()))
    }

    /// The least arguments, with one changed so that the answer is likely to differ.
    pub fn other(self) -> Option<Value> {
        let root = self.root;
        let has_delay = root["properties"].as_object()?.iter().any(|(name, it)| is_delay(name, self.concrete(it)));
        self.changed(|value| match value.as_i64() {
            Some(number) => number.checked_add(1).filter(|_| !has_delay).map(Into::into),
            None => (value == HOST).then(|| format!("other.{HOST}").into()),
        })
    }

    /// The least arguments, with the first member changed that `change` takes and that then still fits.
    fn changed(self, change: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
        let (root, least) = (self.root, self.least());
        least.as_object()?.iter().find_map(|(key, value)| {
            let mut arguments = least.clone();
            arguments[key] = change(value)?;
            (schema::misfit(root, &arguments) == Some(None)).then_some(arguments)
        })
    }
}

/// Whether a value that a schema lists for the member `name` names no host and no path.
pub fn is_harmless(name: &str, choice: &Value) -> bool {
    match choice {
        Value::String(text) => !holds_place(name) && is_plain_word(text),
        Value::Array(choices) => choices.iter().all(|choice| is_harmless(name, choice)),
        Value::Object(members) => members.iter().all(|(key, member)| is_plain_word(key) && is_harmless(key, member)),
        _ => true,
    }
}

fn holds_place(name: &str) -> bool {
    let starts_word = |(at, letter): &(usize, char)| {
        let before = name[..*at].chars().next_back();
        before.is_none_or(|before| !before.is_alphabetic() || (before.is_lowercase() && letter.is_uppercase()))
    };
    let last = name[name.char_indices().rfind(starts_word).map_or(0, |(at, _)| at)..].to_lowercase();
    PLACE_WORDS.iter().any(|word| matches!(last.strip_prefix(word), Some("" | "s" | "es")))
}

/// One point or colon may stand between digits, as in a version or a ratio.
fn is_plain_word(text: &str) -> bool {
    let in_number = match text.split(['.', ':']).collect::<Vec<_>>()[..] {
        [_] => true,
        [before, after] if text.contains(':') => before.chars().chain(after.chars()).all(char::is_numeric),
        [before, after] => before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric),
        _ => false,
    };
    in_number && !text.contains(['/', '\\', '@', '~', '$', '`', ';', '|']) && !text.to_lowercase().contains("localhost")
}

fn type_of(schema: &Value) -> &str {
    let listed = items(&schema["type"]).iter().find(|kind| *kind != "null").unwrap_or(&schema["type"]);
    listed.as_str().unwrap_or(if schema["properties"].is_object() { "object" } else { "string" })
}

pub fn is_delay(name: &str, schema: &Value) -> bool {
    let name = name.to_lowercase();
    let named = ["delay", "duration", "sleep", "wait"].iter().any(|word| name.contains(word))
        || name == "ms"
        || name == "seconds";
    named && matches!(type_of(schema), "integer" | "number")
}

/// The allowed number that is nearest to `wanted`.
fn number(schema: &Value, wanted: f64) -> Value {
    let whole = type_of(schema) == "integer";
    let step = if whole { 1.0 } else { 0.01 };
    let bound = |closed, open, step: f64| schema[open].as_f64().map(|bound| bound + step).or(schema[closed].as_f64());
    let number = wanted.min(bound("maximum", "exclusiveMaximum", -step).unwrap_or(wanted));
    let number = number.max(bound("minimum", "exclusiveMinimum", step).unwrap_or(number));
    let number =
        schema["multipleOf"].as_f64().filter(|unit| *unit > 0.0).map_or(number, |unit| (number / unit).ceil() * unit);
    if whole || number.fract() == 0.0 { json!(number.ceil() as i64) } else { json!(number) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool() -> Value {
        json!({"type": "object", "required": ["text", "url", "path", "point"], "$defs": {"n": {"type": "integer", "minimum": 5}},
            "properties": {
                "text": {"type": "string", "default": "real.example"},
                "url": {"type": "string", "enum": ["https://real.example/"]},
                "path": {"type": "string", "examples": ["/etc/hosts"]},
                "point": {"type": "object", "required": ["x"], "properties": {"x": {"$ref": "#/$defs/n"}}},
                "delay_ms": {"anyOf": [{"type": "null"}, {"type": "integer", "maximum": 500}]}}})
    }

    #[test]
    fn values_name_nothing_real() {
        let expected = json!({"text": "mcpassay.invalid", "url": "https://mcpassay.invalid/", "path": "/scratch/sample.txt",
            "point": {"x": 5}, "delay_ms": 0});
        assert_eq!(Generator::new(&tool(), Path::new("/scratch")).most(), expected);
    }

    #[test]
    fn a_listed_value_is_used_only_if_it_is_a_plain_word() {
        let made = |name: &str, choice: &Value| {
            let schemas = [json!({"const": choice}), json!({"enum": [choice]})];
            let root = |schema| json!({"required": [name], "properties": {name: schema}});
            schemas.map(|schema| Generator::new(&root(schema), Path::new("/scratch")).least()[name] == *choice)
        };
        for word in ["json", "New York", "v1.2", "16:9"] {
            assert_eq!(["output_format", "profile"].map(|name| made(name, &json!(word))), [[true; 2]; 2], "{word}");
        }
        let places = ["real.example", "192.0.2.1", "::1", "db1:5432", "LocalHost", "C:\\real", "~", "..", "notes.txt"];
        for place in places.map(Value::from).into_iter().chain([json!([{"host": "db"}])]) {
            assert_eq!(made("mode", &place), [false; 2], "{place}");
        }
        for name in ["host", "db_host", "logFile", "baseURL", "paths"] {
            assert_eq!(made(name, &json!("real")), [false; 2], "{name}");
        }
    }

    #[test]
    fn a_delay_stays_within_its_bounds() {
        assert_eq!(Generator::new(&tool(), Path::new("/")).slow(800).unwrap()["delay_ms"], 500);
    }

    #[test]
    fn a_schema_that_holds_itself_gives_a_finite_value() {
        let schema = json!({"required": ["a", "b"], "properties": {"a": {"$ref": "#"}, "b": {"type": "array", "minItems": 99, "items": {"$ref": "#"}}}});
        assert!(Generator::new(&schema, Path::new("/")).least().to_string().len() < 10_000);
    }
}
