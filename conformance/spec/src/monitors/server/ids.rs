//! Every request is answered once, under its own id, to its own sender.

use super::flaws::namesakes;
use super::prelude::*;
use crate::catalogue::server::http::CLIENTS_APART;
use crate::catalogue::server::jsonrpc::*;

/// A wait this long was for a response, and not a glance at whether one had come.
const PATIENT_MS: u64 = 1000;

pub(super) fn judge(trial: &Trial) {
    for call in trial.calls() {
        match call.form {
            Form::Request if trial.is_confusable(call) => judge_namesakes(trial, call),
            Form::Request => judge_request(trial, call),
            Form::Notification => judge_unanswerable(trial, call, NOTIFICATION_UNANSWERED),
            Form::Response => judge_unanswerable(trial, call, RESPONSE_UNANSWERED),
            _ => {}
        }
    }
    // The body of an HTTP error may hold an error that answers nothing.
    let refused = |message: &Received| {
        message.exchange.is_some_and(|exchange| trial.conversation.exchanges[exchange].status() >= Some(400))
    };
    for stray in trial
        .conversation
        .received
        .iter()
        .filter(|message| message.is_response() && message.answers.is_none() && !refused(message))
    {
        let shown = || (format!("the id {}", brief(stray.id())), vec![stray.at]);
        trial.note(SAME_ID, must_if_sure(false, !stray.id().is_null()), "the id of a request that was sent", shown);
    }
    for (call, reply) in trial.flawed(Flaw::EmptyBatch) {
        trial.on_reply(BATCH_EMPTY, call, reply.is_refusal(), "the error -32600");
    }
}

fn judge_request(trial: &Trial, call: &Call) {
    judge_id(trial, call);
    match trial.reply(call) {
        Reply::Down => judge_lost(trial, call),
        Reply::Unknown => {}
        Reply::Silence if may_rightly_be_silent(trial, call) => {}
        _ if call.in_batch && trial.flaws(call).is_empty() => judge_member(trial, call),
        reply => judge_answer(trial, call, reply),
    }
}

fn judge_id(trial: &Trial, call: &Call) {
    if let Some(response) = trial.conversation.response(call) {
        // A refusal at the door may come before the body, and so the id, is read.
        let turned_away = trial.status(call) >= Some(400)
            && (response.id().is_null() || !trial.is_plain(call) || trial.session_expired(call));
        let unread = response.id().is_null() && !trial.is_plain(call);
        if trial.conversation.is_ordinary(call.id()) && !turned_away && !unread && !call.in_batch {
            let expected = format!("the id {}", brief(call.id()));
            trial.on_value(SAME_ID, response, response.id(), same_id(call.id(), response.id()), &expected);
        } else if trial.conversation.is_ordinary(call.id()) && response.id().is_null() && was_read(trial, call) {
            // The body of an HTTP error need not be a response, and on stdio an error with no id may be another's.
            trial.note(SAME_ID, Finding::Doubt, &format!("the id {}", brief(call.id())), || {
                ("no id, in the refusal of a request that could be read".into(), trial.events_of(call))
            });
        }
        let replayed = |&index: &usize| {
            let stream =
                trial.conversation.received[index].exchange.map(|exchange| &trial.conversation.exchanges[exchange]);
            stream.is_some_and(|stream| stream.headers.get("Last-Event-Id").is_some())
        };
        let own = |index: &&usize| !replayed(index) && same_id(trial.conversation.received[**index].id(), call.id());
        let count = call.responses.iter().filter(own).count();
        trial.note(ONCE, must(count <= 1), "one response", || (format!("{count} responses"), trial.events_of(call)));
    }
}

/// Whether the one thing that is wrong with `call` shows only to a server that has read its body, and so its id.
fn was_read(trial: &Trial, call: &Call) -> bool {
    use Flaw::*;
    let is_in_body = matches!(trial.flaws(call), [SecondInitialize | UnknownMethod | Absent | Arguments | Cursor]);
    let is_served_afterwards = || {
        let mut later = trial.calls()[call.index + 1..].iter().filter(|other| other.client == call.client);
        later.any(|other| trial.reply(other).result().is_some())
    };
    is_in_body
        && !call.in_batch
        && trial.oddities(call).is_empty()
        && trial.reply(call).is_refusal()
        && is_served_afterwards()
}

/// Where the server has stopped altogether, the rules on survival say so. A subscription or a tool takes its time.
fn may_rightly_be_silent(trial: &Trial, call: &Call) -> bool {
    trial.answered_after(call.at).is_none()
        || call.method() == "subscriptions/listen"
        || (call.method() == "tools/call" && trial.flaws(call) != [Flaw::Absent] && !trial.is_beyond_answering(call))
}

fn judge_member(trial: &Trial, call: &Call) {
    let own = trial.conversation.response(call).is_some_and(|response| same_id(response.id(), call.id()));
    // One error for the whole batch is given to one of its members, and tells why the others got nothing.
    let is_refused = |member: &&Call| trial.conversation.response(member).is_some_and(|error| error.id().is_null());
    let shown = trial.calls().iter().filter(|member| member.at == call.at).find(is_refused).unwrap_or(call);
    trial.on_reply(BATCH_ANSWERED, shown, own && trial.was_served(call), "a response to each request");
}

fn judge_answer(trial: &Trial, call: &Call, reply: Reply) {
    let may_be_slow = matches!(call.method(), "resources/read" | "prompts/get") && reply == Reply::Silence;
    let sure = !may_be_slow && !matches!(reply, Reply::Status(300..500));
    let (rule, finding) = (if call.crowded { CONCURRENT } else { ANSWERED }, must_if_sure(reply.is_response(), sure));
    if trial.is_plain(call) {
        trial.weigh_reply(rule, call, finding, "a result or an error");
    } else if is_owed_an_answer(trial, call) && !reply.is_response() && !matches!(reply, Reply::Status(300..500)) {
        // What may rightly be refused is not always waited for.
        if reply != Reply::Silence || call.waited_ms >= Some(PATIENT_MS) || trial.is_beyond_answering(call) {
            trial.weigh_reply(rule, call, finding, "an error");
        }
    }
}

/// Whether `call` is a sound message, though what it asks for may not be there to give.
fn is_owed_an_answer(trial: &Trial, call: &Call) -> bool {
    use Flaw::*;
    let is_sound = matches!(
        trial.flaws(call),
        [] | [Absent | Arguments | Cursor | Uri | LogLevel | Undeclared | AlteredState | MovedState]
    );
    is_sound && !call.in_batch && trial.oddities(call).is_empty()
}

/// A server that drops the connection of a request, and goes on serving, has not answered it.
fn judge_lost(trial: &Trial, call: &Call) {
    let is_lost = |call: &Call| {
        let dropped = trial.exchange(call).filter(|post| post.head.is_none() && !post.found_no_listener());
        let outlived = dropped.and_then(|post| post.end.as_ref()).and_then(|end| trial.answered_after(end.at));
        outlived.is_some() && trial.reply(call) == Reply::Down && !call.crowded
    };
    let is_deleted =
        || trial.conversation.exchanges.iter().any(|other| other.method == "DELETE" && other.client == call.client);
    if is_owed_an_answer(trial, call) && is_lost(call) && !is_deleted() {
        // Once may be the network's doing.
        let again = trial.calls()[..call.index].iter().any(|other| other.method() == call.method() && is_lost(other));
        trial.weigh_reply(ANSWERED, call, must_if_sure(false, again), "a result or an error");
    }
}

fn judge_unanswerable(trial: &Trial, call: &Call, rule: Rule) {
    let response = trial.conversation.response(call).filter(|_| trial.status(call) < Some(400));
    match response {
        Some(response) if call.form == Form::Response && !same_id(response.id(), call.id()) => {}
        // It may refuse the batch as a whole.
        Some(response) if call.in_batch && response.value.get("error").is_some() => {}
        // An error without an id is matched by its place alone, and may say that the message was invalid.
        Some(response) => {
            let malformed = response.value["error"]["code"] == INVALID_REQUEST && !trial.flaws(call).is_empty();
            trial.weigh_reply(rule, call, must_if_sure(false, !malformed), "no response");
        }
        None if trial.answered_after(call.at).is_some() && trial.flaws(call) == [Flaw::Stray] => trial.held(rule),
        None => {}
    }
}

/// Two requests with like ids each get the answer to their own question.
fn judge_namesakes(trial: &Trial, second: &Call) {
    for first in namesakes(trial, second).filter(|first| first.index < second.index) {
        if ![first, second].iter().all(|call| trial.reply(call).is_telling()) {
            continue;
        }
        let fits = |call: &Call, reply: Reply| match reply.result() {
            Some(result) => {
                let list = LISTS.iter().find(|list| result.get(list.member).is_some_and(Value::is_array));
                (call.method() == "tools/call") == (result.get("content").is_some() || !trial.is_complete(result))
                    && list.is_none_or(|list| list.method == call.method() || call.method() == "tools/call")
            }
            None => reply.is_response() && (call.method() == "tools/call" || trial.was_served(call)),
        };
        let own = |call: &Call| {
            fits(call, trial.reply(call))
                && call.responses.len() == 1
                && trial.conversation.response(call).is_some_and(|response| response.id() == call.id())
        };
        let (rule, ok) = if first.client != second.client {
            (CLIENTS_APART, own(first) && own(second))
        } else if first.id() != second.id() {
            (ID_TYPES, own(first) && own(second))
        } else if trial.peer.transport == Transport::Http {
            // On a busy machine the second may reach the server only once the first is over.
            let answered_at = |call: &Call| trial.conversation.response(call).map(|response| response.at);
            if own(first) && answered_at(first) < answered_at(second) {
                continue;
            }
            (ID_DUPLICATE, own(first))
        } else {
            // On one stream, nothing but their contents tells the two responses apart.
            (
                ID_DUPLICATE,
                [first, second]
                    .iter()
                    .any(|call| trial.reply(call).result().is_some() && fits(first, trial.reply(call))),
            )
        };
        let sure = !trial.may_be_at_work(first) && !trial.may_be_at_work(second);
        trial.note(rule, must_if_sure(ok, sure), "each request gets the answer to its own question", || {
            let observed =
                format!("the first got {}; the second got {}", trial.describe(first), trial.describe(second));
            (observed, [trial.events_of(first), trial.events_of(second)].concat())
        });
    }
}
