//! Exchanges of the kinds that real SDKs produce, each beside the one that the same rule must catch.

mod answers;
mod clients;
mod contents;
mod endings;
mod excuses;
mod hosts;
mod http;
mod renewals;
mod replies;
mod revisions;
mod script;
mod timing;

use mcpassay_spec::Revision::{V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use mcpassay_spec::Role::{Client, Server};
use mcpassay_spec::Transport::{Http, Sse, Stdio};
use mcpassay_spec::monitors::Finding::{Broke, Doubt, Held, Moot};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::VERSION_HEADER;
use script::{Script, discovery, error, notification, request, result};
use serde_json::{Value, json};

fn ping(id: u64) -> Value {
    request(id, "ping", Value::Null)
}

#[test]
fn a_request_that_is_refused_for_its_headers_was_not_read() {
    for (accept, finding) in [(&[("Accept", "*/*")][..], Held), (&[], Broke)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.post(accept, &ping(101), 406, &error("server-error", -32600));
        assert_eq!(script.finding("jsonrpc.response.same-id"), Some(finding));
    }
}

#[test]
fn a_version_header_may_choose_the_older_era_only_where_that_is_spoken() {
    for (spoken, finding) in [(vec![V2025_11_25, V2026_07_28], Doubt), (vec![V2026_07_28], Broke)] {
        let mut script = Script::opened(V2026_07_28, Http);
        script.peer.spoken = spoken;
        script.post(&[(VERSION_HEADER, "2025-11-25")], &discovery(100), 400, &error(Value::Null, -32600));
        assert_eq!(script.finding("http.mirror.error"), Some(finding));
    }
}

#[test]
fn the_request_whose_id_is_zero_can_be_cancelled() {
    for (answered, finding) in [(false, Held), (true, Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        for id in [101, 0] {
            script.line(Client, &slow(id));
        }
        script.line(Client, &notification("notifications/cancelled", json!({"requestId": 0})));
        script.ask(&ping(102), &result(102, json!({})));
        script.ms = 500;
        for id in [101].into_iter().chain(answered.then_some(0)) {
            script.line(Server, &result(id, json!({"content": []})));
        }
        script.ms = 800;
        script.ask(&ping(103), &result(103, json!({})));
        assert_eq!(script.finding("cancellation.no-response"), Some(finding));
    }
}

#[test]
fn null_parameters_may_be_read_as_none() {
    for (params, finding) in [(Value::Null, None), (json!("text"), Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let message = json!({"jsonrpc": "2.0", "id": 101, "method": "ping", "params": params});
        script.ask(&message, &result(101, json!({})));
        assert_eq!(script.finding("jsonrpc.invalid-request.not-served"), finding);
    }
}

#[test]
fn an_error_for_a_cancelled_request_does_not_refuse_its_id() {
    for (cancelled, finding) in [(true, None), (false, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ask(&slow(101), &result(101, json!({"content": []})));
        script.line(Client, &slow(0));
        if cancelled {
            script.line(Client, &notification("notifications/cancelled", json!({"requestId": 0})));
        }
        script.line(Server, &error(0, 0));
        assert_eq!(script.finding("jsonrpc.id.zero-or-empty"), finding);
    }
}

fn slow(id: u64) -> Value {
    request(id, "tools/call", json!({"name": "slow"}))
}

#[test]
fn a_server_without_sessions_cannot_know_what_a_cancellation_names() {
    let mut script = Script::opened(V2025_11_25, Http);
    let posts = [101, 102].map(|id| (id, script.send(&[], &slow(id))));
    script.ask(&notification("notifications/cancelled", json!({"requestId": 102})), &Value::Null);
    script.ask(&ping(103), &result(103, json!({})));
    script.ms = 500;
    for (id, post) in posts {
        script.answer(post, 200, &result(id, json!({"content": []})));
    }
    assert_eq!(script.finding("cancellation.no-response"), Some(Moot));
}

#[test]
fn a_duplicate_id_shows_nothing_if_the_first_request_may_have_been_over() {
    for (order, finding) in [([0, 1], None), ([1, 0], Some(Held))] {
        let mut script = Script::opened(V2025_11_25, Http);
        let posts = [(script.send(&[], &slow(101)), json!({"content": []})), (script.send(&[], &ping(101)), json!({}))];
        for (post, answer) in order.map(|index| &posts[index]) {
            script.answer(*post, 200, &result(101, answer.clone()));
        }
        assert_eq!(script.finding("jsonrpc.id.duplicate-in-flight"), finding);
    }
}

#[test]
fn a_server_that_demands_an_origin_has_not_stopped() {
    let mut script = Script::opened(V2026_07_28, Http);
    script.post(&[("Origin", "http://localhost")], &discovery(100), 200, &result(100, json!({})));
    script.post(&[], &discovery(101), 403, &error(Value::Null, -32000));
    assert_eq!(script.finding("http.origin.absent-accepted"), Some(Broke));
    assert_eq!(script.finding("discover.served"), Some(Held));
    assert_ne!(script.finding("survives.ordinary-use"), Some(Broke));
}

#[test]
fn a_late_error_without_an_id_belongs_to_the_malformed_input() {
    for (garbage, finding) in [(true, Held), (false, Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        if garbage {
            script.push(EventKind::Line { from: Client, bytes: b"{".to_vec().into(), pieces: 1 });
        }
        script.ask(&ping(101), &result(101, json!({})));
        script.push(EventKind::Begin { scenario: "next".into() });
        script.ask(&notification("notifications/unknown", Value::Null), &error(Value::Null, -32700));
        script.ask(&ping(102), &result(102, json!({})));
        assert_eq!(script.finding("jsonrpc.notification.unanswered"), Some(finding));
    }
}

#[test]
fn a_server_that_does_one_thing_at_a_time_may_be_busy_and_not_hung() {
    for (seen_to_end, finding) in [(false, Doubt), (true, Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let work = |id: u64| request(id, "tools/call", json!({"name": "slow"}));
        if seen_to_end {
            script.ask(&work(101), &result(101, json!({"content": []})));
        }
        script.line(Client, &work(102));
        script.line(Client, &ping(103));
        script.push(EventKind::GaveUp { call: Some(3 + usize::from(seen_to_end)), waited_ms: 10_000 });
        assert_eq!(script.finding("survives.ordinary-use"), Some(finding));
    }
}

#[test]
fn a_response_that_is_stamped_before_its_request_took_no_time() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.ms = 9;
    for id in [101, 102] {
        script.line(Client, &request(id, "tools/call", json!({"name": "slow"})));
    }
    script.line(Client, &notification("notifications/cancelled", json!({"requestId": 102})));
    script.ms = 8;
    script.line(Server, &result(101, json!({"content": []})));
    assert_eq!(script.finding("cancellation.no-response"), None);
}

#[test]
fn a_list_is_the_same_on_every_connection() {
    for (surveyed, finding) in [("here", Held), ("elsewhere", Broke)] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        script.peer.capabilities = json!({"tools": {}});
        script.peer.tools = vec![json!({"name": surveyed})];
        for id in [101, 102] {
            let mut listing = discovery(id);
            listing["method"] = "tools/list".into();
            listing["params"]["_meta"][mcpassay_spec::wire::META_CAPABILITIES] = json!({"roots": {}});
            script.ask(&listing, &result(id, json!({"tools": [{"name": "here"}]})));
        }
        assert_eq!(script.finding("tools.list.same-for-all"), Some(finding));
    }
}

#[test]
fn the_refusal_of_a_batch_does_not_answer_its_notification() {
    let told = notification("notifications/cancelled", json!({"requestId": "a"}));
    for (sent, finding) in [(json!([ping(101), told]), None), (told, Some(Broke))] {
        let mut script = Script::opened(V2025_03_26, Stdio);
        script.ask(&sent, &error(Value::Null, -32600));
        assert_eq!(script.finding("jsonrpc.notification.unanswered"), finding);
    }
}

#[test]
fn a_response_is_on_its_own_stream_only_if_another_was_open() {
    for (has_rival, finding) in [(false, None), (true, Some(Held))] {
        let mut script = Script::opened(V2025_11_25, Http);
        let own = script.send(&[], &slow(101));
        if has_rival {
            script.send(&[], &slow(102));
        }
        script.ask(&ping(103), &result(103, json!({})));
        script.ms = 500;
        script.answer(own, 200, &result(101, json!({"content": []})));
        assert_eq!(script.finding("http.response.own-stream"), finding);
    }
}

#[test]
fn an_elicitation_may_be_offered_again_under_its_id() {
    for (id, page, finding) in [("b", "2", Held), ("a", "1", Doubt), ("a", "2", Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        for (number, id, page) in [(1, "a", "1"), (2, id, page)] {
            let url = format!("https://example.invalid/{page}");
            let params = json!({"mode": "url", "message": "Go", "elicitationId": id, "url": url});
            script.line(Server, &request(number, "elicitation/create", params));
        }
        assert_eq!(script.finding("elicitation.id.unique"), Some(finding));
    }
}

#[test]
fn an_untagged_change_is_excused_only_after_a_request_of_the_older_era() {
    for (older_first, finding) in [(true, None), (false, Some(Broke))] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        script.peer.spoken = vec![V2025_11_25, V2026_07_28];
        script.ask(&discovery(100), &result(100, json!({})));
        let mut lines = [
            (Client, request(101, "tools/list", json!({}))),
            (Server, notification("notifications/tools/list_changed", Value::Null)),
        ];
        lines.rotate_left(usize::from(!older_first));
        lines.iter().for_each(|(from, message)| script.line(*from, message));
        assert_eq!(script.finding("subscriptions.tagged"), finding);
    }
}

#[test]
fn a_call_that_a_busy_machine_held_up_once_is_not_slow() {
    let mut script = Script::opened(V2025_11_25, Http);
    let held_up = script.send(&[], &slow(101));
    script.ms = 900;
    script.answer(held_up, 200, &result(101, json!({"content": []})));
    let raced = script.send(&[], &slow(102));
    script.ask(&notification("notifications/cancelled", json!({"requestId": 102})), &Value::Null);
    script.ask(&ping(103), &result(103, json!({})));
    script.answer(raced, 200, &result(102, json!({"content": []})));
    assert_eq!(script.finding("cancellation.no-response"), None);
}

#[test]
fn a_malformed_optional_member_may_be_ignored() {
    let ignorable = [json!({"cursor": null}), json!({"_meta": {"progressToken": []}})];
    for (params, finding) in ignorable.map(|it| (it, None)).into_iter().chain([(json!({"cursor": 7}), Some(Broke))]) {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ask(&request(101, "tools/list", params), &result(101, json!({"tools": []})));
        assert_eq!(script.finding("jsonrpc.params.refused"), finding);
    }
}

#[test]
fn silence_on_malformed_metadata_has_another_reading() {
    for (params, finding) in [(json!({"_meta": {"progressToken": []}}), Doubt), (json!({"cursor": 7}), Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ask(&request(101, "tools/list", params), &Value::Null);
        script.ask(&ping(102), &result(102, json!({})));
        script.push(EventKind::GaveUp { call: Some(2), waited_ms: 100 });
        assert_eq!(script.finding("jsonrpc.params.answered"), Some(finding));
    }
}

#[test]
fn an_unusual_request_is_blamed_only_where_its_usual_form_is_served() {
    for (method, finding) in [("tasks/list", None), ("tools/list", Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ask(&request(101, method, json!({})), &error(101, -32601));
        assert_eq!(script.finding("accepts.empty-params"), finding);
    }
}

#[test]
fn a_client_is_ready_from_the_first_time_that_it_says_so() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.line(Server, &request("asked", "roots/list", Value::Null));
    script.line(Client, &notification("notifications/initialized", Value::Null));
    assert_eq!(script.finding("lifecycle.initialized.no-early-request"), None);
}

#[test]
fn an_elicitation_stays_known_after_a_second_handshake() {
    for (completed, finding) in [("given", Held), ("other", Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.line(Server, &request("asked", "elicitation/create", json!({"elicitationId": "given"})));
        script.line(Server, &notification("notifications/elicitation/complete", json!({"elicitationId": completed})));
        script.ask(&request(101, "initialize", json!({})), &error(101, -32600));
        assert_eq!(script.finding("elicitation.complete.known-id"), Some(finding));
    }
}

#[test]
fn an_error_without_an_id_goes_to_the_request_that_could_not_be_read() {
    let garbage = || EventKind::Line { from: Client, bytes: b"{".to_vec().into(), pieces: 1 };
    for (method, params) in [("ping", json!({"_meta": []})), ("tools/call", json!({"name": 7}))] {
        for late in [false, true] {
            let mut script = Script::opened(V2025_11_25, Stdio);
            script.control(110);
            script.push(garbage());
            script.ask(&ping(101), &result(101, json!({})));
            script.line(Client, &request(102, "tools/list", Value::Null));
            script.line(Client, &request(103, method, params.clone()));
            if late {
                script.ask(&ping(104), &result(104, json!({})));
                script.line(Client, &ping(105));
            }
            script.line(Server, &error(Value::Null, -32600));
            script.line(Server, &result(102, json!({"tools": []})));
            for rule in ["jsonrpc.response.same-id", "jsonrpc.params.answered", "capabilities.tools.served"] {
                assert_eq!(script.finding(rule), Some(Held), "{rule}");
            }
            assert_eq!(script.finding("jsonrpc.parse-error.code"), None);
        }
    }
}

#[test]
fn an_error_without_an_id_is_a_plain_requests_only_if_that_gets_no_other() {
    for (answered, finding) in [(true, Doubt), (false, Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.ask(&ping(101), &result(101, json!({})));
        script.ask(&ping(102), &error(Value::Null, -32600));
        if answered {
            script.line(Server, &result(102, json!({})));
        }
        assert_eq!(script.finding("jsonrpc.response.same-id"), Some(finding));
    }
}

#[test]
fn progress_under_a_token_that_is_used_again_is_no_broadcast() {
    let step = notification("notifications/progress", json!({"progressToken": 0, "progress": 1}));
    for (asked_again, finding) in [(true, None), (false, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Http);
        let call = |id: u64| request(id, "tools/call", json!({"name": "a", "_meta": {"progressToken": 0}}));
        let first = script.send(&[], &call(101));
        script.stream(first, None, &step);
        let second = if asked_again { script.send(&[], &call(102)) } else { script.get(&[]) };
        script.stream(second, None, &step);
        assert_eq!(script.finding("http.stream.no-broadcast"), finding);
    }
}
