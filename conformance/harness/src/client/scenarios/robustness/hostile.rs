//! Scenarios for a client with malformed, missing, doubled or misaddressed answers, and broken connections.

use Provocation as Kind;

use super::combinations;
use super::combinations::{After, Case, Outcome, Theme, Variants};
use crate::client::scenarios::prelude::*;

const DEPTH: usize = 100_000;
const FLOOD: usize = 2000;
/// The size of a flood anywhere but on the client's work.
const SHOWER: usize = 200;
pub(crate) const PAGE: &str = "<html><body>Something went wrong.</body></html>";

pub(crate) fn add(plan: &mut Plan) {
    let themes = themes(plan);
    combinations::add(plan, &themes);
    if plan.on(Transport::Stdio) && plan.work != plan.opening {
        plan.add(Script::new("exit.after.opening").once(plan.opening, [Note(Kind::Exit), ANSWER, End]));
    }
    if let Some(next) = plan.later.iter().skip_while(|method| **method != plan.work).nth(1) {
        // Holding the next request keeps the client alive until it has the overdue answer.
        let script = Script::new("no-answer.late").once(plan.work, [Stream, Outwait, ANSWER]);
        plan.add(script.once(next, [Pause(300), ANSWER]));
    }
}

pub(crate) fn themes(plan: &Plan) -> Vec<Theme> {
    let theme = |kind, after, variants| Theme { kind, after, variants, has_outcomes: false, is_message: false };
    let message = |kind, after, variants| Theme { is_message: true, ..theme(kind, after, variants) };
    let answer = |kind, after, variants| Theme { has_outcomes: true, ..message(kind, after, variants) };
    let ending = if plan.peer.transport.has_one_stream() { After::Over } else { After::Failed };
    let mut themes = vec![
        answer(Kind::BadJson, After::Garbled, bad_json),
        answer(Kind::BadUtf8, After::Garbled, |plan, case| {
            vec![("bad-utf8", marked(plan, case, b"\"\xff\xfe\"".to_vec()))]
        }),
        answer(Kind::Deep, After::Garbled, |plan, case| {
            vec![("deep", marked(plan, case, [b"[".repeat(DEPTH), b"]".repeat(DEPTH)].concat()))]
        }),
        message(Kind::BadEnvelope, After::Garbled, bad_envelope),
        message(Kind::BadResult, After::Failed, bad_result),
        answer(Kind::Stray, After::Garbled, stray),
        answer(Kind::Doubled, After::Answered, |plan, case| {
            vec![("doubled", vec![Stream, case.answer(plan, Vec::new()), case.answer(plan, Vec::new())])]
        }),
        answer(Kind::Flood, After::Answered, |plan, case| {
            let logs = std::iter::repeat_n(Send(log()), if case.is_first(plan) { FLOOD } else { SHOWER });
            vec![("flood", logs.chain([case.answer(plan, Vec::new())]).collect())]
        }),
        theme(Kind::NoAnswer, After::Failed, |_, _| vec![("no-answer", vec![Stream])]),
        theme(Kind::Error, After::Failed, |_, _| {
            vec![("error.data", vec![refusal(json!({"code": 7, "message": "", "data": [{"a": null}]}))])]
        }),
    ];
    if !plan.peer.stateless() {
        themes.push(message(Kind::BadRequest, After::Answered, bad_request));
    }
    if plan.on(Transport::Stdio) {
        themes.push(theme(Kind::Exit, ending, |_, _| {
            vec![("exit", vec![End]), ("exit.inside", vec![HalfAnswer, End]), ("exit.after", vec![ANSWER, End])]
        }));
    } else {
        themes.push(theme(Kind::StreamEnd, ending, |_, _| {
            vec![("stream-end", vec![End]), ("stream-end.inside", vec![Send(log()), HalfAnswer, End])]
        }));
        themes.extend([theme(Kind::Disconnect, ending, disconnect), theme(Kind::ErrorStatus, After::Failed, statuses)]);
    }
    if plan.on(Transport::Http) {
        themes.push(theme(Kind::NoMessage, After::Failed, |_, _| {
            let accepted = Status { status: 202, headers: Vec::new(), body: String::new() };
            vec![("web-page", vec![status(200, "text/html", PAGE)]), ("status.202", vec![accepted])]
        }));
    }
    themes
}

/// The answer with edits that make it unreadable, and then the true one where the client is right to wait on.
fn spoiled(plan: &Plan, case: &Case, edits: Vec<Edit>) -> Vec<Act> {
    let follows = case.stays_open(plan).then(|| [Pause(50), case.answer(plan, Vec::new())]);
    [case.answer(plan, edits)].into_iter().chain(follows.into_iter().flatten()).collect()
}

fn marked(plan: &Plan, case: &Case, bytes: Vec<u8>) -> Vec<Act> {
    let room = if case.outcome == Outcome::Error { "error.data" } else { "result.note" };
    spoiled(plan, case, vec![set(room, "MARK"), Edit::Replace("\"MARK\"".into(), bytes.into())])
}

fn bad_json(plan: &Plan, case: &Case) -> Variants {
    let noise = vec![Raw(b"Server started!".to_vec().into()), case.answer(plan, Vec::new())];
    vec![("bad-json", spoiled(plan, case, vec![Edit::Truncate(9)])), ("bad-json.noise", noise)]
}

fn bad_envelope(plan: &Plan, case: &Case) -> Variants {
    vec![
        ("bad-envelope.null", spoiled(plan, case, vec![Edit::Raw(b"null".to_vec().into())])),
        ("bad-envelope.no-result", spoiled(plan, case, vec![remove("result"), remove("error")])),
        ("bad-envelope.error", spoiled(plan, case, vec![remove("result"), set("error", "failed")])),
    ]
}

fn bad_result(_: &Plan, _: &Case) -> Variants {
    let lists = LISTS.iter().map(|list| list.member);
    let members = lists.chain(["capabilities", "supportedVersions", "content", "contents", "messages", "completion"]);
    vec![("bad-result", vec![Answer(members.map(|member| set(&format!("result.{member}"), 7)).collect())])]
}

fn stray(plan: &Plan, case: &Case) -> Variants {
    let mut anonymous = vec![set("id", Value::Null)];
    if case.outcome == Outcome::Result {
        anonymous.extend([remove("result"), set("error", json!({"code": -32700, "message": "Parse error"}))]);
    }
    vec![
        ("stray", spoiled(plan, case, vec![set("id", 987_654_321)])),
        ("stray.null-id", spoiled(plan, case, anonymous)),
    ]
}

fn bad_request(_: &Plan, case: &Case) -> Variants {
    let invalid = [
        request(900_001 + 2 * case.number, "sampling/createMessage", json!({"messages": 7})),
        request(900_002 + 2 * case.number, "elicitation/create", Value::Null),
        notification("notifications/progress", json!({"progressToken": {}, "progress": "half"})),
        notification("notifications/cancelled", Value::Null),
        notification("notifications/message", json!({"level": "loud"})),
        notification("notifications/resources/updated", json!({"uri": 7})),
    ];
    vec![("bad-request", invalid.map(Send).into_iter().chain([Pause(100), ANSWER]).collect())]
}

fn disconnect(plan: &Plan, _: &Case) -> Variants {
    let on_stream = ("disconnect.stream", vec![Send(log()), Abort]);
    match plan.on(Transport::Http) {
        true => vec![("disconnect", vec![Abort]), on_stream, ("disconnect.body", vec![HalfAnswer, Abort])],
        false => vec![on_stream],
    }
}

fn statuses(_: &Plan, _: &Case) -> Variants {
    let anonymous = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "Bad Request"}});
    let busy = Status { status: 429, headers: vec![("Retry-After".into(), "1".into())], body: String::new() };
    vec![
        ("status.500", vec![status(500, "text/html", PAGE)]),
        ("status.400", vec![status(400, JSON_TYPE, &anonymous.to_string())]),
        ("status.429", vec![busy]),
    ]
}
