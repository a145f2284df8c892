//! Spreads one `subscriptions/listen` of the host over several servers.

use serde_json::{Value, json};

use super::host::Call;
use super::merge::items;
use super::names::URI;
use super::remote::Remote;
use super::state::Proxy;
use super::subscriptions::Subscription;
use crate::budget::Credit;
use crate::rpc;

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const RESOURCES: &str = "resourceSubscriptions";

impl Proxy {
    pub async fn subscribe(&self, request: &Value, call: Call) -> Result<Value, Value> {
        let (id, remotes) = (&request["id"], self.running());
        let own_part = |remote: &Remote| {
            let mut request = request.clone();
            if let Some(Value::Array(uris)) = request.pointer_mut(&format!("/params/notifications/{RESOURCES}")) {
                let own = uris.iter().filter_map(|uri| uri.as_str()?.strip_prefix(&remote.name)?.strip_prefix(URI));
                *uris = own.map(Value::from).collect();
            }
            request
        };
        for remote in &remotes {
            self.check_uris(remote, items(&own_part(remote)["params"]["notifications"][RESOURCES]), request).await?;
        }
        let silent = remotes.iter().map(|remote| remote.name.clone()).collect();
        self.subscriptions.borrow_mut().insert(rpc::key(id), Subscription { id: id.clone(), silent, granted: None });
        let outcomes = self.ask_each(remotes, own_part, call).await;
        self.subscriptions.borrow_mut().remove(&rpc::key(id));
        self.successes(outcomes).map(|_| json!({"_meta": {rpc::SUBSCRIPTION_KEY: id}}))
    }

    /// Takes an acknowledgement, and holds back whatever would come before ours.
    pub fn admit_to_subscription(&self, remote: &Remote, message: &Value) -> bool {
        let key = rpc::key(rpc::meta(message, rpc::SUBSCRIPTION_KEY));
        if rpc::method(message) == ACKNOWLEDGED {
            self.acknowledge(key, remote, Some(&message["params"]["notifications"]));
            return false;
        }
        self.subscriptions.borrow().get(&key).is_none_or(|subscription| subscription.silent.is_empty())
    }

    pub fn acknowledge(&self, key: rpc::Key, remote: &Remote, granted: Option<&Value>) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let Some(subscription) = subscriptions.get_mut(&key) else { return };
        if !subscription.silent.remove(&remote.name) {
            return;
        }
        if let Some(granted) = granted {
            let all = subscription.granted.get_or_insert_default();
            for list in ["toolsListChanged", "promptsListChanged", "resourcesListChanged"] {
                all.extend((granted[list] == true).then(|| (list.to_owned(), true.into())));
            }
            for uri in items(&granted[RESOURCES]).iter().filter_map(Value::as_str) {
                let uris = all.entry(RESOURCES).or_insert(json!([])).as_array_mut();
                uris.into_iter().for_each(|uris| uris.push(format!("{}{URI}{uri}", remote.name).into()));
            }
        }
        if let Some(all) = subscription.granted.take_if(|_| subscription.silent.is_empty()) {
            let params = json!({"_meta": {rpc::SUBSCRIPTION_KEY: subscription.id}, "notifications": all});
            self.host.send(&rpc::notification(ACKNOWLEDGED, params), Credit::default());
        }
    }
}
