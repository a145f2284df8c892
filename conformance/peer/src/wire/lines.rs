//! Newline-delimited messages, read in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// One line of input.
#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// The bytes before the newline.
    Complete(Vec<u8>),
    /// A line beyond the limit, which was skipped to its end.
    TooLong,
}

/// Splits a byte stream into lines, and skips the blank ones.
pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    partial: Line,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Reads lines of up to `limit` bytes.
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(64 << 10, reader), limit, partial: Line::Complete(Vec::new()) }
    }

    /// The next line, or `None` at the end of input. The last line needs no newline. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let available = self.reader.fill_buf().await?;
            let ended = available.is_empty();
            let newline = available.iter().position(|byte| *byte == b'\n');
            let taken = newline.unwrap_or(available.len());
            match &mut self.partial {
                Line::Complete(bytes) if bytes.len() + taken <= self.limit => bytes.extend(&available[..taken]),
                partial => *partial = Line::TooLong,
            }
            self.reader.consume(taken + usize::from(newline.is_some()));
            if newline.is_some() || ended {
                match std::mem::replace(&mut self.partial, Line::Complete(Vec::new())) {
                    Line::Complete(bytes) if bytes.trim_ascii().is_empty() => {}
                    line => return Ok(Some(line)),
                }
            }
            if ended {
                return Ok(None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn skips_blank_and_overlong_lines_and_keeps_an_unfinished_last_one() {
        let mut lines = Lines::new(&b"one\n\r\n\nfar too long\ntwo"[..], 5);
        assert_eq!(lines.next().await.unwrap(), Some(Line::Complete(b"one".to_vec())));
        assert_eq!(lines.next().await.unwrap(), Some(Line::TooLong));
        assert_eq!(lines.next().await.unwrap(), Some(Line::Complete(b"two".to_vec())));
        assert_eq!(lines.next().await.unwrap(), None);
    }
}
