//! The bytes that we write for a frame: a line, a body or an event. A hostile fault may extend them for ever.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use mcpassay_peer::wire::sse;

use crate::server::frame::{Extent, Frame, Frames};

#[derive(Clone)]
pub struct Piece {
    once: Bytes,
    /// What a hostile fault sends after it, again and again.
    for_ever: Option<Bytes>,
}

impl Piece {
    pub fn plain(bytes: Vec<u8>) -> Self {
        Self { once: bytes.into(), for_ever: None }
    }

    pub fn line(mut frame: Frame) -> Self {
        frame.bytes.push(b'\n');
        Self::extended(frame.bytes, frame.extent)
    }

    pub fn event(frame: &Frame, id: Option<&str>) -> Self {
        Self::extended(sse::event(Some("message"), id, &frame.bytes), frame.extent)
    }

    fn extended(mut framed: Vec<u8>, extent: Extent) -> Self {
        let for_ever = match extent {
            Extent::Once => None,
            Extent::RepeatedForEver => Some(framed.repeat(256)),
            Extent::NeverFinished => {
                framed.truncate(framed.trim_ascii_end().len().saturating_sub(1));
                Some(vec![b' '; 64 << 10])
            }
        };
        Self { once: framed.into(), for_ever: for_ever.map(Bytes::from) }
    }

    pub fn into_chunks(self) -> impl Stream<Item = Bytes> + Unpin {
        stream::iter([self.once].into_iter().chain(self.for_ever.into_iter().cycle()))
    }
}

/// Every frame as an event with no id. `owned` is dropped with the stream, when it ends or the client leaves.
pub fn events(mut frames: Frames, owned: impl Send + 'static) -> impl Stream<Item = Bytes> + Send {
    let frames = stream::poll_fn(move |context| {
        let _held = &owned;
        frames.poll_recv(context)
    });
    frames.flat_map(|frame| Piece::event(&frame, None).into_chunks())
}
