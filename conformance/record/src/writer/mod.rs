//! Writes the recording, on a thread that the session never waits for.
//!
//! A relay leaves [`Piece`]s in the [`Queue`]. `events` reads them as the events of a transcript, `redaction` hides
//! their secrets, and `output` appends them to the file.

mod events;
mod framing;
mod output;
mod queue;
mod redaction;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mcpassay_harness::Target;
pub(crate) use queue::{Http, Piece, Queue};

use crate::warn;
use events::Transcriber;
use output::Output;

/// The pause between two writes, in which a busy relay has no thread to wake.
const PAUSE: Duration = Duration::from_millis(10);
/// How long our end is put off for one write to the disk, and in all.
const DISK_WAIT: Duration = Duration::from_secs(1);
const LAST_WAIT: Duration = Duration::from_secs(20);

/// One run's part of a recording.
pub struct Writer {
    queue: Arc<Queue>,
    thread: JoinHandle<()>,
    is_on_disk: Arc<AtomicBool>,
}

impl Writer {
    /// Begins to record the traffic of `target` at the end of `path`. Trouble with the file only gets a warning.
    pub fn start(path: PathBuf, target: Target) -> Self {
        let (queue, is_on_disk) = (Arc::new(Queue::default()), Arc::new(AtomicBool::new(false)));
        let (pieces, mut output) = (queue.clone(), Output::new(path, target.name(), is_on_disk.clone()));
        let thread = thread::spawn(move || {
            let mut transcriber = Transcriber::new(&target);
            if target.url.is_some() {
                // Whoever starts a listener is there to see a warning now.
                output.flush();
            }
            while let Some(batch) = pieces.take() {
                for (ms, piece) in batch {
                    transcriber.read(ms, piece).for_each(|(event, redacted)| output.add(Some(event), redacted));
                }
                output.flush();
                thread::park_timeout(PAUSE);
            }
            output.add(None, false);
            output.flush();
        });
        Self { queue, thread, is_on_disk }
    }

    pub(crate) fn queue(&self) -> Arc<Queue> {
        self.queue.clone()
    }

    /// Writes what is still queued, unless the disk takes too long.
    pub fn finish(self) {
        self.queue.close();
        self.thread.thread().unpark();
        let (began, mut last_off_disk) = (Instant::now(), Instant::now());
        while !self.thread.is_finished() {
            if !self.is_on_disk.load(Relaxed) {
                last_off_disk = Instant::now();
            }
            if last_off_disk.elapsed() > DISK_WAIT || began.elapsed() > LAST_WAIT {
                return warn("writing takes too long, so the recording lacks the end of the session");
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}
