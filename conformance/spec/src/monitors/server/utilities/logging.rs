//! Judges a server's log messages against the level that the client asked for.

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

/// `logging.level.invalid`: A log level that does not exist gets the error -32602.
/// `logging.message.shape`: A log message has one of the eight syslog levels, and `data`.
/// `logging.level.respected`: No log message is below the level that the client asked for.
/// `logging.only-when-asked`: Log messages are sent only for a request that set a log level, and only on that request's
/// stream.
pub fn judge(traffic: &ServerTraffic) {
    let answered = traffic.flawed(Flaw::LogLevel).filter(|(_, reply)| reply.is_response());
    for (call, reply) in answered.filter(|(_, reply)| reply.code() != Some(METHOD_NOT_FOUND)) {
        traffic.on_reply(LOG_LEVEL_INVALID, call, reply.code() == Some(INVALID_PARAMS), "the error -32602");
    }
    for message in traffic.notifications("notifications/message") {
        if let Some(problem) = notification_problem(traffic, message) {
            traffic.on_message(LOG_SHAPE, message, problem, "a syslog level, and data");
        }
        let floor = if traffic.peer.stateless() {
            asked_by_request(traffic, message)
        } else {
            set_for_session(traffic, message)
        };
        let level = &message.params()["level"];
        let (least, at) = floor.map_or((0, None), |(least, call)| (least, Some(call.at)));
        if let Some(level_rank) = rank(level).filter(|rank| *rank < least.max(ERROR)) {
            let shown = || (brief(level), at.into_iter().chain([message.at]).collect());
            let expected = format!("{} or above", LOG_LEVELS[least]);
            traffic.on_restricted(LOW_MESSAGES, message, level_rank >= least, &expected, shown);
        }
    }
    let mut session_level = None;
    for call in traffic.calls().iter().filter(|call| call.form == Form::Request) {
        let own_level = rank(&call.meta()[META_LOG_LEVEL]);
        if call.method() == "logging/setLevel" && traffic.reply(call).result().is_some() && remembers(traffic, call) {
            session_level = rank(&call.params()["level"]);
        } else if own_level.or(session_level) >= Some(ERROR) {
            traffic.restricted(LOW_MESSAGES, call);
        } else if own_level.is_none() {
            traffic.restricted(ANY_MESSAGES, call);
        }
    }
}

/// A server without sessions cannot remember a level.
fn remembers(traffic: &ServerTraffic, set: &Call) -> bool {
    traffic.peer.transport != Transport::Http
        || traffic.exchange(set).is_some_and(|post| post.headers.get(SESSION_HEADER).is_some())
}

/// The level that was in force, once a later request shows that the server had taken it in.
fn set_for_session<'a>(traffic: &ServerTraffic<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let mut earlier = traffic.calls().iter().filter(|call| call.client == message.client && call.at < message.at);
    let set = earlier.rfind(|call| call.method() == "logging/setLevel")?;
    traffic.reply(set).result()?;
    let settled = traffic.answered_after(traffic.response(set)?.at)?;
    (remembers(traffic, set) && traffic.was_sent_after(message, settled))
        .then_some((rank(&set.params()["level"])?, set))
}

/// `logging.only-when-asked`: Log messages are sent only for a request that set a log level, and only on that request's
/// stream.
/// The lowest level that any request which may have caused `message` asked for.
fn asked_by_request<'a>(traffic: &ServerTraffic<'a>, message: &Received) -> Option<(usize, &'a Call)> {
    let may_cause = |call: &&Call| match message.exchange {
        Some(_) => call.exchange == message.exchange,
        // A message may trail its request's response, until a later request has been answered.
        None => {
            let settled = traffic.response(call).and_then(|response| traffic.answered_after(response.at));
            call.at < message.at
                && call.form != Form::Notification
                && settled.is_none_or(|settled| settled.at > message.at)
        }
    };
    let causes: Vec<&Call> =
        traffic.calls().iter().rev().skip_while(|call| call.at > message.at).take(64).filter(may_cause).collect();
    if causes.iter().flat_map(|call| traffic.flaws(call)).any(|flaw| flaw.may_change_era() || *flaw == Flaw::LogLevel) {
        return None;
    }
    let levels = causes.iter().filter_map(|call| Some((rank(&call.meta()[META_LOG_LEVEL])?, *call)));
    let floor = levels.min_by_key(|(rank, _)| *rank);
    traffic.on_restricted(ANY_MESSAGES, message, floor.is_some(), "no log message", || {
        let events = causes.first().map(|call| call.at).into_iter().chain([message.at]);
        ("a log message, though no request set a level".into(), events.collect())
    });
    floor
}
