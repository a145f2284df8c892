//! Reads server-sent events from a body, with the client's faults.

use std::collections::VecDeque;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use mcpassay_peer::wire::sse::{self, Event};

use super::{Client, Failure, Fault};

pub(super) struct Events<'a> {
    client: &'a Client,
    body: Incoming,
    ready: VecDeque<Event>,
    pub reader: sse::Events,
    pub first_id: Option<String>,
}

impl<'a> Events<'a> {
    pub fn new(client: &'a Client, body: Incoming) -> Self {
        let mut reader = sse::Events::default();
        if client.has(Fault::KeepsByteOrderMark) {
            // The mark is dropped only from the first line.
            reader.feed(b"\n");
        }
        Self { client, body, ready: VecDeque::new(), reader, first_id: None }
    }

    /// The next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Event>, Failure> {
        while self.ready.is_empty() {
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            let mut chunk = self.client.decoded(&frame.map_err(|_| Failure::Broken)?.into_data().unwrap_or_default());
            if self.client.has(Fault::ReadsOnlyLf) {
                chunk.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\t');
            }
            for line in chunk.split_inclusive(|byte| *byte == b'\n') {
                self.ready.extend(self.reader.feed(line).ok_or(Failure::Unusable("an event is too long"))?);
                self.first_id = self.first_id.take().or_else(|| self.reader.last_id.clone());
            }
        }
        let mut event = self.ready.pop_front();
        if let Some(Event { data, .. }) = event.as_mut().filter(|_| self.client.has(Fault::ReadsLastDataLine)) {
            data.drain(..data.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        }
        Ok(event)
    }
}
