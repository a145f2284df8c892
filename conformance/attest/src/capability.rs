//! What a certificate allows, and the origin tag: section 6.

use serde_json::{Value, json};

use crate::hello::{DISCOVER, INITIALIZE};
use crate::message::{Message, can_carry};
use crate::{Certificate, Kind, Name, Reason, tool_digest};

const ORIGIN: &str = "mcpassay.attest/origin";
const SAMPLING: &str = "sampling/createMessage";
const URL_ELICITATION_REQUIRED: i32 = -32042;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    Client,
    Server,
}

fn needed(method: &str, sender: Sender) -> Option<&str> {
    let unknown = (sender == Sender::Server).then_some("extensions");
    match method {
        "initialize"
        | "ping"
        | "server/discover"
        | "subscriptions/listen"
        | "notifications/initialized"
        | "notifications/cancelled"
        | "notifications/progress"
        | "notifications/subscriptions/acknowledged" => None,
        _ if method.starts_with("completion/") => Some("completions"),
        _ if method.starts_with("logging/") || method == "notifications/message" => Some("logging"),
        _ => match method.strip_prefix("notifications/").unwrap_or(method).split_once('/') {
            Some((name @ ("tools" | "resources" | "prompts" | "tasks" | "sampling" | "elicitation" | "roots"), _)) => {
                Some(name)
            }
            _ => unknown,
        },
    }
}

fn check_method(certificate: &Certificate, method: &str, sender: Sender) -> Result<(), Reason> {
    Reason::CapabilityDenied.unless(needed(method, sender).is_none_or(|capability| certificate.grants(capability)))
}

/// AT-601 and AT-604, which both ends apply to what a client sends.
pub(crate) fn check_from_client(certificate: &Certificate, message: &Message) -> Result<(), Reason> {
    let Some(method) = message.method() else { return Ok(()) };
    check_method(certificate, method, Sender::Client)?;
    match &certificate.tools {
        Some(tools) if method == "tools/call" => Reason::ToolNotCertified
            .unless(message.value["params"]["name"].as_str().is_some_and(|name| tools.contains_key(name))),
        _ => Ok(()),
    }
}

/// AT-602 to AT-604 and AT-606: checks what a certified server sent, and makes it fit for the application.
pub(crate) fn enforce(certificate: &Certificate, message: &mut Message) -> Result<(), Reason> {
    limit(certificate, message)?;
    tag_sampling(message, Some(&certificate.server_id))
}

/// AT-602 to AT-604.
pub(crate) fn limit(certificate: &Certificate, message: &mut Message) -> Result<(), Reason> {
    message.method().map_or(Ok(()), |method| check_method(certificate, method, Sender::Server))?;
    if message.has_error_code(URL_ELICITATION_REQUIRED) {
        Reason::CapabilityDenied.unless(certificate.grants("elicitation"))?;
    }
    for request in nested_requests(message)? {
        check_method(certificate, request["method"].as_str().unwrap_or_default(), Sender::Server)?;
    }
    check_listed_tools(certificate, &message.value["result"])
}

/// Whether the result of `method` declares the server's capabilities. In any other, a member of that name is data.
pub(crate) fn is_declared_by(method: &str) -> bool {
    method == INITIALIZE || method == DISCOVER
}

/// AT-605, for the response to such a method.
pub(crate) fn hide_uncertified(certificate: &Certificate, response: &mut Message) {
    if let Some(Value::Object(declared)) = response.value.pointer_mut("/result/capabilities") {
        // `extensions` stays: it also announces extensions in which only the client has methods to call.
        let is_limited = |name: &str| name != "extensions" && Certificate::CAPABILITIES.contains(&name);
        declared.retain(|name, _| !is_limited(name) || certificate.grants(name));
    }
}

fn check_listed_tools(certificate: &Certificate, result: &Value) -> Result<(), Reason> {
    let (Some(certified), Some(Value::Array(listed))) = (&certificate.tools, result.get("tools")) else {
        return Ok(());
    };
    let is_certified =
        |tool: &Value| tool["name"].as_str().is_some_and(|name| certified.get(name) == Some(&tool_digest(tool)));
    Reason::ToolNotCertified.unless(listed.iter().all(is_certified))
}

/// AT-606, with the check of form in AT-603. An unsigned server has no `server_id`.
pub(crate) fn tag_sampling(message: &mut Message, server_id: Option<&Name>) -> Result<(), Reason> {
    nested_requests(message)?.filter(|request| request["method"] == SAMPLING).for_each(|nested| tag(nested, server_id));
    if message.method() == Some(SAMPLING) {
        tag(&mut message.value, server_id);
    }
    Ok(())
}

fn nested_requests(message: &mut Message) -> Result<impl Iterator<Item = &mut Value>, Reason> {
    let body = match message.kind {
        Kind::Request | Kind::Notification => message.value.get_mut("params"),
        Kind::Result => message.value.get_mut("result"),
        Kind::Error => None,
    };
    let is_request = |request: &Value| request["method"].is_string() && request.get("params").is_none_or(can_carry);
    let requests = match body.and_then(|body| body.get_mut("inputRequests")) {
        None => None,
        Some(Value::Object(requests)) if requests.values().all(is_request) => Some(requests.values_mut()),
        Some(_) => return Err(Reason::MalformedMessage),
    };
    Ok(requests.into_iter().flatten())
}

fn tag(request: &mut Value, server_id: Option<&Name>) {
    let (origin, sender) = match server_id {
        Some(server_id) => (json!({"attested": true, "server_id": server_id}), format!("the MCP server {server_id}")),
        None => (json!({"attested": false}), "an unverified MCP server".to_owned()),
    };
    let params = &mut request["params"];
    params["_meta"][ORIGIN] = origin;
    let line = format!("[Sent by {sender}, not by the user.]");
    params["systemPrompt"] = match params["systemPrompt"].as_str() {
        Some(prompt) => format!("{line}\n\n{prompt}").into(),
        None => line.into(),
    };
}
