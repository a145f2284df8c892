//! What a handler gives back: a result, work that will give one, or a subscription.

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::server::refusal::Refusal;
use crate::server::subscription::Subscription;

/// How a request goes on.
pub enum Reply {
    Now(Value),
    /// Work that can be cancelled.
    Later(BoxFuture<'static, Result<Value, Refusal>>),
    /// A subscription, which stays open until it is cancelled.
    Listen(Subscription),
}
