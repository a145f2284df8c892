//! Log messages, and the level that a client asks for.

use super::messages::notification_problem;
use super::prelude::*;
use crate::catalogue::server::utilities::*;

fn rank(level: &Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|name| level == name)
}

pub(super) fn judge(trial: &Trial) {
    for (call, reply) in
        trial.flawed(Flaw::LogLevel).filter(|(_, reply)| reply.is_response() && reply.code() != Some(METHOD_NOT_FOUND))
    {
        trial.on_reply(LOG_LEVEL_INVALID, call, reply.code() == Some(INVALID_PARAMS), "the error -32602");
    }
    for message in trial.notifications("notifications/message") {
        if let Some(problem) = notification_problem(trial, message) {
            trial.on_message(LOG_SHAPE, message, problem, "a syslog level, and data");
        }
        let floor =
            if trial.profile.stateless() { asked_by_request(trial, message) } else { set_for_session(trial, message) };
        let level = &message.params()["level"];
        // Nothing lies below the lowest level.
        if let (Some((floor @ 1.., call)), Some(level_rank)) = (floor, rank(level)) {
            let expected = format!("{} or above", LOG_LEVELS[floor]);
            trial.note(LOG_LEVEL_RESPECTED, must(level_rank >= floor), &expected, || {
                (brief(level), vec![call.at, message.at])
            });
        }
    }
}

/// The level that was in force, once a later request shows that the server had taken it in.
fn set_for_session<'a>(trial: &Trial<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let mut earlier = trial.calls().iter().filter(|call| call.client == message.client && call.at < message.at);
    let set = earlier.rfind(|call| call.method() == "logging/setLevel")?;
    trial.reply(set).result()?;
    let settled = trial.answered_after(trial.talk.response(set)?.at)?;
    // A server without sessions cannot remember a level.
    let remembers =
        trial.profile.transport != Transport::Http || trial.exchange(set)?.headers.get(SESSION_HEADER).is_some();
    (remembers && trial.was_sent_after(message, settled)).then_some((rank(&set.params()["level"])?, set))
}

/// The lowest level that any request which may have caused `message` asked for.
fn asked_by_request<'a>(trial: &Trial<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let may_cause = |call: &&Call| match message.exchange {
        Some(_) => call.exchange == message.exchange,
        // A message may trail its request's response, until a later request has been answered.
        None => {
            let settled = trial.talk.response(call).and_then(|response| trial.answered_after(response.at));
            call.at < message.at
                && call.form != Form::Notification
                && settled.is_none_or(|settled| settled.at > message.at)
        }
    };
    let causes: Vec<&Call> =
        trial.calls().iter().rev().skip_while(|call| call.at > message.at).take(64).filter(may_cause).collect();
    if causes
        .iter()
        .any(|call| trial.flaws(call).iter().any(|flaw| flaw.may_change_the_era() || *flaw == Flaw::LogLevel))
    {
        return None;
    }
    let floor = causes
        .iter()
        .filter_map(|call| Some((rank(&call.meta()[META_LOG_LEVEL])?, *call)))
        .min_by_key(|(rank, _)| *rank);
    trial.note(LOG_ONLY_WHEN_ASKED, must(floor.is_some()), "no log message", || {
        (
            "a log message, though no request set a level".into(),
            causes.first().map(|call| call.at).into_iter().chain([message.at]).collect(),
        )
    });
    floor
}
