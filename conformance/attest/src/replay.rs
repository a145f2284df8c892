//! The two replay windows. Each takes memory in proportion to its size, whatever it is sent.

use std::collections::{HashSet, VecDeque};
use std::num::NonZeroU32;

use crate::Reason;

/// The size of both windows in the specification.
pub const WINDOW: NonZeroU32 = NonZeroU32::new(1000).unwrap();

/// The nonces most recently seen, as `paper` keeps them (AT-505). One that is pushed out can be replayed.
#[derive(Clone, Debug)]
pub struct NonceWindow {
    size: usize,
    order: VecDeque<[u8; 32]>,
    seen: HashSet<[u8; 32]>,
}

impl NonceWindow {
    /// A window of `size` nonces.
    pub fn new(size: NonZeroU32) -> Self {
        Self { size: size.get() as usize, order: VecDeque::new(), seen: HashSet::new() }
    }

    /// Records `nonce`, unless it is a replay.
    pub fn record(&mut self, nonce: [u8; 32]) -> Result<(), Reason> {
        Reason::Replayed.unless(self.seen.insert(nonce))?;
        if self.order.len() == self.size
            && let Some(oldest) = self.order.pop_front()
        {
            self.seen.remove(&oldest);
        }
        self.order.push_back(nonce);
        Ok(())
    }
}

/// The sequence numbers seen in one direction of a channel, as `hardened` keeps them (AT-506).
#[derive(Clone, Debug)]
pub struct SequenceWindow {
    size: u64,
    high: u64,
    /// A ring with one bit for each number from `high - size + 1` to `high`.
    seen: Vec<u64>,
}

impl SequenceWindow {
    /// A window of `size` numbers.
    pub fn new(size: NonZeroU32) -> Self {
        Self { size: size.get().into(), high: 0, seen: vec![0; size.get().div_ceil(64) as usize] }
    }

    /// Records `seq`, unless it is or may be a replay, and tells whether it leaves a gap.
    pub fn record(&mut self, seq: u64) -> Result<bool, Reason> {
        Reason::BelowWindow.unless(self.high.saturating_sub(seq) < self.size)?;
        let advance = seq.saturating_sub(self.high);
        if advance >= self.size {
            self.seen.fill(0);
        } else {
            for step in 1..=advance {
                let (word, bit) = self.slot(self.high + step);
                self.seen[word] &= !bit;
            }
        }
        self.high += advance;
        let (word, bit) = self.slot(seq);
        Reason::Replayed.unless(self.seen[word] & bit == 0)?;
        self.seen[word] |= bit;
        Ok(advance > 1)
    }

    fn slot(&self, seq: u64) -> (usize, u64) {
        let position = seq % self.size;
        ((position / 64) as usize, 1 << (position % 64))
    }
}
