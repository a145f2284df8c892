//! Server-sent events: written, and read in bounded memory.

use std::time::Duration;

use super::MAX_MESSAGE;

/// The media type of an event stream.
pub const MEDIA_TYPE: &str = "text/event-stream";

/// One event as it goes on the wire. Each line of `data` becomes a field of its own.
pub fn event(name: Option<&str>, id: Option<&str>, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(data.len() + 48);
    let labels =
        [("event", name), ("id", id)].into_iter().filter_map(|(field, value)| Some((field, value?.as_bytes())));
    for (field, value) in labels.chain(data.split(|byte| *byte == b'\n').map(|line| ("data", line))) {
        for part in [field.as_bytes(), b": ", value, b"\n"] {
            bytes.extend_from_slice(part);
        }
    }
    bytes.push(b'\n');
    bytes
}

/// An event that has a `data` field, if only an empty one.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// Empty if it has none.
    pub name: String,
    /// The lines of its data, joined.
    pub data: Vec<u8>,
}

impl Event {
    /// Whether it is of the kind that carries MCP's messages.
    pub fn is_message(&self) -> bool {
        ["", "message"].contains(&self.name.as_str())
    }
}

/// An event stream, which may be continued on another connection.
#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    name: String,
    /// Each line so far, with a line feed after it.
    data: Vec<u8>,
    id: Option<String>,
    after_return: bool,
    begun: bool,
    /// The id of the last whole event.
    pub last_id: Option<String>,
    /// How long the server wants us to wait before we reconnect.
    pub retry: Option<Duration>,
}

impl Events {
    /// Each event that `chunk` completes, or `None` if one is too long.
    pub fn feed(&mut self, chunk: &[u8]) -> Option<Vec<Event>> {
        let mut complete = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            if std::mem::replace(&mut self.after_return, piece.ends_with(b"\r")) && piece == b"\n" {
                continue;
            }
            self.line.extend(piece);
            if self.line.len() + self.data.len() > MAX_MESSAGE + 64 {
                return None;
            }
            if self.line.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {
                complete.extend(self.end_line());
            }
        }
        Some(complete)
    }

    /// Drops the event that a broken connection left unfinished.
    pub fn reconnect(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::default() };
    }

    fn end_line(&mut self) -> Option<Event> {
        let (line, is_first) = (std::mem::take(&mut self.line), !std::mem::replace(&mut self.begun, true));
        let line = line.strip_prefix("\u{feff}".as_bytes()).filter(|_| is_first).unwrap_or(&line);
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                self.last_id = self.id.take().or(self.last_id.take()).filter(|id| !id.is_empty());
                let (name, mut data) = (std::mem::take(&mut self.name), std::mem::take(&mut self.data));
                return data.pop().map(|_| Event { name, data });
            }
            b"data" => self.data.extend(value.iter().chain(b"\n")),
            b"event" => self.name = String::from_utf8_lossy(value).into(),
            b"id" if !value.contains(&0) => self.id = Some(String::from_utf8_lossy(value).into()),
            b"retry" if value.iter().all(u8::is_ascii_digit) => {
                self.retry = String::from_utf8_lossy(value).parse().ok().map(Duration::from_millis).or(self.retry);
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_stream_is_cut() {
        let stream =
            b": hi\r\nid: 1\r\ndata:\r\n\r\ndata: a\r\ndata:b\r\rretry: 5\nid: 2\nevent: e\ndata: c\n\nid: 3\ndata: d";
        for size in 1..stream.len() {
            let mut events = Events::default();
            let read: Vec<_> = stream.chunks(size).flat_map(|chunk| events.feed(chunk).unwrap()).collect();
            let expected = [("", ""), ("", "a\nb"), ("e", "c")];
            assert_eq!(read, expected.map(|(name, data)| Event { name: name.into(), data: data.into() }));
            assert_eq!((events.last_id.as_deref(), events.retry), (Some("2"), Some(Duration::from_millis(5))));
        }
    }

    #[test]
    fn each_line_of_data_gets_a_field() {
        assert_eq!(event(Some("message"), Some("1"), b"a\nb"), b"event: message\nid: 1\ndata: a\ndata: b\n\n");
        assert_eq!(event(None, Some("1"), b""), b"id: 1\ndata: \n\n");
    }
}
