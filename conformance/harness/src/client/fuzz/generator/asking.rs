//! Generates requests from our server, made while the client waits for an answer of its own.

use super::*;

/// Each theme has ids of its own, far from those that clients count from.
const PLAIN_IDS: u64 = 900_001;
const FEATURE_IDS: u64 = 900_101;
const CONTROL_IDS: u64 = 900_201;

pub(super) const THEMES: &[Theme] = &[
    ("pings", pings),
    ("features", ask_features),
    ("ids", ids),
    ("batch", batch),
    ("early-ping", early_ping),
    ("ping-aside", ping_aside),
];

fn ping(id: impl Into<Value>) -> Value {
    request(id, "ping", Value::Null)
}

/// A request during which the server may make its own.
fn occasion<'a>(draw: &mut Draw<'a>) -> Option<&'a str> {
    (!draw.stateless()).then(|| draw.later_method()).flatten()
}

fn ask(draw: &mut Draw, on: &str, message: Value) {
    draw.step(on, None, Part::Before(Send(message)));
}

fn pings(draw: &mut Draw) {
    if draw.stateless() {
        let on = draw.any_method();
        return draw.turn(on, Some(Provocation::BadEnvelope), [Send(ping(PLAIN_IDS)), Pause(300), ANSWER]);
    }
    let Some(on) = occasion(draw) else { return };
    for id in (PLAIN_IDS..).take(draw.dice.within(1..=5)) {
        let unknown = format!("{ABSENT}/{}", draw.dice.name());
        let message = if draw.dice.one_in(2) { ping(id) } else { request(id, &unknown, json!({})) };
        ask(draw, on, message);
    }
}

/// A request for one of the client's features, with drawn values in the places that are free.
pub(super) fn varied(dice: &mut Dice, method: &str, mut params: Value) -> Value {
    match method {
        "sampling/createMessage" => {
            params["messages"][0]["content"]["text"] = format!("Say hello to mcpassay. {}", dice.text()).into();
            params["maxTokens"] = dice.within(1..=50).into();
            if dice.one_in(2) {
                (params["systemPrompt"], params["stopSequences"]) = (dice.text().into(), json!([dice.text()]));
            }
        }
        "elicitation/create" if params.get("requestedSchema").is_some() => {
            let kinds = [
                json!({"type": "string"}),
                json!({"type": "boolean"}),
                json!({"type": "integer", "minimum": 1, "maximum": 9}),
                json!({"type": "string", "enum": ["a", "b"]}),
            ];
            for (name, kind) in dice.several(0..=2, |dice| (dice.name(), dice.pick(&kinds))) {
                params["requestedSchema"]["properties"][name] = kind;
            }
        }
        _ => {}
    }
    params
}

fn ask_features(draw: &mut Draw) {
    let Some(on) = occasion(draw) else { return };
    let mut all = features(&draw.plan);
    all.retain(|(_, params)| !params["mode"].is_string() || draw.plan.peer.declares("elicitation"));
    for id in (FEATURE_IDS..).take(draw.dice.within(1..=all.len())) {
        let (method, params) = all.remove(draw.dice.within(0..=all.len() - 1));
        let mut params = varied(&mut draw.dice, method, params);
        if draw.dice.one_in(2) {
            params["_meta"] = json!({"progressToken": draw.dice.pick(&[json!(id), json!(format!("progress-{id}"))])});
        }
        ask(draw, on, request(id, method, params));
    }
}

/// Follows an ordinary ping, so that a silence can be put down to `odd`.
fn after_control(draw: &mut Draw, on: &str, control: u64, odd: Vec<Value>) {
    let odd = odd.into_iter().map(Send);
    draw.turn(on, None, [Send(ping(control)), Await].into_iter().chain(odd).chain([Await, ANSWER]));
}

fn ids(draw: &mut Draw) {
    let Some(on) = occasion(draw) else { return };
    let text = format!("id {}", draw.dice.text());
    let mut ids = vec![json!(0), json!(""), json!("777"), json!(-1), json!((1_u64 << 53) - 1), json!(text)];
    ids.retain(|_| draw.dice.one_in(2));
    // The client's own id may be any of the others, so it goes alone.
    let ids = if ids.is_empty() || draw.dice.one_in(5) { vec![THEIR_ID.into()] } else { ids };
    after_control(draw, on, CONTROL_IDS, ids.into_iter().map(ping).collect());
}

fn batch(draw: &mut Draw) {
    let Some(on) = occasion(draw).filter(|_| draw.has(Feature::Batches)) else { return };
    let pings = (CONTROL_IDS + 11..).take(draw.dice.within(1..=4)).map(ping).collect();
    after_control(draw, on, CONTROL_IDS + 10, vec![pings]);
}

fn early_ping(draw: &mut Draw) {
    if draw.plan.sends("initialize") {
        ask(draw, "initialize", ping(CONTROL_IDS + 20));
    }
}

fn ping_aside(draw: &mut Draw) {
    if let Some(on) = draw.method_in_session() {
        draw.step(on, None, Part::Before(SendAside(ping(CONTROL_IDS + 30))));
    }
}
