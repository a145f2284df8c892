//! Steps that wait for a sign from the server which may never come.

use std::time::Duration;

use mcpassay_spec::conversation::{Conversation, Form, same_id};
use mcpassay_spec::wire::META_SUBSCRIPTION;
use tokio::time::Instant;

use super::waiting::{GRACE, SHORT_WAIT};
use super::{Connection, Stop};
use crate::mcp::message::Message;
use crate::server::scenario::Consent;

/// A call that is answered within this may be repeated hundreds of times.
const QUICK_MS: u64 = 200;
const QUICK_TRIES: usize = 3;
/// So many quick calls in a row have to fit in one timeout.
const QUEUED: u32 = 50;

impl Connection<'_> {
    /// Waits for what `first` and the calls sent with it get. A later request's answer shows that they were read.
    pub(super) async fn probe(&mut self, first: usize) -> Result<(), Stop> {
        let (began, calls, transport) = (Instant::now(), first..self.conversation.calls.len(), self.peer.transport);
        let exchange = self.conversation.calls[first].exchange;
        if let Some(exchange) = exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.server.timeout).await);
        }
        let due = |conversation: &Conversation, call: usize| {
            conversation.calls[call].form != Form::Notification || calls.len() == 1
        };
        let settled = |conversation: &Conversation| {
            calls
                .clone()
                .filter(|&call| due(conversation, call))
                .all(|call| Self::is_settled(conversation, call, exchange, transport))
        };
        if calls.len() == 1 && self.is_served_at_once(first).await {
            return Ok(());
        }
        self.healthy().await?;
        if calls.clone().any(|call| {
            due(&self.conversation, call) && self.conversation.awaits_resumption(&self.conversation.calls[call])
        }) {
            self.await_reply(first).await;
        }
        if self.is_fast() {
            self.await_late_answer(first, settled).await;
        } else if !self.until(GRACE, settled).await {
            self.healthy().await?;
        }
        calls.for_each(|call| self.give_up(call, began));
        Ok(())
    }

    pub(super) async fn first_sign(&mut self, call: usize) {
        let (began, transport) = (Instant::now(), self.peer.transport);
        let listens = self.conversation.calls[call].method() == "subscriptions/listen";
        let awaits_question = self.is_fast() && self.consent == Consent::Withhold;
        let signed = |conversation: &Conversation| {
            let sent = &conversation.calls[call];
            let mut since = conversation.received.iter().rev().take_while(|message| message.at > sent.at);
            let tagged = since.any(|message| {
                same_id(&message.meta()[META_SUBSCRIPTION], sent.id())
                    || message.method().ends_with("/acknowledged")
                    || (awaits_question && message.is_request())
            });
            let streamed =
                !listens && sent.exchange.is_some_and(|exchange| !conversation.exchanges[exchange].events.is_empty());
            tagged || streamed || Self::is_settled(conversation, call, sent.exchange, transport)
        };
        if !self.until(if listens { self.server.timeout } else { 3 * GRACE }, signed).await && listens {
            self.timeouts += 1;
            self.give_up(call, began);
        }
    }

    /// A slow call ends the search, since more would queue behind it.
    pub(super) async fn until_asked(&mut self, messages: &[Message]) -> Result<(), Stop> {
        for message in messages {
            let (since, transport) = (self.conversation.received.len(), self.peer.transport);
            let call = self.send(message).await?;
            let asked =
                |conversation: &Conversation| conversation.received[since..].iter().any(|message| message.is_request());
            let over = |conversation: &Conversation| {
                Self::is_settled(conversation, call, conversation.calls[call].exchange, transport)
            };
            if !self.until(SHORT_WAIT, |conversation| asked(conversation) || over(conversation)).await {
                self.consent = Consent::Accept;
                self.settle(call).await?;
                break;
            } else if asked(&self.conversation) {
                return Ok(());
            }
        }
        Err(Stop::Needless)
    }

    /// A call is slow only if it takes much longer than a health check, since a busy machine slows both.
    pub(super) async fn only_if_quick(&mut self, message: &Message) -> Result<(), Stop> {
        for _ in 0..QUICK_TRIES {
            let (call, began) = (self.ask(message).await?, Instant::now());
            let took_ms = self.took_ms(call).ok_or(Stop::Needless)?;
            self.healthy().await?;
            let took = Duration::from_millis(took_ms);
            let quick = Duration::from_millis(QUICK_MS);
            if took < quick || (took < quick + 2 * began.elapsed() && QUEUED * took < self.server.timeout) {
                return Ok(());
            } else if took_ms > 10 * QUICK_MS {
                break;
            }
        }
        Err(Stop::Needless)
    }

    /// Whether `call` was answered, and before any request that was sent after it.
    pub(super) fn was_served_in_turn(&self, call: usize) -> bool {
        let answered_at = |call| self.conversation.response(call).map(|response| response.at);
        let mut later = self.conversation.calls[call + 1..].iter().filter_map(answered_at);
        answered_at(&self.conversation.calls[call]).is_some_and(|own| later.all(|at| at > own))
    }

    pub(super) fn age_ms(&self, call: usize) -> u64 {
        let sent = &self.conversation.events[self.conversation.calls[call].at];
        self.conversation.events.last().map_or(0, |last| last.ms).saturating_sub(sent.ms)
    }

    pub(super) fn took_ms(&self, call: usize) -> Option<u64> {
        let call = &self.conversation.calls[call];
        Some(
            self.conversation.events[self.conversation.response(call)?.at]
                .ms
                .saturating_sub(self.conversation.events[call.at].ms),
        )
    }
}
