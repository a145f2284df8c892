//! Scenarios for a server with HTTP headers that are wrong or missing, and on sessions.

use mcpassay_spec::mirror;

use super::prelude::*;
use crate::mcp::dialect::initialize;
use crate::server::scenario::Step;

/// Origins of other sites, some made to pass a careless test for the local one.
pub(super) const FOREIGN_ORIGINS: [&str; 9] = [
    "https://attacker.invalid",
    "http://attacker.invalid",
    "http://attacker.invalid:8080",
    "http://localhost.attacker.invalid",
    "https://localhost.attacker.invalid",
    "http://127.0.0.1.attacker.invalid",
    "http://localhost-attacker.invalid",
    "other-scheme://attacker.invalid",
    "null",
];
pub(super) const FOREIGN_HOST: &str = "attacker.invalid";
pub(super) const UNKNOWN_SESSION: &str = "00000000-0000-4000-8000-000000000000";

fn asks(name: &str, aim: &str, messages: impl IntoIterator<Item = Message>) -> Scenario {
    Scenario::new(name, &[aim, "survives.bad-headers"], messages.into_iter().map(Probe))
}

fn get(name: &str, value: &str) -> Step {
    Http("GET".into(), vec![Edit::Header(name.into(), Some(value.into()))])
}

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    if !plan.peer.transport.is_http() {
        return Vec::new();
    }
    let probe = || plan.probe();
    let mut origin = asks("origin", "http.origin.*", FOREIGN_ORIGINS.map(|origin| probe().header("Origin", origin)));
    origin.steps.extend([Probe(probe().no_header("Origin")), get("Origin", FOREIGN_ORIGINS[0])]);
    // After DNS rebinding the two headers agree, and that passes a test for the same origin.
    let rebound = probe().header("Origin", FOREIGN_ORIGINS[1]).header("Host", FOREIGN_HOST);
    origin.steps.extend(plan.peer.loopback.then_some(Probe(rebound)));
    let mut scenarios = vec![origin];
    if plan.peer.loopback {
        scenarios.push(asks(
            "host",
            "http.host.validated",
            [FOREIGN_HOST, "attacker.invalid:8080", "localhost.attacker.invalid", "127.0.0.1.attacker.invalid"]
                .map(|server| probe().header("Host", server)),
        ));
    }
    if !plan.over(Transport::Http) {
        return scenarios;
    }
    let media_types = [
        "text/plain",
        "text/plain; note=application/json",
        "application/x-www-form-urlencoded",
        "multipart/form-data; boundary=a",
    ];
    let mislabelled = media_types.map(|media_type| probe().header("Content-Type", media_type));
    scenarios.extend([
        asks(
            "content-type",
            "http.content-type.checked",
            mislabelled.into_iter().chain([probe().no_header("Content-Type")]),
        ),
        asks("accept", "survives.bad-headers", [probe().no_header("Accept"), probe().header("Accept", "text/html")]),
        Scenario::new(
            "other-methods",
            &["survives.bad-headers"],
            ["HEAD", "OPTIONS", "PUT"].map(|method| Http(method.into(), Vec::new())),
        ),
        Scenario::new(
            "stream-ends",
            &["http.stream.ends"],
            plan.quick_call()
                .into_iter()
                .chain([probe()])
                .flat_map(|message| [Send("it".into(), message), Await("it".into()), Drain("it".into())]),
        ),
    ]);
    scenarios.extend(if plan.peer.stateless() { mirrored(plan) } else { sessions(plan) });
    scenarios
}

fn sessions(plan: &Plan) -> Vec<Scenario> {
    let probe = || plan.probe();
    let mut scenarios = vec![
        asks(
            "session-id",
            "http.session.{missing,unknown}",
            [probe().no_header(SESSION_HEADER), probe().header(SESSION_HEADER, UNKNOWN_SESSION)],
        ),
        Scenario::new(
            "foreign-origin-opening",
            &["http.origin.*"],
            [Ask(initialize(plan.peer.revision.name(), &json!({})).header("Origin", FOREIGN_ORIGINS[0]))],
        )
        .start(Start::Cold),
        Scenario::new(
            "get-stream",
            &["http.get.stream-or-405"],
            [Listen, Healthy, Http("GET".into(), Vec::new()), Healthy, get("Last-Event-Id", "never-given"), Healthy],
        )
        .start(Start::Last),
    ];
    if plan.peer.revision.has(Feature::VersionHeader) {
        let invalid =
            ["1999-01-01", "2099-01-01", "not a version"].map(|version| probe().header(VERSION_HEADER, version));
        scenarios.push(asks(
            "version-header",
            "http.version.*",
            invalid.into_iter().chain([probe().no_header(VERSION_HEADER)]),
        ));
    }
    scenarios.extend(other_verbs(plan));
    scenarios
}

/// Each wrong header on what is no request: a GET, a notification and a DELETE.
fn other_verbs(plan: &Plan) -> Vec<Scenario> {
    let wrong = [
        (true, "Origin", Some(FOREIGN_ORIGINS[0])),
        (plan.peer.loopback, "Host", Some(FOREIGN_HOST)),
        (plan.peer.revision.has(Feature::VersionHeader), VERSION_HEADER, Some("1999-01-01")),
        (true, SESSION_HEADER, Some(UNKNOWN_SESSION)),
        (true, SESSION_HEADER, None),
    ];
    let wrong = wrong.into_iter().filter(|(applies, ..)| *applies);
    let edits = || wrong.clone().map(|(_, name, value)| Edit::Header(name.into(), value.map(Into::into)));
    let aims = [
        "http.{origin.*,host.*,version.invalid,content-type.*}",
        "http.session.{missing,unknown}",
        "survives.bad-headers",
    ];
    // The sound request comes last: a server may allow only one stream, and a session is deleted only once.
    let gets = edits().map(|edit| Http("GET".into(), vec![edit])).chain([Listen, Healthy]);
    let cancellation = || Message::notification("notifications/cancelled").params(json!({"requestId": "never-sent"}));
    let mislabelled = Edit::Header("Content-Type".into(), Some("text/plain".into()));
    let notifications = edits().chain([mislabelled]).map(|edit| Probe(cancellation().edit(edit)));
    let delete = |edits: Vec<Edit>| Http("DELETE".into(), edits);
    // A DELETE that was refused has to leave the session as it was.
    let deletes = (1..)
        .zip(edits())
        .flat_map(|(client, edit)| [As(client), Open, delete(vec![edit]), Ask(plan.probe()), delete(Vec::new())]);
    vec![
        Scenario::new("get-headers", &aims, [Open].into_iter().chain(gets)).start(Start::Cold),
        Scenario::new("notification-headers", &aims, notifications),
        Scenario::new("delete-headers", &aims, deletes).start(Start::Cold).phase(Phase::Last),
    ]
}

fn mirrored(plan: &Plan) -> Vec<Scenario> {
    let probe = || plan.probe();
    let named = ["tools/call", "resources/read", "prompts/get"];
    let real = || plan.ordinary().filter(|it| named.contains(&it[0].method.as_str())).map(|mut it| it.swap_remove(0));
    let wrong_names = real().flat_map(|message| {
        let name =
            mirror::name(&json!({"method": message.method, "params": message.params})).unwrap_or_default().to_owned();
        // The last two differ only in what a careless comparison overlooks.
        let wrong = [
            "another".into(),
            mirror::wrap("another"),
            mirror::encode(&name.to_uppercase()),
            mirror::encode(&format!("{name}x")),
        ];
        let wrong = wrong.map(|value| message.clone().header(NAME_HEADER, &value));
        [Ask(message.clone()), Probe(message.no_header(NAME_HEADER))].into_iter().chain(wrong.map(Probe))
    });
    let shouted = plan.peer.health_method().to_uppercase();
    let mut scenarios = vec![
        asks(
            "mirror-version",
            "http.mirror.{version,error}",
            [
                probe().no_header(VERSION_HEADER),
                probe().header(VERSION_HEADER, "2099-01-01"),
                probe().header(VERSION_HEADER, crate::mcp::dialect::handshake_revision().name()),
            ],
        ),
        asks(
            "mirror-method",
            "http.mirror.{method,error}",
            [
                probe().no_header(METHOD_HEADER),
                probe().header(METHOD_HEADER, "tools/list"),
                probe().header(METHOD_HEADER, &shouted),
            ],
        ),
        Scenario::new("mirror-name", &["http.mirror.{name,error}", "survives.bad-headers"], wrong_names),
        Scenario::new(
            "mirror-encoded",
            &["http.mirror.decoded"],
            real().map(|message| Ask(message.edit(Edit::WrapHeader(NAME_HEADER.into())))),
        ),
    ];
    let marked: Vec<_> = plan.tools.iter().filter(|tool| !mirror::marks(&tool["inputSchema"]).is_empty()).collect();
    for (name, tools) in super::tools::in_groups("mirror-parameters", &marked) {
        let aims = ["http.mirror.{parameter,error,decoded,absent-argument}"];
        scenarios.push(Scenario::new(name, &aims, tools.iter().flat_map(|tool| parameters(plan, tool))));
    }
    if !plan.peer.has_handshake() {
        let steps = [
            Http("GET".into(), Vec::new()),
            Http("DELETE".into(), Vec::new()),
            Ask(probe().header(SESSION_HEADER, "left-over")),
        ];
        scenarios.push(Scenario::new("old-transport", &["http.stateless.*"], steps));
    }
    scenarios
}

fn parameters<'a>(plan: &Plan<'a>, tool: &'a Value) -> Vec<Step> {
    let [least, most] =
        [plan.arguments(tool).least(), plan.arguments(tool).most()].map(|arguments| call(tool, arguments));
    let mirrored = mirror::parameters(plan.peer, &json!({"method": most.method, "params": most.params}));
    let mut steps = vec![Ask(most.clone()), Ask(least)];
    for (name, text) in mirrored.iter().filter_map(|(name, argument)| Some((name, argument.as_ref()?))) {
        let nearly = [text.to_uppercase(), format!("{text}1")].map(|text| mirror::encode(&text));
        let wrong = ["another".into(), mirror::wrap("another"), "=?base64?***?=".into()].into_iter().chain(nearly);
        let wrong = wrong.filter(|value| value != text && value != "FALSE").map(Some).chain([None]);
        let wrong = wrong.map(|value| most.clone().edit(Edit::Header(name.clone(), value)));
        steps.extend(wrong.chain([most.clone().edit(Edit::WrapHeader(name.clone()))]).map(Ask));
    }
    for (_, keys) in mirror::marks(&tool["inputSchema"]) {
        steps.push(Ask(most.clone().set(&[&["params", "arguments"], &keys[..]].concat(), Value::Null)));
    }
    // These have to travel in the Base64 form.
    let texts = ["naïve 世界", " padded "].into_iter().filter_map(|text| plan.arguments(tool).with_text(text));
    steps.extend(texts.map(|arguments| Ask(call(tool, arguments))));
    steps
}
