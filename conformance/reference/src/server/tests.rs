//! Tests of what the monitors cannot see. The tests of the `mcpassay` command hold the server to the whole catalogue.

use std::collections::BTreeSet;

use mcpassay_peer::wire::names::{CAPABILITIES_KEY, VERSION_KEY};
use serde_json::{Value, json};

use super::{Connection, Fault, Server};

fn connect() -> Connection {
    Server::new(&[], &[]).unwrap().connect()
}

fn send(connection: &Connection, id: u32, method: &str, mut params: Value) {
    params["_meta"] = json!({VERSION_KEY: "2026-07-28", CAPABILITIES_KEY: {"roots": {}}});
    connection.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string().as_bytes());
}

async fn next(connection: &mut Connection) -> Value {
    serde_json::from_slice(&connection.next().await.unwrap()).unwrap()
}

async fn exchange(connection: &mut Connection, method: &str, params: Value) -> Value {
    send(connection, 1, method, params);
    next(connection).await
}

#[test]
fn fault_names_are_unique() {
    let mut names = BTreeSet::new();
    for fault in Fault::all() {
        assert!(names.insert(fault.name()), "{} is there twice", fault.name());
    }
}

#[tokio::test]
async fn an_id_beyond_64_bits_comes_back_unrounded() {
    let mut connection = connect();
    connection.send(br#"{"jsonrpc":"2.0","id":123456789012345678901234567890,"method":"ping"}"#);
    assert_eq!(
        connection.next().await.unwrap(),
        br#"{"id":123456789012345678901234567890,"jsonrpc":"2.0","result":{}}"#
    );
}

#[tokio::test]
async fn a_duplicate_id_is_refused_and_the_first_request_goes_on() {
    let mut connection = connect();
    send(&connection, 1, "tools/call", json!({"name": "echo", "arguments": {"text": "first"}}));
    send(&connection, 1, "tools/list", json!({}));
    assert_eq!(next(&mut connection).await["error"]["code"], -32600);
    assert_eq!(next(&mut connection).await["result"]["content"][0]["text"], "first");
}

#[tokio::test]
async fn one_tool_is_not_read_only() {
    let (mut connection, mut params, mut writers) = (connect(), json!({}), Vec::new());
    loop {
        let page = exchange(&mut connection, "tools/list", params).await["result"].take();
        let tools = page["tools"].as_array().unwrap().iter();
        writers
            .extend(tools.filter(|tool| tool["annotations"]["readOnlyHint"] != true).map(|tool| tool["name"].clone()));
        let Some(cursor) = page.get("nextCursor") else { break };
        params = json!({"cursor": cursor});
    }
    assert_eq!(writers, ["write_mark"]);
}

#[tokio::test]
async fn request_state_holds_only_unchanged_and_on_the_server_that_issued_it() {
    let mut connection = connect();
    let interim = exchange(&mut connection, "tools/call", json!({"name": "count_roots"})).await;
    let state = interim["result"]["requestState"].as_str().unwrap();
    let answers = json!({"question": {"roots": []}});
    let retry = |state: &str| json!({"name": "count_roots", "requestState": state, "inputResponses": answers});
    assert_eq!(exchange(&mut connection, "tools/call", retry(state)).await["result"]["resultType"], "complete");
    assert_eq!(exchange(&mut connection, "tools/call", retry(&format!("9{state}"))).await["error"]["code"], -32602);
    assert_eq!(exchange(&mut connect(), "tools/call", retry(state)).await["error"]["code"], -32602);
}

#[tokio::test]
async fn work_in_flight_is_answered_when_the_input_ends() {
    let hello =
        json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let call = json!({"name": "echo", "arguments": {"text": "hi"}});
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let input =
        format!("{opening}\n{}", json!([{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}, 7]));
    let mut output = Vec::new();
    Server::new(&[], &[]).unwrap().serve_stdio(input.as_bytes(), &mut output).await.unwrap();
    let batch: Value = serde_json::from_str(str::from_utf8(&output).unwrap().lines().nth(1).unwrap()).unwrap();
    assert_eq!(batch[0]["error"]["code"], -32600);
    assert_eq!(batch[1]["result"]["content"][0]["text"], "hi");
}
