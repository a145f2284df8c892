//! Judges how a server takes a cancellation, by comparison with the same call left to run.

use super::progress::reported_call;
use crate::catalogue::server::utilities::*;
use crate::monitors::server::prelude::*;

/// A call must take this long for its cancellation to be surely in time.
const SLOW_MS: u64 = 400;

/// Finds the calls that we cancelled, and the cancellations that the server sent.
pub fn judge(traffic: &ServerTraffic) {
    if traffic.peer.stateless() && traffic.peer.transport == Transport::Http {
        // There a client cancels by hanging up, and cannot see what follows.
        traffic.moot(CANCELLED_NO_RESPONSE);
    }
    // A request can be cancelled whatever its id.
    let legal = |it: &&Call| it.form == Form::Request && traffic.flaws(it).is_empty() && !traffic.is_confusable(it);
    for call in traffic.calls().iter().filter(legal).filter(|call| call.method() == "tools/call" && !call.crowded) {
        if let Some(cancelled_at) = call.cancelled_at {
            judge_cancelled(traffic, call, cancelled_at);
        }
    }
    traffic.notifications("notifications/cancelled").for_each(|message| judge_own_cancellation(traffic, message));
}

/// `cancellation.own-requests`: The server cancels only a request that it sent or, where it sends none, a subscription.
fn judge_own_cancellation(traffic: &ServerTraffic, message: &Received) {
    let id = &message.params()["requestId"];
    let asked = traffic.received().iter().any(|request| request.is_request() && same_id(request.id(), id));
    let listens = traffic.calls().iter().any(|it| it.method() == "subscriptions/listen" && same_id(it.id(), id));
    // A request and its cancellation may travel on different streams, of which we may hold only one.
    let ours = traffic.calls().iter().any(|call| call.form == Form::Request && same_id(call.id(), id));
    if asked || listens || ours {
        traffic.on_value(CANCELS_OWN, message, id, asked || listens, "the id of one of its own requests");
    }
}

/// When things happened to a cancelled call.
struct Timing<'a> {
    cancelled_at: usize,
    /// The answer to a later request, which shows that the server had read the cancellation.
    read: &'a Received,
    /// Whether that came well before the call would have ended.
    in_good_time: bool,
    /// Whether we went on listening until after the call would have ended.
    listened_to_end: bool,
}

/// Compares `call` with its controls: the same call, not cancelled.
fn judge_cancelled(traffic: &ServerTraffic, call: &Call, cancelled_at: usize) {
    let is_control = |it: &&Call| it.cancelled_at.is_none() && asks_the_same(it, call) && traffic.is_plain(it);
    let controls = || traffic.calls().iter().filter(is_control);
    let took = |it: &Call| Some(traffic.ms(traffic.response(it)?.at) - traffic.ms(it.at));
    let usual_ms = controls().filter(|it| traffic.succeeded(traffic.reply(it))).filter_map(took).min();
    let Some(usual_ms) = usual_ms.filter(|ms| *ms >= SLOW_MS) else { return };
    let was_over = traffic.response(call).is_some_and(|response| response.at < cancelled_at);
    if was_over || traffic.conversation.was_delayed(call.at..cancelled_at + 2) {
        return;
    }
    controls().for_each(|control| judge_control(traffic, control, call, cancelled_at));
    // On a busy machine any call can take long. One is slow by design if a later request is answered before it.
    let is_slow_by_design = |control: &Call| {
        let Some(own) = traffic.response(control) else { return false };
        let meanwhile = traffic.calls()[control.index + 1..].iter().take_while(|later| later.at < own.at);
        meanwhile.filter_map(|later| traffic.response(later)).any(|response| response.at < own.at)
    };
    let hung_up = traffic.exchange(call).and_then(|post| post.end.as_ref()).is_some_and(|end| end.at == cancelled_at);
    if let Some(read) = traffic.answered_after(cancelled_at).filter(|_| !hung_up && controls().any(is_slow_by_design)) {
        let age_ms = |message: &Received| traffic.ms(message.at).saturating_sub(traffic.ms(call.at));
        let listened_to_end = traffic.received().last().is_some_and(|last| age_ms(last) > usual_ms);
        let timing = Timing { cancelled_at, read, in_good_time: age_ms(read) < usual_ms * 3 / 4, listened_to_end };
        judge_response(traffic, call, &timing);
        judge_silence(traffic, call, &timing);
    }
}

/// `cancellation.spares-others`: Cancelling one request leaves the others in flight to be answered.
/// It shows on a control that was in flight when the other call was cancelled.
fn judge_control(traffic: &ServerTraffic, control: &Call, cancelled: &Call, cancelled_at: usize) {
    let was_open = control.at < cancelled_at
        && control.index.abs_diff(cancelled.index) < 3
        && traffic.response(control).is_none_or(|response| response.at > cancelled_at);
    let reply = traffic.reply(control);
    if was_open && reply.is_telling() {
        let finding = must_if_sure(traffic.succeeded(reply), !reply.is_response());
        traffic.note(CANCELLED_ALONE, finding, "the result that it gets alone", || {
            (traffic.describe(control), [traffic.events_of(control), vec![cancelled.at, cancelled_at]].concat())
        });
    }
}

/// `cancellation.no-response`: A request that is cancelled in good time gets no response.
/// Silence counts only if we listened for as long as the call takes when it is left to run.
fn judge_response(traffic: &ServerTraffic, call: &Call, timing: &Timing) {
    // Without a session, a server cannot tell whose request an id names.
    let anonymous = traffic.peer.transport == Transport::Http
        && traffic.exchange(call).is_some_and(|exchange| exchange.headers.get(SESSION_HEADER).is_none());
    match traffic.response(call) {
        Some(_) if anonymous && traffic.reply(call).result().is_some() => traffic.moot(CANCELLED_NO_RESPONSE),
        // An error shows that the cancellation was acted on, unless it is the unusual id that was refused.
        Some(response) if timing.in_good_time || (response.value.get("error").is_some() && traffic.is_plain(call)) => {
            traffic.on_reply(CANCELLED_NO_RESPONSE, call, false, "no response")
        }
        None if timing.listened_to_end => traffic.held(CANCELLED_NO_RESPONSE),
        _ => {}
    }
}

/// `cancellation.no-further-messages`: Nothing more is sent for a cancelled request, though another page lets a server
/// ignore a cancellation.
fn judge_silence(traffic: &ServerTraffic, call: &Call, timing: &Timing) {
    let is_about_it = |message: &&Received| {
        message.answers == Some(call.index) || reported_call(traffic, message).is_some_and(|it| it.index == call.index)
    };
    let is_late = |message: &&Received| traffic.ms(message.at) > traffic.ms(timing.read.at) + 50;
    let later = traffic.received().iter().filter(is_late).find(is_about_it);
    if timing.in_good_time && (later.is_some() || timing.listened_to_end) {
        let events = [call.at, timing.cancelled_at].into_iter().chain(later.map(|message| message.at));
        let shown = || ("another message about it".into(), events.collect());
        traffic.note(CANCELLED_SILENT, must(later.is_none()), "nothing more about the request", shown);
    }
}
