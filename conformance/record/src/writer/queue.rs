//! What a relay has seen and the writer has not yet read. When it is full, the recording gets a gap.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use mcpassay_spec::Role;
use mcpassay_spec::transcript::Headers;

/// The largest message that is recorded fits, however fast it comes.
const MAX_BYTES: usize = 40 << 20;
/// What a piece costs beside its bytes.
const OVERHEAD: usize = 160;

/// Something that passed, as it was read.
pub enum Piece {
    Stdio(Role, Vec<u8>),
    Closed(Role),
    Exit(String),
    /// A part of the exchange that has this number.
    Http(u64, Http),
    /// Pieces that did not fit.
    Lost,
}

pub enum Http {
    Request {
        method: String,
        url: String,
        headers: Headers,
    },
    Status {
        status: u16,
        headers: Headers,
    },
    Data(Role, Vec<u8>),
    /// The body that comes `from` one side is over. It is whole if that side ended it without an error.
    End {
        from: Role,
        by: Role,
        error: Option<String>,
    },
}

pub struct Queue {
    began: Instant,
    state: Mutex<State>,
    filled: Condvar,
}

#[derive(Default)]
struct State {
    /// Each piece, with its time in milliseconds.
    pieces: Vec<(u64, Piece)>,
    bytes: usize,
    is_full: bool,
    is_awaited: bool,
    is_closed: bool,
}

impl Piece {
    fn bytes(&self) -> usize {
        let of = |headers: &Headers| headers.0.iter().map(|(name, value)| name.len() + value.len() + 64).sum::<usize>();
        match self {
            Self::Stdio(_, bytes) | Self::Http(_, Http::Data(_, bytes)) => bytes.len(),
            Self::Http(_, Http::Request { url, headers, .. }) => url.len() + of(headers),
            Self::Http(_, Http::Status { headers, .. }) => of(headers),
            _ => 0,
        }
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self { began: Instant::now(), state: Mutex::default(), filled: Condvar::new() }
    }
}

impl Queue {
    /// Never waits for the writer, and makes no system call unless that has been idle.
    pub fn push(&self, piece: Piece) {
        let mut state = self.lock();
        if state.is_full || state.is_closed {
            return;
        }
        state.bytes += piece.bytes() + OVERHEAD;
        state.is_full = state.bytes > MAX_BYTES;
        let piece = if state.is_full { Piece::Lost } else { piece };
        state.pieces.push((self.began.elapsed().as_millis() as u64, piece));
        if std::mem::take(&mut state.is_awaited) {
            self.filled.notify_one();
        }
    }

    /// Waits for pieces, and takes them all. There are none once it has been closed and emptied.
    pub(super) fn take(&self) -> Option<Vec<(u64, Piece)>> {
        let is_idle = |state: &mut State| {
            state.is_awaited = state.pieces.is_empty() && !state.is_closed;
            state.is_awaited
        };
        let mut state = self.filled.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
        (state.bytes, state.is_full) = (0, false);
        Some(std::mem::take(&mut state.pieces)).filter(|pieces| !pieces.is_empty())
    }

    pub(super) fn close(&self) {
        self.lock().is_closed = true;
        self.filled.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_leaves_one_mark_and_the_rest_goes_on() {
        let queue = Queue::default();
        (0..10).for_each(|_| queue.push(Piece::Stdio(Role::Client, vec![0; MAX_BYTES / 3])));
        assert!(matches!(queue.take().unwrap()[..], [(_, Piece::Stdio(..)), (_, Piece::Stdio(..)), (_, Piece::Lost)]));
        queue.push(Piece::Closed(Role::Client));
        queue.close();
        assert!(matches!(queue.take().unwrap()[..], [(_, Piece::Closed(_))]) && queue.take().is_none());
    }
}
