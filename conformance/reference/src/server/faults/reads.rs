//! Applies the faults that act on single reads, below any framing.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

use super::active::Faults;

pub struct Reads<R> {
    pub input: R,
    pub faults: Arc<Faults>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Reads<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        loop {
            ready!(Pin::new(&mut self.input).poll_read(context, buffer))?;
            let read = &mut buffer.filled_mut()[start..];
            let (ended, kept) = (read.is_empty(), self.faults.keep_of_read(read));
            buffer.set_filled(start + kept);
            // To return with nothing would announce the end of the input.
            if ended || kept > 0 {
                return Poll::Ready(Ok(()));
            }
        }
    }
}
