//! Judges a server's `subscriptions/listen`, and the notifications that it delivers.

use crate::catalogue::server::stateless::*;
use crate::monitors::server::prelude::*;

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

/// Each notification that a subscription can deliver, and the member of the filter that asks for it.
const KINDS: [(&str, &str); 4] = [
    ("notifications/tools/list_changed", "toolsListChanged"),
    ("notifications/prompts/list_changed", "promptsListChanged"),
    ("notifications/resources/list_changed", "resourcesListChanged"),
    ("notifications/resources/updated", "resourceSubscriptions"),
];

/// `subscriptions.tagged`: Every notification of a subscription carries the id of its `subscriptions/listen` request.
pub fn judge(traffic: &ServerTraffic) {
    if !traffic.peer.stateless() {
        return;
    }
    let listens: Vec<&Call> = traffic.calls().iter().filter(|call| call.method() == "subscriptions/listen").collect();
    let tag = |message: &Received, listen: &Call| same_id(&message.meta()[META_SUBSCRIPTION], listen.id());
    let subscribed = |message: &&Received| {
        message.method() == ACKNOWLEDGED || KINDS.iter().any(|(method, _)| *method == message.method())
    };
    // A server with both eras that has not been told which one this is may announce changes in the old way.
    let may_change_era = |call: &&Call| {
        traffic.flaws(call).iter().any(|flaw| flaw.may_change_era())
            && call.meta()[META_VERSION].as_str().is_none_or(|version| version.parse::<Revision>().is_ok())
    };
    let unsettled_at = traffic.calls().iter().find(may_change_era).filter(|_| traffic.peer.has_handshake());
    let is_modern =
        |message: &&Received| message.method() == ACKNOWLEDGED || unsettled_at.is_none_or(|call| message.at < call.at);
    for message in traffic.received().iter().filter(subscribed).filter(is_modern) {
        let tagged = listens
            .iter()
            .any(|listen| tag(message, listen) && (message.exchange.is_none() || message.exchange == listen.exchange));
        let expected = "the id of the subscription that delivers it";
        traffic.on_value(LISTEN_TAGGED, message, &message.meta()[META_SUBSCRIPTION], tagged, expected);
    }
    for listen in listens.into_iter().filter(|listen| traffic.is_plain(listen)) {
        let belongs = |message: &&Received| {
            tag(message, listen) || (message.exchange.is_some() && message.exchange == listen.exchange)
        };
        let delivered: Vec<&Received> =
            traffic.received().iter().filter(|message| message.is_notification()).filter(belongs).collect();
        judge_subscription(traffic, listen, &delivered);
    }
}

/// `subscriptions.served`: A server that declares `listChanged` or `subscribe` acknowledges `subscriptions/listen`.
/// `subscriptions.acknowledged-first`: The first message of a subscription is its acknowledgment.
/// `subscriptions.acknowledges-subset`: An acknowledgment grants nothing that was not asked for.
/// `subscriptions.only-requested`: A subscription delivers only the kinds of notification that it asked for.
fn judge_subscription(traffic: &ServerTraffic, listen: &Call, delivered: &[&Received]) {
    let acknowledged = traffic.notifications(ACKNOWLEDGED).any(|message| message.at > listen.at);
    if acknowledged || traffic.reply(listen).is_telling() {
        traffic.on_reply(LISTEN_SERVED, listen, acknowledged, "an acknowledgment");
    }
    if let Some(first) = delivered.first() {
        let expected = "the acknowledgment";
        let ok = first.method() == ACKNOWLEDGED;
        traffic.on_value(LISTEN_ACKNOWLEDGED_FIRST, first, &first.value["method"], ok, expected);
    }
    let filter = &listen.params()["notifications"];
    // An update may name a part of the resource that was subscribed to, so any subscription allows it.
    let asks = |key: &str| filter[key] == true || !items(&filter[key]).is_empty();
    for message in delivered {
        if message.method() == ACKNOWLEDGED {
            let granted = &message.params()["notifications"];
            let within = |(_, key): &(&str, &str)| match &granted[key] {
                Value::Bool(true) => filter[key] == true,
                uris => items(uris).iter().all(|uri| items(&filter[key]).contains(uri)),
            };
            traffic.on_value(LISTEN_SUBSET, message, granted, KINDS.iter().all(within), "no more than was asked for");
        } else if let Some((_, key)) = KINDS.iter().find(|(method, _)| *method == message.method()) {
            traffic.on_restricted((LISTEN_FILTERED, key), message, asks(key), "only what the filter asks for", || {
                (message.method().into(), vec![listen.at, message.at])
            });
        }
    }
    let later = traffic.calls()[listen.index + 1..].iter().filter(|_| !delivered.is_empty());
    for call in later.take_while(|call| listen.cancelled_at.is_none_or(|at| call.at < at)) {
        let withheld = KINDS.iter().filter(|(_, key)| !asks(key));
        withheld.for_each(|(_, key)| traffic.restricted((LISTEN_FILTERED, key), call));
    }
}
