//! Numbering messages, and the window by which a receiver recognises them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::attacker::Sealed;
use crate::design::{End, KeySource, MessageField, ReplayPolicy, Settings, WhenFull};
use crate::vocabulary::{Party, Refusal, refuse_if};

/// The tag of a message whose nonce the attacker drew: it equals no other.
pub const FRESH: u8 = u8::MAX;

/// A message with whatever makes it fresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Numbered {
    /// The server on whose link it travels.
    pub link: Party,
    /// The end towards which it travels.
    pub to: End,
    /// Which of its sender's messages it is, from 1; or 0 for the attacker's, whose MAC is wrong.
    pub content: u8,
    /// Its nonce or sequence number, if the design has one.
    pub tag: Tag,
    /// The sender's clock, if the design has timestamps.
    pub timestamp: Option<u8>,
    /// The connection whose key made the MAC, from 0. Always 0 if keys outlive connections.
    pub channel: u8,
}

/// What tells one message from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tag {
    /// Nothing.
    None,
    /// A nonce: that of the message with this content, or [`FRESH`].
    Nonce(u8),
    /// A sequence number, from 1 on each connection.
    Sequence(u8),
}

impl Sealed for Numbered {
    fn attacker_can_seal(&self, _: &Settings) -> bool {
        self.content == 0
    }

    fn covered(self, settings: &Settings) -> Self {
        if settings.protects(MessageField::Freshness) {
            return self;
        }
        // Without a MAC that binds, nothing ties a message to its connection either.
        let channel = if settings.protects(MessageField::Content) { self.channel } else { 0 };
        Self { tag: Tag::None, timestamp: None, channel, ..self }
    }
}

/// The part of a connection's number that its key depends on.
pub(super) fn key_of(settings: &Settings, connection: u8) -> u8 {
    if settings.mac.enabled && settings.mac.keys == KeySource::Channel { connection } else { 0 }
}

pub(super) fn has_timestamps(settings: &Settings) -> bool {
    matches!(settings.replay.policy, ReplayPolicy::Timestamp | ReplayPolicy::Nonces)
}

/// What a receiver remembers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Window {
    /// Nonces with their timestamps, the oldest first. A free place holds the nonce 0.
    nonces: [[u8; 2]; 4],
    /// The highest sequence number.
    high: u8,
    /// One bit for each sequence number inside the window.
    numbers: u8,
}

impl Window {
    /// Judges `message` at an end whose clock reads `now` and whose key is that of `channel`.
    pub fn receive(&mut self, settings: &Settings, now: u8, channel: u8, message: Numbered) -> Result<(), Refusal> {
        let rules = &settings.replay;
        let authentic = refuse_if(message.content == 0 || message.channel != channel, Refusal::BadMac);
        if rules.verify_first || rules.policy != ReplayPolicy::Nonces {
            authentic?;
        }
        refuse_if(message.timestamp.is_some_and(|time| time.abs_diff(now) > *rules.validity), Refusal::StaleTimestamp)?;
        match message.tag {
            _ if !rules.kept_by.has(message.to) => {}
            Tag::None => {}
            Tag::Nonce(nonce) => self.store_nonce(settings, now, nonce, message.timestamp.unwrap_or(now))?,
            Tag::Sequence(number) => self.store_number(settings, number)?,
        }
        authentic
    }

    fn store_nonce(&mut self, settings: &Settings, now: u8, nonce: u8, timestamp: u8) -> Result<(), Refusal> {
        let rules = &settings.replay;
        let places = &mut self.nonces[..usize::from(*rules.window)];
        refuse_if(nonce != FRESH && places.iter().any(|place| place[0] == nonce), Refusal::Replayed)?;
        let expired = |place: &[u8; 2]| place[1] + *rules.validity < now;
        let given_up = match (places.iter().position(|place| place[0] == 0), rules.when_full) {
            (Some(free), _) => {
                places[free] = [nonce, timestamp];
                return Ok(());
            }
            (None, WhenFull::Evict) => 0,
            (None, WhenFull::Refuse) => places.iter().position(expired).ok_or(Refusal::WindowFull)?,
        };
        places[given_up] = [nonce, timestamp];
        places[given_up..].rotate_left(1);
        Ok(())
    }

    pub fn is_below(&self, settings: &Settings, number: u8) -> bool {
        number + *settings.replay.window <= self.high
    }

    fn store_number(&mut self, settings: &Settings, number: u8) -> Result<(), Refusal> {
        let size = *settings.replay.window;
        if self.is_below(settings, number) {
            return refuse_if(settings.replay.floor, Refusal::BelowWindow);
        }
        refuse_if(self.numbers >> number & 1 == 1, Refusal::Replayed)?;
        self.high = self.high.max(number);
        self.numbers = (self.numbers | 1 << number) & (u8::MAX << (self.high + 1).saturating_sub(size));
        Ok(())
    }

    /// Sequence numbers start again on a new connection. Nonces are kept for each server.
    pub fn reconnect(&mut self) {
        *self = Self { nonces: self.nonces, ..Self::default() };
    }
}

impl fmt::Display for Numbered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.content, self.to) {
            (0, _) => write!(f, "a message with a wrong MAC")?,
            (content, End::Server) => write!(f, "tools/call {content}")?,
            (content, End::Client) => write!(f, "notification {content}")?,
        }
        let tag = match self.tag {
            Tag::None => None,
            Tag::Nonce(FRESH) => Some("a new nonce".to_owned()),
            Tag::Nonce(nonce) => Some(format!("nonce n{nonce}")),
            Tag::Sequence(number) => Some(format!("sequence number {number}")),
        };
        let details: Vec<_> = tag.into_iter().chain(self.timestamp.map(|time| format!("timestamp {time}"))).collect();
        if details.is_empty() { Ok(()) } else { write!(f, " ({})", details.join(", ")) }
    }
}
