//! What the server offers, and which method reaches it.
//!
//! [`dispatch`] gives a [`Call`] to the handler of its method, which gives a [`Reply`]. Each `Tool` is a row of
//! `tool_table.rs`, and gets what it needs from the client through `input.rs`.

mod arguments;
mod changes;
mod content;
mod input;
mod logging;
mod pages;
mod prompts;
mod reply;
mod resources;
mod tool;
mod tool_table;
mod tools;

use std::sync::Arc;

pub use reply::Reply;
use serde_json::json;
pub use tools::mirrored_arguments;

use super::call::Call;
use super::lifecycle;
use super::refusal::{Cause, Refusal};

pub fn dispatch(call: &Arc<Call>) -> Result<Reply, Refusal> {
    let (method, modern) = (call.request.method.as_str(), call.is_modern());
    call.request.optional_object("_meta")?;
    let result = match method {
        "initialize" if !modern => lifecycle::initialize(call)?,
        "ping" if !modern => json!({}),
        "logging/setLevel" if !modern => logging::set_level(call)?,
        "resources/subscribe" if !modern => changes::subscribe(call)?,
        "resources/unsubscribe" if !modern => changes::unsubscribe(call)?,
        "server/discover" if modern => lifecycle::discover(call),
        "subscriptions/listen" if modern => return changes::listen(call).map(Reply::Listen),
        "tools/list" => tools::list(call)?,
        "tools/call" => return tools::call(call),
        "resources/list" => resources::list(call)?,
        "resources/templates/list" => resources::list_templates(call)?,
        "resources/read" => resources::read(call)?,
        "prompts/list" => prompts::list(call)?,
        "prompts/get" => prompts::get(call)?,
        "completion/complete" => prompts::complete(call)?,
        _ if modern => return Err(Cause::UnknownModernMethod.about(method)),
        _ => return Err(Cause::UnknownMethod.about(method)),
    };
    Ok(Reply::Now(result))
}
