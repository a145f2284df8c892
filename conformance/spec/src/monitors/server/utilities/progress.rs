//! Judges a server's progress notifications, and the tokens under which it asks for progress.

use std::collections::BTreeMap;

use crate::catalogue::server::http::STREAM_RELATED;
use crate::catalogue::server::utilities::*;
use crate::conversation::is_id;
use crate::monitors::server::jsonrpc::messages::notification_problem;
use crate::monitors::server::prelude::*;

/// The request whose progress `message` reports.
pub fn reported_call<'a>(traffic: &ServerTraffic<'a>, message: &Received) -> Option<&'a Call> {
    let token = message.params().get("progressToken").filter(|token| !token.is_null())?;
    let mut earlier = traffic.calls().iter().rev().skip_while(|call| call.at > message.at);
    earlier.find(|call| call.client == message.client && same_id(&call.meta()["progressToken"], token))
}

/// `progress.shape`: A progress notification has a token and a numeric `progress`.
/// `progress.token`: Progress is reported only under a token that a request gave, unchanged in value and type.
/// `http.stream.related`: Progress on a request's stream is about that request.
/// `progress.increases`: `progress` rises with every notification.
pub fn judge(traffic: &ServerTraffic) {
    judge_own_tokens(traffic);
    let mut latest: BTreeMap<(usize, Option<usize>), &Received> = BTreeMap::new();
    for message in traffic.notifications("notifications/progress") {
        if let Some(problem) = notification_problem(traffic, message) {
            traffic.on_message(PROGRESS_SHAPE, message, problem, "a token and a number");
        }
        let call = reported_call(traffic, message);
        let token = &message.params()["progressToken"];
        traffic.on_value(PROGRESS_TOKEN, message, token, call.is_some(), "a token that a request gave");
        let Some(call) = call else { continue };
        if message.exchange.is_some() {
            let elsewhere = (message.exchange != call.exchange).then(|| "the progress of another request".to_owned());
            traffic.on_message(STREAM_RELATED, message, elsewhere, "only this request's progress");
        }
        // Order holds within one stream alone, and a resumed stream repeats what it must.
        if let Some(before) = latest.insert((call.index, message.exchange), message) {
            let [earlier, later] = [before, message].map(|message| &message.params()["progress"]);
            if earlier.is_number() && later.is_number() {
                let shown = || (format!("{earlier}, then {later}"), vec![call.at, before.at, message.at]);
                let finding = must(later.as_f64() > earlier.as_f64());
                traffic.note(PROGRESS_INCREASES, finding, "a higher value each time", shown);
            }
        }
        judge_stop(traffic, call, message);
    }
}

/// `progress.stops`: No progress is reported after the response.
fn judge_stop(traffic: &ServerTraffic, call: &Call, message: &Received) {
    let Some(response) = traffic.response(call).filter(|_| !traffic.is_confusable(call)) else { return };
    let settled = traffic.answered_after(response.at);
    let late = if message.exchange == response.exchange {
        message.at > response.at
    } else {
        settled.is_some_and(|settled| traffic.was_sent_after(message, settled))
    };
    if late || settled.is_some() {
        let finding = must_if_sure(!late, message.exchange == response.exchange);
        traffic.note(PROGRESS_STOPS, finding, "no progress after the response", || {
            ("progress after the response".into(), vec![call.at, response.at, message.at])
        });
    }
}

/// `progress.own-tokens`: A progress token in a server's request is a string or an integer that no other open request
/// has.
/// The tokens under which the server asks us for progress.
fn judge_own_tokens(traffic: &ServerTraffic) {
    let mut holders: BTreeMap<(u32, String), &Received> = BTreeMap::new();
    for request in traffic.received().iter().filter(|message| message.is_request()) {
        let Some(token) = request.meta().get("progressToken").filter(|token| !token.is_null()) else { continue };
        traffic.claim("progress tokens");
        // The schema allows any number.
        let finding = must_if_sure(is_id(token), !token.is_number());
        traffic.note(PROGRESS_OWN_TOKENS, finding, "a string or an integer", || (brief(token), vec![request.at]));
        let Some(earlier) = holders.insert((request.client, token.to_string()), request) else { continue };
        let answered = traffic.calls().iter().any(|call| {
            call.form == Form::Response && (earlier.at..request.at).contains(&call.at) && call.id() == earlier.id()
        });
        // The server may have given up on the earlier request without telling us.
        if !answered && earlier.id() != request.id() {
            traffic.note(PROGRESS_OWN_TOKENS, Finding::Doubt, "a token that no open request has", || {
                (format!("{} again", brief(token)), vec![earlier.at, request.at])
            });
        }
    }
}
