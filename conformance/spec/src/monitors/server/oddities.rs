//! Legal but unusual requests: what makes one unusual, and that it is served all the same.

use super::flaws;
use super::prelude::*;
use crate::catalogue::Level;
use crate::catalogue::server::{http, input, jsonrpc, lifecycle, stateless};
use crate::conversation::{Token, tokens};
use crate::mirror;
use crate::monitors::case::Case;

/// Beside another oddity these only carry it. The first carries the second.
const CARRIERS: [Rule; 2] = [input::ACCEPTS_META, input::ACCEPTS_UNICODE];
const LARGE_BYTES: usize = 100_000;
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

pub(super) fn judge(trial: &Trial) {
    for call in trial.calls().iter().filter(|call| !trial.oddities(call).is_empty() && is_judged(trial, call)) {
        let rules = trial.oddities(call);
        let broken: Vec<Rule> = rules.iter().copied().filter(|rule| !is_kept(trial, call, rule)).collect();
        if broken.is_empty() {
            rules.iter().for_each(|rule| trial.on_reply(rule, call, true, ""));
        } else if let [rule] = rules {
            judge_broken(trial, call, rule, "");
        } else {
            judge_together(trial, call, &broken);
        }
    }
}

/// With several oddities at once, the same request with each of them alone shows which one the server minds.
fn judge_together(trial: &Trial, call: &Call, broken: &[Rule]) {
    let rules = trial.oddities(call);
    let alone = |rule: Rule| {
        let calls = trial.calls().iter().filter(move |it| trial.oddities(it) == [rule] && is_variant(trial, it, call));
        calls.filter(|other| is_judged(trial, other))
    };
    let is_cleared = |rule: Rule| alone(rule).any(|other| is_served(trial, other) && is_kept(trial, other, rule));
    match rules.iter().copied().filter(|rule| !is_cleared(rule)).collect::<Vec<_>>()[..] {
        // They are refused only together, and that is no graver than the mildest of them.
        [] => {
            let mildest = broken.iter().max_by_key(|rule| rule.level(trial.peer.revision) != Level::Must);
            let names: Vec<&str> = rules.iter().map(|rule| rule.id).collect();
            let remark = format!(", as it does under each of these alone: {}", names.join(", "));
            mildest.into_iter().for_each(|rule| judge_broken(trial, call, rule, &remark));
        }
        // An id that got no answer cannot be sent again.
        [rule] if rule == jsonrpc::ID_FALSY && alone(rule).next().is_none() => judge_broken(trial, call, rule, ""),
        _ => {}
    }
}

/// Whether the reply to `call` shows how the server takes its oddities.
fn is_judged(trial: &Trial, call: &Call) -> bool {
    use Flaw::*;
    let reply = trial.reply(call);
    let may_yet_come =
        reply == Reply::Silence && (trial.answered_after(call.at).is_none() || trial.may_be_at_work(call));
    let is_comparable = match trial.flaws(call) {
        [] => reply.code().is_none() || usual_reply(trial, call).is_some() || is_known_to_be_served(trial, call),
        // An error, too, must come under its id and whatever the spelling.
        [Absent | Arguments | Cursor | Params | UnknownMethod] => usual_reply(trial, call).is_some(),
        _ => false,
    };
    reply.is_telling() && !may_yet_come && !trial.is_confusable(call) && is_comparable
}

/// Whether the flawed `call` may have been refused for an oddity, and so says nothing about its flaw.
pub(super) fn may_explain_refusal(trial: &Trial, call: &Call) -> bool {
    let may_explain = |rule: &Rule| match is_about_id(rule) {
        true => !trial.controls.has_served(rule),
        // The usual form is then judged for the flaw, and this one against it.
        false => usual_reply(trial, call).is_some(),
    };
    !trial.succeeded(trial.reply(call)) && trial.oddities(call).iter().any(may_explain)
}

/// Whether `call` is an unusual form of a request that was answered in its usual one.
pub(super) fn is_varied(trial: &Trial, call: &Call) -> bool {
    !trial.oddities(call).is_empty() && usual_reply(trial, call).is_some()
}

/// Whether two requests are one but for their oddities.
fn is_variant(trial: &Trial, a: &Call, b: &Call) -> bool {
    flaws::asks_the_same(a, b) && a.params()["cursor"] == b.params()["cursor"] && trial.flaws(a) == trial.flaws(b)
}

/// The replies to the same request with no oddity.
fn usual_forms<'a>(trial: &Trial<'a>, call: &Call) -> impl Iterator<Item = Reply<'a>> {
    let is_usual = |other: &&Call| other.form == Form::Request && !other.in_batch && trial.oddities(other).is_empty();
    let twins = trial.calls().iter().filter(move |other| is_variant(trial, other, call)).filter(is_usual);
    twins.map(|twin| trial.reply(twin)).filter(|reply| reply.is_response())
}

/// The first of them. Several monitors ask for it, and each search reads the whole conversation.
fn usual_reply<'a>(trial: &Trial<'a>, call: &Call) -> Option<Reply<'a>> {
    *trial.usual_replies[call.index].get_or_init(|| usual_forms(trial, call).next())
}

/// Whether the error that `call` got also comes to its usual form, or stays away when it is sent again.
fn is_passing_error(trial: &Trial, call: &Call) -> bool {
    let is_same = |other: &&Call| trial.oddities(other) == trial.oddities(call) && is_variant(trial, other, call);
    let is_own_trouble = |code| matches!(code, INTERNAL_ERROR | -32099..=-32000);
    trial.reply(call).code().is_some_and(|code| {
        usual_forms(trial, call).any(|usual| usual.code() == Some(code))
            || (is_own_trouble(code)
                && trial.calls().iter().filter(is_same).any(|it| trial.reply(it).result().is_some()))
    })
}

fn has_own_id(trial: &Trial, call: &Call) -> bool {
    trial.conversation.response(call).is_some_and(|response| same_id(response.id(), call.id()))
}

fn is_served(trial: &Trial, call: &Call) -> bool {
    let reply = trial.reply(call);
    match usual_reply(trial, call) {
        Some(usual) => reply.result().is_some() || (reply.code().is_some() && reply.code() == usual.code()),
        None => trial.was_served(call),
    }
}

fn is_kept(trial: &Trial, call: &Call, rule: Rule) -> bool {
    let reply = trial.reply(call);
    // A refusal at the door may come before the id is read.
    let is_unread =
        || trial.status(call) >= Some(400) && trial.conversation.response(call).is_none_or(|it| it.id().is_null());
    match reply {
        _ if rule == input::ACCEPTS_LARGE => reply.is_refusal() || reply.is_response(),
        _ if rule == jsonrpc::ID_HUGE && reply.is_refusal() => {
            has_own_id(trial, call) || trial.conversation.response(call).is_none_or(|error| error.id().is_null())
        }
        _ if rule == http::ACCEPTS_CHUNKED && trial.status(call) == Some(411) => true,
        // The rule is about the header: the body may still name something that is refused for its own sake.
        _ if rule == http::MIRROR_DECODED || rule == http::MIRROR_NOT_EXPECTED => {
            reply.is_response() && reply.code() != Some(HEADER_MISMATCH)
        }
        _ => is_served(trial, call) && (has_own_id(trial, call) || !is_about_id(rule) || is_unread()),
    }
}

fn is_about_id(rule: Rule) -> bool {
    rule.id.starts_with("jsonrpc.id.")
}

fn judge_broken(trial: &Trial, call: &Call, rule: Rule, remark: &str) {
    let other_id =
        trial.conversation.response(call).filter(|response| !response.id().is_null() && !has_own_id(trial, call));
    let is_reused =
        |call: &Call| trial.calls()[..call.index].iter().any(|it| it.client == call.client && it.id() == call.id());
    match other_id.filter(|_| is_about_id(rule)) {
        _ if carrier_refused(trial, call, rule) => {}
        Some(response) => {
            trial.on_value(rule, response, response.id(), false, &format!("the id {}{remark}", brief(call.id())));
        }
        _ if is_passing_error(trial, call) => {}
        _ if rule == http::VERSION_ABSENT && cannot_know_version(trial, call) => trial.moot(rule),
        _ if rule == jsonrpc::ID_HUGE => trial.on_reply(rule, call, false, "its answer under the same id, or an error"),
        _ => {
            // In a session, an id that comes again may be refused for that. Such a server refuses it every time.
            let is_repeat = !trial.peer.stateless() && is_reused(call);
            let mut repeats = trial.calls().iter().filter(|other| other.id() == call.id() && is_reused(other));
            if !is_repeat || repeats.any(|other| trial.reply(other).result().is_some()) {
                let sure = trial.status(call) != Some(413);
                let expected = format!("the answer that the same request gets in its usual form{remark}");
                trial.weigh_reply(rule, call, must_if_sure(false, sure), &expected);
            }
        }
    }
}

/// With no header and no session, a server is to assume 2025-03-26, which it may not speak.
fn cannot_know_version(trial: &Trial, call: &Call) -> bool {
    let has_session = trial.exchange(call).is_some_and(|post| post.headers.get(SESSION_HEADER).is_some());
    !has_session && !trial.peer.spoken.contains(&Revision::V2025_03_26)
}

/// Whether we know what `call` would get in its usual form. If not, an error may be for what it asks.
fn is_known_to_be_served(trial: &Trial, call: &Call) -> bool {
    let method = call.method();
    // A list that was declared is served, unless the server has trouble of its own.
    let is_own_trouble = matches!(trial.reply(call).code(), Some(INTERNAL_ERROR | -32099..=-32000));
    let declared =
        !is_own_trouble && LISTS.iter().any(|list| list.method == method && trial.peer.declares(list.capability));
    let by_header = trial.reply(call).code() == Some(HEADER_MISMATCH);
    let control = || trial.calls().iter().any(|other| other.method() == method && trial.is_plain(other));
    declared || by_header || [trial.peer.health_method(), "initialize"].contains(&method) || control()
}

/// Whether what only carries the oddity of `call` was itself refused when it came alone.
fn carrier_refused(trial: &Trial, call: &Call, rule: Rule) -> bool {
    let carriers = CARRIERS.into_iter().take_while(|carrier| carrier.id != rule.id);
    let carried = |carrier: &Rule| of_params(trial, call).iter().any(|(odd, rule)| *odd && rule.id == carrier.id);
    carriers.filter(carried).any(|carrier| {
        let alone = |other: &&Call| matches!(trial.oddities(other), [only] if only.id == carrier.id);
        trial.calls().iter().filter(alone).any(|other| is_judged(trial, other) && !is_kept(trial, other, carrier))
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
    // A real client's way of writing is its usual one. Only what a server may fairly mind sets a request apart.
    let may_be_minded =
        [jsonrpc::ID_REUSED, jsonrpc::ID_HUGE, lifecycle::SERVES_EARLY, input::ACCEPTS_LARGE, http::VERSION_ABSENT];
    rules.retain(|rule| !case.conversation.is_recorded || may_be_minded.contains(rule));
    for carrier in CARRIERS {
        if rules.len() > 1 {
            rules.retain(|rule| rule.id != carrier.id);
        }
    }
    rules
}

fn of_id(case: &Case, call: &Call) -> Option<Rule> {
    let id = call.id();
    if case.conversation.is_ordinary(id) {
        let earlier = case.conversation.calls[..call.index].iter().rev().take(8);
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
    if case.peer.stateless() {
        return (call.index == 0 && call.method() != "server/discover").then_some(stateless::NO_PRELUDE);
    }
    flaws::opening(case, call.client, call.at)?;
    let mut earlier = case.conversation.calls[..call.index].iter();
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
    let probes = call.method() == case.peer.health_method();
    let unknown_capability = keys(&call.params()["capabilities"]).iter().any(|key| key.contains('/'));
    [
        (keys(call.meta()).iter().any(foreign), input::ACCEPTS_META),
        (may_be_wide && !call.meta().to_string().is_ascii(), input::ACCEPTS_UNICODE),
        (call.params().as_object().is_some_and(serde_json::Map::is_empty), input::ACCEPTS_EMPTY_PARAMS),
        (
            keys(call.params()).iter().any(|key| key == UNKNOWN_MEMBER || (probes && key != "_meta")),
            input::ACCEPTS_UNKNOWN_PARAMS,
        ),
        (call.method() == "initialize" && unknown_capability, lifecycle::INITIALIZE_OPEN),
        (case.peer.stateless() && call.meta()[META_CLIENT].is_null(), stateless::CLIENT_INFO_OPTIONAL),
    ]
}

fn of_headers(case: &Case, call: &Call, exchange: &Exchange) -> Vec<(bool, Rule)> {
    let headers = &exchange.headers;
    let streamable = case.peer.transport == Transport::Http;
    let accept = headers.get("Accept").filter(|accept| streamable && *accept != ACCEPT_BOTH);
    let wants_version = streamable && case.peer.revision.has(Feature::VersionHeader) && call.method() != "initialize";
    let parameters = mirror::parameters(case.peer, &call.value);
    let stateless = case.peer.stateless();
    // We send an `Origin` from the start only to a server that refused us without one.
    let usual_origin =
        case.conversation.exchanges[0].headers.get("Origin").filter(|origin| !origin.contains(".invalid"));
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
