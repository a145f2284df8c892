//! The fuzzer's fast mode: a connection waits for no silence twice, and lets its transcript go.
//!
//! It also takes a result for proof of health, and saves the check. What it shows is played again at the usual pace.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use mcpassay_spec::conversation::{Call, Conversation, Form};
use mcpassay_spec::transcript::{Event, EventKind};
use mcpassay_spec::wire::ORDINARY_IDS;
use mcpassay_spec::{Role, Transport};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Connection, Stop};
use crate::net::pool::Pool;
use crate::server::scenario::Step;

/// How long an answer may trail that of a later request.
pub(super) const BRIEF: Duration = Duration::from_millis(20);
/// How long a request is waited for when one like it has sat out a whole timeout.
const EXPECTED_SILENCE: Duration = Duration::from_millis(2);
/// The stream of a probe is waited on for this share of the timeout, before a health check is sent after all.
const STREAM_SHARE: u32 = 8;
const MAX_SILENCES: usize = 1 << 16;
/// At least so many of the requests that went with earlier transcripts are known again.
const EARLIER_IDS: usize = 2048;

/// Enough of a message to tell which request it is about.
#[derive(Deserialize)]
struct RequestReference<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<Cow<'a, str>>,
    params: Option<Params<'a>>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow, rename = "progressToken")]
    token: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<Meta<'a>>,
}

#[derive(Deserialize)]
struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/subscriptionId")]
    subscription: Option<&'a RawValue>,
}

/// The keys and the types of a value, without what they hold.
fn outline(value: &Value, hasher: &mut DefaultHasher) {
    std::mem::discriminant(value).hash(hasher);
    for (key, member) in value.as_object().into_iter().flatten() {
        key.hash(hasher);
        outline(member, hasher);
    }
}

/// What requests have in common that a server is likely to ignore alike.
fn kind(call: &Call, in_detail: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    match in_detail {
        _ if call.in_batch => {}
        true => outline(&call.value, &mut hasher),
        false => (call.method(), call.params()["name"].as_str(), call.crowded).hash(&mut hasher),
    }
    hasher.finish()
}

impl Connection<'_> {
    pub fn use_fast_mode(&mut self) {
        self.pool = Some(Pool::default());
    }

    pub(super) fn is_fast(&self) -> bool {
        self.pool.is_some()
    }

    fn expects_silence(&self, call: usize, in_detail: bool) -> bool {
        let silences = self.server.silences.borrow();
        self.is_fast() && !silences.is_empty() && silences.contains(&kind(&self.conversation.calls[call], in_detail))
    }

    pub(super) fn learn_silence(&self, call: usize, in_detail: bool) {
        let (call, mut silences) = (&self.conversation.calls[call], self.server.silences.borrow_mut());
        let is_health_check =
            !in_detail && !call.crowded && [self.peer.health_method(), "initialize"].contains(&call.method());
        if self.is_fast() && !is_health_check && silences.len() < MAX_SILENCES {
            silences.insert(kind(call, in_detail));
        }
    }

    /// Gives requests like `call` the whole timeout again, where the point is how long they take.
    pub(super) fn unlearn_silence(&self, call: usize) {
        self.server.silences.borrow_mut().remove(&kind(&self.conversation.calls[call], false));
    }

    /// A shorter wait than the timeout, if `call` is not worth that.
    pub(super) fn shortened_wait(&self, call: usize) -> Option<Duration> {
        self.expects_silence(call, false).then_some(EXPECTED_SILENCE)
    }

    /// The rest of a probe, once a later request has been answered. An answer that comes later still counts.
    pub(super) async fn await_late_answer(&mut self, first: usize, settled: impl Fn(&Conversation) -> bool) {
        let is_due = self.conversation.calls[first].form == Form::Request && !self.expects_silence(first, true);
        if is_due && !self.until(BRIEF, settled).await {
            self.learn_silence(first, true);
        }
    }

    /// Whether `steps`, just played in fast mode, ended in a health check or in a result that is as good as one.
    pub(super) fn has_shown_health(&self, steps: &[Step]) -> bool {
        let last_call = self.conversation.calls.iter().rfind(|call| call.form != Form::Response);
        let is_served = || last_call.is_some_and(|call| self.conversation.reply(call).result().is_some());
        self.is_fast()
            && match steps.iter().rfind(|step| !matches!(step, Step::Consent(_))) {
                Some(Step::Healthy | Step::Probe(_) | Step::Batch(_)) => true,
                Some(Step::Ask(_) | Step::Rounds(..) | Step::Pages(_)) => is_served(),
                _ => false,
            }
    }

    /// Whether the probe `call` gets a result in the response to its own POST, whose head has come.
    ///
    /// On a shared stream only a later answer shows that none is coming, so the health check goes with the probe.
    pub(super) async fn is_served_at_once(&mut self, call: usize) -> bool {
        let Call { exchange, form, .. } = self.conversation.calls[call];
        let has_own_answer = self.peer.transport == Transport::Http && form == Form::Request;
        if !self.is_fast() || !has_own_answer || self.has_idled || self.expects_silence(call, true) {
            return false;
        }
        let is_settled = |conversation: &Conversation| Self::is_settled(conversation, call, exchange, Transport::Http);
        self.has_idled = !self.until(self.server.timeout / STREAM_SHARE, is_settled).await;
        self.reply(call).result().is_some()
    }

    /// Gives the answers that are on their way the time to come.
    pub async fn await_pending(&mut self) -> Result<(), Stop> {
        self.healthy().await
    }

    /// Whether the transcript should be given up before another scenario is played.
    pub fn is_half_used(&self) -> bool {
        self.recorder.is_half_used()
    }

    /// Lets the connection take in as much again, if it is nearly full or `anyway`. Says whether it was nearly full.
    pub fn make_room(&self, anyway: bool) -> bool {
        let is_full = self.recorder.is_nearly_full();
        if is_full || anyway {
            self.recorder.reset_usage();
        }
        is_full
    }

    /// Whether the connection should end: it is running out of ordinary ids, or keeps others from using much memory.
    pub fn should_end(&self) -> bool {
        self.next_id > ORDINARY_IDS.end / 10 * 9 || self.recorder.is_large()
    }

    /// Gives up the transcript of a stdio connection, and begins another with just what shows that the session is open.
    pub fn start_new_transcript(&mut self) -> Conversation {
        self.read_pending();
        self.answer_requests();
        let past = std::mem::replace(&mut self.conversation, Conversation::new(Role::Client, self.peer.transport));
        let served = |method: &str, call: &Call| call.method() == method && past.reply(call).is_response();
        let opening = past.calls.iter().find(|call| served("initialize", call) && past.reply(call).result().is_some());
        let ready = past.calls.iter().find(|call| call.method() == "notifications/initialized");
        let health = past.calls.iter().rfind(|call| served(self.peer.health_method(), call));
        let handshake = [opening, ready].into_iter().flatten().filter(|_| !self.peer.stateless());
        for call in handshake.chain(health) {
            let events = [call.at].into_iter().chain(past.response(call).map(|response| response.at));
            events.for_each(|at| self.conversation.push(past.events[at].clone()));
        }
        for call in past.calls.iter().filter(|call| call.responses.is_empty() && call.form != Form::Response) {
            let names = [call.id(), &call.meta()["progressToken"]].into_iter().filter(|name| !name.is_null());
            self.earlier_ids[0].extend(names.map(Value::to_string));
        }
        if self.earlier_ids[0].len() > EARLIER_IDS {
            self.earlier_ids[1] = std::mem::take(&mut self.earlier_ids[0]);
        }
        self.seen = self.conversation.received.len();
        self.answered = 0;
        self.recorder.reset_usage();
        past
    }

    /// Adds an event to the transcript, unless it is about a request that went with an earlier one.
    pub(super) fn take_in(&mut self, event: Event) {
        if let EventKind::Line { bytes, .. } = &event.kind
            && self.earlier_ids.iter().any(|names| !names.is_empty())
            && let Ok(RequestReference { id, method, params }) = serde_json::from_slice(bytes)
        {
            let notified = params.and_then(|params| params.token.or(params.meta?.subscription));
            let about = if method.is_some() { notified } else { id };
            if about.is_some_and(|name| self.earlier_ids.iter().any(|names| names.contains(name.get()))) {
                return;
            }
        }
        self.conversation.push(event);
    }
}
