//! The stdio transport.

use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use mcpassay_peer::wire::MAX_MESSAGE;
use mcpassay_peer::wire::lines::{Line, Lines};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};

use super::connection::Connection;
use super::outgoing::Piece;
use crate::server::frame::Frames;
use crate::server::message::Input;
use crate::server::refusal::Cause;
use crate::server::state::Server;

/// How long requests in flight may take once the input has ended.
const WORK_GRACE: Duration = Duration::from_millis(100);
/// How long the client then has to read what is left.
const WRITE_GRACE: Duration = Duration::from_secs(2);

pub async fn serve(server: &Server, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let Connection { session, outlet, frames } = server.connect();
    let reading = async move {
        let mut lines = Lines::new(input, MAX_MESSAGE);
        while let Some(line) = lines.next().await? {
            match line {
                Line::Complete(bytes) => {
                    let receive = || session.0.receive(Input::parse(&bytes, &server.faults), &outlet);
                    server.faults.traffic("", &bytes).handle(receive);
                }
                Line::TooLong => session.0.receive(Input::invalid(Cause::TooLong), &outlet),
            }
        }
        // The writing ends with the last outlet, which as a rule is at once.
        drop(outlet);
        session.0.end_input();
        tokio::time::sleep(WORK_GRACE).await;
        drop(session);
        tokio::time::sleep(WRITE_GRACE).await;
        Ok(())
    };
    tokio::select! {
        ended = reading => ended,
        ended = write(frames, output) => match ended {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            ended => ended,
        },
    }
}

async fn write(mut frames: Frames, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(frame) = frames.recv().await {
        let mut chunks = Piece::line(frame).into_chunks();
        while let Some(chunk) = chunks.next().await {
            output.write_all(&chunk).await?;
        }
        if frames.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}
