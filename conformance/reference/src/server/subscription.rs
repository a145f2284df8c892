//! An open `subscriptions/listen` request.

use mcpassay_peer::wire::names::SUBSCRIPTION_KEY;
use serde_json::{Value, json};

use super::outlet::Outlet;

pub struct Subscription {
    pub id: Value,
    pub filter: Value,
    pub outlet: Outlet,
}

impl Subscription {
    pub fn notify(&self, method: &str, mut params: Value) {
        params["_meta"] = json!({SUBSCRIPTION_KEY: self.id});
        self.outlet.notify(method, params);
    }
}
