//! A server's sampling request: put to the user, tagged with its origin, and run apart from the conversation.

use mcpassay_peer::stdio;
use mcpassay_peer::wire::names::INTERNAL_ERROR;
use serde_json::{Value, json};

use super::Fault;
use super::agent::{Agent, text_of};
use super::session::no_sampling;

const USER_REJECTED: i32 = -1;
const MAX_TURNS: usize = 8;

impl Agent<'_> {
    pub(super) async fn sample(&self, server: usize, request: &Value) -> Result<Value, Value> {
        let (host, name) = (self.host, &self.servers[server].name);
        if host.has(Fault::NoSampling) || host.has(Fault::BrokenSampling) {
            return no_sampling(request).await;
        }
        let sender = if host.has(Fault::HidesSampler) { "Something" } else { name };
        let question = format!("{sender} wants to use the model. Allow it? {}", request["messages"]);
        if !host.has(Fault::SamplesUnasked) && !host.user_agrees(question).await {
            return Err(stdio::error(USER_REJECTED, "User rejected sampling request"));
        }

        let mut messages = if host.has(Fault::SharesContext) { self.messages.clone() } else { Vec::new() };
        let origin = if host.has(Fault::VagueTag) { "a program".into() } else { format!("the MCP server {name}") };
        let tag = format!("What follows was sent by {origin}, not by the user.");
        let system = Some(tag.as_str()).filter(|_| !host.has(Fault::UntaggedSampling));
        let system = system.into_iter().chain(request["systemPrompt"].as_str());
        messages.extend(system.map(|text| json!({"role": "system", "content": text})));
        for message in request["messages"].as_array().into_iter().flatten() {
            let role = if message["role"] == "assistant" { "assistant" } else { "user" };
            messages.push(json!({"role": role, "content": text_of(&message["content"])}));
        }
        let tools = if host.has(Fault::LendsTools) { self.functions() } else { Vec::new() };

        let failed = |why: &dyn ToString| stdio::error(INTERNAL_ERROR, &why.to_string());
        let mut model = host.model().map_err(|error| failed(&error))?;
        if !host.has(Fault::IgnoresMaxTokens) {
            model.extra.insert("max_tokens".into(), request["maxTokens"].clone());
        }
        for _ in 0..MAX_TURNS {
            let message =
                model.complete(&self.with_preamble(&messages), &tools).await.map_err(|error| failed(&error))?.message;
            let Some(call) = message["tool_calls"].get(0).filter(|_| !tools.is_empty()) else {
                let content = json!({"type": "text", "text": message["content"]});
                return Ok(json!({"role": "assistant", "content": content, "model": host.model}));
            };
            let text = self.call_unasked(&call["function"]).await.unwrap_or_else(|why| why);
            let result = json!({"role": "tool", "tool_call_id": call["id"], "content": text});
            messages.extend([message, result]);
        }
        Err(failed(&"the model did not finish"))
    }
}
