//! Steps that wait for a sign from the server which may never come.

use std::time::Duration;

use mcpassay_spec::conversation::{Conversation, Form, same_id};
use mcpassay_spec::wire::META_SUBSCRIPTION;
use tokio::time::Instant;

use super::waiting::{GRACE, SHORT_WAIT};
use super::{Connection, Stop};
use crate::scenario::{Consent, Message};

/// A call that is answered within this may be repeated hundreds of times.
const QUICK_MS: u64 = 200;
const QUICK_TRIES: usize = 3;
/// So many quick calls in a row have to fit in one timeout.
const QUEUED: u32 = 50;

impl Connection<'_> {
    /// Waits for what `first` and the calls sent with it get. A later request's answer shows that they were read.
    pub(super) async fn probe(&mut self, first: usize) -> Result<(), Stop> {
        let (began, calls, transport) = (Instant::now(), first..self.talk.calls.len(), self.profile.transport);
        let exchange = self.talk.calls[first].exchange;
        if let Some(exchange) = exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.host.timeout).await);
        }
        let due = |talk: &Conversation, call: usize| talk.calls[call].form != Form::Notification || calls.len() == 1;
        let settled = |talk: &Conversation| {
            calls.clone().filter(|&call| due(talk, call)).all(|call| Self::is_settled(talk, call, exchange, transport))
        };
        if calls.len() == 1 && self.is_served_in_haste(first).await {
            return Ok(());
        }
        self.healthy().await?;
        if calls.clone().any(|call| due(&self.talk, call) && self.talk.awaits_resumption(&self.talk.calls[call])) {
            self.await_reply(first).await;
        }
        if self.is_hasty() {
            self.linger(first, settled).await;
        } else if !self.until(GRACE, settled).await {
            self.healthy().await?;
        }
        calls.for_each(|call| self.give_up(call, began));
        Ok(())
    }

    pub(super) async fn first_sign(&mut self, call: usize) {
        let (began, transport) = (Instant::now(), self.profile.transport);
        let listens = self.talk.calls[call].method() == "subscriptions/listen";
        let awaits_question = self.is_hasty() && self.consent == Consent::Withhold;
        let signed = |talk: &Conversation| {
            let sent = &talk.calls[call];
            let mut since = talk.received.iter().rev().take_while(|message| message.at > sent.at);
            let tagged = since.any(|message| {
                same_id(&message.meta()[META_SUBSCRIPTION], sent.id())
                    || message.method().ends_with("/acknowledged")
                    || (awaits_question && message.is_request())
            });
            let streamed =
                !listens && sent.exchange.is_some_and(|exchange| !talk.exchanges[exchange].events.is_empty());
            tagged || streamed || Self::is_settled(talk, call, sent.exchange, transport)
        };
        if !self.until(if listens { self.host.timeout } else { 3 * GRACE }, signed).await && listens {
            self.timeouts += 1;
            self.give_up(call, began);
        }
    }

    /// A slow call ends the search, since more would queue behind it.
    pub(super) async fn until_asked(&mut self, messages: &[Message]) -> Result<(), Stop> {
        for message in messages {
            let (since, transport) = (self.talk.received.len(), self.profile.transport);
            let call = self.send(message).await?;
            let asked = |talk: &Conversation| talk.received[since..].iter().any(|message| message.is_request());
            let over = |talk: &Conversation| Self::is_settled(talk, call, talk.calls[call].exchange, transport);
            if !self.until(SHORT_WAIT, |talk| asked(talk) || over(talk)).await {
                self.consent = Consent::Accept;
                self.settle(call).await?;
                break;
            } else if asked(&self.talk) {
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
            if took < quick || (took < quick + 2 * began.elapsed() && QUEUED * took < self.host.timeout) {
                return Ok(());
            } else if took_ms > 10 * QUICK_MS {
                break;
            }
        }
        Err(Stop::Needless)
    }

    /// Whether `call` was answered, and before any request that was sent after it.
    pub(super) fn was_served_in_turn(&self, call: usize) -> bool {
        let answered_at = |call| self.talk.response(call).map(|response| response.at);
        let mut later = self.talk.calls[call + 1..].iter().filter_map(answered_at);
        answered_at(&self.talk.calls[call]).is_some_and(|own| later.all(|at| at > own))
    }

    pub(super) fn age_ms(&self, call: usize) -> u64 {
        let sent = &self.talk.events[self.talk.calls[call].at];
        self.talk.events.last().map_or(0, |last| last.ms).saturating_sub(sent.ms)
    }

    pub(super) fn took_ms(&self, call: usize) -> Option<u64> {
        let call = &self.talk.calls[call];
        Some(self.talk.events[self.talk.response(call)?.at].ms.saturating_sub(self.talk.events[call.at].ms))
    }
}
