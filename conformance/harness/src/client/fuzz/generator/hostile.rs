//! Generates refusals, malformed, missing or endless answers, and broken connections. A client may stop after any.

use Provocation as Kind;

use super::*;
use crate::client::scenarios::patterns::lists::page;
use crate::client::scenarios::patterns::older_server;
use crate::client::scenarios::robustness::hostile::PAGE;
use crate::client::scenarios::true_answer;
use crate::search::dice::remove_at;

/// None of these has a meaning of its own in any revision.
const CODES: [i64; 7] = [-32603, -32602, -32601, -32600, -32000, 0, 404];
/// No status here sends a client to another address, or to an authorization server.
const STATUSES: [u16; 9] = [400, 403, 405, 408, 413, 429, 502, 503, 504];

pub(super) const THEMES: &[Theme] = &[
    ("error", refuse),
    ("version", version),
    ("older-server", older),
    ("endless", endless),
    ("bad-json", bad_json),
    ("bad-utf8", bad_utf8),
    ("bad-envelope", bad_envelope),
    ("bad-result", bad_result),
    ("bad-request", bad_request),
    ("bad-schema", bad_schema),
    ("deep", deep),
    ("stray", stray),
    ("doubled", doubled),
    ("flood", flood),
    ("no-answer", no_answer),
    ("end", end),
    ("disconnect", disconnect),
    ("status", bad_status),
    ("no-message", no_message),
    ("session", session),
    ("resumption", resumption),
    ("closing-streams", closing_streams),
];

fn provoke(draw: &mut Draw, kind: Kind, acts: impl IntoIterator<Item = Act>) {
    let on = draw.any_method();
    draw.turn(on, Some(kind), acts);
}

/// Sends what no client can take for the answer.
fn spoil(draw: &mut Draw, kind: Kind, edits: Vec<Edit>) {
    provoke(draw, kind, [vec![Answer(edits)], true_answer(draw.plan.peer.transport)].concat());
}

fn refuse(draw: &mut Draw) {
    let error = json!({"code": draw.dice.pick(&CODES), "message": draw.dice.text(), "data": draw.dice.value(2)});
    let on = draw.any_method();
    draw.always(on, Some(Kind::Error), [refusal(error)]);
}

fn version(draw: &mut Draw) {
    let unknown = draw.dice.pick(&["2999-01-01", "1999-01-01", "2025-11-26"]);
    if draw.stateless() {
        // Only a later one: a client may fall back to the handshake for an earlier.
        let error = answers::unsupported_version("2999-01-01", &draw.plan.peer.revision.name().into());
        draw.always(ANY, Some(Kind::Error), [refusal(error)]);
    } else {
        draw.always("initialize", None, [Answer(vec![set("result.protocolVersion", unknown)])]);
    }
}

fn older(draw: &mut Draw) {
    if draw.stateless() {
        let script = older_server(&draw.plan, draw.dice.pick(&CODES[..5]));
        draw.always(ANY, None, script.cues.into_iter().flat_map(|cue| cue.acts));
    }
}

fn endless(draw: &mut Draw) {
    let text = draw.dice.text();
    if let Some(on) = patterns::a_call(draw).filter(|_| draw.dice.one_in(2)) {
        let again = json!({"resultType": "input_required", "requestState": text});
        draw.always(on, None, [Answer(vec![set("result", again)])]);
    } else if let Some(list) = patterns::a_list(draw) {
        draw.always(list.method, None, page(list, &["item"], &text));
    }
}

fn bad_json(draw: &mut Draw) {
    let junk = draw.dice.pick(&["}", ",", "NaN", "'a'", "\0", "{\"a\"", "Server started!"]).as_bytes().to_vec();
    let edit = match draw.dice.within(0..=3) {
        0 => Edit::Truncate(draw.dice.within(1..=30)),
        1 => Edit::Append(junk.into()),
        2 => Edit::Replace("\"2.0\"".into(), junk.into()),
        _ => return provoke(draw, Kind::BadJson, [Raw(junk.into()), ANSWER]),
    };
    spoil(draw, Kind::BadJson, vec![edit]);
}

fn bad_utf8(draw: &mut Draw) {
    let bytes = draw.dice.pick::<&[u8]>(&[b"\xff\xfe", b"\xc3", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]);
    spoil(draw, Kind::BadUtf8, vec![set("result.note", "MARK"), Edit::Replace("MARK".into(), bytes.to_vec().into())]);
}

fn bad_envelope(draw: &mut Draw) {
    let value = draw.dice.value(1);
    let edits = match draw.dice.within(0..=3) {
        0 => vec![Edit::Set(Vec::new(), value)],
        1 => vec![remove("result")],
        2 => vec![remove("result"), set("error", json!([value]))],
        _ => vec![remove("result"), set("method", json!([value]))],
    };
    spoil(draw, Kind::BadEnvelope, edits);
}

/// Takes out one part of `value`, or gives it another type.
fn damage(dice: &mut Dice, value: &mut Value) {
    let Some(pointer) = dice.pointer(value) else { return };
    let other = dice.value(1);
    match value.pointer_mut(&pointer).filter(|_| !dice.one_in(4)) {
        Some(part) if std::mem::discriminant(part) != std::mem::discriminant(&other) => *part = other,
        _ => remove_at(value, &pointer),
    }
}

/// The result stays an object with a sound `_meta`, so that a client takes it for the answer and does not wait on.
fn bad_result(draw: &mut Draw) {
    let on = draw.any_method();
    let request = json!({"method": on, "params": {"uri": "mcpassay://note"}});
    let mut result = answers::response(draw.plan.peer.revision, &request)["result"].take();
    let Some(members) = result.as_object_mut() else { return };
    let kept: Vec<_> = ["_meta", "resultType"].iter().filter_map(|name| members.remove_entry(*name)).collect();
    for _ in 0..draw.dice.within(1..=3) {
        damage(&mut draw.dice, &mut result);
    }
    kept.into_iter().for_each(|(name, member)| result[name] = member);
    draw.turn(on, Some(Kind::BadResult), [Answer(vec![set("result", result)])]);
}

fn bad_request(draw: &mut Draw) {
    let mut sound = features(&draw.plan);
    // A damaged address could lead anywhere.
    sound.retain(|(_, params)| params.get("url").is_none());
    sound.extend([
        ("notifications/progress", json!({"progressToken": ABSENT, "progress": 1, "total": 2})),
        ("notifications/cancelled", json!({"requestId": ABSENT, "reason": "none"})),
        ("notifications/message", json!({"level": "info", "data": "working"})),
        ("notifications/resources/updated", json!({"uri": "mcpassay://note"})),
    ]);
    let mut acts = Vec::new();
    for id in (900_301_u64..).take(draw.dice.within(1..=6)) {
        let (method, mut params) = draw.dice.pick(&sound);
        damage(&mut draw.dice, &mut params);
        let params = if draw.dice.one_in(4) { draw.dice.value(0) } else { params };
        let is_request = !method.starts_with("notifications/");
        acts.push(Send(if is_request { request(id, method, params) } else { notification(method, params) }));
    }
    provoke(draw, Kind::BadRequest, acts.into_iter().chain([Pause(100), ANSWER]));
}

fn bad_schema(draw: &mut Draw) {
    let Some(name) = patterns::called(draw) else { return };
    let itself = json!({"$ref": "#/properties/part"});
    let part = match draw.dice.within(0..=3) {
        0 | 1 => json!({draw.dice.pick(&["allOf", "anyOf", "oneOf"]): [itself]}),
        2 => draw.dice.pick(&[itself, json!({"$ref": "#/$defs/nothing"}), json!({"pattern": "("})]),
        _ => json!({draw.dice.pick(&["type", "items", "required", "enum", "properties"]): draw.dice.value(1)}),
    };
    patterns::list_with_part(draw, Some(Kind::BadSchema), answers::tool(name), part);
}

fn deep(draw: &mut Draw) {
    let (on, levels, objects) = (draw.any_method(), draw.dice.size(7..=16), draw.dice.one_in(2));
    draw.step(on, Some(Kind::Deep), Part::Deep { levels, objects });
}

fn stray(draw: &mut Draw) {
    let id = draw.dice.pick(&[json!(987_654_321), Value::Null, json!(ABSENT), json!(-7), json!([1]), json!({})]);
    let mut edits = vec![set("id", id)];
    if draw.dice.one_in(2) {
        edits.extend([remove("result"), set("error", json!({"code": -32700, "message": "Parse error"}))]);
    }
    spoil(draw, Kind::Stray, edits);
}

fn doubled(draw: &mut Draw) {
    let second = draw.dice.pick(&[ANSWER, error(-32603)]);
    provoke(draw, Kind::Doubled, [Stream, ANSWER, second]);
}

fn flood(draw: &mut Draw) {
    let (on, count) = (draw.any_method(), draw.dice.size(7..=10));
    draw.step(on, Some(Kind::Flood), Part::Flood(count));
}

fn no_answer(draw: &mut Draw) {
    provoke(draw, Kind::NoAnswer, [Stream]);
}

fn end(draw: &mut Draw) {
    let mut untriaged = vec![vec![], vec![Send(log())], vec![Send(log()), HalfAnswer]];
    let on_stdio = draw.plan.on(Transport::Stdio);
    untriaged.extend(on_stdio.then(|| vec![ANSWER]));
    let lead = draw.dice.pick(&untriaged);
    provoke(draw, if on_stdio { Kind::Exit } else { Kind::StreamEnd }, lead.into_iter().chain([End]));
}

fn disconnect(draw: &mut Draw) {
    let untriaged = [vec![Send(log())], vec![], vec![HalfAnswer]];
    let lead = match draw.plan.peer.transport {
        Transport::Stdio => return,
        Transport::Sse => untriaged[0].clone(),
        Transport::Http => draw.dice.pick(&untriaged),
    };
    provoke(draw, Kind::Disconnect, lead.into_iter().chain([Abort]));
}

fn bad_status(draw: &mut Draw) {
    if !draw.plan.peer.transport.is_http() {
        return;
    }
    let anonymous =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "Bad Request"}}).to_string();
    let (media_type, body) =
        draw.dice.pick(&[("text/html", PAGE), (JSON_TYPE, &anonymous), (JSON_TYPE, "{"), (STREAM_TYPE, "")]);
    // Only of this request is it known that the client goes on after an error, as it then must after a 500.
    let (on, code) =
        if draw.dice.one_in(2) { (draw.plan.work, 500) } else { (draw.any_method(), draw.dice.pick(&STATUSES)) };
    draw.turn(on, Some(Kind::ErrorStatus), [status(code, media_type, body)]);
}

fn no_message(draw: &mut Draw) {
    if draw.plan.on(Transport::Http) {
        let empty = |status| Status { status, headers: Vec::new(), body: String::new() };
        let act =
            draw.dice.pick(&[status(200, "text/html", PAGE), status(200, "text/plain", "OK"), empty(202), empty(204)]);
        provoke(draw, Kind::NoMessage, [act]);
    }
}

fn session(draw: &mut Draw) {
    let Some(on) = draw.method_in_session() else { return };
    let headers = vec![(SESSION_HEADER.to_owned(), draw.dice.name())];
    let stray = Status { status: draw.dice.pick(&STATUSES), headers, body: String::new() };
    let act = draw.dice.pick(&[Expire, stray]);
    draw.turn(on, Some(Kind::ErrorStatus), [act]);
}

fn resumption(draw: &mut Draw) {
    let Some(on) = draw.method_in_session() else { return };
    let id = draw.dice.name() + draw.dice.pick(&["", "/1", " 1", "_%41"]);
    let label = |retry_ms| Label { id: id.clone(), retry_ms: Some(retry_ms as u64) };
    let first = if draw.has(Feature::PrimedStreams) { Raw(Default::default()) } else { Send(log()) };
    match draw.dice.within(0..=2) {
        0 => {
            let label = label(draw.dice.within(200..=1600));
            draw.turn(on, Some(Kind::Resumable), [Park, label, first, End]);
        }
        1 => {
            let refusal = status(draw.dice.pick(&STATUSES), "text/html", PAGE);
            draw.turn(on, Some(Kind::FailedResumption), [Park, label(10), first, End]);
            draw.always(RESUME, None, [refusal]);
        }
        _ => {
            let last = draw.dice.pick(&[error(-32603), ANSWER]);
            draw.turn(on, Some(Kind::FinishedStream), [Stream, label(10), last]);
            // Holding the next request keeps the client alive for long enough to reconnect.
            let next = draw.plan.peer.routine.methods.iter().skip_while(|method| *method != on).nth(1);
            next.inspect(|next| draw.turn(next, None, [Pause(1200), ANSWER]));
        }
    }
}

fn closing_streams(draw: &mut Draw) {
    let Some(on) = draw.method_in_session() else { return };
    let last = draw.dice.pick(&[End, Abort]);
    draw.step(LISTEN, Some(Kind::ClosingStreams), Part::Turn { times: 30, acts: vec![Stream, last] });
    draw.turn(on, None, [Pause(1200), ANSWER]);
}
