//! What became of a client after each provocation, compared with its routine.

use crate::catalogue::client::robustness::*;
use crate::monitors::client::prelude::*;
use crate::transcript::is_signal;

/// A client that has not given up after this long is taken to have no timeout.
const LONGEST_TIMEOUT_MS: u64 = 120_000;

pub fn judge(trial: &Trial) {
    for (index, &(kind, at)) in trial.provocations.iter().enumerate() {
        if let Some(rule) = rule_for(kind) {
            // What the client did after an earlier one of the kind, it did before the next.
            let next = trial.provocations[index + 1..].iter().find(|(later, _)| *later == kind);
            match next {
                Some(&(_, next)) if trial.after(at).first().is_some_and(|asked| asked.request.at < next) => {
                    trial.held(rule);
                }
                Some(_) => {}
                None => survives(trial, rule, at),
            }
        }
        if kind == Provocation::ErrorStatus {
            recovers(trial, at);
        }
    }
    match crash(trial) {
        Some(observed) if trial.provocations.iter().all(|(kind, _)| is_judged_elsewhere(*kind)) => {
            let last = trial.conversation.calls.last().map_or(0, |call| call.at);
            trial.show(ORDINARY, Finding::Broke, "no crash", &observed, &story(trial, last));
        }
        None if !trial.messages.is_empty() && trial.is_whole() && !trial.peer.routine.by_hand => trial.held(ORDINARY),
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

pub fn crash(trial: &Trial) -> Option<String> {
    trial.exit.filter(|(status, _)| is_signal(status)).map(|(status, _)| format!("the process was killed ({status})"))
}

/// A client may use a transport that its revision does not have. Its crash is then under no rule of that transport.
pub fn for_crash(trial: &Trial, rule: Rule) -> Rule {
    if trial.binds(rule) { rule } else { ORDINARY }
}

/// The request that was provoked, the first that we did about it, and the end.
pub fn story(trial: &Trial, at: usize) -> Vec<usize> {
    let ours = |index: &usize| match &trial.conversation.events[*index].kind {
        EventKind::Line { from: by, .. } | EventKind::End { by, .. } | EventKind::Closed { by } => *by == Role::Server,
        what => matches!(what, EventKind::Status { .. } | EventKind::Body { .. } | EventKind::Sse { .. }),
    };
    let next = trial.after(at).first().map_or(trial.conversation.events.len(), |next| next.request.at);
    let request = trial.occasion(at);
    request.into_iter().chain((at..next).filter(ours).take(4)).chain(trial.end()).collect()
}

/// After something hostile, the client carries on or ends, with any status.
fn survives(trial: &Trial, rule: Rule, at: usize) {
    let expected = "the client goes on, or ends by itself";
    let usual_end = trial.peer.routine.exit.as_deref();
    let cancelled = || trial.messages.iter().any(|message| message.method() == "notifications/cancelled");
    match (crash(trial), trial.silence) {
        (Some(_), _) if usual_end.is_some_and(is_signal) => {}
        (Some(crash), _) => trial.show(for_crash(trial, rule), Finding::Broke, expected, &crash, &story(trial, at)),
        _ if trial.exit.is_some() => trial.held(rule),
        (_, Some((waited, _))) if usual_end.is_some() && (rule != NO_ANSWER || waited >= LONGEST_TIMEOUT_MS) => {
            let observed = format!("it was still waiting after {:.0} s", waited as f64 / 1000.0);
            trial.show(rule, Finding::Doubt, expected, &observed, &story(trial, at));
        }
        _ if rule == NO_ANSWER && !cancelled() => {}
        _ if cancelled() || !trial.after(at).is_empty() => trial.held(rule),
        _ => {}
    }
}

fn recovers(trial: &Trial, at: usize) {
    let routine = &trial.peer.routine;
    let Some(failed) = trial.subject(at).filter(|asked| asked.method() != routine.opening) else { return };
    let status = trial.carrier(failed.request).and_then(Exchange::status);
    if routine.outlives.contains(failed.method()) && matches!(status, Some(500 | 503)) && trial.exit.is_some() {
        let finding = must(!trial.after(at).is_empty());
        trial.show(STATUS_CONFINED, finding, "the next request", "the process ended", &story(trial, at));
    }
}
