//! Scenarios for a server with traffic that is legal but unusual, and must be served.

use crate::server::scenarios::prelude::*;

pub(crate) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let probe = || plan.probe();
    let asks = |name: &str, aim: &str, messages: Vec<Message>| {
        Scenario::new(name, &[aim, "survives.unusual-input"], messages.into_iter().map(Ask))
    };
    let ids = |name: &str, ids: Value| {
        asks(
            &format!("id-{name}"),
            &format!("jsonrpc.id.{name}"),
            items(&ids).iter().map(|id| probe().set(&["id"], id.clone())).collect(),
        )
    };
    let text = |text: &str| probe().meta("com.example/text", text);
    // The text alone comes first, so that a refusal of it is not blamed on what it carries.
    let in_pieces = || vec![probe().edit(Edit::Split), text("plain"), text("世界"), text("世界").edit(Edit::Split)];
    let method = plan.peer.health_method();
    let mut scenarios = vec![
        ids(
            "string",
            json!(["a", "two words \"quoted\" \\ /", "é世😀", "x".repeat(300), "null", "__proto__", "constructor"]),
        ),
        ids("numeric-string", json!(["42", "007"])),
        ids("zero-or-empty", json!([0, ""])),
        ids("negative", json!([-1])),
        ids("large", json!([4_294_967_297_u64, 9_007_199_254_740_991_u64])),
        Scenario::new(
            "id-beyond-double",
            &["jsonrpc.id.beyond-double", "survives.unusual-input"],
            [Probe(probe().set(&["id"], 9_007_199_254_740_993_u64))],
        ),
        asks("whitespace", "accepts.whitespace", vec![probe().edit(Edit::Spaced)]),
        asks(
            "escapes",
            "accepts.escapes",
            vec![
                probe()
                    .replace("\"method\"", r#""\u006dethod""#)
                    .replace(method, format!("\\u{:04x}{}", method.as_bytes()[0], &method[1..])),
            ],
        ),
        asks(
            "unicode",
            "accepts.unicode",
            vec![text("plain"), text("naïve 世界 😀 \u{2028} \u{2029} \u{85} \u{feff}")],
        ),
        asks(
            "unknown-meta",
            "accepts.unknown-meta",
            vec![probe().meta("com.example/trace", json!({"deep": [1, null, {"a": 0.5}]}))],
        ),
        asks("unknown-params", "accepts.unknown-params", vec![probe().set(&["params", UNKNOWN_MEMBER], true)]),
        asks("large-message", "accepts.large-message", vec![text(&"x".repeat(300_000))]),
    ];
    let tokens = [json!(0), json!("7"), json!("")].into_iter();
    let reported = tokens.filter_map(|token| Some(Ask(plan.quick_call()?.meta("progressToken", token))));
    scenarios.push(Scenario::new("progress-tokens", &["progress.token"], reported));
    if plan.peer.stateless() {
        scenarios.extend([
            asks(
                "no-client-info",
                "stateless.client-info-optional",
                vec![probe().remove(&["params", "_meta", META_CLIENT])],
            ),
            Scenario::new(
                "id-reused",
                &["jsonrpc.id.reusable"],
                [
                    Send("first".into(), probe()),
                    Await("first".into()),
                    Drain("first".into()),
                    Ask(probe().id(Id::Of("first".into()))),
                ],
            ),
        ]);
    } else {
        scenarios.push(asks("empty-params", "accepts.empty-params", vec![probe().params(json!({}))]));
    }
    if plan.over(Transport::Stdio) {
        scenarios.extend([
            asks("split", "stdio.accepts.split", in_pieces()),
            asks("crlf", "stdio.accepts.crlf", vec![probe().edit(Edit::Append(b"\r".to_vec().into()))]),
        ]);
    }
    if !plan.peer.transport.is_http() {
        return scenarios;
    }
    scenarios.extend([
        asks("chunked", "http.accepts.chunked", in_pieces()),
        asks(
            "charset",
            "http.accepts.charset",
            vec![probe().header("Content-Type", "application/json; charset=utf-8")],
        ),
        asks("header-case", "http.accepts.header-case", vec![probe().edit(Edit::LowerCaseHeaders)]),
    ]);
    if plan.over(Transport::Http) {
        let lists =
            ["text/event-stream, application/json", "application/json;q=0.9,text/event-stream;q=0.8,text/html;q=0.1"];
        scenarios.extend([
            asks("accept-list", "http.accepts.accept-list", lists.map(|list| probe().header("Accept", list)).into()),
            asks("accept-wildcard", "http.accepts.accept-wildcard", vec![probe().header("Accept", "*/*")]),
        ]);
    }
    scenarios
}
