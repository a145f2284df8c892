//! Judges, by their content, whether two tool calls that are in flight together each get their own answer.

use crate::catalogue::server::http::CLIENTS_APART;
use crate::catalogue::server::jsonrpc::CONCURRENT;
use crate::monitors::server::prelude::*;

/// So many calls, each made alone, must agree before we know the answer to a question. A tool may well be random.
const AGREEING: usize = 3;

/// A shorter argument may be in an answer by chance.
const DISTINCT_BYTES: usize = 6;

/// What a tool gave, without its metadata.
#[derive(Clone, Copy, PartialEq)]
struct Answer<'a> {
    content: &'a Value,
    structured: &'a Value,
    is_error: bool,
}

/// Which of two calls an answer belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    This,
    Other,
}

/// Finds the pairs of different calls to one tool that were in flight together.
pub fn judge(traffic: &ServerTraffic) {
    let is_call = |call: &&Call| call.method() == "tools/call" && traffic.flaws(call).is_empty();
    let calls: Vec<&Call> = traffic.calls().iter().filter(is_call).collect();
    let overlap = |pair: &[&Call]| traffic.response(pair[0]).is_none_or(|response| response.at > pair[1].at);
    let compete = |pair: &&[&Call]| {
        pair[0].params()["name"] == pair[1].params()["name"] && !asks_the_same(pair[0], pair[1]) && overlap(pair)
    };
    let together: Vec<&[&Call]> = calls.windows(2).filter(compete).collect();
    let alone = |call: &Call| -> Vec<Answer> {
        let is_alone = |other: &&&Call| together.iter().all(|pair| pair.iter().all(|it| it.index != other.index));
        let repeats = calls.iter().filter(|other| asks_the_same(other, call) && other.cancelled_at.is_none());
        repeats.filter(is_alone).filter_map(|repeat| answer(traffic, repeat)).collect()
    };
    for pair in &together {
        judge_pair(traffic, [pair[0], pair[1]], [&alone(pair[0]), &alone(pair[1])]);
    }
}

/// `jsonrpc.request.concurrent`: Requests that are sent together, without waiting, each get their own answer.
/// `http.clients.apart`: Clients that use the same request ids each get their own responses.
/// Only here can the second rule hold, since only content shows whose answer a client got.
/// `alone` has the answers that each of the two calls gets by itself.
fn judge_pair(traffic: &ServerTraffic, pair: [&Call; 2], alone: [&[Answer]; 2]) {
    if alone.iter().any(|answers| answers.len() < AGREEING) {
        return;
    }
    let owners = [(0, 1), (1, 0)].map(|(this, other)| {
        let got = answer(traffic, pair[this])?;
        Some((owner([pair[this], pair[other]], [alone[this], alone[other]], got)?, got))
    });
    let rule = if pair[0].client == pair[1].client { CONCURRENT } else { CLIENTS_APART };
    let events = || pair.iter().flat_map(|call| traffic.events_of(call)).collect();
    if let Some((_, got)) = owners.iter().flatten().find(|(owner, _)| *owner == Owner::Other) {
        traffic.note(rule, Finding::Broke, "each request gets the answer to its own question", || {
            (format!("one call got the answer to the other: {}", brief(got.content)), events())
        });
    } else if rule == CLIENTS_APART && same_id(pair[0].id(), pair[1].id()) && owners.iter().all(Option::is_some) {
        traffic.note(rule, Finding::Held, "", || (String::new(), events()));
    }
}

fn answer<'a>(traffic: &ServerTraffic<'a>, call: &Call) -> Option<Answer<'a>> {
    let result = traffic.reply(call).result()?;
    let is_error = result["isError"] == true;
    Some(Answer { content: &result["content"], structured: &result["structuredContent"], is_error })
}

/// Whose answer `got` is, if the answers that the two calls get alone tell them apart.
fn owner(calls: [&Call; 2], [own, others]: [&[Answer]; 2], got: Answer) -> Option<Owner> {
    let all_are = |answers: &[Answer], like: Answer| answers.iter().all(|it| *it == like);
    let are_distinct = all_are(own, own[0]) && all_are(others, others[0]) && own[0] != others[0];
    let equal = [(own[0], Owner::This), (others[0], Owner::Other)].into_iter().find(|(it, _)| *it == got);
    // A server may mask all its errors with one text, so that being busy looks like refusing the other's argument.
    let is_telling = |owner: &Owner| {
        !got.is_error || differing_arguments(calls).any(|arguments| quoted(got, arguments) == Some(*owner))
    };
    // Answers with a time or a serial number never agree. But a tool that always quotes its argument shows whose it read.
    let by_quotation = || {
        let always_quotes = |arguments: &[&str; 2]| {
            own.iter().all(|it| quoted(*it, *arguments) == Some(Owner::This))
                && others.iter().all(|it| quoted(*it, *arguments) == Some(Owner::Other))
        };
        let owners = differing_arguments(calls).filter(always_quotes).filter_map(|arguments| quoted(got, arguments));
        owners.max_by_key(|owner| *owner == Owner::Other)
    };
    equal.map(|(_, owner)| owner).filter(|owner| are_distinct && is_telling(owner)).or_else(by_quotation)
}

/// The two values of each argument in which the calls differ, where those are long enough to be recognised.
fn differing_arguments([call, other]: [&Call; 2]) -> impl Iterator<Item = [&str; 2]> {
    let arguments = call.params()["arguments"].as_object().into_iter().flatten();
    let texts =
        arguments.filter_map(move |(name, it)| Some([it.as_str()?, other.params()["arguments"][name].as_str()?]));
    texts.filter(|[ours, theirs]| ours != theirs && ours.len().min(theirs.len()) >= DISTINCT_BYTES)
}

/// Whose argument `answer` quotes, if it quotes just one of the two.
fn quoted(answer: Answer, [ours, theirs]: [&str; 2]) -> Option<Owner> {
    let text = format!("{}{}", answer.content, answer.structured);
    // One may be a part of the other.
    let has = |one: &str, other: &str| match other.contains(one) {
        true => text.replace(other, "").contains(one),
        false => text.contains(one),
    };
    match (has(ours, theirs), has(theirs, ours)) {
        (true, false) => Some(Owner::This),
        (false, true) => Some(Owner::Other),
        _ => None,
    }
}
