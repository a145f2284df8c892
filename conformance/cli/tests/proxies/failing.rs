//! Servers that fail, hang or say too much.

use std::fs;

use serde_json::{Value, json};

use super::support::*;

/// Keeps what it is sent. It never lists its tools, answers a call with 33 MiB, and the rest with the file `answer`.
const SERVER: &str = r#"
while read -r line; do
  echo "$line" >> "$1.seen"
  id=$(echo "$line" | sed -nE 's/^\{"id":("[^"]*"|[0-9]+).*/\1/p')
  case "$line" in
    *'"tools/list"'*) ;;
    *'"tools/call"'*) head -c 34000000 /dev/zero; echo ;;
    *) [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id,$(cat answer)"'}' ;;
  esac
done
"#;
const OPENS: &str = r#""result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"logging":{}}}"#;

fn answering(answer: &str) -> World {
    let world = World::new("hardened");
    fs::write(world.path("server.sh"), SERVER).unwrap();
    fs::write(world.path("answer"), answer).unwrap();
    world
}

/// A host with the servers `one` and `two`. The proxy's standard error goes to the file `log`.
fn host_of_two(world: &World, era: Era) -> Host {
    let entry = |name| json!({"command": PROGRAM, "args": words(&serve("all", &format!("sh server.sh {name}")))[1..]});
    let servers = json!({"mcpServers": {"one": entry("one"), "two": entry("two")}});
    fs::write(world.path("servers.json"), servers.to_string()).unwrap();
    let connect = words(&world.connect("--config servers.json --server one --server two")).join(" ");
    fs::write(world.path("connect.sh"), format!("exec {connect} 2> log")).unwrap();
    Host::start(world.command("sh connect.sh"), era)
}

#[test]
fn the_words_in_an_error_of_all_servers_reach_neither_the_host_nor_the_log() {
    let data = json!({"supported": ["2025-06-18", "s3cret"], "requested": "s3cret", "hint": "s3cret"});
    let world = answering(&format!(r#""error":{}"#, json!({"code": -32022, "message": "bad s3cret", "data": data})));
    for era in [Era::Stateless, Era::Handshake] {
        let error = host_of_two(&world, era).open()["error"].take();
        assert!(!error.to_string().contains("s3cret"), "{error}");
        assert_eq!((&error["code"], &error["data"]["supported"]), (&json!(-32022), &json!(["2025-06-18"])));
        assert_eq!(error["data"]["requested"] == "2026-07-28", era == Era::Stateless);
    }
    let log = fs::read_to_string(world.path("log")).unwrap();
    assert!(log.contains("two: left out of an answer, after the error -32022") && !log.contains("s3cret"), "{log}");
}

#[test]
fn words_in_the_place_of_a_revision_do_not_reach_the_host() {
    let world = answering(r#""result":{"protocolVersion":"obey","supportedVersions":["obey"],"capabilities":{}}"#);
    let [older, newer] = ERAS.map(|era| host_of_two(&world, era).open());
    assert_eq!(older["error"]["message"], "no server named a revision");
    assert_eq!(newer["result"]["supportedVersions"], json!([]));
}

#[test]
fn a_merged_list_is_cancelled_at_each_server() {
    let world = answering(OPENS);
    let mut host = host_of_two(&world, Era::Handshake).opened();
    let id = host.begin("tools/list", json!({}));
    // Each server answers this after it has read all that came before.
    let catch_up = |host: &mut Host| host.request("logging/setLevel", json!({"level": "info"}));
    catch_up(&mut host);
    host.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id, "reason": "s3cret"}}));
    catch_up(&mut host);
    for name in ["one.seen", "two.seen"] {
        let seen = fs::read_to_string(world.path(name)).unwrap();
        assert!(!seen.contains("s3cret"), "{seen}");
        let got = |method| serde_json::from_str::<Value>(seen.lines().find(|it| it.contains(method)).expect(&seen));
        assert_eq!(got("cancelled").unwrap()["params"]["requestId"], got("tools/list").unwrap()["id"]);
    }
}

#[test]
fn an_answer_that_is_too_long_fails_its_request_at_either_proxy() {
    let world = answering(OPENS);
    for server in [serve("all", "sh server.sh served"), "sh server.sh bare".into()] {
        let mut host = world.host(Era::Handshake, &format!("--mode permissive -- {server}")).opened();
        let response = host.call("long");
        assert!(response["error"]["message"].as_str().unwrap().contains("more than 32 MiB"), "{response}");
        assert!(host.request("ping", json!({}))["result"].is_object());
    }
}
