//! Legal but unusual requests: what makes one unusual, and that it is served all the same.

use crate::catalogue::Level;
use crate::catalogue::server::{http, input, jsonrpc};
use crate::monitors::server::classify::oddities::{CARRIERS, is_about_id, of_params};
use crate::monitors::server::prelude::*;

pub fn judge(trial: &Trial) {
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
        let calls = trial.calls().iter().filter(move |it| trial.oddities(it) == [rule] && trial.is_variant(it, call));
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
        [] => reply.code().is_none() || trial.usual_reply(call).is_some() || is_known_to_be_served(trial, call),
        // An error, too, must come under its id and whatever the spelling.
        [Absent | Arguments | Cursor | Params | UnknownMethod] => trial.usual_reply(call).is_some(),
        _ => false,
    };
    reply.is_telling() && !may_yet_come && !trial.is_confusable(call) && is_comparable
}

/// Whether the error that `call` got also comes to its usual form, or stays away when it is sent again.
fn is_passing_error(trial: &Trial, call: &Call) -> bool {
    let is_same = |other: &&Call| trial.oddities(other) == trial.oddities(call) && trial.is_variant(other, call);
    let is_own_trouble = |code| matches!(code, INTERNAL_ERROR | -32099..=-32000);
    trial.reply(call).code().is_some_and(|code| {
        trial.usual_forms(call).any(|usual| usual.code() == Some(code))
            || (is_own_trouble(code)
                && trial.calls().iter().filter(is_same).any(|it| trial.reply(it).result().is_some()))
    })
}

fn has_own_id(trial: &Trial, call: &Call) -> bool {
    trial.conversation.response(call).is_some_and(|response| same_id(response.id(), call.id()))
}

fn is_served(trial: &Trial, call: &Call) -> bool {
    let reply = trial.reply(call);
    match trial.usual_reply(call) {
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
