//! Generates capabilities, pages, round trips and lists of tools for a client.

use mcpassay_spec::mirror;

use super::*;
use crate::client::scenarios::patterns::RETRIED;
use crate::client::scenarios::patterns::lists::{marked, page};

/// The monitors know whether a client reads this many pages, and no more.
const JUDGED_PAGES: usize = 3;

pub(super) const THEMES: &[Theme] = &[
    ("capabilities", capabilities),
    ("pages", pages),
    ("round-trips", round_trips),
    ("tools", tools),
    ("marks", marks),
    ("stray-session", stray_session),
];

fn capabilities(draw: &mut Draw) {
    if draw.plan.sends("initialize") {
        let mut offered = vec!["tools", "resources", "prompts", "logging"];
        offered.retain(|_| draw.dice.one_in(2));
        let offered: Value = offered.into_iter().map(|name| (name, json!({}))).collect();
        draw.always("initialize", None, [Answer(vec![set("result.capabilities", offered)])]);
    }
}

pub(super) fn a_list(draw: &mut Draw) -> Option<&'static List> {
    let method = draw.method_that(|method| LISTS.iter().any(|list| list.method == method))?;
    LISTS.iter().find(|list| list.method == method)
}

/// The plain list is always the last page, so that a client looking for a tool reads them all.
fn pages(draw: &mut Draw) {
    let Some(list) = a_list(draw) else { return };
    let mut cursor = String::new();
    for number in 0..JUDGED_PAGES {
        let names: Vec<String> = (0..draw.dice.pick(&[1, 2, 0])).map(|item| format!("item{number}{item}")).collect();
        // An odd cursor on an early page may end the reading before anything can be judged.
        let choices = if number + 1 == JUDGED_PAGES || draw.dice.one_in(4) { 3 } else { 1 };
        cursor = match draw.dice.within(0..=choices) {
            0 => number.to_string(),
            1 => format!("{}{number}{}", draw.dice.text(), draw.dice.text()),
            2 => cursor,
            _ => String::new(),
        };
        draw.turn(list.method, None, page(list, &names.iter().map(String::as_str).collect::<Vec<_>>(), &cursor));
    }
}

pub(super) fn a_call<'a>(draw: &mut Draw<'a>) -> Option<&'a str> {
    let call = draw.method_that(|method| RETRIED.contains(&method));
    call.filter(|_| draw.stateless())
}

fn round_trips(draw: &mut Draw) {
    let Some(on) = a_call(draw) else { return };
    for _ in 0..draw.dice.within(1..=3) {
        let (mut result, mut features) = (json!({"resultType": "input_required"}), declared_features(&draw.plan));
        features.retain(|_| draw.dice.one_in(2));
        for (index, (method, params)) in features.into_iter().enumerate() {
            let params = asking::varied(&mut draw.dice, method, params);
            result["inputRequests"][format!("{index}{}", draw.dice.text())] =
                json!({"method": method, "params": params});
        }
        if result.get("inputRequests").is_none() || draw.dice.one_in(2) {
            let like_json = format!("{{ \"b\": 1.0, \"a\": {} }} ", draw.dice.value(1));
            result["requestState"] = if draw.dice.one_in(2) { like_json } else { draw.dice.text() }.into();
        }
        draw.turn(on, None, [Answer(vec![set("result", result)])]);
    }
}

/// The name of the tool that the client calls, if it lists tools.
pub(super) fn called<'a>(draw: &Draw<'a>) -> Option<&'a str> {
    let name = draw.plan.peer.routine.call["name"].as_str().unwrap_or(answers::TOOLS[0]);
    draw.plan.sends("tools/list").then_some(name)
}

/// Lists the tool that the client calls, with `part` in both of its schemas.
pub(super) fn list_with_part(draw: &mut Draw, note: Option<Provocation>, mut tool: Value, part: Value) {
    tool["inputSchema"]["properties"]["part"] = part;
    tool["outputSchema"] = tool["inputSchema"].clone();
    draw.always("tools/list", note, [Answer(vec![set("result.tools", json!([tool]))])]);
    draw.always("tools/call", None, [Answer(vec![set("result.structuredContent", json!({"part": {}}))])]);
}

/// Addresses on our own listener, which a client must leave alone.
fn tools(draw: &mut Draw) {
    let Some(name) = called(draw) else { return };
    let (mut tool, bait) = (answers::tool(name), json!({"$ref": format!("{ORIGIN}{BAIT_PATH}schema")}));
    tool["description"] = draw.dice.text().into();
    if draw.dice.one_in(2) {
        tool["icons"] = json!([{"src": format!("{ORIGIN}{BAIT_PATH}icon"), "mimeType": "image/png"}]);
    }
    let part = draw.dice.pick(&[bait.clone(), json!({"anyOf": [bait]}), json!({"type": "object"})]);
    list_with_part(draw, None, tool, part);
}

/// Tools whose names and arguments are mirrored in headers.
fn marks(draw: &mut Draw) {
    let Some(name) = called(draw).filter(|_| draw.stateless() && draw.plan.on(Transport::Http)) else { return };
    let (call, header) = (&draw.plan.peer.routine.call, draw.dice.name());
    let tools = match draw.dice.within(0..=2) {
        0 => json!([marked(call, name, &header)]),
        1 => {
            let bad = format!("{header}{}a", draw.dice.pick(&[" ", ":", "é", "\n", "\""]));
            json!([marked(call, "badly_marked", &bad), marked(call, "well_marked", &header), answers::tool(name)])
        }
        _ => {
            let text = draw.dice.text();
            json!([answers::tool(&draw.dice.pick(&[mirror::wrap(&text), text])), answers::tool(name)])
        }
    };
    // A call that was sent beside the list, by a client that has seen no marks, arrives during the pause.
    draw.always("tools/list", None, [Pause(500), Answer(vec![set("result.tools", tools)])]);
}

fn stray_session(draw: &mut Draw) {
    if let Some(on) = draw.method_in_session() {
        let stray = Edit::Header(SESSION_HEADER.into(), Some(draw.dice.name()));
        draw.step(on, None, Part::Edit(stray));
    }
}
