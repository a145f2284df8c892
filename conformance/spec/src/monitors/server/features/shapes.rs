//! Judges the shape of each of a server's results, and that it uses nothing of a later revision.

use crate::catalogue::server::{features, lifecycle, stateless, tools};
use crate::monitors::server::prelude::*;
use crate::shapes::{Method, Mismatch};

const RULES: [(&str, Rule); 10] = [
    ("initialize", lifecycle::INITIALIZE_RESULT),
    ("server/discover", stateless::DISCOVER_RESULT),
    ("tools/list", tools::LIST_RESULT),
    ("tools/call", tools::CALL_RESULT),
    ("resources/list", features::RESOURCES_RESULT),
    ("resources/templates/list", features::TEMPLATES_RESULT),
    ("resources/read", features::READ_RESULT),
    ("prompts/list", features::PROMPTS_RESULT),
    ("prompts/get", features::PROMPT_RESULT),
    ("completion/complete", features::COMPLETION_RESULT),
];

/// `*.result`: The result of each method has the shape that the schema gives.
/// `lifecycle.version.respected`: The server uses nothing that only a later revision than the agreed one allows.
pub fn judge(traffic: &ServerTraffic) {
    for message in traffic.received().iter().filter(|message| !message.method().is_empty()) {
        let knows = |revision| Method::all(revision).any(|method| method.name == message.method());
        if !knows(traffic.peer.revision) && traffic.later_revisions().any(knows) {
            // An extension may have had the name first.
            let expected = format!("only the methods of {}", traffic.peer.revision);
            traffic.note(lifecycle::VERSION_RESPECTED, Finding::Doubt, &expected, || {
                (message.method().into(), vec![message.at])
            });
        }
    }
    for (method, rule) in RULES {
        for (_, response, result) in traffic.results_of(method) {
            judge_shape(traffic, (method, rule), response, result);
            if method != "initialize" && traffic.binds(lifecycle::VERSION_RESPECTED) {
                let has_later = traffic.later_revisions().next().is_some();
                let finding = if has_later { Finding::Held } else { Finding::Moot };
                traffic.note(lifecycle::VERSION_RESPECTED, finding, "", || {
                    (String::new(), traffic.events_around(response))
                });
            }
        }
    }
}

/// Judges a result. In a list, each item that is wrong is a place of its own.
fn judge_shape(traffic: &ServerTraffic, (method, rule): (&str, Rule), response: &Received, result: &Value) {
    let (rules, events) = ([rule, lifecycle::VERSION_RESPECTED], traffic.events_around(response));
    let is_wrong = || problem(traffic, traffic.peer.revision, method, result).flatten().is_some();
    // An error of the right shape says nothing of what the tool returns when it works.
    if result["isError"] == true && !is_wrong() {
        return;
    }
    let list = LISTS.iter().find(|list| list.method == method && traffic.in_full && result[list.member].is_array());
    let Some(list) = list.filter(|_| is_wrong()) else {
        return traffic.on_shape(rules, &events, |revision| problem(traffic, revision, method, result));
    };
    let mut page = result.clone();
    page[list.member] = Value::Array(Vec::new());
    traffic.on_shape(rules, &events, |revision| problem(traffic, revision, method, &page));
    let first = format!("/{}/0", list.member);
    for (index, item) in items(&result[list.member]).iter().enumerate() {
        page[list.member] = Value::Array(vec![item.clone()]);
        let own = |revision| {
            let mismatches = traffic.shapes.result(revision, method, &page)?;
            let own = mismatches.iter().find(|mismatch| mismatch.path.starts_with(&first));
            Some(own.map(|mismatch| mismatch.to_string().replacen(&first, &format!("/{}/{index}", list.member), 1)))
        };
        let place = list.place(item).unwrap_or_else(|| format!("method {method}"));
        traffic.at_place(place, || traffic.on_shape(rules, &events, own));
    }
}

/// The first mismatch that has no rule of its own. The outer `None` means that the schema lacks the method.
fn problem(traffic: &ServerTraffic, revision: Revision, method: &str, result: &Value) -> Option<Option<String>> {
    let judged_elsewhere = |mismatch: &&Mismatch| match mismatch.path.as_str() {
        "/resultType" | "/ttlMs" | "/cacheScope" => true,
        "/completion/values" => result["completion"]["values"].is_array(),
        _ => false,
    };
    let mismatches = traffic.shapes.result(revision, method, result)?;
    Some(mismatches.iter().find(|mismatch| !judged_elsewhere(mismatch)).map(ToString::to_string))
}
