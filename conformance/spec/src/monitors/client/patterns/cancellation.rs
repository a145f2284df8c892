//! Judges a client's cancellations, and whether it cancels a request that it has given up on.

use crate::catalogue::client::patterns::*;
use crate::monitors::client::prelude::*;

/// `client.cancel.own`: A cancellation names a request that the client sent.
pub fn judge(traffic: &ClientTraffic) {
    let cancellations = || traffic.messages.iter().filter(|message| message.method() == "notifications/cancelled");
    for message in cancellations() {
        let id = &message.params()["requestId"];
        let own = traffic.received().iter().any(|request| request.is_request() && same_id(request.id(), id));
        traffic.on_value(CANCEL_OWN, message, id, own, "the id of one of the client's requests");
    }
    for (at, unanswered) in traffic.marks(Provocation::NoAnswer).filter_map(|at| Some((at, traffic.subject(at)?))) {
        let cancellation = cancellations().find(|it| same_id(&it.params()["requestId"], unanswered.request.id()));
        judge_timeout(traffic, at, unanswered, cancellation.copied());
    }
}

/// `client.cancel.not-initialize`: `initialize` is never cancelled.
/// `client.cancel.on-timeout`: A client that stops waiting for a response, and carries on, cancels the request.
fn judge_timeout(traffic: &ClientTraffic, at: usize, unanswered: &Asked, cancellation: Option<&Received>) {
    // A request that follows at once was sent beside the other, not in its place.
    let next = traffic.after(at).iter().find(|next| traffic.ms(next.request.at) > traffic.ms(at) + 500);
    let events: Vec<usize> = cancellation.iter().map(|message| message.at).chain([unanswered.request.at]).collect();
    if unanswered.method() == "initialize" {
        if cancellation.is_some() || traffic.exit.is_some() {
            traffic.show(CANCEL_NOT_INITIALIZE, must(cancellation.is_none()), "no cancellation", "one", &events);
        }
    } else if cancellation.is_some() {
        traffic.held(CANCEL_ON_TIMEOUT);
    } else if let Some(post) = traffic.carrier(unanswered.request).filter(|_| traffic.peer.stateless()) {
        // Here a request is cancelled by hanging up. We look for that as we answer the next, after a pause.
        let looked_at = |next: &Asked| Some(traffic.carrier(next.request)?.head.as_ref()?.at);
        let waited =
            |next: &&Asked| looked_at(next).is_some_and(|at| traffic.ms(at) >= traffic.ms(next.request.at) + 200);
        if let Some(next) = next.filter(waited).filter(|_| unanswered.method() != "server/discover") {
            let (hung_up, events) = (post.end.is_some(), [unanswered.request.at, next.request.at]);
            let (expected, observed) = ("the request's stream is closed", "another request, with it still open");
            traffic.show(CANCEL_ON_TIMEOUT, must(hung_up), expected, observed, &events);
        }
    } else if let Some(next) =
        next.filter(|_| traffic.exit.is_some() && unanswered.method() != traffic.peer.routine.opening)
    {
        let events = [unanswered.request.at, next.request.at];
        traffic.show(CANCEL_ON_TIMEOUT, Finding::Broke, "a cancellation", "another request, and none", &events);
    }
}
