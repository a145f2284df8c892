//! Finds members that differ only in case from checked ones, for which a host's parser might take them.

use serde_json::Value;

/// Whether a message from a server has one.
pub fn has_case_variant(message: &Value) -> bool {
    let (params, result) = (&message["params"], &message["result"]);
    let nested = [params, result].into_iter().filter_map(|body| body["inputRequests"].as_object());
    request_has_case_variant(message)
        || has_variant_of(message, &["id", "result", "error"])
        || has_variant_of(&message["error"], &["code"])
        || has_variant_of(result, &["inputRequests", "tools"])
        || result["tools"].as_array().into_iter().flatten().any(|tool| has_variant_of(tool, &["name"]))
        || nested.flat_map(|requests| requests.values()).any(request_has_case_variant)
}

/// Matters only in the result of `initialize` or `server/discover` (AT-605).
pub fn has_variant_of_capabilities(response: &Value) -> bool {
    has_variant_of(&response["result"], &["capabilities"])
}

fn request_has_case_variant(request: &Value) -> bool {
    has_variant_of(request, &["method", "params"])
        || has_variant_of(&request["params"], &["inputRequests", "systemPrompt", "_meta"])
}

/// Through upper case, as such parsers also take the long s for an s.
fn has_variant_of(object: &Value, checked: &[&str]) -> bool {
    let folds_to = |name: &str, other: &str| {
        name.chars().flat_map(char::to_uppercase).eq(other.chars().map(|letter| letter.to_ascii_uppercase()))
    };
    let mut names = object.as_object().into_iter().flat_map(|members| members.keys());
    names.any(|name| checked.iter().any(|checked| name != checked && folds_to(name, checked)))
}
