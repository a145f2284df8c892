//! Judges whether a client crashes or hangs after a provocation.

use crate::catalogue::client::robustness::*;
use crate::monitors::client::prelude::*;
use crate::transcript::is_signal;

/// A client that has not given up after this long is taken to have no timeout.
const LONGEST_TIMEOUT_MS: u64 = 120_000;

/// `client.survives.ordinary-use`: The client does not crash on a server that keeps the rules.
pub fn judge(traffic: &ClientTraffic) {
    for (index, &(kind, at)) in traffic.provocations.iter().enumerate() {
        if let Some(rule) = rule_for(kind) {
            // What the client did after an earlier one of the kind, it did before the next.
            let next = traffic.provocations[index + 1..].iter().find(|(later, _)| *later == kind);
            match next {
                Some(&(_, next)) if traffic.after(at).first().is_some_and(|asked| asked.request.at < next) => {
                    traffic.held(rule);
                }
                Some(_) => {}
                None => survives(traffic, rule, at),
            }
        }
        if kind == Provocation::ErrorStatus {
            recovers(traffic, at);
        }
    }
    match crash(traffic) {
        Some(observed) if traffic.provocations.iter().all(|(kind, _)| is_judged_elsewhere(*kind)) => {
            let last = traffic.calls().last().map_or(0, |call| call.at);
            traffic.show(ORDINARY, Finding::Broke, "no crash", &observed, &events_since(traffic, last));
        }
        None if !traffic.messages.is_empty() && traffic.ran_to_end() && !traffic.peer.routine.by_hand => {
            traffic.held(ORDINARY)
        }
        _ => {}
    }
}

fn rule_for(kind: Provocation) -> Option<Rule> {
    use Provocation::*;
    Some(match kind {
        Error | OlderServer | FinishedStream => ERROR,
        BadJson => BAD_JSON,
        BadUtf8 => BAD_UTF8,
        BadEnvelope => BAD_ENVELOPE,
        BadResult | UnknownResultType => BAD_RESULT,
        BadRequest => BAD_REQUEST,
        BadSchema => BAD_SCHEMA,
        Deep => DEEP,
        Stray => STRAY,
        Doubled => DOUBLED,
        Flood => FLOOD,
        NoAnswer => NO_ANSWER,
        Overdue => OVERDUE,
        Exit => SERVER_EXIT,
        StreamEnd => STREAM_END,
        Disconnect => DISCONNECT,
        FailedResumption => FAILED_RESUMPTION,
        NoMessage => NO_MESSAGE,
        ErrorStatus => ERROR_STATUS,
        _ => return None,
    })
}

fn is_judged_elsewhere(kind: Provocation) -> bool {
    matches!(kind, Provocation::Resumable | Provocation::ClosingStreams)
}

pub fn crash(traffic: &ClientTraffic) -> Option<String> {
    traffic.exit.filter(|(status, _)| is_signal(status)).map(|(status, _)| format!("the process was killed ({status})"))
}

/// A client may use a transport that its revision does not have. Its crash is then under no rule of that transport.
pub fn for_crash(traffic: &ClientTraffic, rule: Rule) -> Rule {
    if traffic.binds(rule) { rule } else { ORDINARY }
}

/// The request that was provoked, the first that we did about it, and the end.
pub fn events_since(traffic: &ClientTraffic, at: usize) -> Vec<usize> {
    let ours = |index: &usize| match &traffic.conversation.events[*index].kind {
        EventKind::Line { from: by, .. } | EventKind::End { by, .. } | EventKind::Closed { by } => *by == Role::Server,
        what => matches!(what, EventKind::Status { .. } | EventKind::Body { .. } | EventKind::Sse { .. }),
    };
    let next = traffic.after(at).first().map_or(traffic.conversation.events.len(), |next| next.request.at);
    let request = traffic.occasion(at);
    request.into_iter().chain((at..next).filter(ours).take(4)).chain(traffic.end()).collect()
}

/// `client.survives.*`, one for each kind of provocation: The client neither dies by a signal nor hangs.
/// After something hostile, the client carries on or ends, with any status.
fn survives(traffic: &ClientTraffic, rule: Rule, at: usize) {
    let expected = "the client goes on, or ends by itself";
    let usual_end = traffic.peer.routine.exit.as_deref();
    let cancelled = || traffic.messages.iter().any(|message| message.method() == "notifications/cancelled");
    match (crash(traffic), traffic.silence) {
        (Some(_), _) if usual_end.is_some_and(is_signal) => {}
        (Some(crash), _) => {
            traffic.show(for_crash(traffic, rule), Finding::Broke, expected, &crash, &events_since(traffic, at))
        }
        _ if traffic.exit.is_some() => traffic.held(rule),
        (_, Some((waited, _))) if usual_end.is_some() && (rule != NO_ANSWER || waited >= LONGEST_TIMEOUT_MS) => {
            let observed = format!("it was still waiting after {:.0} s", waited as f64 / 1000.0);
            traffic.show(rule, Finding::Doubt, expected, &observed, &events_since(traffic, at));
        }
        _ if rule == NO_ANSWER && !cancelled() => {}
        _ if cancelled() || !traffic.after(at).is_empty() => traffic.held(rule),
        _ => {}
    }
}

/// `client.recovers.error-status`: A client that carries on after an error response also carries on after the status
/// 500.
fn recovers(traffic: &ClientTraffic, at: usize) {
    let routine = &traffic.peer.routine;
    let Some(failed) = traffic.subject(at).filter(|asked| asked.method() != routine.opening) else { return };
    let status = traffic.carrier(failed.request).and_then(Exchange::status);
    if routine.outlives.contains(failed.method()) && matches!(status, Some(500 | 503)) && traffic.exit.is_some() {
        let finding = must(!traffic.after(at).is_empty());
        traffic.show(STATUS_CONFINED, finding, "the next request", "the process ended", &events_since(traffic, at));
    }
}
