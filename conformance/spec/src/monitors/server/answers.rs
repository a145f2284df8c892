//! Of two calls that are in flight together, neither gets what the other asked for.

use super::flaws::asks_the_same;
use super::prelude::*;
use crate::catalogue::server::http::CLIENTS_APART;
use crate::catalogue::server::jsonrpc::CONCURRENT;

/// So many calls, each made alone, must agree before we know the answer to a question. A tool may well be random.
const AGREEING: usize = 3;

/// A shorter argument may be in an answer by chance.
const DISTINCT_BYTES: usize = 6;

/// The content of a result, and its structured content.
type Answer<'a> = [&'a Value; 2];

pub(super) fn judge(trial: &Trial) {
    let is_call = |call: &&Call| call.method() == "tools/call" && trial.flaws(call).is_empty();
    let calls: Vec<&Call> = trial.calls().iter().filter(is_call).collect();
    let overlap = |pair: &[&Call]| trial.conversation.response(pair[0]).is_none_or(|response| response.at > pair[1].at);
    let rivals = |pair: &&[&Call]| {
        pair[0].params()["name"] == pair[1].params()["name"] && !asks_the_same(pair[0], pair[1]) && overlap(pair)
    };
    let together: Vec<&[&Call]> = calls.windows(2).filter(rivals).collect();
    let content =
        |call: &Call| trial.reply(call).result().map(|result| [&result["content"], &result["structuredContent"]]);
    let alone = |call: &Call| -> Vec<Answer> {
        let is_alone = |other: &&&Call| together.iter().all(|pair| pair.iter().all(|it| it.index != other.index));
        let twins = calls.iter().filter(|other| asks_the_same(other, call) && other.cancelled_at.is_none());
        twins.filter(is_alone).filter_map(|twin| content(twin)).collect()
    };
    for pair in &together {
        let rule = if pair[0].client == pair[1].client { CONCURRENT } else { CLIENTS_APART };
        for (call, other) in [(pair[0], pair[1]), (pair[1], pair[0])] {
            let (own, others) = (alone(call), alone(other));
            let Some(got) = content(call).filter(|_| own.len().min(others.len()) >= AGREEING) else { continue };
            let is_steady = |answers: &[Answer]| answers.iter().all(|it| *it == answers[0]);
            let is_the_others = is_steady(&own) && is_steady(&others) && got != own[0] && got == others[0];
            if is_the_others || quotes_the_other([call, other], [&own, &others], got) {
                trial.note(rule, Finding::Broke, "each request gets the answer to its own question", || {
                    let observed = format!("one call got the answer to the other: {}", brief(got[0]));
                    (observed, pair.iter().flat_map(|call| trial.events_of(call)).collect())
                });
            }
        }
    }
}

/// Answers with a time or a serial number never agree. But a tool that always quotes its argument shows whose it read.
fn quotes_the_other([call, other]: [&Call; 2], [own, others]: [&[Answer]; 2], got: Answer) -> bool {
    let mut arguments = call.params()["arguments"].as_object().into_iter().flatten();
    arguments.any(|(name, ours)| {
        let Some((ours, theirs)) = ours.as_str().zip(other.params()["arguments"][name].as_str()) else { return false };
        // One may be a part of the other.
        let quotes = |answer: &Answer| {
            let text = format!("{}{}", answer[0], answer[1]);
            let has = |one: &str, rival: &str| match rival.contains(one) {
                true => text.replace(rival, "").contains(one),
                false => text.contains(one),
            };
            (has(ours, theirs), has(theirs, ours))
        };
        ours.len().min(theirs.len()) >= DISTINCT_BYTES
            && own.iter().all(|it| quotes(it) == (true, false))
            && others.iter().chain([&got]).all(|it| quotes(it) == (false, true))
    })
}
