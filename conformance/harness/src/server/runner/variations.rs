//! Steps that find a control request, and send it again in unusual or flawed forms, or for later pages.

use std::time::Duration;

use mcpassay_spec::conversation::{Call, Conversation, Form, same_id};
use mcpassay_spec::transcript::EventKind;
use serde_json::json;
use tokio::time::Instant;

use super::waiting::{GRACE, SHORT_WAIT};
use super::{Connection, Stop};
use crate::mcp::edit::Edit;
use crate::mcp::message::{Id, Message, Variation};

/// A request that takes longer, or whose answer is larger, is not sent dozens of times.
const SLOW_MS: u64 = 1000;
const LARGE_BYTES: usize = 256 << 10;

impl Connection<'_> {
    fn has_succeeded(&self, call: usize) -> bool {
        self.reply(call).result().is_some_and(|it| it["isError"] != true && it["resultType"] != "input_required")
    }

    pub(super) async fn control(&mut self, label: &str, messages: &[Message]) -> Result<(), Stop> {
        for message in messages {
            let (server, tool) = (self.server, message.tool(self.peer));
            if tool.is_some_and(|tool| server.slow_tools.borrow().contains(tool) || !self.may_call(tool)) {
                continue;
            }
            let call = match self.ask(message).await {
                // The tool's own scenario judges that.
                Err(Stop::SlowTool) => break,
                other => other?,
            };
            if self.has_succeeded(call) || (self.reply(call).is_response() && !self.controls.contains_key(label)) {
                self.labels.insert(label.into(), call);
                self.controls.insert(label.into(), message.clone());
            }
            if self.has_succeeded(call) {
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn next_page(&mut self, label: &str) -> Result<(), Stop> {
        let (first, message) = self.labels.get(label).zip(self.controls.remove(label)).ok_or(Stop::Needless)?;
        let cursor = self.reply(*first).result().and_then(|page| page["nextCursor"].as_str()).ok_or(Stop::Needless)?;
        self.control(label, &[message.params(json!({"cursor": cursor}))]).await
    }

    pub(super) fn only_if_served(&mut self, label: &str) -> Result<(), Stop> {
        let (call, _) = self.affordable(label)?;
        if self.has_succeeded(call) { Ok(()) } else { Err(Stop::Needless) }
    }

    /// The control of this label, unless it costs too much to repeat.
    fn affordable(&mut self, label: &str) -> Result<(usize, Message), Stop> {
        let (&call, message) = self.labels.get(label).zip(self.controls.get(label)).ok_or(Stop::Needless)?;
        let at = self.conversation.response(&self.conversation.calls[call]).map(|response| response.at);
        let size =
            self.conversation.frames.iter().rfind(|frame| Some(frame.at) == at).map_or(0, |frame| frame.bytes.len());
        // On a busy machine everything is slow.
        let is_health_check = |it: &&Call| it.method() == self.peer.health_method();
        let usual_ms = self.conversation.calls.iter().rfind(is_health_check).and_then(|it| self.took_ms(it.index));
        let is_slow = self.took_ms(call) > Some(SLOW_MS + 2 * usual_ms.unwrap_or_default())
            && !self.conversation.was_delayed(self.conversation.calls[call].at..usize::MAX);
        if is_slow || size > LARGE_BYTES {
            let note = format!("`{}` was sent in few forms, since its answer is slow or large", message.method);
            self.omitted.notes.insert(note);
            return Err(Stop::Needless);
        }
        Ok((call, message.clone()))
    }

    /// Unless the server takes all of `parts` together, finds out which of them it minds.
    pub(super) async fn vary(&mut self, label: &str, parts: &[Variation]) -> Result<(), Stop> {
        let (control, message) = self.affordable(label)?;
        if self.is_taken_as(control, message.varied(parts)).await? {
            return Ok(());
        }
        // The plain request and a second try show whether the server merely has moods.
        let alone = parts.chunks(1).filter(|_| parts.len() > 1);
        for parts in [&[][..]].into_iter().chain(alone).chain([parts]) {
            self.is_taken_as(control, message.varied(parts)).await?;
        }
        Ok(())
    }

    pub(super) async fn pages_under(&mut self, label: &str, id: &Id) -> Result<(), Stop> {
        let (control, message) = self.affordable(label)?;
        let message = message.id(id.clone());
        if self.is_taken_as(control, message.clone()).await? { self.pages(&message).await } else { Ok(()) }
    }

    /// `message` with an id that can be used only once, such as 0, if that is free. Otherwise with an ordinary one.
    async fn with_free_id(&mut self, control: usize, mut message: Message) -> Result<Message, Stop> {
        let Id::Once(id) = message.id.clone() else { return Ok(message) };
        let earlier = self.conversation.calls.iter().rfind(|call| *call.id() == id).map(|call| call.index);
        let is_free = match earlier {
            None => true,
            Some(earlier) if !self.reply(earlier).is_response() => false,
            Some(_) if self.peer.stateless() => true,
            // A session may refuse an id that it has seen. A health check under that id shows whether this one does.
            Some(_) => {
                let check = Message::request(self.peer.health_method()).set(&["id"], id.clone());
                let check = self.ask_briefly(control, &check).await?;
                self.reply(check).result().is_some()
            }
        };
        message.edits.splice(..0, is_free.then(|| Edit::Set(vec!["id".into()], id)));
        Ok(message.id(Id::Fresh))
    }

    async fn is_taken_as(&mut self, control: usize, message: Message) -> Result<bool, Stop> {
        let message = self.with_free_id(control, message).await?;
        let call = self.ask_briefly(control, &message).await?;
        let (sent, reply, usual) = (&self.conversation.calls[call], self.reply(call), self.reply(control));
        let is_own = self.conversation.response(sent).is_some_and(|response| same_id(response.id(), sent.id()));
        Ok(is_own && reply.is_response() && reply.code() == usual.code())
    }

    /// Waits a few times as long as `control` took, and checks health. An answer that comes later still counts.
    async fn ask_briefly(&mut self, control: usize, message: &Message) -> Result<usize, Stop> {
        let (call, transport) = (self.send(message).await?, self.peer.transport);
        let limit = 3 * GRACE + 5 * Duration::from_millis(self.took_ms(control).unwrap_or_default().min(SLOW_MS));
        self.until(limit, |conversation| {
            Self::is_settled(conversation, call, conversation.calls[call].exchange, transport)
        })
        .await;
        if self.conversation.awaits_resumption(&self.conversation.calls[call]) {
            self.await_reply(call).await;
        }
        self.healthy().await.map(|()| call)
    }

    pub(super) async fn flawed(&mut self, label: &str, parts: &[Variation]) -> Result<(), Stop> {
        self.only_if_served(label)?;
        let message = self.with_free_id(self.labels[label], self.controls[label].varied(parts)).await?;
        let call = self.send(&message).await?;
        if let Some(exchange) = self.conversation.calls[call].exchange {
            self.timeouts += usize::from(!self.await_head(exchange, self.server.timeout).await);
        }
        self.healthy().await
    }

    /// Once the server has been seen to ignore a variation, the next is not given the whole timeout.
    pub(super) async fn await_outstanding(&mut self) -> Result<(), Stop> {
        let began = self.conversation.events.iter().rposition(|event| matches!(event.kind, EventKind::Begin { .. }));
        let is_due = |call: &&Call| Some(call.at) > began && !matches!(call.form, Form::Notification | Form::Response);
        let calls: Vec<usize> = self.conversation.calls.iter().filter(is_due).map(|call| call.index).collect();
        let (since, transport) = (Instant::now(), self.peer.transport);
        let is_open = |conversation: &Conversation, call: usize| {
            !Self::is_settled(conversation, call, conversation.calls[call].exchange, transport)
        };
        let asks = |conversation: &Conversation| {
            calls.iter().any(|&it| conversation.calls[it].form == Form::Request && is_open(conversation, it))
        };
        let limit =
            if self.server.has_ignored.get() { SHORT_WAIT.min(self.server.timeout) } else { self.server.timeout };
        if !self.until(limit, |conversation| !asks(conversation)).await {
            self.server.has_ignored.set(true);
        }
        self.until(GRACE, |conversation| !calls.iter().any(|&call| is_open(conversation, call))).await;
        self.healthy().await?;
        let is_unanswered = |call: &Call| call.responses.is_empty() && (*call.id() == 0 || *call.id() == "");
        self.has_open_id |= calls.iter().any(|&call| is_unanswered(&self.conversation.calls[call]));
        calls.iter().for_each(|&call| self.give_up(call, since));
        Ok(())
    }
}
