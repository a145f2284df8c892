//! Finds the oddities of a request that we sent: what is legal but unusual about it, each named by its rule.

use serde_json::Value;

use super::flaws;
use crate::catalogue::server::{http, input, jsonrpc, lifecycle, stateless};
use crate::conversation::{Call, Exchange, Form, Token, tokens};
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

/// The oddities of `call`, each as the rule by which it must be served.
pub fn of_call(context: &Context, call: &Call) -> Vec<Rule> {
    if call.form != Form::Request || call.in_batch {
        return Vec::new();
    }
    let mut rules: Vec<Rule> = of_id(context, call).into_iter().chain(of_order(context, call)).collect();
    let headers = context.exchange(call).map(|exchange| of_headers(context, call, exchange)).unwrap_or_default();
    let tests = of_text(call).into_iter().chain(of_params(context, call)).chain(headers);
    rules.extend(tests.filter(|(odd, _)| *odd).map(|(_, rule)| rule));
    // A real client's way of writing is its usual one. Only what a server may fairly mind sets a request apart.
    let may_be_minded =
        [jsonrpc::ID_REUSED, jsonrpc::ID_HUGE, lifecycle::SERVES_EARLY, input::ACCEPTS_LARGE, http::VERSION_ABSENT];
    rules.retain(|rule| !context.conversation.is_recorded || may_be_minded.contains(rule));
    for carrier in CARRIERS {
        if rules.len() > 1 {
            rules.retain(|rule| rule.id != carrier.id);
        }
    }
    rules
}

/// `jsonrpc.id.reusable`: An id may be used again once its request has been answered.
/// `jsonrpc.id.zero-or-empty`: A request whose id is 0 or the empty string is served like any other.
/// `jsonrpc.id.numeric-string`: An id that is a string of digits comes back as a string.
/// `jsonrpc.id.string`: A request whose id is any string is served, and the id comes back exactly.
/// `jsonrpc.id.beyond-double`: An id beyond 2^53 comes back exactly or is refused; JSON lets a parser limit its range.
/// `jsonrpc.id.negative`: A request whose id is a negative integer is served, and the id comes back exactly.
/// `jsonrpc.id.large`: An id beyond 32 bits, up to 2^53 - 1, comes back exactly.
fn of_id(context: &Context, call: &Call) -> Option<Rule> {
    let id = call.id();
    if context.conversation.is_ordinary(id) {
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

/// `stateless.no-prelude`: The first request of a connection is served like any other, with no discovery before it.
/// `lifecycle.initialized.serves-early`: A request that follows the result of `initialize` is served, though it
/// overtakes `notifications/initialized`.
fn of_order(context: &Context, call: &Call) -> Option<Rule> {
    if context.peer.stateless() {
        return (call.index == 0 && call.method() != "server/discover").then_some(stateless::NO_PRELUDE);
    }
    flaws::opening(context, call.client, call.at)?;
    let mut earlier = context.calls()[..call.index].iter();
    let ready = earlier.any(|other| other.client == call.client && other.method() == "notifications/initialized");
    (!ready && call.method() != "ping").then_some(lifecycle::SERVES_EARLY)
}

/// `http.accepts.chunked`: A body may arrive in chunks, or is refused with 411.
/// `stdio.accepts.split`: A message may arrive in several reads, cut anywhere.
/// `accepts.whitespace`: White space around and inside a message changes nothing.
/// `accepts.escapes`: Keys and strings may be written with \u escapes.
/// `accepts.large-message`: A message of a few hundred kilobytes is served, or refused with an error.
/// `stdio.accepts.crlf`: A line may end in CR LF, as on Windows.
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

/// `accepts.unknown-meta`: A request may carry `_meta` keys that the server does not know.
/// `accepts.unicode`: Strings may hold any Unicode text, line separators such as U+2028 too.
/// `accepts.empty-params`: A method that needs no parameters accepts an empty `params` object.
/// `accepts.unknown-params`: Unknown members of `params` are ignored, as the schema leaves them open.
/// `lifecycle.initialize.unknown-capabilities`: `initialize` succeeds though the client declares capabilities that the
/// server does not know.
/// `stateless.client-info-optional`: A request need not name the client.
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

/// `http.origin.absent-accepted`: A request with no `Origin` is served, since only browsers send one.
/// `http.accepts.charset`: `Content-Type` may carry a charset parameter.
/// `http.accepts.accept-list`: `Accept` may list the two media types in any order, with weights and among others.
/// `http.accepts.accept-wildcard`: `Accept: */*` is served: it admits both media types, though clients are told to list
/// them.
/// `http.accepts.header-case`: The names of headers are matched whatever their case.
/// `http.version.absent`: A request with no `MCP-Protocol-Version` is served under the session's version, or
/// 2025-03-26.
/// `http.mirror.decoded`: A header in the form =?base64?...?= is decoded before it is compared with the body.
/// `http.mirror.absent-argument`: No `Mcp-Param-` header is demanded for an argument that is absent or null.
/// `http.stateless.no-session-id`: A server with no handshake ignores `Mcp-Session-Id`, and sends none.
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
