//! Versions and capabilities, pages, round trips, and the addresses in a list of tools.

use mcpassay_spec::mirror;

use super::prelude::*;

/// Each is spoiled by trimming, decoding or parsing it.
const ODD_CURSOR: &str = " a+b/%41==&é ";
const NUMERIC_CURSOR: &str = "007";
const JSON_STATE: &str = "{ \"b\": 1.0, \"a\": \"é\" } ";

pub(super) fn add(plan: &mut Plan) {
    if plan.profile.stateless() {
        eras(plan);
        round_trips(plan);
    } else {
        plan.add(super::unknown_version());
        plan.add(Script::new("refused").always("initialize", [Note(Provocation::Error), error(-32602)]));
        plan.add(
            Script::new("no-capabilities").always("initialize", [Answer(vec![set("result.capabilities", json!({}))])]),
        );
    }
    if let Some(list) = LISTS.iter().find(|list| plan.sends(list.method)) {
        pages(plan, list);
    }
    if plan.sends("tools/list") {
        tools(plan);
    }
}

/// A server from before the revision, which refuses its requests with `code`.
pub(super) fn older_server(plan: &Plan, code: i64) -> Script {
    let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": "Bad Request"}});
    let refusal = if plan.on(Transport::Http) { status(400, JSON_TYPE, &body.to_string()) } else { error(code) };
    Script::new(format!("older-server.{}", -code)).always(ANY, [Note(Provocation::OlderServer), refusal])
}

fn eras(plan: &mut Plan) {
    let later_only = plain::unsupported_version("2999-01-01", &plan.profile.revision.name().into());
    plan.add(Script::new("unknown-version").always(ANY, [Note(Provocation::Error), refusal(later_only)]));
    if plan.profile.routine.falls_back {
        for code in [-32602, -32000] {
            plan.add(older_server(plan, code));
        }
        if plan.on(Transport::Http) {
            let empty = [Note(Provocation::OlderServer), status(400, "text/plain", "")];
            plan.add(Script::new("older-server.empty").always(ANY, empty));
        }
    }
}

pub(super) fn page(list: &List, items: &[&str], cursor: &str) -> [Act; 1] {
    let items: Value = items.iter().map(|name| plain::item(list.method, name)).collect();
    [Answer(vec![set(&format!("result.{}", list.member), items), set("result.nextCursor", cursor)])]
}

/// Shows whether the client reads as far as the page that the other scenarios make unusual, and the one after.
pub(super) fn ordinary_pages(plan: &mut Plan) {
    if let Some(list) = LISTS.iter().find(|list| plan.sends(list.method)) {
        let pages = [("first", "2"), ("second", "3"), ("third", "4")];
        let add = |script: Script, (item, cursor)| script.once(list.method, page(list, &[item], cursor));
        plan.add(pages.into_iter().fold(Script::new("pages.ordinary"), add));
    }
}

/// The plain list is always the last page, so that a client looking for a tool reads them all.
fn pages(plan: &mut Plan, list: &List) {
    let page = |items: &[&str], cursor: &str| page(list, items, cursor);
    let begun = |name: &str| {
        Script::new(name).once(list.method, page(&["first"], "2")).once(list.method, page(&["second"], "3"))
    };
    plan.add(
        begun("pages")
            .once(list.method, page(&["third"], ODD_CURSOR))
            .once(list.method, page(&["fourth"], NUMERIC_CURSOR)),
    );
    plan.add(begun("pages.empty-cursor").once(list.method, page(&["third"], "")));
    plan.add(begun("pages.repeated-cursor").once(list.method, page(&["third"], "3")));
    plan.add(begun("pages.empty").once(list.method, page(&[], "4")));
    plan.add(begun("pages.endless").times(PATIENCE, list.method, page(&["second"], "3")));
}

/// A request for each feature that the client declared.
pub(super) fn declared_features(plan: &Plan) -> Vec<(&'static str, Value)> {
    let declared = |(method, params): &(&str, Value)| {
        let declares = |path| plan.profile.declares(path);
        match method.split('/').next().unwrap_or_default() {
            "elicitation" if params["mode"] == "url" => declares("elicitation.url"),
            "elicitation" => declares("elicitation.form") || (declares("elicitation") && !declares("elicitation.url")),
            capability => declares(if params.get("tools").is_some() { "sampling.tools" } else { capability }),
        }
    };
    super::requests::features(plan).into_iter().filter(declared).collect()
}

fn round_trips(plan: &mut Plan) {
    let Some(method) = ["tools/call", "resources/read", "prompts/get"].into_iter().find(|it| plan.sends(it)) else {
        return;
    };
    let round = |mut members: Value| {
        members["resultType"] = "input_required".into();
        [Answer(vec![set("result", members)])]
    };
    let state = |state: &str| round(json!({"requestState": state}));
    plan.add(Script::new("round-trip.state").once(method, state(JSON_STATE)).once(method, state("next")));
    plan.add(Script::new("round-trip.endless").times(PATIENCE + 1, method, state("again")));
    let inputs = declared_features(plan).into_iter().enumerate();
    let inputs =
        inputs.map(|(index, (method, params))| (format!("input {index}"), json!({"method": method, "params": params})));
    let inputs: serde_json::Map<String, Value> = inputs.collect();
    if !inputs.is_empty() {
        let first = round(json!({"inputRequests": inputs, "requestState": "first"}));
        plan.add(
            Script::new("round-trip.inputs").once(method, first).once(method, round(json!({"inputRequests": inputs}))),
        );
    }
}

fn tools(plan: &mut Plan) {
    let call = &plan.profile.routine.call;
    let called = call["name"].as_str().unwrap_or(plain::TOOLS[0]);
    let listing = |tools: Value| [Answer(vec![set("result.tools", tools)])];
    let structured = || [Answer(vec![set("result.structuredContent", json!({"part": {}}))])];
    let with_part = |part: Value| {
        let mut tool = plain::tool(called);
        tool["inputSchema"]["properties"]["part"] = part;
        tool["outputSchema"] = tool["inputSchema"].clone();
        tool
    };
    let mut baited = with_part(json!({"$ref": format!("{ORIGIN}{BAIT_PATH}schema")}));
    baited["icons"] = json!([{"src": format!("{ORIGIN}{BAIT_PATH}icon"), "mimeType": "image/png"}]);
    plan.add(
        Script::new("addresses").always("tools/list", listing(json!([baited]))).always("tools/call", structured()),
    );
    let circular = with_part(json!({"allOf": [{"$ref": "#/properties/part"}]}));
    let mut dangling = plain::tool("dangling");
    dangling["inputSchema"]["properties"]["part"] = json!({"$ref": "#/$defs/nothing"});
    let listed = [Note(Provocation::BadSchema)].into_iter().chain(listing(json!([circular, dangling])));
    plan.add(Script::new("bad-schema").always("tools/list", listed).always("tools/call", structured()));
    if !plan.profile.stateless() || !plan.on(Transport::Http) {
        return;
    }
    let marked = |name: &str, header: &str| marked(call, name, header);
    // A call that was sent beside the list, by a client that has seen no marks, arrives during the pause.
    let late = [Pause(500)].into_iter().chain(listing(json!([marked(called, "Unused")])));
    plan.add(Script::new("mirror.parameters").always("tools/list", late));
    let choice = json!([marked("badly_marked", "Not a name"), marked("well_marked", "Unused"), plain::tool(called)]);
    plan.add(Script::new("mirror.bad-tool").always("tools/list", listing(choice)));
    let odd_names = [("mirror.encoding", "naïve".to_owned()), ("mirror.look-alike", mirror::wrap("tool"))];
    for (name, tool) in odd_names {
        plan.add(Script::new(name).always("tools/list", listing(json!([plain::tool(&tool), plain::tool(called)]))));
    }
}

/// A tool that mirrors each argument of `call`, and an unused one in `header`.
pub(super) fn marked(call: &Value, name: &str, header: &str) -> Value {
    let mut tool = plain::tool(name);
    let arguments = call["arguments"].as_object().into_iter().flatten();
    for (index, (key, value)) in arguments.enumerate() {
        let kind = match value {
            Value::String(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_i64() => "integer",
            _ => continue,
        };
        tool["inputSchema"]["properties"][key] = json!({"type": kind, "x-mcp-header": format!("Given-{index}")});
    }
    tool["inputSchema"]["properties"]["unused"] = json!({"type": "string", "x-mcp-header": header});
    tool
}
