//! Prompts, and the completion of their arguments and of template variables.

use serde_json::{Value, json};

use super::content;
use super::pages::page;
use super::resources::{LANGUAGES, RESOURCES, TEMPLATES};
use crate::server::call::Call;
use crate::server::refusal::{Cause, Refusal};

struct Prompt {
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
    attachment: Option<fn() -> Value>,
}

static PROMPTS: [Prompt; 5] = [
    Prompt {
        name: "review_code",
        description: "Review a piece of code.",
        required: &["language", "code"],
        optional: &["focus"],
        attachment: None,
    },
    Prompt { name: "greet", description: "Say hello.", required: &[], optional: &[], attachment: None },
    Prompt {
        name: "describe_picture",
        description: "Describe the picture.",
        required: &[],
        optional: &[],
        attachment: Some(content::image),
    },
    Prompt {
        name: "summarise_notes",
        description: "Summarise the notes.",
        required: &[],
        optional: &["length"],
        attachment: Some(|| RESOURCES[0].embedded()),
    },
    Prompt { name: "explain", description: "Explain a topic.", required: &["topic"], optional: &[], attachment: None },
];

fn named(name: &str) -> Option<&'static Prompt> {
    PROMPTS.iter().find(|prompt| prompt.name == name)
}

pub fn list(call: &Call) -> Result<Value, Refusal> {
    page(call, "prompts", &PROMPTS, |prompt| {
        let names = prompt.required.iter().chain(prompt.optional);
        let arguments: Value =
            names.map(|name| json!({"name": name, "required": prompt.required.contains(name)})).collect();
        json!({"name": prompt.name, "description": prompt.description, "arguments": arguments})
    })
}

pub fn get(call: &Call) -> Result<Value, Refusal> {
    let name = call.request.text("/name")?;
    let arguments = call.request.optional_object("arguments")?;
    let prompt = named(name).ok_or_else(|| Cause::UnknownPrompt.about(name))?;
    let mut text = prompt.description.to_owned();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        text += &format!("\n{name}: {}", value.as_str().ok_or_else(|| Cause::BadParams.about(name))?);
    }
    if let Some(missing) = prompt.required.iter().find(|name| arguments.get(name).is_none()) {
        call.faults().object(Cause::MissingPromptArgument.about(missing))?;
    }
    let blocks = [content::text(&text)].into_iter().chain(prompt.attachment.map(|block| block()));
    let messages: Value = blocks.map(|block| json!({"role": "user", "content": block})).collect();
    Ok(json!({"description": prompt.description, "messages": messages}))
}

pub fn complete(call: &Call) -> Result<Value, Refusal> {
    let request = &call.request;
    let (argument, typed) = (request.text("/argument/name")?, request.text("/argument/value")?);
    let known = match request.text("/ref/type")? {
        "ref/prompt" => named(request.text("/ref/name")?).is_some(),
        "ref/resource" => {
            let uri = request.text("/ref/uri")?;
            TEMPLATES.contains(&uri) || RESOURCES.iter().any(|resource| resource.uri == uri)
        }
        _ => return Err(Cause::BadParams.about("ref/type")),
    };
    call.faults().require(known, Cause::UnknownReference)?;
    let values: Vec<_> = LANGUAGES.iter().filter(|value| argument == "language" && value.starts_with(typed)).collect();
    Ok(json!({"completion": {"values": values, "total": values.len(), "hasMore": false}}))
}
