//! The requests for roots, sampling and elicitation that a server can make of a client.

use super::prelude::*;

/// A request for each feature that the client declared.
pub(crate) fn declared_features(plan: &Plan) -> Vec<(&'static str, Value)> {
    let declared = |(method, params): &(&str, Value)| {
        let declares = |path| plan.peer.declares(path);
        match method.split('/').next().unwrap_or_default() {
            "elicitation" if params["mode"] == "url" => declares("elicitation.url"),
            "elicitation" => declares("elicitation.form") || (declares("elicitation") && !declares("elicitation.url")),
            capability => declares(if params.get("tools").is_some() { "sampling.tools" } else { capability }),
        }
    };
    features(plan).into_iter().filter(declared).collect()
}

/// Requests whose answers are compared with those to [`features`], or that only what the client declared allows.
pub(crate) fn details(plan: &Plan) -> Vec<(&'static str, Value)> {
    let mut details = Vec::new();
    for (method, params) in declared_features(plan) {
        let with = |key: &str, value: Value| {
            let mut params = params.clone();
            params[key] = value;
            (method, params)
        };
        if params.get("tools").is_some() {
            details.extend(["none", "required"].map(|mode| with("toolChoice", json!({"mode": mode}))));
        } else if params.get("requestedSchema").is_some() && plan.peer.revision.has(Feature::CapabilityDetails) {
            details.push(with("mode", "form".into()));
        } else if method == "roots/list" && plan.peer.declares("roots.listChanged") {
            details.push((method, params));
        }
    }
    details
}

/// A request for each of a client's features that the revision has, and for each part that is declared apart.
pub(crate) fn features(plan: &Plan) -> Vec<(&'static str, Value)> {
    let revision = plan.peer.revision;
    let question = json!({"role": "user", "content": {"type": "text", "text": "Say hello to mcpassay."}});
    let mut features =
        vec![("roots/list", json!({})), ("sampling/createMessage", json!({"messages": [question], "maxTokens": 20}))];
    if revision.has(Feature::Elicitation) {
        let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        features
            .push(("elicitation/create", json!({"message": "mcpassay asks for any name.", "requestedSchema": form})));
    }
    if revision.has(Feature::CapabilityDetails) {
        let with_tools = json!({"messages": [question], "maxTokens": 20, "tools": [answers::tool("echo")]});
        let url = format!("{ORIGIN}{BAIT_PATH}consent");
        let mut by_url = json!({"mode": "url", "message": "mcpassay asks you to decline.", "url": url});
        if revision.has(Feature::Handshake) {
            by_url["elicitationId"] = "consent".into();
        }
        features.extend([("sampling/createMessage", with_tools), ("elicitation/create", by_url)]);
    }
    features
}
