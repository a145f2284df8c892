//! Moves bytes, and records what it moved. It knows nothing of what messages mean.
//!
//! - A [`Recorder`](recorder::Recorder) stamps the events of one transcript, and bounds what a peer may cost.
//! - A [`Process`](process::Process) is a child of ours, and a [`Pipe`](pipe::Pipe) the lines to and from a server.
//! - [`http`] makes our own requests.
//! - A [`Listener`](listener::Listener) takes a program's connections, at any number of endpoints, and a
//!   [`Responder`](responder::Responder) writes our answers.

pub mod backoff;
pub mod event_stream;
pub mod http;
pub mod listener;
pub mod pipe;
pub mod pool;
pub mod process;
pub mod recorder;
pub mod relay;
pub mod responder;
pub mod stdio;

/// The pause between the pieces of a message, long enough for each to be read by itself.
pub const PIECE_PAUSE: std::time::Duration = std::time::Duration::from_millis(25);

/// A part of a stream that we write.
pub enum Chunk {
    Bytes(Vec<u8>),
    /// Lets what came before be read by itself.
    Pause,
    Stderr(Vec<u8>),
    Abort,
}

/// A task that ends when its handle is dropped.
pub struct Task(tokio::task::JoinHandle<()>);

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
