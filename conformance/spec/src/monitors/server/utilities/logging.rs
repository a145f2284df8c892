//! Log messages, and the level that a client asks for.

use crate::catalogue::server::utilities::*;
use crate::monitors::server::jsonrpc::messages::notification_problem;
use crate::monitors::server::prelude::*;

/// A level counts as respected if messages below this one come when they may, and are asked to stay away.
const ERROR: usize = 4;
const LOW_MESSAGES: (Rule, &str) = (LOG_LEVEL_RESPECTED, "low");
const ANY_MESSAGES: (Rule, &str) = (LOG_ONLY_WHEN_ASKED, "any");

fn rank(level: &Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|name| level == name)
}

pub fn judge(trial: &Trial) {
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
            if trial.peer.stateless() { asked_by_request(trial, message) } else { set_for_session(trial, message) };
        let level = &message.params()["level"];
        let (least, at) = floor.map_or((0, None), |(least, call)| (least, Some(call.at)));
        if let Some(level_rank) = rank(level).filter(|rank| *rank < least.max(ERROR)) {
            let shown = || (brief(level), at.into_iter().chain([message.at]).collect());
            let expected = format!("{} or above", LOG_LEVELS[least]);
            trial.on_restricted(LOW_MESSAGES, message, level_rank >= least, &expected, shown);
        }
    }
    let mut session_level = None;
    for call in trial.calls().iter().filter(|call| call.form == Form::Request) {
        let own_level = rank(&call.meta()[META_LOG_LEVEL]);
        if call.method() == "logging/setLevel" && trial.reply(call).result().is_some() && remembers(trial, call) {
            session_level = rank(&call.params()["level"]);
        } else if own_level.or(session_level) >= Some(ERROR) {
            trial.restricted(LOW_MESSAGES, call);
        } else if own_level.is_none() {
            trial.restricted(ANY_MESSAGES, call);
        }
    }
}

/// A server without sessions cannot remember a level.
fn remembers(trial: &Trial, set: &Call) -> bool {
    trial.peer.transport != Transport::Http
        || trial.exchange(set).is_some_and(|post| post.headers.get(SESSION_HEADER).is_some())
}

/// The level that was in force, once a later request shows that the server had taken it in.
fn set_for_session<'a>(trial: &Trial<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let mut earlier = trial.calls().iter().filter(|call| call.client == message.client && call.at < message.at);
    let set = earlier.rfind(|call| call.method() == "logging/setLevel")?;
    trial.reply(set).result()?;
    let settled = trial.answered_after(trial.conversation.response(set)?.at)?;
    (remembers(trial, set) && trial.was_sent_after(message, settled)).then_some((rank(&set.params()["level"])?, set))
}

/// The lowest level that any request which may have caused `message` asked for.
fn asked_by_request<'a>(trial: &Trial<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let may_cause = |call: &&Call| match message.exchange {
        Some(_) => call.exchange == message.exchange,
        // A message may trail its request's response, until a later request has been answered.
        None => {
            let settled = trial.conversation.response(call).and_then(|response| trial.answered_after(response.at));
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
    trial.on_restricted(ANY_MESSAGES, message, floor.is_some(), "no log message", || {
        (
            "a log message, though no request set a level".into(),
            causes.first().map(|call| call.at).into_iter().chain([message.at]).collect(),
        )
    });
    floor
}
