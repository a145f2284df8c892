//! Which HTTP answers show something about a server, and which may have another cause.

use mcpassay_spec::wire::{SESSION_HEADER, STREAM_TYPE};

use super::script::{headers, modern};
use super::*;

fn listen(script: &mut Script) -> usize {
    let exchange = script.get(&[]);
    script.push(EventKind::Status { exchange, status: 200, headers: headers(&[("Content-Type", STREAM_TYPE)]) });
    exchange
}

#[test]
fn a_get_from_a_foreign_origin_tells_only_if_it_is_served() {
    for (status, finding) in [(200, Some(Broke)), (405, None)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let exchange = script.get(&[("Origin", "http://a.invalid")]);
        script.refuse(exchange, status, &[]);
        assert_eq!(script.finding("http.origin.validated"), finding);
    }
}

#[test]
fn a_request_without_the_version_header_may_be_served_only_as_an_old_clients() {
    for (oldest, answer, finding) in [
        (V2025_03_26, json!({"tools": []}), None),
        (V2025_03_26, json!({"tools": [], "resultType": "complete"}), Some(Doubt)),
        (V2025_11_25, json!({"tools": []}), Some(Broke)),
    ] {
        let mut script = Script::opened(V2026_07_28, Http);
        script.peer.spoken = vec![oldest, V2026_07_28];
        script.healthy(102);
        script.post(&[(VERSION_HEADER, "")], &modern(101, "tools/list", json!({})), 200, &result(101, answer));
        assert_eq!(script.finding("http.mirror.version"), finding);
    }
}

#[test]
fn a_session_has_ended_only_once_its_deletion_was_confirmed() {
    for (status, finding) in [(Some(200), Some(Broke)), (Some(202), Some(Doubt)), (None, None)] {
        let (mut script, [asked, agreed]) = (Script::with_server(V2025_11_25, Http), clients::opening(100));
        let exchange = script.send(&[], &asked);
        let given = headers(&[("Content-Type", "application/json"), (SESSION_HEADER, "s")]);
        script.push(EventKind::Status { exchange, status: 200, headers: given });
        script.push(EventKind::Body { exchange, bytes: agreed.to_string().into_bytes().into() });
        let deletion = script.bodiless("DELETE", &[(SESSION_HEADER, "s")]);
        status.into_iter().for_each(|status| script.refuse(deletion, status, &[]));
        script.post(&[(SESSION_HEADER, "s")], &ping(101), 200, &result(101, json!({})));
        assert_eq!(script.finding("http.session.ended"), finding);
    }
}

#[test]
fn a_second_stream_of_the_old_transport_may_be_throttled() {
    for (status, finding) in [(409, Some(Broke)), (429, None)] {
        let mut script = Script::opened(V2025_11_25, Sse);
        script.client = 1;
        let exchange = script.get(&[]);
        script.refuse(exchange, status, &[]);
        assert_eq!(script.finding("http.session.several"), finding);
    }
}

#[test]
fn a_get_may_be_refused_only_beside_another_that_listens() {
    for (listens, finding) in [(true, Held), (false, Broke)] {
        let mut script = Script::opened(V2025_11_25, Http);
        let post = script.send(&[], &ping(101));
        script.stream(post, None, &result(101, json!({})));
        listens.then(|| listen(&mut script));
        let exchange = script.get(&[]);
        script.refuse(exchange, 409, &[]);
        assert_eq!(script.finding("http.get.stream-or-405"), Some(finding));
    }
}

#[test]
fn a_message_could_have_been_broadcast_only_if_a_get_was_open_by_then() {
    for (is_early, finding) in [(true, Some(Held)), (false, None)] {
        let mut script = Script::opened(V2025_11_25, Http);
        is_early.then(|| listen(&mut script));
        let post = script.send(&[], &slow(101));
        script.stream(post, None, &ping(1));
        listen(&mut script);
        assert_eq!(script.finding("http.stream.no-broadcast"), finding);
    }
}

#[test]
fn the_body_of_a_refusal_is_no_answer_to_a_notification() {
    for (status, is_broken) in [(400, false), (200, true)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.post(&[], &notification("notifications/unknown", Value::Null), status, &error(7, -32601));
        assert_eq!(script.finding("jsonrpc.notification.unanswered") == Some(Broke), is_broken);
    }
}

#[test]
fn a_request_that_is_refused_for_its_body_was_read_and_so_was_its_id() {
    for (id, finding) in [(json!(101), Held), (Value::Null, Doubt)] {
        let mut script = Script::opened(V2025_11_25, Http);
        script.post(&[], &request(101, "mcpassay/no-such-method", Value::Null), 400, &error(id, -32601));
        script.healthy(102);
        assert_eq!(script.finding("jsonrpc.response.same-id"), Some(finding));
    }
}

#[test]
fn a_lost_session_is_blamed_on_what_lost_it_and_not_on_ping() {
    let mut script = Script::opened(V2025_11_25, Http);
    script.healthy(101);
    script.get(&[]);
    let second = script.get(&[]);
    script.refuse(second, 409, &[]);
    script.post(&[], &ping(102), 400, &error(Value::Null, -32000));
    assert_eq!(["ping.answered", "survives.unusual-input"].map(|rule| script.finding(rule)), [Some(Held), Some(Broke)]);
}

#[test]
fn another_verb_may_be_refused_as_such_whatever_its_headers() {
    for (status, finding) in [(405, None), (500, Some(Broke))] {
        let mut script = Script::opened(V2025_11_25, Http);
        let usual = script.get(&[(VERSION_HEADER, "2025-11-25")]);
        script.stream(usual, None, &Value::Null);
        let flawed = script.get(&[(VERSION_HEADER, "1999-01-01")]);
        script.refuse(flawed, status, &[]);
        assert_eq!(script.finding("http.version.invalid"), finding);
    }
}
