//! Scenarios for a client with legal messages in unusual forms.
//!
//! Each form is used for every answer and ping, from the opening on, and they hold
//! values that the client sends back, which shows whether it read them.

use Provocation as Kind;

use super::echoes;
use super::echoes::{Form, Message, PLAIN};
use crate::client::scenarios::prelude::*;

const LARGE: usize = 2 << 20;
/// The size of the messages after the first two: still more than a pipe or a common buffer holds.
const SIZEABLE: usize = 96 << 10;
/// More than a pipe holds.
const MUCH_LOGGING: usize = 256 << 10;

pub(crate) fn add(plan: &mut Plan) {
    for (name, form) in forms(plan) {
        let mut script = echoes::script(plan, name, form);
        if form.style == Style::NoSessions {
            script = script.always(LISTEN, [Status { status: 405, headers: Vec::new(), body: String::new() }]);
        }
        plan.add(script);
    }
    let holders = plan.later.iter().filter(|method| !content(plan, method).is_empty());
    let rich =
        |script: Script, method: &&str| script.always(method, [Note(Kind::Content), Answer(content(plan, method))]);
    let script = holders.fold(Script::new("content"), rich);
    if !script.cues.is_empty() {
        plan.add(script);
    }
}

fn forms(plan: &Plan) -> Vec<(&'static str, Form)> {
    let of = |kind| Form { kind: Some(kind), ..PLAIN };
    let streamed = |kind, style| Form { style, lead: |_, _| vec![Stream], ..of(kind) };
    let (has_bodies, stateless) = (plan.on(Transport::Http), plan.peer.stateless());
    let mut forms = vec![
        ("split", Form { edits: split, pings: !has_bodies, ..of(Kind::Split) }),
        ("spelling", Form { edits: spelling, ..of(Kind::Spelling) }),
        ("unknown-members", Form { edits: unknown_members, ..of(Kind::UnknownMembers) }),
        ("large", Form { edits: large, pings: !has_bodies, ..of(Kind::Large) }),
        ("late", Form { lead: |_, _| vec![Pause(250)], pings: false, sessions: false, ..of(Kind::Late) }),
        ("notifications", Form { lead: notifications, ..of(Kind::Notifications) }),
    ];
    if stateless {
        let complete = |kind, edits| Form { edits, round_trips: false, ..of(kind) };
        forms.push(("no-result-type", complete(Kind::NoResultType, |_, _| vec![remove("result.resultType")])));
        if LISTS.iter().any(|list| plan.echoes(Slot::Cursor, &format!("{} 1", list.method))) {
            forms.push(("cacheable", complete(Kind::Cacheable, cacheable)));
        }
    }
    if plan.on(Transport::Stdio) {
        forms.push(("stderr", Form { lead: |_, _| vec![Stderr(MUCH_LOGGING)], ..of(Kind::Stderr) }));
    }
    if plan.peer.transport.is_http() {
        forms.extend([
            ("stream.crlf", streamed(Kind::LineEnds, Style::CrLf)),
            ("stream.cr", streamed(Kind::LineEnds, Style::Cr)),
            ("stream.fields", streamed(Kind::StreamFields, Style::OddFields)),
        ]);
    }
    if has_bodies {
        let every_other = |_: &Plan, message: &Message| Vec::from_iter((message.number % 2 == 1).then_some(Stream));
        forms.extend([
            ("stream.mark", streamed(Kind::StreamMark, Style::ByteOrderMark)),
            ("stream.split", Form { edits: split, ..streamed(Kind::Split, Style::Plain) }),
            ("stream.large", Form { edits: large, ..streamed(Kind::Large, Style::Plain) }),
            ("media-type", Form { style: Style::OddMediaType, lead: every_other, ..of(Kind::MediaType) }),
            ("header-case", Form { style: Style::TitleCaseHeaders, ..of(Kind::HeaderCase) }),
        ]);
    }
    if has_bodies && !stateless {
        // The pause lets the client's GET be refused while it still has work to do.
        let bare = Form { style: Style::NoSessions, lead: |_, _| vec![Pause(100)], sessions: false, ..PLAIN };
        forms.push(("plain-server", Form { kind: Some(Kind::PlainServer), ..bare }));
        forms.push(("stream.empty-event", Form { lead: primed, ..of(Kind::EmptyEvent) }));
    }
    if plan.peer.routine.needs_bodies {
        forms.retain(|(name, _)| !name.starts_with("stream.") && !["notifications", "media-type"].contains(name));
    }
    forms
}

/// The control for the forms that need an event stream.
pub(crate) fn stream(plan: &Plan) -> Script {
    echoes::script(plan, "stream", Form { kind: Some(Kind::Stream), lead: |_, _| vec![Stream], ..PLAIN })
}

/// The cut falls inside the first character of several bytes, which is in the value to send back if there is one.
fn split(_: &Plan, message: &Message) -> Vec<Edit> {
    (!message.has_echo).then(|| message.noting("𝄞 naïve")).into_iter().chain([Edit::Split]).collect()
}

fn spelling(_: &Plan, message: &Message) -> Vec<Edit> {
    let escapes = [("\"result\"", r#""r\u0065sult""#), ("𝄞é", r"\uD834\udd1e\u00e9")];
    let escaped = escapes.map(|(text, escaped)| Edit::Replace(text.into(), escaped.as_bytes().to_vec().into()));
    [message.noting("a\u{2028}b\u{85}c"), Edit::Spaced].into_iter().chain(escaped).collect()
}

fn unknown_members(plan: &Plan, message: &Message) -> Vec<Edit> {
    let mut edits = vec![message.noting("new")];
    edits.extend(message.is_result().then(|| set("result.unknownMember", json!({"is": [null]}))));
    let opens = message.method == plan.opening && !plan.later.contains(&plan.opening);
    edits.extend(opens.then(|| set("result.capabilities.unknownCapability", json!({}))));
    edits
}

fn large(_: &Plan, message: &Message) -> Vec<Edit> {
    vec![message.noting("x".repeat(if message.number < 2 { LARGE } else { SIZEABLE }))]
}

fn cacheable(_: &Plan, message: &Message) -> Vec<Edit> {
    Vec::from_iter((message.method.ends_with("/list") && message.is_result()).then(|| set("result.ttlMs", 600_000)))
}

fn notifications(plan: &Plan, message: &Message) -> Vec<Act> {
    if !plan.later.contains(&message.method) && message.method != plan.work {
        return Vec::new();
    }
    let mut notices = vec![notification(&format!("notifications/{ABSENT}"), json!({}))];
    if !plan.peer.stateless() {
        notices.extend([log(), notification("notifications/cancelled", json!({"requestId": ABSENT}))]);
    }
    // A response to one of them has time to come.
    let listens = plan.peer.routine.listens && !plan.peer.stateless() && message.method == plan.work;
    let aside = listens.then(|| SendAside(notices[0].clone()));
    notices.into_iter().map(Send).chain(aside).chain([Pause(100)]).collect()
}

/// No two events of a session may have one id, so an answer that can be given twice has none.
fn primed(_: &Plan, message: &Message) -> Vec<Act> {
    let label = Label { id: message.number.to_string(), retry_ms: None };
    if message.method == ANY { Vec::new() } else { vec![label, Raw(Default::default())] }
}

/// The edits that put every kind of content that the revision has in the result of `method`, if it has content.
pub(crate) fn content(plan: &Plan, method: &str) -> Vec<Edit> {
    // A PNG of one pixel, and a WAV of no samples.
    const IMAGE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
    const SOUND: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";
    let text = json!({"uri": "mcpassay://note", "mimeType": "text/plain", "text": ""});
    let blob = json!({"uri": "mcpassay://picture", "mimeType": "image/png", "blob": IMAGE});
    let kinds = [
        (
            Revision::V2024_11_05,
            json!({"type": "text", "text": "𝄞", "annotations": {"audience": ["user"], "priority": 0.5}}),
        ),
        (Revision::V2024_11_05, json!({"type": "image", "data": IMAGE, "mimeType": "image/png"})),
        (Revision::V2024_11_05, json!({"type": "resource", "resource": text})),
        (Revision::V2024_11_05, json!({"type": "resource", "resource": blob})),
        (Revision::V2025_03_26, json!({"type": "audio", "data": SOUND, "mimeType": "audio/wav"})),
        (Revision::V2025_06_18, json!({"type": "resource_link", "uri": "mcpassay://note", "name": "note"})),
    ];
    let blocks = kinds.into_iter().filter(|(since, _)| plan.peer.revision >= *since).map(|(_, block)| block);
    match method {
        "tools/call" => vec![set("result.content", blocks.collect::<Value>())],
        "prompts/get" => {
            vec![set("result.messages", blocks.map(|it| json!({"role": "user", "content": it})).collect::<Value>())]
        }
        "resources/read" => vec![set("result.contents", json!([text, blob]))],
        _ => Vec::new(),
    }
}
