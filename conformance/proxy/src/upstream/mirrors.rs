//! Which headers a request needs from 2026-07-28, going by the tools that its server has listed.

use std::collections::HashMap;

use jsonptr::{Pointer, PointerBuf};
use mcpassay_attest::json::{canonical, exact};
use mcpassay_peer::wire::mirror;
use mcpassay_peer::wire::names::{METHOD_HEADER, NAME_HEADER, VERSION_HEADER};
use serde_json::Value;

use crate::rpc::{self, Key};

const MAX_TOOLS: usize = 4096;
const MAX_MIRRORED: usize = 32;
const MAX_NAME: usize = 512;

/// Which arguments of each tool go into headers: the header's name, and a JSON pointer to the argument.
#[derive(Default)]
pub struct Mirrors(HashMap<Key, Vec<(String, PointerBuf)>>);

impl Mirrors {
    pub fn learn(&mut self, response: &Value) {
        for tool in response["result"]["tools"].as_array().into_iter().flatten() {
            let (name, mut mirrored) = (rpc::key(&tool["name"]), Vec::new());
            collect(&tool["inputSchema"], Pointer::root(), &mut mirrored);
            self.0.remove(&name);
            if !mirrored.is_empty() && self.0.len() < MAX_TOOLS {
                self.0.insert(name, mirrored);
            }
        }
    }

    /// The headers that `request` needs, with their values not yet encoded.
    pub fn of(&self, request: &Value) -> Vec<(String, String)> {
        let Some(version) = rpc::version(request) else { return Vec::new() };
        let (method, params) = (rpc::method(request), &request["params"]);
        let mut headers = vec![(VERSION_HEADER.to_owned(), version.to_owned()), (METHOD_HEADER.into(), method.into())];
        let subject = mirror::subject(method, params).and_then(|name| text_of(name.into()));
        headers.extend(subject.map(|name| (NAME_HEADER.into(), name)));
        let mirrored = (method == "tools/call").then(|| self.0.get(&rpc::key(&params["name"])));
        for (header, pointer) in mirrored.into_iter().flatten().flatten() {
            let text = params["arguments"].pointer(pointer.as_str()).cloned().and_then(text_of);
            headers.extend(text.map(|text| (header.clone(), text)));
        }
        headers
    }
}

/// What a header says for a value in the escaped form.
fn text_of(mut value: Value) -> Option<String> {
    let spelled = exact::as_f64(&value).map(|_| exact::write(&value));
    let loss = exact::to_plain(&mut value);
    match (value, spelled) {
        (_, Some(spelled)) if loss != exact::Loss::Nothing => String::from_utf8(spelled).ok(),
        (Value::String(text), _) => Some(text),
        (value, _) if value.is_f64() => String::from_utf8(canonical(&value)).ok(),
        (value @ (Value::Bool(_) | Value::Number(_)), _) => Some(value.to_string()),
        _ => None,
    }
}

fn collect(schema: &Value, pointer: &Pointer, mirrored: &mut Vec<(String, PointerBuf)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let pointer = pointer.with_trailing_token(name);
        if pointer.len() > MAX_NAME || mirrored.len() == MAX_MIRRORED {
            continue;
        }
        if let Some(header) = property["x-mcp-header"].as_str().filter(|header| header.len() <= MAX_NAME) {
            mirrored.push((format!("mcp-param-{header}"), pointer.clone()));
        }
        collect(property, &pointer, mirrored);
    }
}
