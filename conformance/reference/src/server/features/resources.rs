//! Resources and their templates.

use serde_json::{Value, json};

use super::content::PNG;
use super::pages::page;
use crate::server::call::Call;
use crate::server::refusal::{Cause, Refusal};

pub struct Resource {
    pub uri: &'static str,
    name: &'static str,
    mime_type: &'static str,
    /// `text` or `blob`, and its value.
    body: (&'static str, &'static str),
}

pub static RESOURCES: [Resource; 5] = [
    Resource { uri: "reference://notes/welcome", name: "welcome", mime_type: "text/plain", body: ("text", "Welcome.") },
    Resource { uri: "reference://images/pixel", name: "pixel", mime_type: "image/png", body: ("blob", PNG) },
    Resource { uri: "reference://notes/guide", name: "guide", mime_type: "text/markdown", body: ("text", "# Guide\n") },
    Resource { uri: "reference://data/status", name: "status", mime_type: "application/json", body: ("text", "{}") },
    Resource {
        uri: "reference://notes/caf%C3%A9", name: "café", mime_type: "text/plain", body: ("text", "Crème ☕")
    },
];

/// Each has the one variable `{language}`, at its end.
pub const TEMPLATES: [&str; 3] =
    ["reference://greetings/{language}", "reference://manuals/{language}", "reference://samples/{language}"];

/// The values of `{language}` that exist.
pub const LANGUAGES: [&str; 5] = ["go", "java", "python", "rust", "typescript"];

impl Resource {
    pub fn describe(&self) -> Value {
        json!({"uri": self.uri, "name": self.name, "mimeType": self.mime_type})
    }

    pub fn contents(&self) -> Value {
        json!({"uri": self.uri, "mimeType": self.mime_type, self.body.0: self.body.1})
    }

    /// As a content block.
    pub fn embedded(&self) -> Value {
        json!({"type": "resource", "resource": self.contents()})
    }
}

pub fn list(call: &Call) -> Result<Value, Refusal> {
    page(call, "resources", &RESOURCES, Resource::describe)
}

pub fn list_templates(call: &Call) -> Result<Value, Refusal> {
    page(
        call,
        "resourceTemplates",
        &TEMPLATES,
        |template| json!({"uriTemplate": template, "name": template.split('/').nth(2), "mimeType": "text/plain"}),
    )
}

pub fn read(call: &Call) -> Result<Value, Refusal> {
    Ok(call.cacheable(json!({"contents": [requested(call)?]})))
}

/// The contents of the resource that the request's `uri` names.
pub fn requested(call: &Call) -> Result<Value, Refusal> {
    let uri = call.request.text("/uri")?;
    call.faults().require(url::Url::parse(uri).is_ok(), Cause::BadUri)?;
    let listed = RESOURCES.iter().find(|resource| resource.uri == uri).map(Resource::contents);
    let missing = if call.is_modern() { Cause::UnknownModernResource } else { Cause::UnknownResource };
    listed.or_else(|| from_template(uri)).ok_or_else(|| Refusal::from(missing).with(json!({"uri": uri})))
}

fn from_template(uri: &str) -> Option<Value> {
    let language = TEMPLATES.iter().find_map(|template| uri.strip_prefix(template.strip_suffix("{language}")?))?;
    LANGUAGES
        .contains(&language)
        .then(|| json!({"uri": uri, "mimeType": "text/plain", "text": format!("On {language}.")}))
}
