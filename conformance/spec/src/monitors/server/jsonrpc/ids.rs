//! Judges whether a server answers every request once, under its own id, and answers nothing else.

use crate::catalogue::server::http::CLIENTS_APART;
use crate::catalogue::server::jsonrpc::*;
use crate::monitors::server::prelude::*;

/// A wait this long was for a response, and not just a check of whether one had come.
const FULL_WAIT_MS: u64 = 1000;

/// `jsonrpc.response.same-id`: A response has the id of a request that was sent.
/// `jsonrpc.batch.empty`: An empty batch is refused.
pub fn judge(traffic: &ServerTraffic) {
    for call in traffic.calls() {
        match call.form {
            Form::Request if traffic.is_confusable(call) => judge_like_ids(traffic, call),
            Form::Request => judge_request(traffic, call),
            Form::Notification => judge_unanswerable(traffic, call, NOTIFICATION_UNANSWERED),
            Form::Response => judge_unanswerable(traffic, call, RESPONSE_UNANSWERED),
            _ => {}
        }
    }
    // The body of an HTTP error may hold an error that answers nothing.
    let refused = |message: &Received| {
        message.exchange.is_some_and(|exchange| traffic.exchanges()[exchange].status() >= Some(400))
    };
    for stray in traffic.received().iter().filter(|it| it.is_response() && it.answers.is_none() && !refused(it)) {
        let shown = || (format!("the id {}", brief(stray.id())), vec![stray.at]);
        traffic.note(SAME_ID, must_if_sure(false, !stray.id().is_null()), "the id of a request that was sent", shown);
    }
    for (call, reply) in traffic.flawed(Flaw::EmptyBatch) {
        traffic.on_reply(BATCH_EMPTY, call, reply.is_refusal(), "the error -32600");
    }
}

/// Hands a request to the rules that fit what came of it.
fn judge_request(traffic: &ServerTraffic, call: &Call) {
    judge_id(traffic, call);
    match traffic.reply(call) {
        Reply::Down => judge_lost(traffic, call),
        Reply::Unknown => {}
        Reply::Silence if may_rightly_be_silent(traffic, call) => {}
        _ if call.in_batch && traffic.flaws(call).is_empty() => judge_member(traffic, call),
        reply => judge_answer(traffic, call, reply),
    }
}

/// `jsonrpc.response.same-id`: A response carries the id of its request, unchanged in value and type.
/// `jsonrpc.response.once`: A request gets one response and no more.
fn judge_id(traffic: &ServerTraffic, call: &Call) {
    if let Some(response) = traffic.response(call) {
        // A refusal for the headers may come before the body, and so the id, is read.
        let turned_away = traffic.status(call) >= Some(400)
            && (response.id().is_null() || !traffic.is_plain(call) || traffic.session_expired(call));
        let unread = response.id().is_null() && !traffic.is_plain(call);
        if traffic.conversation.is_ordinary(call.id()) && !turned_away && !unread && !call.in_batch {
            let expected = format!("the id {}", brief(call.id()));
            traffic.on_value(SAME_ID, response, response.id(), same_id(call.id(), response.id()), &expected);
        } else if traffic.conversation.is_ordinary(call.id()) && response.id().is_null() && was_read(traffic, call) {
            // The body of an HTTP error need not be a response, and on stdio an error with no id may be another's.
            traffic.note(SAME_ID, Finding::Doubt, &format!("the id {}", brief(call.id())), || {
                ("no id, in the refusal of a request that could be read".into(), traffic.events_of(call))
            });
        }
        let replayed = |&index: &usize| {
            let stream = traffic.received()[index].exchange.map(|exchange| &traffic.exchanges()[exchange]);
            stream.is_some_and(|stream| stream.headers.get("Last-Event-Id").is_some())
        };
        let own = |index: &&usize| !replayed(index) && same_id(traffic.received()[**index].id(), call.id());
        let count = call.responses.iter().filter(own).count();
        traffic
            .note(ONCE, must(count <= 1), "one response", || (format!("{count} responses"), traffic.events_of(call)));
    }
}

/// Whether the one thing that is wrong with `call` shows only to a server that has read its body, and so its id.
fn was_read(traffic: &ServerTraffic, call: &Call) -> bool {
    use Flaw::*;
    let is_in_body = matches!(traffic.flaws(call), [SecondInitialize | UnknownMethod | Absent | Arguments | Cursor]);
    let is_served_afterwards = || {
        let mut later = traffic.calls()[call.index + 1..].iter().filter(|other| other.client == call.client);
        later.any(|other| traffic.reply(other).result().is_some())
    };
    is_in_body
        && !call.in_batch
        && traffic.oddities(call).is_empty()
        && traffic.reply(call).is_refusal()
        && is_served_afterwards()
}

/// Where the server has stopped altogether, the rules on survival say so. A subscription or a tool takes its time.
fn may_rightly_be_silent(traffic: &ServerTraffic, call: &Call) -> bool {
    traffic.answered_after(call.at).is_none()
        || call.method() == "subscriptions/listen"
        || (call.method() == "tools/call" && traffic.flaws(call) != [Flaw::Absent] && !traffic.has_lost_stream(call))
}

/// `jsonrpc.batch.answered`: Every request in a batch is answered.
fn judge_member(traffic: &ServerTraffic, call: &Call) {
    let own = traffic.response(call).is_some_and(|response| same_id(response.id(), call.id()));
    // One error for the whole batch is given to one of its members, and tells why the others got nothing.
    let is_refused = |member: &&Call| traffic.response(member).is_some_and(|error| error.id().is_null());
    let shown = traffic.calls().iter().filter(|member| member.at == call.at).find(is_refused).unwrap_or(call);
    traffic.on_reply(BATCH_ANSWERED, shown, own && traffic.was_served(call), "a response to each request");
}

/// `jsonrpc.request.concurrent`: Requests that are sent together, without waiting, each get their own answer.
/// `jsonrpc.request.answered`: Every well-formed request gets a response.
fn judge_answer(traffic: &ServerTraffic, call: &Call, reply: Reply) {
    let may_be_slow = matches!(call.method(), "resources/read" | "prompts/get") && reply == Reply::Silence;
    let sure = !may_be_slow && !matches!(reply, Reply::Status(300..500));
    let (rule, finding) = (if call.crowded { CONCURRENT } else { ANSWERED }, must_if_sure(reply.is_response(), sure));
    if traffic.is_plain(call) {
        traffic.note_reply(rule, call, finding, "a result or an error");
    } else if is_owed_an_answer(traffic, call) && !reply.is_response() && !matches!(reply, Reply::Status(300..500)) {
        // What may rightly be refused is not always waited for.
        if reply != Reply::Silence || call.waited_ms >= Some(FULL_WAIT_MS) || traffic.has_lost_stream(call) {
            traffic.note_reply(rule, call, finding, "an error");
        }
    }
}

/// Whether `call` is a sound message, though what it asks for may not be there to give.
fn is_owed_an_answer(traffic: &ServerTraffic, call: &Call) -> bool {
    use Flaw::*;
    let is_sound = matches!(
        traffic.flaws(call),
        [] | [Absent | Arguments | Cursor | Uri | LogLevel | Undeclared | AlteredState | MovedState]
    );
    is_sound && !call.in_batch && traffic.oddities(call).is_empty()
}

/// `jsonrpc.request.answered`: Every well-formed request gets a response.
/// A server that drops the connection of a request, and goes on serving, has not answered it.
fn judge_lost(traffic: &ServerTraffic, call: &Call) {
    let is_lost = |call: &Call| {
        let dropped = traffic.exchange(call).filter(|post| post.head.is_none() && !post.found_no_listener());
        let outlived = dropped.and_then(|post| post.end.as_ref()).and_then(|end| traffic.answered_after(end.at));
        outlived.is_some() && traffic.reply(call) == Reply::Down && !call.crowded
    };
    let is_deleted = || traffic.exchanges().iter().any(|other| other.method == "DELETE" && other.client == call.client);
    if is_owed_an_answer(traffic, call) && is_lost(call) && !is_deleted() {
        // Once may be the network's doing.
        let again = traffic.calls()[..call.index].iter().any(|other| other.method() == call.method() && is_lost(other));
        traffic.note_reply(ANSWERED, call, must_if_sure(false, again), "a result or an error");
    }
}

/// `jsonrpc.notification.unanswered`, `jsonrpc.response.unanswered`: Neither kind of message gets a response.
/// Silence counts once a later request has been answered.
fn judge_unanswerable(traffic: &ServerTraffic, call: &Call, rule: Rule) {
    let response = traffic.response(call).filter(|_| traffic.status(call) < Some(400));
    match response {
        Some(response) if call.form == Form::Response && !same_id(response.id(), call.id()) => {}
        // It may refuse the batch as a whole.
        Some(response) if call.in_batch && response.value.get("error").is_some() => {}
        // An error without an id is matched by its place alone, and may say that the message was invalid.
        Some(response) => {
            let malformed = response.value["error"]["code"] == INVALID_REQUEST && !traffic.flaws(call).is_empty();
            traffic.note_reply(rule, call, must_if_sure(false, !malformed), "no response");
        }
        None if traffic.answered_after(call.at).is_some() && traffic.flaws(call) == [Flaw::Stray] => traffic.held(rule),
        None => {}
    }
}

/// `http.clients.apart`: Clients that use the same request ids each get their own responses.
/// `jsonrpc.id.types-distinct`: The ids 7 and "7" name different requests, though both are in flight.
/// `jsonrpc.id.duplicate-in-flight`: A request in flight still gets its own response when a second one wrongly takes
/// its id.
/// Two requests with like ids each get the answer to their own question.
fn judge_like_ids(traffic: &ServerTraffic, second: &Call) {
    for first in flaws::with_like_id(traffic, second).filter(|first| first.index < second.index) {
        if ![first, second].iter().all(|call| traffic.reply(call).is_telling()) {
            continue;
        }
        let fits = |call: &Call, reply: Reply| match reply.result() {
            Some(result) => {
                let list = LISTS.iter().find(|list| result.get(list.member).is_some_and(Value::is_array));
                (call.method() == "tools/call") == (result.get("content").is_some() || !traffic.is_complete(result))
                    && list.is_none_or(|list| list.method == call.method() || call.method() == "tools/call")
            }
            None => reply.is_response() && (call.method() == "tools/call" || traffic.was_served(call)),
        };
        let own = |call: &Call| {
            fits(call, traffic.reply(call))
                && call.responses.len() == 1
                && traffic.response(call).is_some_and(|response| response.id() == call.id())
        };
        let (rule, ok) = if first.client != second.client {
            // An answer of the right shape may still be the other client's, so nothing holds here.
            if own(first) && own(second) {
                continue;
            }
            (CLIENTS_APART, false)
        } else if first.id() != second.id() {
            (ID_TYPES, own(first) && own(second))
        } else if traffic.peer.transport == Transport::Http {
            // On a busy machine the second may reach the server only once the first is over.
            let answered_at = |call: &Call| traffic.response(call).map(|response| response.at);
            if own(first) && answered_at(first) < answered_at(second) {
                continue;
            }
            (ID_DUPLICATE, own(first))
        } else {
            // On one stream, nothing but their contents tells the two responses apart.
            let replies = [first, second].map(|call| traffic.reply(call));
            (ID_DUPLICATE, replies.into_iter().any(|reply| reply.result().is_some() && fits(first, reply)))
        };
        let sure = !traffic.may_be_running(first) && !traffic.may_be_running(second);
        traffic.note(rule, must_if_sure(ok, sure), "each request gets the answer to its own question", || {
            let observed =
                format!("the first got {}; the second got {}", traffic.describe(first), traffic.describe(second));
            (observed, [traffic.events_of(first), traffic.events_of(second)].concat())
        });
    }
}
