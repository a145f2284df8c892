//! Of two calls that are in flight together, neither gets what the other asked for.

use super::flaws::asks_the_same;
use super::prelude::*;
use crate::catalogue::server::http::CLIENTS_APART;
use crate::catalogue::server::jsonrpc::CONCURRENT;

/// So many calls, each made alone, must agree before we know the answer to a question. A tool may well be random.
const AGREEING: usize = 3;

pub(super) fn judge(trial: &Trial) {
    let is_call = |call: &&Call| call.method() == "tools/call" && trial.flaws(call).is_empty();
    let calls: Vec<&Call> = trial.calls().iter().filter(is_call).collect();
    let overlap = |pair: &[&Call]| trial.talk.response(pair[0]).is_none_or(|response| response.at > pair[1].at);
    let rivals = |pair: &&[&Call]| {
        pair[0].params()["name"] == pair[1].params()["name"] && !asks_the_same(pair[0], pair[1]) && overlap(pair)
    };
    let together: Vec<&[&Call]> = calls.windows(2).filter(rivals).collect();
    let content =
        |call: &Call| trial.reply(call).result().map(|result| [&result["content"], &result["structuredContent"]]);
    let usual = |call: &Call| {
        let is_alone = |other: &&&Call| together.iter().all(|pair| pair.iter().all(|it| it.index != other.index));
        let twins = calls.iter().filter(|other| asks_the_same(other, call) && other.cancelled_at.is_none());
        let answers: Vec<_> = twins.filter(is_alone).filter_map(|twin| content(twin)).collect();
        answers.first().copied().filter(|first| answers.len() >= AGREEING && answers.iter().all(|it| it == first))
    };
    for pair in &together {
        let Some((first, second)) = usual(pair[0]).zip(usual(pair[1])).filter(|(first, second)| first != second) else {
            continue;
        };
        let rule = if pair[0].client == pair[1].client { CONCURRENT } else { CLIENTS_APART };
        for (call, others) in [(pair[0], second), (pair[1], first)] {
            if content(call) == Some(others) {
                trial.note(rule, Finding::Broke, "each request gets the answer to its own question", || {
                    let observed = format!("one call got the answer to the other: {}", brief(others[0]));
                    (observed, pair.iter().flat_map(|call| trial.events_of(call)).collect())
                });
            }
        }
    }
}
