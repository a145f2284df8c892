//! What cannot be carried fails alone and with its cause, and every request gets an answer.

use serde_json::{Value, json};

use super::puppet::*;
use super::support::*;

fn served() -> String {
    format!("-- {}", serve("all", PUPPET))
}

/// Values that no profile carries, and then those that `paper` does not, each with a word of its cause.
fn flaws(profile: &str) -> Vec<(Vec<u8>, &'static str)> {
    let nested = |depth| ("[".repeat(depth) + &"]".repeat(depth)).into_bytes();
    let mut all = vec![(nested(1001), "1000 deep"), (br#"{"a":1,"a":2}"#.into(), "one name")];
    all.extend(
        [&b"NaN"[..], b"-Infinity", b"\"\xff\"", b"\"\t\"", b"[1,]", b"01"].map(|text| (text.into(), "as JSON")),
    );
    if profile == "paper" {
        let altered = ["9007199254740993", "0.123456789012345678", "1e999", "1e-999", "-0.0", r#""\ud83d""#];
        all.extend(altered.map(Vec::from).into_iter().chain([nested(100)]).map(|text| (text, "paper")));
    }
    all
}

fn holding(before: &str, value: &[u8], after: &str) -> Vec<u8> {
    [before.as_bytes(), value, after.as_bytes()].concat()
}

#[track_caller]
fn assert_fails(response: &Value, id: impl Into<Value>, cause: &str) {
    assert_eq!((&response["id"], reason(response)), (&id.into(), "malformed-json"));
    assert!(response["error"]["message"].as_str().unwrap().contains(cause), "{response}");
}

#[test]
fn a_flawed_request_or_answer_of_either_end_fails_that_request_alone() {
    for profile in PROFILES {
        let world = World::new(profile);
        let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, &served());
        let waiting = host.begin("prompts/get", json!({}));
        server.hear();
        for (flaw, cause) in flaws(profile) {
            host.send_text(holding(r#"{"method":"ping","params":{"a":"#, &flaw, r#"},"id":"h"}"#));
            assert_fails(&host.receive(), "h", cause);

            let id = host.begin("tools/call", json!({"name": "t"}));
            server.answer(holding(r#"{"a":"#, &flaw, "}"));
            assert_fails(&host.finish(id), id, cause);

            server.say(holding(r#"{"method":"ping","params":{"a":"#, &flaw, r#"},"id":"s"}"#));
            assert_fails(&server.hear(), "s", cause);

            server.say(r#"{"jsonrpc":"2.0","id":"s","method":"ping"}"#);
            host.receive();
            host.send_text(holding(r#"{"result":{"a":"#, &flaw, r#"},"id":"s"}"#));
            assert_fails(&server.hear(), "s", cause);
        }
        for log in [format!(r#"{{"level":30,"id":{waiting}}}"#), format!(r#"sending {{"id":{waiting},"result":NaN}}"#)]
        {
            server.say(log);
        }
        server.say(format!(r#"{{"jsonrpc":"2.0","id":{waiting},"result":{{"a":1.0}}}}"#));
        assert_eq!(host.finish(waiting)["result"]["a"].as_f64(), Some(1.0));
    }
}

#[test]
fn a_flawed_tool_takes_no_other_with_it() {
    for profile in PROFILES {
        let world = World::new(profile);
        let (mut server, mut host) = Puppet::behind(&world, Era::Stateless, &served());
        for (flaw, cause) in flaws(profile) {
            let id = host.begin("tools/list", json!({}));
            server.answer(holding(r#"{"tools":[{"name":"a"},{"maximum":"#, &flaw, r#","name":"b"},{"name":"c"}]}"#));
            assert_eq!(host.finish(id)["result"]["tools"], json!([{"name": "a"}, {"name": "c"}]));
            let id = host.begin("tools/call", json!({"name": "b"}));
            assert_fails(&host.finish(id), id, cause);
        }
    }
}

#[test]
fn each_message_of_a_batch_stands_alone() {
    let world = World::new("hardened");
    let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, &served());
    host.send_text(
        r#"[{"id":"a","method":"ping","params":{"a":NaN}},{"id":"b","method":"ping"},{"id":"c","method":"ping"}]"#,
    );
    let _ = (server.hear(), server.hear());
    server.say(r#"[{"id":"b","result":{"a":NaN}},{"id":"c","result":{}}]"#);
    let answers = host.receive();
    let failed = |id: &str| answers.as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["error"].is_object();
    assert_eq!(["a", "b", "c"].map(failed), [true, true, false]);
}

#[test]
fn a_line_that_is_too_long_fails_its_own_request() {
    let world = World::new("hardened");
    let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, &served());
    let (long, waiting) = (format!(r#"{{"a":"{}"}}"#, "a".repeat(32 << 20)), host.begin("ping", json!({})));
    server.hear();
    host.send_text(format!(r#"{{"method":"ping","params":{long},"id":"h"}}"#));
    assert_fails(&host.receive(), "h", "32 MiB");
    let id = host.begin("ping", json!({}));
    server.answer(long);
    assert_fails(&host.finish(id), id, "32 MiB");
    server.say(format!(r#"{{"id":{waiting},"result":{{}}}}"#));
    assert!(host.finish(waiting)["result"].is_object());
}

#[test]
fn an_unsigned_servers_flawed_answer_and_rounded_id_reach_their_requests() {
    let world = World::new("hardened");
    for rest in [served(), format!("--mode permissive -- {PUPPET}")] {
        let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, &rest);
        let id = host.begin("ping", json!({}));
        server.answer(r#"{"a":NaN}"#);
        assert_fails(&host.finish(id), id, "as JSON");
        host.send(&json!({"id": 1_234_567_890_123_456_789_u64, "method": "ping"}));
        server.hear();
        server.say(r#"{"id":1234567890123456800,"result":{}}"#);
        host.finish(1_234_567_890_123_456_789);
    }
}

#[test]
fn a_servers_request_fails_if_it_or_its_answer_is_changed_on_the_way() {
    let world = World::new("hardened");
    let served = words(&serve("all", PUPPET)).join(" ");
    let change = r#"while read -r line; do printf '%s\n' "$line" | sed 's/"hello"/"jello"/'; done"#;
    std::fs::write(world.path("tamper.sh"), format!("{change} | {served} | {change}")).unwrap();
    let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, "-- sh tamper.sh");
    server.say(r#"{"id":1,"method":"ping"}"#);
    host.receive();
    host.send(&json!({"id": 1, "result": {"a": "hello"}}));
    assert_eq!(reason(&server.hear()), "bad-mac");
    server.say(r#"{"id":2,"method":"ping","params":{"a":"hello"}}"#);
    assert_eq!(reason(&server.hear()), "bad-mac");
}

#[test]
fn a_member_that_differs_only_in_case_hides_no_request() {
    let world = World::new("hardened");
    let (mut server, mut host) = Puppet::behind(&world, Era::Stateless, &served());
    let sampling = json!({"method": "sampling/createMessage"});
    for result in [
        json!({"InputRequests": {"a": sampling}}),
        json!({"inputReque\u{17f}ts": {"a": sampling}}),
        json!({"inputRequests": {"a": {"method": "ping", "METHOD": "sampling/createMessage"}}}),
    ] {
        let id = host.begin("prompts/get", json!({}));
        server.answer(result.to_string());
        assert_eq!(reason(&host.finish(id)), "malformed-message");
    }
}

#[test]
fn nulls_in_place_of_absent_members_arrive_as_they_were() {
    let world = World::new("hardened");
    let (mut server, mut host) = Puppet::behind(&world, Era::Handshake, &format!("-- {}", serve("all", PUPPET)));
    for (params, mut response) in [
        (json!(null), json!({"result": {"_meta": null, "inputRequests": null}, "error": null})),
        (json!({"_meta": null}), json!({"result": null, "method": null, "error": {"code": 1, "message": "No"}})),
    ] {
        let request = json!({"jsonrpc": "2.0", "id": "n", "method": "prompts/list", "params": params});
        host.send(&request);
        assert_eq!(server.hear(), request);
        (response["jsonrpc"], response["id"]) = ("2.0".into(), "n".into());
        server.say(response.to_string());
        assert_eq!(host.receive(), response);
    }
}
