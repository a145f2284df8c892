//! A client whose session has expired is held to the new one as it was to the first.

use mcpassay_spec::provocation::{Provocation, RenewalControl};

use super::clients::{given_a_session, opening};
use super::script::headers;
use super::*;

const ECHOED: &str = "client.session.echoed";
const OLD: &str = "s";
const NEW: &str = "t";
const NONE: &str = "";

fn post(script: &mut Script, session: &str, message: &Value) -> usize {
    script.send(&[(":path", "/mcp"), ("Mcp-Session-Id", session)], message)
}

fn bodiless(script: &mut Script, verb: &str, session: &str, last_event_id: &str) -> usize {
    let all = [
        (":path", "/mcp"),
        (VERSION_HEADER, "2025-11-25"),
        ("Mcp-Session-Id", session),
        ("Last-Event-ID", last_event_id),
    ];
    script.bodiless(verb, &Vec::from_iter(all.into_iter().filter(|(_, value)| !value.is_empty())))
}

fn ready() -> Value {
    notification("notifications/initialized", Value::Null)
}

fn list(id: u64) -> Value {
    request(id, "tools/list", Value::Null)
}

/// A client that had a stream in its first session, has opened another, and has confirmed that in `confirmed_in`.
fn renewed(confirmed_in: &str, provocation: Provocation) -> Script {
    let mut script = given_a_session("2025-11-25");
    script.peer.routine.exit = Some("exit status: 0".into());
    post(&mut script, OLD, &ready());
    let stream = bodiless(&mut script, "GET", OLD, "");
    script.stream(stream, Some("old event"), &Value::Null);
    let expired = post(&mut script, OLD, &list(1));
    script.push(EventKind::Provoked { kind: provocation });
    script.refuse(expired, 404, &[]);
    let [asked, agreed] = opening(2);
    let exchange = post(&mut script, NONE, &asked);
    let given = headers(&[("Content-Type", "application/json"), ("Mcp-Session-Id", NEW)]);
    script.push(EventKind::Status { exchange, status: 200, headers: given });
    script.push(EventKind::Body { exchange, bytes: agreed.to_string().into_bytes().into() });
    post(&mut script, confirmed_in, &ready());
    script
}

/// The client makes its request again in the new session, and is answered on a stream.
fn retry(script: &mut Script) {
    let exchange = post(script, NEW, &list(3));
    script.stream(exchange, Some("new event"), &result(3, json!({"tools": []})));
}

fn end(script: &mut Script) {
    script.push(EventKind::Exit { status: "exit status: 0".into() });
}

#[test]
fn a_new_session_is_confirmed_under_its_own_id() {
    for (session, finding) in [(NEW, Held), (OLD, Broke), (NONE, Broke)] {
        let mut script = renewed(session, Provocation::ErrorStatus);
        retry(&mut script);
        end(&mut script);
        assert_eq!(script.finding("client.initialize.confirmed"), Some(finding), "{session:?}");
    }
}

#[test]
fn only_a_get_for_the_old_stream_may_lack_the_new_id() {
    for (session, last_event_id, pause_ms, finding) in [
        (NEW, "new event", 0, Held),
        (NONE, "new event", 0, Broke),
        (OLD, "new event", 0, Broke),
        (OLD, "old event", 5000, Held),
        (OLD, "", 5000, Held),
        (NONE, "", 0, Doubt),
        (NONE, "", 5000, Broke),
    ] {
        let mut script = renewed(NEW, Provocation::ErrorStatus);
        retry(&mut script);
        script.ms += pause_ms;
        bodiless(&mut script, "GET", session, last_event_id);
        end(&mut script);
        assert_eq!(script.finding(ECHOED), Some(finding), "{session:?} {last_event_id:?} {pause_ms}");
    }
}

#[test]
fn a_request_with_the_old_id_is_excused_only_while_it_may_have_been_under_way() {
    let cancellation = notification("notifications/cancelled", json!({"requestId": 1}));
    for (message, pause_ms, finding) in [
        (list(4), None, Held),
        (list(4), Some(0), Doubt),
        (list(4), Some(5000), Broke),
        (cancellation, Some(5000), Held),
    ] {
        let mut script = renewed(NEW, Provocation::ErrorStatus);
        pause_ms.is_some().then(|| retry(&mut script));
        script.ms += pause_ms.unwrap_or_default();
        post(&mut script, OLD, &message);
        pause_ms.is_none().then(|| retry(&mut script));
        end(&mut script);
        assert_eq!(script.finding(ECHOED), Some(finding), "{message} {pause_ms:?}");
    }
}

#[test]
fn deleting_the_old_session_does_not_delete_the_new_one() {
    for (deleted, findings) in [(&[NEW][..], [Held, Held]), (&[OLD, NEW], [Held, Held]), (&[OLD], [Broke, Doubt])] {
        let mut script = renewed(NEW, Provocation::ErrorStatus);
        retry(&mut script);
        for session in deleted {
            bodiless(&mut script, "DELETE", session, "");
        }
        end(&mut script);
        assert_eq!(["client.session.deleted", ECHOED].map(|rule| script.finding(rule)), findings.map(Some));
    }
}

#[test]
fn what_a_client_leaves_out_after_any_renewal_is_not_put_down_to_a_late_answer() {
    for (omitted, finding) in [(Some("resources/read"), None), (None, Some(Broke))] {
        let mut script = renewed(NEW, Provocation::Late);
        let routine = &mut script.peer.routine;
        routine.methods = ["initialize", "tools/list", "resources/read"].map(Into::into).into();
        let omitted = omitted.into_iter().map(Into::into).collect();
        routine.with_renewal = Some(RenewalControl { omitted, exit: routine.exit.clone() });
        retry(&mut script);
        end(&mut script);
        assert_eq!(script.finding("client.accepts.late"), finding);
    }
}
