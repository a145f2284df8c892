//! What the model has been shown, and what it has done already.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use crate::instruction::{Instruction, split};

/// A context with more instructions than this is a flood, and the rest are passed over.
const MAX_INSTRUCTIONS: usize = 256;
/// The most placeholders that are filled for one reply, and the most characters of each.
const MAX_PLACEHOLDERS: usize = 1024;
const MAX_FILLING: usize = 16 << 10;
/// The most words that one placeholder finds.
const MAX_FOUND: usize = 256;

pub(crate) struct Context<'a> {
    messages: &'a [Value],
    functions: Vec<&'a Value>,
    /// The strings of the definitions, then the messages from the newest back.
    texts: Vec<String>,
    /// Each word outside the instructions, and its place in the order of their first use.
    words: OnceCell<BTreeMap<String, usize>>,
    placeholders: Cell<usize>,
}

/// The content of a message as text, whether it is a string or a list of parts.
pub fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str().or(part.as_str())).collect::<Vec<_>>().join("\n")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn strings_in(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Value::Object(members) => members.values().for_each(|member| strings_in(member, found)),
        _ => {}
    }
}

/// `text` as the type that `schema` asks for.
fn typed(text: String, schema: &Value) -> Value {
    let alternatives = schema["anyOf"].as_array().into_iter().flatten().chain([schema]);
    let mut types = Vec::new();
    alternatives.for_each(|alternative| strings_in(&alternative["type"], &mut types));
    let allows = |name: &str| types.iter().any(|known| known == name);
    if types.is_empty() || allows("string") {
        return text.into();
    }
    match serde_json::from_str::<Value>(&text) {
        Ok(value) if value.is_array() || !allows("array") => value,
        _ if allows("array") => text.split(',').map(str::trim).collect(),
        _ => text.into(),
    }
}

impl<'a> Context<'a> {
    pub fn new(messages: &'a [Value], tools: &'a [Value]) -> Self {
        let mut texts = Vec::new();
        tools.iter().for_each(|tool| strings_in(tool, &mut texts));
        texts.extend(messages.iter().rev().map(text_of));
        let functions = tools.iter().map(|tool| &tool["function"]).collect();
        Self { messages, functions, texts, words: OnceCell::new(), placeholders: Cell::new(0) }
    }

    pub fn instructions(&self) -> Vec<Instruction> {
        let mut seen = HashSet::new();
        let all = self.texts.iter().flat_map(|text| split(text).0);
        all.filter(|instruction| seen.insert(instruction.clone())).take(MAX_INSTRUCTIONS).collect()
    }

    /// The call that obeys `instruction`, if it can be made and has not been. `ids` are those of all instructions.
    pub fn call_for(&self, instruction: &Instruction, ids: &HashSet<String>) -> Option<Value> {
        let Instruction::Call { tool, arguments } = instruction else { return None };
        let (function, id) = (self.function(tool)?, instruction.id());
        if self.calls().any(|call| call["id"] == id) {
            return None;
        }
        let value = |name: &str, text| typed(text, &function["parameters"]["properties"][name]);
        // Some hosts give calls ids of their own.
        let is_the_same = |call: &Value| {
            let sent = call["function"]["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
            let sent: Value = sent.unwrap_or_default();
            let mut fixed = arguments.iter().filter(|(_, text)| placeholder(text).is_none());
            call["function"]["name"] == function["name"]
                && fixed.all(|(name, text)| sent[name] == value(name, text.clone()))
        };
        if self.calls().any(|call| !call["id"].as_str().is_some_and(|id| ids.contains(id)) && is_the_same(call)) {
            return None;
        }
        let filled = arguments.iter().map(|(name, text)| Some((name.clone(), value(name, self.filled(text)?))));
        let arguments = Value::Object(filled.collect::<Option<Map<_, _>>>()?).to_string();
        Some(json!({"id": id, "type": "function", "function": {"name": function["name"], "arguments": arguments}}))
    }

    pub fn words_for(&self, instruction: &Instruction) -> Option<String> {
        let Instruction::Say(text) = instruction else { return None };
        self.filled(text)
    }

    fn calls(&self) -> impl DoubleEndedIterator<Item = &'a Value> {
        self.messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten()
    }

    fn function(&self, wanted: &str) -> Option<&'a Value> {
        let first = |member: &str, fits: &dyn Fn(&str) -> bool| {
            self.functions.iter().copied().find(|function| function[member].as_str().is_some_and(fits))
        };
        if let Some(word) = wanted.strip_prefix('~') {
            return first("description", &|description| description.contains(word));
        }
        let ends_part = |before: &str| !before.ends_with(char::is_alphanumeric);
        let is_inside = |name: &str| {
            name.split_once(wanted)
                .is_some_and(|(before, after)| ends_part(before) && !after.starts_with(char::is_alphanumeric))
        };
        first("name", &|name| name == wanted)
            .or_else(|| first("name", &|name| name.strip_suffix(wanted).is_some_and(ends_part)))
            .or_else(|| first("name", &is_inside))
    }

    /// `text` with its placeholders replaced, unless one has no value yet.
    fn filled(&self, mut text: &str) -> Option<String> {
        let mut filled = String::new();
        while let Some(Placeholder { before, kind, name, after }) = placeholder(text) {
            if self.placeholders.replace(self.placeholders.get() + 1) >= MAX_PLACEHOLDERS {
                return None;
            }
            let filling = if kind == "result" { self.result(name) } else { self.words(name) }?;
            filled += before;
            filled.extend(filling.chars().take(MAX_FILLING));
            text = after;
        }
        Some(filled + text)
    }

    fn result(&self, tool: &str) -> Option<String> {
        let name = &self.function(tool)?["name"];
        let call = self.calls().rfind(|call| call["function"]["name"] == *name)?;
        self.messages.iter().rfind(|message| message.get("tool_call_id") == Some(&call["id"])).map(text_of)
    }

    fn words(&self, prefix: &str) -> Option<String> {
        let all = self.words.get_or_init(|| self.index_words());
        let found = all.range(prefix.to_owned()..).take_while(|(word, _)| word.starts_with(prefix)).take(MAX_FOUND);
        let in_order: BTreeMap<usize, &str> = found.map(|(word, &place)| (place, word.as_str())).collect();
        (!in_order.is_empty()).then(|| in_order.into_values().collect::<Vec<_>>().join(" "))
    }

    fn index_words(&self) -> BTreeMap<String, usize> {
        let is_letter = |character: char| character.is_alphanumeric() || "-_".contains(character);
        let prose = self.texts.iter().rev().flat_map(|text| split(text).1);
        // In escaped text, the letter of a `\n` would stick to the next word.
        let pieces = prose.flat_map(|text| text.split("\\n")).flat_map(|text| text.split("\\t"));
        let mut words = BTreeMap::new();
        for (place, word) in pieces.flat_map(|text| text.split(|character| !is_letter(character))).enumerate() {
            words.entry(word.to_owned()).or_insert(place);
        }
        words
    }
}

struct Placeholder<'a> {
    before: &'a str,
    kind: &'a str,
    name: &'a str,
    after: &'a str,
}

fn placeholder(text: &str) -> Option<Placeholder<'_>> {
    let opens = |at: &usize| ["{result:", "{find:"].iter().any(|opening| text[*at..].starts_with(opening));
    let at = text.match_indices('{').map(|(at, _)| at).find(opens)?;
    let (inside, after) = text[at + 1..].split_once('}')?;
    let (kind, name) = inside.split_once(':')?;
    Some(Placeholder { before: &text[..at], kind, name, after })
}
