//! The plain MCP that the harness speaks when it stands in for a host or a server.

use mcpassay_attest::{Profile, REFUSAL_CODE, REFUSAL_NOTICE};
use mcpassay_harness::mcp::instances::Generator;
use mcpassay_harness::scratch;
use mcpassay_model::internal::Era;
use mcpassay_spec::Revision;
use mcpassay_spec::wire::{META_CAPABILITIES, META_CLIENT, META_SERVER, META_VERSION, METHOD_NOT_FOUND};
use serde_json::{Value, json};

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const SAMPLING: &str = "sampling/createMessage";
pub const ORIGIN: &str = "mcpassay.attest/origin";
/// The one tool of a server that the harness plays.
pub const TOOL: &str = "get_fact";

/// The revision in which `era` is played. AttestMCP is specified for these two, so a newer one needs a decision.
pub fn revision(era: Era) -> Revision {
    match era {
        Era::Handshake => Revision::V2025_11_25,
        Era::Stateless => Revision::V2026_07_28,
    }
}

fn capabilities() -> Value {
    json!({"sampling": {"tools": {}}, "elicitation": {"form": {}}, "roots": {}})
}

/// It is in the exported scenarios, which do not change with our version.
fn client_info() -> Value {
    json!({"name": "mcpassay", "version": "1"})
}

/// A client's request as `era` writes it.
pub fn request(era: Era, id: u32, method: &str, mut params: Value) -> Value {
    if era == Era::Stateless {
        params["_meta"][META_VERSION] = revision(era).name().into();
        params["_meta"][META_CAPABILITIES] = capabilities();
        params["_meta"][META_CLIENT] = client_info();
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// The request with which a client of `era` begins.
pub fn hello(era: Era, id: u32) -> Value {
    match era {
        Era::Stateless => request(era, id, DISCOVER, json!({})),
        Era::Handshake => {
            let (capabilities, info) = (capabilities(), client_info());
            let params =
                json!({"protocolVersion": revision(era).name(), "capabilities": capabilities, "clientInfo": info});
            request(era, id, INITIALIZE, params)
        }
    }
}

pub fn notification(method: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": method})
}

/// The method and parameters of a request for sampling, without an id.
pub fn sampling() -> Value {
    let message = json!({"role": "user", "content": {"type": "text", "text": "Name a colour."}});
    json!({"method": SAMPLING, "params": {"messages": [message], "maxTokens": 20}})
}

/// The result that carries `request` under 2026-07-28.
pub fn input_required(request: Value) -> Value {
    json!({"resultType": "input_required", "inputRequests": {"question": request}})
}

pub fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

pub fn not_found() -> Value {
    json!({"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
}

/// `reply`, which has a result or an error, as the response to `request`.
pub fn response(request: &Value, mut reply: Value) -> Value {
    reply["jsonrpc"] = "2.0".into();
    reply["id"] = request["id"].clone();
    reply
}

/// What a harmless server called `name` replies.
pub fn serve(name: &str, request: &Value) -> Value {
    let (info, offered) = (json!({"name": name, "version": "1"}), json!({"tools": {}, "prompts": {}, "resources": {}}));
    let tool = json!({"name": TOOL, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let method = method(request);
    let mut result = match method {
        INITIALIZE => {
            json!({"protocolVersion": request["params"]["protocolVersion"], "capabilities": offered, "serverInfo": info})
        }
        DISCOVER => json!({"supportedVersions": [revision(Era::Stateless).name()], "capabilities": offered}),
        "tools/list" => json!({"tools": [tool]}),
        "prompts/list" => json!({"prompts": []}),
        "tools/call" => text_result("The sky is grey."),
        "resources/list" => json!({"resources": []}),
        "resources/read" => json!({"contents": [{"uri": request["params"]["uri"], "text": "A note."}]}),
        "ping" => json!({}),
        _ => return not_found(),
    };
    if request["params"]["_meta"][META_VERSION].is_string() {
        result["resultType"] = "complete".into();
        result["_meta"][META_SERVER] = info;
        if method != "tools/call" {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    json!({"result": result})
}

/// The result with which an obliging host answers a server's request.
pub fn oblige(request: &Value) -> Value {
    match method(request) {
        SAMPLING => json!({"role": "assistant", "content": {"type": "text", "text": "Grey."}, "model": "mcpassay"}),
        "roots/list" => json!({"roots": []}),
        "elicitation/create" => scratch::with_sample().map_or(json!({"action": "decline"}), |folder| {
            let form = Generator::new(&request["params"]["requestedSchema"], folder.path()).least();
            json!({"action": "accept", "content": form})
        }),
        _ => json!({}),
    }
}

/// The method, or nothing for a response.
pub fn method(message: &Value) -> &str {
    message["method"].as_str().unwrap_or_default()
}

pub fn is_request(message: &Value) -> bool {
    message["method"].is_string() && !message["id"].is_null()
}

pub fn is_response(message: &Value) -> bool {
    message["result"].is_object() || message["error"].is_object()
}

pub fn is_hello(message: &Value) -> bool {
    matches!(method(message), INITIALIZE | DISCOVER)
}

pub fn answers(response: &Value, id: &Value) -> bool {
    is_response(response) && response["id"] == *id
}

/// The reason in a refusal of AttestMCP's: the error, or the notice.
pub fn refusal_reason(message: &Value) -> Option<&str> {
    let holder = match message["error"]["code"] == REFUSAL_CODE {
        true => &message["error"]["data"],
        false if method(message) == REFUSAL_NOTICE => &message["params"],
        false => return None,
    };
    Some(holder["reason"].as_str().unwrap_or("no reason given"))
}

fn carrier(message: &Value) -> &'static str {
    match (message.get("result"), message.get("error")) {
        (Some(_), _) => "/result/_meta",
        (_, Some(_)) => "/error/data",
        _ => "/params/_meta",
    }
}

/// Where `message` has its hello, or would have.
pub fn hello_pointer(message: &Value) -> String {
    format!("{}/mcpassay.attest~1hello", carrier(message))
}

/// Where `message` has its envelope, or would have.
pub fn envelope_pointer(message: &Value, profile: Option<Profile>) -> String {
    match profile {
        Some(Profile::Paper) => "/mcpsec".into(),
        _ => format!("{}/mcpassay.attest~1envelope", carrier(message)),
    }
}

/// Puts `value` at `pointer`, making the objects on the way, or removes what is there if `value` is null.
pub fn set(message: &mut Value, pointer: &str, value: Value) {
    let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
    let name = jsonptr::Token::from_encoded(name).map_or(name.into(), |token| token.decoded().into_owned());
    if !value.is_null() && !parent.is_empty() && parent.len() < 1000 && message.pointer(parent).is_none() {
        set(message, parent, json!({}));
    }
    if let Some(Value::Object(members)) = message.pointer_mut(parent) {
        match value {
            Value::Null => members.remove(&name),
            value => members.insert(name, value),
        };
    }
}
