//! Scenarios in which our server makes a request while the client waits for an answer of its own.

use crate::client::scenarios::prelude::*;

/// Far from the ids that clients count from.
const FIRST_ID: u64 = 900_001;
/// How long a client has to announce that its roots have changed.
const NOTICE_MS: u64 = 600;

pub(crate) fn add(plan: &mut Plan) {
    let ping = |id: Value| request(id, "ping", Value::Null);
    let plain_ping = || [Send(ping(FIRST_ID.into())), Await];
    let (work, revision) = (plan.work, plan.peer.revision);
    let during = |name: &str, acts: Vec<Act>| Script::new(name).once(work, acts.into_iter().chain([Await, ANSWER]));
    if plan.peer.stateless() {
        let mut ids = FIRST_ID..;
        let mut acts = || vec![Note(Provocation::BadEnvelope), Send(ping(ids.next().into())), Pause(300)];
        return plan.add(match plan.later.is_empty() {
            true => Script::new("request").once(work, acts().into_iter().chain([ANSWER])),
            false => plan.before_each("request", |_, _| acts()),
        });
    }
    if work != plan.opening {
        let unknown = Send(request(FIRST_ID + 1, &format!("{ABSENT}/method"), json!({})));
        plan.add(during("ping", plain_ping().into_iter().chain([unknown]).collect()));
        plan.add(features_everywhere(plan));
        super::ids::add(plan);
        if revision.has(Feature::Batches) {
            let batch = |id: u64| Send(json!([ping(id.into()), ping((id + 1).into())]));
            let mut id = FIRST_ID;
            plan.add(plan.before_each("batch", |_, _| {
                id += 3;
                vec![Send(ping(id.into())), Await, batch(id + 1), Await]
            }));
        }
        if plan.on(Transport::Http) {
            plan.add(during("ping.listening", vec![SendAside(ping(FIRST_ID.into()))]));
        }
    }
    let early = [json!(FIRST_ID), json!(0), json!("early")].map(|id| Send(ping(id)));
    plan.add(Script::new("ping.opening").once("initialize", early.into_iter().chain([Await, ANSWER])));
}

/// Asks during each request, on the client's own stream, and in a new session. A person is asked only once.
fn features_everywhere(plan: &Plan) -> Script {
    let (routine, mut ids) = (&plan.peer.routine, FIRST_ID..);
    plan.before_each("features", |method, is_second_page| {
        let is_work = method == plan.work && !is_second_page;
        if routine.by_hand && !is_work {
            return Vec::new();
        }
        let is_last = plan.later.last() == Some(&method);
        let mut acts = Vec::from_iter((routine.renews && is_last && !is_second_page).then_some(Expire));
        acts.extend(feature_acts(plan, &mut ids, Send));
        if is_work && routine.listens && !routine.by_hand {
            acts.extend(feature_acts(plan, &mut ids, SendAside));
        }
        if is_work && !routine.by_hand {
            let spelt = |mut message: Value| {
                message["id"] = format!("request {}", message["id"]).into();
                Send(message)
            };
            acts.extend(feature_acts(plan, &mut ids, spelt));
        }
        acts.extend((is_work && plan.peer.declares("roots.listChanged")).then_some(Pause(NOTICE_MS)));
        acts
    })
}

/// Asks for every feature, declared or not, and then for the details of those that are.
fn feature_acts(plan: &Plan, ids: &mut impl Iterator<Item = u64>, send: fn(Value) -> Act) -> Vec<Act> {
    let mut features = features(plan);
    features.retain(|(_, params)| !params["mode"].is_string() || plan.peer.declares("elicitation"));
    let mut acts = Vec::new();
    for round in [features, details(plan)] {
        for ((method, mut params), id) in round.into_iter().zip(&mut *ids) {
            params["_meta"] = json!({"progressToken": format!("progress-{id}")});
            acts.push(send(request(id, method, params)));
        }
        acts.push(Await);
    }
    acts
}
