//! Stamps the events of one transcript, and keeps a hostile peer's cost within limits.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mcpassay_spec::conversation::weight;
use mcpassay_spec::transcript::{Bytes, Endpoint, Event, EventKind, Headers};
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::Instant;

const MIB: usize = 1 << 20;
/// The largest message that is read.
const MAX_MESSAGE: usize = 32 * MIB;
/// The most messages, and the most memory, that one connection may cost.
const MAX_MESSAGES: usize = 10_000;
const MAX_WEIGHT: usize = 100 * MIB;
/// Only one connection at a time may weigh more than this. The others wait, and their clocks stop.
const SMALL: usize = 6 * MIB;
const SCHEMES: [&str; 3] = ["Basic", "Bearer", "DPoP"];

pub struct Recorder {
    events: mpsc::UnboundedSender<Event>,
    began: Instant,
    weight: AtomicUsize,
    messages: AtomicUsize,
    large_permit: Arc<Semaphore>,
    permit: OnceCell<Option<OwnedSemaphorePermit>>,
    overflowed: AtomicBool,
    /// Until when, in milliseconds from the start, we hold a request back.
    held_until: AtomicU64,
    /// The number of each credential that has been seen, by a hash of its value.
    credentials: Mutex<HashMap<u64, usize>>,
    hasher: RandomState,
}

/// The peer went past a limit, which has been recorded.
pub struct Overflow;

impl Recorder {
    pub fn new(large_permit: Arc<Semaphore>) -> (Arc<Self>, mpsc::UnboundedReceiver<Event>) {
        let (events, receiver) = mpsc::unbounded_channel();
        let recorder = Self {
            events,
            began: Instant::now(),
            weight: AtomicUsize::new(0),
            messages: AtomicUsize::new(0),
            large_permit,
            permit: OnceCell::new(),
            overflowed: AtomicBool::new(false),
            held_until: AtomicU64::new(0),
            credentials: Mutex::default(),
            hasher: RandomState::new(),
        };
        (Arc::new(recorder), receiver)
    }

    /// An event of this moment, at the MCP server.
    pub fn event(&self, client: u32, kind: EventKind) -> Event {
        Event { ms: self.began.elapsed().as_millis() as u64, endpoint: Endpoint::MCP, client, kind }
    }

    pub fn time_of(&self, event: &Event) -> Instant {
        self.began + Duration::from_millis(event.ms)
    }

    pub fn record(&self, client: u32, kind: EventKind) {
        self.forward(self.event(client, kind));
    }

    pub fn forward(&self, event: Event) {
        // Nobody listens once the connection has been judged.
        let _ = self.events.send(event);
    }

    /// `credentials` with a label, such as `Bearer #1`, in place of each value.
    pub fn labelled(&self, credentials: &Headers) -> Headers {
        let label = |(name, value): &(String, String)| {
            let mut numbers = self.credentials.lock().unwrap_or_else(PoisonError::into_inner);
            let next = numbers.len() + 1;
            let number = *numbers.entry(self.hasher.hash_one(value)).or_insert(next);
            // Any other first word may be a part of the secret.
            let first = value.split_once(' ').unwrap_or_default().0;
            let scheme = SCHEMES.into_iter().find(|scheme| scheme.eq_ignore_ascii_case(first));
            (name.clone(), format!("{} #{number}", scheme.unwrap_or("value")))
        };
        Headers(credentials.0.iter().map(label).collect())
    }

    /// Whether the delay is ours: we hold a request back, or have stopped reading to let another connection use much memory.
    pub fn is_stalled(&self) -> bool {
        self.held_until.load(Relaxed) > self.began.elapsed().as_millis() as u64
            || (self.weight.load(Relaxed) > SMALL && !self.permit.initialized())
    }

    /// Waits, with the connection's clock stopped.
    pub async fn stall_until(&self, until: Instant) {
        self.held_until.fetch_max((until - self.began).as_millis() as u64, Relaxed);
        tokio::time::sleep_until(until).await;
    }

    /// Whether another scenario should start on a new connection.
    pub fn is_half_used(&self) -> bool {
        self.weight.load(Relaxed) > SMALL / 2
    }

    /// Whether it holds the permit to use much memory, or is waiting for that.
    pub fn is_large(&self) -> bool {
        self.weight.load(Relaxed) > SMALL
    }

    /// Starts the count afresh, once the transcript so far has been let go.
    pub fn reset_usage(&self) {
        self.weight.store(0, Relaxed);
        self.messages.store(0, Relaxed);
    }

    /// Whether one more large message, though legal, might not fit.
    pub fn is_nearly_full(&self) -> bool {
        self.weight.load(Relaxed) + 2 * MAX_MESSAGE > MAX_WEIGHT || self.messages.load(Relaxed) > MAX_MESSAGES / 2
    }

    /// Adds `bytes` to a message that is being read.
    pub async fn extend(&self, message: &mut Vec<u8>, bytes: &[u8]) -> Result<(), Overflow> {
        if message.len() + bytes.len() > MAX_MESSAGE {
            return self.overflow(format!("a message of more than {} MiB", MAX_MESSAGE / MIB));
        }
        self.charge(2 * bytes.len()).await?;
        message.extend(bytes);
        Ok(())
    }

    /// Takes a message that was read with [`Self::extend`].
    pub async fn finish(&self, mut message: Vec<u8>) -> Result<Bytes, Overflow> {
        if self.messages.fetch_add(1, Relaxed) >= MAX_MESSAGES {
            self.overflow(format!("more than {MAX_MESSAGES} messages"))?;
        }
        self.charge(weight(&message) - 2 * message.len()).await?;
        message.shrink_to_fit();
        Ok(message.into())
    }

    async fn charge(&self, weight: usize) -> Result<(), Overflow> {
        let total = self.weight.fetch_add(weight, Relaxed) + weight;
        if total > SMALL {
            self.permit.get_or_init(|| async { self.large_permit.clone().acquire_owned().await.ok() }).await;
        }
        if total > MAX_WEIGHT {
            return self.overflow(format!("more output than {} MiB of memory holds", MAX_WEIGHT / MIB));
        }
        Ok(())
    }

    fn overflow(&self, limit: String) -> Result<(), Overflow> {
        if !self.overflowed.swap(true, Relaxed) {
            self.record(0, EventKind::Overflow { limit });
        }
        Err(Overflow)
    }
}
