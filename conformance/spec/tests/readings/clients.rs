//! What a client does that only looks like a fault, beside what the same rule must catch.

use mcpassay_spec::provocation::Provocation;

use super::script::{headers, modern};
use super::*;

pub fn call(id: u64, tool: &str, state: Option<&str>) -> Value {
    let mut call = modern(id, "tools/call", json!({"name": tool}));
    state.into_iter().for_each(|state| call["params"]["requestState"] = state.into());
    call
}

pub fn asks_again(id: u64) -> Value {
    result(id, json!({"resultType": "input_required", "requestState": "again"}))
}

pub fn opening(id: u64) -> [Value; 2] {
    let terms = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
    [request(id, "initialize", terms.clone()), result(id, terms)]
}

fn end(script: &mut Script) {
    script.push(EventKind::Exit { status: "exit status: 0".into() });
}

#[test]
fn the_state_of_one_tool_does_not_go_to_another() {
    for (state, finding) in [(Some("again"), Broke), (None, Held)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        script.ask(&call(1, "a", None), &asks_again(1));
        script.ask(&call(2, "a", Some("again")), &result(2, json!({})));
        script.line(Client, &call(3, "b", state));
        assert_eq!(script.finding("client.round-trip.apart"), Some(finding));
    }
}

#[test]
fn two_round_trips_at_once_are_told_apart() {
    for (second, finding) in [("one", Held), ("three", Broke)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        script.line(Client, &call(1, "a", None));
        script.line(Client, &call(2, "a", None));
        for (id, state) in [(1, "one"), (2, "two")] {
            script.line(Server, &result(id, json!({"resultType": "input_required", "requestState": state})));
        }
        script.line(Client, &call(3, "a", Some("two")));
        script.line(Client, &call(4, "a", Some(second)));
        assert_eq!(script.finding("client.round-trip.state"), Some(finding));
    }
}

#[test]
fn a_client_that_has_given_up_on_a_round_trip_may_begin_anew() {
    for (retries, finding) in [(0, Broke), (1, Broke), (5, Held)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        for id in 0..=retries {
            script.ask(&call(id, "a", (id > 0).then_some("again")), &asks_again(id));
        }
        script.line(Client, &call(9, "a", None));
        assert_eq!(script.finding("client.round-trip.state"), Some(finding));
    }
}

#[test]
fn only_the_same_request_may_use_the_id_of_one_that_failed() {
    for (method, finding) in [("tools/list", Held), ("prompts/list", Broke)] {
        let (mut script, [asked, agreed]) = (Script::with_client(V2025_11_25, Stdio), opening(0));
        script.ask(&asked, &agreed);
        script.ask(&request(1, "tools/list", Value::Null), &error(1, -32603));
        script.line(Client, &request(1, method, Value::Null));
        assert_eq!(script.finding("client.request.unique-id"), Some(finding));
    }
}

#[test]
fn the_id_of_an_unanswered_request_is_taken_until_it_is_cancelled() {
    for (cancels, finding) in [(false, Broke), (true, Held)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        script.line(Client, &call(1, "a", None));
        script.push(EventKind::Provoked { kind: Provocation::NoAnswer });
        if cancels {
            script.line(Client, &notification("notifications/cancelled", json!({"requestId": 1})));
        }
        script.line(Client, &call(1, "b", None));
        assert_eq!(script.finding("client.request.unique-in-flight"), Some(finding));
    }
}

#[test]
fn two_sessions_without_ids_cannot_be_told_apart() {
    for (sessions, finding) in [(1, Some(Broke)), (2, None)] {
        let (mut script, [asked, agreed]) = (Script::with_client(V2025_11_25, Http), opening(0));
        (0..sessions).for_each(|_| script.ask(&asked, &agreed));
        (0..2).for_each(|_| script.ask(&request(1, "tools/list", Value::Null), &result(1, json!({}))));
        assert_eq!(script.finding("client.request.unique-id"), finding);
    }
}

#[test]
fn a_post_beside_the_endpoint_need_not_be_a_message() {
    for (path, finding) in [("/token", None), ("/mcp", Some(Broke))] {
        let mut script = Script::with_client(V2025_03_26, Http);
        let (headers, bytes) = (headers(&[(":path", path)]), b"grant_type=none".to_vec().into());
        script.push(EventKind::Request {
            exchange: 0,
            method: "POST".into(),
            url: String::new(),
            credentials: Default::default(),
            headers,
            bytes,
            pieces: 1,
        });
        assert_eq!(script.finding("client.message.json"), finding);
    }
}

#[test]
fn a_handshake_that_came_first_is_no_fallback() {
    for (first, finding) in [(0, Held), (1, Broke)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        let asked = [opening(1)[0].clone(), discovery(1)];
        [first, 1 - first].into_iter().for_each(|index| script.ask(&asked[index], &error(1, -32022)));
        end(&mut script);
        assert_eq!(script.finding("client.version.no-fallback"), Some(finding));
    }
}

#[test]
fn a_client_that_goes_on_whatever_it_is_told_shows_nothing_by_that() {
    for (depends, finding) in [(false, None), (true, Some(Held))] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        script.peer.routine.exit = Some("exit status: 0".into());
        script.peer.routine.depends_on.extend(depends.then(|| "server/discover".into()));
        script.line(Client, &discovery(1));
        [Provocation::Spelling, Provocation::Split]
            .into_iter()
            .for_each(|kind| script.push(EventKind::Provoked { kind }));
        script.line(Server, &result(1, json!({})));
        end(&mut script);
        assert_eq!(script.finding("client.accepts.spelling"), finding);
        // A character may have been spoiled in a part that it has no use for.
        assert_eq!(script.finding("client.accepts.split"), None);
    }
}

#[test]
fn a_client_that_took_a_spoiled_answer_for_the_result_has_waited() {
    for (kind, finding) in [(Provocation::BadUtf8, None), (Provocation::Deep, None), (Provocation::Late, Some(Broke))] {
        let (mut script, [asked, agreed]) = (Script::with_client(V2025_11_25, Stdio), opening(0));
        script.line(Client, &asked);
        script.push(EventKind::Provoked { kind });
        script.line(Client, &notification("notifications/initialized", Value::Null));
        script.line(Client, &request(1, "tools/list", Value::Null));
        script.line(Server, &agreed);
        assert_eq!(script.finding("client.initialize.waits"), finding);
        assert_eq!(script.finding("client.initialize.confirmed").is_some(), finding.is_some());
    }
}

/// A client with these capabilities, which has given these answers to our requests.
fn served(capabilities: Value, method: &str, answers: &[(Value, Result<Value, i64>)]) -> Script {
    let (mut script, [asked, agreed]) = (Script::with_client(V2025_11_25, Stdio), opening(0));
    script.peer.capabilities = capabilities;
    script.ask(&asked, &agreed);
    for (id, (params, answer)) in (100..).zip(answers) {
        script.line(Server, &request(id, method, params.clone()));
        script.line(Client, &answer.clone().map_or_else(|code| error(id, code), |answer| result(id, answer)));
    }
    script
}

#[test]
fn a_refusal_counts_only_beside_a_request_that_was_served() {
    for (capability, method, odd, rule) in [
        ("sampling", "sampling/createMessage", json!({"tools": []}), "client.sampling.tools-undeclared"),
        ("elicitation", "elicitation/create", json!({"mode": "url"}), "client.elicitation.undeclared-mode"),
    ] {
        for (control, finding) in [(Ok(json!({})), Some(Held)), (Err(-32602), None)] {
            let script = served(json!({capability: {}}), method, &[(json!({}), control), (odd.clone(), Err(-32602))]);
            assert_eq!(script.finding(rule), finding);
        }
    }
}

#[test]
fn a_model_that_was_stopped_need_not_have_used_a_tool() {
    for (reason, finding) in [("endTurn", Some(Broke)), ("maxTokens", None)] {
        let asked = json!({"tools": [], "toolChoice": {"mode": "required"}});
        let answer = json!({"content": {"type": "text", "text": "I"}, "stopReason": reason});
        let script = served(json!({"sampling": {"tools": {}}}), "sampling/createMessage", &[(asked, Ok(answer))]);
        assert_eq!(script.finding("client.sampling.tool-choice"), finding);
    }
}

#[test]
fn a_form_without_a_mode_is_compared_with_one_that_has_it() {
    for (named, finding) in [(Ok(json!({"action": "decline"})), Some(Broke)), (Err(-32602), None)] {
        let answers = [(json!({}), Err(-32602)), (json!({"mode": "form"}), named)];
        let script = served(json!({"elicitation": {}}), "elicitation/create", &answers);
        assert_eq!(script.finding("client.elicitation.modes"), finding);
    }
}

#[test]
fn roots_in_another_order_have_not_changed() {
    let roots = |uris: [&str; 2]| (json!({}), Ok(json!({"roots": uris.map(|uri| json!({"uri": uri}))})));
    for (second, finding) in [(["file:///b", "file:///a"], None), (["file:///a", "file:///c"], Some(Held))] {
        let answers = [roots(["file:///a", "file:///b"]), roots(second)];
        let mut script = served(json!({"roots": {"listChanged": true}}), "roots/list", &answers);
        script.line(Client, &notification("notifications/roots/list_changed", Value::Null));
        assert_eq!(script.finding("client.roots.changed"), finding);
    }
}

/// A client over HTTP that has just been given a session.
pub fn given_a_session(revision: &str) -> Script {
    let mut script = Script::with_client(revision.parse().unwrap(), Http);
    let terms = json!({"protocolVersion": revision, "capabilities": {}});
    let exchange = script.send(&[(":path", "/mcp")], &request(0, "initialize", terms.clone()));
    let given = headers(&[("Content-Type", "application/json"), ("Mcp-Session-Id", "s")]);
    script.push(EventKind::Status { exchange, status: 200, headers: given });
    script.push(EventKind::Body { exchange, bytes: result(0, terms).to_string().into_bytes().into() });
    script
}

#[test]
fn a_get_needs_the_session_only_once_the_client_has_shown_that_it_has_one() {
    for (is_early, finding) in [(true, Held), (false, Broke)] {
        let mut script = given_a_session("2025-11-25");
        for is_get in [is_early, !is_early] {
            let ready = notification("notifications/initialized", Value::Null);
            match is_get {
                true => script.get(&[(":path", "/mcp"), (VERSION_HEADER, "2025-11-25")]),
                false => script.send(&[(":path", "/mcp"), ("Mcp-Session-Id", "s")], &ready),
            };
        }
        assert_eq!(script.finding("client.session.echoed"), Some(finding));
    }
}

#[test]
fn a_response_needs_the_session_only_if_we_asked_once_the_client_had_it() {
    for (is_early, finding) in [(true, Held), (false, Broke)] {
        let mut script = given_a_session("2025-11-25");
        let session = [(":path", "/mcp"), ("Mcp-Session-Id", "s")];
        let stream = script.get(&session);
        for asks in [is_early, !is_early] {
            match asks {
                true => script.stream(stream, None, &request(100, "ping", Value::Null)),
                false => drop(script.send(&session, &notification("notifications/initialized", Value::Null))),
            }
        }
        script.send(&[(":path", "/mcp")], &result(100, json!({})));
        assert_eq!(script.finding("client.session.echoed"), Some(finding));
    }
}

#[test]
fn a_client_that_we_kept_waiting_until_it_gave_up_owes_no_more_answers() {
    for (gives_up, is_judged) in [(true, false), (false, true)] {
        let mut script = served(json!({}), "ping", &[(Value::Null, Ok(json!({})))]);
        script.line(Server, &request("odd", "ping", Value::Null));
        if gives_up {
            script.line(Client, &notification("notifications/cancelled", json!({"requestId": 0})));
        }
        end(&mut script);
        assert_eq!(script.finding("client.response.same-id").is_some(), is_judged);
    }
}

#[test]
fn a_crash_fails_though_its_rule_is_of_a_later_revision() {
    for (revision, rule) in
        [("2024-11-05", "client.survives.ordinary-use"), ("2025-03-26", "client.survives.no-message")]
    {
        let mut script = given_a_session(revision);
        script.push(EventKind::Provoked { kind: Provocation::NoMessage });
        script.push(EventKind::Exit { status: "signal: 6 (SIGABRT)".into() });
        assert_eq!(script.finding(rule), Some(Broke));
    }
}

#[test]
fn each_method_needs_its_own_capability() {
    let offers =
        [(json!({"resources": {}}), Some(Broke)), (json!({"resources": {"subscribe": true}, "completions": {}}), None)];
    for method in ["completion/complete", "resources/subscribe"] {
        for (capabilities, finding) in &offers {
            let (mut script, [asked, mut agreed]) = (Script::with_client(V2025_11_25, Stdio), opening(0));
            (script.peer.routine.methods, agreed["result"]["capabilities"]) =
                (vec![method.into()], capabilities.clone());
            script.ask(&asked, &agreed);
            script.line(Client, &request(1, method, json!({})));
            assert_eq!(script.finding("client.capabilities.respected"), *finding, "{method}");
        }
    }
}

#[test]
fn a_progress_token_may_be_any_number_under_one_reading() {
    for (token, finding) in
        [(json!(1), Some(Held)), (json!(0.5), Some(Doubt)), (json!([]), Some(Broke)), (Value::Null, Some(Doubt))]
    {
        let mut script = Script::with_client(V2025_11_25, Stdio);
        script.line(Client, &request(1, "tools/list", json!({"_meta": {"progressToken": token}})));
        assert_eq!(script.finding("client.progress.token"), finding);
    }
}
