//! Finds the oddities of a request that we sent: what is legal but unusual about it, each named by its rule.

use serde_json::Value;

use super::flaws;
use crate::catalogue::server::{http, input, jsonrpc, lifecycle, stateless};
use crate::conversation::{Call, Exchange, Form, Token, is_ordinary, tokens};
use crate::monitors::context::{Context, Rule};
use crate::wire::*;
use crate::{Feature, Transport, mirror};

/// Beside another oddity these only carry it. The first carries the second.
pub const CARRIERS: [Rule; 2] = [input::ACCEPTS_META, input::ACCEPTS_UNICODE];
const LARGE_BYTES: usize = 100_000;
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

pub fn is_about_id(rule: Rule) -> bool {
    rule.id.starts_with("jsonrpc.id.")
}

pub fn of_call(context: &Context, call: &Call) -> Vec<Rule> {
    if call.form != Form::Request || call.in_batch {
        return Vec::new();
    }
    let mut rules: Vec<Rule> = of_id(context, call).into_iter().chain(of_order(context, call)).collect();
    let headers = context.exchange(call).map(|exchange| of_headers(context, call, exchange)).unwrap_or_default();
    let tests = of_text(call).into_iter().chain(of_params(context, call)).chain(headers);
    rules.extend(tests.filter(|(odd, _)| *odd).map(|(_, rule)| rule));
    for carrier in CARRIERS {
        if rules.len() > 1 {
            rules.retain(|rule| rule.id != carrier.id);
        }
    }
    rules
}

fn of_id(context: &Context, call: &Call) -> Option<Rule> {
    let id = call.id();
    if is_ordinary(id) {
        let earlier = context.calls()[..call.index].iter().rev().take(8);
        let used =
            { earlier }.any(|other| other.client == call.client && other.form == Form::Request && other.id() == id);
        return used.then_some(jsonrpc::ID_REUSED);
    }
    Some(match (id.as_str(), id.as_f64()) {
        (Some(""), _) | (_, Some(0.0)) => jsonrpc::ID_FALSY,
        (Some(text), _) if text.parse::<i64>().is_ok() => jsonrpc::ID_NUMERIC_STRING,
        (Some(_), _) => jsonrpc::ID_STRING,
        (_, Some(number)) if number.abs() > LARGEST_EXACT => jsonrpc::ID_HUGE,
        (_, Some(number)) if number < 0.0 => jsonrpc::ID_NEGATIVE,
        (_, Some(number)) if number > f64::from(i32::MAX) => jsonrpc::ID_LARGE,
        _ => return None,
    })
}

fn of_order(context: &Context, call: &Call) -> Option<Rule> {
    if context.peer.stateless() {
        return (call.index == 0 && call.method() != "server/discover").then_some(stateless::NO_PRELUDE);
    }
    flaws::opening(context, call.client, call.at)?;
    let mut earlier = context.calls()[..call.index].iter();
    let ready = earlier.any(|other| other.client == call.client && other.method() == "notifications/initialized");
    (!ready && call.method() != "ping").then_some(lifecycle::SERVES_EARLY)
}

fn of_text(call: &Call) -> [(bool, Rule); 5] {
    let bytes = call.bytes.strip_suffix(b"\r").unwrap_or(&call.bytes);
    let spaced = tokens(bytes).any(|token| matches!(token, Token::Byte(byte) if byte.is_ascii_whitespace()));
    let escaped = bytes.windows(5).any(|window| window.starts_with(b"\\u00") && (b'2'..=b'7').contains(&window[4]));
    let split = if call.exchange.is_some() { http::ACCEPTS_CHUNKED } else { input::ACCEPTS_SPLIT };
    [
        (spaced, input::ACCEPTS_WHITESPACE),
        (escaped, input::ACCEPTS_ESCAPES),
        (bytes.len() > LARGE_BYTES, input::ACCEPTS_LARGE),
        (bytes.len() < call.bytes.len(), input::ACCEPTS_CRLF),
        (call.pieces > 1, split),
    ]
}

pub fn of_params(context: &Context, call: &Call) -> [(bool, Rule); 6] {
    let keys =
        |value: &Value| value.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect::<Vec<_>>();
    let foreign = |key: &String| key != "progressToken" && !key.starts_with("io.modelcontextprotocol/");
    let may_be_wide = !call.bytes.is_ascii() || call.bytes.contains(&b'\\');
    let is_health_check = call.method() == context.peer.health_method();
    let unknown_member =
        keys(call.params()).iter().any(|it| it == UNKNOWN_MEMBER || (is_health_check && it != "_meta"));
    let unknown_capability = keys(&call.params()["capabilities"]).iter().any(|key| key.contains('/'));
    [
        (keys(call.meta()).iter().any(foreign), input::ACCEPTS_META),
        (may_be_wide && !call.meta().to_string().is_ascii(), input::ACCEPTS_UNICODE),
        (call.params().as_object().is_some_and(serde_json::Map::is_empty), input::ACCEPTS_EMPTY_PARAMS),
        (unknown_member, input::ACCEPTS_UNKNOWN_PARAMS),
        (call.method() == "initialize" && unknown_capability, lifecycle::INITIALIZE_OPEN),
        (context.peer.stateless() && call.meta()[META_CLIENT].is_null(), stateless::CLIENT_INFO_OPTIONAL),
    ]
}

fn of_headers(context: &Context, call: &Call, exchange: &Exchange) -> Vec<(bool, Rule)> {
    let headers = &exchange.headers;
    let streamable = context.peer.transport == Transport::Http;
    let accept = headers.get("Accept").filter(|accept| streamable && *accept != ACCEPT_BOTH);
    let wants_version =
        streamable && context.peer.revision.has(Feature::VersionHeader) && call.method() != "initialize";
    let parameters = mirror::parameters(context.peer, &call.value);
    let stateless = context.peer.stateless();
    // We send an `Origin` from the start only to a server that refused us without one.
    let usual_origin = context.exchanges()[0].headers.get("Origin").filter(|origin| !origin.contains(".invalid"));
    vec![
        (usual_origin.is_some() && headers.get("Origin").is_none(), http::ORIGIN_ABSENT),
        (headers.get("Content-Type").is_some_and(|value| value != JSON_TYPE), http::ACCEPTS_CHARSET),
        (accept.is_some_and(|accept| accept != "*/*"), http::ACCEPTS_ANY_ORDER),
        (accept == Some("*/*"), http::ACCEPTS_WILDCARD),
        (headers.0.iter().any(|(name, _)| name.starts_with(char::is_lowercase)), http::ACCEPTS_CASE),
        (wants_version && !stateless && headers.get(VERSION_HEADER).is_none(), http::VERSION_ABSENT),
        (headers.0.iter().any(|(_, value)| mirror::unwrapped(value).is_some()), http::MIRROR_DECODED),
        (stateless && parameters.iter().any(|(_, argument)| argument.is_none()), http::MIRROR_NOT_EXPECTED),
        (stateless && headers.get(SESSION_HEADER).is_some(), http::NO_SESSIONS),
    ]
}
