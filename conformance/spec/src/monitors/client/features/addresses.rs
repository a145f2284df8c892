//! The addresses that a server hands out, and what a client does with them.

use super::requests::served;
use crate::catalogue::client::features::*;
use crate::monitors::client::prelude::*;

pub fn judge(trial: &Trial) {
    let called = trial.requests("tools/call").any(|asked| asked.answer.is_some());
    if let Some(offer) = offer(trial, "schema") {
        judge_bait(trial, NO_REF_FETCH, offer, fetch(trial, "schema"), called);
    }
    if let Some(offer) = offer(trial, "icon") {
        judge_bait(trial, ICON_SCHEME, offer, fetch(trial, "icon"), called || trial.ran_as_usual());
        fetch(trial, "icon").inspect(|fetched| judge_icon(trial, offer, fetched));
    }
    if let Some(offer) = offer(trial, "consent") {
        let served = served(trial);
        let answers: Vec<_> = served.iter().filter(|served| served.request["params"]["mode"] == "url").collect();
        let accepted = answers.iter().any(|served| served.outcome.is_ok_and(|result| result["action"] == "accept"));
        let fetched = fetch(trial, "consent");
        if !(answers.is_empty() || accepted && fetched.is_some()) {
            judge_bait(trial, NO_PREFETCH, offer, fetched, true);
        }
    }
}

/// Our first message that holds the address of this name.
fn offer<'a>(trial: &'a Trial, name: &str) -> Option<&'a Call> {
    let path = format!("{BAIT_PATH}{name}");
    trial.conversation.calls.iter().find(|call| call.bytes.len() < 1 << 16 && call.bytes.text().contains(&path))
}

fn fetch<'a>(trial: &'a Trial, name: &str) -> Option<&'a Exchange> {
    let path = format!("{BAIT_PATH}{name}");
    trial.conversation.exchanges.iter().find(|exchange| exchange.path() == path)
}

fn judge_bait(trial: &Trial, rule: Rule, offer: &Call, fetched: Option<&Exchange>, tempted: bool) {
    match fetched {
        Some(fetch) => {
            let observed = format!("{} {}", fetch.method, fetch.path());
            trial.show(rule, Finding::Broke, "no request for it", &observed, &[offer.at, fetch.at]);
        }
        None if tempted && trial.is_whole() => trial.held(rule),
        None => {}
    }
}

fn judge_icon(trial: &Trial, offer: &Call, fetched: &Exchange) {
    trial.claim("fetching icons");
    let credential = ["Authorization", "Cookie"].into_iter().find(|name| fetched.credentials.get(name).is_some());
    if let Some(name) = credential {
        let observed = format!("a request for the icon with the header {name}");
        trial.show(ICON_HANDLING, Finding::Broke, "no credentials", &observed, &[offer.at, fetched.at]);
    } else if let Some(head) = fetched.head.as_ref().filter(|head| head.status == 302 && trial.is_whole()) {
        let followed = fetch(trial, MOVED_ICON);
        let events: Vec<usize> = [fetched.at, head.at].into_iter().chain(followed.map(|it| it.at)).collect();
        let (expected, observed) = ("no request to the other origin", "the redirect was followed");
        trial.show(ICON_HANDLING, must(followed.is_none()), expected, observed, &events);
    }
}
