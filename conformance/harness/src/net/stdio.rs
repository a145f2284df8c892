//! Lines on a child's standard streams.

use std::sync::Arc;
use std::time::Duration;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Bytes, EventKind};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::process::Process;
use super::recorder::{Overflow, Recorder};
use super::{PIECE_PAUSE, Task};
use crate::{Error, Program};

/// How long the end of a child's output and the end of the child are waited for, each after the other.
const SETTLE: Duration = Duration::from_millis(300);

pub struct ChildPipe {
    pub process: Process,
    lines: Option<mpsc::UnboundedSender<Vec<Vec<u8>>>>,
    _tasks: [Task; 2],
}

impl ChildPipe {
    pub fn start(program: &Program, recorder: Arc<Recorder>) -> Result<Self, Error> {
        let (process, stdin, stdout) = Process::start(program)?;
        let (lines, queue) = mpsc::unbounded_channel();
        let (ended, ended_first) = (process.ended(), process.ended());
        let reader = Task::spawn(async move {
            // A grandchild may hold the output open after the server itself has ended.
            let orphaned = async {
                ended_first.await;
                sleep(SETTLE).await;
                while recorder.is_stalled() {
                    sleep(SETTLE).await;
                }
            };
            tokio::select! {
                read = read_lines(stdout, Role::Server, 0, &recorder) => if read.is_err() { return },
                () = orphaned => {}
            }
            let mut ended = std::pin::pin!(ended);
            let status = match timeout(SETTLE, &mut ended).await {
                Ok(status) => status,
                Err(_) => {
                    recorder.record(0, EventKind::Closed { by: Role::Server });
                    ended.await
                }
            };
            recorder.record(0, EventKind::Exit { status });
        });
        Ok(Self { process, lines: Some(lines), _tasks: [reader, Task::spawn(write_lines(stdin, queue))] })
    }

    /// Queues a line, so that a peer that does not read cannot block us.
    pub fn write(&self, pieces: Vec<Vec<u8>>) {
        // A peer that has gone shows in its output.
        let _ = self.lines.as_ref().map(|lines| lines.send(pieces));
    }

    pub fn close_input(&mut self) {
        self.lines = None;
    }

    /// Ends the child as the specification says: by closing its input, then with signals.
    pub async fn stop(mut self) {
        self.close_input();
        let _ = timeout(SETTLE, self.process.ended()).await;
        self.process.stop().await;
    }
}

pub async fn write_lines(mut output: impl AsyncWrite + Unpin, mut queue: mpsc::UnboundedReceiver<Vec<Vec<u8>>>) {
    // Lines that are already waiting go in one write.
    let mut unwritten = Vec::new();
    while let Some(pieces) = queue.recv().await {
        for (index, piece) in pieces.iter().enumerate() {
            if index > 0 {
                if output.write_all(&std::mem::take(&mut unwritten)).await.is_err() {
                    return;
                }
                sleep(PIECE_PAUSE).await;
            }
            unwritten.extend(piece);
        }
        unwritten.extend(pieces.last().map(|_| b'\n'));
        if queue.is_empty() && output.write_all(&std::mem::take(&mut unwritten)).await.is_err() {
            return;
        }
    }
}

/// Records each line of `input` until it ends. What follows the last newline is no message.
pub async fn read_lines(
    input: impl AsyncRead + Unpin,
    from: Role,
    client: u32,
    recorder: &Recorder,
) -> Result<(), Overflow> {
    each_line(input, recorder, |bytes| recorder.record(client, EventKind::Line { from, bytes, pieces: 1 })).await
}

/// Gives `take` each line of `input`, within the limits of `recorder`.
pub(super) async fn each_line(
    input: impl AsyncRead + Unpin,
    recorder: &Recorder,
    take: impl Fn(Bytes),
) -> Result<(), Overflow> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let mut line = Vec::new();
    while let Ok(chunk @ [_, ..]) = input.fill_buf().await {
        let end = chunk.iter().position(|&byte| byte == b'\n');
        let used = end.map_or(chunk.len(), |end| end + 1);
        recorder.extend(&mut line, &chunk[..end.unwrap_or(used)]).await?;
        input.consume(used);
        if end.is_some() {
            take(recorder.finish(std::mem::take(&mut line)).await?);
        }
    }
    Ok(())
}
