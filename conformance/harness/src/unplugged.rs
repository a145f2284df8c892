//! The harness's own readers, fed from memory for the targets under `fuzz/`. Nothing here is a stable interface.

use std::path::Path;
use std::sync::Arc;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Event, What};
use tokio::io::AsyncRead;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::config::{self, ConfigError, Entry};
use crate::transport::event_stream::EventStream;
use crate::transport::intake::Intake;
use crate::transport::stdio::read_lines;

/// What the stdio transport records of `input`.
pub async fn lines(input: impl AsyncRead + Unpin) -> Vec<What> {
    let (intake, events) = Intake::new(Arc::new(Semaphore::new(1)));
    // An overflow is among what is recorded.
    let _ = read_lines(input, Role::Server, 0, &intake).await;
    recorded(events)
}

/// What the HTTP transport records of an event stream that comes in these chunks.
pub async fn events(chunks: impl Iterator<Item = &[u8]>) -> Vec<What> {
    let (intake, events) = Intake::new(Arc::new(Semaphore::new(1)));
    let mut stream = EventStream::default();
    for chunk in chunks {
        if stream.feed(chunk, &intake, 0, 0).await.is_err() {
            break;
        }
    }
    recorded(events)
}

fn recorded(mut events: UnboundedReceiver<Event>) -> Vec<What> {
    std::iter::from_fn(|| events.try_recv().ok()).map(|event| event.what).collect()
}

/// Reads a configuration file, and opens none: `env_file` stands in for any that it names.
pub fn config(path: &Path, bytes: &[u8], env_file: &[u8]) -> Result<Entry, ConfigError> {
    config::read_bytes(path, bytes, env_file)
}
