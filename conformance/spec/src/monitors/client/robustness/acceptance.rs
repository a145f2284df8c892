//! Judges whether a client read an answer that is legal but unusual. Carrying on is not enough: it may hide an error.

use super::survival::{crash, events_since, for_crash};
use crate::catalogue::client::patterns::{CACHE_KEY, UNKNOWN_RESULT_TYPE};
use crate::catalogue::client::robustness::*;
use crate::echo::{Echo, Slot};
use crate::monitors::client::prelude::*;
use crate::transcript::is_signal;

const RULES: [(Provocation, Rule); 18] = [
    (Provocation::Stream, STREAM),
    (Provocation::LineEnds, LINE_ENDS),
    (Provocation::StreamFields, STREAM_FIELDS),
    (Provocation::StreamMark, STREAM_MARK),
    (Provocation::EmptyEvent, PRIMING),
    (Provocation::MediaType, MEDIA_TYPE),
    (Provocation::HeaderCase, HEADER_CASE),
    (Provocation::PlainServer, PLAIN_SERVER),
    (Provocation::Split, SPLIT),
    (Provocation::Large, LARGE),
    (Provocation::Spelling, SPELLING),
    (Provocation::UnknownMembers, UNKNOWN_MEMBERS),
    (Provocation::Notifications, NOTIFICATIONS_FIRST),
    (Provocation::Late, LATE),
    (Provocation::Stderr, STDERR),
    (Provocation::NoResultType, NO_RESULT_TYPE),
    (Provocation::Content, CONTENT),
    (Provocation::Cacheable, CACHE_KEY),
];

/// Finds the rule for each kind of legal provocation in the run.
pub fn judge(traffic: &ClientTraffic) {
    for (kind, rule) in RULES {
        if let Some(last) = traffic.marks(kind).next_back() {
            accepts(traffic, kind, rule, last);
        }
    }
    if traffic.provoked(Provocation::UnknownResultType).is_some() {
        judge_result_type(traffic);
    }
}

/// `client.accepts.*`, `client.cache.key`: The client takes every legal form of an answer.
/// After something legal, the client does all that it does without it.
fn accepts(traffic: &ClientTraffic, kind: Provocation, rule: Rule, last: usize) {
    let routine = &traffic.peer.routine;
    let lost: Vec<&Echo> = traffic.echoes.iter().filter(|echo| echo.back.is_none() && traffic.ran_to_end()).collect();
    let went_on = traffic.messages.iter().any(|message| message.at > last && !message.method().is_empty());
    // With a plain server it makes its request again in the new session.
    let stalled =
        traffic.renewal().filter(|it| routine.renews && it.answer.is_some() && traffic.after(it.request.at).is_empty());
    // A new session may by itself change what the client does.
    let control = traffic.renewal().and(routine.with_renewal.as_ref());
    let omission = traffic.omissions().find(|method| control.is_none_or(|control| !control.omitted.contains(*method)));
    let exit = traffic.exit.map(|(status, _)| status);
    let ended_as_usual = exit == routine.exit.as_deref() || control.is_some_and(|it| exit == it.exit.as_deref());
    if lost.is_empty() && stalled.is_none() && ((omission.is_none() && ended_as_usual) || (routine.by_hand && went_on))
    {
        if let Some(events) = proof(traffic, kind) {
            traffic.show(rule, Finding::Held, "", "", &events);
        }
        return;
    }
    let (expected, events) = ("the client does what it does with a plain server", events_since(traffic, last));
    let breach = must_if_sure(false, !routine.by_hand);
    let (finding, observed) = match (crash(traffic), omission, traffic.exit) {
        _ if !traffic.ran_to_end() || routine.exit.as_deref().is_some_and(is_signal) => return,
        (Some(crash), ..) => return traffic.show(for_crash(traffic, rule), Finding::Broke, expected, &crash, &events),
        _ if !lost.is_empty() => {
            let expected = "each value comes back as it was, as it does from a plain server";
            return lost.into_iter().for_each(|echo| traffic.show_loss(rule, breach, expected, echo));
        }
        (_, Some(method), _) => (breach, format!("it never sent {method}")),
        _ if stalled.is_some() => (breach, "it opened a new session, and made no request there".into()),
        (.., Some((status, _))) => (Finding::Doubt, format!("it ended in another way ({status})")),
        (.., None) => (Finding::Doubt, "it did not end".into()),
    };
    traffic.show_lack(rule, finding, expected, &observed, &events);
}

/// The events which show that the client read an answer of this kind.
fn proof(traffic: &ClientTraffic, kind: Provocation) -> Option<Vec<usize>> {
    let tells = |echo: &&Echo| match kind {
        // Only a value that was cut shows how the pieces were joined.
        Provocation::Split => !echo.value.is_ascii(),
        Provocation::Cacheable => echo.slot == Slot::Cursor,
        _ => true,
    };
    let echoed = traffic.echoes.iter().filter(tells).find_map(|echo| Some(vec![echo.call.at, echo.back?.at]));
    if echoed.is_some() || matches!(kind, Provocation::Split | Provocation::Cacheable) {
        return echoed;
    }
    let mut answered = traffic.marks(kind).filter_map(|at| traffic.subject(at));
    answered.find(|asked| traffic.peer.routine.depends_on.contains(asked.method())).map(Asked::events)
}

/// `client.result-type.unknown`: A result of an unknown `resultType` is treated as invalid.
/// A client that sends back what such a result held has taken it for a valid one.
fn judge_result_type(traffic: &ClientTraffic) {
    for echo in traffic.echoes.iter().filter(|_| traffic.ran_to_end()) {
        let events: Vec<usize> = echo.back.map(|back| back.at).into_iter().chain([echo.call.at]).collect();
        let observed = format!("a request with the {} that the result held", echo.slot.name());
        traffic.show(UNKNOWN_RESULT_TYPE, must(echo.back.is_none()), "no use of the result", &observed, &events);
    }
}
