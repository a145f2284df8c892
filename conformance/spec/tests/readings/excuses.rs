//! Each excuse that a server has is narrow: beside it stands the like answer that has none.

use mcpassay_spec::wire::META_LOG_LEVEL;

use super::script::modern;
use super::*;

#[test]
fn only_a_malformed_meta_may_be_called_a_faulty_envelope() {
    for (params, code, finding) in [
        (json!({"name": 7}), -32600, Broke),
        (json!({"name": "a", "_meta": 7}), -32600, Held),
        (json!({"name": "a", "_meta": 7}), -32603, Broke),
    ] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.control(102);
        script.ask(&request(101, "tools/call", params), &error(101, code));
        assert_eq!(script.finding("jsonrpc.params.code"), Some(finding));
    }
}

#[test]
fn a_server_error_is_no_answer_to_bad_parameters() {
    let mut script = Script::opened(V2025_11_25, Http);
    script.post(&[], &request(101, "tools/call", json!({"name": 7})), 500, &Value::Null);
    assert_eq!(script.finding("jsonrpc.params.answered"), Some(Broke));
}

#[test]
fn a_faulty_envelope_may_get_the_code_for_parameters_if_those_are_the_fault() {
    for (member, finding) in [("params", Held), ("jsonrpc", Broke)] {
        let (mut script, mut message) = (Script::opened(V2025_11_25, Stdio), ping(101));
        script.healthy(102);
        message[member] = "text".into();
        script.ask(&message, &error(101, -32602));
        assert_eq!(script.finding("jsonrpc.invalid-request.code"), Some(finding));
    }
}

#[test]
fn a_log_message_may_trail_its_request_only_until_a_later_one_is_answered() {
    for (moved_on, finding) in [(false, None), (true, Some(Broke))] {
        let (mut script, mut asking) = (Script::opened(V2026_07_28, Stdio), discovery(101));
        asking["params"]["_meta"][META_LOG_LEVEL] = "debug".into();
        script.ask(&asking, &result(101, json!({})));
        moved_on.then(|| script.healthy(102));
        script.line(Server, &notification("notifications/message", json!({"level": "info", "data": ""})));
        assert_eq!(script.finding("logging.only-when-asked"), finding);
    }
}

#[test]
fn a_request_with_no_version_may_be_refused_only_if_the_assumed_one_is_not_spoken() {
    for (older, status, finding) in [(None, 400, Moot), (Some(V2025_03_26), 400, Broke), (None, 200, Held)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.peer.spoken.extend(older);
        let answer = if status == 200 { result(101, json!({})) } else { Value::Null };
        script.post(&[(VERSION_HEADER, "")], &ping(101), status, &answer);
        assert_eq!(script.finding("http.version.absent"), Some(finding));
    }
}

#[test]
fn a_refusal_of_unknown_meta_excuses_only_the_messages_that_have_some() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.healthy(101);
    script.ask(&request(102, "ping", json!({"_meta": {"com.example/a": 1}})), &error(102, -32602));
    script.ask(&request(103, "ping", json!({})), &error(103, -32602));
    assert_eq!(script.finding("accepts.empty-params"), Some(Broke));
}

#[test]
fn a_list_has_no_end_only_if_we_followed_it_far_and_then_stopped() {
    for (pages, goes_on, finding) in [(3, false, Some(Broke)), (3, true, None), (2, false, None)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let asked = |page: u64| {
            request(101 + page, "tools/list", if page == 0 { Value::Null } else { json!({"cursor": page.to_string()}) })
        };
        for page in 0..pages {
            script.ask(&asked(page), &result(101 + page, json!({"tools": [], "nextCursor": (page + 1).to_string()})));
        }
        goes_on.then(|| script.line(Client, &asked(pages)));
        assert_eq!(script.finding("pagination.ends"), finding, "{pages} {goes_on}");
    }
}

#[test]
fn a_token_may_be_used_again_once_we_have_answered() {
    for (answered, finding) in [(true, Held), (false, Doubt)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let asking = |id: u64| request(id, "roots/list", json!({"_meta": {"progressToken": "t"}}));
        script.line(Server, &asking(1));
        answered.then(|| script.line(Client, &result(1, json!({"roots": []}))));
        script.line(Server, &asking(2));
        assert_eq!(script.finding("progress.own-tokens"), Some(finding));
    }
}

fn call(id: u64, name: &str, mut more: Value) -> Value {
    more["name"] = name.into();
    modern(id, "tools/call", more)
}

fn needs_input(id: u64, state: &str) -> Value {
    result(
        id,
        json!({"resultType": "input_required", "requestState": state, "inputRequests": {"a": {"method": "roots/list"}}}),
    )
}

#[test]
fn a_tool_that_needs_no_input_may_ignore_the_state_of_another() {
    let done = |id: u64| result(id, json!({"resultType": "complete", "content": []}));
    for (first, finding) in [(needs_input(102, "of b"), Some(Broke)), (done(102), None)] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        script.ask(&call(101, "a", json!({})), &needs_input(101, "of a"));
        script.ask(&call(102, "b", json!({})), &first);
        script.ask(&call(103, "b", json!({"requestState": "of a"})), &done(103));
        assert_eq!(script.finding("round-trip.state.bound"), finding);
    }
}

#[test]
fn an_extra_answer_is_blamed_only_if_the_retry_works_without_it() {
    let mut script = Script::opened(V2026_07_28, Stdio);
    script.healthy(100);
    script.ask(&call(101, "a", json!({})), &needs_input(101, "s"));
    let answers = json!({"a": {"roots": []}, "extra": {"action": "decline"}});
    script.ask(&call(102, "a", json!({"requestState": "s", "inputResponses": answers})), &error(102, -32603));
    assert_eq!(script.finding("round-trip.input.extra-ignored"), None);
}

#[test]
fn only_a_server_with_an_extension_may_have_a_result_type_of_its_own() {
    for (extensions, finding) in [(json!({}), Broke), (json!({"com.example/a": {}}), Doubt)] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        script.peer.capabilities["extensions"] = extensions;
        script.ask(&call(101, "a", json!({})), &result(101, json!({"resultType": "deferred"})));
        assert_eq!(script.finding("stateless.result.type"), Some(finding));
    }
}

#[test]
fn a_newcomer_that_is_turned_away_after_a_deletion_is_no_sure_crash() {
    for (status, finding) in [(400, Doubt), (500, Broke)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let again = request(102, "initialize", script.conversation.calls[0].params().clone());
        script.healthy(101);
        let deletion = script.bodiless("DELETE", &[]);
        script.refuse(deletion, 200, &[]);
        script.client = 1;
        script.post(&[], &again, status, &Value::Null);
        assert_eq!(script.finding("survives.session-end"), Some(finding));
    }
}

#[test]
fn a_server_that_has_overtaken_a_call_is_not_merely_busy_with_it() {
    for (overtakes, finding) in [(true, Broke), (false, Doubt)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.healthy(101);
        script.line(Client, &slow(102));
        overtakes.then(|| script.healthy(103));
        script.line(Client, &ping(104));
        script.give_up(104, 10_000);
        assert_eq!(script.finding("survives.ordinary-use"), Some(finding));
    }
}

#[test]
fn a_deletion_excuses_a_failure_of_what_was_in_flight_and_leaves_a_result_to_be_judged() {
    for (answer, finding) in [(result(101, json!({})), Some(Held)), (error(101, -32603), None)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let post = script.send(&[], &ping(101));
        script.bodiless("DELETE", &[]);
        script.answer(post, 200, &answer);
        assert_eq!(script.finding("ping.answered"), finding);
    }
}

#[test]
fn an_error_to_a_ping_is_excused_only_if_we_cancelled_it() {
    for is_cancelled in [true, false] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.line(Client, &ping(101));
        if is_cancelled {
            script.line(Client, &notification("notifications/cancelled", json!({"requestId": 101})));
        }
        script.line(Server, &error(101, -32800));
        assert_eq!(script.finding("ping.answered") == Some(Broke), !is_cancelled);
    }
}

#[test]
fn a_refusal_under_a_rounded_id_names_that_id() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.healthy(102);
    script.ask(&ping(9_007_199_254_740_993), &error(9_007_199_254_740_992_u64, -32600));
    assert!(script.evidence("jsonrpc.id.beyond-double").unwrap().observed.contains("9007199254740992"));
}

#[test]
fn a_request_for_roots_is_excused_if_we_said_that_they_had_changed() {
    for (is_invited, finding) in [(true, None), (false, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        if is_invited {
            script.line(Client, &notification("notifications/roots/list_changed", Value::Null));
        }
        script.line(Server, &request(0, "roots/list", Value::Null));
        assert_eq!(script.finding("roots.only-if-declared"), finding);
    }
}
