//! The ordinary acts of a client: opening a session, sending, checking health, cancelling and closing.

use std::time::Duration;

use mcpassay_spec::conversation::{Conversation, Excuse, Reply};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::wire::{LISTS, METHOD_NOT_FOUND, items};
use mcpassay_spec::{Role, Transport};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::fast_mode::BRIEF;
use super::waiting::SHORT_WAIT;
use super::{Connection, Stop};
use crate::mcp::edit::Edit;
use crate::mcp::message::Message;
use crate::mcp::{dialect, edit};
use crate::server::scenario::{Scenario, Start, Step};

/// The result in which the server says what it is.
pub(crate) fn introduction(conversation: &Conversation) -> &Value {
    conversation.calls.first().and_then(|call| conversation.reply(call).result()).unwrap_or(&Value::Null)
}

impl Connection<'_> {
    /// Begins a new connection. Gives whether the server agreed to its revision, and how the opening went.
    pub async fn propose(&mut self) -> (bool, Result<(), Stop>) {
        let capabilities = dialect::all_capabilities(self.peer.revision);
        let opening = |step| Scenario::new("opening", &[], [step]).start(Start::Cold).declaring(capabilities.clone());
        let opened = self.play(&opening(Step::Open)).await;
        let first = self.conversation.calls.first().map(|call| self.conversation.reply(call));
        // Discovery may be all that is broken.
        if self.peer.stateless()
            && !self.has_agreed()
            && first.is_some_and(|reply| reply.result().is_some() || reply.code() == Some(METHOD_NOT_FOUND))
        {
            let _ = self.play(&opening(Step::Ask(Message::request("tools/list")))).await;
        }
        (self.has_agreed(), opened)
    }

    fn has_agreed(&self) -> bool {
        let (hello, name) = (introduction(&self.conversation), self.peer.revision.name());
        if !self.peer.stateless() {
            return hello["protocolVersion"] == name;
        }
        let lists_tools = |result: &Value| result["tools"].is_array() && result["resultType"].is_string();
        items(&hello["supportedVersions"]).iter().any(|version| version == name)
            || self.conversation.received.iter().any(|message| lists_tools(&message.value["result"]))
    }

    pub(super) async fn open(&mut self) -> Result<(), Stop> {
        if !self.peer.stateless() {
            let call = self.send(&dialect::initialize(self.peer.revision.name(), &self.capabilities)).await?;
            self.await_reply(call).await;
            if self.reply(call).result().is_none_or(|result| result["protocolVersion"] != self.peer.revision.name()) {
                return Err(Stop::NotOpened);
            }
            self.tell(&Message::notification("notifications/initialized")).await?;
            return self.healthy().await;
        }
        self.healthy().await.map_err(|_| Stop::NotOpened)?;
        // A process that speaks both eras may leave its choice open until it gets more than a discovery.
        if self.pipe.is_some() && self.peer.has_handshake() {
            let list = LISTS.iter().find(|list| self.peer.declares(list.capability)).unwrap_or(&LISTS[0]);
            self.ask(&Message::request(list.method)).await?;
        }
        Ok(())
    }

    pub(super) async fn healthy(&mut self) -> Result<(), Stop> {
        let call = self.send(&Message::request(self.peer.health_method())).await?;
        self.await_reply(call).await;
        let (responded, code) = (self.reply(call).is_response(), self.reply(call).code());
        let status =
            self.conversation.calls[call].exchange.and_then(|exchange| self.conversation.exchanges[exchange].status());
        // A server that never had the method is as healthy as it ever was.
        let as_usual = responded && status < Some(500) && *self.usual_code.get_or_insert(code) == code;
        // One that says in so many words that we ask too often is alive.
        let throttles =
            self.conversation.excuse(&self.conversation.calls[call]) == Some(Excuse::RateLimit) && status < Some(400);
        match self.conversation.overflow_at {
            Some(_) => Err(Stop::Full),
            None if throttles && self.usual_code.is_none() => {
                self.usual_code = Some(None);
                Ok(())
            }
            None if as_usual || throttles || self.reply(call).result().is_some() => Ok(()),
            None => Err(Stop::Unhealthy),
        }
    }

    /// Whether the budget has a call of `tool` left. If not, that is noted.
    pub(super) fn may_call(&mut self, tool: &str) -> bool {
        let is_spent = !self.server.budget.affords(tool, &self.claimed);
        if is_spent {
            self.omitted.calls = true;
            self.omitted.notes.insert(format!("the tool {tool} had all its calls early: --max-calls allows more"));
        }
        !is_spent
    }

    pub(super) async fn send(&mut self, message: &Message) -> Result<usize, Stop> {
        if self.conversation.overflow_at.is_some() || self.recorder.is_nearly_full() {
            return Err(Stop::Full);
        }
        if self.peer.transport == Transport::Sse && !self.endpoints.contains_key(&self.client) {
            self.find_endpoint().await?;
        }
        self.read_pending();
        if let Some(tool) = message.tool(self.peer) {
            if !self.may_call(tool) {
                return Err(Stop::Spent);
            }
            self.server.budget.spend(tool, &mut self.claimed);
        }
        let value = self.spell(message);
        Ok(self.transmit(self.client, &value, &message.method, &message.edits))
    }

    pub(super) async fn ask(&mut self, message: &Message) -> Result<usize, Stop> {
        let call = self.send(message).await?;
        self.settle(call).await.map(|()| call)
    }

    /// Waits for a response. If none comes, finds out whether the server still lives.
    pub(super) async fn settle(&mut self, call: usize) -> Result<(), Stop> {
        let in_time = self.await_reply(call).await;
        let opened = self.usual_code.is_some();
        if (!in_time || self.reply(call) == Reply::Down) && opened {
            // A server that has hung is silent on everything, which says nothing of this kind of request.
            self.healthy().await.inspect_err(|_| self.unlearn_silence(call))?;
        }
        match in_time {
            false if !opened => Err(Stop::Needless),
            false if self.conversation.calls[call].method() == "tools/call" => Err(Stop::SlowTool),
            _ => Ok(()),
        }
    }

    pub(super) async fn tell(&mut self, message: &Message) -> Result<(), Stop> {
        let call = self.send(message).await?;
        if let Some(exchange) = self.conversation.calls[call].exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.server.timeout).await);
        }
        Ok(())
    }

    pub(super) async fn cancel(&mut self, call: usize) -> Result<(), Stop> {
        match self.conversation.calls[call].exchange.filter(|_| self.peer.stateless()) {
            Some(exchange) => self.hang_up(exchange),
            None => {
                let params = json!({"requestId": self.conversation.calls[call].id(), "reason": "No longer needed"});
                self.send(&Message::notification("notifications/cancelled").params(params)).await?;
            }
        }
        Ok(())
    }

    /// The stream that the current client holds open by GET.
    pub(super) fn stream(&self) -> Option<usize> {
        self.conversation
            .exchanges
            .iter()
            .position(|exchange| exchange.client == self.client && exchange.method == "GET" && exchange.end.is_none())
    }

    pub(super) async fn bare_request(&mut self, method: &str, edits: &[Edit]) {
        self.read_pending();
        let headers = edit::headers(self.headers(self.client, method, &Value::Null, ""), edits);
        let exchange = self.request(self.client, method, headers, Vec::new(), false);
        let for_stream = if self.is_fast() { BRIEF } else { SHORT_WAIT };
        self.await_head(exchange, if method == "GET" { for_stream } else { self.server.timeout }).await;
    }

    /// Opens the stream of the old transport, which says where to post. Only the same origin is accepted.
    async fn find_endpoint(&mut self) -> Result<(), Stop> {
        let headers = self.headers(self.client, "GET", &Value::Null, "");
        let stream = self.request(self.client, "GET", headers, Vec::new(), false);
        let endpoint = |conversation: &Conversation| {
            conversation.exchanges[stream].events.iter().find_map(|&at| match &conversation.events[at].kind {
                EventKind::Sse { name: Some(name), bytes, .. } if name == "endpoint" => Some(bytes.text().into_owned()),
                _ => None,
            })
        };
        let came = self
            .until(self.server.timeout, |conversation| {
                endpoint(conversation).is_some() || conversation.exchanges[stream].end.is_some()
            })
            .await;
        self.timeouts += usize::from(!came);
        let (base, endpoint) = self.server.url().zip(endpoint(&self.conversation)).ok_or(Stop::NotOpened)?;
        let url = base.join(endpoint.trim()).ok().filter(|url| url.origin() == base.origin()).ok_or(Stop::NotOpened)?;
        self.endpoints.insert(self.client, url);
        Ok(())
    }

    pub(super) async fn close_input(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        pipe.close_input();
        self.read_pending();
        self.note(EventKind::Closed { by: Role::Client });
        // A program that is slow to start, as on a busy machine, is slow to end.
        let limit = self.server.timeout.min(Duration::from_secs(5).max(3 * self.server.start_time.get()));
        let exited = |conversation: &Conversation| {
            conversation.events.last().is_some_and(|event| matches!(event.kind, EventKind::Exit { .. }))
        };
        let (deadline, was_up) = (Instant::now() + limit, self.conversation.down_at.is_none());
        self.until(limit, exited).await;
        // A program may close its output well before it ends.
        while was_up && self.conversation.down_at.is_some() && !exited(&self.conversation) {
            let Ok(Some(event)) = tokio::time::timeout_at(deadline, self.events.recv()).await else { break };
            self.conversation.push(event);
        }
        if was_up && !exited(&self.conversation) && self.conversation.overflow_at.is_none() {
            self.note(EventKind::GaveUp { call: None, waited_ms: limit.as_millis() as u64 });
        }
    }
}
