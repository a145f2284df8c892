//! How a client follows the pages of a list.

use super::prelude::*;
use crate::catalogue::client::patterns::*;

pub(super) fn judge(trial: &Trial) {
    for list in LISTS {
        let pages: Vec<&Asked> = trial.requests(list.method).collect();
        let cursor_of = |page: &Asked| page.request.params().get("cursor").is_some_and(|cursor| !cursor.is_null());
        let mut given: Vec<&Value> = Vec::new();
        let mut followed = 0;
        for (index, page) in pages.iter().enumerate() {
            if cursor_of(page) {
                followed += 1;
                let cursor = &page.request.params()["cursor"];
                let events = [pages[index.saturating_sub(1)].events(), vec![page.request.at]].concat();
                let finding = must(given.iter().rev().any(|known| *known == cursor));
                trial.show(CURSOR_UNCHANGED, finding, "a cursor that the server gave", &brief(cursor), &events);
            }
            let Some(next) = page.result().get("nextCursor") else { continue };
            let goes_on = pages.get(index + 1).is_some_and(|page| cursor_of(page));
            // Two cursors followed show that the client means to read the whole list.
            if followed >= 2 && trial.is_whole() {
                judge_page(trial, list, &pages[..=index], given.last() == Some(&next), goes_on);
            }
            given.push(next);
        }
    }
}

fn judge_page(trial: &Trial, list: List, pages: &[&Asked], repeats: bool, goes_on: bool) {
    let [.., before, page] = pages else { return };
    let items = &page.result()[list.member];
    let events = [before.events(), page.events()].concat();
    if repeats && *items == before.result()[list.member] {
        if pages.len() > PATIENCE {
            let observed = format!("more than {PATIENCE} requests for the same page");
            trial.show(PAGES_BOUNDED, Finding::Broke, "an end to the requests", &observed, &events);
        } else if !goes_on && trial.exit.is_some() == trial.profile.routine.exit.is_some() {
            trial.held(PAGES_BOUNDED);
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
    // Nor has one that never reads this far.
    let finding = must_if_sure(goes_on, trial.ran_as_usual() && trial.profile.routine.reads_four_pages);
    trial.show(rule, finding, "a request for the next page", "none, though earlier cursors were followed", &events);
}
