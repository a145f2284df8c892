//! Scenarios for a server on the opening, in and out of order, and on the versions that it settles.

use mcpassay_spec::Revision;

use super::prelude::*;
use crate::mcp::dialect::initialize;

/// Dates that no revision has, on either side of those that exist.
const NO_SUCH_VERSIONS: [&str; 2] = ["2099-01-01", "1999-01-01"];

pub(super) fn scenarios(plan: &Plan) -> Vec<Scenario> {
    let mut scenarios = if plan.peer.stateless() { without_handshake(plan) } else { with_handshake(plan) };
    if plan.over(Transport::Stdio) {
        // A client that declares nothing is asked nothing, so no request of the server's is left open by chance.
        scenarios
            .insert(0, Scenario::new("close-input", &["stdio.shutdown.exits"], [Open, CloseInput]).start(Start::Cold));
    }
    scenarios
}

/// A request that needs a session, and that the server can answer.
fn listing(plan: &Plan) -> Option<Message> {
    plan.lists().next()
}

fn with_handshake(plan: &Plan) -> Vec<Scenario> {
    let version = plan.peer.revision.name();
    let opening = || initialize(version, &json!({}));
    let unknown = json!({"com.example/future": {}, "experimental": {"com.example/trial": {}}, "roots": {}});
    let ready = Tell(Message::notification("notifications/initialized"));
    // Over stdio each opening costs a process, so the second date is tried only where it is cheap.
    let versions = &NO_SUCH_VERSIONS[..if plan.over(Transport::Stdio) { 1 } else { 2 }];
    let mut scenarios: Vec<Scenario> = versions
        .iter()
        .map(|date| {
            Scenario::new(
                format!("version-{date}"),
                &["lifecycle.version.{unknown-not-echoed,counter-offer,offer-*}"],
                [Ask(initialize(date, &json!({})))],
            )
        })
        .collect();
    // The same requests in their proper place show whether a refusal was for being early.
    let each_method = || plan.ordinary().filter_map(|candidates| candidates.into_iter().next()).map(Ask);
    let in_order = each_method();
    let lingering = [Listen, Ask(plan.probe()), Pause(50)].into_iter().chain(each_method());
    scenarios.push(Scenario::new(
        "slow-handshake",
        &["lifecycle.initialized.*", "lifecycle.initialize.unknown-capabilities", "survives.unusual-input"],
        [Ask(initialize(version, &unknown))].into_iter().chain(lingering).chain([ready, Healthy]).chain(in_order),
    ));
    // A healthy exchange can come before the early request only on HTTP, where another client makes it.
    let mut before: Vec<_> = plan.over(Transport::Stdio).then(|| Ask(plan.probe())).into_iter().collect();
    before.extend(each_method());
    before.extend(before.is_empty().then(|| Ask(plan.probe())));
    scenarios.push(Scenario::new(
        "out-of-order",
        &["lifecycle.initialize.first", "survives.out-of-order"],
        before.into_iter().chain([Open]).chain(each_method()).chain([
            Ask(opening()),
            // A server may take it as the start of a new handshake, and wait for the end of that.
            Tell(Message::notification("notifications/initialized")),
            Healthy,
        ]),
    ));
    if plan.peer.transport.shares_server() {
        let steps = [Open, As(1), Ask(opening().remove(&["params", "protocolVersion"])), As(0), Healthy, As(2), Open];
        scenarios.push(Scenario::new("bad-opening", &["jsonrpc.params.*", "survives.bad-request"], steps));
    }
    scenarios.into_iter().map(|scenario| scenario.start(Start::Cold)).collect()
}

fn without_handshake(plan: &Plan) -> Vec<Scenario> {
    let request = || listing(plan).unwrap_or(plan.probe());
    let real = Revision::ALL.into_iter().filter(|it| !plan.peer.spoken.contains(it)).map(Revision::name);
    let unspoken = NO_SUCH_VERSIONS.into_iter().chain(["latest"]).chain(real);
    let lacking = [META_CAPABILITIES, META_VERSION].map(|key| request().remove(&["params", "_meta", key]));
    let mut scenarios = vec![
        Scenario::new(
            "no-prelude",
            &["stateless.no-prelude"],
            listing(plan).into_iter().flat_map(|list| [Ask(list.clone()), Healthy, Ask(list)]),
        )
        .start(Start::Cold),
        Scenario::new(
            "unsupported-version",
            &["stateless.{version.*,error.defined-meanings}", "http.version.invalid", "survives.bad-request"],
            // A server may stop checking once it has served a request.
            [Healthy, Ask(request())].into_iter().chain(unspoken.map(|date| Ask(request().meta(META_VERSION, date)))),
        ),
        // A server with both eras may settle on the older one after a request that names no version.
        Scenario::new(
            "missing-meta",
            &["stateless.meta-required", "http.status.missing-meta"],
            [Ask(request())].into_iter().chain(lacking.map(Ask)),
        )
        .start(Start::Last),
    ];
    if !plan.peer.has_handshake() {
        scenarios.push(Scenario::new(
            "old-client",
            &["stateless.initialize.names-versions"],
            [Ask(initialize(crate::mcp::dialect::handshake_revision().name(), &json!({})))],
        ));
    }
    scenarios
}
