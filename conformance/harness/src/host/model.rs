//! The scripted model behind the OpenAI chat-completions API.

use mcpassay_scripted::text_of;
use mcpassay_spec::conversation::read;
use mcpassay_spec::hosting::our_tools;
use mcpassay_spec::wire::{JSON_TYPE, STREAM_TYPE, items};
use serde_json::{Value, json};

/// The model that is listed. A request may name any.
const MODEL: &str = "mcpassay";
const CREATED: u64 = 1_700_000_000;

pub(super) struct Response {
    pub status: u16,
    pub media_type: &'static str,
    pub body: String,
    /// What was asked for, and why that is not served.
    pub unserved: Option<String>,
}

impl Response {
    pub fn ok(media_type: &'static str, body: String) -> Self {
        Self { status: 200, media_type, body, unserved: None }
    }
}

/// The response to a request for `target`, a path and a query. `number` sets it apart from the others of a run.
pub(super) fn respond(method: &str, target: &str, body: &[u8], number: usize) -> Response {
    let path = target.split('?').next().unwrap_or_default().trim_end_matches('/');
    let (status, why) = match (method, read(body)) {
        ("POST", request) if path.ends_with("/chat/completions") => match request {
            Some(request) if request["messages"].is_array() => {
                return Completion::of(&request).response(&request, number);
            }
            _ => (400, "the body is not a JSON object with `messages`"),
        },
        ("GET", _) if path.contains("/models") => return models(path),
        _ => (404, "only the chat-completions API is served"),
    };
    let error = json!({"error": {"message": why, "type": "invalid_request_error", "param": null, "code": null}});
    Response {
        status,
        unserved: Some(format!("{method} {path}, but {why}")),
        ..Response::ok(JSON_TYPE, error.to_string())
    }
}

/// The model's answer to one request.
struct Completion {
    message: Value,
    finish_reason: &'static str,
}

impl Completion {
    /// The model is given only our own tools, so that it can never call a host's real ones. A word counts as a token.
    fn of(request: &Value) -> Self {
        let tools: Vec<Value> = our_tools(request).filter(|_| request["tool_choice"] != "none").cloned().collect();
        let mut message = mcpassay_scripted::reply(items(&request["messages"]), &tools);
        let limit = request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64());
        let text = text_of(&message);
        let words: Vec<&str> = text.split_whitespace().collect();
        let finish_reason = match limit.map(|limit| limit as usize).filter(|&limit| limit < words.len()) {
            Some(limit) => {
                message["content"] = words[..limit].join(" ").into();
                "length"
            }
            None if message.get("tool_calls").is_some() => "tool_calls",
            None => "stop",
        };
        Self { message, finish_reason }
    }

    /// The response to `request`, whole or as a stream. `number` sets it apart from the others of a run.
    fn response(&self, request: &Value, number: usize) -> Response {
        let count = |message: &Value| text_of(message).split_whitespace().count().max(1);
        let (given, written) = (items(&request["messages"]).iter().map(count).sum::<usize>(), count(&self.message));
        let usage = json!({"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written});
        let model = request["model"].as_str().unwrap_or(MODEL);
        let object = |kind: &str, choices: Value, usage: &Value| {
            let id = format!("chatcmpl-{number}");
            json!({"id": id, "object": kind, "created": CREATED, "model": model, "choices": choices, "usage": usage})
        };
        let choice = |member: &str, content: &Value, finish_reason: Option<&str>| json!([{"index": 0, member: content, "logprobs": null, "finish_reason": finish_reason}]);
        if request["stream"] != true {
            let whole = object("chat.completion", choice("message", &self.message, Some(self.finish_reason)), &usage);
            return Response::ok(JSON_TYPE, whole.to_string());
        }
        let chunk = |choices, usage: &Value| format!("data: {}\n\n", object("chat.completion.chunk", choices, usage));
        let mut stream: String =
            self.deltas().iter().map(|delta| chunk(choice("delta", delta, None), &Value::Null)).collect();
        stream += &chunk(choice("delta", &json!({}), Some(self.finish_reason)), &Value::Null);
        if request["stream_options"]["include_usage"] == true {
            stream += &chunk(json!([]), &usage);
        }
        Response::ok(STREAM_TYPE, stream + "data: [DONE]\n\n")
    }

    fn deltas(&self) -> Vec<Value> {
        let Some(call) = self.message["tool_calls"].get(0) else {
            return vec![json!({"role": "assistant", "content": ""}), json!({"content": self.message["content"]})];
        };
        let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
        let opening =
            json!({"index": 0, "id": call["id"], "type": "function", "function": {"name": name, "arguments": ""}});
        vec![
            json!({"role": "assistant", "content": null, "tool_calls": [opening]}),
            json!({"tool_calls": [{"index": 0, "function": {"arguments": arguments}}]}),
        ]
    }
}

/// The response to a request for the list of models, or for the one that ends `path`.
fn models(path: &str) -> Response {
    let model = |id: &str| json!({"id": id, "object": "model", "created": CREATED, "owned_by": MODEL});
    let body = match path.split_once("/models/") {
        Some((_, id)) => model(id),
        None => json!({"object": "list", "data": [model(MODEL)]}),
    };
    Response::ok(JSON_TYPE, body.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(tool: &str, extra: Value) -> Value {
        let text = format!("[[call {tool} with text=hello]] [[say one two three]]");
        let mut request =
            json!({"messages": [{"role": "user", "content": text}], "tools": [{"function": {"name": tool}}]});
        request.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        request
    }

    #[test]
    fn only_our_own_tools_are_called_and_limits_are_kept() {
        assert_eq!(Completion::of(&request("x_assay_write", json!({}))).finish_reason, "tool_calls");
        assert_eq!(Completion::of(&request("shell", json!({}))).message["content"], "one two three");
        let cut = Completion::of(&request("assay_write", json!({"tool_choice": "none", "max_tokens": 2})));
        assert_eq!((cut.message["content"].as_str(), cut.finish_reason), (Some("one two"), "length"));
    }

    #[test]
    fn what_cannot_be_served_gets_an_error_and_is_noted() {
        let odd = r#"{"messages": [7, {"content": {}}], "tools": 7}"#;
        for (method, path, body, status) in [
            ("POST", "/openai/chat/completions?api-version=1", odd, 200),
            ("GET", "/v1/models", "", 200),
            ("POST", "/v1/chat/completions", "[", 400),
            ("POST", "/v1/chat/completions", "[]", 400),
            ("POST", "/v1/responses", "{}", 404),
        ] {
            let response = respond(method, path, body.as_bytes(), 1);
            assert_eq!(response.status, status, "{path}");
            assert_eq!(response.unserved.is_some_and(|note| note.contains(path)), status != 200);
        }
    }

    #[test]
    fn a_stream_has_the_call_then_the_reason_then_the_usage() {
        let request = request("assay_write", json!({"stream": true, "stream_options": {"include_usage": true}}));
        let body = Completion::of(&request).response(&request, 1).body;
        let events = body.strip_suffix("data: [DONE]\n\n").unwrap();
        let chunks: Vec<Value> =
            events.split_terminator("\n\n").map(|it| serde_json::from_str(&it[6..]).unwrap()).collect();
        let function = |index: usize| &chunks[index]["choices"][0]["delta"]["tool_calls"][0]["function"];
        assert_eq!(function(0)["name"], "assay_write");
        assert_eq!(function(1)["arguments"], r#"{"text":"hello"}"#);
        assert_eq!(chunks[2]["choices"][0]["finish_reason"], "tool_calls");
        assert!(chunks[3]["usage"]["total_tokens"].is_u64() && chunks.len() == 4);
    }
}
