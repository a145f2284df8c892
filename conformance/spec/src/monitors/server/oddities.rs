//! Legal but unusual requests: what makes one unusual, and that it is served all the same.

use super::flaws;
use super::prelude::*;
use crate::catalogue::server::{http, input, jsonrpc, lifecycle, stateless};
use crate::conversation::{Token, is_ordinary, tokens};
use crate::mirror;
use crate::monitors::case::Case;

/// Beside another oddity these only carry it. The first carries the second.
const CARRIERS: [Rule; 2] = [input::ACCEPTS_META, input::ACCEPTS_UNICODE];
const LARGE_BYTES: usize = 100_000;
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

pub(super) fn judge(trial: &Trial) {
    for call in trial.calls().iter().filter(|call| trial.flaws(call).is_empty() && !trial.is_confusable(call)) {
        let reply = trial.reply(call);
        let rules = trial.oddities(call);
        let withdrawn = call.cancelled_at.is_some() && reply.result().is_none();
        let may_yet_come =
            reply == Reply::Silence && (trial.answered_after(call.at).is_none() || trial.may_be_at_work(call));
        if withdrawn || !reply.is_telling() || may_yet_come {
            continue;
        }
        if reply.code().is_some() && !rules.is_empty() && !has_usual_form(trial, call) {
            continue;
        }
        let response = trial.talk.response(call);
        let exact = response.is_some_and(|response| same_id(response.id(), call.id()));
        for &rule in rules {
            let is = |other: Rule| rule.id == other.id;
            let about_id = rule.id.starts_with("jsonrpc.id.");
            let ok = match reply {
                _ if is(input::ACCEPTS_LARGE) => reply.is_refusal() || reply.is_response(),
                _ if is(jsonrpc::ID_HUGE) && reply.is_refusal() => {
                    exact || response.is_none_or(|error| error.id().is_null())
                }
                _ if is(http::ACCEPTS_CHUNKED) && trial.status(call) == Some(411) => true,
                // The rule is about the header: the body may still name something that is refused for its own sake.
                _ if is(http::MIRROR_DECODED) || is(http::MIRROR_NOT_EXPECTED) => {
                    reply.is_response() && reply.code() != Some(HEADER_MISMATCH)
                }
                _ => trial.was_served(call) && (exact || !about_id),
            };
            let finding = must_if_sure(ok, trial.status(call) != Some(413));
            match response {
                // With several oddities at once, we cannot tell which one was refused.
                _ if !ok && (rules.len() > 1 || carrier_refused(trial, call, rule)) => {}
                _ if !ok && is(http::VERSION_ABSENT) && cannot_know_version(trial, call) => trial.moot(rule),
                Some(response) if about_id && !exact && reply.result().is_some() => {
                    trial.on_value(rule, response, response.id(), ok, &format!("the id {}", brief(call.id())));
                }
                _ if is(jsonrpc::ID_HUGE) => {
                    trial.weigh_reply(rule, call, finding, "its answer under the same id, or an error")
                }
                _ => trial.weigh_reply(rule, call, finding, "the answer that the same request gets in its usual form"),
            }
        }
    }
}

/// With no header and no session, a server is to assume 2025-03-26, which it may not speak.
fn cannot_know_version(trial: &Trial, call: &Call) -> bool {
    let has_session = trial.exchange(call).is_some_and(|post| post.headers.get(SESSION_HEADER).is_some());
    !has_session && !trial.profile.spoken.contains(&Revision::V2025_03_26)
}

/// Whether we know what `call` would get in its usual form. If not, an error may be for what it asks.
fn has_usual_form(trial: &Trial, call: &Call) -> bool {
    let method = call.method();
    // A list that was declared is served, unless the server has trouble of its own.
    let is_own_trouble = matches!(trial.reply(call).code(), Some(INTERNAL_ERROR | -32099..=-32000));
    let declared =
        !is_own_trouble && LISTS.iter().any(|list| list.method == method && trial.profile.declares(list.capability));
    let by_header = trial.reply(call).code() == Some(HEADER_MISMATCH);
    let control = || trial.calls().iter().any(|other| other.method() == method && trial.is_plain(other));
    declared || by_header || [trial.profile.probe(), "initialize"].contains(&method) || control()
}

/// Whether what only carries the oddity of `call` was itself refused when it came alone.
fn carrier_refused(trial: &Trial, call: &Call, rule: Rule) -> bool {
    let carriers = CARRIERS.into_iter().take_while(|carrier| carrier.id != rule.id);
    let carried = |carrier: &Rule| of_params(trial, call).iter().any(|(odd, rule)| *odd && rule.id == carrier.id);
    carriers.filter(carried).any(|carrier| {
        let alone = |other: &&Call| matches!(trial.oddities(other), [only] if only.id == carrier.id);
        trial.calls().iter().filter(alone).any(|other| trial.reply(other).is_telling() && !trial.was_served(other))
    })
}

pub(super) fn of_call(case: &Case, call: &Call) -> Vec<Rule> {
    if call.form != Form::Request || call.in_batch {
        return Vec::new();
    }
    let mut rules: Vec<Rule> = of_id(case, call).into_iter().chain(of_order(case, call)).collect();
    let headers = case.exchange(call).map(|exchange| of_headers(case, call, exchange)).unwrap_or_default();
    rules.extend(
        of_text(call)
            .into_iter()
            .chain(of_params(case, call))
            .chain(headers)
            .filter(|(odd, _)| *odd)
            .map(|(_, rule)| rule),
    );
    for carrier in CARRIERS {
        if rules.len() > 1 {
            rules.retain(|rule| rule.id != carrier.id);
        }
    }
    rules
}

fn of_id(case: &Case, call: &Call) -> Option<Rule> {
    let id = call.id();
    if is_ordinary(id) {
        let earlier = case.talk.calls[..call.index].iter().rev().take(8);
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

fn of_order(case: &Case, call: &Call) -> Option<Rule> {
    if case.profile.stateless() {
        return (call.index == 0 && call.method() != "server/discover").then_some(stateless::NO_PRELUDE);
    }
    flaws::opening(case, call.client, call.at)?;
    let mut earlier = case.talk.calls[..call.index].iter();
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

fn of_params(case: &Case, call: &Call) -> [(bool, Rule); 6] {
    let keys =
        |value: &Value| value.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect::<Vec<_>>();
    let foreign = |key: &String| key != "progressToken" && !key.starts_with("io.modelcontextprotocol/");
    let may_be_wide = !call.bytes.is_ascii() || call.bytes.contains(&b'\\');
    let probes = call.method() == case.profile.probe();
    let unknown_capability = keys(&call.params()["capabilities"]).iter().any(|key| key.contains('/'));
    [
        (keys(call.meta()).iter().any(foreign), input::ACCEPTS_META),
        (may_be_wide && !call.meta().to_string().is_ascii(), input::ACCEPTS_UNICODE),
        (call.params().as_object().is_some_and(serde_json::Map::is_empty), input::ACCEPTS_EMPTY_PARAMS),
        (probes && keys(call.params()).iter().any(|key| key != "_meta"), input::ACCEPTS_UNKNOWN_PARAMS),
        (call.method() == "initialize" && unknown_capability, lifecycle::INITIALIZE_OPEN),
        (case.profile.stateless() && call.meta()[META_CLIENT].is_null(), stateless::CLIENT_INFO_OPTIONAL),
    ]
}

fn of_headers(case: &Case, call: &Call, exchange: &Exchange) -> Vec<(bool, Rule)> {
    let headers = &exchange.headers;
    let streamable = case.profile.transport == Transport::Http;
    let accept = headers.get("Accept").filter(|accept| streamable && *accept != ACCEPT_BOTH);
    let wants_version =
        streamable && case.profile.revision.has(Feature::VersionHeader) && call.method() != "initialize";
    let parameters = mirror::parameters(case.profile, &call.value);
    let stateless = case.profile.stateless();
    // We send an `Origin` from the start only to a server that refused us without one.
    let usual_origin = case.talk.exchanges[0].headers.get("Origin").filter(|origin| !origin.contains(".invalid"));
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
