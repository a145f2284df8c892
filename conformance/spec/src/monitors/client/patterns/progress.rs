//! Judges a client's progress tokens and progress notifications.

use std::collections::HashMap;

use crate::catalogue::client::patterns::*;
use crate::conversation::is_id;
use crate::monitors::client::prelude::*;

/// `client.progress.sent`: The client's own progress names a token that the server gave, and rises.
pub fn judge(traffic: &ClientTraffic) {
    judge_tokens(traffic);
    let mut last = HashMap::new();
    for message in traffic.messages.iter().filter(|message| message.method() == "notifications/progress") {
        let (token, progress) = (&message.params()["progressToken"], message.params()["progress"].as_f64());
        let given = traffic.calls().iter().any(|call| call.meta().get("progressToken") == Some(token));
        let rises = last.insert(token.to_string(), progress).is_none_or(|before| before < progress);
        // Two POSTs may arrive out of order.
        let finding = must_if_sure(given && rises, !given || message.exchange.is_none());
        let expected = "a token that the server gave, and a greater value than before";
        traffic.show(PROGRESS_SENT, finding, expected, &brief(message.params()), &[message.at]);
    }
}

/// `client.progress.token`: A progress token is a string or an integer that no other open request has.
fn judge_tokens(traffic: &ClientTraffic) {
    let mut last_use: HashMap<_, &Asked> = HashMap::new();
    for asked in &traffic.asked {
        let Some(token) = asked.request.meta().get("progressToken") else { continue };
        let earlier = last_use.insert((traffic.session(asked.request), token.to_string()), asked);
        let shared = earlier.is_some_and(|earlier| earlier.over_at().is_some_and(|over| over > asked.request.at));
        let expected = "a string or an integer that no open request has";
        // The schema allows any number, and null may stand for no token.
        let sure = if is_id(token) {
            traffic.is_sure_of_session(asked.request)
        } else {
            !token.is_number() && !token.is_null()
        };
        let finding = must_if_sure(is_id(token) && !shared, sure);
        traffic.show(PROGRESS_TOKEN, finding, expected, &brief(token), &[asked.request.at]);
    }
}
