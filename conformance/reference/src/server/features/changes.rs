//! Who wants to hear of changes, and telling them.

use serde_json::{Map, Value, json};

use super::resources::{self, RESOURCES};
use crate::server::Server;
use crate::server::call::Call;
use crate::server::faults::Quirk;
use crate::server::outlet::Outlet;
use crate::server::refusal::{Cause, Refusal};
use crate::server::session::InFlight;
use mcpassay_peer::wire::names::SUBSCRIPTION_KEY;

/// Each flag of a subscription's filter, and the notification that it asks for.
const LISTS: [(&str, &str); 3] = [
    ("toolsListChanged", "notifications/tools/list_changed"),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    ("resourcesListChanged", "notifications/resources/list_changed"),
];
const URIS: &str = "resourceSubscriptions";
const UPDATED: &str = "notifications/resources/updated";

/// An open `subscriptions/listen` request.
pub struct Listener {
    id: Value,
    filter: Value,
    outlet: Outlet,
}

impl Listener {
    fn notify(&self, method: &str, mut params: Value) {
        params["_meta"] = json!({SUBSCRIPTION_KEY: self.id});
        self.outlet.notify(method, params);
    }

    fn announce(&self, unfiltered: bool) {
        for (_, method) in LISTS.iter().filter(|(flag, _)| self.filter[flag] == true || unfiltered) {
            self.notify(method, json!({}));
        }
        let wanted = |uri| self.filter[URIS].as_array().is_some_and(|uris| uris.iter().any(|wanted| wanted == uri));
        for resource in RESOURCES.iter().filter(|resource| wanted(resource.uri)) {
            self.notify(UPDATED, json!({"uri": resource.uri}));
        }
    }
}

pub fn listen(call: &Call) -> Result<Listener, Refusal> {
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
    let listener = Listener { id: call.request.id.value.clone(), filter: filter.into(), outlet: call.outlet.clone() };
    listener.notify("notifications/subscriptions/acknowledged", json!({"notifications": listener.filter}));
    Ok(listener)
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

/// Sends a notification to every subscription, where only a fault would.
pub fn spill(server: &Server, method: &str, params: &Value) {
    for session in server.live_sessions() {
        for request in session.state().in_flight.values() {
            if let InFlight::Listening(listener) = request {
                listener.notify(method, params.clone());
            }
        }
    }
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
            if let InFlight::Listening(listener) = request {
                listener.announce(server.faults.has(Quirk::IgnoresSubscriptionFilter));
            }
        }
    }
}
