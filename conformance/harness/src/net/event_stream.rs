//! Server-sent events, read as the HTML standard lays down but as bytes, so that a judge sees what came.

use mcpassay_spec::transcript::EventKind;

use super::recorder::{Overflow, Recorder};

#[derive(Default)]
pub struct EventStream {
    line: Vec<u8>,
    begun: bool,
    after_return: bool,
    name: Option<String>,
    id: Option<String>,
    retry_ms: Option<u64>,
    data: Option<Vec<u8>>,
}

impl EventStream {
    /// Records the events that `chunk` completes.
    pub async fn feed(
        &mut self,
        mut chunk: &[u8],
        recorder: &Recorder,
        client: u32,
        exchange: usize,
    ) -> Result<(), Overflow> {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let Some(end) = chunk.iter().position(|byte| matches!(byte, b'\r' | b'\n')) else {
                return recorder.extend(&mut self.line, chunk).await;
            };
            recorder.extend(&mut self.line, &chunk[..end]).await?;
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            if !std::mem::replace(&mut self.begun, true) && self.line.starts_with("\u{feff}".as_bytes()) {
                self.line.drain(..3);
            }
            if !self.line.is_empty() {
                self.field();
            } else if self.data.is_some() || self.id.is_some() || self.retry_ms.is_some() {
                let bytes = recorder.finish(self.data.take().unwrap_or_default()).await?;
                let (name, id, retry_ms) = (self.name.take(), self.id.take(), self.retry_ms.take());
                recorder.record(client, EventKind::Sse { exchange, name, id, retry_ms, bytes });
            } else {
                self.name = None;
            }
        }
        Ok(())
    }

    fn field(&mut self) {
        let mut value = std::mem::take(&mut self.line);
        let colon = value.iter().position(|&byte| byte == b':').unwrap_or(value.len());
        let start = (colon + 1 + usize::from(value.get(colon + 1) == Some(&b' '))).min(value.len());
        let name: Vec<u8> = value.drain(..start).take(colon.min(8)).collect();
        let text = || String::from_utf8_lossy(&value[..value.len().min(4096)]).into_owned();
        match (&name[..], &mut self.data) {
            (b"event", _) => self.name = Some(text()),
            (b"id", _) if !value.contains(&0) => self.id = Some(text()),
            (b"retry", _) if value.iter().all(u8::is_ascii_digit) => {
                self.retry_ms = text().parse().ok().or(self.retry_ms)
            }
            (b"data", Some(data)) => {
                data.push(b'\n');
                data.append(&mut value);
            }
            (b"data", None) => self.data = Some(value),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[tokio::test]
    async fn every_legal_form_reads_alike_wherever_it_is_cut() {
        let stream = "\u{feff}data:a\r\ndata\r\n: note\rdata:  b\nid: 7\nevent: x\n\r\nevent: lost\n\nretry: 9\n\ndata: unfinished";
        for size in 1..stream.len() {
            let (recorder, mut events) = Recorder::new(Arc::new(tokio::sync::Semaphore::new(1)));
            let mut reader = EventStream::default();
            for chunk in stream.as_bytes().chunks(size) {
                assert!(reader.feed(chunk, &recorder, 0, 0).await.is_ok());
            }
            let read: Vec<EventKind> = std::iter::from_fn(|| events.try_recv().ok()).map(|event| event.kind).collect();
            let first = EventKind::Sse {
                exchange: 0,
                name: Some("x".into()),
                id: Some("7".into()),
                retry_ms: None,
                bytes: b"a\n\n b".to_vec().into(),
            };
            let second =
                EventKind::Sse { exchange: 0, name: None, id: None, retry_ms: Some(9), bytes: Vec::new().into() };
            assert_eq!(read, [first, second]);
        }
    }
}
