//! Finds the messages in the bytes of one stream or body, within the limits of a [`Recorder`].

use std::io::Write;
use std::sync::Arc;

use flate2::write::MultiGzDecoder;
use futures_util::FutureExt;
use mcpassay_harness::net::event_stream::EventStream;
use mcpassay_harness::net::recorder::Recorder;
use mcpassay_spec::Role;
use mcpassay_spec::conversation::read;
use mcpassay_spec::transcript::{Bytes, Event, EventKind, Headers};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedReceiver;

const TOO_LARGE: &str = "a message was too large to record";
const CUT: &str = "a part of a message was lost";
const ENCODED: &str = "a body had an encoding that is not read";
/// So many bytes inflate to a few megabytes at most, and hold fewer events than a `Recorder` takes.
const SLICE: usize = 4096;

pub fn gap(cause: &str) -> EventKind {
    EventKind::Gap { cause: cause.into() }
}

/// A message that is being read. Its `Recorder` shares no limit with another, so none of its futures ever waits.
struct Message {
    recorder: Arc<Recorder>,
    events: UnboundedReceiver<Event>,
    bytes: Vec<u8>,
    /// Why it cannot be recorded.
    flaw: Option<&'static str>,
}

impl Default for Message {
    fn default() -> Self {
        let (recorder, events) = Recorder::new(Arc::new(Semaphore::new(1)));
        Self { recorder, events, bytes: Vec::new(), flaw: None }
    }
}

impl Message {
    fn extend(&mut self, bytes: &[u8]) {
        if self.flaw.is_none() && !matches!(self.recorder.extend(&mut self.bytes, bytes).now_or_never(), Some(Ok(()))) {
            self.spoil(TOO_LARGE);
        }
    }

    fn spoil(&mut self, flaw: &'static str) {
        *self = Self { flaw: Some(flaw), ..Self::default() };
    }

    /// The message, or else a gap. The next one begins.
    fn finish(&mut self) -> Result<Bytes, EventKind> {
        let bytes = self.recorder.finish(std::mem::take(&mut self.bytes)).now_or_never().and_then(Result::ok);
        self.recorder.reset_usage();
        self.flaw.take().map_or(bytes.ok_or(TOO_LARGE), Err).map_err(gap)
    }
}

/// One direction of stdio.
pub struct Lines {
    from: Role,
    line: Message,
}

impl Lines {
    pub fn new(from: Role) -> Self {
        Self { from, line: Message::default() }
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Vec<EventKind> {
        let mut events = Vec::new();
        for part in chunk.split_inclusive(|&byte| byte == b'\n') {
            let whole = part.strip_suffix(b"\n");
            self.line.extend(whole.unwrap_or(part));
            events.extend(whole.map(|_| self.finish()));
        }
        events
    }

    /// What follows the last newline is a message only if it is whole. Its writer may have been killed.
    pub fn end(&mut self) -> Option<EventKind> {
        if self.line.flaw.is_none() && self.line.bytes.trim_ascii().is_empty() {
            return None;
        } else if self.line.flaw.is_none() && read(&self.line.bytes).is_none() {
            self.line.spoil("the last line was not finished");
        }
        Some(self.finish())
    }

    /// Bytes were lost, so the next that come may be the middle of a line.
    pub fn skip(&mut self) {
        self.line.spoil(CUT);
    }

    fn finish(&mut self) -> EventKind {
        self.line.finish().map_or_else(|gap| gap, |bytes| EventKind::Line { from: self.from, bytes, pieces: 1 })
    }
}

/// The body of a request or a response.
pub struct Body {
    message: Message,
    stream: Option<EventStream>,
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    is_readable: bool,
}

impl Body {
    pub fn new(headers: &Headers, is_stream: bool) -> Self {
        let encoding = headers.get("Content-Encoding").unwrap_or("identity").trim().to_lowercase();
        let gzip = (encoding == "gzip").then(|| MultiGzDecoder::new(Vec::new()));
        let is_readable = gzip.is_some() || encoding == "identity";
        Self { message: Message::default(), stream: is_stream.then(EventStream::default), gzip, is_readable }
    }

    pub fn is_stream(&self) -> bool {
        self.stream.is_some()
    }

    /// The events of a stream that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8], exchange: usize) -> Vec<EventKind> {
        let mut events = Vec::new();
        for slice in chunk.chunks(SLICE) {
            match self.gzip.as_mut().filter(|_| self.is_readable) {
                Some(gzip) => {
                    self.is_readable = gzip.write_all(slice).and_then(|()| gzip.flush()).is_ok();
                    let inflated = std::mem::take(gzip.get_mut());
                    inflated.chunks(SLICE).for_each(|slice| self.take(slice, exchange, &mut events));
                }
                None => self.take(slice, exchange, &mut events),
            }
        }
        events.extend((self.is_stream() && !self.is_readable).then(|| gap(ENCODED)));
        events
    }

    fn take(&mut self, bytes: &[u8], exchange: usize, events: &mut Vec<EventKind>) {
        let Some(stream) = self.stream.as_mut().filter(|_| self.is_readable) else { return self.message.extend(bytes) };
        let fits = matches!(stream.feed(bytes, &self.message.recorder, 0, exchange).now_or_never(), Some(Ok(())));
        while let Ok(Event { kind: event @ EventKind::Sse { .. }, .. }) = self.message.events.try_recv() {
            // The first event after a loss may be only the end of one.
            events.push(self.message.flaw.take().map_or(event, gap));
            self.message.recorder.reset_usage();
        }
        if !fits {
            *stream = EventStream::default();
            self.message.spoil(TOO_LARGE);
            events.push(gap(TOO_LARGE));
        }
    }

    /// All of a body that is not a stream, or else a gap.
    pub fn finish(&mut self) -> Result<Bytes, EventKind> {
        let bytes = self.message.finish()?;
        if self.is_readable { Ok(bytes) } else { Err(gap(ENCODED)) }
    }

    /// Bytes were lost, so the next that come may be the middle of an event.
    pub fn skip(&mut self) {
        self.stream.iter_mut().for_each(|stream| *stream = EventStream::default());
        self.is_readable &= self.gzip.is_none();
        self.message.spoil(CUT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(events: Vec<EventKind>) -> Vec<String> {
        let show = |event| match event {
            EventKind::Line { bytes, .. } | EventKind::Sse { bytes, .. } => bytes.text().into_owned(),
            _ => "gap".into(),
        };
        events.into_iter().map(show).collect()
    }

    fn encoded(encoding: &str) -> Body {
        Body::new(&Headers(vec![("content-encoding".into(), encoding.into())]), true)
    }

    #[test]
    fn a_compressed_stream_is_read_as_it_comes_or_is_a_gap() {
        let (mut body, mut gzip) = (encoded("gzip"), flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        for data in ["one", "two"] {
            write!(gzip, "data: {data}\n\n").and_then(|()| gzip.flush()).unwrap();
            assert_eq!(shown(body.feed(&std::mem::take(gzip.get_mut()), 0)), [data]);
        }
        assert_eq!(shown(encoded("br").feed(b"data: one\n\n", 0)), ["gap"]);
    }

    #[test]
    fn what_follows_a_loss_is_not_taken_for_a_whole_message() {
        let (mut lines, mut body) = (Lines::new(Role::Server), encoded("identity"));
        assert_eq!(shown(lines.feed(b"one\ntw")), ["one"]);
        lines.skip();
        body.skip();
        assert_eq!(shown(lines.feed(b"ee\nfour\nfi")), ["gap", "four"]);
        assert_eq!(shown(lines.end().into_iter().collect()), ["gap"]);
        assert_eq!(shown(body.feed(b"data: ee\n\ndata: four\n\n", 0)), ["gap", "four"]);
    }
}
