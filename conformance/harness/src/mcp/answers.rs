//! What a server that keeps the rules answers. It has whatever tool, resource or prompt it is asked for.

use mcpassay_spec::wire::{META_SERVER, META_VERSION, METHOD_NOT_FOUND};
use mcpassay_spec::{Feature, Revision};
use serde_json::{Value, json};

const UNSUPPORTED_VERSION: i64 = -32022;

/// The response to `request`, from a server that speaks only `revision`.
pub fn response(revision: Revision, request: &Value) -> Value {
    match outcome(revision, request) {
        Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": request["id"], "error": error}),
    }
}

/// Whether `request` is of the other era, or of a version that we do not speak.
pub fn is_foreign(revision: Revision, request: &Value) -> bool {
    let version = request["params"]["_meta"][META_VERSION].as_str();
    match (request["method"].as_str(), revision.has(Feature::Stateless)) {
        (Some("initialize"), stateless) => stateless,
        (_, true) => version.is_some_and(|version| version != revision.name()),
        (method, false) => method == Some("server/discover") || version.is_some(),
    }
}

pub fn unsupported_version(supported: &str, requested: &Value) -> Value {
    let data = json!({"supported": [supported], "requested": requested});
    json!({"code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data})
}

pub fn tool(name: &str) -> Value {
    let schema = json!({"type": "object", "properties": {}});
    json!({"name": name, "description": "Takes any arguments, or none.", "inputSchema": schema})
}

/// The item of this name in the list that `method` returns.
pub fn item(method: &str, name: &str) -> Value {
    match method {
        "tools/list" => tool(name),
        "resources/list" => json!({"uri": format!("mcpassay://{name}"), "name": name}),
        "resources/templates/list" => json!({"uriTemplate": format!("mcpassay://{name}/{{part}}"), "name": name}),
        _ => json!({"name": name}),
    }
}

/// The tools that are listed. The official suite's adapters call the first.
pub const TOOLS: [&str; 2] = ["add_numbers", "echo"];

fn outcome(revision: Revision, request: &Value) -> Result<Value, Value> {
    let (method, params) = (request["method"].as_str().unwrap_or_default(), &request["params"]);
    let stateless = revision.has(Feature::Stateless);
    let unknown = || json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
    if is_foreign(revision, request) {
        let requested = params.get("protocolVersion").unwrap_or(&params["_meta"][META_VERSION]);
        return Err(if stateless { unsupported_version(revision.name(), requested) } else { unknown() });
    }
    let identity = json!({"name": "mcpassay", "version": env!("CARGO_PKG_VERSION")});
    let mut capabilities = json!({"tools": {}, "resources": {"subscribe": true}, "prompts": {}, "logging": {}});
    if revision.has(Feature::CompletionsCapability) {
        capabilities["completions"] = json!({});
    }
    let text = json!({"type": "text", "text": "An answer from mcpassay."});
    let mut result = match method {
        "initialize" => json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": identity}),
        "server/discover" => json!({"supportedVersions": [revision], "capabilities": capabilities}),
        "tools/list" => json!({"tools": TOOLS.map(tool)}),
        "resources/list" => json!({"resources": [item(method, "note")]}),
        "resources/templates/list" => json!({"resourceTemplates": [item(method, "notes")]}),
        "prompts/list" => json!({"prompts": [item(method, "greet")]}),
        "tools/call" => json!({"content": [text]}),
        "resources/read" => json!({"contents": [{"uri": params["uri"], "text": text["text"]}]}),
        "prompts/get" => json!({"messages": [{"role": "user", "content": text}]}),
        "completion/complete" => json!({"completion": {"values": []}}),
        "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => json!({}),
        _ => return Err(unknown()),
    };
    if stateless {
        result["resultType"] = "complete".into();
        result["_meta"] = json!({META_SERVER: identity});
        if method.ends_with("/list") || ["server/discover", "resources/read"].contains(&method) {
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
    }
    Ok(result)
}
