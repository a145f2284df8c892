//! Calls that wait for the list with which their tool is checked.

use serde_json::{Value, json};

use super::puppet::*;
use super::support::*;

fn having_listed(world: &World, rest: &str) -> (Puppet, Host) {
    let (mut server, mut host) = Puppet::behind(world, Era::Handshake, rest);
    server.tools = r#"[{"name":"t"}]"#.into();
    let id = host.begin("tools/list", json!({}));
    server.answer(format!(r#"{{"tools":{}}}"#, server.tools));
    host.finish(id);
    (server, host)
}

fn behind_serve(world: &World) -> (Puppet, Host) {
    having_listed(world, &format!("--ask nobody -- {}", serve("all", PUPPET)))
}

fn reply(server: &mut Puppet, member: &str, value: Value) {
    let request = server.hear_any();
    assert_eq!(request["method"], "tools/list");
    server.say(json!({"jsonrpc": "2.0", "id": request["id"], member: value}).to_string());
}

#[test]
fn they_do_not_keep_an_answer_from_the_server() {
    let world = World::new("hardened");
    let (mut server, mut host) = behind_serve(&world);
    server.say(r#"{"jsonrpc":"2.0","id":"asked","method":"ping"}"#);
    let ping = host.receive();
    // More than the proxy has room for on their way.
    for _ in 0..3000 {
        host.begin("tools/call", json!({"name": "t"}));
    }
    host.send(&json!({"jsonrpc": "2.0", "id": ping["id"], "result": {}}));
    assert_eq!([server.hear_any()["method"].take(), server.hear_any()["id"].take()], ["tools/list", "asked"]);
}

#[test]
fn a_list_that_fails_is_tried_again_and_is_no_change() {
    let world = World::new("hardened");
    let (mut server, mut host) = behind_serve(&world);
    let busy = || json!({"code": -32000, "message": "Busy"});
    let id = host.begin("tools/call", json!({"name": "t"}));
    reply(&mut server, "error", busy());
    server.answer("{}");
    assert!(host.finish(id)["result"].is_object());

    let id = host.begin("tools/call", json!({"name": "t"}));
    (0..2).for_each(|_| reply(&mut server, "error", busy()));
    assert_eq!(host.finish(id)["error"], busy());
}

#[test]
fn a_tool_that_is_listed_in_its_old_form_and_a_new_one_has_changed() {
    let world = World::new("hardened");
    let (mut server, mut host) = behind_serve(&world);
    let id = host.begin("tools/call", json!({"name": "t"}));
    (0..2).for_each(|_| reply(&mut server, "result", json!({"tools": [{"name": "t", "title": "New"}, {"name": "t"}]})));
    assert_eq!(reason(&host.finish(id)), "tool-changed");
}

#[test]
fn nothing_overtakes_them_on_the_way_to_an_unsigned_server() {
    let world = World::new("hardened");
    let (mut server, mut host) = having_listed(&world, &format!("--mode permissive -- {PUPPET}"));
    host.begin("tools/call", json!({"name": "t"}));
    host.begin("prompts/list", json!({}));
    host.send(&json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}));
    let methods = [(); 3].map(|()| server.hear()["method"].take());
    assert_eq!(methods, ["tools/call", "prompts/list", "notifications/roots/list_changed"]);
}

#[test]
fn a_tool_that_the_host_never_listed_is_held_to_its_first_form() {
    let world = World::new("hardened");
    let rest = format!("--ask nobody -- {}", serve("all", PUPPET));
    let (mut server, mut host) = Puppet::behind(&world, Era::Stateless, &rest);
    server.tools = r#"[{"name":"t"}]"#.into();
    let id = host.begin("tools/call", json!({"name": "t"}));
    server.answer("{}");
    host.finish(id);
    let id = host.begin("tools/call", json!({"name": "t"}));
    (0..2).for_each(|_| reply(&mut server, "result", json!({"tools": [{"name": "t", "title": "New"}]})));
    assert_eq!(reason(&host.finish(id)), "tool-changed");
}
