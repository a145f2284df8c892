//! One end of a channel, and the envelopes on it: section 5.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde_json::{Value, json};

use crate::capability::Sender;
use crate::crypto::MacKey;
use crate::form::Form;
use crate::hello::ChannelKeys;
use crate::members::as_integer;
use crate::message::Message;
use crate::replay::{NonceWindow, SequenceWindow};
use crate::{Accepted, Bytes, Kind, Moment, Name, Profile, Reason, Refusal, Ticket, Warning, json};

const TIMESTAMP_TOLERANCE: u64 = 30;
/// Beyond this many unanswered requests, the oldest can no longer be answered (AT-411).
pub(crate) const MAX_AWAITED: usize = 4096;

/// A well-formed envelope, not yet verified.
pub(crate) struct Envelope {
    pub channel: Bytes<16>,
    /// The digest of the tool that a call was approved for.
    pub tool: Option<Bytes<32>>,
    hmac: Bytes<32>,
    freshness: Freshness,
}

enum Freshness {
    Paper { server_id: Name, timestamp: u64, nonce: Bytes<32> },
    Hardened { seq: u64, request: Option<u64> },
}

impl Envelope {
    /// AT-501 and the start of AT-502.
    pub fn read(message: &Message, profile: Profile) -> Result<Self, Reason> {
        let envelope = message.envelope(profile).ok_or(Reason::EnvelopeMissing)?;
        Self::from_value(envelope, profile, message).ok_or(Reason::MalformedEnvelope)
    }

    fn from_value(envelope: &Value, profile: Profile, message: &Message) -> Option<Self> {
        let members = envelope.as_object()?;
        let positive = |name| as_integer(members.get(name)?).filter(|&number| number > 0);
        let (freshness, count) = match profile {
            Profile::Paper => {
                let server_id = members.get("server_id")?.as_str()?.parse().ok()?;
                let timestamp = as_integer(members.get("timestamp")?)?;
                (Freshness::Paper { server_id, timestamp, nonce: Bytes::from_value(members.get("nonce")?)? }, 5)
            }
            Profile::Hardened if message.answers_a_request() => {
                (Freshness::Hardened { seq: positive("seq")?, request: Some(positive("request")?) }, 4)
            }
            Profile::Hardened => (Freshness::Hardened { seq: positive("seq")?, request: None }, 3),
        };
        let channel = Bytes::from_value(members.get("channel")?)?;
        let hmac = Bytes::from_value(members.get("hmac")?)?;
        let tool = members.get("tool").filter(|_| profile == Profile::Hardened && message.is_call());
        let tool = tool.and_then(Bytes::from_value);
        (members.len() == count + usize::from(tool.is_some())).then_some(Self { channel, tool, hmac, freshness })
    }
}

pub(crate) struct Channel {
    pub id: Bytes<16>,
    /// What tickets call it.
    pub number: u64,
    form: Form,
    server_id: Name,
    sending: MacKey,
    receiving: MacKey,
    sent: u64,
    window: SequenceWindow,
    /// The digest of the id of each unanswered request, by its `seq`.
    awaited: BTreeMap<u64, Bytes<32>>,
    /// A gap that the application has not heard of, because the message that showed it was refused, or because it may
    /// lie at the end of an earlier channel.
    pub gap: bool,
}

impl Channel {
    pub fn new(
        number: u64,
        form: Form,
        server_id: Name,
        keys: ChannelKeys,
        own_end: Sender,
        window: NonZeroU32,
    ) -> Self {
        let (sending, receiving) = match own_end {
            Sender::Client => (keys.from_client, keys.from_server),
            Sender::Server => (keys.from_server, keys.from_client),
        };
        let (window, awaited) = (SequenceWindow::new(window), BTreeMap::new());
        Self { id: keys.id, number, form, server_id, sending, receiving, sent: 0, window, awaited, gap: false }
    }

    /// Adds an envelope. `request` is from the ticket of the message that a response answers, and `tool` is the
    /// digest that a call is approved for.
    pub fn seal(
        &mut self,
        mut message: Message,
        request: Option<u64>,
        tool: Option<Bytes<32>>,
        moment: Moment,
    ) -> Result<Value, Reason> {
        let seq = self.sent + 1;
        let envelope = match self.form.profile {
            Profile::Paper => json!({
                "server_id": self.server_id,
                "timestamp": moment.now,
                "nonce": Bytes(*moment.random),
                "channel": self.id,
            }),
            Profile::Hardened if message.answers_a_request() => {
                json!({"channel": self.id, "seq": seq, "request": request.ok_or(Reason::UnexpectedResponse)?})
            }
            Profile::Hardened if tool.is_some() => json!({"channel": self.id, "seq": seq, "tool": tool}),
            Profile::Hardened => json!({"channel": self.id, "seq": seq}),
        };
        message.attach_envelope(self.form.profile, envelope)?;
        let hmac = self.sending.mac(&json::canonical(&message.value));
        if let Some(envelope) = message.envelope_mut(self.form.profile) {
            envelope.insert("hmac".into(), hmac.into());
        }
        self.sent = seq;
        if self.form.profile == Profile::Hardened && message.kind == Kind::Request {
            self.awaited.extend(message.id_digest().map(|id| (seq, id)));
            if self.awaited.len() > MAX_AWAITED {
                self.awaited.pop_first();
            }
        }
        Ok(message.value)
    }

    /// AT-503 to AT-508. It takes the envelope off `message`, whose text had `length` bytes. Only a client has `nonces`.
    pub fn open(
        &mut self,
        message: &mut Message,
        length: usize,
        envelope: Envelope,
        nonces: Option<&mut NonceWindow>,
        now: u64,
    ) -> Result<Ticket, Reason> {
        if let Some(members) = message.envelope_mut(self.form.profile) {
            members.remove("hmac");
        }
        let mut covered = Vec::with_capacity(length);
        json::write_canonical(&message.value, &mut covered);
        Reason::BadMac.unless(self.receiving.verifies(&covered, &envelope.hmac))?;
        let seq = match envelope.freshness {
            Freshness::Paper { server_id, timestamp, nonce } => {
                Reason::IdentityMismatch.unless(server_id == self.server_id)?;
                Reason::StaleTimestamp.unless(timestamp.abs_diff(now) <= TIMESTAMP_TOLERANCE)?;
                nonces.map_or(Ok(()), |nonces| nonces.record(nonce.0))?;
                0
            }
            Freshness::Hardened { seq, request } => {
                self.gap |= self.window.record(seq)?;
                if let Some(request) = request {
                    Reason::UnexpectedResponse.unless(self.awaited.get(&request) == message.id_digest().as_ref())?;
                    self.awaited.remove(&request);
                }
                seq
            }
        };
        message.detach_envelope(self.form.profile);
        let request = (message.kind == Kind::Request).then_some(seq);
        Ok(Ticket { channel: Some(self.number), request, hello: false })
    }

    /// Delivers a message that was opened, or refuses it as section 6 decided (AT-507, AT-901).
    pub fn conclude(
        &mut self,
        mut message: Message,
        ticket: Ticket,
        allowed: Result<(), Reason>,
        moment: Moment,
    ) -> Result<Accepted, Box<Refusal>> {
        let Err(reason) = allowed.and_then(|()| self.form.for_application(&mut message.value)) else {
            let warnings = if std::mem::take(&mut self.gap) { vec![Warning::Gap] } else { Vec::new() };
            return Ok(Accepted::new(message, warnings, ticket));
        };
        let mut refusal = Refusal::of(&message, reason);
        refusal.authentic = true;
        if message.kind == Kind::Request {
            let error = refusal.answer.take().map(|value| Message { value, kind: Kind::Error });
            refusal.answer = error.and_then(|error| self.seal(error, ticket.request, None, moment).ok());
        }
        Err(refusal)
    }
}
