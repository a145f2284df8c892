//! Subscriptions, and the notifications that lists and resources have changed.

use serde_json::{Map, Value, json};

use super::resources::{self, RESOURCES};
use crate::server::call::Call;
use crate::server::faults::Quirk;
use crate::server::refusal::{Cause, Refusal};
use crate::server::state::InFlight;
use crate::server::state::Server;
use crate::server::subscription::Subscription;

/// Each flag of a subscription's filter, and the notification that it asks for.
const LISTS: [(&str, &str); 3] = [
    ("toolsListChanged", "notifications/tools/list_changed"),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    ("resourcesListChanged", "notifications/resources/list_changed"),
];
const URIS: &str = "resourceSubscriptions";
const UPDATED: &str = "notifications/resources/updated";

fn announce_to(subscription: &Subscription, unfiltered: bool) {
    for (_, method) in LISTS.iter().filter(|(flag, _)| subscription.filter[flag] == true || unfiltered) {
        subscription.notify(method, json!({}));
    }
    let wanted = |uri| subscription.filter[URIS].as_array().is_some_and(|uris| uris.iter().any(|wanted| wanted == uri));
    for resource in RESOURCES.iter().filter(|resource| wanted(resource.uri)) {
        subscription.notify(UPDATED, json!({"uri": resource.uri}));
    }
}

pub fn listen(call: &Call) -> Result<Subscription, Refusal> {
    let asked =
        call.request.params["notifications"].as_object().ok_or_else(|| Cause::BadParams.about("notifications"))?;
    let mut filter = Map::new();
    for (name, value) in asked {
        let well_typed = match name.as_str() {
            URIS => value.as_array().is_some_and(|uris| uris.iter().all(Value::is_string)),
            _ if LISTS.iter().any(|(flag, _)| flag == name) => value.is_boolean(),
            _ => continue,
        };
        if !well_typed {
            return Err(Cause::BadParams.about(name));
        }
        filter.insert(name.clone(), value.clone());
    }
    let subscription =
        Subscription { id: call.request.id.value.clone(), filter: filter.into(), outlet: call.outlet.clone() };
    subscription.notify("notifications/subscriptions/acknowledged", json!({"notifications": subscription.filter}));
    Ok(subscription)
}

pub fn subscribe(call: &Call) -> Result<Value, Refusal> {
    resources::requested(call)?;
    call.session.state().subscribed.insert(call.request.text("/uri")?.to_owned());
    Ok(json!({}))
}

pub fn unsubscribe(call: &Call) -> Result<Value, Refusal> {
    let uri = call.request.text("/uri")?;
    if !call.faults().has(Quirk::IgnoresUnsubscribe) {
        call.session.state().subscribed.remove(uri);
    }
    Ok(json!({}))
}

/// Tells every client, as far as it asked to be told, that each list and each resource is worth fetching again.
pub fn announce(server: &Server) {
    for session in server.live_sessions() {
        let state = session.state();
        if let Some(outlet) = state.background.as_ref().filter(|_| state.ready) {
            LISTS.iter().for_each(|(_, method)| outlet.notify(method, json!({})));
            state.subscribed.iter().for_each(|uri| outlet.notify(UPDATED, json!({"uri": uri})));
        }
        for request in state.in_flight.values() {
            if let InFlight::Listening(subscription) = request {
                announce_to(subscription, server.faults.has(Quirk::IgnoresSubscriptionFilter));
            }
        }
    }
}
