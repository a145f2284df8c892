//! HTTP headers that are wrong or missing, and sessions.

use mcpassay_spec::mirror;

use super::prelude::*;
use crate::dialect::initialize;
use crate::scenario::Step;

/// Origins of other sites, some made to pass a careless test for the local one.
const FOREIGN_ORIGINS: [&str; 3] =
    ["http://attacker.invalid", "http://localhost.attacker.invalid", "http://127.0.0.1.attacker.invalid"];

fn asks(name: &str, aim: &str, messages: impl IntoIterator<Item = Message>) -> Scenario {
    Scenario::new(name, &[aim, "survives.bad-headers"], messages.into_iter().map(Probe))
}

fn get(name: &str, value: &str) -> Step {
    Http("GET".into(), vec![Edit::Header(name.into(), Some(value.into()))])
}

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    if !plan.profile.transport.is_http() {
        return Vec::new();
    }
    let probe = || plan.probe();
    let mut origin = asks("origin", "http.origin.*", FOREIGN_ORIGINS.map(|origin| probe().header("Origin", origin)));
    origin.steps.extend([Probe(probe().no_header("Origin")), get("Origin", FOREIGN_ORIGINS[0])]);
    let mut scenarios = vec![origin];
    if plan.profile.loopback {
        scenarios.push(asks(
            "host",
            "http.host.validated",
            ["attacker.invalid", "localhost.attacker.invalid"].map(|host| probe().header("Host", host)),
        ));
    }
    if !plan.over(Transport::Http) {
        return scenarios;
    }
    let media_types = ["text/plain", "text/plain; note=application/json", "application/x-www-form-urlencoded"];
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
    scenarios.extend(if plan.profile.stateless() { mirrored(plan) } else { sessions(plan) });
    scenarios
}

fn sessions(plan: &Plan) -> Vec<Scenario> {
    let probe = || plan.probe();
    let unknown = "00000000-0000-4000-8000-000000000000";
    let mut scenarios = vec![
        asks(
            "session-id",
            "http.session.{missing,unknown}",
            [probe().no_header(SESSION_HEADER), probe().header(SESSION_HEADER, unknown)],
        ),
        Scenario::new(
            "foreign-origin-opening",
            &["http.origin.*"],
            [Ask(initialize(plan.profile.revision.name(), &json!({})).header("Origin", FOREIGN_ORIGINS[0]))],
        )
        .start(Start::Cold),
        Scenario::new(
            "get-stream",
            &["http.get.stream-or-405"],
            [Listen, Healthy, Http("GET".into(), Vec::new()), Healthy, get("Last-Event-Id", "never-given"), Healthy],
        )
        .start(Start::Last),
    ];
    if plan.profile.revision.has(Feature::VersionHeader) {
        let invalid = ["1999-01-01", "not a version"].map(|version| probe().header(VERSION_HEADER, version));
        scenarios.push(asks(
            "version-header",
            "http.version.*",
            invalid.into_iter().chain([probe().no_header(VERSION_HEADER)]),
        ));
    }
    scenarios
}

fn mirrored(plan: &Plan) -> Vec<Scenario> {
    let probe = || plan.probe();
    let read = plan
        .resources
        .first()
        .map(|resource| Message::request("resources/read").params(json!({"uri": resource["uri"]})));
    let prompt = plan
        .profile
        .prompts
        .iter()
        .find(|prompt| items(&prompt["arguments"]).iter().all(|argument| argument["required"] != true));
    let prompt = prompt.map(|prompt| Message::request("prompts/get").params(json!({"name": prompt["name"]})));
    let real = [plan.quick_call(), read, prompt].into_iter().flatten();
    let wrong_names = real
        .clone()
        .flat_map(|message| [message.clone().no_header(NAME_HEADER), message.header(NAME_HEADER, "another")]);
    let shouted = plan.profile.probe().to_uppercase();
    let mut scenarios = vec![
        asks(
            "mirror-version",
            "http.mirror.{version,error}",
            [
                probe().no_header(VERSION_HEADER),
                probe().header(VERSION_HEADER, "2099-01-01"),
                probe().header(VERSION_HEADER, crate::dialect::handshake_revision().name()),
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
        asks("mirror-name", "http.mirror.{name,error}", wrong_names),
        Scenario::new(
            "mirror-encoded",
            &["http.mirror.decoded"],
            real.map(|message| Ask(message.edit(Edit::WrapHeader(NAME_HEADER.into())))),
        ),
        Scenario::new(
            "mirror-parameters",
            &["http.mirror.{parameter,error,decoded,absent-argument}"],
            plan.tools.iter().flat_map(|tool| parameters(plan, tool)),
        ),
    ];
    if !plan.profile.has_handshake() {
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
    let mirrored = mirror::parameters(plan.profile, &json!({"method": most.method, "params": most.params}));
    let mut steps: Vec<Step> = Vec::new();
    for (name, _) in mirrored.iter().filter(|(_, argument)| argument.is_some()) {
        let wrong = [None, Some("another"), Some("=?base64?***?=")]
            .map(|value| most.clone().edit(Edit::Header(name.clone(), value.map(Into::into))));
        steps.extend(wrong.into_iter().chain([most.clone().edit(Edit::WrapHeader(name.clone()))]).map(Ask));
    }
    steps.extend((!mirrored.is_empty()).then_some(Ask(least)));
    steps
}
