//! Scenarios for a client on versions, capabilities and round trips.

pub(crate) mod lists;

use super::prelude::*;

/// The methods that a server may ask a client to retry.
pub(crate) const RETRIED: [&str; 3] = ["tools/call", "resources/read", "prompts/get"];
/// It is spoiled by trimming or parsing it.
const JSON_STATE: &str = "{ \"b\": 1.0, \"a\": \"é\" } ";

pub(crate) fn add(plan: &mut Plan) {
    if plan.peer.stateless() {
        eras(plan);
        return round_trips(plan);
    }
    let opened_with = |name: &str, edit| Script::new(name).always("initialize", [Answer(vec![edit])]);
    plan.add(super::unknown_version());
    plan.add(opened_with("no-capabilities", set("result.capabilities", json!({}))));
    let asked = plan.peer.routine.version.as_str();
    // No server agrees in a handshake to a revision that has none.
    let is_moot = |revision: Revision| revision == plan.peer.revision || !revision.has(Feature::Handshake);
    if !asked.is_empty() && !asked.parse().is_ok_and(is_moot) {
        plan.add(opened_with("own-version", set("result.protocolVersion", asked)));
    }
}

/// A server from before the revision, which refuses its requests with `code`.
pub(crate) fn older_server(plan: &Plan, code: i64) -> Script {
    let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": "Bad Request"}});
    let refusal = if plan.on(Transport::Http) { status(400, JSON_TYPE, &body.to_string()) } else { error(code) };
    Script::new(format!("older-server.{}", -code)).always(ANY, [Note(Provocation::OlderServer), refusal])
}

fn eras(plan: &mut Plan) {
    let later_only = answers::unsupported_version("2999-01-01", &plan.peer.revision.name().into());
    plan.add(Script::new("unknown-version").always(ANY, [Note(Provocation::Error), refusal(later_only)]));
    if plan.peer.routine.falls_back {
        for code in [-32602, -32000] {
            plan.add(older_server(plan, code));
        }
        if plan.on(Transport::Http) {
            let empty = [Note(Provocation::OlderServer), status(400, "text/plain", "")];
            plan.add(Script::new("older-server.empty").always(ANY, empty));
        }
    }
}

/// A result that asks for a retry.
pub(crate) fn round(mut members: Value) -> [Act; 1] {
    members["resultType"] = "input_required".into();
    [Answer(vec![set("result", members)])]
}

fn inputs(features: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let input = |(index, (method, params))| (format!("input {index} é"), json!({"method": method, "params": params}));
    features.into_iter().enumerate().map(input).collect()
}

fn round_trips(plan: &mut Plan) {
    let methods: Vec<&str> = plan.later.iter().copied().filter(|method| RETRIED.contains(method)).collect();
    let Some(&first) = methods.first() else { return };
    let on_each = |name: &str, add: &dyn Fn(Script, &str) -> Script| {
        methods.iter().fold(Script::new(name), |script, it| add(script, it))
    };
    let state = |state: &str| round(json!({"requestState": state}));
    plan.add(on_each("round-trip.state", &|script, on| {
        script.once(on, state(JSON_STATE)).once(on, state("next")).once(on, state(JSON_STATE))
    }));
    plan.add(on_each("round-trip.endless", &|script, on| script.times(PATIENCE + 1, on, state("again"))));
    let declared = declared_features(plan);
    if !declared.is_empty() {
        let (all, again) = (inputs(declared.clone()), inputs(declared.into_iter().chain(details(plan))));
        let rounds = [json!({"inputRequests": all, "requestState": "first"}), json!({"inputRequests": again})];
        plan.add(on_each("round-trip.inputs", &|script, on| {
            rounds.iter().fold(script, |script, it| script.once(on, round(it.clone())))
        }));
    }
    // A client that refuses one input does not retry, so each has a run of its own.
    for feature in features(plan).into_iter().take(3) {
        let capability = feature.0.split('/').next().unwrap_or_default();
        if !plan.peer.declares(capability) && plan.echoes(Slot::State, first) {
            let asks = round(json!({"inputRequests": inputs([feature]), "requestState": "undeclared"}));
            let acts = [Note(Provocation::BadResult)].into_iter().chain(asks);
            plan.add(Script::new(format!("round-trip.undeclared.{capability}")).once(first, acts));
        }
    }
}
