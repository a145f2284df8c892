//! Transports move bytes and record what they moved. They know nothing of messages.

pub(crate) mod backoff;
pub(crate) mod doors;
pub(crate) mod event_stream;
pub(crate) mod http;
pub(crate) mod intake;
pub(crate) mod local;
pub(crate) mod pool;
pub(crate) mod process;
pub(crate) mod relay;
pub(crate) mod stdio;

/// The pause between the pieces of a message, long enough for each to be read by itself.
pub(crate) const PIECE_PAUSE: std::time::Duration = std::time::Duration::from_millis(25);

/// A task that ends when its handle is dropped.
pub(crate) struct Task(tokio::task::JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
