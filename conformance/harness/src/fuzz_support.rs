//! The harness's own readers, fed from memory for the targets under `fuzz/`. Nothing here is a stable interface.

use std::path::Path;
use std::sync::Arc;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Event, EventKind};
use tokio::io::AsyncRead;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::config;
use crate::config::{ConfigError, Entry};
use crate::net::event_stream::EventStream;
use crate::net::recorder::Recorder;
use crate::net::stdio::read_lines;

/// What the stdio transport records of `input`.
pub async fn lines(input: impl AsyncRead + Unpin) -> Vec<EventKind> {
    let (recorder, events) = Recorder::new(Arc::new(Semaphore::new(1)));
    // An overflow is among what is recorded.
    let _ = read_lines(input, Role::Server, 0, &recorder).await;
    recorded(events)
}

/// What the HTTP transport records of an event stream that comes in these chunks.
pub async fn events(chunks: impl Iterator<Item = &[u8]>) -> Vec<EventKind> {
    let (recorder, events) = Recorder::new(Arc::new(Semaphore::new(1)));
    let mut stream = EventStream::default();
    for chunk in chunks {
        if stream.feed(chunk, &recorder, 0, 0).await.is_err() {
            break;
        }
    }
    recorded(events)
}

fn recorded(mut events: UnboundedReceiver<Event>) -> Vec<EventKind> {
    std::iter::from_fn(|| events.try_recv().ok()).map(|event| event.kind).collect()
}

/// Reads a configuration file, and opens none: `env_file` stands in for any that it names.
pub fn config(path: &Path, bytes: &[u8], env_file: &[u8]) -> Result<Entry, ConfigError> {
    config::read_bytes(path, bytes, env_file)
}
