//! Judges whether a server has the capabilities that it declares, and declares those that it has.

use crate::catalogue::server::lifecycle::*;
use crate::monitors::server::prelude::*;

/// Each capability, the method behind it, the member that shows that it is in use, and its two rules.
const OFFERS: [(&str, &str, &str, Rule, Rule); 4] = [
    ("tools", "tools/list", "/tools", TOOLS_SERVED, TOOLS_DECLARED),
    ("resources", "resources/list", "/resources", RESOURCES_SERVED, RESOURCES_DECLARED),
    ("prompts", "prompts/list", "/prompts", PROMPTS_SERVED, PROMPTS_DECLARED),
    ("completions", "completion/complete", "/completion/values", COMPLETIONS_SERVED, COMPLETIONS_DECLARED),
];

pub fn judge(traffic: &ServerTraffic) {
    judge_offers(traffic);
    judge_methods(traffic);
    judge_notifications(traffic);
}

/// `capabilities.*.served`: A server that declares tools, resources, prompts or completions serves their method.
/// `capabilities.*.declared`: A server that has any of them declares that. We ask for each, declared or not.
fn judge_offers(traffic: &ServerTraffic) {
    for (capability, method, member, served, declared) in OFFERS {
        for (call, reply) in traffic.asked(method).filter(|(call, _)| call.params().get("cursor").is_none()) {
            traffic.held(declared);
            let missing = reply.code() == Some(METHOD_NOT_FOUND);
            // Any other error may come from what stands behind the server. Not every argument can be completed.
            let ok = if capability == "completions" { !missing } else { reply.result().is_some() };
            traffic.note_reply(served, call, must_if_sure(ok, missing), "a result");
        }
        for (call, reply) in traffic.flawed(Flaw::Undeclared).filter(|(call, _)| call.method() == method) {
            let offers =
                reply.result().and_then(|result| result.pointer(member)).is_some_and(|list| !items(list).is_empty());
            let expected = format!("an error or an empty list, since `{capability}` is not declared");
            // Without a declaration to go by, as when discovery failed, nothing is known.
            if traffic.peer.capabilities.is_object() {
                traffic.on_reply(declared, call, !offers || traffic.declares(capability), &expected);
            }
        }
    }
}

/// `capabilities.completions.served`: A server that declares `completions` has the method `completion/complete`.
/// `capabilities.logging.served`: A server that declares `logging` has the method `logging/setLevel`.
/// `capabilities.subscribe.served`: A server that declares `resources.subscribe` has the methods to subscribe and
/// unsubscribe.
fn judge_methods(traffic: &ServerTraffic) {
    // With nothing to complete, only a made-up prompt shows whether the method is there. The code may be meant for that.
    let is_completion = |(call, _): &(&Call, Reply)| call.method() == "completion/complete";
    for (call, reply) in traffic.flawed(Flaw::Absent).filter(is_completion) {
        if reply.code() == Some(METHOD_NOT_FOUND)
            && traffic.peer.declares("completions")
            && traffic.asked("completion/complete").next().is_none()
        {
            traffic.note_reply(COMPLETIONS_SERVED, call, Finding::Doubt, "a result, or the error -32602");
        }
    }
    let methods = [
        ("logging/setLevel", LOGGING_SERVED),
        ("resources/subscribe", SUBSCRIBE_SERVED),
        ("resources/unsubscribe", SUBSCRIBE_SERVED),
    ];
    for (method, rule) in methods {
        for (call, reply) in traffic.asked(method) {
            traffic.on_reply(rule, call, reply.code() != Some(METHOD_NOT_FOUND), "a result");
        }
    }
}

/// `capabilities.logging.declared`: A server that sends log messages declares the `logging` capability.
/// `capabilities.list-changed.declared`: A server announces changes to a list only if it declared `listChanged` for it.
fn judge_notifications(traffic: &ServerTraffic) {
    let logs = traffic.declares("logging");
    for message in traffic.notifications("notifications/message") {
        let problem = (!logs).then(|| "a log message, though `logging` is not declared".into());
        traffic.on_message(LOGGING_DECLARED, message, problem, "the `logging` capability");
    }
    for list in ["tools", "resources", "prompts"] {
        let (method, flag) = (format!("notifications/{list}/list_changed"), format!("{list}.listChanged"));
        let declared = traffic.declares(&flag);
        for message in traffic.received().iter().filter(|message| message.method() == method) {
            let problem = (!declared).then(|| format!("{method}, though `{flag}` is not declared"));
            traffic.on_message(LIST_CHANGED_DECLARED, message, problem, "the `listChanged` flag");
        }
        if declared || (list == "resources" && traffic.declares("resources.subscribe")) {
            traffic.claim("notifies");
        }
    }
}
