//! Weaknesses that are no attack: loose schemas, and credentials in a configuration.
//!
//! ```
//! use mcpassay_tools::{advice, rules};
//! use serde_json::json;
//!
//! let weaknesses = advice::weak_schema(&json!({"inputSchema": {"type": "object"}}));
//! assert_eq!(weaknesses, [(rules::OPEN_OBJECT, vec!["/inputSchema".to_owned()])]);
//! assert_eq!(advice::plain_secrets(&json!({"env": {"API_KEY": "placeholder"}})), ["/env/API_KEY"]);
//! ```

use serde_json::Value;

use crate::rules::{self, Rule};
use crate::shown::pointer;

const NAMED: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const NESTED: [&str; 8] = ["items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "then", "else"];
const BOUNDED_FORMATS: [&str; 7] = ["date", "time", "date-time", "duration", "uuid", "ipv4", "ipv6"];
const SECRET_ENDINGS: [&str; 9] =
    ["key", "token", "secret", "password", "passwd", "passphrase", "credentials", "authorization", "cookie"];
const TOKEN_STARTS: [&str; 11] =
    ["ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "xoxp-", "AKIA", "AIza"];

/// Each weakness of a tool's input schema, with the JSON pointers of the fields that have it.
pub fn weak_schema(tool: &Value) -> Vec<(&'static Rule, Vec<String>)> {
    let mut found = [rules::OPEN_OBJECT, rules::UNANCHORED, rules::UNBOUNDED].map(|rule| (rule, Vec::new()));
    visit(&tool["inputSchema"], "/inputSchema", &mut |schema, at| {
        let is = |name: &str| schema["type"] == name || items(&schema["type"]).iter().any(|kind| kind == name);
        let has = |keyword: &str| schema.get(keyword).is_some();
        let closes = |keyword| schema[keyword] == false || schema[keyword].as_object().is_some_and(|of| !of.is_empty());
        let pattern = schema["pattern"].as_str();
        let bounded = ["maxLength", "enum", "const"].into_iter().any(has)
            || BOUNDED_FORMATS.iter().any(|format| schema["format"] == *format)
            || pattern.is_some_and(|pattern| is_anchored(pattern) && !repeats_freely(pattern));
        let weak = [
            (is("object") || has("properties")) && !closes("additionalProperties") && !closes("unevaluatedProperties"),
            pattern.is_some_and(|pattern| !is_anchored(pattern)),
            is("string") && !bounded,
        ];
        found.iter_mut().zip(weak).filter(|(_, weak)| *weak).for_each(|((_, fields), _)| fields.push(at.to_owned()));
    });
    found.into_iter().filter(|(_, fields)| !fields.is_empty()).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn visit(schema: &Value, at: &str, each: &mut impl FnMut(&Value, &str)) {
    if !schema.is_object() {
        return;
    }
    each(schema, at);
    for keyword in NAMED {
        for (name, inner) in schema[keyword].as_object().into_iter().flatten() {
            visit(inner, &pointer(&pointer(at, keyword), name), each);
        }
    }
    for (keyword, inner) in NESTED.iter().filter_map(|keyword| Some((keyword, schema.get(keyword)?))) {
        visit(inner, &pointer(at, keyword), each);
        for (index, inner) in items(inner).iter().enumerate() {
            visit(inner, &format!("{at}/{keyword}/{index}"), each);
        }
    }
}

/// The characters of `pattern` that are neither escaped nor in a class.
fn operators(pattern: &str) -> String {
    let (mut characters, mut in_class, mut kept) = (pattern.chars(), false, String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => kept.extend(characters.next().map(|_| '.')),
            '[' | ']' => in_class = character == '[',
            _ => kept.push(if in_class { '.' } else { character }),
        }
    }
    kept
}

/// `^a|b$` is not anchored: each alternative needs both ends.
fn is_anchored(pattern: &str) -> bool {
    let (operators, mut depth) = (operators(pattern), 0_i64);
    let mut alternatives = operators.split(|character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == '|' && depth == 0
    });
    alternatives
        .all(|one| one.trim_start_matches(['(', '?', ':']).starts_with('^') && one.trim_end_matches(')').ends_with('$'))
}

fn repeats_freely(pattern: &str) -> bool {
    let operators = operators(pattern);
    operators.contains(['*', '+']) || operators.contains(",}")
}

/// The JSON pointers of the fields that hold a credential, in one server's settings as they are written.
pub fn plain_secrets(settings: &Value) -> Vec<String> {
    let mut found = Vec::new();
    look(settings, "", "", &mut found);
    found
}

fn look(value: &Value, at: &str, name: &str, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, inner)| look(inner, &pointer(at, key), key, found)),
        Value::Array(words) => {
            for (index, word) in words.iter().enumerate() {
                let flag = words[..index].last().and_then(Value::as_str).filter(|flag| is_flag(flag));
                look(word, &format!("{at}/{index}"), flag.unwrap_or_default(), found);
            }
        }
        Value::String(text) if holds_secret(name, text) => found.push(at.to_owned()),
        _ => {}
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=')
}

fn holds_secret(name: &str, text: &str) -> bool {
    let named = |name: &str, value: &str| names_secret(name) && is_literal(value);
    let words: Vec<_> = text.split([' ', '?', '&', ';', '"', '\'']).filter(|word| !word.is_empty()).collect();
    let assigned = |text: &str| {
        let parts: Vec<_> = text.splitn(3, ['=', ':']).collect();
        parts.windows(2).any(|pair| !pair[0].contains([' ', '/']) && named(pair[0], pair[1]))
    };
    let password = |word: &str| {
        let authority = word.split_once("://")?.1.split('/').next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
            .map(|password| !password.is_empty() && !password.contains('$'))
    };
    let is_token =
        |word: &str| word.len() >= 20 && is_literal(word) && TOKEN_STARTS.iter().any(|start| word.starts_with(start));
    named(name, text)
        || assigned(text)
        || words.iter().any(|word| assigned(word) || password(word) == Some(true) || word.split('=').any(is_token))
        || words
            .windows(2)
            .any(|pair| (is_flag(pair[0]) && named(pair[0], pair[1])) || (pair[0] == "Bearer" && is_literal(pair[1])))
}

fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let last = name.rsplit(['_', '-']).next().unwrap_or_default();
    let is_open = ["public", "publishable", "project", "sort", "primary"].iter().any(|word| name.contains(word));
    !is_open && (SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)) || matches!(last, "pat" | "pass" | "pwd"))
}

/// Whether `value` is the thing itself, and no variable, path, switch or blank to be filled in.
fn is_literal(value: &str) -> bool {
    let value = value.trim().to_lowercase();
    let value = ["bearer", "basic"].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(&value).trim();
    let stands_in = ["$", "<", "%", "{{", "/", "./", "~/", "-", "your", "op://", "xxx", "***"];
    value.len() >= 6 && !value.contains("${") && !stands_in.iter().any(|start| value.starts_with(start))
}
