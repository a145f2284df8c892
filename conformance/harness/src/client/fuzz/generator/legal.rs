//! Generates legal answers in unusual forms, after which a client must do all that it does without them.

use Provocation as Kind;

use super::*;

pub(super) const THEMES: &[Theme] = &[
    ("split", split),
    ("spelling", spelling),
    ("unknown-members", unknown_members),
    ("large", large),
    ("late", late),
    ("notifications", notifications),
    ("no-result-type", no_result_type),
    ("stderr", stderr),
    ("stream", stream),
    ("line-ends", line_ends),
    ("stream-fields", stream_fields),
    ("stream-mark", stream_mark),
    ("empty-event", empty_event),
    ("media-type", media_type),
    ("header-case", header_case),
    ("no-sessions", no_sessions),
];

/// Every request, or one of them.
fn scope<'a>(draw: &mut Draw<'a>) -> &'a str {
    if draw.dice.one_in(2) { ANY } else { draw.any_method() }
}

fn split(draw: &mut Draw) {
    let (on, text) = (scope(draw), draw.dice.text());
    draw.step(on, None, Part::Edit(noted("text", text)));
    draw.step(on, Some(Kind::Split), Part::Edit(Edit::Split));
}

fn spelling(draw: &mut Draw) {
    let on = scope(draw);
    for _ in 0..draw.dice.within(1..=3) {
        let edit = match draw.dice.within(0..=3) {
            0 => Edit::Spaced,
            1 => {
                let word = draw.dice.pick(&["result", "id", "jsonrpc", "2.0"]);
                let at = draw.dice.within(0..=word.len() - 1);
                let escaped = format!("\"{}\\u{:04X}{}\"", &word[..at], word.as_bytes()[at], &word[at + 1..]);
                Edit::Replace(format!("\"{word}\""), escaped.into_bytes().into())
            }
            _ => noted(&draw.dice.name(), draw.dice.text() + &draw.dice.text()),
        };
        draw.step(on, Some(Kind::Spelling), Part::Edit(edit));
    }
}

fn unknown_members(draw: &mut Draw) {
    for _ in 0..draw.dice.within(1..=3) {
        let (on, name, value) = (scope(draw), draw.dice.name(), draw.dice.value(2));
        let edit = match draw.dice.within(0..=3) {
            0 => noted(&name, value),
            1 if on == draw.plan.opening => set(&format!("result.capabilities.{name}"), json!({"a": value})),
            _ => set(&format!("result.{name}"), value),
        };
        draw.step(on, Some(Kind::UnknownMembers), Part::Edit(edit));
    }
}

fn large(draw: &mut Draw) {
    let (on, bytes) = (draw.any_method(), draw.dice.size(13..=20));
    draw.step(on, Some(Kind::Large), Part::Large(bytes));
}

fn late(draw: &mut Draw) {
    let ms = draw.dice.within(150..=400) as u64;
    draw.step(ANY, Some(Kind::Late), Part::Before(Pause(ms)));
}

fn notifications(draw: &mut Draw) {
    let Some(on) = draw.later_method() else { return };
    for _ in 0..draw.dice.within(1..=3) {
        let message = match if draw.stateless() { 0 } else { draw.dice.within(0..=2) } {
            0 => notification(&format!("notifications/{ABSENT}"), json!({"a": draw.dice.value(2)})),
            1 => notification("notifications/cancelled", json!({"requestId": ABSENT, "reason": draw.dice.text()})),
            _ => {
                let level = draw.dice.pick(&["error", "critical", "alert", "emergency"]);
                notification("notifications/message", json!({"level": level, "data": [draw.dice.value(2)]}))
            }
        };
        draw.step(on, Some(Kind::Notifications), Part::Before(Send(message)));
    }
    // A response to one of them has time to come.
    draw.step(on, None, Part::Before(Pause(50)));
}

fn no_result_type(draw: &mut Draw) {
    if draw.stateless() {
        let on = scope(draw);
        draw.step(on, Some(Kind::NoResultType), Part::Edit(remove("result.resultType")));
    }
}

fn stderr(draw: &mut Draw) {
    if draw.plan.on(Transport::Stdio) {
        let (on, bytes) = (draw.any_method(), draw.dice.size(14..=18));
        draw.step(on, Some(Kind::Stderr), Part::Before(Stderr(bytes)));
    }
}

fn stream(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) {
        let on = scope(draw);
        draw.step(on, Some(Kind::Stream), Part::Before(Stream));
    }
}

fn line_ends(draw: &mut Draw) {
    if draw.plan.peer.transport.is_http() {
        let style = draw.dice.pick(&[Style::CrLf, Style::Cr]);
        draw.style(Kind::LineEnds, style);
    }
}

fn stream_fields(draw: &mut Draw) {
    if draw.plan.peer.transport.is_http() {
        draw.style(Kind::StreamFields, Style::OddFields);
    }
}

fn stream_mark(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) {
        draw.style(Kind::StreamMark, Style::ByteOrderMark);
    }
}

fn empty_event(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) && !draw.stateless() {
        let (on, label) = (draw.any_method(), Label { id: draw.dice.name(), retry_ms: None });
        draw.turn(on, Some(Kind::EmptyEvent), [label, Raw(Default::default()), ANSWER]);
    }
}

fn media_type(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) {
        draw.style(Kind::MediaType, Style::OddMediaType);
    }
}

fn header_case(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) {
        draw.style(Kind::HeaderCase, Style::TitleCaseHeaders);
    }
}

fn no_sessions(draw: &mut Draw) {
    let Some(on) = draw.method_in_session() else { return };
    draw.style(Kind::PlainServer, Style::NoSessions);
    draw.always(LISTEN, None, [Status { status: 405, headers: Vec::new(), body: String::new() }]);
    draw.step(on, None, Part::Before(Pause(100)));
}
