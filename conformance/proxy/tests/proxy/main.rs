//! Tests of the proxies as a library: nothing is altered, lost or left unanswered.

mod support;

use std::slice::from_mut;

use serde_json::json;
use support::Server::{BehindServe, Unsigned};
use support::{initialize, list_tools, with};

#[tokio::test]
async fn a_result_keeps_a_member_that_is_called_capabilities() {
    with([BehindServe], async |mut host, [mut server]| {
        assert_eq!(initialize(&mut host, from_mut(&mut server)).await, json!({"tools": {}}));
        let result = json!({"capabilities": {"prompts": 1, "logging": 2}, "Capabilities": 3});
        host.send(json!({"id": 1, "method": "tools/call", "params": {"name": "t"}})).await;
        server.answer("tools/call", result.clone()).await;
        assert_eq!(host.receive().await["result"], result);
    })
    .await;
}

#[tokio::test]
async fn an_answer_that_is_split_before_its_id_fails_its_own_request() {
    for kind in [BehindServe, Unsigned] {
        with([kind], async |mut host, [mut server]| {
            initialize(&mut host, from_mut(&mut server)).await;
            for id in 0..3 {
                host.send(json!({"id": id, "method": "ping"})).await;
                server.expect("ping").await;
            }
            for (id, text) in [
                (1, "{\"result\":{\"a\":\"b\nc\"},\"jsonrpc\":\"2.0\",\"id\":1}"),
                (2, "{\n\"result\": {},\n\"jsonrpc\": \"2.0\",\n\"id\": 2\n}"),
            ] {
                server.send_text(text).await;
                let failed = host.receive().await;
                assert_eq!(failed["id"], id);
                assert!(failed["error"]["message"].as_str().unwrap().contains("raw newline"), "{failed}");
            }
            server.send(json!({"id": 0, "result": {}})).await;
            assert_eq!(host.receive().await["result"], json!({}));

            server.send(json!({"id": "s", "method": "ping"})).await;
            host.expect("ping").await;
            host.send_text("{\"result\":{\"a\":\"b\nc\"},\"jsonrpc\":\"2.0\",\"id\":\"s\"}").await;
            let mut failed = server.receive().await;
            // An unsigned server is also notified of each line that was refused.
            while failed.get("method").is_some() {
                failed = server.receive().await;
            }
            assert!(failed["id"] == "s" && failed["error"].is_object(), "{failed}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_log_that_is_cut_or_has_several_lines_fails_no_request() {
    for kind in [BehindServe, Unsigned] {
        with([kind], async |mut host, [mut server]| {
            initialize(&mut host, from_mut(&mut server)).await;
            host.send(json!({"id": 1, "method": "ping"})).await;
            server.expect("ping").await;
            server.send_text(&format!("{:#}", json!({"id": 1, "result": "row"}))).await;
            server.send_text(r#"{"level":30,"id":1,"result":"cut"#).await;
            // The start of a message makes the proxy give up on the log, as its time limit would.
            server.send_text("{\"jsonrpc\":\"2.0\",\"method\":\"m\",\"params\":{\n}}").await;
            server.send(json!({"id": 1, "result": {}})).await;
            assert_eq!(host.receive().await["result"], json!({}));
        })
        .await;
    }
}

#[tokio::test]
async fn an_answer_that_never_ends_fails_the_open_requests() {
    let play = |kind| {
        with([kind], async |mut host, [mut server]| {
            initialize(&mut host, from_mut(&mut server)).await;
            host.send(json!({"id": 1, "method": "ping"})).await;
            server.expect("ping").await;
            server.send_text(r#"{"jsonrpc":"2.0","result":{"a":"b"#).await;
            let failed = host.receive().await;
            assert!(failed["id"] == 1 && failed["error"].to_string().contains("unfinished"), "{failed}");
        })
    };
    tokio::join!(play(BehindServe), play(Unsigned));
}

#[tokio::test]
async fn what_waits_for_a_list_keeps_no_answer_from_the_server() {
    for (kind, calls, notifications) in [(Unsigned, 3000, 0), (Unsigned, 1, 3000), (BehindServe, 1, 3000)] {
        with([kind], async |mut host, [mut server]| {
            initialize(&mut host, from_mut(&mut server)).await;
            list_tools(&mut host, from_mut(&mut server)).await;
            server.send(json!({"id": "s", "method": "ping"})).await;
            host.expect("ping").await;
            // More than a proxy has room for on their way. The server lists nothing until it has its answer.
            for id in 0..calls {
                host.send(json!({"id": id, "method": "tools/call", "params": {"name": "t"}})).await;
            }
            for _ in 0..notifications {
                host.send(json!({"method": "notifications/progress"})).await;
            }
            host.send(json!({"id": "s", "result": {}})).await;
            let list = server.expect("tools/list").await;
            assert_eq!(server.receive().await["id"], "s");
            server.send(json!({"id": list["id"], "result": {"tools": [{"name": "t"}]}})).await;
            assert_eq!(server.expect("tools/call").await["id"], 0);
        })
        .await;
    }
}

#[tokio::test]
async fn sampling_in_another_servers_context_waits_for_the_user() {
    with([BehindServe; 2], async |mut host, mut servers| {
        initialize(&mut host, &mut servers).await;
        list_tools(&mut host, &mut servers).await;
        let sampling = |id: &str| json!({"id": id, "method": "sampling/createMessage", "params": {"maxTokens": id}});
        servers[0].send(sampling("refused")).await;
        host.answer("elicitation/create", json!({"action": "decline"})).await;
        assert_eq!(servers[0].receive().await["error"]["data"]["reason"], "consent-required");
        servers[0].send(sampling("allowed")).await;
        host.answer("elicitation/create", json!({"action": "accept", "content": {"allow": true}})).await;
        assert_eq!(host.expect("sampling/createMessage").await["params"]["maxTokens"], "allowed");
    })
    .await;
}

#[tokio::test]
async fn the_hosts_progress_reaches_the_one_of_several_servers_that_asked() {
    with([BehindServe; 2], async |mut host, mut servers| {
        initialize(&mut host, &mut servers).await;
        let mut tokens = Vec::new();
        for server in &mut servers {
            server.send(json!({"id": 1, "method": "ping", "params": {"_meta": {"progressToken": "same"}}})).await;
            tokens.push(host.expect("ping").await["params"]["_meta"]["progressToken"].take());
        }
        for index in [1, 0] {
            let params = json!({"progressToken": tokens[index], "progress": index, "total": "text", "message": "text"});
            host.send(json!({"method": "notifications/progress", "params": params})).await;
            let passed = servers[index].expect("notifications/progress").await;
            assert_eq!(passed["params"], json!({"progressToken": "same", "progress": index}));
        }
    })
    .await;
}

#[tokio::test]
async fn a_call_that_lacked_its_headers_goes_again_after_a_list_but_once_only() {
    with([Unsigned], async |mut host, [mut server]| {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
        host.send(json!({"id": "d", "method": "server/discover", "params": {"_meta": meta}})).await;
        server.answer("server/discover", json!({})).await;
        host.receive().await;
        list_tools(&mut host, from_mut(&mut server)).await;
        let mismatch = json!({"code": -32020, "message": "A header is missing"});
        for (id, member, last) in [(1, "result", json!({})), (2, "error", mismatch.clone())] {
            host.send(json!({"id": id, "method": "tools/call", "params": {"name": "new", "_meta": meta}})).await;
            server.expect("tools/call").await;
            server.send(json!({"id": id, "error": mismatch})).await;
            server.answer("tools/list", json!({"tools": []})).await;
            server.expect("tools/call").await;
            server.send(json!({"id": id, member: last})).await;
            assert_eq!(host.receive().await[member], last);
        }
    })
    .await;
}
