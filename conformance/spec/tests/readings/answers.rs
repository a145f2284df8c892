//! When a server has left a request unanswered, and when it only seems so.

use mcpassay_spec::monitors::Finding;
use mcpassay_spec::wire::ABSENT;

use super::*;

const ANSWERED: &str = "jsonrpc.request.answered";

#[test]
fn a_server_that_drops_connections_and_lives_has_not_answered() {
    for (drops, lives, finding) in [(2, true, Broke), (1, true, Doubt), (2, false, Held)] {
        let mut script = Script::opened(V2025_11_25, Http);
        for id in 101..101 + drops {
            let exchange = script.send(&[], &slow(id));
            script.push(EventKind::End { exchange, by: Server, error: Some("connection closed".into()) });
        }
        if lives {
            script.healthy(110);
        }
        assert_eq!(script.finding(ANSWERED), Some(finding));
    }
}

#[test]
fn a_request_for_what_is_not_there_is_owed_an_answer() {
    let absent = request(101, "tools/call", json!({"name": format!("{ABSENT}-tool")}));
    for (waited_ms, finding) in [(10_000, Broke), (100, Held)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.line(Client, &absent);
        script.give_up(101, waited_ms);
        script.healthy(102);
        assert_eq!(script.finding(ANSWERED), Some(finding));
    }
    for (status, finding) in [(500, Broke), (404, Held)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.post(&[], &absent, status, &Value::Null);
        assert_eq!(script.finding(ANSWERED), Some(finding));
    }
}

#[test]
fn a_stream_that_ends_leaves_a_request_unanswered_unless_it_can_be_resumed() {
    for (asked, event_id, resumed, finding) in [
        (slow(101), None, false, Broke),
        (ping(101), Some("a"), false, Held),
        (ping(101), Some("a"), true, Broke),
        (slow(101), Some("a"), true, Held),
    ] {
        let mut script = Script::opened(V2025_11_25, Http);
        let exchange = script.send(&[], &asked);
        script.stream(exchange, event_id, &Value::Null);
        if resumed {
            script.get(&[("Last-Event-Id", "a")]);
        }
        script.give_up(101, 10_000);
        script.healthy(102);
        assert_eq!(script.finding(ANSWERED), Some(finding), "{asked} {event_id:?} {resumed}");
    }
}

#[test]
fn a_request_that_is_turned_away_shows_nothing() {
    for (status, header, finding) in [
        (503, "Retry-After", None),
        (403, "WWW-Authenticate", None),
        (502, "Server", None),
        (403, "Server", Some(Broke)),
    ] {
        let mut script = Script::opened(V2025_11_25, Http);
        let exchange = script.send(&[], &ping(0));
        script.refuse(exchange, status, &[(header, "1")]);
        assert_eq!(script.finding("jsonrpc.id.zero-or-empty"), finding);
    }
    for (words, finding) in [("Rate limit exceeded", None), ("Too Many Requests", None), ("No id", Some(Broke))] {
        let (mut script, mut refusal) = (Script::opened(V2025_11_25, Stdio), error(0, -32000));
        refusal["error"]["message"] = words.into();
        script.ask(&ping(0), &refusal);
        assert_eq!(script.finding("jsonrpc.id.zero-or-empty"), finding);
    }
}

#[test]
fn a_slow_tool_has_not_refused_an_unusual_call() {
    for (ends_as_a_rule, finding) in [(false, None), (true, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        if ends_as_a_rule {
            script.ask(&slow(101), &result(101, json!({"content": []})));
        }
        script.line(Client, &slow(0));
        script.give_up(0, 10_000);
        script.healthy(102);
        assert_eq!(script.finding("jsonrpc.id.zero-or-empty"), finding);
    }
}

#[test]
fn a_server_in_trouble_of_its_own_has_not_refused_an_unusual_request() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.ask(&request(101, "tools/list", json!({})), &error(101, -32603));
    assert_eq!(script.finding("accepts.empty-params"), None);
}

#[test]
fn an_event_id_that_was_never_given_resumes_nothing() {
    let mut script = Script::opened(V2025_11_25, Http);
    script.healthy(101);
    let exchange = script.get(&[("Last-Event-Id", "never-given")]);
    script.stream(exchange, Some("a"), &result(101, json!({})));
    assert_eq!(script.finding("http.get.no-responses"), Some(Broke));
}

#[test]
fn only_a_refusal_shows_that_a_header_is_checked() {
    for (status, finding) in [(403, Some(Held)), (500, Some(Doubt)), (307, None), (200, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.healthy(102);
        script.post(&[("Origin", "http://other.invalid")], &ping(101), status, &Value::Null);
        assert_eq!(script.finding("http.origin.validated"), finding);
    }
}

#[test]
fn the_end_of_the_handshake_must_not_meet_a_server_error() {
    for (status, finding) in [(500, Doubt), (400, Doubt), (202, Held)] {
        let mut script = Script::with_server(V2025_11_25, Http);
        script.initialize();
        script.post(&[], &notification("notifications/initialized", Value::Null), status, &Value::Null);
        script.post(&[], &notification("notifications/roots/list_changed", Value::Null), 500, &Value::Null);
        assert_eq!(script.finding("http.notification.status"), Some(finding));
    }
}

#[test]
fn a_program_may_refuse_illegal_input_and_leave() {
    for (refuses, code, finding) in [(true, 0, Doubt), (false, 0, Broke), (true, 1, Broke)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.push(EventKind::Line { from: Client, bytes: b"{".to_vec().into(), pieces: 1 });
        if refuses {
            script.line(Server, &error(Value::Null, -32700));
        }
        script.line(Client, &ping(101));
        script.push(EventKind::Exit { status: format!("exit status: {code}") });
        assert_eq!(script.finding("survives.bad-json"), Some(finding));
    }
}

#[test]
fn an_answer_with_the_id_of_a_stray_response_is_not_one_to_a_later_notification() {
    for (id, blamed) in [(json!(103), "jsonrpc.response.unanswered"), (Value::Null, "jsonrpc.notification.unanswered")]
    {
        let mut script = Script::opened(V2024_11_05, Stdio);
        script.line(Client, &error(103, -32000));
        script.ask(&notification("notifications/cancelled", json!({"requestId": 7})), &error(id, -32601));
        let rules = ["jsonrpc.response.unanswered", "jsonrpc.notification.unanswered"];
        assert_eq!(Vec::from_iter(rules.into_iter().filter(|rule| script.finding(rule) == Some(Broke))), [blamed]);
    }
}

#[test]
fn only_a_cursor_that_the_server_gave_leads_to_a_later_page() {
    for (cursor, finding) in [(Value::Null, None), (json!("2"), Some(Broke))] {
        let mut script = Script::opened(V2026_07_28, Stdio);
        let page = |scope: &str| json!({"tools": [], "resultType": "complete", "ttlMs": 0, "cacheScope": scope});
        let mut first = page("public");
        cursor.as_str().into_iter().for_each(|cursor| first["nextCursor"] = cursor.into());
        script.ask(&script::modern(101, "tools/list", json!({})), &result(101, first));
        script.ask(&script::modern(102, "tools/list", json!({"cursor": cursor})), &result(102, page("private")));
        assert_eq!(script.finding("caching.scope-across-pages"), finding);
    }
}

#[test]
fn our_response_is_stray_unless_the_server_asked_under_its_id() {
    for (asked, finding) in [(7, None), (8, Some(Held))] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.line(Server, &ping(asked));
        script.line(Client, &result(7, json!({})));
        script.healthy(101);
        assert_eq!(script.finding("jsonrpc.response.unanswered"), finding);
    }
}

#[test]
fn a_swapped_answer_shows_though_no_two_answers_are_alike() {
    for (quoted, is_swapped) in [("first query", false), ("other first query", true)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let call = |id, text: &str| request(id, "tools/call", json!({"name": "a", "arguments": {"q": text}}));
        let answer =
            |id, text: &str| result(id, json!({"content": [{"type": "text", "text": format!("{text} at {id}")}]}));
        for (id, text) in (101..107).zip(["first query", "other first query"].into_iter().cycle()) {
            script.ask(&call(id, text), &answer(id, text));
        }
        script.line(Client, &call(107, "first query"));
        script.line(Client, &call(108, "other first query"));
        script.line(Server, &answer(107, quoted));
        script.line(Server, &answer(108, "other first query"));
        assert_eq!(script.finding("jsonrpc.request.concurrent") == Some(Broke), is_swapped);
    }
}

const QUERIES: [&str; 2] = ["first query", "second query"];

/// Two queries get the answers `alone`, three times. Then two clients send them under one id, and get `together`.
///
/// An answer that begins with `Error` has `isError`, and each `#` in one stands for a serial number.
fn two_clients(alone: [&str; 2], together: [&str; 2]) -> Option<Finding> {
    let mut script = Script::opened(V2025_11_25, Http);
    let call = |id, query: &str| request(id, "tools/call", json!({"name": "a", "arguments": {"q": query}}));
    let answer = |id: u64, text: &str| {
        let content = json!([{"type": "text", "text": text.replace('#', &id.to_string())}]);
        result(id, json!({"content": content, "isError": text.starts_with("Error")}))
    };
    for (id, which) in (101..107).zip([0, 1].into_iter().cycle()) {
        script.ask(&call(id, QUERIES[which]), &answer(id, alone[which]));
    }
    script.client = 1;
    script.initialize();
    script.ask(&notification("notifications/initialized", Value::Null), &Value::Null);
    let posts = [0, 1].map(|client| {
        script.client = client;
        script.send(&[], &call(107, QUERIES[client as usize]))
    });
    for (client, (post, text)) in (0..).zip(posts.into_iter().zip(together)) {
        script.client = client;
        script.answer(post, 200, &answer(107, text));
    }
    script.finding("http.clients.apart")
}

#[test]
fn an_error_is_the_others_answer_only_if_it_quotes_the_others_argument() {
    for (error, finding) in [("Error in the tool", None), ("Error in second query", Some(Broke))] {
        assert_eq!(two_clients(["3 hits", error], [error, error]), finding, "{error}");
    }
    assert_eq!(two_clients(["3 hits", "Error in the tool"], ["3 hits", "3 hits"]), Some(Broke));
}

#[test]
fn clients_are_seen_apart_only_by_answers_that_can_be_told_apart() {
    let (steady, quoting) = (["3 hits", "4 hits"], ["first query at #", "second query at #"]);
    for (alone, together, finding) in [
        (steady, steady, Some(Held)),
        (steady, [steady[1]; 2], Some(Broke)),
        (steady, [steady[0], "Error: busy"], None),
        (quoting, quoting, Some(Held)),
        (quoting, [quoting[1]; 2], Some(Broke)),
        (["done"; 2], ["done"; 2], None),
        (["7 at #", "14 at #"], ["14 at #"; 2], None),
    ] {
        assert_eq!(two_clients(alone, together), finding, "{alone:?} {together:?}");
    }
}

#[test]
fn two_pings_under_one_id_can_show_only_that_clients_are_mixed_up() {
    for (answered_id, finding) in [(101, None), (100, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.healthy(101);
        script.client = 1;
        script.ask(&request(110, "initialize", script.conversation.calls[0].params().clone()), &result(110, json!({})));
        script.ask(&ping(101), &result(answered_id, json!({})));
        assert_eq!(script.finding("http.clients.apart"), finding);
    }
}

#[test]
fn an_item_may_come_again_on_a_later_page_only_if_the_list_has_changed() {
    for (has_changed, finding) in [(false, Some(Broke)), (true, None)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        let tools = json!([{"name": "a", "inputSchema": {"type": "object"}}]);
        script.ask(&request(101, "tools/list", Value::Null), &result(101, json!({"tools": tools, "nextCursor": "2"})));
        if has_changed {
            script.line(mcpassay_spec::Role::Server, &notification("notifications/tools/list_changed", Value::Null));
        }
        script.ask(&request(102, "tools/list", json!({"cursor": "2"})), &result(102, json!({"tools": tools})));
        assert_eq!(script.finding("pagination.no-repeats"), finding);
    }
}
