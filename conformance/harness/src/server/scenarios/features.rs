//! Scenarios for a server on lists, resources, prompts, completion and logging.

use super::prelude::*;
use crate::mcp::dialect::all_capabilities;
use crate::server::scenario::Step;

/// The most resources and prompts that are fetched, and how many of them in one scenario.
pub(super) const MAX_FETCHED: usize = 1000;
const AT_ONCE: usize = 12;
/// A prompt's argument has no schema, and servers often read one as a number.
const PROMPT_ARGUMENT: &str = "1";

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let declared = || LISTS.iter().filter(|list| plan.peer.declares(list.capability));
    let lists = || declared().map(|list| Pages(list.method.into()));
    let bad_cursor =
        |list: Message| [Ask(list.clone()), Ask(list.params(json!({"cursor": format!("{ABSENT}-cursor")})))];
    let mut scenarios = vec![
        Scenario::new("bad-cursor", &["pagination.cursor.invalid"], plan.lists().flat_map(bad_cursor)),
        Scenario::new(
            "completion",
            &["completion.*", "capabilities.completions.*"],
            completions(plan, if plan.peer.declares("completions") { MAX_FETCHED } else { AT_ONCE })
                .into_iter()
                .map(Ask),
        ),
    ];
    if plan.peer.stateless() {
        // On a connection that went on, a change that a later tool announces would excuse any difference.
        let twice = lists().chain([Healthy]).chain(lists());
        scenarios
            .push(Scenario::new("lists-twice", &["*.list.same-for-all", "tools.list.order"], twice).start(Start::Last));
    }
    if plan.peer.declares("resources") {
        scenarios.extend(resources(plan));
    }
    if plan.peer.declares("prompts") {
        scenarios.extend(prompts(plan));
    }
    if plan.peer.declares("logging") {
        let bad_level = match plan.peer.stateless() {
            true => plan.probe().meta(META_LOG_LEVEL, "loud"),
            false => Message::request("logging/setLevel").params(json!({"level": "loud"})),
        };
        let steps = plan.control("logging/setLevel").into_iter().chain([Ask(bad_level)]);
        scenarios.push(Scenario::new("bad-log-level", &["logging.{level.invalid,works}"], steps));
    }
    if !plan.peer.stateless() {
        return scenarios;
    }
    // Without a handshake, declaring everything costs no new session, and lets a server ask for input.
    // What may ask is then fetched once more, by a client that it must not ask.
    let may_ask = scenarios
        .iter()
        .filter(|scenario| ["read-resources", "get-prompts"].iter().any(|it| scenario.name.starts_with(it)));
    let aims = ["{roots,sampling,elicitation}.only-if-declared"];
    let plain: Vec<_> =
        may_ask.map(|it| Scenario::new(format!("{}/plain-client", it.name), &aims, it.steps.clone())).collect();
    let capabilities = all_capabilities(plan.peer.revision);
    scenarios.into_iter().map(|scenario| scenario.declaring(capabilities.clone())).chain(plain).collect()
}

fn read(uri: impl Into<Value>) -> Message {
    Message::request("resources/read").params(json!({"uri": uri.into()}))
}

fn get(name: &Value, arguments: Value) -> Message {
    Message::request("prompts/get").params(json!({"name": name, "arguments": arguments}))
}

pub(super) fn missing_resource() -> Message {
    read(format!("{ABSENT}://resource.invalid/1"))
}

pub(super) fn unknown_prompt() -> Message {
    get(&format!("{ABSENT}-prompt").into(), json!({}))
}

/// Up to `count` requests of each method that is neither a list nor a call of a tool.
pub(super) fn ordinary(plan: &Plan, count: usize) -> Vec<Message> {
    let uris = || plan.resources.iter().map(|resource| &resource["uri"]).filter(|uri| uri.is_string());
    let gets = plan.peer.prompts.iter().map(|prompt| get(&prompt["name"], prompt_arguments(plan, prompt, true)));
    let mut messages: Vec<Message> = uris().take(count).cloned().map(read).chain(gets.take(count)).collect();
    messages.extend(completions(plan, count).into_iter().rev().skip(1).take(count));
    if !plan.peer.stateless() {
        messages.push(Message::request("logging/setLevel").params(json!({"level": "debug"})));
        for method in ["resources/subscribe", "resources/unsubscribe"] {
            messages.extend(uris().next().map(|uri| Message::request(method).params(json!({"uri": uri}))));
        }
    }
    let capability = |message: &Message| capability_for(&message.method, plan.peer.revision).map(str::to_owned);
    messages.retain(|message| capability(message).is_none_or(|capability| plan.peer.declares(&capability)));
    messages
}

/// A scenario for each dozen of `items`. The first has the bare name.
fn in_dozens(name: &str, aims: &[&str], items: &[Value], steps: impl Fn(&[Value]) -> Vec<Step>) -> Vec<Scenario> {
    let dozens = items[..items.len().min(MAX_FETCHED)].chunks(AT_ONCE).chain(items.is_empty().then_some(items));
    let name = |number| if number == 1 { name.to_owned() } else { format!("{name}-{number}") };
    (1..).zip(dozens).map(|(number, dozen)| Scenario::new(name(number), aims, steps(dozen))).collect()
}

fn resources(plan: &Plan) -> Vec<Scenario> {
    let mut scenarios = in_dozens("read-resources", &["resources.{read.*,works}"], plan.resources, |dozen| {
        let uris = dozen.iter().map(|resource| &resource["uri"]).filter(|uri| uri.is_string());
        // The list shows that a resource was there a moment ago. A long one is not read again for each dozen.
        let listing = (plan.resources.len() <= 10 * AT_ONCE || dozen.first() == plan.resources.first())
            .then(|| Pages("resources/list".into()));
        listing.into_iter().chain(uris.map(|uri| Rounds(read(uri.clone()), RoundFlaw::None))).collect()
    });
    let missing = [missing_resource(), read("no scheme at all")].map(Ask);
    let steps =
        [Pages("resources/templates/list".into())].into_iter().chain(plan.control("resources/read")).chain(missing);
    scenarios.push(Scenario::new("missing-resource", &["resources.missing.*", "resources.bad-uri.code"], steps));
    scenarios
}

fn prompt_arguments(plan: &Plan, prompt: &Value, only_required: bool) -> Value {
    let wanted = items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true || !only_required);
    let named =
        wanted.filter_map(|argument| Some((argument["name"].as_str()?.to_owned(), argument_text(plan, argument))));
    Value::Object(named.collect())
}

fn prompts(plan: &Plan) -> Vec<Scenario> {
    in_dozens("get-prompts", &["prompts.{get.*,embedded-resource,works}"], &plan.peer.prompts, |dozen| {
        let mut steps = Vec::new();
        for prompt in dozen {
            let [least, most] = [true, false].map(|only_required| prompt_arguments(plan, prompt, only_required));
            let without_arguments = get(&prompt["name"], json!({})).remove(&["params", "arguments"]);
            steps.extend((least != json!({})).then(|| Ask(get(&prompt["name"], json!({})))));
            steps.push(Ask(without_arguments));
            steps.extend((most != least).then(|| Rounds(get(&prompt["name"], most), RoundFlaw::None)));
            steps.push(Rounds(get(&prompt["name"], least), RoundFlaw::None));
        }
        steps.push(Ask(unknown_prompt()));
        steps
    })
}

/// A harmless value for a prompt's argument: what a tool would get under that name, or else a digit.
pub(crate) fn argument_text(plan: &Plan, argument: &Value) -> Value {
    let name = argument["name"].as_str().unwrap_or_default();
    let schema =
        json!({"required": [name], "properties": {name: {"type": "string", "description": argument["description"]}}});
    let value = crate::mcp::instances::Generator::new(&schema, plan.scratch).least()[name].take();
    if name.to_lowercase().ends_with("id") { PROMPT_ARGUMENT.into() } else { value }
}

/// Requests to complete the arguments of up to `count` prompts and templates, and last of one that does not exist.
pub(crate) fn completions(plan: &Plan, count: usize) -> Vec<Message> {
    let complete = |target: Value, name: &str| {
        Message::request("completion/complete").params(json!({"ref": target, "argument": {"name": name, "value": ""}}))
    };
    let mut messages = Vec::new();
    for prompt in plan.peer.prompts.iter().take(count) {
        let names = items(&prompt["arguments"]).iter().filter_map(|argument| argument["name"].as_str());
        messages.extend(names.map(|name| complete(json!({"type": "ref/prompt", "name": prompt["name"]}), name)));
    }
    for template in plan.templates.iter().take(count).filter_map(|template| template["uriTemplate"].as_str()) {
        let variable = template
            .split(['{', '}', ','])
            .nth(1)
            .unwrap_or_default()
            .trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
        messages.push(complete(json!({"type": "ref/resource", "uri": template}), variable));
    }
    messages.push(complete(json!({"type": "ref/prompt", "name": format!("{ABSENT}-prompt")}), "topic"));
    messages
}
