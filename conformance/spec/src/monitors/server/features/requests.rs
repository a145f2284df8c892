//! Judges resources, prompts and completion: what a server lists, how it answers, and when it announces updates.

use crate::catalogue::server::features::*;
use crate::monitors::server::prelude::*;

const UPDATES: (Rule, &str) = (UPDATED_SUBSCRIBED, "updates");

pub fn judge(traffic: &ServerTraffic) {
    judge_refusals(traffic);
    judge_completions(traffic);
    judge_resources(traffic);
    judge_missing_resources(traffic);
    judge_updates(traffic);
}

/// `prompts.get.unknown`: Asking for a prompt that does not exist gives the error -32602.
/// `prompts.get.missing-argument`: Leaving out a required argument of a prompt gives the error -32602.
/// `completion.unknown-prompt`: Completing an argument of a prompt that does not exist gives the error -32602.
fn judge_refusals(traffic: &ServerTraffic) {
    let answered =
        |flaw, method| traffic.flawed(flaw).filter(move |(call, reply)| call.method() == method && reply.is_response());
    let refusals = [
        (Flaw::Absent, "prompts/get", PROMPT_UNKNOWN),
        (Flaw::Arguments, "prompts/get", PROMPT_ARGUMENT),
        (Flaw::Absent, "completion/complete", COMPLETION_UNKNOWN),
    ];
    for (flaw, method, rule) in refusals {
        for (call, reply) in answered(flaw, method).filter(|(_, reply)| reply.code() != Some(METHOD_NOT_FOUND)) {
            traffic.on_reply(rule, call, reply.code() == Some(INVALID_PARAMS), "the error -32602");
        }
    }
}

/// `completion.at-most-100`: A completion has at most 100 values.
/// `completion.total`: A completion's `total` is no less than the number of its values.
fn judge_completions(traffic: &ServerTraffic) {
    for (_, response, result) in traffic.results_of("completion/complete") {
        let completion = &result["completion"];
        let Some(count) = completion["values"].as_array().map(Vec::len) else { continue };
        let problem = (count > 100).then(|| format!("{count} values"));
        traffic.on_message(COMPLETION_LIMIT, response, problem, "at most 100 values");
        if let Some(total) = completion["total"].as_f64() {
            let expected = format!("at least {count}");
            traffic.on_value(COMPLETION_TOTAL, response, &completion["total"], total >= count as f64, &expected);
        }
    }
}

/// `resources.templates.syntax`: The braces of a `uriTemplate` are paired and not nested, and each pair names a
/// variable.
/// `resources.read.listed`: A resource that was just listed can be read.
fn judge_resources(traffic: &ServerTraffic) {
    for (_, response, result) in traffic.results_of("resources/templates/list") {
        for template in items(&result["resourceTemplates"]).iter().map(|template| &template["uriTemplate"]) {
            let text = template.as_str().unwrap_or_default();
            traffic.at_place(format!("resource {text}"), || {
                traffic.on_value(TEMPLATE_SYNTAX, response, template, is_template(text), "a URI template");
            });
        }
    }
    // Where none can be read, `resources.works` says so.
    let reads_some = traffic.results_of("resources/read").next().is_some();
    for (call, reply) in traffic.asked("resources/read").filter(|(_, reply)| reads_some || not_found(*reply)) {
        let mut listed = traffic.results_of("resources/list").flat_map(|(.., page)| items(&page["resources"]));
        if listed.any(|resource| resource["uri"] == call.params()["uri"]) {
            traffic.on_reply(LISTED_READABLE, call, reply.result().is_some(), "the resource's contents");
        }
    }
}

/// `resources.missing.error`: Reading a resource that does not exist gives an error, not empty contents.
/// `resources.missing.code`: The error for a missing resource has the code -32602, or -32002 in the revisions with a
/// handshake.
/// `resources.bad-uri.code`: A malformed URI is refused as the client's mistake, not as an internal error.
fn judge_missing_resources(traffic: &ServerTraffic) {
    for (call, reply) in traffic.flawed(Flaw::Absent).filter(|(call, _)| call.method() == "resources/read") {
        match reply {
            Reply::Result(result) if !traffic.is_complete(result) => {}
            // A template may match any URI at all, but only one that begins with a variable.
            Reply::Result(result) if !items(&result["contents"]).is_empty() => {
                let pages = || traffic.results_of("resources/templates/list");
                let mut templates = pages().flat_map(|(.., page)| items(&page["resourceTemplates"]));
                let matches_any = templates.any(|it| it["uriTemplate"].as_str().is_some_and(|it| it.starts_with('{')));
                if !matches_any && pages().any(|(.., page)| !page["nextCursor"].is_string()) {
                    traffic.note_reply(MISSING_IS_ERROR, call, Finding::Doubt, "an error");
                }
            }
            Reply::Result(_) => traffic.on_reply(MISSING_IS_ERROR, call, false, "an error"),
            Reply::Error(_) if reply.code() != Some(METHOD_NOT_FOUND) => {
                traffic.on_reply(MISSING_IS_ERROR, call, true, "an error");
                let ok = if traffic.peer.stateless() { reply.code() == Some(INVALID_PARAMS) } else { not_found(reply) };
                let expected = if traffic.peer.stateless() { "the error -32602" } else { "the error -32002" };
                traffic.on_reply(MISSING_CODE, call, ok, expected);
            }
            _ => {}
        }
    }
    let refused = traffic.flawed(Flaw::Uri).filter(|(_, reply)| reply.code().is_some());
    for (call, reply) in refused.filter(|(_, reply)| reply.code() != Some(METHOD_NOT_FOUND)) {
        traffic.on_reply(BAD_URI_CODE, call, reply.code() != Some(INTERNAL_ERROR), "the error -32602");
    }
}

/// `resources.updated.subscribed`: Updates to resources are announced only to a client that holds a subscription.
fn judge_updates(traffic: &ServerTraffic) {
    for update in traffic.notifications("notifications/resources/updated") {
        let before = traffic.calls().iter().filter(|call| call.client == update.client && call.at < update.at);
        let last = { before }.rfind(|call| matches!(call.method(), "resources/subscribe" | "resources/unsubscribe"));
        // One that was on its way when the subscription ended is in time, until a later request has been answered.
        let in_time = |call: &Call| {
            let settled = traffic.response(call).and_then(|response| traffic.answered_after(response.at));
            call.method() == "resources/subscribe"
                || settled.is_none_or(|settled| !traffic.was_sent_after(update, settled))
        };
        let shown = || ("an update, with no subscription".to_owned(), vec![update.at]);
        traffic.on_restricted(UPDATES, update, last.is_some_and(in_time), "updates only while subscribed", shown);
    }
    let mut has_left = false;
    for call in traffic.calls() {
        match call.method() {
            "resources/subscribe" | "resources/unsubscribe" => has_left = call.method() == "resources/unsubscribe",
            _ if has_left => traffic.restricted(UPDATES, call),
            _ => {}
        }
    }
}

fn not_found(reply: Reply) -> bool {
    matches!(reply.code(), Some(INVALID_PARAMS | RESOURCE_NOT_FOUND))
}

fn is_template(text: &str) -> bool {
    let mut pieces = text.split('{');
    let closes_once = |piece: &str| {
        piece.split_once('}').is_some_and(|(inside, after)| {
            inside.contains(|c: char| c.is_alphanumeric() || c == '_') && !after.contains('}')
        })
    };
    pieces.next().is_some_and(|first| !first.contains('}')) && pieces.all(closes_once)
}

#[cfg(test)]
mod tests {
    use super::is_template;

    #[test]
    fn templates() {
        assert!(["a://b", "a://{x}/{+y}{?q,r}"].into_iter().all(is_template));
        assert!(!["a://{x", "a://x}", "a://{{x}}", "a://{}"].into_iter().any(is_template));
    }
}
