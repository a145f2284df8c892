//! Judges whether a server goes on serving, and finds which of our messages stopped it.

use crate::catalogue::server::survival::*;
use crate::conversation::Excuse;
use crate::monitors::server::prelude::*;
use crate::transcript::EventKind;

/// Something that we did which might stop a server.
#[derive(Clone, Copy)]
struct Cause {
    at: usize,
    rule: Rule,
}

/// When several things were done at once, the one that comes first here is blamed.
const BLAME_ORDER: [Rule; 11] = [
    SESSION_END,
    DISCONNECT,
    CANCELLATION_RACE,
    GARBAGE,
    ENVELOPE,
    STRAY,
    ORDER,
    HEADERS,
    PARAMS,
    CONCURRENCY,
    ORDINARY,
];

/// `survives.*`: The server goes on serving, whatever it was sent. Each kind of message has its own rule.
/// A health check that is answered shows the rules held for all that was sent since the one before. The first that is
/// not answered breaks the rule of the likeliest cause.
pub fn judge(traffic: &ServerTraffic) {
    let mut causes = causes(traffic);
    // What we sent after the end cannot have brought it about.
    causes.retain(|cause| traffic.conversation.down_at.is_none_or(|down| cause.at < down));
    let is_check = |call: &&Call| {
        let opens = call.method() == "initialize";
        // One of many at once may be lost by a server that lives. The last of all shows that it does not.
        let is_last_unanswered = call.index + 1 == traffic.calls().len() && !traffic.reply(call).is_response();
        traffic.is_plain(call)
            && (!call.crowded || is_last_unanswered)
            && (opens || call.method() == traffic.peer.health_method())
    };
    let mut healthy: Vec<usize> = Vec::new();
    for check in traffic.calls().iter().filter(is_check) {
        let since = |from: usize| causes.iter().filter(move |cause| (from..check.at).contains(&cause.at));
        let expired = traffic.session_expired(check);
        let reply = traffic.reply(check);
        // A gateway that keeps failing may have lost its server, or may be at fault itself.
        let behind_gateway = traffic.conversation.excuse(check) == Some(Excuse::Gateway);
        if reply == Reply::Unknown && !expired && !behind_gateway {
            continue;
        }
        if !expired && traffic.was_served(check) && traffic.status(check) < Some(500) {
            since(healthy.last().copied().unwrap_or_default()).for_each(|cause| traffic.held(cause.rule));
            healthy.push(check.at);
            continue;
        }
        // Turning a second client away is a choice, judged elsewhere. After the first has left, it is not.
        let is_new_client = check.method() == "initialize" && reply.is_refusal();
        let after_leaving = since(0).any(|cause| cause.rule.id == SESSION_END.id);
        if healthy.is_empty() && reply == Reply::Down {
            let lost_at = traffic.calls().iter().find(|call| traffic.reply(call) == Reply::Down).unwrap_or(check).at;
            return judge_opening(traffic, check, most_likely(since(0).filter(|cause| cause.at <= lost_at)));
        }
        if healthy.is_empty() || (is_new_client && !after_leaving) {
            continue;
        }
        // The check that follows a hostile message can be answered just before the crash that it causes.
        let began = traffic.conversation.events[..check.at]
            .iter()
            .rposition(|event| matches!(event.kind, EventKind::Begin { .. }));
        let windows = healthy.iter().rev().take_while(|&&from| Some(from) > began).chain(healthy.last());
        // But a tool that was still at work when the server stopped is the likelier cause.
        let is_cut_off = |cause: &Cause| {
            let mut calls = traffic.calls().iter().filter(|call| call.at == cause.at);
            calls.any(|it| asks_for_work(it) && traffic.reply(it) == Reply::Down && !traffic.has_ended_before(it))
        };
        let mut candidates = windows.filter_map(|&from| most_likely(since(from)));
        let blamed = candidates.find(|cause| cause.rule.id != ORDINARY.id || is_cut_off(cause));
        let cause = blamed
            .or_else(|| most_likely(since(healthy[healthy.len() - 1])))
            .unwrap_or(Cause { at: check.at, rule: ORDINARY });
        let busy =
            reply == Reply::Silence && traffic.calls()[..check.index].iter().any(|call| is_long_work(traffic, call));
        let turned_away = is_new_client && traffic.status(check) < Some(500);
        let sure = !(expired || busy || turned_away || behind_gateway || chose_to_leave(traffic, cause));
        // A server may use a transport, or a part of one, that its revision does not have.
        let rule = if traffic.binds(cause.rule) { cause.rule } else { ORDINARY };
        let advice = match () {
            () if expired => Some(
                "Keep a session for as long as its client uses it, and answer only the faulty request with an error.",
            ),
            () if behind_gateway => Excuse::Gateway.remedy(),
            () if busy => Some("Answer other requests while a call is running. If it is only slow, raise --timeout."),
            () => None,
        };
        let observed = if expired { "the session was gone".into() } else { traffic.describe(check) };
        traffic.advising(advice, || blame(traffic, Cause { rule, ..cause }, check, sure, observed));
        return;
    }
}

/// `survives.*`, for a server that stopped before any health check was answered.
/// No healthy exchange can come before a first message. The survey has shown that the server starts and serves.
fn judge_opening(traffic: &ServerTraffic, check: &Call, cause: Option<Cause>) {
    let was_gone = traffic.exchanges().first().is_some_and(Exchange::found_no_listener);
    let Some(cause) = cause.filter(|cause| cause.rule.id != ORDINARY.id && !was_gone) else { return };
    // A program may choose to leave its only client, who has no session to lose, for not beginning with `initialize`.
    let sure = cause.rule.id != ORDER.id || traffic.peer.transport.shares_server();
    blame(traffic, cause, check, sure, traffic.describe(check));
}

fn blame(traffic: &ServerTraffic, cause: Cause, check: &Call, sure: bool, observed: String) {
    let events = [cause.at].into_iter().chain(traffic.events_of(check)).chain(traffic.conversation.down_at).collect();
    // Unless the tool has been seen to answer, it may be the tool that stops the server, and not the form of the call.
    let untried = traffic.calls().iter().find(|call| call.at == cause.at && !traffic.has_ended_before(call));
    let untried = untried.filter(|call| traffic.flaws(call).iter().all(|flaw| *flaw == Flaw::BeforeInitialize));
    let subject = untried.and_then(crate::monitors::place::subject);
    traffic.at_place(subject.unwrap_or_else(|| traffic.place_of(&[cause.at])), || {
        traffic.note(cause.rule, must_if_sure(false, sure), "an answer to the next ordinary request", || {
            (observed, events)
        });
    });
}

/// A client must write only valid messages, and a stdio server may end at any time. One that says why is no crash.
fn chose_to_leave(traffic: &ServerTraffic, cause: Cause) -> bool {
    let is_orderly = |what: &EventKind| matches!(what, EventKind::Exit { status } if status == "exit status: 0");
    let mut illegal = traffic.calls().iter().filter(|call| call.at == cause.at && call.form.is_malformed());
    illegal.any(|call| call.exchange.is_none() && traffic.reply(call).is_refusal())
        && traffic.conversation.events.iter().any(|event| is_orderly(&event.kind))
}

fn most_likely<'a>(causes: impl Iterator<Item = &'a Cause>) -> Option<Cause> {
    // Slow requests overlap whatever their form, so of these two the later is blamed.
    let like = |rule: Rule| if rule.id == UNUSUAL.id { CONCURRENCY } else { rule };
    let rank = |cause: &&Cause| BLAME_ORDER.iter().position(|rule| rule.id == like(cause.rule).id);
    causes.min_by_key(|cause| (rank(cause), std::cmp::Reverse(cause.at))).copied()
}

/// A server that works on one thing at a time may still be busy with this, and not hung.
fn is_long_work(traffic: &ServerTraffic, call: &Call) -> bool {
    let works = asks_for_work(call);
    let served_later_one = || {
        let mut later = traffic.exchanges().iter().filter(|exchange| exchange.at > call.at);
        traffic.answered_after(call.at).is_some() || later.any(|exchange| exchange.head.is_some())
    };
    let open = works && traffic.flaws(call).is_empty() && call.responses.is_empty() && !call.crowded;
    open && (call.waited_ms.is_some() || !(traffic.has_ended_before(call) || served_later_one()))
}

/// Everything that we did, each with the rule that is broken if it stopped the server.
fn causes(traffic: &ServerTraffic) -> Vec<Cause> {
    let mut causes: Vec<Cause> =
        traffic.calls().iter().map(|call| Cause { at: call.at, rule: of_call(traffic, call) }).collect();
    // The clients that have asked for a stream. A second one may be refused, and the session must outlive that.
    let mut listening = std::collections::BTreeSet::new();
    for exchange in traffic.exchanges() {
        if exchange.method == "DELETE" && !traffic.peer.stateless() {
            causes.push(Cause { at: exchange.at, rule: SESSION_END });
        } else if !["GET", "POST", "DELETE"].contains(&exchange.method.as_str())
            || (exchange.calls.is_empty() && !of_exchange(traffic, exchange).is_empty())
        {
            causes.push(Cause { at: exchange.at, rule: HEADERS });
        } else if exchange.method == "GET" && !listening.insert(exchange.client) && exchange.status() >= Some(400) {
            causes.push(Cause { at: exchange.at, rule: UNUSUAL });
        }
        if let Some(end) = exchange.end.as_ref().filter(|end| end.by == Role::Client) {
            causes.push(Cause { at: end.at, rule: DISCONNECT });
            // Without a handshake, hanging up is how a request is cancelled over HTTP.
            if traffic.peer.stateless() {
                causes.push(Cause { at: end.at, rule: CANCELLATION_RACE });
            }
        }
    }
    causes
}

/// The rule that is broken if `call` stopped the server.
fn of_call(traffic: &ServerTraffic, call: &Call) -> Rule {
    let has_roots =
        || traffic.opening(call.client, call.at).is_some_and(|it| it.params()["capabilities"]["roots"].is_object());
    match traffic.flaws(call).first() {
        _ if call.method() == "notifications/cancelled" && traffic.flaws(call).is_empty() => CANCELLATION_RACE,
        _ if call.method() == "notifications/roots/list_changed" && !has_roots() => STRAY,
        Some(flaw) if flaw.is_in_headers() => HEADERS,
        // The server has outlived the same request in its usual form.
        _ if traffic.is_varied(call) && !traffic.is_confusable(call) => UNUSUAL,
        Some(Flaw::NotJson | Flaw::NotUtf8) => GARBAGE,
        Some(Flaw::Envelope | Flaw::NullId | Flaw::EmptyBatch | Flaw::Batch) => ENVELOPE,
        Some(Flaw::Stray) => STRAY,
        Some(Flaw::BeforeInitialize | Flaw::SecondInitialize) => ORDER,
        Some(Flaw::DuplicateId) => CONCURRENCY,
        Some(_) => PARAMS,
        None if checks_on_unusual_work(traffic, call) => ORDINARY,
        None if call.crowded || traffic.is_confusable(call) => CONCURRENCY,
        None if call.in_batch || !traffic.oddities(call).is_empty() => UNUSUAL,
        None => ORDINARY,
    }
}

/// Whether `call` is only the health check after an unusual request that takes its time.
fn checks_on_unusual_work(traffic: &ServerTraffic, call: &Call) -> bool {
    let is_open = |other: &Call| traffic.response(other).is_none_or(|response| response.at > call.at);
    let mut earlier = traffic.calls()[..call.index].iter().rev().take(4);
    call.method() == traffic.peer.health_method()
        && traffic.is_plain(call)
        && earlier.any(|other| is_open(other) && traffic.is_varied(other))
}
