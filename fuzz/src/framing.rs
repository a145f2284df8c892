//! Lines and server-sent events read as a plain reading of the whole stream has them, wherever the stream is cut.

use std::pin::Pin;
use std::slice::Chunks;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use mcpassay_harness::fuzz_support;
use mcpassay_peer::wire::lines::{Line, Lines};
use mcpassay_peer::wire::sse::{self, Events};
use mcpassay_spec::Role;
use mcpassay_spec::transcript::EventKind;
use tokio::io::{AsyncRead, ReadBuf};

const LINE_LIMIT: usize = 40;
/// The harness keeps this much of a name or an id, so no input may be longer.
const MAX_INPUT: usize = 4096;

pub fn check(bytes: &[u8]) -> bool {
    let bytes = &bytes[..bytes.len().min(MAX_INPUT)];
    let expected = plain_events(bytes);
    for size in [1, 2 + bytes.len() % 7, MAX_INPUT] {
        check_lines(bytes, size);
        assert_eq!(at_once(fuzz_support::events(bytes.chunks(size))), expected, "in chunks of {size}");
        check_reference(bytes, size, &expected);
    }
    if !bytes.contains(&b'\r') {
        let written =
            EventKind::Sse { exchange: 0, name: None, id: None, retry_ms: None, bytes: bytes.to_vec().into() };
        assert_eq!(plain_events(&sse::event(None, None, bytes)), [written]);
    }
    !expected.is_empty()
}

fn check_lines(bytes: &[u8], size: usize) {
    let all: Vec<&[u8]> = crate::lines(bytes).collect();
    let ended = all[..all.len() - 1].iter();
    let ended: Vec<_> =
        ended.map(|line| EventKind::Line { from: Role::Server, bytes: line.to_vec().into(), pieces: 1 }).collect();
    assert_eq!(at_once(fuzz_support::lines(Trickle(bytes.chunks(size)))), ended);

    let mut reader = Lines::new(Trickle(bytes.chunks(size)), LINE_LIMIT);
    for line in all.into_iter().filter(|line| line.len() > LINE_LIMIT || !line.trim_ascii().is_empty()) {
        let expected = if line.len() > LINE_LIMIT { Line::TooLong } else { Line::Complete(line.to_vec()) };
        assert_eq!(at_once(reader.next()).unwrap(), Some(expected));
    }
    assert_eq!(at_once(reader.next()).unwrap(), None);
}

/// The reference client and the proxies want only events with data, and what they need to resume a stream.
fn check_reference(bytes: &[u8], size: usize, expected: &[EventKind]) {
    // The last event is ended, since a `retry` counts at once and the plain reading holds it back until then.
    let whole = [bytes, b"\n\n\n"].concat();
    let mut reader = Events::default();
    let read: Vec<_> = bytes.chunks(size).flat_map(|chunk| reader.feed(chunk).unwrap()).collect();
    let data = expected.iter().filter_map(|event| match event {
        EventKind::Sse { name, bytes, .. } if !bytes.is_empty() => {
            Some((name.as_deref().unwrap_or_default(), &bytes[..]))
        }
        _ => None,
    });
    let read = read.iter().filter(|event| !event.data.is_empty()).map(|event| (&event.name[..], &event.data[..]));
    assert_eq!(read.collect::<Vec<_>>(), data.collect::<Vec<_>>());
    reader.feed(&whole[bytes.len()..]);
    let last = plain_events(&whole).into_iter().fold((None, None), |last, event| match event {
        EventKind::Sse { id, retry_ms, .. } => (id.or(last.0), retry_ms.or(last.1)),
        _ => last,
    });
    let retry_ms = reader.retry.map(|retry| retry.as_millis() as u64);
    assert_eq!((reader.last_id, retry_ms), (last.0.filter(|id| !id.is_empty()), last.1));
}

/// The algorithm of the HTML standard, on the whole stream. An event with only an id or a retry time is kept too.
fn plain_events(stream: &[u8]) -> Vec<EventKind> {
    let mut rest = stream.strip_prefix("\u{feff}".as_bytes()).unwrap_or(stream);
    let (mut events, mut data) = (Vec::new(), Vec::<&[u8]>::new());
    let (mut name, mut id, mut retry_ms) = (None, None, None);
    while let Some(end) = rest.iter().position(|byte| b"\r\n".contains(byte)) {
        let line = &rest[..end];
        rest = rest[end..].strip_prefix(b"\r\n").unwrap_or(&rest[end + 1..]);
        let mut halves = line.splitn(2, |&byte| byte == b':');
        let (field, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = String::from_utf8_lossy(value).into_owned();
        match field {
            _ if line.is_empty() => {
                let (name, id, retry_ms) = (name.take(), id.take(), retry_ms.take());
                if !data.is_empty() || id.is_some() || retry_ms.is_some() {
                    let bytes = std::mem::take(&mut data).join(&b'\n').into();
                    events.push(EventKind::Sse { exchange: 0, name, id, retry_ms, bytes });
                }
            }
            b"data" => data.push(value),
            b"event" => name = Some(text),
            b"id" if !value.contains(&0) => id = Some(text),
            b"retry" if value.iter().all(u8::is_ascii_digit) => retry_ms = text.parse().ok().or(retry_ms),
            _ => {}
        }
    }
    events
}

fn at_once<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().expect("nothing here waits")
}

/// Gives one chunk for each read.
struct Trickle<'a>(Chunks<'a, u8>);

impl AsyncRead for Trickle<'_> {
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context, buffer: &mut ReadBuf) -> Poll<std::io::Result<()>> {
        buffer.put_slice(self.0.next().unwrap_or_default());
        Poll::Ready(Ok(()))
    }
}
