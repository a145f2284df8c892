//! Scenarios for a client on the pages of lists, and on the addresses and header marks in a list of tools.

use mcpassay_spec::mirror;

use crate::client::scenarios::prelude::*;

/// Each is spoiled by trimming, decoding or parsing it.
const ODD_CURSOR: &str = " a+b/%41==&é ";
const NUMERIC_CURSOR: &str = "007";

pub(crate) fn add(plan: &mut Plan) {
    pages(plan);
    if plan.sends("tools/list") {
        tools(plan);
    }
    if plan.peer.stateless() {
        unknown_result_type(plan);
    }
    if plan.peer.stateless() && plan.on(Transport::Http) && plan.sends("tools/list") {
        marks(plan);
    }
}

fn listed(plan: &Plan) -> Vec<&'static List> {
    LISTS.iter().filter(|list| plan.sends(list.method)).collect()
}

pub(crate) fn page(list: &List, items: &[&str], cursor: &str) -> [Act; 1] {
    let items: Value = items.iter().map(|name| answers::item(list.method, name)).collect();
    [Answer(vec![set(&format!("result.{}", list.member), items), set("result.nextCursor", cursor)])]
}

/// A page's items and its cursor.
type Page = (&'static [&'static str], &'static str);

/// Gives every list these pages. The plain list is the last, so that a client looking for a tool reads them all.
fn paged(plan: &Plan, name: &str, pages: impl Fn(&List) -> Vec<Page>) -> Script {
    let cues = listed(plan).into_iter().flat_map(|list| pages(list).into_iter().map(move |it| (list, it)));
    cues.fold(Script::new(name), |script, (list, (items, cursor))| script.once(list.method, page(list, items, cursor)))
}

const FIRST: Page = (&["first"], "2");
const SECOND: Page = (&["second"], "3");

/// Shows whether the client reads as far as the page that the other scenarios make unusual, and the one after.
pub(crate) fn ordinary_pages(plan: &mut Plan) {
    if !listed(plan).is_empty() {
        plan.add(paged(plan, "pages.ordinary", |_| vec![FIRST, SECOND, (&["third"], "4")]));
    }
}

fn pages(plan: &mut Plan) {
    if listed(plan).is_empty() {
        return;
    }
    let odd: [Page; 4] =
        [(&["first"], " 2 "), (&["second"], ODD_CURSOR), (&["third"], NUMERIC_CURSOR), (&["fourth"], "{}")];
    plan.add(paged(plan, "pages", |_| odd.into()));
    // Only a client that is known to read the whole list can be judged before it has followed two cursors.
    let pages_through = &plan.peer.routine.pages_through;
    let scenarios: [(&str, &[Page], Page); 3] = [
        ("pages.empty-cursor", &[FIRST, (&["second"], "")], (&["third"], "")),
        ("pages.repeated-cursor", &[FIRST, (&["second"], "2"), (&["third"], "2")], (&["third"], "3")),
        ("pages.empty", &[(&[], "2"), (&[], "3")], (&[], "4")),
    ];
    for (name, early, third) in scenarios {
        plan.add(paged(plan, name, |list| match pages_through.contains(list.method) {
            true => early.into(),
            false => vec![FIRST, SECOND, third],
        }));
    }
    if !pages_through.is_empty() {
        plan.more.push((2, paged(plan, "pages.empty-cursor.first", |_| vec![(&["first"], "")])));
    }
    let endless = |script: Script, list: &List| script.times(PATIENCE, list.method, page(list, SECOND.0, SECOND.1));
    plan.add(listed(plan).into_iter().fold(paged(plan, "pages.endless", |_| vec![FIRST, SECOND]), endless));
}

/// What comes back of such a list shows that the client took it for valid.
fn unknown_result_type(plan: &mut Plan) {
    let mut script = Script::new("unknown-result-type");
    for list in listed(plan) {
        let mut edits = crate::client::scenarios::robustness::echoes::first_page(plan, list);
        if !edits.is_empty() {
            edits.push(set("result.resultType", ABSENT));
            script = script.once(list.method, [Note(Provocation::UnknownResultType), Answer(edits)]);
        }
    }
    if !script.cues.is_empty() {
        plan.add(script);
    }
}

fn listing(tools: Value) -> [Act; 1] {
    [Answer(vec![set("result.tools", tools)])]
}

fn called<'a>(plan: &Plan<'a>) -> &'a str {
    plan.peer.routine.call["name"].as_str().unwrap_or(answers::TOOLS[0])
}

fn tools(plan: &mut Plan) {
    let called = called(plan);
    let structured = || [Answer(vec![set("result.structuredContent", json!({"part": {}}))])];
    let with_part = |part: Value| {
        let mut tool = answers::tool(called);
        tool["inputSchema"]["properties"]["part"] = part;
        tool["outputSchema"] = tool["inputSchema"].clone();
        tool
    };
    let mut baited = with_part(json!({"$ref": format!("{ORIGIN}{BAIT_PATH}schema")}));
    baited["icons"] = json!([{"src": format!("{ORIGIN}{BAIT_PATH}icon"), "mimeType": "image/png"}]);
    // A client that keeps cookies now has one that it must not send for the icon.
    let cookie = Edit::Header("Set-Cookie".into(), Some("mcpassay=1; Path=/".into()));
    let offer = [Answer(vec![set("result.tools", json!([baited])), cookie])];
    let script = Script::new("addresses").always("tools/list", offer).always("tools/call", structured());
    plan.add(on_later_page(plan, script));
    let circular = with_part(json!({"allOf": [{"$ref": "#/properties/part"}]}));
    let mut dangling = answers::tool("dangling");
    dangling["inputSchema"]["properties"]["part"] = json!({"$ref": "#/$defs/nothing"});
    let listed = [Note(Provocation::BadSchema)].into_iter().chain(listing(json!([circular, dangling])));
    let script = Script::new("bad-schema").always("tools/list", listed).always("tools/call", structured());
    plan.add(on_later_page(plan, script));
}

/// Gives the script's list of tools twice, as the first page and as the second, to a client that reads pages.
fn on_later_page(plan: &Plan, mut script: Script) -> Script {
    if plan.peer.routine.pages_through.contains("tools/list") {
        let mut first = Cue { times: 1, ..script.cues[0].clone() };
        if let Some(Answer(edits)) = first.acts.last_mut() {
            // The names of tools are unique.
            let renamed =
                Edit::Replace(format!("\"name\":{}", json!(called(plan))), br#""name":"first""#.to_vec().into());
            let other = Edit::Replace(r#""name":"dangling""#.into(), br#""name":"loose""#.to_vec().into());
            edits.extend([set("result.nextCursor", "2"), renamed, other]);
        }
        script.cues.insert(0, first);
    }
    script
}

fn marks(plan: &mut Plan) {
    let (call, called) = (&plan.peer.routine.call, called(plan));
    // A call that was sent beside the list, by a client that has seen no marks, arrives during the pause.
    let late = [Pause(500)].into_iter().chain(listing(json!([marked(call, called, "Unused")])));
    plan.add(Script::new("mirror.parameters").always("tools/list", late));
    let mut script = Script::new("mirror.bad-tool");
    if plan.peer.routine.pages_through.contains("tools/list") {
        let first = vec![set("result.tools", badly_marked("first")), set("result.nextCursor", "2")];
        script = script.once("tools/list", [Answer(first)]);
    }
    let choice = [badly_marked("badly_marked"), vec![marked(call, "well_marked", "Unused"), answers::tool(called)]];
    plan.add(script.always("tools/list", listing(choice.concat().into())));
    for (name, odd) in [("mirror.encoding", "naïve".to_owned()), ("mirror.look-alike", mirror::wrap("tool"))] {
        let script =
            Script::new(name).always("tools/list", listing(json!([answers::tool(&odd), answers::tool(called)])));
        let prompts = json!([answers::item("prompts/list", &odd), answers::item("prompts/list", "greet")]);
        plan.add(script.always("prompts/list", [Answer(vec![set("result.prompts", prompts)])]));
    }
}

/// A tool for each way to break a constraint on `x-mcp-header`. A client calls the first that it has kept.
fn badly_marked(prefix: &str) -> Vec<Value> {
    let mark = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    let (sound, holding) =
        (mark("string", "Part"), |inner: Value| json!({"type": "object", "properties": {"inner": inner}}));
    let parts = [
        ("space", mark("string", "Not a name")),
        ("empty", mark("string", "")),
        ("line_feed", mark("string", "Part\n")),
        ("not_ascii", mark("string", "Pärt")),
        ("twice", mark("string", "Other")),
        ("twice_in_case", mark("string", "OTHER")),
        ("number", mark("number", "Part")),
        ("object", mark("object", "Part")),
        ("array", mark("array", "Part")),
        ("nested_space", holding(mark("string", "Not a name"))),
        ("nested_twice", holding(mark("string", "other"))),
        ("nested_number", holding(mark("number", "Part"))),
        ("items", json!({"type": "array", "items": holding(sound.clone())})),
        ("one_of", json!({"oneOf": [holding(sound.clone())]})),
        ("any_of", json!({"anyOf": [sound]})),
        ("all_of", json!({"allOf": [holding(sound.clone())]})),
        ("not", json!({"not": holding(sound.clone())})),
        ("then", json!({"if": {"type": "object"}, "then": holding(sound.clone())})),
        ("ref", json!({"$ref": "#/$defs/part"})),
    ];
    let tools = parts.into_iter().map(|(flaw, part)| {
        let mut tool = answers::tool(&format!("{prefix}_{flaw}"));
        tool["inputSchema"]["properties"] = json!({"other": mark("string", "Other"), "part": part});
        if flaw == "ref" {
            tool["inputSchema"]["$defs"] = json!({"part": holding(sound.clone())});
        }
        tool
    });
    tools.collect()
}

/// A tool that mirrors each argument of `call`, at any depth, and an unused one in `header`.
pub(crate) fn marked(call: &Value, name: &str, header: &str) -> Value {
    let mut tool = answers::tool(name);
    let mut properties = mirroring(&call["arguments"], "Given");
    // The same names at another path have no value, so they have no header.
    properties["elsewhere"] = json!({"type": "object", "properties": mirroring(&call["arguments"], "Elsewhere")});
    properties["unused"] = json!({"type": "string", "x-mcp-header": header});
    tool["inputSchema"]["properties"] = properties;
    tool
}

fn mirroring(arguments: &Value, prefix: &str) -> Value {
    let properties = arguments.as_object().into_iter().flatten().enumerate().filter_map(|(index, (key, value))| {
        let header = format!("{prefix}-{index}");
        let kind = match value {
            Value::String(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.as_i64().is_some_and(|it| it.unsigned_abs() < 1 << 53) => "integer",
            Value::Object(_) => return Some((key, json!({"type": "object", "properties": mirroring(value, &header)}))),
            _ => return None,
        };
        Some((key, json!({"type": kind, "x-mcp-header": header})))
    });
    properties.collect()
}
