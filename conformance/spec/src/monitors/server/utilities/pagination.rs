//! Judges a server's lists: their pages and cursors, and whether they stay the same.

use std::collections::BTreeSet;

use crate::catalogue::server::utilities::*;
use crate::catalogue::server::{features, tools};
use crate::monitors::server::prelude::*;

/// The pages of one pass through a list.
struct Listing<'a> {
    pages: Vec<&'a Received>,
    complete: bool,
}

/// `pagination.cursor.invalid`: A cursor that the server never gave gets the error -32602.
pub fn judge(traffic: &ServerTraffic) {
    for list in LISTS {
        let listings = listings(traffic, list);
        for listing in &listings {
            judge_listing(traffic, list, listing);
        }
        let complete: Vec<&Listing> = listings.iter().filter(|listing| listing.complete).collect();
        complete.windows(2).for_each(|pair| judge_stability(traffic, list, pair[0], pair[1]));
        judge_cursors(traffic, list);
    }
    let answered = traffic.flawed(Flaw::Cursor).filter(|(_, reply)| reply.is_response());
    for (call, reply) in answered.filter(|(_, reply)| reply.code() != Some(METHOD_NOT_FOUND)) {
        traffic.on_reply(CURSOR_INVALID, call, reply.code() == Some(INVALID_PARAMS), "the error -32602");
    }
}

/// The page whose cursor `call` follows.
pub fn page_before<'a>(traffic: &ServerTraffic<'a>, call: &Call) -> Option<&'a Received> {
    let cursor = call.params().get("cursor").filter(|cursor| cursor.is_string())?;
    let earlier = traffic.calls()[..call.index].iter().rev().filter(|other| other.method() == call.method());
    earlier.filter_map(|other| traffic.response(other)).find(|page| page.value["result"]["nextCursor"] == *cursor)
}

/// A server that announces a change after event `at` has said why a later listing differs.
fn changed_between(traffic: &ServerTraffic, events: std::ops::Range<usize>) -> bool {
    traffic.received().iter().any(|message| events.contains(&message.at) && message.method().ends_with("/list_changed"))
}

fn next_cursor(page: &Received) -> &Value {
    &page.value["result"]["nextCursor"]
}

fn keys(list: List, page: &Received) -> impl Iterator<Item = &str> {
    items(&page.value["result"][list.member]).iter().filter_map(move |item| item[list.key].as_str())
}

fn listings<'a>(traffic: &ServerTraffic<'a>, list: List) -> Vec<Listing<'a>> {
    let mut listings: Vec<Listing> = Vec::new();
    for (call, page, _) in traffic.results_of(list.method).filter(|(call, ..)| traffic.flaws(call).is_empty()) {
        let complete = !next_cursor(page).is_string();
        match (call.params().get("cursor"), listings.last_mut()) {
            (None, _) => listings.push(Listing { pages: vec![page], complete }),
            (Some(cursor), Some(listing)) if listing.pages.last().is_some_and(|last| next_cursor(last) == cursor) => {
                listing.pages.push(page);
                listing.complete = complete;
            }
            _ => {}
        }
    }
    listings
}

/// `pagination.ends`: Following `nextCursor` reaches a last page.
/// `tools.name.unique`: No two tools have the same name.
/// `prompts.name.unique`: No two prompts have the same name.
/// `pagination.no-repeats`: No item is on two pages of a list.
fn judge_listing(traffic: &ServerTraffic, list: List, listing: &Listing) {
    let Some(last) = listing.pages.last() else { return };
    // A list that we began to follow is left unfinished only when it goes beyond our limits.
    let mut later = traffic.calls().iter().filter(|call| call.at > last.at);
    let followed = later.any(|call| page_before(traffic, call).is_some_and(|page| page.at == last.at));
    if listing.complete || (listing.pages.len() > 2 && (!followed || listing.pages.len() >= MAX_PAGES)) {
        let endless = (!listing.complete).then(|| format!("a `nextCursor` on each of {} pages", listing.pages.len()));
        traffic.on_message(PAGES_END, last, endless, "a last page");
    }
    let unique = match list.method {
        "tools/list" => Some(tools::NAME_UNIQUE),
        "prompts/list" => Some(features::PROMPT_UNIQUE),
        _ => None,
    };
    // A list that changes under its reader may move an item to another page.
    let has_changed = changed_between(traffic, listing.pages[0].at..last.at);
    let mut earlier = BTreeSet::new();
    for page in &listing.pages {
        let mut here = BTreeSet::new();
        let twice = keys(list, page).fold(None, |twice, key| twice.or((!here.insert(key)).then_some(key)));
        let again = here.iter().find(|key| !has_changed && earlier.contains(*key));
        if let Some(rule) = unique.filter(|_| !here.is_empty()) {
            let repeated = twice.or(again.copied().filter(|_| listing.complete));
            let problem = repeated.map(|key| format!("{} twice", brief(&key.into())));
            traffic.on_message(rule, page, problem, "each name once");
        }
        if listing.pages.len() > 1 && !has_changed {
            let problem = again.map(|key| format!("{} again", brief(&(*key).into())));
            traffic.on_message(PAGES_DISTINCT, page, problem, "items that no earlier page had");
        }
        earlier.append(&mut here);
    }
}

/// `tools.list.same-for-all`: The set of tools does not depend on the connection or on earlier requests, though it may
/// change over time.
/// `resources.list.same-for-all`: The set of resources does not depend on the connection or on earlier requests, though
/// it may change over time.
/// `prompts.list.same-for-all`: The set of prompts does not depend on the connection or on earlier requests, though it
/// may change over time.
/// `tools.list.order`: The same tools are listed in the same order.
fn judge_stability(traffic: &ServerTraffic, list: List, first: &Listing, second: &Listing) {
    let rule = match list.method {
        "tools/list" => tools::LIST_STABLE,
        "resources/list" => features::RESOURCES_STABLE,
        "prompts/list" => features::PROMPTS_STABLE,
        _ => return,
    };
    let [before, after] =
        [first, second].map(|listing| listing.pages.iter().flat_map(|page| keys(list, page)).collect::<Vec<_>>());
    let [before_set, after_set] = [&before, &after].map(|keys| keys.iter().copied().collect::<BTreeSet<_>>());
    let events = || vec![first.pages[0].at, second.pages[0].at];
    let changed = before_set.symmetric_difference(&after_set).next();
    if before != after && changed_between(traffic, first.pages[0].at..usize::MAX) {
        return;
    }
    traffic.note(rule, must(changed.is_none()), "the same items both times", || {
        (format!("{} in only one of two listings", brief(&changed.copied().into())), events())
    });
    // The survey's listing came over another connection, from a client that declared capabilities too.
    let surveyed = match list.method {
        "tools/list" => Some(&traffic.peer.tools),
        "prompts/list" => Some(&traffic.peer.prompts),
        _ => None,
    };
    let declared = first.pages[0].answers.map(|call| &traffic.calls()[call].meta()[META_CAPABILITIES]);
    let comparable = declared.and_then(Value::as_object).is_some_and(|declared| !declared.is_empty());
    if let Some(surveyed) = surveyed.filter(|_| comparable && !changed_between(traffic, 0..usize::MAX)) {
        let names: BTreeSet<&str> = surveyed.iter().filter_map(|item| item[list.key].as_str()).collect();
        let differing = names.symmetric_difference(&before_set).next().copied();
        let problem = differing.map(|name| format!("{} on only one of two connections", brief(&name.into())));
        traffic.on_message(rule, first.pages[0], problem, "the same items on every connection");
    }
    if list.method == "tools/list" && changed.is_none() {
        traffic.note(tools::LIST_ORDER, must(before == after), "the same order both times", || {
            ("another order".into(), events())
        });
    }
}

/// `pagination.cursor.stable`: A cursor that is used twice leads to the same page.
/// `pagination.cursor.accepted`: A cursor that the server has just given leads to a page.
fn judge_cursors(traffic: &ServerTraffic, list: List) {
    let followed: Vec<_> = traffic.asked(list.method).filter(|(call, _)| call.params()["cursor"].is_string()).collect();
    for (index, &(call, reply)) in followed.iter().enumerate() {
        // Only a cursor that is sent again without having been given again is being reused.
        let given_at = page_before(traffic, call).map_or(0, |page| page.at);
        let first_use = followed[..index]
            .iter()
            .rfind(|(other, _)| other.at > given_at && other.params()["cursor"] == call.params()["cursor"]);
        match first_use.and_then(|(first, reply)| reply.result().and(traffic.response(first))) {
            Some(first) => {
                let page = reply.result().and(traffic.response(call));
                let same = page.is_some_and(|page| keys(list, page).eq(keys(list, first)));
                if same || !changed_between(traffic, first.at..usize::MAX) {
                    traffic.on_reply(CURSOR_STABLE, call, same, "the page that this cursor led to before");
                }
            }
            None => traffic.on_reply(CURSOR_ACCEPTED, call, reply.result().is_some(), "the next page"),
        }
    }
}
