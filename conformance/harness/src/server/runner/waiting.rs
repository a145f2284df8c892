//! Waiting for a server, without blaming it for time that we took.

use std::time::Duration;

use mcpassay_spec::conversation::{Conversation, Exchange, Reply};
use mcpassay_spec::transcript::EventKind;
use mcpassay_spec::{Role, Transport};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::Connection;

/// A program has at least this long to start, however short the timeout.
pub(super) const LEAST_START: Duration = Duration::from_secs(5);
/// How many times longer than the first a program may take to start, when several start at once.
pub(super) const START_IN_PARALLEL: u32 = 10;
/// How long an answer may trail that of a later request before we stop expecting it. A later one still counts.
pub(super) const GRACE: Duration = Duration::from_millis(100);
/// How long something is waited for that a server may rightly put off, such as the head of an idle stream.
pub(super) const SHORT_WAIT: Duration = Duration::from_millis(1200);
/// After a deadline, the time given to reading what had come while we were busy.
const LAST_LOOK: Duration = Duration::from_millis(20);
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long after its last answer a server is watched for a crash.
pub(crate) const LATE_CRASH: Duration = Duration::from_millis(500);
/// The least time between two resumptions of a stream.
const LEAST_RETRY: Duration = Duration::from_millis(50);

impl Connection<'_> {
    /// Takes in events, and answers the server's requests, until `done` or for `limit`.
    pub(super) async fn until(&mut self, limit: Duration, done: impl Fn(&Conversation) -> bool) -> bool {
        let mut deadline = Instant::now() + limit;
        let mut looked = limit < GRACE;
        loop {
            self.read_pending();
            self.answer_requests();
            if done(&self.conversation) {
                return true;
            }
            if self.conversation.down_at.is_some() || self.conversation.overflow_at.is_some() {
                return false;
            }
            let stalled = self.recorder.is_stalled();
            let expired = Instant::now() >= deadline;
            match if expired {
                None
            } else {
                timeout_at(deadline.min(Instant::now() + GRACE), self.events.recv()).await.ok()
            } {
                Some(Some(event)) => self.take_in(event),
                _ if stalled => deadline = deadline.max(Instant::now()) + GRACE,
                _ if !expired => {}
                _ if !std::mem::replace(&mut looked, true) => deadline = Instant::now() + LAST_LOOK,
                _ => return false,
            }
        }
    }

    pub(super) async fn pause(&mut self, time: Duration) {
        self.until(time, |_| false).await;
    }

    /// Whether it has a stdio server of its own that still runs, and costs little to keep.
    pub fn has_idle_process(&self) -> bool {
        let is_open = self.conversation.closed_at.is_none() && self.conversation.down_at.is_none();
        self.pipe.is_some() && is_open && self.timeouts == 0 && !self.recorder.is_large()
    }

    pub fn has_server_ended(&self) -> bool {
        self.conversation.down_at.is_some() || self.server.has_ended()
    }

    /// Waits `until` then, and says whether the server had crashed by that time. A health check shows that to the monitors.
    ///
    /// A server may leave a client that is idle, so an orderly end is no crash, and nor is a later one.
    pub async fn watch_for_crash(&mut self, until: Instant) -> bool {
        self.pause(until.saturating_duration_since(Instant::now())).await;
        let in_time = self.conversation.events.iter().take_while(|event| self.recorder.time_of(event) <= until);
        let exits = in_time
            .filter_map(|it| if let EventKind::Exit { status } = &it.kind { Some(status.clone()) } else { None });
        let has_crashed = exits.chain(self.server.condition().0).any(|status| status != "exit status: 0");
        has_crashed && self.conversation.closed_at.is_none() && self.healthy().await.is_err()
    }

    pub(super) fn reply(&self, call: usize) -> Reply<'_> {
        self.conversation.reply(&self.conversation.calls[call])
    }

    /// The timeout, which is longer for a program's first answer.
    pub(super) fn patience(&self) -> Duration {
        let starting = self.pipe.is_some() && self.conversation.received.is_empty();
        match starting {
            _ if self.has_short_timeout && self.conversation.received.is_empty() => {
                self.server.timeout.min(SHORT_TIMEOUT)
            }
            true => self.server.timeout.max(LEAST_START).max(START_IN_PARALLEL * self.server.start_time.get()),
            false => self.server.timeout,
        }
    }

    /// Whether nothing more is to be expected for `call` on the exchange `stream`.
    pub(super) fn is_settled(
        conversation: &Conversation,
        call: usize,
        stream: Option<usize>,
        transport: Transport,
    ) -> bool {
        let call = &conversation.calls[call];
        let over = |exchange: &Exchange| {
            exchange.end.is_some() && (transport == Transport::Http || !matches!(exchange.status(), Some(..300)))
        };
        // The old transport answers on its stream, and that may overtake the status of the POST.
        let has_head = call
            .exchange
            .is_none_or(|own| conversation.exchanges[own].head.is_some() || conversation.exchanges[own].end.is_some());
        (!call.responses.is_empty() && has_head)
            || stream.is_some_and(|stream| over(&conversation.exchanges[stream]))
            || conversation.reply(call) == Reply::Down
    }

    /// Waits for the response to `call`, resuming its stream if the server pauses it. False if the time ran out.
    pub(super) async fn await_reply(&mut self, call: usize) -> bool {
        let shortened_wait = self.shortened_wait(call);
        let (began, limit, transport) =
            (Instant::now(), shortened_wait.unwrap_or(self.patience()), self.peer.transport);
        let mut stream = self.conversation.calls[call].exchange;
        let (mut last_id, mut retry) = (None, LEAST_RETRY);
        let mut settled;
        loop {
            settled = self
                .until(limit.saturating_sub(began.elapsed()).max(limit.min(GRACE)), |conversation| {
                    Self::is_settled(conversation, call, stream, transport)
                })
                .await;
            let paused =
                stream.map(|stream| &self.conversation.exchanges[stream]).filter(|stream| settled && stream.streams());
            let Some(paused) =
                paused.filter(|_| self.conversation.calls[call].responses.is_empty() && !self.peer.stateless())
            else {
                break;
            };
            last_id = paused.last_event_id.clone().or(last_id);
            let Some(id) = last_id.clone().filter(|_| paused.end.as_ref().is_some_and(|end| end.by == Role::Server))
            else {
                break;
            };
            retry = paused.retry_ms.map_or(retry, Duration::from_millis).max(LEAST_RETRY);
            if retry > limit {
                // We may not come back sooner, and so cannot know.
                return true;
            } else if began.elapsed() >= limit {
                settled = false;
                break;
            }
            self.pause(retry).await;
            stream = Some(self.resume(self.conversation.calls[call].client, &id));
        }
        if settled
            && self.conversation.calls[call].responses.is_empty()
            && stream.is_some_and(|stream| self.conversation.exchanges[stream].streams())
        {
            // The response may yet come, on the wrong stream.
            self.until(GRACE, |conversation| !conversation.calls[call].responses.is_empty()).await;
        }
        let timed_out = !settled && self.conversation.down_at.is_none() && self.conversation.overflow_at.is_none();
        if timed_out && shortened_wait.is_none() {
            self.timeouts += 1;
            self.learn_silence(call, false);
        }
        self.give_up(call, began);
        !timed_out
    }

    /// When `call` was sent, if it has since sat through the whole timeout of another. It then needs none of its own.
    pub(super) fn overdue_since(&self, call: usize) -> Option<Instant> {
        let since = &self.conversation.events[self.conversation.calls[call].at..];
        let timeout_ms = self.server.timeout.as_millis() as u64;
        let age_ms = since.iter().find_map(|event| match event.kind {
            EventKind::GaveUp { waited_ms, .. } if waited_ms >= timeout_ms => {
                Some(event.ms.saturating_sub(since[0].ms)).filter(|age_ms| *age_ms >= timeout_ms)
            }
            _ => None,
        })?;
        Instant::now().checked_sub(Duration::from_millis(age_ms))
    }

    /// Records that we stopped waiting for `call`, if it has no response.
    pub(super) fn give_up(&mut self, call: usize, began: Instant) {
        if self.conversation.calls[call].responses.is_empty() && self.conversation.down_at.is_none() {
            self.note(EventKind::GaveUp { call: Some(call), waited_ms: began.elapsed().as_millis() as u64 });
        }
    }

    pub(super) fn resume(&mut self, client: u32, last_event_id: &str) -> usize {
        let mut headers = self.headers(client, "GET", &Value::Null, "");
        headers.set("Last-Event-Id", Some(last_event_id));
        self.request(client, "GET", headers, Vec::new(), false)
    }

    /// Waits for the head of a response, and for its body too unless that is a stream.
    pub(super) async fn await_head(&mut self, exchange: usize, limit: Duration) -> bool {
        self.until(limit, |conversation| {
            conversation.exchanges[exchange].end.is_some() || conversation.exchanges[exchange].streams()
        })
        .await
    }
}
