//! A verdict that rests on time is given only where the times leave no doubt.

use super::*;

fn done(id: u64) -> Value {
    result(id, json!({"content": []}))
}

#[test]
fn only_a_slow_call_that_was_cancelled_in_good_time_must_go_unanswered() {
    // The times count from when both calls were sent, which is not the start of the run.
    for (read_ms, usual_ms, finding) in [(100, 500, Some(Broke)), (450, 500, None), (10, 200, None)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ms = 5000;
        [101, 102].into_iter().for_each(|id| script.line(Client, &slow(id)));
        script.line(Client, &notification("notifications/cancelled", json!({"requestId": 102})));
        script.ms = 5000 + read_ms;
        script.healthy(103);
        script.ms = 5000 + usual_ms;
        [101, 102].into_iter().for_each(|id| script.line(Server, &done(id)));
        assert_eq!(script.finding("cancellation.no-response"), finding, "{read_ms} of {usual_ms} ms");
    }
}

#[test]
fn a_response_is_on_its_own_stream_by_merit_only_if_a_like_call_was_open() {
    let other = request(102, "tools/call", json!({"name": "slow", "arguments": {"a": 1}}));
    for (rival, client, finding) in [(slow(102), 0, Some(Held)), (slow(102), 1, None), (other, 0, None)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let post = script.send(&[], &slow(101));
        script.client = client;
        script.send(&[], &rival);
        script.client = 0;
        script.healthy(103);
        script.ms = 500;
        script.answer(post, 200, &done(101));
        assert_eq!(script.finding("http.response.own-stream"), finding);
    }
}
