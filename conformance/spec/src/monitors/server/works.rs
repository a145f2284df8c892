//! Notes whether each feature that a server declares worked at all, and counts the calls of each tool.

use crate::catalogue::server::works::*;
use crate::conversation::Excuse;
use crate::monitors::server::prelude::*;

/// The requests that use a feature.
const USES: [(&str, Rule); 6] = [
    ("tools/call", TOOLS),
    ("resources/read", RESOURCES),
    ("prompts/get", PROMPTS),
    ("completion/complete", COMPLETION),
    ("logging/setLevel", LOGGING),
    ("resources/subscribe", SUBSCRIPTIONS),
];
/// The lists without which a feature cannot be used.
const NEEDS: [(&str, Rule); 3] = [("tools/list", TOOLS), ("resources/list", RESOURCES), ("prompts/list", PROMPTS)];

/// `*.works`: Each feature that the server declares works at least once.
pub fn judge(traffic: &ServerTraffic) {
    for call in traffic.calls().iter().filter(|call| call.form == Form::Request) {
        let (reply, excuse) = (traffic.reply(call), traffic.conversation.excuse(call));
        if let Some(remedy) = excuse.and_then(Excuse::remedy) {
            let why = match traffic.status(call) {
                Some(status @ 300..) => format!("the status {status}"),
                _ => "an error about a rate limit".into(),
            };
            traffic.findings().limits.insert(format!("some requests got only {why}, and show nothing. {remedy}"));
        }
        let is_ours = reply == Reply::Unknown && excuse.and_then(Excuse::remedy).is_none();
        let is_interim = reply.result().is_some_and(|result| !traffic.is_complete(result));
        if traffic.flaws(call).is_empty() && !traffic.is_confusable(call) && !is_ours && !is_interim {
            judge_use(traffic, call, reply);
        }
    }
    judge_empty_lists(traffic);
}

/// `*.works`, for one request. A failure breaks no rule, and is noted as `Unserved` with its cause.
fn judge_use(traffic: &ServerTraffic, call: &Call, reply: Reply) {
    let find = |table: &[(&str, Rule)]| table.iter().find(|(method, _)| *method == call.method()).map(|row| row.1);
    let succeeded = traffic.succeeded(reply);
    if let Some(name) = call.params()["name"].as_str().filter(|_| call.method() == "tools/call") {
        let mut findings = traffic.findings();
        let calls = findings.tools.entry(name.into()).or_default();
        (calls.count, calls.successes) = (calls.count + 1, calls.successes + u64::from(succeeded));
        if !succeeded {
            calls.failure.get_or_insert_with(|| failure(traffic, call));
        }
    }
    let (rule, is_list) = match (find(&USES), find(&NEEDS)) {
        (Some(rule), _) => (rule, false),
        (_, Some(rule)) if !succeeded && call.params().get("cursor").is_none() => (rule, true),
        _ => return,
    };
    let counts = match reply.code() {
        // `capabilities.*.served` says so.
        Some(METHOD_NOT_FOUND) => asks_for_work(call),
        // Not every argument can be completed, nor every resource watched.
        Some(INVALID_PARAMS | RESOURCE_NOT_FOUND) => is_list || asks_for_work(call),
        _ => true,
    };
    if succeeded {
        traffic.on_reply(rule, call, true, "");
    } else if counts && traffic.is_plain(call) && rule.needs.is_some_and(|claim| traffic.peer.declares(claim)) {
        let failure = failure(traffic, call);
        let excuse = traffic.conversation.excuse(call).or_else(|| Excuse::of_words(&failure));
        let cause = match excuse {
            Some(Excuse::Credentials) => "credentials",
            Some(Excuse::RateLimit) => "rate limit",
            Some(Excuse::Gateway) => "gateway",
            _ if reply.result().is_some() || matches!(reply.code(), Some(INVALID_PARAMS | RESOURCE_NOT_FOUND)) => {
                "refusal"
            }
            _ => "failure",
        };
        traffic.findings().causes.insert((rule.id, cause));
        traffic.advising(excuse.and_then(Excuse::remedy), || {
            traffic.note(rule, Finding::Unserved, "at least one success", || {
                (format!("No `{}` succeeded: the first got {failure}", call.method()), traffic.events_of(call))
            });
        });
    }
}

/// What came of `call`, with the words of a tool's own error.
fn failure(traffic: &ServerTraffic, call: &Call) -> String {
    let text = traffic.response(call).map(|response| &response.value["result"]["content"][0]["text"]);
    match text.filter(|text| text.is_string()) {
        Some(text) => format!("a result with isError, {}", brief(text)),
        None => traffic.describe(call),
    }
}

/// `*.works` cannot bind a server whose lists are empty.
/// A server may declare a feature and have nothing under it.
fn judge_empty_lists(traffic: &ServerTraffic) {
    let has_any = |list: &List| traffic.results_of(list.method).any(|(.., page)| !items(&page[list.member]).is_empty());
    for (method, rule) in NEEDS {
        let mut pages = traffic.results_of(method);
        let mut lists = LISTS.iter().filter(|list| rule.needs == Some(list.capability));
        if pages.next().is_some_and(|(.., page)| !page["nextCursor"].is_string()) && !lists.any(has_any) {
            // Only the survey asks for every list, and so would have seen a template.
            let saw_all = rule != RESOURCES || traffic.asked("resources/templates/list").next().is_some();
            if saw_all {
                traffic.moot(rule);
            }
        }
    }
}
