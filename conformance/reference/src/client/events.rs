//! Reads server-sent events from a body.

use std::collections::VecDeque;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::{Client, Failure, Fault};
use crate::wire::MAX_MESSAGE;

pub(super) struct Event {
    pub name: String,
    pub data: Vec<u8>,
}

pub(super) struct Events<'a> {
    client: &'a Client,
    body: Incoming,
    lines: VecDeque<Vec<u8>>,
    partial: Vec<u8>,
    after_return: bool,
    begun: bool,
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

impl<'a> Events<'a> {
    pub fn new(client: &'a Client, body: Incoming) -> Self {
        let (lines, partial) = Default::default();
        Self { client, body, lines, partial, after_return: false, begun: false, last_id: None, retry: None }
    }

    /// The next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Event>, Failure> {
        let (mut name, mut data) = (String::new(), Vec::<Vec<u8>>::new());
        while let Some(line) = self.line().await? {
            let colon = line.iter().position(|&byte| byte == b':').unwrap_or(line.len());
            let value = line.get(colon + 1..).unwrap_or_default();
            let value = value.strip_prefix(b" ").unwrap_or(value);
            let text = || String::from_utf8_lossy(value).into_owned();
            match &line[..colon] {
                _ if line.is_empty() && !data.is_empty() => return Ok(Some(Event { name, data: data.join(&b'\n') })),
                _ if line.is_empty() => name.clear(),
                b"event" => name = text(),
                b"id" => self.last_id = Some(text()),
                b"retry" => self.retry = text().parse().ok().map(Duration::from_millis).or(self.retry),
                b"data" if self.client.has(Fault::ReadsLastDataLine) => data = vec![value.to_vec()],
                b"data" => data.push(value.to_vec()),
                _ => {}
            }
        }
        Ok(None)
    }

    async fn line(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let knows_return = !self.client.has(Fault::ReadsOnlyLf);
        while self.lines.is_empty() {
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            let chunk = frame.map_err(|_| Failure::Broken)?.into_data().unwrap_or_default();
            let is_end = |byte: &u8| *byte == b'\n' || (*byte == b'\r' && knows_return);
            for part in chunk.split_inclusive(is_end) {
                let ends = part.last().is_some_and(is_end);
                if !(std::mem::replace(&mut self.after_return, ends && part.ends_with(b"\r")) && part == b"\n") {
                    self.partial.extend(&part[..part.len() - usize::from(ends)]);
                    self.lines.extend(ends.then(|| std::mem::take(&mut self.partial)));
                }
            }
            if self.partial.len() > MAX_MESSAGE {
                return Err(Failure::Unusable("an event is too long"));
            }
        }
        let line = self.lines.pop_front().unwrap_or_default();
        let drops_mark = !std::mem::replace(&mut self.begun, true) && !self.client.has(Fault::KeepsByteOrderMark);
        Ok(Some(line.strip_prefix("\u{feff}".as_bytes()).filter(|_| drops_mark).map(<[u8]>::to_vec).unwrap_or(line)))
    }
}
