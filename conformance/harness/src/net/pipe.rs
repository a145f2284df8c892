//! The lines of the stdio transport, to a child or to a server that is a task of this process.

use std::pin::Pin;
use std::sync::Arc;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::EventKind;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;

use super::Task;
use super::recorder::Recorder;
use super::stdio::{ChildPipe, read_lines, write_lines};

const BUFFER_BYTES: usize = 64 << 10;

/// Starts a server on its end of a stream.
pub type Serve = Box<dyn Fn(DuplexStream) -> Pin<Box<dyn Future<Output = ()> + Send>>>;

/// What carries the lines of the stdio transport.
pub enum Pipe {
    Child(ChildPipe),
    Local { lines: Option<mpsc::UnboundedSender<Vec<Vec<u8>>>>, _tasks: [Task; 2] },
}

impl Pipe {
    pub fn local(serve: &Serve, recorder: Arc<Recorder>) -> Self {
        let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
        let (output, mut input) = tokio::io::split(ours);
        let (lines, queue) = mpsc::unbounded_channel();
        let mut server = Task::spawn(serve(theirs));
        let writer = Task::spawn(async move {
            write_lines(&mut input, queue).await;
            // A server that has gone shows in its output.
            let _ = input.shutdown().await;
        });
        let reader = Task::spawn(async move {
            if read_lines(output, Role::Server, 0, &recorder).await.is_ok() {
                let status = (&mut server.0).await.map_or_else(|error| error.to_string(), |()| "it returned".into());
                recorder.record(0, EventKind::Exit { status });
            }
        });
        Self::Local { lines: Some(lines), _tasks: [reader, writer] }
    }

    pub fn write(&self, pieces: Vec<Vec<u8>>) {
        match self {
            Self::Child(pipe) => pipe.write(pieces),
            Self::Local { lines, .. } => drop(lines.as_ref().map(|lines| lines.send(pieces))),
        }
    }

    pub fn close_input(&mut self) {
        match self {
            Self::Child(pipe) => pipe.close_input(),
            Self::Local { lines, .. } => *lines = None,
        }
    }

    /// Ends the server, and gives the last that it wrote to its standard error.
    pub async fn stop(self) -> String {
        let Self::Child(mut pipe) = self else { return String::new() };
        let tail = pipe.process.final_output().await;
        pipe.stop().await;
        tail
    }
}
