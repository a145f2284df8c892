//! Generates HTTP requests whose headers are unusual, wrong or missing.

use mcpassay_spec::mirror;

use super::prelude::*;

const FOREIGN: [&str; 3] = ["attacker.invalid", "localhost.attacker.invalid", "127.0.0.1.attacker.invalid"];
const MEDIA_TYPES: [&str; 4] = [
    "application/json; charset=utf-8",
    "text/plain",
    "text/plain; note=application/json",
    "application/x-www-form-urlencoded",
];
const ACCEPTED: [&str; 5] = [
    "text/event-stream, application/json",
    "application/json;q=0.9,text/event-stream;q=0.8,text/html;q=0.1",
    "*/*",
    "text/html",
    "application/json",
];

pub(super) fn request(generator: &mut Generator) -> Vec<Step> {
    if !generator.peer.transport.is_http() {
        return Vec::new();
    }
    let (probe, peer, choices) = (generator.probe(), generator.peer, &mut generator.choices);
    let origin = format!("http://{}", choices.pick(FOREIGN));
    let message = match choices.below(if peer.transport == Transport::Sse { 5 } else { 16 }) {
        0 => probe.header("Origin", &origin),
        1 => probe.no_header("Origin"),
        2 if peer.loopback => probe.header("Host", choices.pick(FOREIGN)),
        2 | 3 => probe.header("Content-Type", MEDIA_TYPES[0]),
        4 => probe.edit(Edit::LowerCaseHeaders),
        5 if choices.one_in(4) => probe.no_header("Content-Type"),
        5 => probe.header("Content-Type", choices.pick(MEDIA_TYPES)),
        6 if choices.one_in(4) => probe.no_header("Accept"),
        6 | 7 => probe.header("Accept", choices.pick(ACCEPTED)),
        8 => return vec![bodiless(generator, origin), Healthy],
        _ if peer.stateless() => return mirrored(generator).map(Probe).into_iter().collect(),
        9 | 10 => probe.no_header(SESSION_HEADER),
        11 | 12 => probe.header(SESSION_HEADER, "00000000-0000-4000-8000-000000000000"),
        _ if !peer.revision.has(Feature::VersionHeader) => return Vec::new(),
        13 => probe.no_header(VERSION_HEADER),
        _ => probe.header(VERSION_HEADER, choices.pick(["1999-01-01", "2099-01-01", "not a version"])),
    };
    vec![Probe(message)]
}

fn bodiless(generator: &mut Generator, origin: String) -> Step {
    let get = |name: &str, value: String| Http("GET".into(), vec![Edit::Header(name.into(), Some(value))]);
    match generator.choices.below(4) {
        0 => Http(generator.choices.pick(["HEAD", "OPTIONS", "PUT", "PATCH"]).into(), Vec::new()),
        1 => get("Origin", origin),
        _ if !generator.peer.has_handshake() => Http(generator.choices.pick(["GET", "DELETE"]).into(), Vec::new()),
        2 if !generator.peer.stateless() => get("Last-Event-Id", "never-given".into()),
        _ => Listen,
    }
}

/// A request with one of the headers that mirror its body missing, wrong or in the Base64 form.
fn mirrored(generator: &mut Generator) -> Option<Message> {
    let (message, name) = match generator.choices.below(6) {
        0 if !generator.peer.has_handshake() => return Some(generator.probe().header(SESSION_HEADER, "left-over")),
        0 | 1 => {
            let version = generator.choices.pick([
                None,
                Some("2099-01-01"),
                Some(crate::mcp::dialect::handshake_revision().name()),
            ]);
            return Some(generator.probe().edit(Edit::Header(VERSION_HEADER.into(), version.map(Into::into))));
        }
        2 => {
            let method = generator.choices.pick([None, Some("tools/list"), Some("SERVER/DISCOVER")]);
            return Some(generator.probe().edit(Edit::Header(METHOD_HEADER.into(), method.map(Into::into))));
        }
        3 => (generator.naming()?, NAME_HEADER.to_owned()),
        _ => {
            let mirrors = |message: Message| {
                let body = json!({"method": message.method, "params": message.params});
                let parameters = mirror::parameters(generator.peer, &body).into_iter();
                parameters.filter(|(_, text)| text.is_some()).map(move |(name, _)| (message.clone(), name))
            };
            let calls = generator.pool.tools.iter().map(|tool| tool.call(&tool.most));
            generator.choices.among(&calls.flat_map(mirrors).collect::<Vec<_>>())?.clone()
        }
    };
    Some(match generator.choices.below(4) {
        0 => message.edit(Edit::WrapHeader(name)),
        1 => message.no_header(&name),
        2 => message.header(&name, &format!("{ABSENT}.invalid")),
        _ => message.header(&name, "=?base64?***?="),
    })
}
