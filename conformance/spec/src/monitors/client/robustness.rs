//! What became of a client after each provocation, compared with its routine.

use super::prelude::*;
use crate::catalogue::client::robustness::*;

/// A client that has not given up after this long is taken to have no timeout.
const LONGEST_TIMEOUT_MS: u64 = 120_000;

pub(super) fn judge(trial: &Trial) {
    for &(kind, at) in &trial.provocations {
        use Provocation::*;
        match kind {
            Stream => accepts(trial, STREAM, at),
            LineEnds => accepts(trial, LINE_ENDS, at),
            StreamFields => accepts(trial, STREAM_FIELDS, at),
            StreamMark => accepts(trial, STREAM_MARK, at),
            EmptyEvent => accepts(trial, PRIMING, at),
            MediaType => accepts(trial, MEDIA_TYPE, at),
            HeaderCase => accepts(trial, HEADER_CASE, at),
            PlainServer => accepts(trial, PLAIN_SERVER, at),
            Split => accepts(trial, SPLIT, at),
            Large => accepts(trial, LARGE, at),
            Spelling => accepts(trial, SPELLING, at),
            UnknownMembers => accepts(trial, UNKNOWN_MEMBERS, at),
            Notifications => accepts(trial, NOTIFICATIONS_FIRST, at),
            Late => accepts(trial, LATE, at),
            Stderr => accepts(trial, STDERR, at),
            NoResultType => accepts(trial, NO_RESULT_TYPE, at),
            Error | OlderServer | FinishedStream => survives(trial, ERROR, at),
            BadJson => survives(trial, BAD_JSON, at),
            BadUtf8 => survives(trial, BAD_UTF8, at),
            BadEnvelope => survives(trial, BAD_ENVELOPE, at),
            BadResult => survives(trial, BAD_RESULT, at),
            BadRequest => survives(trial, BAD_REQUEST, at),
            BadSchema => survives(trial, BAD_SCHEMA, at),
            Deep => survives(trial, DEEP, at),
            Stray => survives(trial, STRAY, at),
            Doubled => survives(trial, DOUBLED, at),
            Flood => survives(trial, FLOOD, at),
            NoAnswer => survives(trial, NO_ANSWER, at),
            Exit => survives(trial, SERVER_EXIT, at),
            StreamEnd => survives(trial, STREAM_END, at),
            Disconnect => survives(trial, DISCONNECT, at),
            FailedResumption => survives(trial, FAILED_RESUMPTION, at),
            NoMessage => survives(trial, NO_MESSAGE, at),
            ErrorStatus => {
                survives(trial, ERROR_STATUS, at);
                recovers(trial, at);
            }
            Resumable | ClosingStreams => {}
        }
    }
    match crash(trial) {
        Some(observed) if trial.provocations.iter().all(|(kind, _)| is_judged_elsewhere(*kind)) => {
            let last = trial.talk.calls.last().map_or(0, |call| call.at);
            trial.show(ORDINARY, Finding::Broke, "no crash", &observed, &story(trial, last));
        }
        None if !trial.messages.is_empty() && trial.is_whole() && !trial.profile.routine.by_hand => {
            trial.held(ORDINARY)
        }
        _ => {}
    }
}

fn is_judged_elsewhere(kind: Provocation) -> bool {
    matches!(kind, Provocation::Resumable | Provocation::ClosingStreams)
}

fn is_signal(status: &str) -> bool {
    status.starts_with("signal")
}

fn crash(trial: &Trial) -> Option<String> {
    trial.exit.filter(|(status, _)| is_signal(status)).map(|(status, _)| format!("the process was killed ({status})"))
}

/// A client may use a transport that its revision does not have. Its crash is then under no rule of that transport.
fn for_crash(trial: &Trial, rule: Rule) -> Rule {
    if trial.binds(rule) { rule } else { ORDINARY }
}

/// The request that was provoked, the first that we did about it, and the end.
fn story(trial: &Trial, at: usize) -> Vec<usize> {
    let ours = |index: &usize| match &trial.talk.events[*index].what {
        What::Line { from: by, .. } | What::End { by, .. } | What::Closed { by } => *by == Role::Server,
        what => matches!(what, What::Status { .. } | What::Body { .. } | What::Sse { .. }),
    };
    let next = trial.after(at).first().map_or(trial.talk.events.len(), |next| next.request.at);
    let request = trial.latest(at).map(|asked| asked.request.at);
    request.into_iter().chain((at..next).filter(ours).take(4)).chain(trial.end()).collect()
}

/// After something legal, the client does all that it does without it.
fn accepts(trial: &Trial, rule: Rule, at: usize) {
    let routine = &trial.profile.routine;
    let went_on = trial.messages.iter().any(|message| message.at > at && !message.method().is_empty());
    if trial.ran_as_usual() || (routine.by_hand && went_on) {
        if went_on && !routine.ignores_answers {
            trial.held(rule);
        }
        return;
    }
    let (rule, finding, observed) = match (crash(trial), trial.omission(), trial.exit) {
        _ if !trial.is_whole() || routine.exit.as_deref().is_some_and(is_signal) => return,
        (Some(crash), ..) => (for_crash(trial, rule), Finding::Broke, crash),
        (_, Some(method), _) => (rule, must_if_sure(false, !routine.by_hand), format!("it never sent {method}")),
        (_, None, Some((status, _))) => (rule, Finding::Doubt, format!("it ended in another way ({status})")),
        (_, None, None) => (rule, Finding::Doubt, "it did not end".into()),
    };
    trial.show(rule, finding, "the client does what it does with a plain server", &observed, &story(trial, at));
}

/// After something hostile, the client carries on or ends, with any status.
fn survives(trial: &Trial, rule: Rule, at: usize) {
    let expected = "the client goes on, or ends by itself";
    let usual_end = trial.profile.routine.exit.as_deref();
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
    let Some(failed) = trial.latest(at).filter(|asked| asked.method() != trial.profile.routine.opening) else { return };
    let status = trial.carrier(failed.request).and_then(Exchange::status);
    if trial.profile.routine.outlives_errors && status == Some(500) && trial.exit.is_some() {
        let finding = must(!trial.after(at).is_empty());
        trial.show(STATUS_CONFINED, finding, "the next request", "the process ended", &story(trial, at));
    }
}
