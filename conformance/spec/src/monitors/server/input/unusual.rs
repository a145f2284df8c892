//! Judges whether a server serves a legal but unusual request as it serves the usual form.

use crate::catalogue::Level;
use crate::catalogue::server::{http, input, jsonrpc};
use crate::monitors::server::classify::oddities::{CARRIERS, is_about_id, of_params};
use crate::monitors::server::prelude::*;

/// `accepts.*`, `http.accepts.*`, `jsonrpc.id.*` and the other rules in `classify/oddities.rs`: A legal but unusual
/// request gets the answer that it gets in its usual form.
pub fn judge(traffic: &ServerTraffic) {
    for call in traffic.calls().iter().filter(|call| !traffic.oddities(call).is_empty() && is_judged(traffic, call)) {
        let rules = traffic.oddities(call);
        let broken: Vec<Rule> = rules.iter().copied().filter(|rule| !is_kept(traffic, call, rule)).collect();
        if broken.is_empty() {
            rules.iter().for_each(|rule| traffic.on_reply(rule, call, true, ""));
        } else if let [rule] = rules {
            judge_broken(traffic, call, rule, "");
        } else {
            judge_together(traffic, call, &broken);
        }
    }
}

/// With several oddities at once, the same request with each of them alone shows which one the server refuses.
fn judge_together(traffic: &ServerTraffic, call: &Call, broken: &[Rule]) {
    let rules = traffic.oddities(call);
    let alone = |rule: Rule| {
        let calls =
            traffic.calls().iter().filter(move |it| traffic.oddities(it) == [rule] && traffic.is_variant(it, call));
        calls.filter(|other| is_judged(traffic, other))
    };
    let is_cleared = |rule: Rule| alone(rule).any(|other| is_served(traffic, other) && is_kept(traffic, other, rule));
    match rules.iter().copied().filter(|rule| !is_cleared(rule)).collect::<Vec<_>>()[..] {
        // They are refused only together, and that is judged at the lowest of their levels.
        [] => {
            let mildest = broken.iter().max_by_key(|rule| rule.level(traffic.peer.revision) != Level::Must);
            let names: Vec<&str> = rules.iter().map(|rule| rule.id).collect();
            let remark = format!(", as it does under each of these alone: {}", names.join(", "));
            mildest.into_iter().for_each(|rule| judge_broken(traffic, call, rule, &remark));
        }
        // An id that got no answer cannot be sent again.
        [rule] if rule == jsonrpc::ID_FALSY && alone(rule).next().is_none() => judge_broken(traffic, call, rule, ""),
        _ => {}
    }
}

/// Whether the reply to `call` shows how the server takes its oddities.
fn is_judged(traffic: &ServerTraffic, call: &Call) -> bool {
    use Flaw::*;
    let reply = traffic.reply(call);
    let may_yet_come =
        reply == Reply::Silence && (traffic.answered_after(call.at).is_none() || traffic.may_be_running(call));
    let is_comparable = match traffic.flaws(call) {
        [] => reply.code().is_none() || traffic.usual_reply(call).is_some() || is_known_to_be_served(traffic, call),
        // An error, too, must come under its id and whatever the spelling.
        [Absent | Arguments | Cursor | Params | UnknownMethod] => traffic.usual_reply(call).is_some(),
        _ => false,
    };
    reply.is_telling() && !may_yet_come && !traffic.is_confusable(call) && is_comparable
}

/// Whether the error that `call` got also comes to its usual form, or stays away when it is sent again.
fn is_transient_error(traffic: &ServerTraffic, call: &Call) -> bool {
    let is_same = |other: &&Call| traffic.oddities(other) == traffic.oddities(call) && traffic.is_variant(other, call);
    let is_server_error = |code| matches!(code, INTERNAL_ERROR | -32099..=-32000);
    traffic.reply(call).code().is_some_and(|code| {
        traffic.usual_forms(call).any(|usual| usual.code() == Some(code))
            || (is_server_error(code)
                && traffic.calls().iter().filter(is_same).any(|it| traffic.reply(it).result().is_some()))
    })
}

fn has_own_id(traffic: &ServerTraffic, call: &Call) -> bool {
    traffic.response(call).is_some_and(|response| same_id(response.id(), call.id()))
}

fn is_served(traffic: &ServerTraffic, call: &Call) -> bool {
    let reply = traffic.reply(call);
    match traffic.usual_reply(call) {
        Some(usual) => reply.result().is_some() || (reply.code().is_some() && reply.code() == usual.code()),
        None => traffic.was_served(call),
    }
}

/// Whether the reply to `call` keeps `rule`. A few rules allow a refusal.
fn is_kept(traffic: &ServerTraffic, call: &Call, rule: Rule) -> bool {
    let reply = traffic.reply(call);
    // A refusal for the headers may come before the id is read.
    let is_unread = || traffic.status(call) >= Some(400) && traffic.response(call).is_none_or(|it| it.id().is_null());
    match reply {
        _ if rule == input::ACCEPTS_LARGE => reply.is_refusal() || reply.is_response(),
        _ if rule == jsonrpc::ID_HUGE && reply.is_refusal() => {
            has_own_id(traffic, call) || traffic.response(call).is_none_or(|error| error.id().is_null())
        }
        _ if rule == http::ACCEPTS_CHUNKED && traffic.status(call) == Some(411) => true,
        // The rule is about the header: the body may still name something that is refused for its own sake.
        _ if rule == http::MIRROR_DECODED || rule == http::MIRROR_NOT_EXPECTED => {
            reply.is_response() && reply.code() != Some(HEADER_MISMATCH)
        }
        _ => is_served(traffic, call) && (has_own_id(traffic, call) || !is_about_id(rule) || is_unread()),
    }
}

/// Notes that `call` broke the rule of its oddity, unless something else explains the reply.
fn judge_broken(traffic: &ServerTraffic, call: &Call, rule: Rule, remark: &str) {
    let other_id = traffic.response(call).filter(|response| !response.id().is_null() && !has_own_id(traffic, call));
    let is_reused =
        |call: &Call| traffic.calls()[..call.index].iter().any(|it| it.client == call.client && it.id() == call.id());
    match other_id.filter(|_| is_about_id(rule)) {
        _ if carrier_refused(traffic, call, rule) => {}
        Some(response) => {
            traffic.on_value(rule, response, response.id(), false, &format!("the id {}{remark}", brief(call.id())));
        }
        _ if is_transient_error(traffic, call) => {}
        _ if rule == http::VERSION_ABSENT && cannot_know_version(traffic, call) => traffic.moot(rule),
        _ if rule == jsonrpc::ID_HUGE => {
            traffic.on_reply(rule, call, false, "its answer under the same id, or an error")
        }
        _ => {
            // In a session, an id that comes again may be refused for that. Such a server refuses it every time.
            let is_repeat = !traffic.peer.stateless() && is_reused(call);
            let mut repeats = traffic.calls().iter().filter(|other| other.id() == call.id() && is_reused(other));
            if !is_repeat || repeats.any(|other| traffic.reply(other).result().is_some()) {
                let sure = traffic.status(call) != Some(413);
                let expected = format!("the answer that the same request gets in its usual form{remark}");
                traffic.note_reply(rule, call, must_if_sure(false, sure), &expected);
            }
        }
    }
}

/// With no header and no session, a server is to assume 2025-03-26, which it may not speak.
fn cannot_know_version(traffic: &ServerTraffic, call: &Call) -> bool {
    let has_session = traffic.exchange(call).is_some_and(|post| post.headers.get(SESSION_HEADER).is_some());
    !has_session && !traffic.peer.spoken.contains(&Revision::V2025_03_26)
}

/// Whether we know what `call` would get in its usual form. If not, an error may be for what it asks.
fn is_known_to_be_served(traffic: &ServerTraffic, call: &Call) -> bool {
    let method = call.method();
    // A list that was declared is served, unless the server has trouble of its own.
    let is_server_error = matches!(traffic.reply(call).code(), Some(INTERNAL_ERROR | -32099..=-32000));
    let declared =
        !is_server_error && LISTS.iter().any(|list| list.method == method && traffic.peer.declares(list.capability));
    let by_header = traffic.reply(call).code() == Some(HEADER_MISMATCH);
    let control = || traffic.calls().iter().any(|other| other.method() == method && traffic.is_plain(other));
    declared || by_header || [traffic.peer.health_method(), "initialize"].contains(&method) || control()
}

/// Whether what only carries the oddity of `call` was itself refused when it came alone.
fn carrier_refused(traffic: &ServerTraffic, call: &Call, rule: Rule) -> bool {
    let carriers = CARRIERS.into_iter().take_while(|carrier| carrier.id != rule.id);
    let carried = |carrier: &Rule| of_params(traffic, call).iter().any(|(odd, rule)| *odd && rule.id == carrier.id);
    carriers.filter(carried).any(|carrier| {
        let alone = |other: &&Call| matches!(traffic.oddities(other), [only] if only.id == carrier.id);
        traffic.calls().iter().filter(alone).any(|other| is_judged(traffic, other) && !is_kept(traffic, other, carrier))
    })
}
