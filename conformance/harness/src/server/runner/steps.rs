//! What each step of a scenario does.

use std::time::Duration;

use mcpassay_spec::Transport;
use mcpassay_spec::conversation::{Call, Conversation, Exchange, Reply};
use mcpassay_spec::transcript::EventKind;
use serde_json::Value;
use tokio::time::Instant;

use super::Connection;
use super::waiting::{GRACE, SHORT_WAIT};
use crate::mcp::message::Message;
use crate::server::scenario::{Consent, Scenario, Start, Step};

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
    /// A tool has had all the calls that it may have.
    Spent,
    /// A call may have finished before the steps that needed it to be running.
    Late,
    /// The remaining steps would show nothing.
    Needless,
}

impl Connection<'_> {
    pub async fn play(&mut self, scenario: &Scenario) -> Result<(), Stop> {
        let fresh = self.conversation.events.is_empty();
        (self.client, self.consent, self.capabilities) = (0, Consent::Accept, scenario.capabilities.clone());
        self.labels.clear();
        self.controls.clear();
        self.read_pending();
        self.note(EventKind::Begin { scenario: scenario.name.clone() });
        let began = self.conversation.received.len();
        if fresh && scenario.start != Start::Cold {
            self.open().await?;
        }
        self.claimed = self.server.budget.claim(self.peer.revision, &scenario.name);
        let played = self.steps(&scenario.steps, began).await;
        self.server.budget.give_back(std::mem::take(&mut self.claimed));
        if played == Err(Stop::Full) && self.conversation.overflow_at.is_none() {
            let limit = format!("the rest of the scenario {}, whose answers would not fit in memory", scenario.name);
            self.omitted.limits.insert(limit);
        }
        if fresh && played != Err(Stop::NotOpened) && self.lost_unopened() {
            // A newcomer shows whether the server dropped one connection or has stopped.
            self.client += u32::from(self.pipe.is_none());
            let opened = self.open().await;
            self.stopped_at_opening = opened.is_err();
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
        let was_gone = self.conversation.exchanges.first().is_some_and(Exchange::found_no_listener);
        !self.was_healthy()
            && !was_gone
            && self.conversation.calls.iter().any(|call| self.conversation.reply(call) == Reply::Down)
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
                let (began, transport) = (Instant::now(), self.peer.transport);
                let settled = |conversation: &Conversation| {
                    calls
                        .iter()
                        .all(|&call| Self::is_settled(conversation, call, conversation.calls[call].exchange, transport))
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
                let first = self.transmit(self.client, &batch, self.peer.health_method(), &[]);
                self.probe(first).await?;
            }
            Step::Tell(message) => self.tell(message).await?,
            Step::Rounds(message, twist) => self.rounds(message, *twist).await?,
            Step::Pages(method) => self.pages(&Message::request(method)).await?,
            Step::PagesUnder(label, id) => self.pages_under(label, id).await?,
            Step::FirstSign(label) => self.first_sign(labelled(label)?).await,
            Step::Outlast { label, like } => {
                let (call, usual_ms) = (labelled(label)?, self.took_ms(labelled(like)?).ok_or(Stop::Needless)?);

                let rest = Duration::from_millis(usual_ms.saturating_sub(self.age_ms(call))) + 3 * GRACE;
                self.until(rest, |conversation| !conversation.calls[call].responses.is_empty()).await;
            }
            Step::Drain(label) => {
                if let Some(exchange) = self.conversation.calls[labelled(label)?].exchange {
                    self.until(SHORT_WAIT, |conversation| conversation.exchanges[exchange].end.is_some()).await;
                }
            }
            Step::Cancel(label) => self.cancel(labelled(label)?).await?,
            Step::HangUp(label) => self.conversation.calls[labelled(label)?]
                .exchange
                .into_iter()
                .for_each(|exchange| self.hang_up(exchange)),
            Step::Resume(label) => {
                let call = labelled(label)?;
                let last = self.conversation.calls[call]
                    .exchange
                    .and_then(|exchange| self.conversation.exchanges[exchange].last_event_id.clone());
                let stream = self.resume(self.client, &last.ok_or(Stop::Needless)?);
                self.until(2 * SHORT_WAIT, |conversation| {
                    Self::is_settled(conversation, call, Some(stream), Transport::Http)
                })
                .await;
            }
            Step::Listen
                if self.peer.transport == Transport::Http && !self.peer.stateless() && self.stream().is_none() =>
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
                self.seems_serial = self.was_served_in_turn(labelled(label)?);
                return Err(Stop::Late);
            }
            Step::InTime(..) => {}
            Step::OnlyIfQuick(message) => self.only_if_quick(message).await?,
            Step::UntilAsked(messages) => self.until_asked(messages).await?,
            Step::OnlyIfAsked => {
                let mut since = self.conversation.received.iter().skip(began);
                since
                    .find(|message| message.is_request() || message.value["result"].get("inputRequests").is_some())
                    .ok_or(Stop::Needless)?;
            }
            Step::Control(label, messages) => self.control(label, messages).await?,
            Step::NextPage(label) => self.next_page(label).await?,
            Step::OnlyIfServed(label) => self.only_if_served(label)?,
            Step::Vary(label, parts) => self.vary(label, parts).await?,
            Step::Flawed(label, parts) => self.flawed(label, parts).await?,
            Step::Outstanding => self.await_outstanding().await?,
            Step::Age(ms) => {
                let is_ready = |call: &Call| call.client == self.client && call.method() == "notifications/initialized";
                let ready = self.conversation.calls.iter().position(is_ready).ok_or(Stop::Needless)?;
                // The answer to the next request shows when the server had surely read it.
                let next =
                    self.conversation.calls[ready..].iter().find(|call| self.conversation.response(call).is_some());
                let next = next.ok_or(Stop::Needless)?.index;
                let age_ms = self.age_ms(next).saturating_sub(self.took_ms(next).unwrap_or_default());
                self.pause(Duration::from_millis(ms.saturating_sub(age_ms))).await;
            }
            Step::Pause(ms) => self.pause(Duration::from_millis(*ms)).await,
        }
        Ok(())
    }
}
