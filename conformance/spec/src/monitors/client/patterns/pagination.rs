//! Judges how a client follows the pages of a list.

use crate::catalogue::client::patterns::*;
use crate::monitors::client::prelude::*;

/// `client.cursor.unchanged`: A cursor is sent back exactly as the server gave it.
/// `client.cursor.not-kept`: A cursor is not kept from one session to the next.
pub fn judge(traffic: &ClientTraffic) {
    for list in LISTS {
        let pages: Vec<&Asked> = traffic.requests(list.method).collect();
        let cursor_of = |page: &Asked| page.request.params().get("cursor").is_some_and(|cursor| !cursor.is_null());
        let mut given: Vec<&Value> = Vec::new();
        let mut followed = 0;
        for (index, page) in pages.iter().enumerate() {
            if cursor_of(page) {
                followed += 1;
                let cursor = &page.request.params()["cursor"];
                let events = [pages[index.saturating_sub(1)].events(), vec![page.request.at]].concat();
                let giver = pages[..index].iter().rfind(|earlier| earlier.result().get("nextCursor") == Some(cursor));
                if let Some(giver) = giver {
                    traffic.held(CURSOR_UNCHANGED);
                    judge_kept(traffic, giver, page);
                } else if !given.last().is_some_and(|last| traffic.is_echo(last)) {
                    let expected = "a cursor that the server gave";
                    traffic.show(CURSOR_UNCHANGED, Finding::Broke, expected, &brief(cursor), &events);
                }
            } else if index > 0 && cursor_of(pages[index - 1]) && is_renewed(traffic, pages[index - 1], page) {
                traffic.show(CURSOR_NOT_KEPT, Finding::Held, "", "", &[pages[index - 1].request.at, page.request.at]);
            }
            let Some(next) = page.result().get("nextCursor") else { continue };
            let goes_on = pages.get(index + 1).is_some_and(|page| cursor_of(page));
            // Two cursors followed, here or with ordinary pages, show that the client means to read the whole list.
            if (followed >= 2 || traffic.peer.routine.pages_through.contains(list.method)) && traffic.ran_to_end() {
                judge_page(traffic, list, &pages[..=index], given.last() == Some(&next), goes_on);
            }
            given.push(next);
        }
    }
}

/// Whether the session of `earlier` expired, and the client opened another before it made the request `later`.
fn is_renewed(traffic: &ClientTraffic, earlier: &Asked, later: &Asked) -> bool {
    let (old, new) = (traffic.session(earlier.request).1, traffic.session(later.request).1);
    let has_expired =
        || traffic.exchanges().iter().any(|it| it.status() == Some(404) && it.headers.get(SESSION_HEADER) == old);
    old.is_some() && new.is_some() && old != new && traffic.requests("initialize").count() > 1 && has_expired()
}

/// `client.cursor.not-kept`: A cursor is not kept from one session to the next.
fn judge_kept(traffic: &ClientTraffic, giver: &Asked, page: &Asked) {
    if is_renewed(traffic, giver, page) {
        let (expected, observed) = ("the list from its first page", "a cursor of the session that had expired");
        traffic.show(CURSOR_NOT_KEPT, Finding::Broke, expected, observed, &[giver.events(), page.events()].concat());
    }
}

/// `client.page.bounded`: The client gives up on a list that never ends, within 1,000 pages.
/// `client.cursor.repeated`: A cursor that comes twice, with new items, is not the end of the list.
/// `client.cursor.empty`: An empty string is a cursor, not the end of the list.
/// `client.page.empty`: An empty page that has a cursor is not the end of the list.
fn judge_page(traffic: &ClientTraffic, list: List, pages: &[&Asked], repeats: bool, goes_on: bool) {
    let (before, page) = match pages {
        [.., before, page] => (before, page),
        [first] => (first, first),
        [] => return,
    };
    let items = &page.result()[list.member];
    let events = [before.events(), page.events()].concat();
    if repeats && *items == before.result()[list.member] {
        if pages.len() > PATIENCE {
            let observed = format!("more than {PATIENCE} requests for the same page");
            traffic.show(PAGES_BOUNDED, Finding::Broke, "an end to the requests", &observed, &events);
        } else if !goes_on && traffic.exit.is_some() == traffic.peer.routine.exit.is_some() {
            traffic.held(PAGES_BOUNDED);
        }
        return;
    }
    let rule = match items.as_array() {
        _ if repeats => CURSOR_REPEATED,
        _ if page.result()["nextCursor"] == "" => CURSOR_EMPTY,
        Some(items) if items.is_empty() => PAGE_EMPTY,
        _ => return,
    };
    // A client that stopped with an error has not taken the list for complete.
    let (routine, reads_all) = (&traffic.peer.routine, traffic.peer.routine.pages_through.contains(list.method));
    // One that stops here with ordinary pages too shows nothing by stopping. By hand, that is not tried.
    if !goes_on && !reads_all && !routine.by_hand {
        return;
    }
    let finding = must_if_sure(goes_on, traffic.ran_as_usual() && reads_all);
    let observed = "none, though ordinary cursors are followed";
    traffic.show_lack(rule, finding, "a request for the next page", observed, &events);
}
