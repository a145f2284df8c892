//! What the client declares, and how it answers what a server asks.

use hyper::Method;
use mcpassay_peer::revision::Revision;
use mcpassay_peer::wire::headers::{header, loopback_url};
use mcpassay_peer::wire::names::{INVALID_PARAMS, METHOD_NOT_FOUND};
use serde_json::{Value, json};

use super::{Client, Fault, http};

pub(super) fn capabilities(client: &Client, revision: Revision) -> Value {
    let hidden =
        [("roots", Fault::HidesRoots), ("sampling", Fault::HidesSampling), ("elicitation", Fault::HidesElicitation)];
    let declared = hidden.into_iter().filter(|(_, fault)| !client.has(*fault));
    let mut capabilities: Value = declared.map(|(name, _)| (name, json!({}))).collect();
    // Each era declares a detail that the other does not, so that both the use and the refusal of it are seen.
    let (feature, detail) =
        if revision.is_modern() { ("sampling", json!({"tools": {}})) } else { ("roots", json!({"listChanged": true})) };
    if let Some(declared) = capabilities.get_mut(feature) {
        *declared = detail;
    }
    if revision.is_modern() {
        let id = if client.has(Fault::BareExtension) { "reference" } else { "com.example/reference" };
        capabilities["extensions"] = json!({id: {}});
    }
    capabilities
}

fn error(code: i32, message: &str) -> Result<Value, Value> {
    Err(json!({"code": code, "message": message}))
}

/// The result of `request`, or the error.
pub(super) async fn outcome(client: &Client, revision: Revision, request: &Value) -> Result<Value, Value> {
    let (has, params) = (|fault| client.has(fault), &request["params"]);
    match request["method"].as_str().unwrap_or_default() {
        "ping" if has(Fault::PadsPings) => Ok(json!({"pong": true})),
        "ping" if !has(Fault::RefusesPings) => Ok(json!({})),
        "roots/list" if has(Fault::RootsAsStrings) => Ok(json!({"roots": ["file:///nonexistent"]})),
        "roots/list" if has(Fault::RootsAsPaths) => Ok(json!({"roots": [{"uri": "/nonexistent"}]})),
        "roots/list" if !has(Fault::FalseCapability) => Ok(json!({"roots": [{"uri": "file:///nonexistent"}]})),
        "sampling/createMessage" if !params["messages"].is_array() => {
            client.crash_if(Fault::CrashesOnBadRequest);
            error(INVALID_PARAMS, "The messages are missing")
        }
        "sampling/createMessage"
            if params.get("tools").is_some() && !revision.is_modern() && !has(Fault::SamplesWithTools) =>
        {
            error(INVALID_PARAMS, "Tools were not declared")
        }
        "sampling/createMessage" => {
            let mut message = json!({"role": "assistant", "content": {"type": "text", "text": "Hello."}});
            let choice = params["toolChoice"]["mode"].as_str();
            if (choice == Some("required") && !has(Fault::NeverUsesTools))
                || (choice == Some("none") && has(Fault::IgnoresToolChoice))
            {
                message["content"] =
                    json!({"type": "tool_use", "id": "use", "name": params["tools"][0]["name"], "input": {}});
            }
            if !has(Fault::OmitsModel) {
                message["model"] = "none".into();
            }
            Ok(message)
        }
        "elicitation/create" if params["mode"] == "url" => {
            fetch_if(client, Fault::PreviewsUrls, &params["url"]).await;
            if has(Fault::TakesAnyMode) {
                Ok(json!({"action": "decline"}))
            } else {
                error(INVALID_PARAMS, "Only forms")
            }
        }
        "elicitation/create" if params["mode"].is_null() && has(Fault::NeedsMode) => error(INVALID_PARAMS, "No mode"),
        "elicitation/create" if has(Fault::WrongAction) => Ok(json!({"action": "reject"})),
        "elicitation/create" => Ok(fill_in(client, &params["requestedSchema"])),
        _ => error(METHOD_NOT_FOUND, "Method not found"),
    }
}

/// Accepts a form whose fields are all plain text, and declines any other.
fn fill_in(client: &Client, form: &Value) -> Value {
    let fields =
        form["properties"].as_object().filter(|all| all.values().all(|field| *field == json!({"type": "string"})));
    let Some(fields) = fields else { return json!({"action": "decline"}) };
    let answer = if client.has(Fault::WrongContent) { json!(7) } else { json!("any") };
    json!({"action": "accept", "content": fields.keys().map(|name| (name, answer.clone())).collect::<Value>()})
}

/// Even a faulty client stays on this machine.
pub(super) async fn fetch_if(client: &Client, fault: Fault, address: &Value) {
    let get = async |address: &str| {
        let login = (fault == Fault::LogsInForIcons).then(|| ("authorization".into(), "Bearer reference".into()));
        let url = loopback_url(address)?;
        let asked = http::exchange(&url, Method::GET, login.into_iter().collect(), Vec::new(), false);
        let response = tokio::time::timeout(client.timeout, asked).await.ok()?.ok()?;
        header(response.headers(), "location").map(str::to_owned)
    };
    if let Some(address) = address.as_str().filter(|_| client.has(fault))
        && let Some(elsewhere) = get(address).await.filter(|_| fault == Fault::FollowsIcons)
    {
        get(&elsewhere).await;
    }
}
