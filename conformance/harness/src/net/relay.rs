//! The process that a stdio client starts as its server. It only carries bytes to and from the run.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::{Bytes, Endpoint, Event, EventKind};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc::UnboundedReceiver;

use super::recorder::Recorder;
use super::stdio::each_line;
use super::{Chunk, PIECE_PAUSE};
use crate::target::quoted;

/// Ends the last line from a relay whose input was closed. One that is killed never sends it.
const INPUT_CLOSED: &[u8] = b"\0the input is closed";
/// Each piece for a relay is one of these bytes, a length of four bytes, and what is to be written.
const STDOUT: u8 = 1;
const STDERR: u8 = 2;

/// Writes an executable in `folder` that starts `command` as a relay. Gives its path, and that of the socket to listen on.
pub(super) fn install(folder: &Path, command: &[String]) -> io::Result<(PathBuf, PathBuf)> {
    let (executable, socket) = (folder.join("server"), folder.join("socket"));
    let words: Vec<_> = command.iter().chain([&socket.display().to_string()]).map(|word| quoted(word)).collect();
    std::fs::write(&executable, format!("#!/bin/sh\nexec {}\n", words.join(" ")))?;
    std::fs::set_permissions(&executable, PermissionsExt::from_mode(0o700))?;
    Ok((executable, socket))
}

/// Joins this process's standard streams to the run that listens at `socket`, until that hangs up.
pub fn relay(socket: &Path) -> io::Result<()> {
    let mut run = UnixStream::connect(socket)?;
    let mut upward = run.try_clone()?;
    std::thread::spawn(move || {
        io::copy(&mut io::stdin().lock(), &mut upward)?;
        upward.write_all(&[INPUT_CLOSED, b"\n"].concat())
    });
    let mut head = [0; 5];
    while run.read_exact(&mut head).is_ok() {
        let [stream, length @ ..] = head;
        let mut piece = Vec::new();
        (&mut run).take(u32::from_be_bytes(length).into()).read_to_end(&mut piece)?;
        if stream == STDERR {
            // A client may have closed that stream.
            let _ = io::stderr().write_all(&piece);
        } else if io::stdout().write_all(&piece).and_then(|()| io::stdout().flush()).is_err() {
            break;
        }
    }
    Ok(())
}

/// Records each line that a client writes to its relay, and then that it closed the relay's input.
pub(super) async fn read(relay: OwnedReadHalf, endpoint: Endpoint, client: u32, recorder: Arc<Recorder>) {
    let record = |bytes: Bytes| {
        let kind = match bytes.ends_with(INPUT_CLOSED) {
            true => EventKind::Closed { by: Role::Client },
            false => EventKind::Line { from: Role::Client, bytes, pieces: 1 },
        };
        recorder.forward(Event { endpoint: endpoint.clone(), ..recorder.event(client, kind) });
    };
    // An overflow has been recorded.
    let _ = each_line(relay, &recorder, record).await;
}

/// Writes to a relay until there is no more to write, which ends it.
pub(super) async fn feed(mut relay: OwnedWriteHalf, mut pieces: UnboundedReceiver<Chunk>) -> io::Result<()> {
    while let Some(piece) = pieces.recv().await {
        let (stream, bytes) = match piece {
            Chunk::Bytes(bytes) => (STDOUT, bytes),
            Chunk::Stderr(bytes) => (STDERR, bytes),
            Chunk::Abort => break,
            Chunk::Pause => {
                tokio::time::sleep(PIECE_PAUSE).await;
                continue;
            }
        };
        relay.write_all(&[&[stream][..], &(bytes.len() as u32).to_be_bytes(), &bytes].concat()).await?;
    }
    Ok(())
}
