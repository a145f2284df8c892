//! What a server did in each case, in a form that tells a new behaviour from one that was seen before.

use mcpassay_spec::PeerInfo;
use mcpassay_spec::conversation::{Call, Conversation, Reply};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::items;
use serde_json::Value;

use crate::search::digest;

/// Later words of an error often repeat the input, which would make every one new.
const WORDS: usize = 3;

/// The digests of each scenario in `talk`.
pub(super) fn by_case(peer: &PeerInfo, conversation: &Conversation) -> Vec<Vec<u64>> {
    let is_start = |at: &usize| matches!(conversation.events[*at].kind, EventKind::Begin { .. });
    let starts: Vec<usize> = (0..conversation.events.len()).filter(is_start).collect();
    let mut novelty = vec![Vec::new(); starts.len()];
    for (case, start) in starts.iter().enumerate() {
        let end = starts.get(case + 1).copied().unwrap_or(usize::MAX);
        let calls = &conversation.calls[conversation.calls.partition_point(|call| call.at < *start)..];
        let calls = &calls[..calls.partition_point(|call| call.at < end)];
        // Who wins a race is chance, and would make the next cases so.
        let exchanges = conversation.exchanges.iter().filter(|exchange| (*start..end).contains(&exchange.at));
        let raced = calls.iter().any(|call| call.method() == "notifications/cancelled" || call.cancelled_at.is_some());
        if !raced && { exchanges }.all(|exchange| exchange.method != "DELETE") {
            novelty[case].extend(calls.iter().filter_map(|call| behaviour(peer, conversation, call)));
        }
    }
    novelty
}

fn behaviour(peer: &PeerInfo, conversation: &Conversation, call: &Call) -> Option<u64> {
    let keys = |value: &Value| digest(value.as_object().map(|members| members.keys().collect::<Vec<_>>()));
    let answer = match conversation.reply(call) {
        Reply::Result(result) => {
            let kinds: Vec<_> = items(&result["content"]).iter().take(4).map(|block| block["type"].as_str()).collect();
            digest((keys(result), kinds, result["isError"] == true))
        }
        Reply::Error(error) => {
            let words = error["message"].as_str().unwrap_or_default().split(' ');
            let words = words.map(|word| word.trim_end_matches([':', '.', ',']));
            let words: Vec<_> = words.take_while(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic())).collect();
            digest((error["code"].as_i64(), keys(&error["data"]), &words[..words.len().min(WORDS)]))
        }
        Reply::Status(status) => digest(status),
        Reply::Silence | Reply::Down | Reply::Unknown => return None,
    };
    let status = call.exchange.and_then(|exchange| conversation.exchanges[exchange].status());
    let tool = peer.tool(&call.params()["name"]).map(|tool| tool["name"].as_str());
    let method = Some(call.method()).filter(|_| conversation.reply(call).result().is_some());
    Some(digest((peer.revision, method, tool, call.form as u8, status, answer)))
}
