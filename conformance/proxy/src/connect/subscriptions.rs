//! What is known of a subscription that several servers serve.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// A `subscriptions/listen` that went to every server. The host gets one acknowledgement, once each has spoken.
pub struct Subscription {
    pub id: Value,
    /// The servers that have yet to acknowledge it.
    pub silent: BTreeSet<String>,
    pub granted: Option<Map<String, Value>>,
}
