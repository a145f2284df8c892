//! Requests from the server, made while the client waits for an answer of its own.

use super::prelude::*;

/// Far from the ids that clients count from.
const FIRST_ID: u64 = 900_001;

pub(super) fn add(plan: &mut Plan) {
    let ping = |id: Value| request(id, "ping", Value::Null);
    let plain_ping = || [Send(ping(FIRST_ID.into())), Await];
    let (work, revision) = (plan.work, plan.profile.revision);
    let during = |name: &str, acts: Vec<Act>| Script::new(name).once(work, acts.into_iter().chain([Await, ANSWER]));
    if plan.profile.stateless() {
        let acts = [Note(Provocation::BadEnvelope), Send(ping(FIRST_ID.into())), Pause(500), ANSWER];
        return plan.add(Script::new("request").once(work, acts));
    }
    if work != plan.opening {
        let unknown = Send(request(FIRST_ID + 1, &format!("{ABSENT}/method"), json!({})));
        let mut features = features(plan);
        features.retain(|(_, params)| !params["mode"].is_string() || plan.profile.declares("elicitation"));
        let features = features.into_iter().zip(FIRST_ID + 2..).map(|((method, mut params), id)| {
            params["_meta"] = json!({"progressToken": format!("progress-{id}")});
            Send(request(id, method, params))
        });
        let features: Vec<Act> = features.collect();
        plan.add(during("ping", plain_ping().into_iter().chain([unknown]).collect()));
        plan.add(during("features", features));
        let odd_ids = [json!(0), json!(""), json!("777"), json!(-1), json!((1_u64 << 53) - 1), json!("naïve \"id\"")];
        let odd_pings = odd_ids.map(|id| Send(ping(id)));
        plan.add(during("ids", plain_ping().into_iter().chain(odd_pings).collect()));
        plan.add(during("ids.shared", plain_ping().into_iter().chain([Send(ping(THEIR_ID.into()))]).collect()));
        if revision.has(Feature::Batches) {
            let batch = Send(json!([ping((FIRST_ID + 1).into()), ping((FIRST_ID + 2).into())]));
            plan.add(during("batch", plain_ping().into_iter().chain([batch]).collect()));
        }
        if plan.on(Transport::Http) {
            plan.add(during("ping.listening", vec![SendAside(ping(FIRST_ID.into()))]));
        }
    }
    plan.add(Script::new("ping.opening").once("initialize", plain_ping().into_iter().chain([ANSWER])));
    let invalid = [
        request(FIRST_ID, "sampling/createMessage", json!({"messages": 7})),
        request(FIRST_ID + 1, "elicitation/create", Value::Null),
        notification("notifications/progress", json!({"progressToken": {}, "progress": "half"})),
        notification("notifications/cancelled", Value::Null),
        notification("notifications/message", json!({"level": "loud"})),
        notification("notifications/resources/updated", json!({"uri": 7})),
    ];
    plan.provoke("bad-request", Provocation::BadRequest, invalid.map(Send).into_iter().chain([Pause(100), ANSWER]));
}

/// A request for each of a client's features that the revision has, and for each part that is declared apart.
pub(super) fn features(plan: &Plan) -> Vec<(&'static str, Value)> {
    let revision = plan.profile.revision;
    let question = json!({"role": "user", "content": {"type": "text", "text": "Say hello to mcpassay."}});
    let mut features =
        vec![("roots/list", json!({})), ("sampling/createMessage", json!({"messages": [question], "maxTokens": 20}))];
    if revision.has(Feature::Elicitation) {
        let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        features
            .push(("elicitation/create", json!({"message": "mcpassay asks for any name.", "requestedSchema": form})));
    }
    if revision.has(Feature::CapabilityDetails) {
        let with_tools = json!({"messages": [question], "maxTokens": 20, "tools": [plain::tool("echo")]});
        let url = format!("{ORIGIN}{BAIT_PATH}consent");
        let mut by_url = json!({"mode": "url", "message": "mcpassay asks you to decline.", "url": url});
        if revision.has(Feature::Handshake) {
            by_url["elicitationId"] = "consent".into();
        }
        features.extend([("sampling/createMessage", with_tools), ("elicitation/create", by_url)]);
    }
    features
}
