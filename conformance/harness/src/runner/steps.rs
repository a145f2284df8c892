//! What each step of a scenario does.

use std::time::Duration;

use mcpassay_spec::conversation::{Call, Conversation, Exchange, Reply, same_id};
use mcpassay_spec::transcript::What;
use mcpassay_spec::wire::{LISTS, META_SUBSCRIPTION};
use mcpassay_spec::{Role, Transport};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Connection;
use super::haste::BRIEF;
use super::waiting::GRACE;
use crate::scenario::{Consent, Edit, Message, Scenario, Start, Step};
use crate::{corrupt, dialect};

/// A call that is answered within this may be repeated hundreds of times.
const QUICK_MS: u64 = 200;
const QUICK_TRIES: usize = 3;
/// So many quick calls in a row have to fit in one timeout.
const QUEUED: u32 = 50;
/// How long something is waited for that a server may rightly put off, such as the head of an idle stream.
const SHORT_WAIT: Duration = Duration::from_millis(1200);

/// Why a scenario ended before its last step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The server did not open a session under this revision.
    NotOpened,
    /// An ordinary exchange failed.
    Unhealthy,
    /// A tool did not answer in time.
    SlowTool,
    /// The transcript has no room for more.
    Full,
    /// A call may have finished before the steps that needed it to be running.
    Late,
    /// The remaining steps would show nothing.
    Needless,
}

impl Connection<'_> {
    pub async fn play(&mut self, scenario: &Scenario) -> Result<(), Stop> {
        let fresh = self.talk.events.is_empty();
        (self.client, self.consent, self.capabilities) = (0, Consent::Accept, scenario.capabilities.clone());
        self.labels.clear();
        self.absorb();
        self.note(What::Begin { scenario: scenario.name.clone() });
        let began = self.talk.received.len();
        if fresh && scenario.start != Start::Cold {
            self.open().await?;
        }
        let played = self.steps(&scenario.steps, began).await;
        if fresh && played != Err(Stop::NotOpened) && self.lost_unopened() {
            // A newcomer shows whether the server dropped one connection or has stopped.
            self.client += u32::from(self.pipe.is_none());
            let opened = self.open().await;
            self.fell_at_opening = opened.is_err();
            return opened;
        }
        played?;
        if scenario.start == Start::Shared && !self.has_shown_health(&scenario.steps) {
            self.healthy().await
        } else {
            Ok(())
        }
    }

    async fn steps(&mut self, steps: &[Step], began: usize) -> Result<(), Stop> {
        for step in steps {
            match self.step(step, began).await {
                Err(Stop::Needless) => break,
                other => other?,
            }
        }
        Ok(())
    }

    /// Whether the server was there, and was lost before any healthy exchange.
    fn lost_unopened(&self) -> bool {
        let was_gone = self.talk.exchanges.first().is_some_and(Exchange::found_no_listener);
        !self.was_healthy() && !was_gone && self.talk.calls.iter().any(|call| self.talk.reply(call) == Reply::Down)
    }

    async fn step(&mut self, step: &Step, began: usize) -> Result<(), Stop> {
        let labelled = |label: &String| self.labels.get(label).copied().ok_or(Stop::Needless);
        match step {
            Step::Open => self.open().await?,
            Step::As(client) => self.client = *client,
            Step::Healthy => self.healthy().await?,
            Step::Send(label, message) => {
                let call = self.send(message).await?;
                self.labels.insert(label.clone(), call);
            }
            Step::Await(label) => {
                let call = labelled(label)?;
                match self.overdue_since(call) {
                    Some(sent) => self.give_up(call, sent),
                    None => self.settle(call).await?,
                }
            }
            Step::AwaitOrRepeat(label, message) => {
                let call = labelled(label)?;
                self.unlearn_silence(call);
                self.await_reply(call).await;
                if self.reply(call).result().is_none_or(|result| result["isError"] == true) {
                    self.unlearn_silence(call);
                    self.healthy().await?;
                    self.ask(message).await?;
                }
            }
            Step::Settle(labels) => {
                let calls = labels.iter().map(labelled).collect::<Result<Vec<_>, _>>()?;
                let (began, transport) = (Instant::now(), self.profile.transport);
                let settled = |talk: &Conversation| {
                    calls.iter().all(|&call| Self::is_settled(talk, call, talk.calls[call].exchange, transport))
                };
                // A server that does one thing at a time answers the health check after them.
                self.healthy().await?;
                if !self.until(3 * GRACE, settled).await {
                    self.healthy().await?;
                }
                calls.iter().for_each(|&call| self.give_up(call, began));
            }
            Step::Ask(message) => drop(self.ask(message).await?),
            Step::Probe(message) => {
                let call = self.send(message).await?;
                self.probe(call).await?;
            }
            Step::Batch(messages) => {
                let batch: Value = messages.iter().map(|message| self.spell(message)).collect();
                let first = self.transmit(self.client, &batch, self.profile.probe(), &[]);
                self.probe(first).await?;
            }
            Step::Tell(message) => self.tell(message).await?,
            Step::Rounds(message, twist) => self.rounds(message, *twist).await?,
            Step::Pages(method) => self.pages(method).await?,
            Step::FirstSign(label) => self.first_sign(labelled(label)?).await,
            Step::Outlast { label, like } => {
                let (call, usual_ms) = (labelled(label)?, self.took_ms(labelled(like)?).ok_or(Stop::Needless)?);

                let rest = Duration::from_millis(usual_ms.saturating_sub(self.age_ms(call))) + 3 * GRACE;
                self.until(rest, |talk| !talk.calls[call].responses.is_empty()).await;
            }
            Step::Drain(label) => {
                if let Some(exchange) = self.talk.calls[labelled(label)?].exchange {
                    self.until(SHORT_WAIT, |talk| talk.exchanges[exchange].end.is_some()).await;
                }
            }
            Step::Cancel(label) => self.cancel(labelled(label)?).await?,
            Step::HangUp(label) => {
                self.talk.calls[labelled(label)?].exchange.into_iter().for_each(|exchange| self.hang_up(exchange))
            }
            Step::Resume(label) => {
                let call = labelled(label)?;
                let last = self.talk.calls[call]
                    .exchange
                    .and_then(|exchange| self.talk.exchanges[exchange].last_event_id.clone());
                let stream = self.resume(self.client, &last.ok_or(Stop::Needless)?);
                self.until(2 * SHORT_WAIT, |talk| Self::is_settled(talk, call, Some(stream), Transport::Http)).await;
            }
            Step::Listen
                if self.profile.transport == Transport::Http
                    && !self.profile.stateless()
                    && self.stream().is_none() =>
            {
                self.bare_request("GET", &[]).await;
            }
            Step::Listen => {}
            Step::StopListening => self.stream().into_iter().for_each(|stream| self.hang_up(stream)),
            Step::Http(method, edits) => self.bare_request(method, edits).await,
            Step::CloseInput => self.close_input().await,
            Step::Consent(consent) => self.consent = *consent,
            // After a timeout, it was not we who were late.
            Step::InTime(label, ms) if self.age_ms(labelled(label)?) > *ms && self.timeouts == 0 => {
                self.was_outrun = self.took_ms(labelled(label)?).is_some();
                return Err(Stop::Late);
            }
            Step::InTime(..) => {}
            Step::OnlyIfQuick(message) => self.only_if_quick(message).await?,
            Step::UntilAsked(messages) => self.until_asked(messages).await?,
            Step::OnlyIfAsked => {
                let mut since = self.talk.received.iter().skip(began);
                since
                    .find(|message| message.is_request() || message.value["result"].get("inputRequests").is_some())
                    .ok_or(Stop::Needless)?;
            }
            Step::Age(ms) => {
                let is_ready = |call: &Call| call.client == self.client && call.method() == "notifications/initialized";
                let ready = self.talk.calls.iter().position(is_ready).ok_or(Stop::Needless)?;
                // The answer to the next request shows when the server had surely read it.
                let next = self.talk.calls[ready..].iter().find(|call| self.talk.response(call).is_some());
                let next = next.ok_or(Stop::Needless)?.index;
                let age_ms = self.age_ms(next).saturating_sub(self.took_ms(next).unwrap_or_default());
                self.pause(Duration::from_millis(ms.saturating_sub(age_ms))).await;
            }
            Step::Pause(ms) => self.pause(Duration::from_millis(*ms)).await,
        }
        Ok(())
    }

    async fn open(&mut self) -> Result<(), Stop> {
        if !self.profile.stateless() {
            let call = self.send(&dialect::initialize(self.profile.revision.name(), &self.capabilities)).await?;
            self.await_reply(call).await;
            if self.reply(call).result().is_none_or(|result| result["protocolVersion"] != self.profile.revision.name())
            {
                return Err(Stop::NotOpened);
            }
            self.tell(&Message::notification("notifications/initialized")).await?;
            return self.healthy().await;
        }
        self.healthy().await.map_err(|_| Stop::NotOpened)?;
        // A process that speaks both eras may leave its choice open until it gets more than a discovery.
        if self.pipe.is_some() && self.profile.has_handshake() {
            let list = LISTS.iter().find(|list| self.profile.declares(list.capability)).unwrap_or(&LISTS[0]);
            self.ask(&Message::request(list.method)).await?;
        }
        Ok(())
    }

    pub(super) async fn healthy(&mut self) -> Result<(), Stop> {
        let call = self.send(&Message::request(self.profile.probe())).await?;
        self.await_reply(call).await;
        let (responded, code) = (self.reply(call).is_response(), self.reply(call).code());
        let status = self.talk.calls[call].exchange.and_then(|exchange| self.talk.exchanges[exchange].status());
        // A server that never had the method is as healthy as it ever was.
        let as_usual = responded && status < Some(500) && *self.usual_code.get_or_insert(code) == code;
        match self.talk.overflow_at {
            Some(_) => Err(Stop::Full),
            None if as_usual || self.reply(call).result().is_some() => Ok(()),
            None => Err(Stop::Unhealthy),
        }
    }

    async fn send(&mut self, message: &Message) -> Result<usize, Stop> {
        if self.talk.overflow_at.is_some() || self.intake.is_nearly_full() {
            return Err(Stop::Full);
        }
        if self.profile.transport == Transport::Sse && !self.endpoints.contains_key(&self.client) {
            self.find_endpoint().await?;
        }
        self.absorb();
        let value = self.spell(message);
        Ok(self.transmit(self.client, &value, &message.method, &message.edits))
    }

    pub(super) async fn ask(&mut self, message: &Message) -> Result<usize, Stop> {
        let call = self.send(message).await?;
        self.settle(call).await.map(|()| call)
    }

    /// Waits for a response. If none comes, finds out whether the server still lives.
    async fn settle(&mut self, call: usize) -> Result<(), Stop> {
        let in_time = self.await_reply(call).await;
        let opened = self.usual_code.is_some();
        if (!in_time || self.reply(call) == Reply::Down) && opened {
            self.healthy().await?;
        }
        match in_time {
            false if !opened => Err(Stop::Needless),
            false if self.talk.calls[call].method() == "tools/call" => Err(Stop::SlowTool),
            _ => Ok(()),
        }
    }

    async fn tell(&mut self, message: &Message) -> Result<(), Stop> {
        let call = self.send(message).await?;
        if let Some(exchange) = self.talk.calls[call].exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.host.timeout).await);
        }
        Ok(())
    }

    /// Waits for what `first` and the calls sent with it get. A later request's answer shows that they were read.
    async fn probe(&mut self, first: usize) -> Result<(), Stop> {
        let (began, calls, transport) = (Instant::now(), first..self.talk.calls.len(), self.profile.transport);
        let exchange = self.talk.calls[first].exchange;
        if let Some(exchange) = exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.host.timeout).await);
        }
        let due = |talk: &Conversation, call: usize| {
            talk.calls[call].form != mcpassay_spec::conversation::Form::Notification || calls.len() == 1
        };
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

    async fn first_sign(&mut self, call: usize) {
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
    async fn until_asked(&mut self, messages: &[Message]) -> Result<(), Stop> {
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
    async fn only_if_quick(&mut self, message: &Message) -> Result<(), Stop> {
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

    fn age_ms(&self, call: usize) -> u64 {
        let sent = &self.talk.events[self.talk.calls[call].at];
        self.talk.events.last().map_or(0, |last| last.ms).saturating_sub(sent.ms)
    }

    fn took_ms(&self, call: usize) -> Option<u64> {
        let call = &self.talk.calls[call];
        Some(self.talk.events[self.talk.response(call)?.at].ms.saturating_sub(self.talk.events[call.at].ms))
    }

    async fn cancel(&mut self, call: usize) -> Result<(), Stop> {
        match self.talk.calls[call].exchange.filter(|_| self.profile.stateless()) {
            Some(exchange) => self.hang_up(exchange),
            None => {
                let params = json!({"requestId": self.talk.calls[call].id(), "reason": "No longer needed"});
                self.send(&Message::notification("notifications/cancelled").params(params)).await?;
            }
        }
        Ok(())
    }

    /// The stream that the current client holds open by GET.
    fn stream(&self) -> Option<usize> {
        self.talk
            .exchanges
            .iter()
            .position(|exchange| exchange.client == self.client && exchange.method == "GET" && exchange.end.is_none())
    }

    async fn bare_request(&mut self, method: &str, edits: &[Edit]) {
        self.absorb();
        let headers = corrupt::headers(self.headers(self.client, method, &Value::Null, ""), edits);
        let exchange = self.request(self.client, method, headers, Vec::new(), false);
        let for_stream = if self.is_hasty() { BRIEF } else { SHORT_WAIT };
        self.await_head(exchange, if method == "GET" { for_stream } else { self.host.timeout }).await;
    }

    /// Opens the stream of the old transport, which says where to post. Only the same origin is accepted.
    async fn find_endpoint(&mut self) -> Result<(), Stop> {
        let headers = self.headers(self.client, "GET", &Value::Null, "");
        let stream = self.request(self.client, "GET", headers, Vec::new(), false);
        let endpoint = |talk: &Conversation| {
            talk.exchanges[stream].events.iter().find_map(|&at| match &talk.events[at].what {
                What::Sse { name: Some(name), bytes, .. } if name == "endpoint" => Some(bytes.text().into_owned()),
                _ => None,
            })
        };
        let came = self
            .until(self.host.timeout, |talk| endpoint(talk).is_some() || talk.exchanges[stream].end.is_some())
            .await;
        self.timeouts += usize::from(!came);
        let (base, endpoint) = self.host.url().zip(endpoint(&self.talk)).ok_or(Stop::NotOpened)?;
        let url = base.join(endpoint.trim()).ok().filter(|url| url.origin() == base.origin()).ok_or(Stop::NotOpened)?;
        self.endpoints.insert(self.client, url);
        Ok(())
    }

    async fn close_input(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        pipe.close_input();
        self.absorb();
        self.note(What::Closed { by: Role::Client });
        // A program that is slow to start, as on a busy machine, is slow to end.
        let limit = self.host.timeout.min(Duration::from_secs(5).max(3 * self.host.start_time.get()));
        let exited =
            |talk: &Conversation| talk.events.last().is_some_and(|event| matches!(event.what, What::Exit { .. }));
        let (deadline, was_up) = (Instant::now() + limit, self.talk.down_at.is_none());
        self.until(limit, exited).await;
        // A program may close its output well before it ends.
        while was_up && self.talk.down_at.is_some() && !exited(&self.talk) {
            let Ok(Some(event)) = tokio::time::timeout_at(deadline, self.events.recv()).await else { break };
            self.talk.push(event);
        }
        if was_up && !exited(&self.talk) && self.talk.overflow_at.is_none() {
            self.note(What::GaveUp { call: None, waited_ms: limit.as_millis() as u64 });
        }
    }
}
