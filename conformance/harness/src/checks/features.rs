//! Lists, resources, prompts, completion and logging.

use super::prelude::*;
use crate::dialect::all_capabilities;

/// How many resources and prompts are fetched, of those that a server lists.
const SAMPLE: usize = 12;
/// A prompt's argument has no schema, and servers often read one as a number.
const PROMPT_ARGUMENT: &str = "1";

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let declared = || LISTS.iter().filter(|list| plan.profile.declares(list.capability));
    let lists = || declared().map(|list| Pages(list.method.into()));
    let bad_cursors =
        declared().map(|list| Ask(Message::request(list.method).params(json!({"cursor": format!("{ABSENT}-cursor")}))));
    let mut scenarios = vec![
        Scenario::new("bad-cursor", &["pagination.cursor.invalid"], bad_cursors),
        Scenario::new(
            "completion",
            &["completion.*", "capabilities.completions.*"],
            completions(plan).into_iter().map(Ask),
        ),
    ];
    if plan.profile.stateless() {
        // On a connection that went on, a change that a later tool announces would excuse any difference.
        let twice = lists().chain([Healthy]).chain(lists());
        scenarios
            .push(Scenario::new("lists-twice", &["*.list.same-for-all", "tools.list.order"], twice).start(Start::Last));
    }
    if plan.profile.declares("resources") {
        scenarios.extend(resources(plan));
    }
    if plan.profile.declares("prompts") {
        scenarios.extend(prompts(plan));
    }
    if plan.profile.declares("logging") {
        let bad_level = match plan.profile.stateless() {
            true => plan.probe().meta(META_LOG_LEVEL, "loud"),
            false => Message::request("logging/setLevel").params(json!({"level": "loud"})),
        };
        scenarios.push(Scenario::new("bad-log-level", &["logging.level.invalid"], [Ask(bad_level)]));
    }
    if !plan.profile.stateless() {
        return scenarios;
    }
    // Without a handshake, declaring everything costs no new session, and lets a server ask for input.
    // What may ask is then fetched once more, by a client that it must not ask.
    let may_ask = scenarios.iter().filter(|scenario| ["read-resources", "get-prompts"].contains(&&*scenario.name));
    let aims = ["{roots,sampling,elicitation}.only-if-declared"];
    let plain: Vec<_> =
        may_ask.map(|it| Scenario::new(format!("{}/plain-client", it.name), &aims, it.steps.clone())).collect();
    let capabilities = all_capabilities(plan.profile.revision);
    scenarios.into_iter().map(|scenario| scenario.declaring(capabilities.clone())).chain(plain).collect()
}

fn read(uri: impl Into<Value>) -> Message {
    Message::request("resources/read").params(json!({"uri": uri.into()}))
}

fn resources(plan: &Plan) -> Vec<Scenario> {
    let listed = plan.resources.iter().take(SAMPLE).filter(|resource| resource["uri"].is_string());
    let reads = listed.map(|resource| Rounds(read(resource["uri"].clone()), Twist::None));
    let missing = [read(format!("{ABSENT}://resource.invalid/1")), read("no scheme at all")];
    vec![
        Scenario::new(
            "read-resources",
            &["resources.read.*"],
            [Pages("resources/list".into())].into_iter().chain(reads),
        ),
        Scenario::new("missing-resource", &["resources.missing.*", "resources.bad-uri.code"], missing.map(Ask)),
    ]
}

fn prompts(plan: &Plan) -> Vec<Scenario> {
    let get = |name: &Value, arguments: Value| {
        Message::request("prompts/get").params(json!({"name": name, "arguments": arguments}))
    };
    let mut steps = Vec::new();
    for prompt in plan.profile.prompts.iter().take(SAMPLE) {
        let required = items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
        let arguments: serde_json::Map<_, _> = required
            .filter_map(|argument| Some((argument["name"].as_str()?.to_owned(), argument_text(plan, argument))))
            .collect();
        if !arguments.is_empty() {
            steps.push(Ask(get(&prompt["name"], json!({}))));
        }
        steps.push(Rounds(get(&prompt["name"], arguments.into()), Twist::None));
    }
    steps.push(Ask(get(&format!("{ABSENT}-prompt").into(), json!({}))));
    vec![Scenario::new("get-prompts", &["prompts.{get.*,embedded-resource}"], steps)]
}

/// A harmless value for a prompt's argument: what a tool would get under that name, or else a digit.
pub(crate) fn argument_text(plan: &Plan, argument: &Value) -> Value {
    let name = argument["name"].as_str().unwrap_or_default();
    let schema =
        json!({"required": [name], "properties": {name: {"type": "string", "description": argument["description"]}}});
    let value = crate::arguments::Generator::new(&schema, plan.scratch).least()[name].take();
    if name.to_lowercase().ends_with("id") { PROMPT_ARGUMENT.into() } else { value }
}

pub(crate) fn completions(plan: &Plan) -> Vec<Message> {
    let complete = |target: Value, name: &str| {
        Message::request("completion/complete").params(json!({"ref": target, "argument": {"name": name, "value": ""}}))
    };
    let mut messages = Vec::new();
    for prompt in plan.profile.prompts.iter().take(SAMPLE) {
        let names = items(&prompt["arguments"]).iter().take(3).filter_map(|argument| argument["name"].as_str());
        messages.extend(names.map(|name| complete(json!({"type": "ref/prompt", "name": prompt["name"]}), name)));
    }
    for template in plan.templates.iter().take(SAMPLE).filter_map(|template| template["uriTemplate"].as_str()) {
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
