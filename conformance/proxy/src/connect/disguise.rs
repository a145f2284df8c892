//! Members that no check has read, and that a host whose parser ignores case would take for those that were.

use serde_json::Value;

/// Whether a message from a server has one.
pub fn is_disguised(message: &Value) -> bool {
    let (params, result) = (&message["params"], &message["result"]);
    let nested = [params, result].into_iter().filter_map(|body| body["inputRequests"].as_object());
    is_disguised_request(message)
        || imitates(message, &["id", "result", "error"])
        || imitates(&message["error"], &["code"])
        || imitates(result, &["inputRequests", "tools", "capabilities"])
        || result["tools"].as_array().into_iter().flatten().any(|tool| imitates(tool, &["name"]))
        || nested.flat_map(|requests| requests.values()).any(is_disguised_request)
}

fn is_disguised_request(request: &Value) -> bool {
    imitates(request, &["method", "params"])
        || imitates(&request["params"], &["inputRequests", "systemPrompt", "_meta"])
}

/// Through upper case, as such parsers also take the long s for an s.
fn imitates(object: &Value, checked: &[&str]) -> bool {
    let folds_to = |name: &str, other: &str| {
        name.chars().flat_map(char::to_uppercase).eq(other.chars().map(|letter| letter.to_ascii_uppercase()))
    };
    let mut names = object.as_object().into_iter().flat_map(|members| members.keys());
    names.any(|name| checked.iter().any(|checked| name != checked && folds_to(name, checked)))
}
