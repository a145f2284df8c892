//! Cancellation. Whether one came in good time is judged against the same call left to run.

use super::progress::reported_call;
use crate::catalogue::server::utilities::*;
use crate::monitors::server::prelude::*;

/// A call must take this long for its cancellation to be surely in time.
const SLOW_MS: u64 = 400;

pub fn judge(trial: &Trial) {
    if trial.peer.stateless() && trial.peer.transport == Transport::Http {
        // There a client cancels by hanging up, and cannot see what follows.
        trial.moot(CANCELLED_NO_RESPONSE);
    }
    // A request can be cancelled whatever its id.
    let legal = |call: &&Call| call.form == Form::Request && trial.flaws(call).is_empty() && !trial.is_confusable(call);
    for call in trial.calls().iter().filter(legal).filter(|call| call.method() == "tools/call" && !call.crowded) {
        if let Some(cancelled_at) = call.cancelled_at {
            judge_cancelled(trial, call, cancelled_at);
        }
    }
    for message in trial.notifications("notifications/cancelled") {
        let id = &message.params()["requestId"];
        let asked = trial.conversation.received.iter().any(|request| request.is_request() && same_id(request.id(), id));
        let listens =
            trial.calls().iter().any(|call| call.method() == "subscriptions/listen" && same_id(call.id(), id));
        // A request and its cancellation may travel on different streams, of which we may hold only one.
        let ours = trial.calls().iter().any(|call| call.form == Form::Request && same_id(call.id(), id));
        if asked || listens || ours {
            trial.on_value(CANCELS_OWN, message, id, asked || listens, "the id of one of its own requests");
        }
    }
}

fn judge_cancelled(trial: &Trial, call: &Call, cancelled_at: usize) {
    let twins = || {
        trial
            .calls()
            .iter()
            .filter(|other| other.cancelled_at.is_none() && other.form == call.form)
            .filter(|other| asks_the_same(other, call) && trial.is_plain(other))
    };
    let took = |other: &Call| Some(trial.ms(trial.conversation.response(other)?.at) - trial.ms(other.at));
    let Some(usual_ms) = twins().filter(|other| trial.succeeded(trial.reply(other))).filter_map(took).min() else {
        return;
    };
    if usual_ms < SLOW_MS
        || trial.conversation.was_delayed(call.at..cancelled_at + 2)
        || trial.conversation.response(call).is_some_and(|response| response.at < cancelled_at)
    {
        return;
    }
    let open_then = |other: &&Call| {
        other.at < cancelled_at
            && other.index.abs_diff(call.index) < 3
            && trial.conversation.response(other).is_none_or(|response| response.at > cancelled_at)
    };
    for sibling in twins().filter(open_then).filter(|sibling| trial.reply(sibling).is_telling()) {
        let reply = trial.reply(sibling);
        trial.note(
            CANCELLED_ALONE,
            must_if_sure(trial.succeeded(reply), !reply.is_response()),
            "the result that it gets alone",
            || (trial.describe(sibling), [trial.events_of(sibling), vec![call.at, cancelled_at]].concat()),
        );
    }
    // On a busy machine any call can take long. One that is slow by design is overtaken by a later request.
    let overtaken = |twin: &Call| {
        let Some(own) = trial.conversation.response(twin) else { return false };
        let meanwhile = trial.calls()[twin.index + 1..].iter().take_while(|later| later.at < own.at);
        meanwhile.filter_map(|later| trial.conversation.response(later)).any(|response| response.at < own.at)
    };
    if !twins().any(overtaken) {
        return;
    }
    let hung_up =
        trial.exchange(call).and_then(|exchange| exchange.end.as_ref()).is_some_and(|end| end.at == cancelled_at);
    // An answer to a later request shows when the server had read the cancellation.
    let Some(read) = trial.answered_after(cancelled_at).filter(|_| !hung_up) else { return };
    let in_good_time = trial.ms(read.at) - trial.ms(call.at) < usual_ms * 3 / 4;
    let outlasted =
        trial.conversation.received.last().is_some_and(|last| trial.ms(last.at) > trial.ms(call.at) + usual_ms);
    // Without a session, a server cannot tell whose request an id names.
    let anonymous = trial.peer.transport == Transport::Http
        && trial.exchange(call).is_some_and(|exchange| exchange.headers.get(SESSION_HEADER).is_none());
    match trial.conversation.response(call) {
        Some(_) if anonymous && trial.reply(call).result().is_some() => trial.moot(CANCELLED_NO_RESPONSE),
        // An error shows that the cancellation was acted on, unless it is the unusual id that was refused.
        Some(response) if in_good_time || (response.value.get("error").is_some() && trial.is_plain(call)) => {
            trial.on_reply(CANCELLED_NO_RESPONSE, call, false, "no response")
        }
        None if outlasted => trial.held(CANCELLED_NO_RESPONSE),
        _ => {}
    }
    let about_it = |message: &&Received| {
        message.answers == Some(call.index)
            || reported_call(trial, message).is_some_and(|reported| reported.index == call.index)
    };
    let later = trial
        .conversation
        .received
        .iter()
        .filter(|message| trial.ms(message.at) > trial.ms(read.at) + 50)
        .find(about_it);
    if in_good_time && (later.is_some() || outlasted) {
        trial.note(CANCELLED_SILENT, must(later.is_none()), "nothing more about the request", || {
            (
                "another message about it".into(),
                [call.at, cancelled_at].into_iter().chain(later.map(|message| message.at)).collect(),
            )
        });
    }
}
