//! Scenarios that call each tool which may be called, from three kinds of client.

use super::prelude::*;
use crate::mcp::dialect::{all_capabilities, modest_capabilities};
use crate::server::scenario::{Consent as Answer, Step};

/// The rules that only a call can exercise, beside those that every message does.
const AIMS: [&str; 14] = [
    "tools.{works,call.result,call.in-time,arguments.*,structured.*}",
    "progress.*",
    "logging.{message.shape,no-secrets,level.respected,only-when-asked}",
    "capabilities.{logging.served,subscribe.served}",
    "sampling.*",
    "elicitation.*",
    "roots.*",
    "round-trip.{not-empty,request-kinds,state.*,input.*}",
    "subscriptions.*",
    "resources.updated.subscribed",
    "jsonrpc.request.{id,unique-id}",
    "stateless.error.missing-capability",
    "http.status.missing-capability",
    "http.stream.{related,no-broadcast}",
];

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let revision = plan.peer.revision;
    let each = |kind: &str, capabilities: Value, steps: &dyn Fn(&Value) -> Vec<Step>| -> Vec<Scenario> {
        let scenario = |tool: &&Value| {
            let name = tool["name"].as_str().unwrap_or_default();
            Scenario::new(format!("{kind}/{name}"), &AIMS, steps(tool)).declaring(capabilities.clone()).calling(name)
        };
        plan.tools.iter().map(scenario).collect()
    };
    let unknown =
        plan.control("tools/call").into_iter().chain([Ask(unknown())]).filter(|_| plan.peer.declares("tools"));
    let mut scenarios =
        vec![Scenario::new("unknown-tool", &["tools.call.unknown-*", "stateless.error.defined-meanings"], unknown)];
    scenarios.extend(each("plain-client", json!({}), &|tool| plain_client(plan, tool)));
    scenarios.extend(each("unusual-arguments", json!({}), &|tool| unusual_arguments(plan, tool)));
    // The session's settings are exercised even where no tool may be called.
    for (name, level, everything) in [("settings", "debug", true), ("wary-settings", "error", false)] {
        let lists = LISTS.iter().filter(|list| !everything && plan.peer.declares(list.capability));
        let work = lists.map(|list| Ask(logged(plan, Message::request(list.method), level))).collect();
        let steps = subscribed(plan, level, everything, work);
        scenarios.push(Scenario::new(name, &AIMS, steps).declaring(all_capabilities(revision)));
    }
    scenarios.extend(each("full-client", all_capabilities(revision), &|tool| full_client(plan, tool)));
    if plan.peer.stateless() {
        for (name, tools) in in_groups("borrowed-state", &plan.tools) {
            let rounds = |twist| tools.iter().map(move |tool| Rounds(least(plan, tool), twist));
            let borrowing = rounds(RoundFlaw::None).chain(rounds(RoundFlaw::BorrowedState));
            scenarios.push(
                Scenario::new(name, &["round-trip.state.bound"], borrowing).declaring(all_capabilities(revision)),
            );
        }
    }
    scenarios.extend(each("wary-client", modest_capabilities(revision), &|tool| wary_client(plan, tool)));
    scenarios
}

/// `tools` in groups that fit in one transcript, each with a name. The first has the bare one.
pub(super) fn in_groups<'a, T>(name: &'a str, tools: &'a [T]) -> impl Iterator<Item = (String, &'a [T])> {
    let name = move |number| if number == 1 { name.to_owned() } else { format!("{name}-{number}") };
    (1..).zip(tools.chunks(200)).map(move |(number, tools)| (name(number), tools))
}

pub(super) fn unknown() -> Message {
    call(&json!({"name": format!("{ABSENT}-tool")}), json!({}))
}

fn least(plan: &Plan, tool: &Value) -> Message {
    call(tool, crate::mcp::instances::Generator::new(&tool["inputSchema"], plan.scratch).least())
}

/// Declares nothing, and tries valid and invalid arguments.
fn plain_client(plan: &Plan, tool: &Value) -> Vec<Step> {
    let arguments = || crate::mcp::instances::Generator::new(&tool["inputSchema"], plan.scratch);
    let mut steps = vec![Listen, Ask(least(plan, tool).edit(Edit::Progress { text: true }))];
    if arguments().most() != arguments().least() {
        steps.push(Ask(call(tool, arguments().most())));
    }
    steps.extend(arguments().invalid().into_iter().map(|arguments| Ask(call(tool, arguments))));
    steps
}

/// Valid arguments that a tool may not expect.
fn unusual_arguments(plan: &Plan, tool: &Value) -> Vec<Step> {
    let arguments = || crate::mcp::instances::Generator::new(&tool["inputSchema"], plan.scratch);
    let absent = (arguments().least() == json!({})).then(|| least(plan, tool).remove(&["params", "arguments"]));
    // A tool that repeats its text then has to encode and frame it.
    let texts = ["[1]", "naïve 世界 😀\u{2028}\n\"quoted\""].into_iter().filter_map(|text| arguments().with_text(text));
    let calls: Vec<Message> = absent.into_iter().chain(texts.map(|arguments| call(tool, arguments))).collect();
    let usual = calls.first().map(|_| least(plan, tool));
    usual.into_iter().chain(calls).map(Ask).collect()
}

/// Declares everything, subscribes to everything, and accepts what it is asked.
fn full_client(plan: &Plan, tool: &Value) -> Vec<Step> {
    let message = logged(plan, least(plan, tool), "debug").edit(Edit::Progress { text: false });
    let twists = [RoundFlaw::None, RoundFlaw::NoAnswers, RoundFlaw::ExtraAnswer, RoundFlaw::AlteredState];
    let mut steps = subscribed(plan, "debug", true, twists.map(|twist| Rounds(message.clone(), twist)).into());
    // A second request from the server shows whether its ids repeat.
    steps.extend([OnlyIfAsked, Rounds(message, RoundFlaw::None)]);
    if !plan.peer.stateless() {
        // The call is withdrawn while the server waits for our answer, which then comes all the same.
        let held = || "held".to_owned();
        let hang_up = plan.over(Transport::Http).then(|| HangUp(held()));
        for withdrawal in [Cancel(held())].into_iter().chain(hang_up) {
            steps.extend([Consent(Answer::Withhold), Send(held(), least(plan, tool)), FirstSign(held()), withdrawal]);
            steps.extend([Consent(Answer::Accept), Healthy, Healthy]);
        }
    }
    steps
}

/// Declares no options, wants few notifications, and refuses what it is asked.
fn wary_client(plan: &Plan, tool: &Value) -> Vec<Step> {
    let refused = |answer| [Consent(answer), Rounds(logged(plan, least(plan, tool), "error"), RoundFlaw::None)];
    let mut steps = subscribed(plan, "error", false, refused(Answer::Decline).into());
    steps.push(OnlyIfAsked);
    steps.extend(refused(Answer::Cancel).into_iter().chain(refused(Answer::Fail)));
    steps
}

fn logged(plan: &Plan, message: Message, level: &str) -> Message {
    if plan.peer.stateless() && plan.peer.declares("logging") { message.meta(META_LOG_LEVEL, level) } else { message }
}

/// A filter that leaves out something of `all`. If that has one kind, it asks for another, which never comes.
fn narrowed(all: serde_json::Map<String, Value>) -> serde_json::Map<String, Value> {
    let other = ["promptsListChanged", "toolsListChanged"].into_iter().find(|kind| !all.contains_key(*kind));
    match other.filter(|_| all.len() == 1) {
        Some(kind) => [(kind.to_owned(), true.into())].into_iter().collect(),
        None => all.into_iter().take(1).collect(),
    }
}

/// `work`, done while logging is set to `level`, and while subscribed to everything or to little.
fn subscribed(plan: &Plan, level: &str, everything: bool, work: Vec<Step>) -> Vec<Step> {
    let uris: Vec<&Value> = plan
        .resources
        .iter()
        .take(1)
        .map(|resource| &resource["uri"])
        .filter(|_| plan.peer.declares("resources.subscribe"))
        .collect();
    let (mut before, mut after) = (vec![Listen], vec![Healthy]);
    if plan.peer.stateless() {
        let lists = ["tools", "prompts", "resources"]
            .into_iter()
            .filter(|list| plan.peer.declares(&format!("{list}.listChanged")));
        let mut filter: serde_json::Map<_, _> = lists.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        filter.extend((!uris.is_empty()).then(|| ("resourceSubscriptions".into(), json!(uris))));
        let filter = if everything { filter } else { narrowed(filter) };
        if !filter.is_empty() {
            let listen = Message::request("subscriptions/listen").params(json!({"notifications": filter}));
            before.extend([Send("listen".into(), listen), FirstSign("listen".into())]);
            after.push(Cancel("listen".into()));
        }
        return [before, work, after].concat();
    }
    if plan.peer.declares("logging") {
        before.push(Ask(Message::request("logging/setLevel").params(json!({"level": level}))));
    }
    for uri in uris {
        let [subscribe, unsubscribe] = ["resources/subscribe", "resources/unsubscribe"]
            .map(|method| Ask(Message::request(method).params(json!({"uri": uri}))));
        before.push(subscribe);
        if everything {
            after.push(unsubscribe)
        } else {
            before.push(unsubscribe)
        }
        // Updates have a stream of their own there, so one that comes just after unsubscribing proves nothing.
        if !everything && plan.over(Transport::Http) {
            before.extend([Healthy, Pause(OVERTAKING_MS + 1)]);
            after.extend([Pause(100), Healthy]);
        }
    }
    [before, vec![Healthy], work, after].concat()
}
