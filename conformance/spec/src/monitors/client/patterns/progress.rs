//! A client's cancellations and progress.

use std::collections::HashMap;

use crate::catalogue::client::patterns::*;
use crate::conversation::is_id;
use crate::monitors::client::prelude::*;

pub fn judge(trial: &Trial) {
    judge_cancellations(trial);
    judge_tokens(trial);
    let mut last = HashMap::new();
    for message in trial.messages.iter().filter(|message| message.method() == "notifications/progress") {
        let (token, progress) = (&message.params()["progressToken"], message.params()["progress"].as_f64());
        let given = trial.conversation.calls.iter().any(|call| call.meta().get("progressToken") == Some(token));
        let rises = last.insert(token.to_string(), progress).is_none_or(|before| before < progress);
        // Two POSTs may overtake each other.
        let finding = must_if_sure(given && rises, !given || message.exchange.is_none());
        let expected = "a token that the server gave, and a greater value than before";
        trial.show(PROGRESS_SENT, finding, expected, &brief(message.params()), &[message.at]);
    }
}

fn judge_cancellations(trial: &Trial) {
    let cancellations = || trial.messages.iter().filter(|message| message.method() == "notifications/cancelled");
    for message in cancellations() {
        let id = &message.params()["requestId"];
        let own = trial.conversation.received.iter().any(|request| request.is_request() && same_id(request.id(), id));
        trial.on_value(CANCEL_OWN, message, id, own, "the id of one of the client's requests");
    }
    for (at, starved) in trial.marks(Provocation::NoAnswer).filter_map(|at| Some((at, trial.subject(at)?))) {
        let cancellation = cancellations().find(|it| same_id(&it.params()["requestId"], starved.request.id()));
        judge_timeout(trial, at, starved, cancellation.copied());
    }
}

fn judge_timeout(trial: &Trial, at: usize, starved: &Asked, cancellation: Option<&Received>) {
    // A request that follows at once was sent beside the other, not in its place.
    let next = trial.after(at).iter().find(|next| trial.ms(next.request.at) > trial.ms(at) + 500);
    let events: Vec<usize> = cancellation.iter().map(|message| message.at).chain([starved.request.at]).collect();
    if starved.method() == "initialize" {
        if cancellation.is_some() || trial.exit.is_some() {
            trial.show(CANCEL_NOT_INITIALIZE, must(cancellation.is_none()), "no cancellation", "one", &events);
        }
    } else if cancellation.is_some() {
        trial.held(CANCEL_ON_TIMEOUT);
    } else if let Some(post) = trial.carrier(starved.request).filter(|_| trial.peer.stateless()) {
        // Here a request is cancelled by hanging up. We look for that as we answer the next, after a pause.
        let looked_at = |next: &Asked| Some(trial.carrier(next.request)?.head.as_ref()?.at);
        let waited = |next: &&Asked| looked_at(next).is_some_and(|at| trial.ms(at) >= trial.ms(next.request.at) + 200);
        if let Some(next) = next.filter(waited).filter(|_| starved.method() != "server/discover") {
            let (hung_up, events) = (post.end.is_some(), [starved.request.at, next.request.at]);
            let (expected, observed) = ("the request's stream is closed", "another request, with it still open");
            trial.show(CANCEL_ON_TIMEOUT, must(hung_up), expected, observed, &events);
        }
    } else if let Some(next) = next.filter(|_| trial.exit.is_some() && starved.method() != trial.peer.routine.opening) {
        let events = [starved.request.at, next.request.at];
        trial.show(CANCEL_ON_TIMEOUT, Finding::Broke, "a cancellation", "another request, and none", &events);
    }
}

fn judge_tokens(trial: &Trial) {
    let mut last_use: HashMap<_, &Asked> = HashMap::new();
    for asked in &trial.asked {
        let Some(token) = asked.request.meta().get("progressToken") else { continue };
        let earlier = last_use.insert((trial.session(asked.request), token.to_string()), asked);
        let shared = earlier.is_some_and(|earlier| earlier.over_at().is_some_and(|over| over > asked.request.at));
        let expected = "a string or an integer that no open request has";
        // The schema allows any number, and null may stand for no token.
        let sure =
            if is_id(token) { trial.is_sure_of_session(asked.request) } else { !token.is_number() && !token.is_null() };
        let finding = must_if_sure(is_id(token) && !shared, sure);
        trial.show(PROGRESS_TOKEN, finding, expected, &brief(token), &[asked.request.at]);
    }
}
