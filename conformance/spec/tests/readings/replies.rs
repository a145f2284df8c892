//! What is taken to have come of a message. Every monitor rests on this reading.

use mcpassay_spec::conversation::{Reply, read, weight};

use super::script::{headers, modern};
use super::*;

fn reply(script: &Script, id: u64) -> Reply<'_> {
    script.conversation.reply(script.conversation.calls.iter().find(|call| *call.id() == id).unwrap())
}

fn exit() -> EventKind {
    EventKind::Exit { status: "exit status: 3".into() }
}

#[test]
fn an_empty_acknowledgment_ends_the_wait_only_where_the_answer_was_due_in_it() {
    for (transport, expected) in [(Http, Reply::Status(202)), (Sse, Reply::Unknown)] {
        let mut script = Script::opened(V2025_11_25, transport);
        script.post(&[], &ping(101), 202, &Value::Null);
        assert_eq!(reply(&script, 101), expected);
    }
}

#[test]
fn a_server_that_ends_after_we_closed_its_input_is_not_down() {
    let closed = || EventKind::Closed { by: Client };
    for (events, expected) in [([closed(), exit()], Reply::Unknown), ([exit(), closed()], Reply::Down)] {
        let mut script = Script::opened(V2025_11_25, Stdio);
        script.line(Client, &ping(101));
        events.into_iter().for_each(|what| script.push(what));
        assert_eq!(reply(&script, 101), expected);
    }
}

#[test]
fn the_end_of_an_old_stream_concerns_its_own_client_alone() {
    for (by, expected) in [(Server, Reply::Down), (Client, Reply::Unknown)] {
        let (mut script, mut streams) = (Script::opened(V2025_11_25, Sse), Vec::new());
        for client in [1, 2] {
            script.client = client;
            streams.push(script.get(&[]));
            script.post(&[], &ping(100 + u64::from(client)), 202, &Value::Null);
        }
        script.push(EventKind::End { exchange: streams[1], by, error: None });
        [101, 102].into_iter().for_each(|id| script.give_up(id, 10_000));
        assert_eq!([reply(&script, 101), reply(&script, 102)], [Reply::Silence, expected]);
    }
}

#[test]
fn a_paused_stream_is_silent_only_once_it_has_been_resumed() {
    for (resumed_before, resumed_after, expected) in [(false, true, Reply::Silence), (true, false, Reply::Unknown)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let resume = |script: &mut Script, does: bool| does.then(|| script.get(&[("Last-Event-Id", "1")]));
        resume(&mut script, resumed_before);
        let exchange = script.send(&[], &ping(101));
        script.stream(exchange, Some("1"), &Value::Null);
        resume(&mut script, resumed_after);
        script.give_up(101, 10_000);
        assert_eq!(reply(&script, 101), expected);
    }
}

#[test]
fn only_a_successful_body_that_is_labelled_json_must_be_a_message() {
    for (status, media_type, finding) in
        [(200, "application/json", Broke), (500, "application/json", Held), (200, "text/html", Held)]
    {
        let mut script = Script::opened(V2025_11_25, Http);
        let exchange = script.send(&[], &ping(101));
        script.push(EventKind::Status { exchange, status, headers: headers(&[("Content-Type", media_type)]) });
        script.push(EventKind::Body { exchange, bytes: b"<p>".to_vec().into() });
        assert_eq!(script.finding("jsonrpc.message.json"), Some(finding), "{status} {media_type}");
    }
}

#[test]
fn an_error_about_the_request_is_no_throttling_whatever_its_words() {
    for (code, is_known) in [(-32603, false), (-32602, true), (-32600, true), (-32599, false)] {
        let (mut script, mut answer) = (Script::opened(V2025_11_25, Stdio), error(101, code));
        answer["error"]["message"] = "No such tool as rate_limit".into();
        script.ask(&ping(101), &answer);
        assert_eq!(reply(&script, 101).is_response(), is_known, "{code}");
    }
}

#[test]
fn a_result_with_no_id_answers_the_notification_before_it() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.ask(&notification("notifications/unknown", Value::Null), &result(Value::Null, json!({})));
    assert_eq!(script.finding("jsonrpc.notification.unanswered"), Some(Broke));
}

#[test]
fn an_error_with_no_id_goes_to_a_request_that_is_misshapen_in_its_own_era() {
    let (mut script, mut misshapen) = (Script::opened(V2026_07_28, Stdio), modern(102, "tools/list", json!({})));
    misshapen["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = 7.into();
    script.line(Client, &discovery(101));
    script.ask(&misshapen, &error(Value::Null, -32600));
    assert_eq!([101, 102].map(|id| reply(&script, id).code()), [None, Some(-32600)]);
}

#[test]
fn text_that_is_cut_off_or_only_looks_reserved_is_read_safely() {
    assert_eq!(read(br#"["$serde_json::private", 1]"#), Some(json!(["$serde_json::private", 1])));
    assert_eq!(read(br#"["\u00e9"#), None);
    assert!(weight(b"[{},{}]") > weight(br#""[{},{}]""#) + 1000);
}

#[test]
fn evidence_says_what_came_and_in_which_scenario() {
    let mut script = Script::opened(V2025_11_25, Stdio);
    script.push(EventKind::Begin { scenario: "pings".into() });
    script.ask(&ping(101), &error(101, -32601));
    assert_eq!(script.evidence("ping.answered").unwrap().observed, r#"the error -32601 "No.""#);
    script.line(Client, &ping(102));
    script.push(exit());
    let crash = script.evidence("survives.ordinary-use").unwrap();
    assert_eq!(crash.observed, "the process ended (exit status: 3)");
    assert_eq!(script.conversation.scenario_at(crash.events[0]), "pings");
}
