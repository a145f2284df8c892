//! A client passes only where it had the chance to fail, and fails only for what we did to it.

use mcpassay_spec::provocation::{PATIENCE, Provocation};

use super::clients::{asks_again, call, given_a_session, opening};
use super::*;

const KILLED: &str = "signal: 6 (SIGABRT)";
const LEFT: &str = "exit status: 0";

fn opened() -> Script {
    let (mut script, [asked, agreed]) = (Script::with_client(V2025_11_25, Stdio), opening(0));
    script.ask(&asked, &agreed);
    script
}

fn ends(script: &mut Script, status: Option<&str>) {
    status.into_iter().for_each(|status| script.push(EventKind::Exit { status: status.into() }));
}

#[test]
fn a_client_that_always_ends_by_a_signal_has_not_crashed() {
    for (kind, rule) in
        [(Provocation::BadJson, "client.survives.bad-json"), (Provocation::Large, "client.accepts.large")]
    {
        for (usual, finding) in [(LEFT, Some(Broke)), ("signal: 9 (SIGKILL)", None)] {
            let mut script = opened();
            script.peer.routine.exit = Some(usual.into());
            script.push(EventKind::Provoked { kind });
            ends(&mut script, Some(KILLED));
            assert_eq!(script.finding(rule), finding, "{rule}");
        }
    }
}

#[test]
fn a_run_that_we_cut_short_shows_only_what_the_client_went_on_to_do() {
    let cancelled = notification("notifications/cancelled", json!({"requestId": 0}));
    for (next, survival) in [(None, None), (Some(ping(1)), Some(Held)), (Some(cancelled), Some(Held))] {
        let mut script = opened();
        script.peer.routine.exit = Some(LEFT.into());
        [Provocation::BadJson, Provocation::Large]
            .into_iter()
            .for_each(|kind| script.push(EventKind::Provoked { kind }));
        next.iter().for_each(|message| script.line(Client, message));
        assert_eq!(script.finding("client.survives.bad-json"), survival);
        assert_eq!(script.finding("client.accepts.large"), None);
    }
}

#[test]
fn a_client_that_stays_owes_an_answer_to_a_ping() {
    for (closes, finding) in [(false, Broke), (true, Doubt)] {
        let mut script = opened();
        script.line(Server, &ping(101));
        closes.then(|| script.push(EventKind::Closed { by: Client }));
        script.give_up(101, 10_000);
        assert_eq!(script.finding("client.ping.answered"), Some(finding));
    }
}

#[test]
fn the_answer_to_a_ping_may_have_meta() {
    for (member, finding) in [("_meta", Held), ("status", Broke)] {
        let mut script = opened();
        script.line(Server, &ping(101));
        script.line(Client, &result(101, json!({member: {}})));
        assert_eq!(script.finding("client.ping.empty"), Some(finding));
    }
}

#[test]
fn a_form_must_be_refused_only_by_a_client_that_declared_urls_alone() {
    for (modes, finding) in
        [(json!({}), None), (json!({"url": {}}), Some(Broke)), (json!({"url": {}, "form": {}}), Some(Moot))]
    {
        let mut script = opened();
        script.peer.capabilities = json!({"elicitation": modes});
        script.line(Server, &request(101, "elicitation/create", json!({"message": "?", "requestedSchema": {}})));
        script.line(Client, &result(101, json!({"action": "decline"})));
        assert_eq!(script.finding("client.elicitation.undeclared-mode"), finding);
    }
}

#[test]
fn progress_needs_a_token_that_we_gave() {
    for (token, finding) in [("ours", Held), ("another", Broke)] {
        let mut script = Script::with_client(V2025_11_25, Stdio);
        script.line(Server, &request(101, "roots/list", json!({"_meta": {"progressToken": "ours"}})));
        script.line(Client, &notification("notifications/progress", json!({"progressToken": token, "progress": 1})));
        assert_eq!(script.finding("client.progress.sent"), Some(finding));
    }
}

#[test]
fn rounds_are_bounded_only_if_the_client_was_asked_often_and_then_left() {
    for (rounds, status, finding) in [(4, Some(LEFT), Some(Held)), (4, None, None), (1, Some(LEFT), None)] {
        let mut script = Script::with_client(V2026_07_28, Stdio);
        (0..rounds).for_each(|id| script.ask(&call(id, "a", (id > 0).then_some("again")), &asks_again(id)));
        ends(&mut script, status);
        assert_eq!(script.finding("client.round-trip.bounded"), finding);
    }
}

#[test]
fn a_client_may_follow_the_same_page_up_to_our_patience() {
    for (pages, finding) in [(PATIENCE, Held), (PATIENCE + 1, Broke)] {
        let mut script = opened();
        script.peer.routine.exit = Some(LEFT.into());
        for id in 1..=pages {
            let params = if id == 1 { json!({}) } else { json!({"cursor": "same"}) };
            script.ask(&request(id, "tools/list", params), &result(id, json!({"tools": [], "nextCursor": "same"})));
        }
        ends(&mut script, Some(LEFT));
        assert_eq!(script.finding("client.page.bounded"), Some(finding));
    }
}

#[test]
fn only_quick_reconnections_to_closing_streams_are_a_storm() {
    for (is_provoked, pause_ms, finding) in [(true, 10, Some(Broke)), (true, 200, Some(Held)), (false, 10, None)] {
        let mut script = given_a_session("2025-11-25");
        script.send(&[(":path", "/mcp")], &ping(1));
        is_provoked.then(|| script.push(EventKind::Provoked { kind: Provocation::ClosingStreams }));
        for _ in 0..11 {
            script.ms += pause_ms;
            script.get(&[(":path", "/mcp")]);
        }
        assert_eq!(script.finding("client.stream.backs-off"), finding);
    }
}

#[test]
fn a_request_that_begins_anew_needs_no_session() {
    let [again, _] = opening(2);
    for (message, finding) in [(again, Held), (discovery(2), Held), (ping(2), Broke)] {
        let mut script = given_a_session("2025-11-25");
        script.send(&[(":path", "/mcp"), ("Mcp-Session-Id", "s")], &ping(1));
        script.send(&[(":path", "/mcp")], &message);
        assert_eq!(script.finding("client.session.echoed"), Some(finding), "{message}");
    }
}

#[test]
fn a_probe_for_the_other_era_is_not_a_method_out_of_place() {
    let mut script = opened();
    script.line(Client, &discovery(1));
    script.line(Client, &ping(2));
    assert_eq!(script.finding("client.version.respected"), Some(Held));
}

#[test]
fn an_answer_to_an_early_ping_does_not_show_that_the_client_has_its_session() {
    let mut script = given_a_session("2025-11-25");
    script.send(&[(":path", "/mcp")], &result(101, json!({})));
    script.send(&[(":path", "/mcp"), ("Mcp-Session-Id", "s")], &ping(1));
    assert_eq!(script.finding("client.session.echoed"), Some(Held));
}

#[test]
fn the_id_of_initialize_belongs_to_the_session_that_it_opened() {
    let mut script = given_a_session("2025-11-25");
    script.send(&[(":path", "/mcp"), ("Mcp-Session-Id", "s")], &ping(0));
    assert_eq!(script.finding("client.request.unique-id"), Some(Broke));
}

#[test]
fn a_crash_is_blamed_on_the_form_of_a_flawed_request_whose_usual_form_was_answered() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.ask(&request(101, "mcpassay/no-such-method", Value::Null), &error(101, -32601));
    script.healthy(102);
    script.line(Client, &request("text", "mcpassay/no-such-method", Value::Null));
    script.push(EventKind::Exit { status: "exit status: 1".into() });
    script.line(Client, &ping(103));
    let rules = ["survives.bad-request", "survives.unusual-input"];
    assert_eq!(rules.map(|rule| script.finding(rule)), [Some(Held), Some(Broke)]);
}

#[test]
fn a_crash_is_not_blamed_on_the_health_check_beside_a_slow_unusual_request() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.ask(&request(101, "mcpassay/no-such-method", Value::Null), &error(101, -32601));
    script.healthy(102);
    script.line(Client, &request("text", "mcpassay/no-such-method", Value::Null));
    script.line(Client, &ping(103));
    script.push(EventKind::Exit { status: "exit status: 1".into() });
    script.line(Client, &ping(104));
    let rules = ["survives.concurrency", "survives.unusual-input"];
    assert_eq!(rules.map(|rule| script.finding(rule)), [None, Some(Broke)]);
}

#[test]
fn a_crash_after_news_of_roots_that_were_never_declared_is_blamed_on_that() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.healthy(101);
    script.line(Client, &json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}));
    script.push(EventKind::Exit { status: "exit status: 1".into() });
    script.line(Client, &ping(102));
    assert_eq!(script.finding("survives.stray-message"), Some(Broke));
}

#[test]
fn a_wrapper_tells_of_a_crash_by_its_status() {
    for (code, finding) in [(134, Broke), (137, Broke), (138, Broke), (141, Broke), (1, Held), (130, Held), (143, Held)]
    {
        let mut script = opened();
        script.push(EventKind::Provoked { kind: Provocation::Exit });
        ends(&mut script, Some(&format!("exit status: {code}")));
        assert_eq!(script.finding("client.survives.server-exit"), Some(finding), "{code}");
    }
}
