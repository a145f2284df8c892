//! Takes what the host sends, and gives each request its answer.

use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use mcpassay_attest::Kind;
use mcpassay_peer::wire::MAX_MESSAGE;
use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::consent;
use super::host::{Answer, Call, Handshake};
use super::state::Proxy;
use crate::budget::Credit;
use crate::flaw::{self, Flaw};
use crate::outline::{self, Head};
use crate::spelling::Spelling;
use crate::text::{Text, Unreadable};
use crate::{note, rpc};

impl Proxy {
    /// Takes one line from the host.
    pub fn take(self: &Rc<Self>, text: Text) {
        let proxy = self.clone();
        let batches = self.host.handshake.borrow().as_ref().is_some_and(|handshake| handshake.batches);
        // Tasks start in the order of the lines.
        spawn_local(async move {
            let answer = if let Some(why) = text.unreadable() {
                match text.head(Spelling::Plain) {
                    // Each of its lines has had a parse error, which is all the answer that JSON-RPC has for it.
                    head if why == Unreadable::Split && !matches!(head, Head::Response(_)) => None,
                    head => proxy.take_flawed(head, &Flaw::of(why), rpc::INVALID_REQUEST, text.credit).await,
                }
            } else if batches
                && flaw::is_batch(&text.bytes)
                && outline::parts(&text.bytes, b'[').count() <= rpc::MAX_IN_FLIGHT
            {
                proxy.take_batch(outline::parts(&text.bytes, b'[').map(Vec::from).collect(), text.credit).await
            } else {
                proxy.take_message(text.bytes, text.credit).await
            };
            if let Some(answer) = answer {
                proxy.host.send(&answer.message, answer.credit);
            }
        });
    }

    async fn take_batch(self: &Rc<Self>, batch: Vec<Vec<u8>>, credit: Credit) -> Option<Answer> {
        let each = batch.into_iter().map(move |text| self.take_message(text, credit.clone()));
        let (mut open, mut responses, mut size) = (each.collect::<FuturesUnordered<_>>(), Vec::new(), 0);
        let mut last = None;
        while let Some(answer) = open.next().await {
            let Some(Answer { message, credit, size: own }) = answer else { continue };
            size += own;
            let too_long = || rpc::error(&message["id"], rpc::INTERNAL_ERROR, "the batch's answers exceed 32 MiB");
            responses.push(if size > MAX_MESSAGE { too_long() } else { message });
            last = open.is_empty().then_some(credit);
        }
        (!responses.is_empty()).then(|| Answer::own(responses.into(), last.unwrap_or_default()))
    }

    async fn take_message(self: &Rc<Self>, text: Vec<u8>, credit: Credit) -> Option<Answer> {
        let read = flaw::read_message(&text, self.options.profile)
            .map_err(|flaw| (Head::of(&text, Spelling::Plain), flaw, code_for(&text)));
        let size = text.len();
        drop(text);
        match read {
            Ok((message, Kind::Request)) => return self.take_request(message, size, credit).await,
            Ok((message, Kind::Notification)) => self.take_notification(message, size, credit).await,
            Ok((message, _)) => self.take_response(self.host.claim(message)?, credit).await,
            Err((head, flaw, code)) => return self.take_flawed(head, &flaw, code, credit).await,
        }
        None
    }

    /// Whoever waits for a message that cannot be protected is told so: the host with `code`, or a server.
    async fn take_flawed(&self, head: Head, flaw: &Flaw, code: i32, credit: Credit) -> Option<Answer> {
        let id = match head {
            Head::Response(id) | Head::Bare(id) if self.host.awaits(&id) || self.is_asked(&id) => {
                self.take_response(self.host.claim(flaw.error(&id, "the host's answer"))?, credit).await;
                return None;
            }
            Head::Response(_) | Head::Notification if code != rpc::PARSE_ERROR => {
                note(flaw.describe("a message from the host"));
                return None;
            }
            Head::Request(id) | Head::Bare(id) => id,
            _ => Value::Null,
        };
        let mut error = flaw.error(&id, "the request");
        error["error"]["code"] = code.into();
        Some(Answer::own(error, credit))
    }

    async fn take_request(self: &Rc<Self>, request: Value, size: usize, credit: Credit) -> Option<Answer> {
        let key = rpc::key(&request["id"]);
        let call = Call { key: Some(key), size, credit, cancelled: Rc::default() };
        let problem = match self.calls.borrow() {
            _ if rpc::has_long_id(&request) => Some((rpc::INVALID_REQUEST, "the id is longer than 8 KiB")),
            calls if calls.get(&key).is_some_and(|cancelled| !cancelled.get()) => {
                Some((rpc::INVALID_REQUEST, "the id is in use"))
            }
            calls if calls.len() == rpc::MAX_IN_FLIGHT => Some((rpc::INTERNAL_ERROR, rpc::TOO_MANY)),
            _ => None,
        };
        if let Some((code, why)) = problem {
            return Some(Answer::own(rpc::error(&request["id"], code, why), call.credit));
        }
        let cancelled = call.cancelled.clone();
        self.calls.borrow_mut().insert(key, cancelled.clone());
        let answer = self.serve(request, call).await;
        let mut calls = self.calls.borrow_mut();
        if calls.get(&key).is_some_and(|own| Rc::ptr_eq(own, &cancelled)) {
            calls.remove(&key);
        }
        answer.filter(|_| !cancelled.get())
    }

    async fn serve(self: &Rc<Self>, mut request: Value, call: Call) -> Option<Answer> {
        let (prior, remotes) = (self.consent.resume(&mut request), self.remotes());
        let prior = match prior {
            Some((_, Some(response))) => {
                return Some(Answer::own(rpc::addressed(response, &request["id"]), call.credit));
            }
            prior => prior.map(|(prior, _)| prior),
        };
        let handshake = rpc::method(&request) == rpc::INITIALIZE;
        if handshake {
            self.host.elicits.set(consent::elicits(&request["params"]["capabilities"]));
        }
        // A host may ping before it initializes, when there is no channel to ping on.
        let early = self.is_merging() || remotes.iter().all(|remote| remote.is_untouched());
        let answer = match &remotes[..] {
            _ if early && rpc::method(&request) == "ping" && rpc::version(&request).is_none() => {
                Answer::own(rpc::result(&request["id"], json!({})), call.credit)
            }
            [only] => self.call(only, request, prior, call).await?,
            _ => self.merge(request, prior, call).await?,
        };
        if let Some(result) = answer.message.get("result").filter(|_| handshake) {
            self.host.handshake.replace(Some(Handshake::of(result)));
        }
        Some(answer)
    }

    async fn take_notification(&self, mut notification: Value, size: usize, credit: Credit) {
        let remotes = self.remotes();
        match rpc::method(&notification) {
            rpc::CANCELLED => {
                let key = rpc::key(&notification["params"]["requestId"]);
                self.calls.borrow().get(&key).inspect(|cancelled| cancelled.set(true));
                if self.is_merging() {
                    // Its reason could carry one server's text to another.
                    notification["params"] = json!({"requestId": notification["params"]["requestId"]});
                }
                remotes.iter().for_each(|remote| remote.cancel(&notification, !self.is_merging(), credit.clone()));
            }
            "tools/call" => note("a call without an id was not passed on, as it would pass every check of its tool"),
            rpc::PROGRESS if self.is_merging() => self.pass_progress(&notification["params"], credit),
            // Any other could carry one server's text to another.
            method
                if !self.is_merging()
                    || matches!(method, "notifications/initialized" | "notifications/roots/list_changed") =>
            {
                let waits = remotes.iter().any(|remote| remote.is_listing());
                let credit = waits.then(|| self.waiting.try_take(size)).flatten().unwrap_or(credit);
                join_all(remotes.iter().map(|remote| remote.notify(notification.clone(), credit.clone()))).await;
            }
            _ => {}
        }
    }
}

/// The error of JSON-RPC for a request with a flaw.
fn code_for(text: &[u8]) -> i32 {
    match outline::member(text, "params").and_then(|params| outline::member(params, "_meta")) {
        _ if !flaw::is_json(text) => rpc::PARSE_ERROR,
        Some(meta) if !meta.starts_with(b"{") => rpc::INVALID_PARAMS,
        _ => rpc::INVALID_REQUEST,
    }
}
