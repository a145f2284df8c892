//! Scenarios for a server with input that is wrong at one layer: bytes, JSON, the envelope or the parameters.

use crate::server::scenarios::prelude::*;

pub(crate) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let probes =
        |name: &str, aims: &[&str], messages: Vec<Message>| Scenario::new(name, aims, messages.into_iter().map(Probe));
    let invalid = ["jsonrpc.invalid-request.*", "survives.bad-envelope", "http.malformed.status"];
    let probe = || plan.probe();
    // Without a handshake, `missing-meta` covers this.
    let bad_meta = (!plan.peer.stateless()).then(|| Probe(probe().set(&["params", "_meta"], 7)));
    vec![
        probes(
            "bad-json",
            &["jsonrpc.parse-error.*", "survives.bad-json", "http.malformed.status"],
            vec![
                probe().edit(Edit::Truncate(1)),
                probe().raw("{"),
                probe().raw("this is not JSON"),
                probe().edit(Edit::Append(b" x".to_vec().into())),
                probe().replace("\"2.0\"", "'2.0'"),
                probe().raw("[".repeat(5000)),
            ],
        ),
        probes(
            "bad-bytes",
            &["jsonrpc.parse-error.*", "survives.bad-json", "http.malformed.status"],
            vec![
                probe().raw(""),
                probe().raw([0xff, 0xfe, 0, b'{']),
                probe().meta("com.example/text", "MARK").replace("MARK", [0xc3, 0x28]),
            ],
        ),
        probes("not-an-object", &invalid, ["42", "null", "\"ping\"", "{}", "[1]"].map(|text| probe().raw(text)).into()),
        probes(
            "bad-envelope",
            &invalid,
            vec![
                probe().remove(&["jsonrpc"]),
                probe().set(&["jsonrpc"], "1.0"),
                probe().set(&["jsonrpc"], 2.0),
                probe().remove(&["method"]),
                probe().set(&["method"], 7),
            ],
        ),
        probes(
            "bad-id-or-params",
            &invalid,
            vec![
                probe().set(&["id"], json!({"a": 1})),
                probe().set(&["id"], true),
                probe().set(&["id"], 1.5),
                probe().set(&["params"], "text"),
                probe().set(&["params"], json!([])),
                probe().set(&["params"], Value::Null),
            ],
        ),
        probes(
            "null-id",
            &["jsonrpc.id.null-refused", "survives.bad-envelope", "http.malformed.status"],
            vec![probe().set(&["id"], Value::Null)],
        ),
        batches(plan),
        Scenario::new(
            "unknown-method",
            &["jsonrpc.method.not-found", "survives.bad-request", "http.status.unknown-method"],
            // The last three are members of every object in JavaScript or Python.
            ["mcpassay/no-such-method", "constructor", "__proto__", "__init__"]
                .into_iter()
                .flat_map(|method| [Ask(Message::request(method)), Healthy]),
        ),
        Scenario::new(
            "bad-params",
            &["jsonrpc.params.*", "survives.bad-request"],
            bad_params(plan)
                .chunk_by(|a, b| a.method == b.method)
                .flat_map(|of_method| {
                    let refused = of_method.iter().flat_map(|message| [Ask(message.clone()), Healthy]);
                    plan.control(&of_method[0].method).into_iter().chain(refused)
                })
                .chain(bad_meta),
        ),
        probes(
            "stray-messages",
            &["jsonrpc.*.unanswered", "survives.stray-message", "http.notification.status"],
            strays(plan),
        ),
    ]
}

fn batches(plan: &Plan) -> Scenario {
    let mut steps = vec![Batch(vec![plan.probe(), plan.probe()]), Probe(plan.probe().raw("[]"))];
    if plan.peer.revision.has(Feature::Batches) {
        let changed = Message::notification("notifications/cancelled").params(json!({"requestId": "never-sent"}));
        steps.extend([Batch(vec![plan.probe()]), Batch(vec![plan.probe(), changed.clone()]), Batch(vec![changed])]);
        let lists = plan.lists().take(1).collect::<Vec<_>>();
        steps.extend(lists.iter().cloned().map(Ask));
        steps.push(Batch([plan.probe()].into_iter().chain(lists).collect()));
    }
    let aims = [
        "jsonrpc.batch.answered",
        "jsonrpc.batch.empty",
        "jsonrpc.invalid-request.*",
        "survives.bad-envelope",
        "survives.unusual-input",
    ];
    Scenario::new("batches", &aims, steps)
}

pub(crate) fn bad_params(plan: &Plan) -> Vec<Message> {
    let mut cases = vec![
        ("tools/call", json!({})),
        ("tools/call", json!({"name": 7})),
        ("tools/call", json!({"name": ABSENT, "arguments": "text"})),
        ("resources/read", json!({})),
        ("resources/read", json!({"uri": 7})),
        ("prompts/get", json!({})),
        ("prompts/get", json!({"name": 7})),
        ("prompts/get", json!({"name": ABSENT, "arguments": "text"})),
    ];
    cases.extend(LISTS.map(|list| (list.method, json!({"cursor": {}}))));
    if plan.peer.declares("completions") {
        let without_argument = json!({"ref": {"type": "ref/prompt", "name": ABSENT}});
        cases.extend([json!({"ref": 7}), without_argument].map(|params| ("completion/complete", params)));
    }
    if plan.peer.stateless() {
        cases.push(("subscriptions/listen", json!({"notifications": 7})));
    } else {
        cases.extend(["logging/setLevel", "resources/subscribe", "resources/unsubscribe"].map(|it| (it, json!({}))));
    }
    let is_offered = |method| match capability_for(method, plan.peer.revision) {
        Some(capability) => plan.peer.declares(capability),
        None => ["tools", "prompts", "resources"].iter().any(|it| plan.peer.declares(&format!("{it}.listChanged"))),
    };
    let offered = cases.into_iter().filter(|(method, _)| is_offered(method));
    offered.map(|(method, params)| Message::request(method).params(params)).collect()
}

fn strays(plan: &Plan) -> Vec<Message> {
    let response = || plan.probe().remove(&["method"]).remove(&["params"]).set(&["id"], "never-asked");
    let mut messages = vec![
        Message::notification("notifications/mcpassay/unknown"),
        Message::notification(plan.peer.health_method()),
        Message::notification("tools/list"),
        Message::notification("notifications/cancelled"),
        Message::notification("notifications/cancelled").params(json!({"requestId": {"a": 1}})),
        Message::notification("notifications/progress").params(json!({"progressToken": "never-given"})),
    ];
    if !plan.peer.stateless() {
        messages.extend([
            Message::notification("notifications/roots/list_changed"),
            Message::notification("notifications/progress")
                .params(json!({"progressToken": "never-given", "progress": 1})),
            response().set(&["result"], json!({})),
            response().set(&["error"], json!({"code": -32000, "message": "Nothing was asked"})),
        ]);
    }
    messages
}
