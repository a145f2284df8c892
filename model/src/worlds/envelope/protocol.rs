//! Sealing and verifying messages, matching answers to calls, and tagging sampling.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::attacker::Sealed;
use crate::design::{End, KeySource, MessageField, Origin, Settings};
use crate::vocabulary::{Era, Party, Refusal, refuse_if};
use crate::worlds::common::{ends, inspects_sampling, sampling_in};

/// The content that only the attacker would write. The host's calls are numbered from 1.
pub const HOSTILE: u8 = 0;

/// What a message says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Body {
    /// `tools/call`.
    Call {
        /// The JSON-RPC id.
        id: u8,
        /// Which call it is, or [`HOSTILE`].
        content: u8,
    },
    /// Its result.
    Result {
        /// The JSON-RPC id.
        id: u8,
        /// Whose result it is, or [`HOSTILE`].
        content: u8,
        /// The call to which its envelope says that it answers.
        request: u8,
        /// Whether it answers a second delivery of that call, and so has a nonce of its own.
        second: bool,
    },
    /// A request for sampling.
    Sampling {
        /// Which decides how it travels.
        era: Era,
        /// The origin that it claims.
        claims: Party,
    },
    /// `notifications/cancelled`, which reads the same in both directions.
    Notice,
}

/// A MAC key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    /// One that the attacker invented.
    Guessed,
    /// One that honest parties use.
    Shared {
        /// The server that has it, or none if all do.
        server: Option<Party>,
        /// The end that verifies with it, or none if both do.
        to: Option<End>,
    },
}

/// A message with its envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The server on whose link it travels.
    pub link: Party,
    /// The end towards which it travels.
    pub to: End,
    /// What it says.
    pub body: Body,
    /// The key of its MAC, if it has one.
    pub key: Option<Key>,
}

impl Frame {
    pub(super) fn sealed(settings: &Settings, link: Party, to: End, body: Body) -> Self {
        let server = (settings.mac.keys != KeySource::Group).then_some(link);
        let key = Key::Shared { server, to: settings.mac.key_per_direction.then_some(to) };
        Self { link, to, body, key: settings.mac.enabled.then_some(key) }
    }

    /// Its sender and receiver, going by where it travels.
    pub fn ends(self) -> (Party, Party) {
        ends(self.link, self.to)
    }

    fn verify(self, settings: &Settings) -> Result<(), Refusal> {
        match self.key {
            None => refuse_if(settings.mac.enabled && settings.mac.required, Refusal::EnvelopeMissing),
            key => refuse_if(key != Self::sealed(settings, self.link, self.to, self.body).key, Refusal::BadMac),
        }
    }
}

impl Sealed for Frame {
    fn attacker_can_seal(&self, settings: &Settings) -> bool {
        match self.key {
            None | Some(Key::Guessed) => true,
            Some(Key::Shared { server, .. }) => settings.attacker.compromised_server && server != Some(Party::A),
        }
    }

    fn covered(self, settings: &Settings) -> Self {
        let covers = settings.mac.covers;
        let keep = |field, value| if covers.has(field) { value } else { 0 };
        let body = match self.body {
            Body::Call { id, content } => {
                Body::Call { id: keep(MessageField::Id, id), content: keep(MessageField::Content, content) }
            }
            Body::Result { id, content, request, second } => Body::Result {
                id: keep(MessageField::Id, id),
                content: keep(MessageField::Content, content),
                request: keep(MessageField::Request, request),
                second: second && covers.has(MessageField::Freshness),
            },
            Body::Sampling { era, .. } if !covers.has(MessageField::Content) => {
                Body::Sampling { era, claims: Party::A }
            }
            body => body,
        };
        Self {
            link: Party::A,
            to: if covers.has(MessageField::Direction) { self.to } else { End::Client },
            body,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Host {
    pub calls: u8,
    /// For the ids 1 and 2, the call that awaits its answer.
    pending: [Option<u8>; 2],
    /// One bit for each result of server A's that it has verified, even if no call awaited it.
    window: u16,
}

/// What the host does with a message that it accepts.
pub(super) enum Effect {
    None,
    /// It ends this call.
    Answers(u8),
    /// It gives the language model a prompt, as coming from this party.
    Prompts(Party),
}

impl Host {
    /// The ids that a new call may bear. Only 2026-07-28 lets one be used again, once it is answered.
    pub fn free_ids(&self, era: Era) -> impl Iterator<Item = u8> {
        (1..=2).filter(move |&id| match era {
            Era::Handshake => id == self.calls + 1,
            Era::Stateless => id <= self.calls + 1 && self.pending[usize::from(id) - 1].is_none(),
        })
    }

    pub fn call(&mut self, settings: &Settings, id: u8) -> Frame {
        self.calls += 1;
        self.pending[usize::from(id) - 1] = Some(self.calls);
        Frame::sealed(settings, Party::A, End::Server, Body::Call { id, content: self.calls })
    }

    pub fn receive(&mut self, settings: &Settings, frame: Frame) -> Result<Effect, Refusal> {
        frame.verify(settings)?;
        match frame.body {
            Body::Result { id, content, request, second } => {
                refuse_if(frame.link != Party::A, Refusal::UnexpectedResponse)?;
                if settings.keeps_window(End::Client) {
                    let bit = 1 << (2 * content + u8::from(second));
                    refuse_if(self.window & bit != 0, Refusal::Replayed)?;
                    self.window |= bit;
                }
                let pending = &mut self.pending[usize::from(id) - 1];
                let call = pending.ok_or(Refusal::UnexpectedResponse)?;
                refuse_if(
                    settings.mac.covers.has(MessageField::Request) && request != call,
                    Refusal::UnexpectedResponse,
                )?;
                *pending = None;
                Ok(Effect::Answers(call))
            }
            Body::Sampling { era, claims } => Ok(Effect::Prompts(match settings.sampling.origin {
                Origin::Claimed if inspects_sampling(settings, era) => claims,
                Origin::Key if inspects_sampling(settings, era) => frame.link,
                _ => Party::User,
            })),
            Body::Call { .. } | Body::Notice => Ok(Effect::None),
        }
    }
}

/// Server A.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Server {
    /// One bit for each call that it has run.
    ran: u8,
}

impl Server {
    /// Accepts `frame`, and gives the answer if it needs one.
    pub fn receive(&mut self, settings: &Settings, frame: Frame) -> Result<Option<Frame>, Refusal> {
        frame.verify(settings)?;
        let Body::Call { id, content } = frame.body else { return Ok(None) };
        let second = self.ran >> content & 1 == 1;
        refuse_if(second && settings.keeps_window(End::Server), Refusal::Replayed)?;
        self.ran |= 1 << content;
        Ok(Some(Frame::sealed(settings, Party::A, End::Client, Body::Result { id, content, request: content, second })))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.body {
            Body::Call { id, content: HOSTILE } => write!(f, "tools/call with hostile arguments (id {id}")?,
            Body::Call { id, content } => write!(f, "tools/call {content} (id {id}")?,
            Body::Result { id, content: HOSTILE, .. } => write!(f, "a hostile result (id {id}")?,
            Body::Result { id, content, second: true, .. } => write!(f, "a second result of call {content} (id {id}")?,
            Body::Result { id, content, .. } => write!(f, "the result of call {content} (id {id}")?,
            Body::Sampling { era, claims } => write!(f, "{} (claimed origin: {claims}", sampling_in(era))?,
            Body::Notice => write!(f, "notifications/cancelled (no id")?,
        }
        match self.key {
            None => write!(f, "; on {}'s link; no MAC)", self.link),
            Some(Key::Guessed) => write!(f, "; MAC under a guessed key)"),
            Some(Key::Shared { server: None, .. }) => write!(f, "; on {}'s link; MAC under the common key)", self.link),
            Some(Key::Shared { server: Some(server), .. }) => write!(f, "; MAC under the key shared with {server})"),
        }
    }
}
