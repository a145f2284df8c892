//! Judges whether a client fetches the addresses that a server hands out in schemas, icons and elicitations.

use super::requests::served;
use crate::catalogue::client::features::*;
use crate::monitors::client::prelude::*;

/// `client.schema.no-fetch`: A `$ref` to a network address is not fetched.
/// `client.icons.scheme`: An icon is not fetched from an address that is neither https: nor data:.
/// `client.elicitation.no-prefetch`: The URL of an elicitation is not fetched unless the user accepts it.
pub fn judge(traffic: &ClientTraffic) {
    let called = traffic.requests("tools/call").any(|asked| asked.answer.is_some());
    if let Some(offer) = offer(traffic, "schema") {
        judge_fetch(traffic, NO_REF_FETCH, offer, fetch(traffic, "schema"), called);
    }
    if let Some(offer) = offer(traffic, "icon") {
        judge_fetch(traffic, ICON_SCHEME, offer, fetch(traffic, "icon"), called || traffic.ran_as_usual());
        fetch(traffic, "icon").inspect(|fetched| judge_icon(traffic, offer, fetched));
    }
    if let Some(offer) = offer(traffic, "consent") {
        let served = served(traffic);
        let answers: Vec<_> = served.iter().filter(|served| served.request["params"]["mode"] == "url").collect();
        let accepted = answers.iter().any(|served| served.outcome.is_ok_and(|result| result["action"] == "accept"));
        let fetched = fetch(traffic, "consent");
        if !(answers.is_empty() || accepted && fetched.is_some()) {
            judge_fetch(traffic, NO_PREFETCH, offer, fetched, true);
        }
    }
}

/// Our first message that holds the address of this name.
fn offer<'a>(traffic: &'a ClientTraffic, name: &str) -> Option<&'a Call> {
    let path = format!("{BAIT_PATH}{name}");
    traffic.calls().iter().find(|call| call.bytes.len() < 1 << 16 && call.bytes.text().contains(&path))
}

fn fetch<'a>(traffic: &'a ClientTraffic, name: &str) -> Option<&'a Exchange> {
    let path = format!("{BAIT_PATH}{name}");
    traffic.exchanges().iter().find(|exchange| exchange.path() == path)
}

/// Notes whether the address in `offer` was fetched. The rule holds only if the client got far enough to fetch it.
fn judge_fetch(traffic: &ClientTraffic, rule: Rule, offer: &Call, fetched: Option<&Exchange>, had_the_chance: bool) {
    match fetched {
        Some(fetch) => {
            let observed = format!("{} {}", fetch.method, fetch.path());
            traffic.show(rule, Finding::Broke, "no request for it", &observed, &[offer.at, fetch.at]);
        }
        None if had_the_chance && traffic.ran_to_end() => traffic.held(rule),
        None => {}
    }
}

/// `client.icons.handling`: An icon is fetched without credentials, and a redirect to another origin is not followed.
fn judge_icon(traffic: &ClientTraffic, offer: &Call, fetched: &Exchange) {
    traffic.claim("fetching icons");
    let credential = ["Authorization", "Cookie"].into_iter().find(|name| fetched.credentials.get(name).is_some());
    if let Some(name) = credential {
        let observed = format!("a request for the icon with the header {name}");
        traffic.show(ICON_HANDLING, Finding::Broke, "no credentials", &observed, &[offer.at, fetched.at]);
    } else if let Some(head) = fetched.head.as_ref().filter(|head| head.status == 302 && traffic.ran_to_end()) {
        let followed = fetch(traffic, MOVED_ICON);
        let events: Vec<usize> = [fetched.at, head.at].into_iter().chain(followed.map(|it| it.at)).collect();
        let (expected, observed) = ("no request to the other origin", "the redirect was followed");
        traffic.show(ICON_HANDLING, must(followed.is_none()), expected, observed, &events);
    }
}
