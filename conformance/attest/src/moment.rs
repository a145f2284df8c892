//! The only place that reads the clock or the random source.

use std::time::{SystemTime, UNIX_EPOCH};

use zeroize::Zeroizing;

/// The time and all the randomness of one call. It is consumed, so that no share or nonce is used twice.
pub struct Moment {
    pub(crate) now: u64,
    pub(crate) random: Zeroizing<[u8; 32]>,
}

impl Moment {
    /// `now` is in seconds since 1970. Outside tests, `random` must come from a cryptographic source.
    pub fn new(now: u64, random: [u8; 32]) -> Self {
        Self { now, random: Zeroizing::new(random) }
    }

    /// The system's clock and random source.
    ///
    /// # Panics
    /// If the operating system gives no random bytes.
    pub fn system() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs());
        let mut moment = Self::new(now, [0; 32]);
        getrandom::fill(moment.random.as_mut()).expect("the operating system has a random source");
        moment
    }

    /// Seconds since 1970.
    pub fn now(&self) -> u64 {
        self.now
    }
}
